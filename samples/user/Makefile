# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Where Hawser's headers are installed, the two -I are not needed.
CPPFLAGS := -I../../include/user -I../../include/uapi
CFLAGS := -O2 -Wall -Wextra
LDLIBS := -lrdmacm -libverbs
HEADERS := sample.h $(wildcard ../../include/user/rdma/*.h ../../include/uapi/rdma/*.h)
PROGRAMS := steered_client group_server

all: $(PROGRAMS)

$(PROGRAMS): %: %.c $(HEADERS)
	$(CC) $(CPPFLAGS) $(CFLAGS) -o $@ $< $(LDLIBS)
