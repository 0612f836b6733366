# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Messages that are lost, late or repeated, and peers that do not keep in step."""

import errno
import functools
import itertools
import os
from collections.abc import Callable

import cm_id
from cases import ALL, case
from cm_id import IWARP, PACKET_LIFETIME, PS_UDP, RESPONSE_TIMEOUT_MS, RETRIES, UD, Id, KernelId
from network import (
    EAGER,
    add_device,
    batch,
    connection,
    fail_over,
    far,
    finish,
    hang_up,
    listener_at,
    new_place,
    place_on_a_bond,
)
from support import (
    DEVICE,
    SLOWNESS,
    cleanup,
    equal,
    error_of,
    eventually,
    read,
)
from wire import REJ, REP, REQ, RTU, SWITCHES, switch

MRA, DREQ, DREP = 0x11, 0x15, 0x16
MESSAGES = {"REQ": REQ, "REP": REP, "RTU": RTU, "DREQ": DREQ, "DREP": DREP}
STALE, REFUSED, ALWAYS = 10, 28, 1000
BRIEF = {RESPONSE_TIMEOUT_MS: 128 * SLOWNESS, PACKET_LIFETIME: 8, RETRIES: 2}


def calm() -> None:
    switch(drop=0, duplicate=0, delay_ms=0, hold=0, flush=0)


def upset(attribute: int, **faults: int) -> None:
    switch(class_=7, attribute=attribute, matched=0, **faults)
    cleanup.callback(switch, class_=0, attribute=0)
    cleanup.callback(calm)


def await_packets(count: int = 1) -> None:
    eventually(lambda: int(read(SWITCHES + "matched")) >= count)


def is_silent(*ids: Id) -> None:
    """Whatever was on its way has arrived once a later connection has come and gone."""
    place = new_place()
    client = Id(EAGER)
    hang_up(client, connection(client, listener_at(place), place))
    equal([id.event(0) for id in ids], [None] * len(ids))


def ends_with(id: Id, *names: str) -> None:
    event = id.event()
    assert event and event.name in names, event


def requested(kind: type[Id], options: cm_id.Options = EAGER) -> tuple[Id, Id, Id]:
    place = new_place()
    listener = listener_at(place, kind)
    client = kind(options).resolve(place).connect()
    return listener, client, listener.request()


def for_each_message(function: Callable[[type[Id], int], None]) -> None:
    for name, attribute in MESSAGES.items():
        def one(kind: type[Id], *, attribute: int = attribute) -> None:
            function(kind, attribute)
        functools.update_wrapper(one, function).__name__ = f"{name}_{function.__name__}"
        case("vhca")(one)


def live_through(kind: type[Id], attribute: int, **faults: int) -> None:
    upset(attribute, **faults)
    listener, client, server = requested(kind, EAGER | {RETRIES: 4})
    finish(client, server)
    if attribute < DREQ:
        switch(hold=0)
    client.disconnect()
    server.expect("DISCONNECTED")
    server.disconnect()
    # ib_cm repeats a DREP only during timewait, so this may be by a timeout.
    ends_with(client, "DISCONNECTED")
    await_packets()
    calm()
    is_silent(listener, client, server)


@for_each_message
def is_lost(kind: type[Id], attribute: int) -> None:
    live_through(kind, attribute, drop=1)


