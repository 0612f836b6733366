#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Resolution on IPoIB, and behind a gateway there, where a daemon gives the GID.
#
# runs: distro ours vhca
# full: debug ours vhca

. tests/guest/lib-addr.sh
. tests/fixtures/vhca/fabric.sh

# A daemon's socket is closed by the time that it is a zombie.
has_ended() { [[ ! -e /proc/$1/fd/3 ]]; }

stop_resolver() {
	must kill "$resolver"
	must wait_for has_ended "$resolver"
}

load_probe
setup_fabric
trap 'probe reset 0; teardown_fabric' EXIT

agrees "IPv4 on IPoIB" vhca0 any 10.88.0.2
agrees "IPv6 on IPoIB" vhca0 any fd88::2
agrees "a child interface" vhca0 any 10.88.1.2
agrees "a local address on IPoIB" vhca0 any "$ADDR4" "$NETDEV"

must ip route add 10.89.0.0/16 via 10.88.0.2
refuses "a gateway without a daemon" "error -99" any 10.89.0.1

resolver=$(gid-resolver) || die "set-up: gid-resolver"
call resolve 1 any 10.89.0.1 "$PATIENT_MS"
call resolve 2 any 10.89.0.1 100
call destroy 1
check_event "a silent daemon, after another id gave up on it" 2 "$TIMED_OUT"
stop_resolver

resolver=$(gid-resolver fec0::1234) || die "set-up: gid-resolver"
call resolve 2 any 10.89.0.1 20000
check_event "a gateway with a daemon" 2 "$RESOLVED"
probe link 2
field to "$REPLY"
check_eq "the daemon's GID is the far end" \
	fe:c0:00:00:00:00:00:00:00:00:00:00:00:00:12:34 "${FIELD:12}"
stop_resolver
