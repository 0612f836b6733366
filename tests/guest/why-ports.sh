#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# "hawser why" says who has a port, or why it cannot be had.
#
# runs: distro ours rxe siw
# full: debug ours rxe siw

. tests/guest/lib-why.sh
. tests/guest/lib-nvme.sh

RANGE=/proc/sys/net/ipv4/ip_local_port_range

setup_device
start_actor
old_range=$(<$RANGE)
trap 'echo "$old_range" >$RANGE; nvme_stop' EXIT
mark

victim rping -s -a "$ADDR4"
holder=$VICTIM
must wait_for listening 7174
victim rping -s -a "$ADDR4"
explains "a process holds the port" port-in-use \
	"(EADDRINUSE) owner rping\[$VICTIM\] *Port 7174 is held by rping\[$holder\], on $ADDR4:7174."

nvme_serve "$ADDR4"
victim rping -s -a 0.0.0.0 -p "$NVME_PORT"
explains "a module holds it" port-in-use \
	"(EADDRNOTAVAIL) *Port 4420 is held by the module nvmet_rdma, on $ADDR4:4420."

if [[ $DEVICE == siw ]]; then
	act "5 tcp $ADDR4 7001"
	victim rping -s -a "$ADDR4" -p 7001
	explains "a TCP socket holds it" port-held-by-tcp \
		"(EADDRINUSE) owner rping*A TCP socket has port 7001, which iWARP on siw0 shares"

	victim rping -c -a "$ADDR4" -p 7002
	explains "nobody listens on iWARP" nobody-listens "(ECONNREFUSED) owner rping*$ADDR4:7002"

	act "0 new, bind $ADDR4 7003, listen 1"
	victim rping -c -a "$ADDR4" -p 7003
	act "0 event, 1 reject"
	explains "a reject on iWARP" peer-rejected "owner rping*$ADDR4:7003 rejected" owner-rejected

	must acts EOPNOTSUPP "2 new 0x111, bind $ADDR4 0, listen 1"
	explains "iWARP has no datagrams" unsupported "siw0 does not support what rdma_listen()"

	must acts EINVAL "2 new, resolve $ADDR4 7003, route, connect"
	explains "the driver refuses a QP that it does not have" transport-error \
		"siw0 * failed rdma_connect() with EINVAL."
	exit
fi

must chmod a+rw /dev/infiniband/*
victim "${AS_NOBODY[@]}" rping -s -a "$ADDR4" -p 80
explains "the port is privileged" port-privileged "(EACCES) owner rping*Port 80 is below 1024,"

put "40000 40001" $RANGE
act "x2 0 new, bind 0.0.0.0 0"
victim rping -s -a 0.0.0.0 -p 0
explains "no ephemeral port is left" ports-exhausted "owner rping*from 40000 to 40001 is taken"
