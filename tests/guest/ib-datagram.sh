# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# SIDR and multicast on the virtual InfiniBand fabric, under OpenSM.
#
# runs: distro stock vhca
# runs: debug ours vhca
# runs: distro ours vhca
# timeout: 600

. tests/guest/lib-ibtest.sh
setup_ibtest

UDP_QKEY=01234567 IPOIB_QKEY=00000b1b
SIDR_UNSUPPORTED=1 SIDR_REJECT=2

# The adapter delivers during the send, so there is nothing to wait for.
loses() { call send "$1" 1 "$3" && gives "$ETIMEDOUT" recv "$2" 1 0; }

lookup() {
	request 00c1c2 && shows "$SERVER" device=vhca1 'data=00c1c200*' && answer 5e5f &&
		gets "$CLIENT" ESTABLISHED && shows "$CLIENT" "qkey=$1" 'data=5e5f00*' len=136 &&
		carries "$CLIENT" "$SERVER" && loses "$CLIENT" "$SERVER" 0x5555 &&
		has_no_event "$SERVER"
}

# sidr PORT_SPACE ADDRESS QKEY
sidr() {
	start_listener "$1" "$UD" "$2/7000" && start_client "$1" "$UD" "$2/7000" && lookup "$3"
}

sidr_by_gid() {
	start_listener "$PS_IB" "$UD" "$FAR_GID/ffff/13f1b58" 0 &&
		call create "$CLIENT" "$PS_IB" "$UD" && call bind "$CLIENT" "$NEAR_GID/ffff/13f0000" &&
		resolve "$CLIENT" "$FAR_GID/ffff/13f1b58" && lookup "$UDP_QKEY"
}

check_ids "SIDR by IPv4" sidr "$PS_UDP" 10.88.0.2 "$UDP_QKEY"
check_ids "SIDR by IPv6, second partition" sidr "$PS_UDP" fd88:1::2 "$UDP_QKEY"
check_ids "SIDR in IPoIB's port space" sidr "$PS_IPOIB" 10.88.1.2 "$IPOIB_QKEY"
check_ids "SIDR by AF_IB" sidr_by_gid

nobody_there() {
	start_client "$PS_UDP" "$UD" 10.88.0.2/7000 && call connect "$CLIENT" &&
		gets "$CLIENT" UNREACHABLE "$SIDR_UNSUPPORTED"
}
check_ids "SIDR with no listener" nobody_there

turned_down() {
	start_listener "$PS_UDP" "$UD" 0.0.0.0/7000 && start_client "$PS_UDP" "$UD" 10.88.0.2/7000 &&
		request && call reject "$SERVER" && gets "$CLIENT" UNREACHABLE "$SIDR_REJECT"
}
check_ids "SIDR rejected" turned_down

clashing_qkey() {
	start_listener "$PS_UDP" "$UD" 0.0.0.0/7000 && start_client "$PS_UDP" "$UD" 10.88.0.2/7000 &&
		request && call accept "$SERVER" 00 0x5555 && gets "$CLIENT" ADDR_ERROR "$EINVAL"
}
check_ids "an answer with a Q_Key other than the QP's is an error" clashing_qkey

# bound SLOT PORT_SPACE ADDRESS [NAMESPACE]
bound() { call create "$1" "$2" "$UD" "$4" && call bind "$1" "$3"; }

# joins SLOT GROUP [SEND_ONLY]
joins() { call join "$@" && gets "$1" MULTICAST_JOIN; }

# group PORT_SPACE NEAR FAR GROUP MGID QKEY [SEND_ONLY]
group() {
	bound "$SERVER" "$1" "$3" "$FAR" && joins "$SERVER" "$4" && call qp "$SERVER" &&
		bound "$CLIENT" "$1" "$2" && joins "$CLIENT" "$4" "$7" && call qp "$CLIENT" &&
		shows "$SERVER" device=vhca1 "dgid=$5" "qkey=$6" &&
		shows "$CLIENT" device=vhca0 "dgid=$5" "qkey=$6" &&
		loses "$CLIENT" "$SERVER" && call attach "$SERVER" && carries "$CLIENT" "$SERVER"
}

