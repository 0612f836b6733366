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
version := $(shell $(top)/scripts/version)
libraries := libmnl json-c
objects := $(patsubst %.c,%.o,$(sort $(wildcard *.c)))
flags = -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wmissing-prototypes -D_GNU_SOURCE \
	-I$(top)/include/uapi $(shell $(PKG_CONFIG) --cflags $(libraries))

# $(call configure,TEMPLATE,DESTINATION)
configure = sed 's,@bindir@,$(bindir),g' $(1) | $(INSTALL) -D -m 644 /dev/stdin "$(DESTDIR)$(2)"

# $(call install_unit,UNIT,TARGET), and its reverse
define install_unit
	$(call configure,$(1).in,$(unitdir)/$(1))
	$(INSTALL) -d "$(DESTDIR)$(unitdir)/$(2).wants"
	ln -sf ../$(1) "$(DESTDIR)$(unitdir)/$(2).wants/"
endef
uninstall_unit = $(RM) "$(DESTDIR)$(unitdir)/$(1)" "$(DESTDIR)$(unitdir)/$(2).wants/$(1)"

.PHONY: all install uninstall clean libraries

all: hawser

hawser: $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(libraries))

%.o: %.c $(wildcard *.h) $(wildcard $(top)/include/uapi/rdma/*.h) | libraries
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# The version names the commit, so it can change when no source does.
version.o: flags += -DHAWSER_VERSION='"$(version)"'
version.o: .version-$(version)

.version-%:
	$(RM) .version-*
	touch $@

libraries:
	@$(PKG_CONFIG) --exists $(libraries) || \
		{ echo "hawser needs pkg-config, libmnl-dev and libjson-c-dev" >&2; exit 1; }

install: hawser
	$(INSTALL) -D -m 755 hawser "$(DESTDIR)$(bindir)/hawser"
	$(INSTALL) -D -m 644 hawser.8 "$(DESTDIR)$(mandir)/man8/hawser.8"
	$(INSTALL) -D -m 644 completion.sh "$(DESTDIR)$(completiondir)/hawser"
	$(call configure,modprobe.conf.in,$(modprobedir)/hawser.conf)
	$(call install_unit,hawser-rules.service,sysinit.target)
	$(call install_unit,hawser-audit.service,multi-user.target)

uninstall:
	$(RM) "$(DESTDIR)$(bindir)/hawser" "$(DESTDIR)$(mandir)/man8/hawser.8" \
		"$(DESTDIR)$(completiondir)/hawser" "$(DESTDIR)$(modprobedir)/hawser.conf"
	$(call uninstall_unit,hawser-rules.service,sysinit.target)
	$(call uninstall_unit,hawser-audit.service,multi-user.target)

clean:
	$(RM) hawser *.o .version-*
