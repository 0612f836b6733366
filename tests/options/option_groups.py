# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Several listeners on one port."""

from option_backlog import gets_in, overflows

from cases import ALL, IB_CM, case
from cm_id import (
    AFONLY,
    BACKLOG,
    IWARP,
    PENDING,
    PS_IB,
    RC,
    REUSEADDR,
    REUSEPORT,
    Address,
    Id,
    KernelId,
    Options,
)
from network import FAR, REFUSED, call, far, finish, is_refused, listener_at, new_place
from support import NOBODY, equal, eventually, fails, in_child

XRC_TGT = 10


def member(place: Address, kind: type[Id] = Id, options: Options | None = None) -> Id:
    return listener_at(place, kind, {REUSEPORT: 1} | (options or {}))


def taker(members: list[Id]) -> Id:
    found: list[Id] = eventually(lambda: [each for each in members if each.has_event()])
    equal(len(found), 1)
    return found[0]


def spread(members: list[Id], place: Address, count: int) -> list[int]:
    """How many of these connections each member takes."""
    takers = []
    for _ in range(count):
        client = call(place)
        takers.append(taker(members))
        finish(client, takers[-1].request())
    return [takers.count(each) for each in members]


@case(ALL)
def members_take_turns(kind: type[Id]) -> None:
    for ip in FAR, "0.0.0.0":
        place = new_place()
        members = [member((ip, place[1]), kind) for _ in range(3)]
        equal(spread(members, place, 6), [2, 2, 2])


@case(ALL)
def a_member_without_room_is_passed_over(kind: type[Id]) -> None:
    place = new_place()
    paused, working = member(place, kind, {BACKLOG: 0}), member(place, kind)
    equal(spread([paused, working], place, 2), [0, 2])
    working.set(BACKLOG, 0)
    client = overflows(place)
    gets_in(client, paused.set(BACKLOG, 1), place)


@case(ALL)
def a_member_that_is_only_bound_gets_nothing() -> None:
    place = new_place()
    with far():
        bound = Id({REUSEPORT: 1}).bind(place)
    equal(spread([bound, member(place)], place, 2), [0, 2])


@case(ALL)
def the_port_outlives_its_first_member(kind: type[Id]) -> None:
    for ip in FAR, "0.0.0.0":
        place = new_place()
        first, second = member((ip, place[1]), kind), member((ip, place[1]), kind)
        first.destroy()
        equal(spread([second], place, 2), [2])
        second.destroy()
        is_refused(Id().resolve(place))


@case(ALL)
def unread_requests_move_to_the_member_that_stays() -> None:
    for leave in Id.destroy, lambda id: id.file.close():
        place = new_place()
        old = member(place)
        clients = {name: call(place, data=name) for name in (b"one", b"two")}
        eventually(lambda old=old: old.get(PENDING) == 2)
        new = member(place, Id, {BACKLOG: 4})
        leave(old)
        for _ in range(2):
            server = new.request()
            client = clients.pop(server.data[:3])
            equal(server.ends().peer, client.ends().local)
            finish(client, server)
        equal(new.get(PENDING), 0)


@case(ALL)
def a_request_moves_again_and_ends_with_the_last_member() -> None:
    place = new_place()
    holder, client = member(place), call(place)
    for _ in range(2):
        eventually(holder.has_event)
        leaver, holder = holder, member(place)
        leaver.destroy()
    eventually(holder.has_event)
    assert not client.has_event()
    holder.destroy()
    client.expect("REJECTED", REFUSED)


@case(ALL)
def a_request_moves_even_to_a_member_that_is_full() -> None:
    place = new_place()
    old, client = member(place), call(place)
    eventually(old.has_event)
    new = member(place, Id, {BACKLOG: 0})
    old.destroy()
    finish(client, new.set(BACKLOG, 1).request())


@case(IB_CM)
def a_request_whose_client_has_gone_does_not_move() -> None:
    place = new_place()
    old, client = member(place, Id, {BACKLOG: 1}), call(place)
    eventually(old.has_event)
    client.destroy()
    # Once this has been there and back, the server knows.
    is_refused(Id().resolve(new_place()))
    new = member(place, Id, {BACKLOG: 1})
    old.destroy()
    client = call(place, data=b"live")
    server = new.request()
    equal(server.data[:4], b"live")
    finish(client, server)


@case(ALL)
def only_the_like_may_join() -> None:
    place = new_place()
    member(place)
    fails("EADDRINUSE", listener_at, place)
    fails("EADDRINUSE", listener_at, place, Id, {REUSEADDR: 1})
    fails("EADDRINUSE", member, place, KernelId)
    fails("EADDRNOTAVAIL", member, ("0.0.0.0", place[1]))
    with far():
        in_child(lambda: fails("EADDRINUSE", Id({REUSEPORT: 1}).bind, place), NOBODY)

    place = new_place()
    listener_at(place)
    fails("EADDRINUSE", member, place)

    place = new_place("::")
    member(place, Id, {AFONLY: 0})
    fails("EADDRNOTAVAIL", member, place, Id, {AFONLY: 1})
    if not IWARP:
        Id({REUSEPORT: 1}, PS_IB, RC).bind(place).listen()
        fails("EADDRNOTAVAIL", Id({REUSEPORT: 1}, PS_IB, XRC_TGT).bind, place)


@case(ALL)
def a_member_cannot_become_unlike_after_binding() -> None:
    place = new_place("::")
    member(place, Id, {AFONLY: 1})
    with far():
        late = Id({REUSEPORT: 1, AFONLY: 1}).bind(place)
    fails("EADDRNOTAVAIL", lambda: late.set(AFONLY, 0).listen())
