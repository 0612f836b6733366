# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# QEMU 9 retired the first version of the plugin interface.
QEMU_MAJOR := $(shell qemu-system-x86_64 --version | sed -n '1s/[^0-9]*\([0-9]*\).*/\1/p')

counter.so: counter.c marks.h plugin.h
	$(CC) -O2 -Wall -Werror -shared -fPIC -DQEMU_MAJOR=$(QEMU_MAJOR) -o $@ $<
