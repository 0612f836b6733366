# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The connection manager's source port, and that of the packets."""

from cases import ALL, IB_CM, case
from cm_id import SOURCE_PORT, WIRE_PORT, Id
from network import FAR, NEAR, call, connection, finish, hang_up, listener_at, new_place
from support import NOBODY, equal, fails, in_child, ports, setting
from wire import Wire


def udp_port(flow_label: int) -> int:
    """As rdma_flow_label_to_udp_sport() has it."""
    return 0xc000 | (flow_label & 0x3fff) ^ (flow_label >> 14)


@case(ALL)
def the_peer_sees_the_chosen_port(kind: type[Id]) -> None:
    place, port = new_place(), next(ports)
    server = connection(kind({SOURCE_PORT: port}), listener_at(place), place)
    equal(server.ends().peer, (NEAR, port))
    equal(server.get(SOURCE_PORT), place[1])


@case("rxe")
def ephemeral_ports_are_shared_once_all_are_taken() -> None:
    with setting("/proc/sys/net/ipv4/ip_local_port_range", "40000 40001"):
        def source(port: int) -> int:
            return Id().resolve_address((FAR, port)).get(SOURCE_PORT)

        for port in 7, 8:
            equal({source(port), source(port)}, {40000, 40001})
        for port in 7, 8:
            fails("EADDRNOTAVAIL", source, port)


@case(ALL)
def an_ephemeral_port_reads_as_the_peer_sees_it(kind: type[Id]) -> None:
    place, client = new_place(), kind()
    fails("ENODATA", client.get, SOURCE_PORT)
    equal(connection(client, listener_at(place), place).ends().peer[1], client.get(SOURCE_PORT))
    fails("EALREADY", client.set, SOURCE_PORT, 7001)


@case(ALL)
def it_replaces_only_port_0() -> None:
    chosen, named = next(ports), next(ports)
    equal(Id({SOURCE_PORT: chosen}).bind((NEAR, named)).ends().local, (NEAR, named))
    equal(Id({SOURCE_PORT: chosen}).bind((NEAR, 0)).ends().local, (NEAR, chosen))
    in_child(lambda: fails("EACCES", Id({SOURCE_PORT: 700}).bind, (NEAR, 0)), NOBODY)


@case(ALL)
def the_same_user_takes_the_port_once_the_connection_has_ended(kind: type[Id]) -> None:
    place, port = new_place(), next(ports)
    listener, first = listener_at(place), kind({SOURCE_PORT: port}).bind((NEAR, 0))
    second = kind({SOURCE_PORT: port})
    fails("EADDRINUSE", second.bind, (NEAR, 0))
    server = connection(first, listener, place)
    fails("EADDRINUSE", second.bind, (NEAR, 0))
    hang_up(first, server)

    fails("EADDRINUSE", kind().bind, (NEAR, port))
    in_child(lambda: fails("EADDRINUSE", Id({SOURCE_PORT: port}).bind, (NEAR, 0)), NOBODY)
    equal(connection(second, listener, place).ends().peer, (NEAR, port))
    first.destroy()
    fails("EADDRNOTAVAIL", kind({SOURCE_PORT: port}).bind, ("0.0.0.0", 0))


@case(IB_CM)
def a_disconnect_that_came_too_early_frees_no_port() -> None:
    place, port = new_place(), next(ports)
    listener, first = listener_at(place), call(place, {SOURCE_PORT: port})
    server = listener.request()
    first.disconnect()
    finish(first, server)
    fails("EADDRINUSE", Id({SOURCE_PORT: port}).bind, (NEAR, 0))


@case(ALL)
def a_listener_keeps_its_port() -> None:
    place = new_place(NEAR)
    Id().bind(place).listen()
    fails("EADDRINUSE", Id({SOURCE_PORT: place[1]}).bind, (NEAR, 0))


@case("rxe")
def the_request_carries_a_flow_label_for_the_wire_port(kind: type[Id]) -> None:
    place, wire = new_place(), Wire()
    listener = listener_at(place)
    for port, early in (49152, True), (65535, False), (54321, True):
        client = kind({WIRE_PORT: port} if early else {}).resolve(place)
        if not early:
            client.set(WIRE_PORT, port)
        client.connect()
        server = listener.request()
        label = wire.request().flow_label
        assert label, "with no label, a driver takes the port from the QP numbers"
        equal((udp_port(label), client.get(WIRE_PORT), server.get(WIRE_PORT)), (port,) * 3)
        fails("EALREADY", client.set, WIRE_PORT, port)
        fails("EALREADY", server.set, WIRE_PORT, port)


@case("rxe")
def the_default_wire_port_can_be_read() -> None:
    place, wire = new_place(), Wire()
    fails("ENODATA", Id().get, WIRE_PORT)
    listener, client = listener_at(place), call(place)
    listener.request()
    equal(client.get(WIRE_PORT), udp_port(wire.request().flow_label))


@case("siw")
def the_wire_port_is_that_of_tcp() -> None:
    place, wire = new_place(), Wire()
    listener, client = listener_at(place), call(place, {WIRE_PORT: 50000})
    finish(client, listener.request())
    equal({packet.source_port for packet in wire.packets() if packet.port == place[1]},
          {client.get(WIRE_PORT)})
    fails("EOPNOTSUPP", Id().bind((NEAR, 0)).set, WIRE_PORT, 50000)


@case("vhca")
def infiniband_has_no_wire_port() -> None:
    place, wire = new_place(), Wire()
    listener, client = listener_at(place), Id({WIRE_PORT: 50000}).resolve(place)
    fails("EOPNOTSUPP", client.set, WIRE_PORT, 50000)
    fails("EOPNOTSUPP", client.get, WIRE_PORT)
    finish(client.connect(), listener.request())
    equal(wire.request().flow_label, 0)
