# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# For the links-* scenarios.

. tests/guest/lib-why.sh
. tests/guest/lib-cases.sh

# follow_advice REASON: runs the command that the last record of that reason advises.
follow_advice() {
	tool why reason "$1"
	[[ ${OUTPUT##*Try: } =~ run\ \"([^\"]*)\" ]] || complain "no command is advised" || return
	bash -c "${BASH_REMATCH[1]}"
}

# faults_are TEXT [FILTER...]: the faults in "hawser list", counted, as in "2 port-down".
faults_are() {
	local line
	tool list "${@:2}"
	[[ $(while read -r line; do
		[[ ! $line =~ \ fault\ ([a-z-]+) ]] || echo "${BASH_REMATCH[1]}"
	done <<<"$OUTPUT" | sort | uniq -c | xargs) == "$1" ]] || complain "expected the faults '$1'"
}

# On other kernels a QP cannot be looked at safely.
qps_can_be_read() { /busybox grep -qw rdma_restrack_begin_del /proc/kallsyms; }
