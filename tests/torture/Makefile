# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
CLIENT := ../fixtures/client
CFLAGS := -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread -I$(CLIENT) -I../../include/uapi
SHARED := $(CLIENT)/ucm.c $(CLIENT)/ucm.h ../ucma/common.h

all: torture_crowd torture_fuzz torture_heckler

torture_crowd: crowd.c rabble.c crowd.h sequence.h kernel/abi.h $(SHARED)
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^)

torture_heckler: heckler.c forge.c forge.h $(SHARED)
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^)

torture_fuzz: $(wildcard fuzz/*.[ch]) forge.c forge.h kernel/bare_abi.h $(SHARED)
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^)
