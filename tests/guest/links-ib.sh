#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# An InfiniBand port goes down under a listener, and a subnet manager brings it back.
#
# full: distro ours vhca
# full: debug ours vhca

. tests/guest/lib-links.sh
. tests/fixtures/vhca/fabric.sh

trap teardown_fabric EXIT
setup_fabric
start_actor
act "0 new, bind $ADDR4 7000, listen 1"
check "a healthy listener has no fault" faults_are ""
stop_opensm
mark

must quietly ibportstate -C vhca0 -D 0 1 down
explains "the port leaves the active state" port-down \
	"port 1 of vhca0 is not active. Ids that use it: 1."
check "list shows who is cut off" faults_are "1 port-down"
start_opensm
check "a subnet manager ends the fault" wait_for quietly faults_are ""
act "0 close"
