#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Each reason is provoked by a scenario that CI runs, and is in the manual.
#
# runs: distro ours none

MANUAL=Documentation/troubleshooting.rst

declared=$(sed -n 's/^\tR([A-Z_]*, "\([a-z-]*\)").*/\1/p' include/uapi/rdma/hawser_reason.h |
	grep -vx none | sort)
must test "$declared"

# differences LIST: the reasons that it lacks, and those that it makes up.
differences() { comm -3 <(echo "$declared") <(sort -u <<<"$1") | xargs; }

mapfile -t scenarios < <(grep -l '^# runs:' tests/guest/*.sh)
check_eq "a scenario provokes each reason" "" \
	"$(differences "$(sed -n 's/^\t*explains "[^"]*" \([a-z-]*\).*/\1/p' "${scenarios[@]}")")"
# shellcheck disable=SC2016
check_eq "the manual's table has each" "" \
	"$(differences "$(sed -n '/^Reasons$/,/^Tracing$/s/^``\([a-z-]*\)``  .*/\1/p' $MANUAL)")"
check_eq "the kernel counts each" "" \
	"$(differences "$(hawser stats all | sed -n 's/^reason \([^ ]*\) .*/\1/p')")"
