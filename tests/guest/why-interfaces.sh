#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Interfaces that are down, lack a device, or are stacked where a software device cannot work.
#
# runs: distro ours rxe
# full: distro ours siw
# full: debug ours rxe siw

. tests/guest/lib-causes.sh

WALKER="owner topology-walk"

setup_peer
aim any 10.80.1.2
check "a sound cable connects" connects

there "link set wire down"
must wait_for not has_state wire up
provoke any 10.80.1.2 $BRIEFLY
explains "no carrier" port-down "$WALKER*The port is down: wire has no carrier."
foreseen
check "addresses does not approve it" prints "hawser: RDMA can use no address*" addresses
check "and says why" prints "10.80.1.1 * reason port-down *wire has no carrier.*" addresses all
there "link set wire up"
must wait_for has_state wire up
mended connects

here "link set wire down"
provoke any fd80:1::2
explains "IPv6 loses its routes with its interface" no-route \
	"wire, which has an RDMA device, is switched off"
foreseen
provoke 10.80.1.1 10.80.1.2
explains "the source's interface is switched off" port-down "$WALKER*wire is switched off."
foreseen
here "link add office up type dummy
	address add 10.66.0.1/24 dev office
	route add default via 10.66.0.254"
provoke any 10.80.1.2
explains "the default route has taken its place" port-down \
	"(ENODEV) $WALKER*wire is switched off."
foreseen
check "$EXPLAINED: the printed command runs" run_advice "$EXPLANATION"
here "link delete office"
must wait_for has_state wire up

# Only some kernels' rxe fails its QPs when its interface is set down.
ask_route
if [[ $DEVICE == rxe && ($KERNEL == @(distro|debug) || $STATUS != 0) ]]; then
	provoke any 10.80.1.2
	explains "rxe after a flap" port-not-sending "rxe0 can no longer send management packets"
	cured connects
else
	check "the device has survived the flap" connects
fi

must modprobe 8021q
add_cable trunk 2
here "link add link trunk name trunk.7 type vlan id 7"
there "link add link trunk name trunk.7 type vlan id 7"
join trunk.7 3
provoke any 10.80.3.2
explains "a VLAN has no device" no-rdma-device "leaves by trunk.7, *type rxe netdev trunk\""
cured connects
here "link set trunk down"
provoke any 10.80.3.2
explains "the interface below a VLAN is switched off" port-down "$WALKER*trunk is switched off."
cured connects

# stacked KIND DESTINATION: a device on the interface below is of no use to the one named KIND.
stacked() {
	provoke any "$2"
	if [[ $DEVICE == rxe ]]; then
		explains "rxe is below a $1" device-unfit "is below ${1}0, but rxe receives only"
	else
		explains "siw is below a $1" no-rdma-device "leaves by ${1}0, which has no RDMA device"
	fi
	cured connects
}

must modprobe bonding max_bonds=0
add_cable leg 4
here "link set leg down
	address flush dev leg
	link add bond0 up type bond mode active-backup miimon 100
	link set leg master bond0
	address add 10.80.4.1/24 dev bond0"
must wait_for has_state bond0 up
add_rdma_link "$DEVICE" "${DEVICE}_leg" leg
stacked bond 10.80.4.2
here "link set leg down"
must wait_for not has_state bond0 up
provoke any 10.80.4.2 $BRIEFLY
explains "a bond's only port is switched off" port-down "$WALKER*leg is switched off."
cured connects

if has_module bridge "a bridge"; then
	add_cable slot 5
	add_rdma_link "$DEVICE" "${DEVICE}_slot" slot
	here "link add bridge0 up type bridge
		link set slot master bridge0"
	provoke any 10.80.5.2 $BRIEFLY
	explains "the address was left on a bridge's port" interface-enslaved \
		"slot is a port of bridge0,"
	foreseen
	here "address delete 10.80.5.1/24 dev slot
		address add 10.80.5.1/24 dev bridge0"
	must wait_for has_state bridge0 up
	[[ $DEVICE == siw ]] || must wait_for has_gid rxe_slot ffff:0a50:0501
	stacked bridge 10.80.5.2
fi

if [[ $DEVICE == rxe ]]; then
	must modprobe macvlan
	add_cable base 6
	add_rdma_link rxe rxe_base base
	here "link add link base name macvlan0 up type macvlan
		address delete 10.80.6.1/24 dev base
		address add 10.80.6.1/24 dev macvlan0"
	add_rdma_link rxe rxe_macvlan macvlan0
	must wait_for has_gid rxe_base ffff:0a50:0601
	provoke any 10.80.6.2
	explains "an rxe device hides that of a macvlan" device-unfit \
		"rxe_base is below macvlan0, where it cannot receive"
	cured connects
fi

if has_module vrf "a VRF"; then
	add_cable tenant 7
	here "link add blue up type vrf table 7
		link set tenant master blue"
	must wait_for has_state tenant up
	add_rdma_link "$DEVICE" "${DEVICE}_tenant" tenant
	provoke 10.80.7.1 10.80.7.2
	explains "the interface is in a VRF" device-unfit "tenant is in a VRF"
	foreseen
	here "link set tenant nomaster"
	must wait_for has_state tenant up
	mended connects
fi
