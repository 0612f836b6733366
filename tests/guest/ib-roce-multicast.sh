# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The limit on one user's RoCE v2 multicast addresses, which bounds a scan under RTNL.
#
# runs: distro ours rxe
# full: debug ours rxe

has_memberships() { grep -q 4EEF /proc/net/igmp; }

setup_device
check "the default limit holds" igmp-limit "$ADDR4" 8192
check "the interface has left every address" wait_for not has_memberships

echo 3 >/sys/module/rdma_cm/parameters/max_user_igmp_addresses
check "so does a limit set by the administrator" igmp-limit "$ADDR4" 3
echo 8192 >/sys/module/rdma_cm/parameters/max_user_igmp_addresses
