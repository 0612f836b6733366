# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
CFLAGS := -O1 -g -D_GNU_SOURCE
CFLAGS += -Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers
CLIENT := ../fixtures/client
objects := $(patsubst %.c,%.o,$(wildcard suite/*.c cases/*.c) $(CLIENT)/ucm.c)

# Static, because a case is a fork and the guest's libraries come over 9p.
cm-transcript: $(objects)
	$(CC) -static -o $@ $^

$(objects): suite/suite.h $(CLIENT)/ucm.h ../fixtures/puppet/abi.h
