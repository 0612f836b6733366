# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""hawser_connect(): one call, one deadline and one outcome."""

import errno

from cases import ALL, case
from cm_id import IWARP, REASON, Id, KernelId
from network import (
    ABSENT,
    FAR,
    FAR6,
    NEAR,
    PLAIN_PEER,
    REFUSED,
    UNROUTED,
    far,
    listener_at,
    new_place,
)
from support import SLOWNESS, equal, eventually, fails, ports, read, shell
from wire import REJ, REQ, Wire, switch

DEADLINE_MS = 1000 * SLOWNESS
# <rdma/hawser_reason.h>
NO_MEMORY, OWNER_REJECTED = 5, 39


def only_outcome(client: Id, name: str, status: int = 0) -> None:
    client.expect(name, status)
    equal(client.event(0.2), None)


def answer(listener: Id) -> Id:
    server = listener.request()
    with far():
        return server.accept()


@case(ALL)
def the_only_event_is_established() -> None:
    for place in new_place(), new_place(FAR6):
        listener, client = listener_at(place), KernelId().dial(place)
        server = answer(listener)
        equal(server.data[:8], b"dialled\0")
        only_outcome(client, "ESTABLISHED")
        server.expect("ESTABLISHED")
        server.disconnect()
        client.expect("DISCONNECTED")


@case(ALL)
def the_source_may_be_given_or_bound() -> None:
    place, given, bound = new_place(), (NEAR, next(ports)), (NEAR, next(ports))
    listener, client = listener_at(place), KernelId()
    KernelId().dial(place, source=given)
    equal(listener.request().ends().peer, given)
    client.bind(bound)
    client.dial(place)
    equal(listener.request().ends().peer, bound)


@case(ALL)
def the_deadline_ends_with_the_outcome() -> None:
    place = new_place()
    listener, client = listener_at(place), KernelId().dial(place, 3 * DEADLINE_MS)
    server = answer(listener)
    client.expect("ESTABLISHED")
    server.expect("ESTABLISHED")
    equal((client.event(3 * DEADLINE_MS / 1000), server.event(0)), (None, None))


@case(ALL)
def a_refusal_is_the_outcome() -> None:
    place = new_place()
    listener, client = listener_at(place), KernelId().dial(place)
    listener.request().reject()
    only_outcome(client, "REJECTED", REFUSED)
    client = KernelId().dial(new_place())
    if IWARP:
        only_outcome(client, "CONNECT_ERROR", -errno.ECONNREFUSED)
    else:
        only_outcome(client, "REJECTED", 8)


@case(ALL)
def a_failed_step_is_the_outcome() -> None:
    place = new_place()
    listener = listener_at(place)
    only_outcome(KernelId().dial((PLAIN_PEER, 7)), "ADDR_ERROR", -errno.ENODEV)
    only_outcome(KernelId().dial((ABSENT, 7), 100), "ADDR_ERROR", -errno.ETIMEDOUT)
    for error, reason in (errno.EDQUOT, OWNER_REJECTED), (errno.ENOMEM, NO_MEMORY):
        client = KernelId().dial(place, prepare_result=-error)
        only_outcome(client, "CONNECT_ERROR", -error)
        equal(client.get(REASON), reason)
    assert not listener.has_event()


@case(ALL)
def a_failed_call_has_no_outcome_and_may_be_repeated() -> None:
    place = new_place()
    listener, client = listener_at(place), KernelId()
    fails("ENETUNREACH", client.dial, (UNROUTED, 7), 1)
    fails("EINVAL", client.dial, place, 0)
    equal(client.event(0.2), None)
    client.dial(place)
    fails("EINVAL", client.dial, place, 1)
    answer(listener)
    only_outcome(client, "ESTABLISHED")


@case(ALL)
def a_silent_peer_costs_only_the_deadline() -> None:
    wire = Wire()
    client = KernelId().dial(new_place(wire.silent_peer()), DEADLINE_MS)
    only_outcome(client, "UNREACHABLE", -errno.ETIMEDOUT)
    assert wire.packets() if IWARP else wire.mads(REQ)


@case("rxe")
def a_neighbour_that_moves_is_no_outcome() -> None:
    place = new_place()
    listener, client = listener_at(place), KernelId().dial(place)
    server, link = listener.request(), read("/sys/class/net/far/address")
    for address in "02:00:00:00:00:02", link:
        shell(f"ip neighbour replace {FAR} dev near lladdr {address}")
    server.accept()
    only_outcome(client, "ESTABLISHED")


@case(ALL)
def a_late_accept_makes_no_connection() -> None:
    place = new_place()
    listener, client = listener_at(place), KernelId().dial(place, DEADLINE_MS)
    server = listener.request()
    client.expect("UNREACHABLE", -errno.ETIMEDOUT)
    wire = Wire()
    with far():
        server.accept()
    if IWARP:
        server.expect("ESTABLISHED")
        server.expect("DISCONNECTED")
    else:
        server.expect("REJECTED", REFUSED)
        eventually(lambda: wire.mads(REJ))
    equal(client.event(0.2), None)


@case(ALL)
def a_hook_that_outlasts_the_deadline_sends_nothing() -> None:
    place = new_place()
    listener, client = listener_at(place), KernelId().dial(place, 300, prepare_ms=400)
    event = client.event()
    assert event and event.status == -errno.ETIMEDOUT, event
    equal((client.event(0.2), listener.has_event()), (None, False))


@case("vhca")
def a_silent_subnet_administrator_costs_only_the_deadline() -> None:
    Wire()
    switch(class_=3, hold=1)
    only_outcome(KernelId().dial(new_place(), DEADLINE_MS), "ROUTE_ERROR", -errno.ETIMEDOUT)
