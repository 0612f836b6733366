# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Peers that answer, but have forgotten a connection.

The DREQs to them outlast this process, so their addresses are none that later cases get.
"""

from cases import case
from probed_hosts import ProbedHost, ends


@case()
def a_host_that_is_back_before_the_verdict_has_restarted() -> None:
    host = ProbedHost(ip="10.77.0.200")
    ids = host.client(), host.server()
    host.await_probes(2, *ids)
    host.power(False)
    host.forgotten |= host.established
    host.await_probes(4, *ids)
    host.power(True)
    ends("peer-restarted", *ids)


@case()
def only_the_forgotten_connection_ends() -> None:
    host = ProbedHost(ip="10.77.0.201")
    lost, kept = host.server(), host.server()
    host.await_probes(2, lost, kept)
    host.forgotten.add(host.ids[lost])
    ends("peer-restarted", lost)
    host.await_probes(2, kept)
