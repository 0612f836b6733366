# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
CLIENT := ../fixtures/client
CFLAGS := -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread -I$(CLIENT)
PROGRAMS := ucma_rules ucma_races ucma_stalled ucma_tenant

all: $(PROGRAMS) ucma_i386

$(PROGRAMS): ucma_%: %.c common.h $(CLIENT)/ucm.c $(CLIENT)/ucm.h
	$(CC) $(CFLAGS) -o $@ $< $(CLIENT)/ucm.c

# Freestanding, so that it needs no 32-bit C library.
ucma_i386: i386.c
	$(CC) -m32 -O2 -Wall -Werror -ffreestanding -fno-pic -fno-stack-protector -nostdlib \
		-static -no-pie -e run -I/usr/include/$(shell $(CC) -print-multiarch) -o $@ $<
