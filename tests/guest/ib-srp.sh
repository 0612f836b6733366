# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2119
#
# The kernel's SRP initiator and target, which call ib_cm themselves on InfiniBand.
# Not with use_srq: 6.12's target then warns as it frees a channel, over a cache it never had.
#
# runs: distro ours vhca
# full: distro stock vhca
# full: debug ours vhca

. tests/guest/lib-rc.sh
. tests/guest/lib-srp.sh

# The default is the adapter's GUID, whose first byte ib_cm keeps for IDs that it assigns.
SERVICE_ID=0x0048570000000001
INITIATOR=vhca1 SERVER=vhca0
RTU=0x14 DREQ=0x15

# A later option overrides an earlier one. Sets ERROR.
attempt() {
	ERROR=$(srp_add_target "$INITIATOR" \
		"dgid=$SERVER_GID,pkey=ffff,service_id=$SERVICE_ID,ch_count=1${1:+,$1}" 2>&1) ||
		has_received "$SERVER" req
}

# log_in [OPTIONS]: SRP gives its path query one second, so only that is tried again.
log_in() { start_counting && wait_for attempt "$1" && [[ ! $ERROR ]]; }

is_rejected() {
	not log_in "$1" && [[ $ERROR == *"Connection reset"* ]] &&
		wait_for has_crossed "$SERVER" "$INITIATOR" rej && no_rc_qps
}

# has_channels COUNT
has_channels() { has_rc_qps "$INITIATOR" ib_srp "$1" && has_rc_qps "$SERVER" ib_srpt "$1"; }
has_new_channels() { has_connected "$INITIATOR" "$SERVER" "$1" && has_channels "$1"; }

# The target fetches what is written, and delivers what is read. The last 8 KiB of
# a write can come with its command instead.
reads_back_by_rdma() {
	wait_for find_disk && round_trip "$DISK" && holds_data /dev/ram0 &&
		rc_moved read $((DATA_BYTES - DATA_BLOCKS * 8192)) && rc_moved written "$DATA_BYTES"
}

is_logged_out() { no_rc_qps && ! compgen -G '/sys/class/srp_remote_ports/*' >/dev/null; }

stop() {
	[[ ! -d $SWITCHES ]] || set_switches
	log_out
	srp_target_remove
	teardown_fabric
}

trap stop EXIT
setup_subnet
must modprobe ib_srpt "srpt_service_guid=$SERVICE_ID"
must modprobe ib_srp reconnect_delay=1
must wait_for port_is_active "$SERVER"
must wait_for port_is_active "$INITIATOR"
SERVER_GID=$(first_gid "$SERVER")
srp_target_add "$SERVER" "$INITIATOR"

check_rc "a login to another service is rejected" is_rejected service_id=0x1234
check_rc "the target rejects an unknown initiator" is_rejected initiator_ext=0x1234

check_rc "SRP logs in" log_in ch_count=2 || exit
check_rc "ib_cm made both channels" wait_for has_new_channels 2
check_rc "rdma_cm has no id" no_ids
check_rc "it reads back what it wrote, by RDMA" reads_back_by_rdma

start_counting
put 0 "$GROUP/enable"
check_rc "a disabled target disconnects" wait_for has_disconnected "$SERVER" "$INITIATOR"
check_rc "and rejects the attempts to reconnect" wait_for has_crossed "$SERVER" "$INITIATOR" rej
put 1 "$GROUP/enable"
check_rc "the initiator reconnects once it is enabled" wait_for has_new_channels 2
check_rc "the data is still there" holds_data "$DISK"

start_counting
log_out
check_rc "logging out disconnects" wait_for has_disconnected "$INITIATOR" "$SERVER"
check_rc "both sides free their channels" wait_for is_logged_out

# Some adapters send every management packet in the first partition.
set_switches class=7 first_pkey=1
check_rc "a login may travel outside its partition" log_in pkey=8001
set_switches
log_out
must wait_for is_logged_out

set_switches class=7 "attribute=$RTU" drop=1000
check_rc "it logs in again, in the second partition" log_in pkey=8001
check_rc "it reads back what it wrote there" reads_back_by_rdma
check_rc "its first command stood in for a lost RTU" not has_received "$SERVER" rtu

# SRP destroys its id as soon as it has sent the DREQ. Stock's ib_cm then never repeats that.
if [[ $IB_CM == ours ]]; then
	set_switches class=7 "attribute=$DREQ" drop=1
	log_out
	check_rc "the target frees its channel in spite of a lost DREQ" wait_for is_logged_out
	check_rc "that DREQ was sent again" test "$(<"$SWITCHES/matched")" -ge 2
	set_switches
	must log_in
fi

check "the adapters can be removed under a session" teardown_fabric
