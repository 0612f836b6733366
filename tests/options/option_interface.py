# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Ids that are bound to an interface or to a VRF. The VRF's cases change the network for good."""

import functools
import os
import socket

from option_source import ask

from cases import ALL, case
from cm_id import INTERFACE, PS_IB, RC, RESOLVE, Id, KernelId, Options
from network import (
    FAR,
    FAR6,
    FAR_LINK,
    NEAR,
    NEAR_LINK,
    PLAIN_PEER,
    UNROUTED,
    call,
    connection,
    far,
    is_refused,
    listener_at,
    near,
    new_place,
)
from support import DEVICE, equal, eventually, fails, ports, read, shell
from wire import Wire

ANY, AF_IB = "0.0.0.0", 27


def on(name: str) -> Options:
    return {INTERFACE: socket.if_nametoindex(name)}


def on_far(name: str) -> Options:
    with far():
        return on(name)


def batch(commands: str) -> None:
    shell(f"ip -batch - <<END\n{commands}\nEND")


@case(ALL)
def a_listener_hears_only_its_interface(kind: type[Id]) -> None:
    place = new_place()
    deaf = listener_at((ANY, place[1]), kind, on_far("lo"))
    is_refused(Id().resolve(place))
    listener = listener_at((ANY, place[1]), kind, on_far(FAR_LINK))
    server = connection(kind(on(NEAR_LINK)), listener, place)
    equal({INTERFACE: server.get(INTERFACE)}, on_far(FAR_LINK))
    assert not deaf.has_event()


@case(ALL)
def ids_clash_unless_their_interfaces_differ() -> None:
    place = new_place(ANY)
    Id(on(NEAR_LINK)).bind(place)
    Id(on("plain")).bind(place)
    for options in on(NEAR_LINK), {INTERFACE: 0}:
        fails("EADDRNOTAVAIL", Id(options).bind, place)


@case(ALL)
def the_address_must_be_on_the_interface(kind: type[Id]) -> None:
    id = kind(on("plain"))
    fails("EADDRNOTAVAIL", id.bind, (NEAR, 0))
    fails("ENODEV", id.set, INTERFACE, 9999)
    equal(id.set(INTERFACE, 0).bind((NEAR, 0)).get(INTERFACE), 0)


@case(ALL)
def a_client_leaves_by_its_interface_and_not_by_the_better_route() -> None:
    fails("ENODEV", ask, Id(), PLAIN_PEER)
    equal(ask(Id(on(NEAR_LINK)), PLAIN_PEER)[:2], ((NEAR, 0), socket.if_nametoindex(NEAR_LINK)))
    equal(KernelId(on(NEAR_LINK)).bind_toward((PLAIN_PEER, 7)).ends().local[0], NEAR)
    fails("ENODEV", ask, Id(on("plain")), UNROUTED)


@case("vhca")
def a_gid_has_no_interface() -> None:
    address = AF_IB.to_bytes(2, "little").ljust(48, b"\0")
    fails("EOPNOTSUPP", Id(on(NEAR_LINK), PS_IB, RC).bind, address)


@functools.cache
def fabric_vrfs() -> None:
    """The second partition, in a VRF at each end, with the addresses of the first."""
    for link, host in ("ib0.8001", 1), ("ib1.8001", 2):
        with far() if host == 2 else near():
            batch(f"""link add blue up type vrf table 20
                      link set {link} master blue
                      route add unreachable default table 20 metric 9999
                      address add 10.88.0.{host}/24 dev {link}
                      address add fd88::{host}/64 dev {link} nodad""")
    eventually(lambda: not os.system(f"/busybox ping -q -c 1 -W 1 -I blue {FAR} >/dev/null"))


@case("vhca")
def one_address_in_two_tables_is_two_servers(kind: type[Id]) -> None:
    fabric_vrfs()
    for listen, ip in (FAR, FAR), (ANY, FAR), (FAR6, FAR6), ("::", FAR6):
        port, wire = next(ports), Wire()
        inside = listener_at((listen, port), kind, on_far("blue"))
        is_refused(Id().resolve((ip, port)))
        outside = listener_at((listen, port), kind, on_far(FAR_LINK))
        server = connection(kind(on("blue")), inside, (ip, port))
        equal((wire.request().pkey, {INTERFACE: server.get(INTERFACE)}), (0x8001, on_far("blue")))
        connection(kind(), outside, (ip, port))
        equal(wire.request().pkey, 0xffff)


@case("vhca")
def a_vrf_has_its_own_routes_and_addresses() -> None:
    fabric_vrfs()
    client = Id(on("blue"))
    equal(ask(client, "10.88.1.2")[:2], (("10.88.1.1", 0), socket.if_nametoindex("ib0.8001")))
    fails("ENETUNREACH", ask, Id(), "10.88.1.2")
    fails("EHOSTUNREACH", client.tell, RESOLVE, client.target((PLAIN_PEER, 7)))
    fails("EADDRNOTAVAIL", client.bind, ("198.51.100.1", 0))
    client.bind(("10.88.1.1", 0))


@case("vhca")
def the_route_back_is_sought_in_the_vrf() -> None:
    fabric_vrfs()
    place = new_place()
    listener = listener_at(place, Id, on_far("blue"))
    first, second = (Id(on("blue")).resolve(place) for _ in range(2))
    with far():
        shell(f"ip route add prohibit {first.ends().local[0]} table 20")
    is_refused(first)
    with far():
        shell(f"ip route delete prohibit {first.ends().local[0]} table 20")
    second.connect()
    listener.request()


@case("rxe siw")
def a_vrf_on_ethernet() -> None:
    """rxe gets a request as far as the listener there, and siw's sockets cannot enter it."""
    own = "10.66.0.1"
    batch(f"""link add blue up type vrf table 20
              link add inner up master blue type dummy
              address add {own}/24 dev inner""")
    shell(f"rdma link add {DEVICE}2 type {DEVICE} netdev inner")
    place, listener = new_place(own), Id(on("blue"))
    if DEVICE == "siw":
        fails("EADDRNOTAVAIL", listener.bind(place).listen)
        return
    eventually(lambda: "0a42" in read("/sys/class/infiniband/rxe2/ports/1/gids/1"))
    fails("ENETUNREACH", ask, Id(), own)
    listener.bind(place).listen()
    call(place, on("blue"))
    equal(listener.request().ends().peer[0], own)
