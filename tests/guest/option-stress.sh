# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Groups, backlogs and deadlines against one another, under the sanitizers.
#
# runs: debug ours rxe
# cpus: 2

. tests/guest/lib-workloads.sh

setup_device
must modprobe hawser_puppet
for address in "$ADDR4" 127.0.0.1; do
	must option_stress "$address" "${DIALS:-25}" "${SEED:-1}"
done
check "no id is left" wait_for no_ids
