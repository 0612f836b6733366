#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A listener on several devices, when one of them is slow, fails or is removed.
#
# runs: distro ours rxe siw
# full: debug ours rxe siw

. tests/guest/lib-cases.sh

must modprobe hawser_puppet
setup_device "$DEVICE" 0
setup_device siw 1
run_cases tests/core/listen_devices.py
