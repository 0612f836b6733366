# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the layers around us take on trust, and we must not."""

import ctypes
import errno
import itertools
import socket
import struct

import cm_id
from cases import ALL, IB_CM, case
from cm_id import (
    ACCEPT,
    CONNECT,
    CREATE_QP,
    LEVEL_QUERY,
    PS_IB,
    PS_UDP,
    QUERY_PATH,
    UD,
    Id,
    KernelId,
)
from network import NEAR, call, far, finish, listener_at, new_place
from support import NOBODY, cleanup, equal, error_of, eventually, fails, in_child, tcp_listen
from torture_network import is_silent
from wire import MAD_HEADER, REJ, REQ, SIDR_REQ, Wire

OPTION_IB, IB_PATH, DESTROY_QP, FREE_QP = 1, 1, 34, 43
# In an ib_path_rec_data.
DGID, SGID, MTU = slice(16, 32), slice(32, 48), 62
serials = itertools.count(0x700000)


def known_path(place: cm_id.Address) -> bytearray:
    return bytearray(Id().resolve(place).option(LEVEL_QUERY, QUERY_PATH, bytes(72)))


def set_path(id: Id, path: bytearray) -> Id:
    id.option(OPTION_IB, IB_PATH, bytes(path))
    id.expect("ROUTE_RESOLVED")
    return id


@case(IB_CM)
def a_path_needs_an_mtu() -> None:
    place = new_place()
    path, id = known_path(place), Id().resolve_address(place)
    for mtu in 0, 8, 63:
        fails("EINVAL", set_path, id, path[:MTU] + bytes([0x80 | mtu]) + path[MTU + 1:])
    set_path(id, path)


@case("rxe")
def a_path_cannot_lead_away_from_the_resolved_address() -> None:
    place = new_place()
    path, listener = known_path(place), listener_at(place)
    path[DGID] = socket.inet_pton(socket.AF_INET6, "::ffff:203.0.113.1")
    client = set_path(Id().resolve_address(place), path).connect()
    finish(client, listener.request())


@case("vhca")
def a_path_cannot_start_on_another_device() -> None:
    path = known_path(new_place())
    id = Id(ps=PS_IB).resolve_address(
        struct.pack("H", 27) + struct.pack("!H4x16sQQ8x", 0xffff, path[SGID], 0x13f1b58, 0))
    fails("EINVAL", set_path, id, path[:16] + path[SGID] + path[DGID] + path[48:])
    set_path(id, path)


def captured(wire: Wire, listener: Id, attribute: int = REQ) -> bytearray:
    """The request that the listener is about to get."""
    listener.request()
    return bytearray(wire.mads(attribute)[-1])


def send_anew(wire: Wire, mad: bytearray, changes: dict[int, bytes]) -> bytes:
    """Send a copy with another communication ID, which is returned."""
    serial = struct.pack("!I", next(serials) << 8)
    copy = bytearray(mad)
    own = {0: serial, 32: serial[:3]} if mad[17] == REQ else {0: serial}
    for offset, value in (own | changes).items():
        copy[MAD_HEADER + offset:MAD_HEADER + offset + len(value)] = value
    wire.inject(bytes(copy))
    return serial


def only_the_true_copy_arrives(changes: dict[int, bytes]) -> None:
    place, wire = new_place(), Wire()
    listener = listener_at(place)
    call(place)
    mad = captured(wire, listener)
    serial = send_anew(wire, mad, changes)
    eventually(lambda: serial in wire.answered(REJ))
    assert not listener.has_event()
    send_anew(wire, mad, {})
    listener.request()


@case(IB_CM)
def a_request_needs_an_mtu() -> None:
    only_the_true_copy_arrives({50: b"\x07"})


def alternate_path(path: bytearray, own: slice, peer: slice) -> dict[int, bytes]:
    return {96: bytes(path[50:52] + path[48:50] + path[peer] + path[own])}


@case("vhca")
def an_alternate_path_stays_on_the_device() -> None:
    only_the_true_copy_arrives(alternate_path(known_path(new_place()), SGID, DGID))


@case("vhca")
def a_request_must_travel_in_the_partition_that_it_names() -> None:
    port, wire = new_place()[1], Wire()
    with far():
        listener = Id(ps=PS_UDP, qp_type=UD).bind(("0.0.0.0", port)).listen()
    Id(ps=PS_UDP, qp_type=UD).resolve(("10.88.1.2", port)).connect()
    # This sends in the default partition.
    send_anew(wire, captured(wire, listener, SIDR_REQ), {})
    is_silent(listener)


