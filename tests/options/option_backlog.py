# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A backlog of unanswered requests."""

import errno

from cases import ALL, IB_CM, case
from cm_id import (
    BACKLOG,
    IWARP,
    PACKET_LIFETIME,
    PENDING,
    PS_UDP,
    REACT,
    RESPONSE_TIMEOUT_MS,
    RETRIES,
    UD,
    UNLIMITED,
    Address,
    Id,
    KernelId,
)
from network import EAGER, REFUSED, call, far, finish, listener_at, new_place
from support import equal, eventually, setting
from wire import MAD_HEADER, MRA, REJ, REQ, Wire

MAX_BACKLOG = "/proc/sys/net/rdma_ucm/max_backlog"
CONNECT_REQUEST, RETURN = 4, 1


def overflows(place: Address) -> Id | None:
    """A client finds no room. Return it if it is still trying."""
    wire, client = Wire(), call(place, EAGER)
    if IWARP:
        client.expect("REJECTED", REFUSED)
        return None
    wire.await_repeats()
    sender = wire.mads(REQ)[-1][MAD_HEADER:][:4]
    assert sender not in wire.answered(MRA) + wire.answered(REJ)
    assert not client.has_event()
    return client


def gets_in(client: Id | None, listener: Id, place: Address) -> None:
    finish(client or call(place), listener.request())


@case(ALL)
def a_request_counts_until_it_is_answered(kind: type[Id]) -> None:
    place = new_place()
    listener = listener_at(place, kind, {BACKLOG: 2})
    first, server = call(place), listener.request()
    call(place)
    listener.request()
    equal((listener.get(BACKLOG), listener.get(PENDING)), (2, 2))
    third = overflows(place)
    assert not listener.has_event()
    finish(first, server)
    gets_in(third, listener, place)
    equal(listener.get(PENDING), 1)


@case(ALL)
def every_way_to_end_a_request_makes_room(kind: type[Id]) -> None:
    place = new_place()
    listener = listener_at(place, kind, {BACKLOG: 1})
    for end in "reject", "destroy":
        client = call(place)
        getattr(listener.request(), end)()
        client.expect("REJECTED", REFUSED)
        eventually(lambda: listener.get(PENDING) == 0)
    if isinstance(listener, KernelId):
        listener.own_command(REACT, CONNECT_REQUEST, RETURN, -errno.EPERM)
        call(place).expect("REJECTED", REFUSED)
        listener.expect("CONNECT_REQUEST")
        eventually(lambda: listener.get(PENDING) == 0)
    if not IWARP:
        client = call(place)
        listener.request()
        client.destroy()
        eventually(lambda: listener.get(PENDING) == 0)
    gets_in(None, listener, place)


@case(ALL)
def it_can_be_paused_and_raised_while_listening(kind: type[Id]) -> None:
    place = new_place()
    listener = listener_at(place, kind).set(BACKLOG, 0)
    client = overflows(place)
    assert not listener.has_event()
    gets_in(client, listener.set(BACKLOG, 1), place)


@case(ALL)
def lowering_it_spares_the_requests_that_are_in() -> None:
    place = new_place()
    listener = listener_at(place, Id, {BACKLOG: 2})
    client = call(place)
    eventually(listener.has_event)
    equal(listener.set(BACKLOG, 0).get(PENDING), 1)
    finish(client, listener.request())


@case(ALL)
def a_request_outlives_its_listener(kind: type[Id]) -> None:
    place = new_place()
    listener = listener_at(place, kind, {BACKLOG: 1})
    client, server = call(place), listener.request()
    listener.destroy()
    finish(client, server)


@case(IB_CM)
def the_peer_gives_up_when_its_retries_are_spent() -> None:
    place, wire = new_place(), Wire()
    listener = listener_at(place, KernelId, {BACKLOG: 0})
    call(place, {RESPONSE_TIMEOUT_MS: 16, RETRIES: 2, PACKET_LIFETIME: 8}).expect(
        "UNREACHABLE", -errno.ETIMEDOUT)
    equal((len(wire.mads(REQ)), wire.mads(MRA), listener.has_event()), (3, [], False))


@case(IB_CM)
def a_datagram_lookup_is_refused() -> None:
    place = new_place()
    with far():
        listener = Id({BACKLOG: 0}, PS_UDP, UD).bind(place).listen()
    Id(None, PS_UDP, UD).resolve(place).connect().expect("UNREACHABLE", 2)
    listener.set(BACKLOG, 1)
    Id(None, PS_UDP, UD).resolve(place).connect()
    listener.request()


@case(ALL)
def without_it_a_kernel_listener_has_no_limit() -> None:
    place = new_place()
    listener = listener_at(place, KernelId, backlog=1)
    for _ in range(3):
        call(place)
        listener.request()
    equal(listener.get(BACKLOG), UNLIMITED)


@case(ALL)
def without_it_a_program_is_limited_in_unread_requests() -> None:
    place = new_place()
    listener = listener_at(place, backlog=1)
    call(place)
    eventually(listener.has_event)
    equal((listener.get(BACKLOG), listener.get(PENDING)), (1, 1))
    second = overflows(place)
    listener.request()
    gets_in(second, listener, place)


@case(ALL)
def max_backlog_caps_only_programs() -> None:
    with far(), setting(MAX_BACKLOG, 3):
        program = listener_at(new_place(), Id, {BACKLOG: 100})
        equal(program.get(BACKLOG), 3)
        equal(program.set(BACKLOG, UNLIMITED).get(BACKLOG), 3)
        equal(listener_at(new_place(), KernelId, {BACKLOG: 100}).get(BACKLOG), 100)
