# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""127.0.0.1 and ::1 reach this host and namespace, and only these reach them."""

import os
import socket
import struct

from cases import ALL, IB_CM, case
from cm_id import PS_IB, PS_TCP, PS_UDP, RC, UD, Id, KernelId
from network import (
    FAR,
    FAR6,
    FAR_LINK,
    NEAR,
    NEAR6,
    REFUSED,
    call,
    connection,
    far,
    is_refused,
    listener_at,
    new_place,
)
from support import equal, eventually, fails, ports, until_the_end
from wire import MAD_HEADER, REJ, REQ, Wire, send_by_umad, switch

LOOPBACK, AF_IB = "127.0.0.1", 27
# Offsets in a REQ.
COMM_ID, SERVICE_ID, QPN, PSN, SENDER_GID, TARGET_GID, DATA = (
    MAD_HEADER + offset for offset in (0, 8, 32, 44, 56, 72, 140))


def ip_header(sender: str, target: str) -> bytes:
    return struct.pack("!xBH12x4s12x4s", 0x40, 999, socket.inet_aton(sender),
                       socket.inet_aton(target))


def patched(mad: bytes, changes: dict[int, bytes]) -> bytes:
    for offset, value in changes.items():
        mad = mad[:offset] + value + mad[offset + len(value):]
    return mad


@case(ALL)
def both_addresses_connect(kind: type[Id]) -> None:
    for listen, ip in (LOOPBACK,) * 2, ("::1",) * 2, ("0.0.0.0", LOOPBACK), ("::", "::1"):
        place, client = new_place(ip), kind()
        server = connection(client, kind().bind((listen, place[1])).listen(), place)
        equal((client.ends().peer, server.ends().local), (place, place))
        equal(server.ends().peer, client.ends().local)
        equal(client.ends().local[0], ip)


@case(ALL)
def the_client_may_bind_first_or_dial() -> None:
    place, source = new_place(LOOPBACK), new_place(LOOPBACK)
    listener = Id().bind(place).listen()
    equal(connection(Id().bind(source), listener, place).ends().peer, source)
    client = KernelId().dial(place)
    listener.request().accept()
    client.expect("ESTABLISHED")


@case(ALL)
def the_client_may_have_an_address_of_an_interface() -> None:
    for listen in LOOPBACK, "0.0.0.0":
        place, source = new_place(LOOPBACK), new_place(NEAR)
        server = connection(Id().bind(source), Id().bind((listen, place[1])).listen(), place)
        equal(server.ends()[2:], (place, source))


@case(ALL)
def a_consumer_gets_a_device_toward_loopback() -> None:
    place = new_place(LOOPBACK)
    listener, client = Id().bind(place).listen(), KernelId().bind_toward(place)
    equal(client.ends().port, 1)
    connection(client, listener, place)


@case(IB_CM)
def datagram_services_are_found() -> None:
    place = new_place(LOOPBACK)
    listener = Id(ps=PS_UDP, qp_type=UD).bind(place).listen()
    client = Id(ps=PS_UDP, qp_type=UD).resolve(place).connect()
    listener.request().accept()
    client.expect("ESTABLISHED")


@case(ALL)
def a_listener_on_another_address_is_not_reached() -> None:
    port = next(ports)
    listener = Id().bind((NEAR, port)).listen()
    is_refused(Id().resolve((LOOPBACK, port)))
    assert not listener.has_event()


@case("siw vhca")
def another_namespace_is_refused(kind: type[Id]) -> None:
    port = next(ports)
    listener = listener_at((LOOPBACK, port), kind)
    for ip in FAR, LOOPBACK:
        is_refused(Id().resolve((ip, port)))
    assert not listener.has_event()
    with far():
        call((LOOPBACK, port))
    equal(listener.request().ends().local, (LOOPBACK, port))


@case("vhca")
def another_namespace_is_refused_a_datagram_service() -> None:
    port = next(ports)
    with far():
        listener = Id(ps=PS_UDP, qp_type=UD).bind((LOOPBACK, port)).listen()
    Id(ps=PS_UDP, qp_type=UD).resolve((FAR, port)).connect().expect("UNREACHABLE", 2)
    assert not listener.has_event()