check_ids "an IPv4 group" group "$PS_UDP" 10.88.0.1/0 10.88.0.2/0 239.1.2.3/0 \
	ff12:4001:ffff::f01:203 "$UDP_QKEY"
check_ids "an IPv6 group, second partition" group "$PS_UDP" fd88:1::1/0 fd88:1::2/0 ff0e::1:2/0 \
	ff12:6001:8001::1:2 "$UDP_QKEY"
check_ids "a group in IPoIB's port space" group "$PS_IPOIB" 10.88.1.1/0 10.88.1.2/0 239.1.2.4/0 \
	ff12:401b:8001::f01:204 "$IPOIB_QKEY"
check_ids "a group named by its MGID" group "$PS_UDP" 10.88.0.1/0 10.88.0.2/0 \
	ff15:a01b:ffff::77/0 ff15:a01b:ffff::77 "$UDP_QKEY"

# The member records of 239.1.2.N and of either port, as hexadecimal digits.
record() { printf 'ff124001ffff0000000000000f0102%02xfe80000000000000024857000000000%d' "$@"; }

# The join state is the low nibble of the record's byte 48.
send_only() {
	set_switches class=3 method=2 attribute=0x38 &&
		group "$PS_UDP" 10.88.0.1/0 10.88.0.2/0 239.1.2.5/0 ff12:4001:ffff::f01:205 \
			"$UDP_QKEY" 1 &&
		[[ $(captured_packets) =~ $(record 5 1).{33}8 ]] &&
		[[ $(captured_packets) =~ $(record 5 2).{33}1 ]]
}
check_ids "a send-only member says so, and sends" send_only

# leaves_by leave|destroy N
leaves_by() {
	bound "$CLIENT" "$PS_UDP" 10.88.0.1/0 && joins "$CLIENT" "239.1.2.$2/0" &&
		set_switches class=3 method=0x15 attribute=0x38 &&
		call "$1" "$CLIENT" "239.1.2.$2/0" && wait_for was_captured "$(record "$2" 1)"
}
check_ids "leaving tells the subnet administrator" leaves_by leave 6
check_ids "so does destroying the id" leaves_by destroy 7

# ib_sa serves a group's joins in order, so the other id's comes after the end
# of the first.
interrupted_by() {
	bound "$CLIENT" "$PS_UDP" 10.88.0.1/0 && set_switches class=3 method=0x81 hold=1 &&
		call join "$CLIENT" "239.1.2.$2/0" && wait_for was_captured "$(record "$2" 1)" &&
		call "$1" "$CLIENT" "239.1.2.$2/0" && set_switches &&
		bound "$OTHER" "$PS_UDP" 10.88.0.1/0 && joins "$OTHER" "239.1.2.$2/0" &&
		has_no_event "$CLIENT"
}
check_ids "leaving during a join gives no event" interrupted_by leave 8
check_ids "destroying during a join gives no event" interrupted_by destroy 9

# A group made in IPoIB's port space has another Q_Key.
failed_join() {
	bound "$OTHER" "$PS_IPOIB" 10.88.0.2/0 "$FAR" && joins "$OTHER" ff15:a01b:ffff::78/0 &&
		bound "$CLIENT" "$PS_UDP" 10.88.0.1/0 && call join "$CLIENT" ff15:a01b:ffff::78/0 &&
		gets "$CLIENT" MULTICAST_ERROR "$EINVAL"
}
check_ids "a join that the subnet administrator refuses gives MULTICAST_ERROR" failed_join

twice() {
	bound "$CLIENT" "$PS_UDP" 10.88.0.1/0 && set_switches class=3 method=0x81 hold=1 &&
		call join "$CLIENT" 239.1.2.10/0 && gives "$EADDRINUSE" join "$CLIENT" 239.1.2.10/0 &&
		set_switches && gets "$CLIENT" MULTICAST_JOIN &&
		gives "$EADDRINUSE" join "$CLIENT" 239.1.2.10/0 && joins "$CLIENT" 239.1.2.11/0 &&
		call leave "$CLIENT" 239.1.2.10/0 && joins "$CLIENT" 239.1.2.10/0 &&
		has_no_event "$CLIENT"
}
[[ $CM == stock ]] || check_ids "joining twice is EADDRINUSE, until the id has left" twice
