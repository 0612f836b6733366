# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

CFLAGS += -O2 -Wall -Wextra

gid-resolver: gid-resolver.c
