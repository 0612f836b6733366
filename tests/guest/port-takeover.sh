#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# One user cannot take the requests of another's listener, nor block its port.
#
# runs: distro ours rxe siw vhca
# full: debug ours rxe siw vhca

. tests/guest/lib-options.sh

setup_site
run_cases tests/core/port_takeover.py
