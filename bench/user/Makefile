# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
CFLAGS := -O2 -g -Wall -Wextra -Wno-unused-parameter -Werror -D_GNU_SOURCE -pthread
SOURCES := main.c meter.c in_kernel.c ids.c connect.c crowds.c nvme.c deaf.c silent.c storm.c

bench_load: $(SOURCES) load.h ../counter/marks.h
	$(CC) $(CFLAGS) -o $@ $(SOURCES) -lrdmacm