@case("siw")
def a_reply_that_is_too_short_for_mpa_has_no_data() -> None:
    place = new_place()
    with far():
        server = tcp_listen(*place)
    client = call(place)
    peer = cleanup.enter_context(server.accept()[0])
    peer.recv(512)
    peer.sendall(b"MPA ID Rep Frame" + struct.pack("!BBH", 0x30, 2, 1) + b"x")
    equal(client.expect("REJECTED", -errno.ECONNRESET).data, b"")


def naming(id: Id, qp_number: int) -> bytes:
    return struct.pack("I260x8BI4x", qp_number, 0, 0, 1, 1, 0, 0, 0, 1, id.handle)


def connect_with(id: Id, qp_number: int) -> None:
    id.tell(CONNECT, naming(id, qp_number))


@case("siw")
def a_program_cannot_connect_another_users_qp() -> None:
    place, number = new_place(), cm_id.qp_number()
    listener = listener_at(place)
    in_child(lambda: fails("EBUSY", connect_with, Id().resolve(place), number), NOBODY)
    connect_with(Id().resolve(place), number)
    listener.request()


def verbs_qp_number() -> int:
    """Of a QP on siw0 that belongs to this process, and ends with it."""
    verbs = ctypes.CDLL("libibverbs.so.1")

    def make(name: str, *arguments: object) -> ctypes.c_void_p:
        function = getattr(verbs, name)
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    devices = ctypes.cast(make("ibv_get_device_list", None), ctypes.POINTER(ctypes.c_void_p))
    device = next(device for device in (ctypes.c_void_p(devices[n]) for n in itertools.count())
                  if ctypes.string_at(make("ibv_get_device_name", device)) == b"siw0")
    context = make("ibv_open_device", device)
    cq = make("ibv_create_cq", context, 2, None, None, 0).value
    attributes = struct.pack("8xQQ8x4I4xI8x", cq, cq, 1, 1, 1, 1, cm_id.RC)
    qp = make("ibv_create_qp", make("ibv_alloc_pd", context), attributes)
    return int(struct.unpack("52xI", ctypes.string_at(qp, 56))[0])


@case("siw")
def a_user_qp_is_open_only_to_processes_of_its_user() -> None:
    place = new_place()
    listener_at(place)

    def lend_to_nobody(error: str | None) -> None:
        number = verbs_qp_number()
        in_child(lambda: equal(error_of(connect_with, Id().resolve(place), number), error), NOBODY)

    in_child(lambda: lend_to_nobody("EBUSY"))
    in_child(lambda: lend_to_nobody(None), NOBODY)


@case("siw")
def a_qp_serves_one_connection(kind: type[Id]) -> None:
    place, number = new_place(), cm_id.qp_number()
    listener, first = listener_at(place), kind().resolve(place)
    connect_with(first, number)
    server = listener.request()
    fails("EBUSY", connect_with, kind().resolve(place), number)
    finish(first, server)


@case("siw")
def a_spent_qp_fails_its_next_connect() -> None:
    """And kmemleak judges whether its first connection was freed."""
    inward, outward = new_place(NEAR), new_place()
    home, away, number = Id().bind(inward).listen(), listener_at(outward), cm_id.qp_number()
    with far():
        call(inward)
    server = home.request()
    server.tell(ACCEPT, struct.pack("Q", 1) + naming(server, number)).expect("ESTABLISHED")
    server.disconnect().expect("DISCONNECTED")
    client = Id().resolve(outward)
    connect_with(client, number)
    with far():
        away.request().accept()
    client.expect("CONNECT_ERROR", -errno.EINVAL)


@case(IB_CM)
def a_second_disconnect_leaves_the_qp_alone() -> None:
    """KASAN is the judge."""
    place = new_place()
    listener, client = listener_at(place), KernelId().resolve(place)
    assert isinstance(client, KernelId)
    client.own_command(CREATE_QP)
    client.connect()
    listener.request().accept()
    client.expect("ESTABLISHED")
    client.disconnect()
    client.own_command(FREE_QP)
    client.disconnect()


@case(ALL)
def no_outcome_follows_a_disconnect_and_the_end_of_the_qp() -> None:
    place = new_place()
    listener, client = listener_at(place), KernelId().resolve(place)
    assert isinstance(client, KernelId)
    client.own_command(CREATE_QP)
    client.connect()
    server = listener.request()
    client.disconnect()
    client.own_command(DESTROY_QP)
    server.destroy()
    is_silent(client)
