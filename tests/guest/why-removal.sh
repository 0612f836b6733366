#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# "hawser why" names the owner of an id that holds up the removal of a device.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-why.sh
. tests/guest/lib-ibtest.sh

in_box() {
	local ASKER=(nsenter --net=/run/netns/box)
	"$@"
}

setup_ibtest
must ip -batch - <<<'netns add box'
exec {box}</run/netns/box
must call create "$LISTENER" "$PS_TCP" "$RC"
must call listen "$LISTENER" "$ADDR4/7000"
must call create "$OTHER" "$PS_TCP" "$RC" "$box"
must resolve_address "$OTHER" 0.0.0.0/7001
exec {box}<&-
mark

rdma link delete "$IBDEV" &
remover=$!
explains "the removal waits for a module" removal-waiting \
	"local $ADDR4:7000 *removal of rxe0 has waited *s for the module ibtest to" device-removed
check "list shows what is left" \
	prints "id * state removed * device rxe0/1 owner \[ibtest\] *" list device rxe0
must call destroy "$LISTENER"
check "an id of another namespace is named in the device's" \
	eventually prints "*peer 0.0.0.0:7001 *module ibtest*" why reason removal-waiting
check "and in its own" in_box prints "*peer 0.0.0.0:7001 *module ibtest*" why reason removal-waiting
check "the removal is still waiting" not has_ended $remover
must call destroy "$OTHER"
check "and ends with the last id" wait $remover

add_rdma_link rxe "$IBDEV" "$NETDEV"
victim rping -s -a "$ADDR4"
must wait_for listening 7174
mark
rdma link delete "$IBDEV" &
remover=$!
explains "a program loses its device" device-removed "owner rping*rxe0 was removed"
end_victims
must wait $remover
