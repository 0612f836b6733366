# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

hawser_addr-y += $(addprefix addr/,blame.o firewall.o hop.o link.o module.o resolve.o route.o \
	solicit.o)
