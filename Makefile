# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make [KDIR=<kernel build directory>]    build the modules
# make IB_CM=stock                        keep the distribution's ib_cm.ko
# make tools                              build hawser and hawser-selftest, in tools/
# make install [DESTDIR=] [prefix=]       install the modules, the tool and the headers
# make uninstall
# make deb                                build hawser-dkms and hawser-tools, in build/
# make rpm                                the same as RPM packages
# make html                               build the manual, in build/html
# make demo                               rping and NFS on them, in a guest
# make test [T=<scenario>] [KERNEL=distro|debug|6.1|7.3] [DEVICE=] [CM=stock|fallback] [FULL=1]
# make test KERNEL=<directory>            the same on a kernel that you have built
# make test-syntax [SEED=1] [ROUNDS=]     fuzz the reading of rule files, on the host
# make test-install                       install and remove, in a guest with a disk
# make test-builds                        build for arm64, and with clang
# make shell [KERNEL=debug] [CM=stock]    a prompt in a guest
# make torture [MINUTES=60] [SEED=1]      races, fuzzing and faults, at length
# make coverage [T=<scenario>] [FULL=1]   the lines that the scenarios run
# make soak-iwarp                         500 NVMe-oF teardowns on siw
# make bench [B=<row>] [KERNEL=7.3] [QUICK=1] [PROFILE=<functions>] [PLOT=<svg>] [PEERS=<svg>]
# make lint
#
# Documentation/testing.rst has the details.

KDIR ?= /lib/modules/$(shell uname -r)/build
prefix ?= /usr/local
includedir ?= $(prefix)/include
bindir ?= $(prefix)/bin
mandir ?= $(prefix)/share/man
MINUTES ?= 60
SEED ?= 1

version := $(shell sed -n 's/^HAWSER_VERSION := //p' Kbuild)
dkms_source = $(DESTDIR)$(prefix)/src/hawser-$(version)
user_headers = $(wildcard include/user/rdma/*.h include/uapi/rdma/*.h)
guest_options = $(if $(KERNEL),--kernel '$(KERNEL)') $(if $(CM),--cm $(CM))

.PHONY: modules clean tools demo test torture coverage soak-iwarp shell bench lint
.PHONY: install install-modules install-tools uninstall deb html test-install test-builds
.PHONY: install-source rpm test-syntax

modules clean:
	$(if $(wildcard $(KDIR)/Makefile),,$(error no kernel build directory at $(KDIR): \
		install the kernel's headers or set KDIR))
	$(MAKE) -C $(KDIR) M=$(CURDIR) $@

tools:
	$(MAKE) -C tools/hawser
	$(MAKE) -C tools/selftest

install: install-tools install-modules

install-modules: modules
	scripts/deploy install $(KDIR)

install-tools:
	$(MAKE) -C tools/hawser install prefix=$(prefix)
	$(MAKE) -C tools/selftest install prefix=$(prefix)
	install -D -m 755 -t "$(DESTDIR)$(bindir)" tools/change-over/hawser-change-over
	install -D -m 644 -t "$(DESTDIR)$(mandir)/man8" tools/change-over/hawser-change-over.8
	install -D -m 644 -t "$(DESTDIR)$(includedir)/rdma" $(user_headers)

# What DKMS builds from, for the packages.
install-source:
	install -D -t "$(dkms_source)/scripts" scripts/choose-ib-cm scripts/deploy \
		scripts/pin-symbol-versions scripts/probe-id-layout scripts/version
	cp -r COMMIT Kbuild include $(dir $(wildcard */objects.mk)) "$(dkms_source)"

uninstall:
	scripts/deploy uninstall
	$(MAKE) -C tools/hawser uninstall prefix=$(prefix)
	$(MAKE) -C tools/selftest uninstall prefix=$(prefix)
	$(RM) "$(DESTDIR)$(bindir)/hawser-change-over" "$(DESTDIR)$(mandir)/man8/hawser-change-over.8"
	$(RM) $(foreach header,$(notdir $(user_headers)),"$(DESTDIR)$(includedir)/rdma/$(header)")

