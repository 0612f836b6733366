# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# runs: distro ours rxe
# timeout: 120
#
# A program stuck in a page fault does not hold up the removal of a device.
# The debug kernel has no userfaultfd.

setup_device
must ucma_stalled "$ADDR4" "$IBDEV"
