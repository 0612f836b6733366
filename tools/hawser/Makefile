# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

prefix ?= /usr/local
bindir ?= $(prefix)/bin
mandir ?= $(prefix)/share/man
completiondir ?= $(prefix)/share/bash-completion/completions
unitdir ?= $(prefix)/lib/systemd/system
modprobedir ?= $(prefix)/lib/modprobe.d

PKG_CONFIG ?= pkg-config
INSTALL ?= install
CFLAGS ?= -O2 -g

top := ../..
version := $(shell sed -n 's/^HAWSER_VERSION := //p' $(top)/Kbuild)
libraries := libmnl json-c
objects := $(patsubst %.c,%.o,$(sort $(wildcard *.c)))
flags = -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wmissing-prototypes -D_GNU_SOURCE \
	-DHAWSER_VERSION='"$(version)"' -I$(top)/include/uapi \
	$(shell $(PKG_CONFIG) --cflags $(libraries))

unit := hawser-rules.service
# $(call configure,TEMPLATE,DESTINATION)
configure = sed 's,@bindir@,$(bindir),g' $(1) | $(INSTALL) -D -m 644 /dev/stdin "$(DESTDIR)$(2)"

.PHONY: all install uninstall clean libraries

all: hawser

hawser: $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(libraries))

%.o: %.c $(wildcard *.h) $(wildcard $(top)/include/uapi/rdma/*.h) | libraries
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

main.o: $(top)/Kbuild

libraries:
	@$(PKG_CONFIG) --exists $(libraries) || \
		{ echo "hawser needs pkg-config, libmnl-dev and libjson-c-dev" >&2; exit 1; }

install: hawser
	$(INSTALL) -D -m 755 hawser "$(DESTDIR)$(bindir)/hawser"
	$(INSTALL) -D -m 644 hawser.8 "$(DESTDIR)$(mandir)/man8/hawser.8"
	$(INSTALL) -D -m 644 completion.sh "$(DESTDIR)$(completiondir)/hawser"
	$(call configure,modprobe.conf.in,$(modprobedir)/hawser.conf)
	$(call configure,$(unit).in,$(unitdir)/$(unit))
	$(INSTALL) -d "$(DESTDIR)$(unitdir)/sysinit.target.wants"
	ln -sf ../$(unit) "$(DESTDIR)$(unitdir)/sysinit.target.wants/"

uninstall:
	$(RM) "$(DESTDIR)$(bindir)/hawser" "$(DESTDIR)$(mandir)/man8/hawser.8" \
		"$(DESTDIR)$(completiondir)/hawser" "$(DESTDIR)$(modprobedir)/hawser.conf" \
		"$(DESTDIR)$(unitdir)/$(unit)" "$(DESTDIR)$(unitdir)/sysinit.target.wants/$(unit)"

clean:
	$(RM) hawser *.o