# $(call copy_source,DIRECTORY): without what has been built, and with the commit's name.
define copy_source
	mkdir -p $(1)
	sed 's,^/,./,; s,/$$,,' .gitignore | tar -c --exclude-vcs --exclude-from=- . | tar -xC $(1)
	scripts/version commit >$(1)/COMMIT
endef

# In a copy, because dpkg-buildpackage writes into the source and into its parent.
deb:
	$(RM) -r build/source build/hawser_* build/hawser-*.deb
	$(call copy_source,build/source)
	cd build/source && DEB_BUILD_OPTIONS="noautodbgsym $$DEB_BUILD_OPTIONS" \
		dpkg-buildpackage --build=binary --no-sign

# Debian's rpm knows of no installed package, so there RPMFLAGS=--nodeps is needed.
rpm:
	$(RM) -r build/rpm build/hawser-*.rpm
	$(call copy_source,build/rpm/hawser-$(version))
	tar -czf build/rpm/hawser-$(version).tar.gz -C build/rpm hawser-$(version)
	rpmbuild -bb $(RPMFLAGS) -D '_topdir $(CURDIR)/build/rpm' -D '_sourcedir %{_topdir}' \
		-D '_rpmdir $(CURDIR)/build' -D '_rpmfilename %%{NVRA}.rpm' rpm/hawser.spec

html:
	KERNEL_DOC=$(or $(wildcard $(KDIR)/scripts/kernel-doc),$$(scripts/guest --kdir)/scripts/kernel-doc) \
		/usr/bin/python3 -B -m sphinx -q -E -W --keep-going Documentation build/html

demo:
	@scripts/host-tools guest
	@scripts/guest --demo $(guest_options) -- '. tests/harness/demo.sh'

test:
	@scripts/host-tools guest test
	@cd tests && /usr/bin/python3 -B -m unittest --quiet harness.selftest
	@$(if $(T),,$(MAKE) -s test-syntax)
	@tests/run $(guest_options) $(if $(DEVICE),--device $(DEVICE)) \
		$(if $(filter-out 0,$(FULL)),--full) $(foreach name,$(T),'$(name)')

rule_syntax = tests/rules/syntax.c \
	$(addprefix tools/hawser/,address.c word.c rule_file.c rule_message.c rule_setting.c rule_words.c)

build/rule-syntax: $(rule_syntax) $(wildcard tools/hawser/*.h include/uapi/rdma/*.h)
	mkdir -p build
	$(CC) -g -fsanitize=address,undefined -fno-sanitize-recover=all -D_GNU_SOURCE -Iinclude/uapi \
		-o $@ $(rule_syntax) $$(pkg-config --cflags --libs libmnl json-c)

# The tool frees nothing when it refuses a word, because it then exits.
test-syntax: build/rule-syntax
	ASAN_OPTIONS=detect_leaks=0 $< tests/rules/example.rules $(SEED) $(ROUNDS)

test-install:
	@scripts/host-tools guest deb install
	$(MAKE) deb
	@tests/install/run

test-builds:
	@scripts/host-tools guest builds
	@tests/builds

torture:
	@scripts/host-tools guest test
	@status=0; for kernel in debug kcsan; do \
		tests/run --verbose --full --kernel $$kernel --seconds $$((60 * $(MINUTES))) \
			--seed $(SEED) 'torture-*' || status=1; \
	done; exit $$status

coverage:
	@scripts/host-tools guest test
	@tests/run --coverage $(guest_options) $(if $(filter-out 0,$(FULL)),--full) \
		$(foreach name,$(T),'$(name)')

soak-iwarp:
	@scripts/host-tools guest test
	@tests/run --full iwarp-soak

shell:
	@scripts/host-tools guest test
	@scripts/guest $(guest_options)

bench:
	@scripts/host-tools guest test
	@bench/compare $(if $(filter-out 0,$(QUICK)),--quick) $(if $(PROFILE),--profile $(PROFILE)) \
		$(if $(KERNEL),--kernel $(KERNEL)) $(if $(PLOT),--plot $(PLOT)) \
		$(if $(PEERS),--plot-peers $(PEERS)) $(foreach name,$(B),'$(name)')

lint:
	@scripts/host-tools lint
	@scripts/lint
