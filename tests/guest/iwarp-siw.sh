#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# runs: distro ours none
# full: debug ours none
#
# siw beside TCP, RoCE and other namespaces.

. tests/guest/lib-iwarp.sh

iwarp_link 0 siw
iwarp_link 1 rxe
iwarp_link 2 siw
iwarp_link 3 siw far
run_cases tests/iwarp/iwarp_siw.py
