# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The sysctls, the options and the rules that turn keepalive on."""

from cases import case
from cm_id import KEEPALIVE_MS, KEEPALIVE_PROBES, PS_UDP, UD, Id
from probed_hosts import INTERVAL_MS, LOCAL, ProbedHost
from support import cleanup, equal, fails, setting, until_the_end, write

SYSCTL = "/proc/sys/net/rdma_cm/keepalive_"


def in_force(id: Id) -> tuple[int, int]:
    return id.get(KEEPALIVE_MS), id.get(KEEPALIVE_PROBES)


@case()
def the_settings_have_their_ranges() -> None:
    id = Id().bind((LOCAL, 0))
    equal(in_force(id), (0, 3))
    equal(in_force(id.set(KEEPALIVE_MS, 1).set(KEEPALIVE_PROBES, 127)), (100, 127))
    for option, name, value in ((KEEPALIVE_MS, "ms", 3600001), (KEEPALIVE_PROBES, "probes", 0),
                                (KEEPALIVE_PROBES, "probes", 128)):
        fails("EINVAL", id.set, option, value)
        fails("EINVAL", write, SYSCTL + name, value)
    fails("EINVAL", Id(ps=PS_UDP, qp_type=UD).set, KEEPALIVE_MS, 1000)


@case()
def a_sysctl_holds_for_later_connections_that_have_no_option() -> None:
    host = ProbedHost()
    earlier = host.client({})
    cleanup.enter_context(setting(SYSCTL + "ms", INTERVAL_MS))
    cleanup.enter_context(setting(SYSCTL + "probes", 9))
    ids = host.client({}), host.server({})
    without = earlier, host.client({KEEPALIVE_MS: 0}), host.server({KEEPALIVE_MS: 0})
    host.await_probes(2, *ids)
    equal([in_force(id) for id in ids], [(INTERVAL_MS, 9)] * 2)
    equal([(id.get(KEEPALIVE_MS), host.probes[host.ids[id]]) for id in without], [(0, 0)] * 3)
    fails("EALREADY", ids[0].set, KEEPALIVE_MS, 0)


@case()
def a_rule_holds_for_its_peers() -> None:
    host, other = ProbedHost(), ProbedHost()
    settings = f"set keepalive {INTERVAL_MS}ms keepalive-probes 7"
    until_the_end(f"hawser rule add out to {host.ip} {settings} && "
                  f"hawser rule add in from {host.ip} {settings} force", "hawser rule flush")
    ids = host.client({}), host.server({KEEPALIVE_MS: 0})
    host.await_probes(2, *ids)
    equal([in_force(id) for id in ids], [(INTERVAL_MS, 7)] * 2)
    equal([id.get(KEEPALIVE_MS) for id in (other.client({}), host.client({KEEPALIVE_MS: 0}))],
          [0, 0])
