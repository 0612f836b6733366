#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# "hawser why" gives the tries and the time when rping's peer never answers.
# That takes over a minute, nearly all of it idle.
#
# runs: distro ours rxe

. tests/guest/lib-why.sh

setup_device
add_black_hole 10.77.0.9
mark

victim rping -c -a 10.77.0.9
check "the attempt is listed as one" \
	eventually prints "id * state connecting * peer 10.77.0.9:7174 *" list pid "$VICTIM"
must wait_for -t 200 /busybox grep -q UNREACHABLE "$OUT/victims"
explains "the peer never answered" peer-silent \
	"(ETIMEDOUT) owner rping*10.77.0.9:7174 never answered: 16 tries in [1-3]*min."
