# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
rdma_ucm-y += ucma/channel.o ucma/command.o ucma/event.o ucma/id.o ucma/main.o ucma/membership.o
rdma_ucm-y += ucma/memcg.o ucma/option.o ucma/query.o ucma/quota.o ucma/setup.o
