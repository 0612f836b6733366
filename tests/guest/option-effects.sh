# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# What each extension does, as the peer and the wire see it.
#
# runs: distro ours rxe siw vhca iwtest
# full: debug ours rxe siw vhca iwtest
# timeout: 600

. tests/guest/lib-options.sh

setup_site
run_cases tests/options/option_{source,ports,values,timeouts,backlog,groups}.py \
	tests/options/option_{dial,loopback,containers,samples,interface}.py
