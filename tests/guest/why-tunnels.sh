#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The cure for a missing device fits the interface: lo, tunnels, and a container's veth.
#
# runs: distro ours siw
# full: distro ours rxe
# full: debug ours siw

. tests/guest/lib-causes.sh

setup_peer
must modprobe -a siw rdma_rxe

if has_module vxlan "an Ethernet tunnel"; then
	here "link add overlay type vxlan id 5 remote 10.80.1.2 dstport 4789"
	there "link add overlay type vxlan id 5 remote 10.80.1.1 dstport 4789"
	join overlay 2
	provoke any 10.80.2.2
	explains "an Ethernet tunnel has no device" no-rdma-device \
		"leaves by overlay, *For RoCE, *for iWARP,"
	cured connects
fi

if has_module ipip "an IP tunnel"; then
	here "link add pipe type ipip local 10.80.1.1 remote 10.80.1.2"
	there "link add pipe type ipip local 10.80.1.2 remote 10.80.1.1"
	join pipe 3
	provoke any 10.80.3.2
	explains "an IP tunnel has no device" no-rdma-device "leaves by pipe, *Neither rxe nor siw"
	foreseen
	check "siw does refuse it" not rdma link add siw_pipe type siw netdev pipe
	add_rdma_link rxe rxe_pipe pipe
	provoke any 10.80.3.2
	explains "rxe takes it, but cannot work there" device-unfit \
		"by an Ethernet interface; pipe is" no-listener
	foreseen
	check "$EXPLAINED: the printed command runs" run_advice "$EXPLANATION"
fi

if has_module tun "a VPN's tunnel"; then
	here "tuntap add dev vpn mode tun
		link set vpn up
		address add 10.80.4.1/24 dev vpn"
	provoke any 10.80.4.1
	explains "a VPN's tunnel has no device" no-rdma-device "leaves by vpn, *rxe cannot work on"
	cured connects_here
fi

here "address add 10.80.5.1/32 dev lo"
provoke any 10.80.5.1
explains "the address is on lo" no-rdma-device "leaves by lo, *move the address"
foreseen
add_rdma_link siw siw_lo lo
check "siw is indeed of no use there" answers 3 "* reason no-rdma-device *" route 10.80.5.1
must rdma link delete siw_lo
add_rdma_link rxe rxe_lo lo
must wait_for has_gid rxe_lo ffff:0a50:0501
check "nor is rxe, for other hosts" \
	answers 3 "* reason device-unfit *lo is none.*" route 10.80.1.2 from 10.80.5.1
check "what route approves there does connect" connects_here
must rdma link delete rxe_lo
here "address delete 10.80.5.1/32 dev lo
	address add 10.80.5.1/32 dev wire"
mended connects_here

must ip netns add box
ASKER=(nsenter --net=/run/netns/box)
must "${ASKER[@]}" /busybox sysctl -qw net.rdma_cm.retries=0 net.rdma_cm.response_timeout_ms=16
add_cable boxed 6
COUNTED=()
mark
provoke any 10.80.6.2
if [[ $KERNEL == 7.3 ]]; then
	must "${ASKER[@]}" /busybox sysctl -qw net.rdma_cm.retries=15
	explains "a container's veth has no device" no-rdma-device "leaves by boxed, *For RoCE, "
	cured connects
	exit
fi
explains "a container's veth has no device" no-rdma-device "leaves by boxed, *rxe cannot work here"
cured connects

must rdma link delete siw_boxed
must "${ASKER[@]}" rdma link add rxe_boxed type rxe netdev boxed
must eventually answers 3 "* gid-index *" route 10.80.6.2
provoke any 10.80.6.2
explains "rxe was added there all the same" device-unfit "only in the initial network namespace"
cured connects

ask_loopback() { prints "10.80.6.1 from *" route 10.80.6.1; }
check "TCP needs lo to reach the container itself" \
	answers 3 "* reason port-down *lo is switched off.*" route 10.80.6.1
EXPLANATION=$OUTPUT
check "and the printed command brings it up" is_cured ask_loopback
