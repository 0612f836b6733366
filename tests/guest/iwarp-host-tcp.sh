#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# runs: distro ours siw
# full: debug ours siw
#
# What follows from siw's use of the host's TCP: routed clients, signals and namespaces.

. tests/guest/lib-options.sh

setup_site
must modprobe sch_netem
must ip address add fd51::1/128 dev plain nodad
must rdma link add siw2 type siw netdev plain
must ip -n far route add default via 10.77.0.1
must ip -n far -6 route add default via fd77::1
run_cases tests/iwarp/iwarp_host_tcp.py
