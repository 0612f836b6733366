# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
CLIENT := ../differential/client
UAPI := ../../include/uapi
CFLAGS := -O2 -g -Wall -Wextra -Wno-unused-parameter -Werror -D_GNU_SOURCE -I$(CLIENT) -I$(UAPI)

actor: actor.c $(CLIENT)/ucm.c $(CLIENT)/ucm.h $(wildcard $(UAPI)/rdma/*.h)
	$(CC) $(CFLAGS) -o $@ $< $(CLIENT)/ucm.c
