#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A kernel consumer that has disconnected and destroyed its QP gets no advisory event.
#
# runs: distro ours rxe
# full: debug ours rxe

. tests/guest/lib-cases.sh

must modprobe hawser_puppet
setup_device
run_cases tests/core/advisory_events.py
