# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# rdma_restrict_node_type(), with a RoCE and an iWARP device on one interface.
#
# full: 7.3 ours rxe
# full: 7.3 stock rxe

. tests/guest/lib-ibtest.sh

IB_CA=1 RNIC=4 UNSPECIFIED=7
EALREADY=-114

restricted() { call create "$1" "$PS_TCP" "$RC" && call restrict "$1" "$2"; }

listens_on() { [[ $(rdma resource show cm_id | grep -o '^link [a-z0-9]*' | xargs) == "$*" ]]; }

takes_three_types() {
	local type
	restricted "$CLIENT" $RNIC || return
	for type in 0 2 3 5 6 8 255; do
		gives "$EINVAL" restrict "$CLIENT" $type || return
	done
}

# binds_to DEVICE TYPE...: the last type counts, and it is then too late for another.
binds_to() {
	local type
	call create "$CLIENT" "$PS_TCP" "$RC" || return
	for type in "${@:2}"; do
		call restrict "$CLIENT" "$type" || return
	done
	call bind "$CLIENT" "$ADDR4/700" && shows "$CLIENT" "device=$1" &&
		gives $EALREADY restrict "$CLIENT" $IB_CA
}

resolves_to_iwarp() {
	restricted "$CLIENT" $RNIC && resolve_address "$CLIENT" "$ADDR4/700" &&
		shows "$CLIENT" device=siw0
}

# wildcard_keeps_to TYPE DEVICE
wildcard_keeps_to() {
	restricted "$LISTENER" "$1" && call listen "$LISTENER" 0.0.0.0/700 && listens_on link "$2"
}

finds_no_device() {
	restricted "$CLIENT" $RNIC && gives "$ENODEV" bind "$CLIENT" "$ADDR4/700" &&
		call resolve "$CLIENT" "$ADDR4/700" && gets "$CLIENT" ADDR_ERROR "$ENODEV"
}

wildcard_waits_for_iwarp() {
	restricted "$LISTENER" $RNIC && call listen "$LISTENER" 0.0.0.0/700 && listens_on &&
		add_rdma_link siw siw0 "$NETDEV" && wait_for listens_on link siw0
}

setup_ibtest
check_ids "without such a device an id finds none" finds_no_device
check_ids "a wildcard waits for one" wildcard_waits_for_iwarp
check_ids "other types are refused" takes_three_types
check_ids "bind keeps to iWARP" binds_to siw0 $RNIC
check_ids "bind keeps to RoCE" binds_to rxe0 $RNIC $IB_CA
check_ids "the restriction can be lifted" binds_to rxe0 $RNIC $UNSPECIFIED
check_ids "resolution keeps to iWARP" resolves_to_iwarp
check_ids "a wildcard keeps to iWARP" wildcard_keeps_to $RNIC siw0
check_ids "a wildcard keeps to RoCE" wildcard_keeps_to $IB_CA rxe0
