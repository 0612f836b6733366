#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# "hawser why" and "hawser route" name the step at which resolution fails.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-why.sh

# foresees REASON DESTINATION...
foresees() { check "route foresees $1" answers 3 "* reason $1 *Try: *" route "${@:2}"; }

setup_device
must modprobe -a veth nvme-rdma
must ip -batch - <<-EOF
	link add plain up type dummy
	address add 10.66.0.1/24 dev plain
	route add 10.99.0.0/24 dev $NETDEV src 10.66.0.1
	link add cable up type veth peer name loose
	link set loose up
	address add 10.78.0.1/24 dev cable
	route add 10.79.0.0/24 via 10.78.0.254
	route add fd66::/64 dev plain
EOF
add_rdma_link rxe rxe1 cable
mark

must rping_pair "$ADDR4" "$ADDR4"
blames_nobody "an rping that works leaves no failure"

victim rping -c -a 10.66.0.2
explains "the route leaves by an interface with no RDMA device" no-rdma-device \
	"(ENODEV) owner rping\[$VICTIM\] *route to 10.66.0.2 leaves by plain,"
foresees no-rdma-device 10.66.0.2

echo transport=rdma,traddr=10.66.0.3,nqn=nqn.2014-08.org.example:none 2>/dev/null >/dev/nvme-fabrics
explains "the same for NVMe" no-rdma-device \
	"owner \[nvme_rdma\] *peer 10.66.0.3:4420 *leaves by plain,"

victim rping -s -a 10.66.0.1
explains "a listener's address is on such an interface" no-rdma-device "10.66.0.1 is on plain,"

victim rping -c -a 10.99.0.2
explains "the source address has no GID" no-gid \
	"(ENODEV) *rxe0 has no RoCE v2 GID for 10.66.0.1 on $NETDEV."
foresees no-gid 10.99.0.2

victim rping -c -a 10.55.0.1
explains "there is no route" no-route "(ENETUNREACH) owner rping*route to 10.55.0.1."
foresees no-route 10.55.0.1

must ip route add blackhole 10.56.0.0/24
must ip route add prohibit 10.57.0.0/24
check "a blackhole is named" answers 3 "* no-route *a blackhole route or rule*" route 10.56.0.1
check "and so is a prohibition" answers 3 "* no-route *prohibits 10.57.0.1.*" route 10.57.0.1
must ip route delete blackhole 10.56.0.0/24
must ip route delete prohibit 10.57.0.0/24

victim rping -c -a 10.79.0.2
explains "the gateway never answers" neighbour-silent \
	"(ETIMEDOUT) owner rping*next hop 10.78.0.254 on cable did not answer * in [1-9]*s."

# The kernel takes the first link, which is to be the one where nobody answers.
check "route warns of a guessed scope" prints "*without a %scope*" route fe80::2
must ip route add fe80::/64 dev cable metric 1
must ip address add fe80::1/64 dev cable nodad
victim rping -c -a fe80::2
explains "a link-local destination has no scope" no-scope "owner rping*peer \[fe80::2\]:7174"
victim rping -s -a fe80::2
explains "nor has a link-local listener" no-scope "(EINVAL) owner rping*local \[fe80::2\]:7174"
foresees no-scope fe80::3 from fe80::1

victim rping -s -a 10.77.0.200
explains "a listener's address is not local" address-not-local \
	"(EADDRNOTAVAIL) owner rping*has the address 10.77.0.200."
foresees address-not-local 10.77.0.2 from 10.77.0.200

victim rping -c -I "$ADDR6" -a fd66::2
explains "the route leaves by another interface than the source's" wrong-interface \
	"tied to $NETDEV, but the route to fd66::2 leaves by plain."
foresees wrong-interface fd66::2 from "$ADDR6"
blames_nobody "route records nothing"
end_victims

# rping stops in librdmacm when it sees no device at all, so this victim is NFS.
must modprobe -a 8021q rpcrdma nfsv4
must wait_for rdma system set netns exclusive
trap 'end_victims; ip netns delete box; wait_for rdma system set netns shared 2>/dev/null' EXIT
must ip netns add box
must ip link add link "$NETDEV" name tagged netns box type vlan id 5
must ip -n box -batch - <<<$'link set tagged up\naddress add 10.77.5.1/24 dev tagged'
ASKER=(nsenter --net=/run/netns/box)
COUNTED=()
mark
victim "${ASKER[@]}" mount.nfs 10.77.5.2:/ "$TMPDIR" -o vers=4.2,proto=rdma,port=20049,retry=0
explains "the device belongs to another namespace" device-in-other-netns \
	"(ENODEV) owner \[rpcrdma\] *device of tagged belongs to another"
foresees device-in-other-netns 10.77.5.2
check "which is not named" test "${OUTPUT/rxe0/}" = "$OUTPUT"
