# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
rdma_ucm-y += ucma/abi.o ucma/channel.o ucma/command.o ucma/endpoint.o
rdma_ucm-y += ucma/event.o ucma/extension.o ucma/handle.o ucma/main.o ucma/membership.o
rdma_ucm-y += ucma/option.o ucma/query.o ucma/quota.o ucma/service.o ucma/setup.o
