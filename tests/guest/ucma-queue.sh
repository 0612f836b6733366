#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Unread events keep their order when an id migrates or is destroyed.
#
# runs: distro ours none
# runs: debug ours none

. tests/guest/lib-cases.sh

run_cases tests/ucma/queues.py
