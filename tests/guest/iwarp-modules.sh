#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# runs: distro ours none
# boot: own
#
# The distribution's modules load beside ours, and a provider keeps iw_cm loaded.

. tests/guest/lib-iwarp.sh

iwarp_mount_debugfs
iwarp_link 0 iwtest

# The provider never answers, and so keeps its reference.
must run_python tests/iwarp/iwarp_abandon.py
must rmmod rdma_ucm rdma_cm
check "iw_cm cannot be unloaded while a provider holds an id" not rmmod iw_cm
echo drop 1 >/sys/kernel/debug/iwtest || die "the provider held no id"
check "iw_cm can be unloaded once the provider lets go" rmmod iw_cm
must modprobe iw_cm unreserved_ports=3260,8003-8008
check_eq "unreserved ports can be given at load" 3260,8003-8008 \
	"$(</sys/module/iw_cm/parameters/unreserved_ports)"
load_cm
check_eq "the default backlog is a sysctl" 256 "$(</proc/sys/net/iw_cm/default_backlog)"
check_eq "iwpmd's first message would load iw_cm" iw_cm "$(modprobe -R rdma-netlink-subsys-2)"

mapfile -t dependants < <(
	/busybox sed -nE '/updates\/[^ ]*:/d; s,^([^:]*/)?([^:/]*)\.ko[^:]*:.*/(rdma|iw)_cm\.ko.*,\2,p' \
		"/lib/modules/$(uname -r)/modules.dep"
)
check "modules.dep names the consumers" grep -q nvme-rdma <<<"${dependants[*]}"
for module in iw_cxgb4 irdma qedr mlx5_ib "${dependants[@]}"; do
	check "$module loads" modprobe "$module"
done
check "the connection manager is still ours" load_cm
