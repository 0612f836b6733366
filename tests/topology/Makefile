# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
CFLAGS := -O1 -Wall -Wextra -Werror -D_GNU_SOURCE

topology-walk: walk.c peer.c peer.h
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^) -lrdmacm -libverbs
