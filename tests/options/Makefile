# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
CLIENT := ../fixtures/client
CFLAGS := -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread -I$(CLIENT) -I../../include/uapi

option_stress: stress.c $(CLIENT)/ucm.c $(CLIENT)/ucm.h ../ucma/common.h ../fixtures/puppet/abi.h
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^)
