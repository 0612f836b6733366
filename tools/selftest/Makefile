# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

prefix ?= /usr/local
bindir ?= $(prefix)/bin
mandir ?= $(prefix)/share/man

INSTALL ?= install
CFLAGS ?= -O2 -g

flags := -std=gnu11 -Wall -Wextra -Wmissing-prototypes -D_GNU_SOURCE

.PHONY: all install uninstall clean

all: hawser-selftest

hawser-selftest: $(patsubst %.c,%.o,$(sort $(wildcard *.c)))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lrdmacm -libverbs

%.o: %.c selftest.h
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

install: hawser-selftest
	$(INSTALL) -D -m 755 $< "$(DESTDIR)$(bindir)/$<"
	$(INSTALL) -D -m 644 $<.8 "$(DESTDIR)$(mandir)/man8/$<.8"

uninstall:
	$(RM) "$(DESTDIR)$(bindir)/hawser-selftest" "$(DESTDIR)$(mandir)/man8/hawser-selftest.8"

clean:
	$(RM) hawser-selftest *.o
