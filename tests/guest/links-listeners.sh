#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Listeners follow a floating address from one RDMA port to another.
#
# runs: distro ours siw
# full: distro ours rxe
# full: debug ours rxe siw

. tests/guest/lib-cases.sh

must modprobe hawser_puppet
setup_device "$DEVICE" 0
setup_device "$DEVICE" 1
run_cases tests/links/listener_moves.py
