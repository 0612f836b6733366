# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# syntax.c runs on the host, and is built by "make test-syntax" at the top.
CFLAGS := -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE

late_receiver: late_receiver.c
	$(CC) $(CFLAGS) -o $@ $< -lrdmacm -libverbs
