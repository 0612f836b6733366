#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# An AF_IB listener cannot take the requests of another user's IP listener.
#
# runs: distro ours rxe siw vhca
# full: debug ours rxe siw vhca

. tests/guest/lib-options.sh

setup_site
run_cases tests/core/port_takeover.py