@for_each_message
def is_later_than_its_repeat(kind: type[Id], attribute: int) -> None:
    live_through(kind, attribute, delay_ms=EAGER[RESPONSE_TIMEOUT_MS] * 5 // 4)


@for_each_message
def comes_twice(kind: type[Id], attribute: int) -> None:
    live_through(kind, attribute, duplicate=ALWAYS)


@for_each_message
def comes_again_much_later(kind: type[Id], attribute: int) -> None:
    live_through(kind, attribute, duplicate=ALWAYS, hold=1)


@case("vhca")
def every_REQ_is_lost(kind: type[Id]) -> None:
    upset(REQ, drop=ALWAYS)
    client = kind(BRIEF).resolve(new_place()).connect()
    client.expect("UNREACHABLE", -errno.ETIMEDOUT)
    calm()
    is_silent(client)


@case("vhca")
def every_REP_is_lost(kind: type[Id]) -> None:
    upset(REP, drop=ALWAYS)
    _, client, server = requested(kind, BRIEF)
    server.accept().expect("UNREACHABLE", -errno.ETIMEDOUT)
    server.destroy()
    ends_with(client, "UNREACHABLE", "REJECTED")
    calm()
    is_silent(client)


@case("vhca")
def every_RTU_is_lost(kind: type[Id]) -> None:
    upset(RTU, drop=ALWAYS)
    _, client, server = requested(kind, BRIEF)
    server.accept()
    client.expect("CONNECT_RESPONSE")
    client.confirm()
    server.expect("UNREACHABLE", -errno.ETIMEDOUT)
    calm()
    client.disconnect()
    ends_with(client, "DISCONNECTED")
    is_silent(client, server)


@case("vhca")
def every_DREQ_is_lost(kind: type[Id]) -> None:
    _, client, server = requested(kind, BRIEF)
    finish(client, server)
    upset(DREQ, drop=ALWAYS)
    client.disconnect().expect("DISCONNECTED", -errno.ETIMEDOUT)
    calm()
    is_silent(client, server)
    server.disconnect()
    ends_with(server, "DISCONNECTED")
    is_silent(client, server)


@case("vhca")
def a_port_that_stops_sending_leaves_nobody_waiting() -> None:
    upset(MRA)
    _, patient, slow = requested(Id, BRIEF)
    await_packets()
    _, leaving, left = requested(Id, BRIEF)
    finish(leaving, left)
    _, _, accepting = requested(KernelId, BRIEF)
    connecting = KernelId(BRIEF).resolve(new_place())
    asking = Id(BRIEF, ps=PS_UDP, qp_type=UD).resolve(new_place())

    upset(0, flush=1)
    for id, name in ((connecting.connect(), "UNREACHABLE"), (asking.connect(), "UNREACHABLE"),
                     (leaving.disconnect(), "DISCONNECTED"), (accepting.accept(), "UNREACHABLE")):
        id.expect(name, -errno.ECOMM)
    calm()
    # This one was asked to wait, and has by now done so for longer than those.
    finish(patient, slow)
    is_silent(connecting, asking, leaving, accepting)


@case("vhca")
def a_reject_ends_what_is_established(kind: type[Id]) -> None:
    upset(RTU, hold=1)
    _, client, server = requested(kind)
    server.accept()
    client.expect("CONNECT_RESPONSE")
    client.confirm()
    server.destroy()
    client.expect(*(("DISCONNECTED", 0) if kind is KernelId else ("REJECTED", REFUSED)))
    calm()
    is_silent(client)


@case(ALL)
def both_sides_disconnect_at_once(kind: type[Id]) -> None:
    _, client, server = requested(kind)
    finish(client, server)
    if DEVICE == "vhca":
        upset(DREQ, hold=1)
    for id in client, server, client, server:
        id.disconnect()
    if DEVICE == "vhca":
        await_packets(2)
        calm()
    for id in client, server:
        ends_with(id, "DISCONNECTED")
    is_silent(client, server)


@case("vhca")
def an_accept_crosses_the_news_that_the_client_gave_up(kind: type[Id]) -> None:
    _, client, server = requested(kind)
    upset(REJ, hold=1)
    client.destroy()
    await_packets()
    server.accept()
    calm()
    ends_with(server, "REJECTED")
    is_silent(server)


@case(ALL)
def an_accept_comes_after_the_client_gave_up() -> None:
    _, client, server = requested(Id)
    client.destroy()
    is_silent()
    with far():
        refused = error_of(server.accept)
    if not refused:
        # TCP tells a listening socket nothing until it is used.
        equal(IWARP, True)
        event = server.event()
        assert event, "no outcome"
        if event.name == "ESTABLISHED":
            ends_with(server, "DISCONNECTED")
    is_silent(server)


def vanish(id: Id) -> None:
    """Destroy a BRIEF id unheard, as a reboot would. Our own ib_cm repeats the DREQ."""
    dreqs = 1 + BRIEF[RETRIES] if os.environ.get("IB_CM") == "ours" else 1
    upset(DREQ, drop=dreqs)
    id.destroy()
    await_packets(dreqs)


def reuse_qp_number(number: int) -> None:
    cm_id.qp_numbers = itertools.chain([number], cm_id.qp_numbers)


@case("vhca")
def a_client_reboots_and_has_the_same_QP_number(kind: type[Id]) -> None:
    place, number = new_place(), next(cm_id.qp_numbers)
    listener, client = listener_at(place, kind), Id(BRIEF)
    reuse_qp_number(number)
    server = connection(client, listener, place)
    vanish(client)

    reuse_qp_number(number)
    Id(BRIEF).resolve(place).connect().expect("REJECTED", STALE)
    ends_with(server, "DISCONNECTED")
    is_silent(listener, server)

    def gets_through() -> bool:
        reuse_qp_number(number)
        again = Id(BRIEF).resolve(place).connect()
        eventually(lambda: again.has_event() or listener.has_event())
        return listener.has_event()

    eventually(gets_through)


@case("vhca")
def a_server_reboots_and_has_the_same_QP_number(kind: type[Id]) -> None:
    _, old, server = requested(kind, BRIEF)
    number = next(cm_id.qp_numbers)
    reuse_qp_number(number)
    finish(old, server)
    vanish(server)

    listener, new, server = requested(kind, BRIEF)
    # Or the client's next try would be a new request.
    listener.destroy()
    reuse_qp_number(number)
    server.accept().expect("REJECTED", STALE)
    ends_with(old, "DISCONNECTED")
    ends_with(new, "REJECTED", "UNREACHABLE")
    is_silent(old, new, server)


@case("rxe")
def a_failover_is_news_only_to_ids_that_can_use_it() -> None:
    place = place_on_a_bond()
    listener, live, ended = listener_at(place, KernelId), KernelId(), KernelId()
    server = connection(live, listener, place)
    hang_up(ended, connection(ended, listener, place))
    Id().resolve(place).connect()
    unanswered = listener.request()

    fail_over(live, server)
    is_silent(ended, unanswered)
    # The failover has replaced the GID that it would send from.
    live.disconnect().expect("DISCONNECTED", -errno.EINVAL)


@case("rxe")
def a_stale_connection_ends_though_its_GID_has_gone() -> None:
    place, number = place_on_a_bond(), next(cm_id.qp_numbers)
    listener, client = listener_at(place, KernelId), Id(BRIEF)
    reuse_qp_number(number)
    server = connection(client, listener, place)
    fail_over(client, server)
    is_silent(server)

    reuse_qp_number(number)
    Id(BRIEF).resolve(place).connect().expect("REJECTED", STALE)
    server.expect("DISCONNECTED", -errno.ETIMEDOUT)
    is_silent(server)


@case("rxe siw")
def two_ports_on_one_subnet_go_by_the_source() -> None:
    batch("""link add left up type dummy
             link add right up type dummy
             address add 10.90.0.1/24 dev left
             address add 10.90.0.2/24 dev right
             neighbour add 10.90.0.9 lladdr 02:00:00:00:00:01 dev left
             neighbour add 10.90.0.9 lladdr 02:00:00:00:00:02 dev right
             route add 10.90.0.0/24 dev right table 90
             rule add pref 90 from 10.90.0.2 lookup 90""",
          "rule delete pref 90\nlink delete left\nlink delete right")
    add_device(f"{DEVICE}6", "left", "10.90.0.1")
    add_device(f"{DEVICE}7", "right", "10.90.0.2")
    listener = Id().bind(("0.0.0.0", port := new_place()[1])).listen()
    devices = []
    for ip in "10.90.0.1", "10.90.0.2":
        device = Id().bind((ip, 0)).resolve(("10.90.0.9", port)).ends().device
        if not IWARP:
            Id().bind((ip, 0)).resolve((ip, port)).connect()
            equal(listener.request().ends().device, device)
        devices.append(device)
    equal(devices[1], devices[0] + 1)
    equal(Id().resolve(("10.90.0.9", port)).ends().device, devices[0])
