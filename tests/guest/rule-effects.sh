#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What each verdict and setting of a rule does, to programs and to kernel consumers.
#
# runs: distro ours rxe siw vhca
# full: debug ours rxe siw vhca
# timeout: 600

. tests/guest/lib-options.sh

setup_site
run_cases tests/rules/rule_cases.py
