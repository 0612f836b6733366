#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Migrate and destroy walk unread events under no lock that a handler needs.
#
# full: debug ours none

. tests/guest/lib-cases.sh

export LOCK_TIMES=1
CASES=spinlock run_cases tests/ucma/queues.py
