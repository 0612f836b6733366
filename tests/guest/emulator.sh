#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# An emulated kernel does without cmpxchg16b, which QEMU 7.2 gets wrong.
#
# runs: distro ours none
# runs: debug ours none
# runs: 6.1 ours none
# runs: 7.3 ours none
# builds: product

if grep -q '^model name.*QEMU Virtual CPU' /proc/cpuinfo; then
	check_eq "the kernel uses cmpxchg8b and not cmpxchg16b" cx8 \
		"$(grep -m1 ^flags /proc/cpuinfo | grep -owE 'cx(8|16)' | xargs)"
else
	skip "the kernel does not use cmpxchg16b" "the guest is not emulated"
fi
