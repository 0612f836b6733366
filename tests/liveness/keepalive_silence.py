# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Which silence ends a connection, and which does not."""

import contextlib
import time
from collections.abc import Iterator

from cases import case
from cm_id import KEEPALIVE_MS, KEEPALIVE_PROBES, Id
from probed_hosts import DREQ, INTERVAL_MS, TRIES, ProbedHost, ends
from support import equal, eventually, setting, shell, until_the_end

# This leaves time to pull the cable between two probes.
SELDOM = {KEEPALIVE_MS: 6 * INTERVAL_MS, KEEPALIVE_PROBES: 1}


def outlast_a_verdict() -> None:
    """No message marks the time. On a slow machine this proves less, but cannot fail."""
    time.sleep(3 * SELDOM[KEEPALIVE_MS] / 1000)


@contextlib.contextmanager
def unplugged(host: ProbedHost, client: Id) -> Iterator[None]:
    # veth refuses packets a moment before it loses its carrier, and one of those stops rxe.
    host.await_probes(1, client)
    shell("ip link set far down")
    yield
    shell("ip link set far up")


@case()
def a_dead_host_ends_its_connections_and_no_others(kind: type[Id]) -> None:
    host, other = ProbedHost(), ProbedHost()
    ids, bystander = (host.client(kind=kind), host.server(kind=kind)), other.client()
    without = host.client({})
    host.await_probes(2, *ids)
    host.power(False)
    before = host.echoes
    ends("peer-unreachable", *ids)
    equal({host.expect(DREQ).receiver for _ in ids}, {host.ids[id] for id in ids})
    assert host.echoes - before >= TRIES, host.echoes - before
    other.await_probes(1, bystander)
    equal((host.probes[host.ids[without]], without.event(0)), (0, None))


@case()
def a_dead_host_whose_ARP_entry_has_gone_is_unreachable() -> None:
    host = ProbedHost()
    client = host.client()
    host.await_probes(2, client)
    host.answers_arp = False
    host.power(False)
    shell(f"ip neighbour delete {host.ip} dev near")
    ends("peer-unreachable", client)


@case()
def silence_means_nothing_until_the_peer_has_answered() -> None:
    mute, echoing = ProbedHost(False, False), ProbedHost(answers_probes=False)
    proxied = ProbedHost(answers_echoes=False)
    ids = {host: host.client() for host in (mute, echoing, proxied)}
    for host, id in ids.items():
        eventually(lambda host=host, id=id: host.probes[host.ids[id]] >= 10 or id.has_event())
        equal(id.event(0), None)

    for host in echoing, proxied:
        host.power(False)
    ends("peer-unreachable", ids[echoing], ids[proxied])
    equal(ids[mute].event(0), None)


@case()
def gaps_that_are_shorter_than_the_limit_do_not_add_up() -> None:
    host = ProbedHost()
    client = host.client()
    for _ in range(3):
        host.await_probes(2, client)
        host.power(False)
        host.await_probes(TRIES // 2, client)
        host.power(True)
    host.await_probes(2, client)


@case()
def many_connections_to_a_host_are_paced() -> None:
    host = ProbedHost(False, False)
    for _ in range(60):
        host.client({KEEPALIVE_MS: 100})
    began, before = time.monotonic(), host.probes.copy()
    eventually(lambda: min(host.probes[id] - before[id] for id in host.established) >= 8)
    sent, elapsed = (host.probes - before).total(), time.monotonic() - began
    print(f"# {sent} probes in {elapsed:.2f} s")
    assert sent <= 256 * elapsed + 128, (sent, elapsed)


@case()
def probes_without_a_carrier_do_not_count() -> None:
    host = ProbedHost()
    until_the_end(f"ip neighbour replace {host.ip} lladdr {host.mac.hex(':')} dev near",
                  f"ip neighbour delete {host.ip} dev near")
    client = host.client(SELDOM)
    host.await_probes(1, client)
    with unplugged(host, client):
        outlast_a_verdict()
    host.await_probes(2, client)


@case()
def probes_that_find_the_neighbour_table_full_do_not_count() -> None:
    host = ProbedHost()
    client = host.client(SELDOM)
    host.await_probes(1, client)
    with contextlib.ExitStack() as full:
        # Until the address handle has expired, a send would meet the full table and stop rxe.
        with unplugged(host, client):
            time.sleep(2)
            full.enter_context(setting("/proc/sys/net/ipv4/neigh/default/gc_thresh3", 0))
            shell("ip neighbour flush dev near nud all")
        # The lookup that is under way, and the next, each time out after three seconds.
        time.sleep(5)
        outlast_a_verdict()
    host.await_probes(2, client)
