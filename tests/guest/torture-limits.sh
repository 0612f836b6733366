#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The limits of each user, the charges of each cgroup, and floods.
#
# runs: distro ours rxe siw vhca
# full: debug ours rxe siw vhca

. tests/guest/lib-options.sh
. tests/guest/lib-why.sh

[[ -e /sys/fs/cgroup/cgroup.procs ]] || must mount -t cgroup2 none /sys/fs/cgroup
put +memory /sys/fs/cgroup/cgroup.subtree_control
setup_site
mark
case $DEVICE in
rxe)
	CASES=memberships must run_cases tests/torture/torture_limits.py
	explains "a user has too many memberships" user-limit \
		"(EDQUOT) *max_user_memberships, which is 2." join-failed
	;;
siw)
	CASES="one connection (user)" must run_cases tests/torture/torture_guards.py
	explains "a QP is in use" qp-unavailable "(EBUSY) *serves another connection."
	check "an ordinary user connects QPs of its own" pair 7174 \
		"${AS_NOBODY[@]}" rping -s -a 10.77.0.1 -C 1 -- \
		"${AS_NOBODY[@]}" rping -c -a 10.77.0.1 -C 1
	;;
esac
run_cases tests/torture/torture_limits.py
