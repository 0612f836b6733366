# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The device and the source address that a destination implies."""

import os
import socket
import struct

from cases import ALL, case
from cm_id import CREATE_QP, LEVEL_QUERY, QUERY_SOURCE, SOURCE_PORT, Id, KernelId
from network import (
    ABSENT,
    FAR,
    FAR6,
    NEAR,
    NEAR6,
    NEAR_LINK,
    PLAIN_PEER,
    UNROUTED,
    connection,
    listener_at,
    new_place,
)
from support import equal, fails, pack_address, unpack_address, until_the_end

SOURCE_SIZE = 288


def ask(id: Id, ip: str) -> tuple[object, ...]:
    """The source, the interface, the device and its port."""
    answer = id.option(LEVEL_QUERY, QUERY_SOURCE, pack_address(ip, 7, SOURCE_SIZE))
    return unpack_address(answer[128:]), *struct.unpack_from("III", answer, 256)


@case(ALL)
def the_answer_is_the_source_that_the_peer_then_sees() -> None:
    for own, place in (NEAR, new_place()), (NEAR6, new_place(FAR6)):
        listener, client = listener_at(place), Id()
        answer = ask(client, place[0])
        equal(client.ends().port, 0)
        equal(connection(client, listener, place).ends().peer[0], own)
        equal(answer, ((own, 0), socket.if_nametoindex(NEAR_LINK), *client.ends()[:2]))


@case(ALL)
def no_neighbour_is_asked_and_no_event_follows() -> None:
    program, consumer = Id(), KernelId().bind_toward((ABSENT, 7))
    equal(ask(program, ABSENT)[0], (NEAR, 0))
    equal(consumer.ends().local[0], NEAR)
    equal(os.popen(f"ip neighbour show to {ABSENT}").read(), "")
    equal((program.event(0.2), consumer.event(0)), (None, None))


@case(ALL)
def the_source_of_the_route_counts() -> None:
    second = NEAR + "1"
    until_the_end(f"ip address add {second}/24 dev {NEAR_LINK} && "
                  f"ip route add {UNROUTED} via {FAR} dev {NEAR_LINK} src {second}",
                  f"ip address delete {second}/24 dev {NEAR_LINK}")
    equal(ask(Id(), UNROUTED)[0], (second, 0))


@case(ALL)
def a_consumer_has_its_device_before_any_event() -> None:
    place = new_place()
    listener = listener_at(place)
    client = KernelId({SOURCE_PORT: 7001}).bind_toward(place)
    equal(client.ends()[:3], (*Id().bind((NEAR, 0)).ends()[:2], (NEAR, 7001)))
    client.own_command(CREATE_QP)
    client.resolve(place).connect()
    equal(listener.request().ends().peer, (NEAR, 7001))


@case(ALL)
def a_failure_has_its_errno_and_leaves_the_id_unbound() -> None:
    program, consumer = Id(), KernelId()
    for ip, error in (UNROUTED, "ENETUNREACH"), (PLAIN_PEER, "ENODEV"):
        fails(error, ask, program, ip)
        fails(error, consumer.bind_toward, (ip, 7))
    unix = struct.pack("H", socket.AF_UNIX)
    fails("EAFNOSUPPORT", program.option, LEVEL_QUERY, QUERY_SOURCE, unix.ljust(SOURCE_SIZE, b"\0"))
    fails("EAFNOSUPPORT", consumer.bind_toward, unix)
    program.bind((NEAR, 0))
    consumer.bind_toward((FAR, 7))
    fails("EINVAL", consumer.bind_toward, (FAR, 7))


@case(ALL)
def reserved_fields_and_other_sizes_are_refused() -> None:
    question = pack_address(FAR, 7, SOURCE_SIZE)
    for offset in range(268, SOURCE_SIZE, 4):
        fails("EINVAL", Id().option, LEVEL_QUERY, QUERY_SOURCE,
              question[:offset] + b"\1" + question[offset + 1:])
    for wrong in question[:-4], question + bytes(4):
        fails("EINVAL", Id().option, LEVEL_QUERY, QUERY_SOURCE, wrong)
    fails("ENOPROTOOPT", Id().option, LEVEL_QUERY, 99, question)
