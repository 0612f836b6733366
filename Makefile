# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make [KDIR=<kernel build directory>]    build the modules
# make tools                              build tools/hawser/hawser
# make demo                               rping and NFS on them, in a guest
# make test [T=<scenario>] [KERNEL=distro|debug] [DEVICE=rxe|siw] [CM=stock] [FULL=1]
# make shell [KERNEL=debug] [CM=stock]    a prompt in a guest
# make soak-iwarp                         500 NVMe-oF teardowns on siw
# make bench [B=<row>] [QUICK=1] [PROFILE=<functions>] [PLOT=<svg>]
# make lint
#
# Documentation/testing.rst has the details.

KDIR ?= /lib/modules/$(shell uname -r)/build

guest_options = $(if $(KERNEL),--kernel $(KERNEL)) $(if $(CM),--cm $(CM))

.PHONY: modules clean tools demo test soak-iwarp shell bench lint

modules clean:
	$(if $(wildcard $(KDIR)/Makefile),,$(error no kernel build directory at $(KDIR): \
		install the kernel's headers or set KDIR))
	$(MAKE) -C $(KDIR) M=$(CURDIR) $@

tools:
	$(MAKE) -C tools/hawser

demo:
	@scripts/host-tools guest
	@scripts/guest --demo $(guest_options) -- '. tests/harness/demo.sh'

test:
	@scripts/host-tools guest test
	@cd tests && /usr/bin/python3 -B -m unittest --quiet harness.selftest
	@tests/run $(guest_options) $(if $(DEVICE),--device $(DEVICE)) \
		$(if $(filter-out 0,$(FULL)),--full) $(foreach name,$(T),'$(name)')

soak-iwarp:
	@scripts/host-tools guest test
	@tests/run --full iwarp-soak

shell:
	@scripts/host-tools guest test
	@scripts/guest $(guest_options)

bench:
	@scripts/host-tools guest test
	@bench/compare $(if $(filter-out 0,$(QUICK)),--quick) $(if $(PROFILE),--profile $(PROFILE)) \
		$(if $(PLOT),--plot $(PLOT)) $(foreach name,$(B),'$(name)')

lint:
	@scripts/host-tools lint
	@scripts/lint
