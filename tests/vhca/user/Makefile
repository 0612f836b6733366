# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
CLIENT := ../../differential/client
CFLAGS := -O1 -Wall -Wextra -Werror -D_GNU_SOURCE -I$(CLIENT)

all: ib-resolver sdp-from-user

sdp-from-user: sdp-from-user.c $(CLIENT)/ucm.c $(CLIENT)/ucm.h
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^)
