# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2119
#
# Service records, which only 7.3 can look up.
#
# full: 7.3 ours vhca
# full: 7.3 stock vhca

. tests/guest/lib-cases.sh
. tests/fixtures/vhca/fabric.sh

setup_device rxe
trap teardown_fabric EXIT
setup_fabric
run_cases tests/ucma/ib_service.py