@case(IB_CM)
def a_request_that_only_claims_to_be_local_is_refused(kind: type[Id]) -> None:
    wire, wildcard_port, port = Wire(), next(ports), next(ports)
    call(new_place()).expect("REJECTED", 8)
    model = wire.mads(REQ)[0]
    wildcard = listener_at(("0.0.0.0", wildcard_port))
    listener = listener_at((LOOPBACK, port), kind)

    def forge(to: int, changes: dict[int, bytes]) -> bytes:
        fresh = os.urandom(4)
        wire.inject(patched(model, {COMM_ID: fresh, QPN: os.urandom(3),
                                    SERVICE_ID + 6: to.to_bytes(2, "big")} | changes))
        return fresh

    # The forgery is good enough for a listener that takes anybody.
    forge(wildcard_port, {DATA: ip_header(NEAR, FAR)})
    equal(wildcard.request().ends().peer, (NEAR, 999))

    claims = [{DATA: ip_header(*pair)} for pair in ((NEAR, FAR), (FAR, FAR), (LOOPBACK, LOOPBACK))]
    for to, changes in *((port, claim) for claim in claims), (wildcard_port, claims[-1]):
        sender = forge(to, changes)
        eventually(lambda sender=sender: sender in wire.answered(REJ))

    # With the target's own GID as the sender's, the answer may never reach the wire.
    forge(port, claims[-1] | {SENDER_GID: model[TARGET_GID:][:16]})
    equal((listener.event(0.5), wildcard.has_event()), (None, False))


@case("vhca")
def a_mapped_address_is_no_way_to_look_local() -> None:
    wire, port = Wire(), next(ports)
    call(new_place()).expect("REJECTED", 8)
    model, listener = wire.mads(REQ)[0], listener_at(("::", port))
    until_the_end(f"ip -n far -6 route add default dev {FAR_LINK}",
                  "ip -n far -6 route del default")

    def forge(sender: str) -> bytes:
        fresh = os.urandom(4)
        header = struct.pack("!xBH", 0x60, 999) + b"".join(
            socket.inet_pton(socket.AF_INET6, ip) for ip in (sender, FAR6))
        wire.inject(patched(model, {COMM_ID: fresh, QPN: os.urandom(3), DATA: header,
                                    SERVICE_ID + 6: port.to_bytes(2, "big")}))
        return fresh

    forge(NEAR6)
    equal(listener.request().ends().peer, (NEAR6, 999))
    mapped = forge(f"::ffff:{LOOPBACK}")
    eventually(lambda: mapped in wire.answered(REJ))
    assert not listener.has_event()


@case("vhca")
def the_communication_id_and_the_psn_must_both_match() -> None:
    """The true request is lost, and a copy comes from another port."""
    for field in COMM_ID, PSN, None:
        place, wire = new_place(LOOPBACK), Wire()
        listener, client = Id().bind(place).listen(), Id().resolve(place)
        equal(client.ends().device, Id().bind((NEAR, 0)).ends().device)
        switch(drop=1)
        client.connect()
        true = eventually(lambda wire=wire: wire.mads(REQ))[0]
        send_by_umad(patched(true, {field: bytes([true[field] ^ 1])} if field else {}),
                     "vhca1", "vhca0")
        if field is None:
            listener.request()
        else:
            eventually(lambda wire=wire: wire.mads(REJ))
            assert not listener.has_event()
        client.destroy()


@case("vhca")
def a_program_cannot_write_its_own_header_from_another_namespace() -> None:
    """With AF_IB the private data, and so the addresses in it, are the program's."""
    def gid_address(host: int, service_id: int) -> bytes:
        return struct.pack("H", AF_IB) + struct.pack(
            "!H4x16sQQ8x", 0xffff, socket.inet_pton(socket.AF_INET6, f"fe80::248:5700:0:{host}"),
            service_id, 2**64 - 1)

    def send(port: int, header: bytes) -> Id:
        return Id(ps=PS_IB, qp_type=RC).bind(gid_address(1, PS_IB << 16)).resolve(
            gid_address(2, PS_TCP << 16 | port)).connect(header)

    wildcard_port, port = next(ports), next(ports)
    wildcard, listener = listener_at(("0.0.0.0", wildcard_port)), listener_at((LOOPBACK, port))
    send(wildcard_port, ip_header(NEAR, FAR))
    equal(wildcard.request().ends().peer, (NEAR, 999))
    for header in ip_header(LOOPBACK, LOOPBACK), ip_header(NEAR, FAR):
        send(port, header).expect("REJECTED", REFUSED)
    assert not listener.has_event()


@case("iwtest")
def an_offload_device_cannot() -> None:
    for ip in LOOPBACK, "::1":
        fails("EOPNOTSUPP", Id().resolve, new_place(ip))
