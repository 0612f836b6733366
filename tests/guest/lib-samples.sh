# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Runs the clients of samples/kernel, whose servers are in the initial namespace.

as_client() {
	if [[ $DEVICE == vhca ]]; then in_far "$@"; else "$@"; fi
}

# echo_sample ADDRESS
echo_sample() { as_client modprobe echo_client "address=$1" && rmmod echo_client; }

# sdp_sample ADDRESS
sdp_sample() { as_client tee /sys/module/sdp_echo/parameters/connect <<<"$1" >/dev/null; }
