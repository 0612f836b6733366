# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A floating address moves between net0 and net1, each of which has a device of type $DEVICE."""

import itertools
import os
import time

from cases import case
from cm_id import REUSEPORT, Address, Id, KernelId
from listing import hawser
from network import REFUSED, batch
from support import (
    DEVICE,
    child,
    cleanup,
    equal,
    error_of,
    eventually,
    fails,
    namespace,
    ports,
    shell,
    until_the_end,
)

FIRST, SECOND = f"{DEVICE}0", f"{DEVICE}1"
hosts = itertools.count(1)


def float_on(link: str, prefix: str = "10.77.9.") -> Address:
    """A new address, which may be left behind on any interface, and a port."""
    ip = f"{prefix}{next(hosts)}"
    shell(f"ip address add {ip} dev {link} {'nodad' if ':' in ip else ''}")
    probe = Id()
    eventually(lambda: not error_of(probe.bind, (ip, 0)))
    probe.close()
    return ip, next(ports)


def move(place: Address, old: str, new: str) -> None:
    host = f"{place[0]}/{128 if ':' in place[0] else 32}"
    shell(f"ip -batch - <<END\naddress delete {host} dev {old}\naddress add {host} dev {new}\nEND")


def await_listing(place: Address, device: str, fault: str | None = None) -> None:
    eventually(lambda: {(id.get("device"), id.get("fault")) for id in
                        hawser(f"list state listening port {place[1]}")} == {(device, fault)})


def served_by(place: Address, device: str, *listeners: Id) -> Id:
    """A client reaches one of the listeners, which is returned, through that device."""
    await_listing(place, device)
    client = KernelId().dial(place)
    taker = eventually(lambda: next((id for id in (*listeners, client) if id.has_event()), None))
    assert taker is not client, f"the listener is deaf: {client.event()}"
    server = taker.request()
    equal({id["device"] for id in hawser(f"list state requested port {place[1]}")}, {device})
    server.reject().destroy()
    client.expect("REJECTED", REFUSED if device[:3] == DEVICE else 28)
    client.close()
    return taker


@case()
def a_listener_follows_its_address_there_and_back(kind: type[Id]) -> None:
    place = float_on("net0")
    listener = kind().bind(place).listen()
    move(place, "net0", "net1")
    served_by(place, SECOND, listener)
    move(place, "net1", "net0")
    served_by(place, FIRST, listener)
    equal(listener.file.take(listener.handle, 0), None)


@case()
def a_listener_waits_for_duplicate_address_detection() -> None:
    until_the_end("ip link set net1 arp on", "ip link set net1 arp off")
    place = float_on("net0", "fd77:9::")
    listener = Id().bind(place).listen()
    move(place, "net0", "net1")
    eventually(lambda: os.system("ip address show dev net1 tentative | grep -q inet6"))
    served_by(place, SECOND, listener)


@case()
def the_address_may_move_between_bind_and_listen() -> None:
    place = float_on("net0")
    listener = Id().bind(place)
    move(place, "net0", "net1")
    served_by(place, SECOND, listener.listen())


@case()
def the_address_may_be_added_before_it_is_removed() -> None:
    place = float_on("net0")
    listener = Id().bind(place).listen()
    shell(f"ip address add {place[0]} dev net1")
    shell(f"ip address delete {place[0]}/32 dev net0")
    served_by(place, SECOND, listener)


@case()
def the_port_is_in_use_only_while_a_listener_serves_it() -> None:
    place = float_on("net0")
    old = Id().bind(place).listen()
    move(place, "net0", "net1")
    served_by(place, SECOND, old)
    fails("EADDRINUSE", Id().bind, place)
    old.destroy()
    served_by(place, SECOND, Id().bind(place).listen())


@case()
def a_group_gains_a_member_after_a_move() -> None:
    place = float_on("net0")
    old = Id({REUSEPORT: 1}).bind(place).listen()
    move(place, "net0", "net1")
    await_listing(place, SECOND)
    new = Id({REUSEPORT: 1}).bind(place).listen()
    equal({served_by(place, SECOND, old, new) for _ in range(2)}, {old, new})
    old.destroy()
    move(place, "net1", "net0")
    served_by(place, FIRST, new)


@case()
def only_the_device_of_the_bind_takes_a_moved_listener_with_it() -> None:
    place = float_on("net0")
    listener = Id().bind(place).listen()
    move(place, "net0", "net1")
    await_listing(place, SECOND)
    shell(f"rdma link delete {SECOND}")
    try:
        await_listing(place, FIRST, "no-rdma-device")
    finally:
        shell(f"rdma link add {SECOND} type {DEVICE} netdev net1")
    served_by(place, SECOND, listener)

    cleanup.callback(shell, f"rdma link add {FIRST} type {DEVICE} netdev net0")
    shell(f"rdma link delete {FIRST}")
    listener.expect("DEVICE_REMOVAL")


@case("siw")
def a_listener_follows_its_address_to_another_transport() -> None:
    batch("link add net2 up type dummy", "link delete net2")
    until_the_end("modprobe rdma_rxe && rdma link add rxe2 type rxe netdev net2",
                  "rdma link delete rxe2")
    place = float_on("net0")
    listener = Id().bind(place).listen()
    move(place, "net0", "net2")
    served_by(place, "rxe2", listener)


@case("siw")
def a_listener_moves_within_its_own_namespace() -> None:
    batch("netns add box", "netns delete box")
    with namespace("box"):
        batch("link set lo up\nlink add in0 up type dummy\nlink add in1 up type dummy",
              "link delete in0\nlink delete in1")
        for n in 0, 1:
            until_the_end(f"rdma link add siw{n + 5} type siw netdev in{n}",
                          f"rdma link delete siw{n + 5}")
        place = float_on("in0")
        listener = Id().bind(place).listen()
        move(place, "in0", "in1")
        served_by(place, "siw6", listener)
        cleanup.close()


@case()
def listeners_come_and_go_while_the_address_moves() -> None:
    place = float_on("net0")
    steady = Id().bind(place).listen()

    def move_about() -> None:
        for old, new in (("net0", "net1"), ("net1", "net0")) * 3 + (("net0", "net1"),):
            move(place, old, new)
            hawser("list")

    # One port for all of them, so that a point which outlived its listener would be found.
    other, listens = (place[0], next(ports)), 0
    group: list[Id] = []
    with child(move_about):
        while not os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            id = Id({REUSEPORT: 1})
            error = error_of(lambda id=id: id.bind(other).listen())
            assert error in (None, "EADDRNOTAVAIL", "ENODEV"), error
            listens += not error
            group.append(id)
            time.sleep(0.04)
            while len(group) > listens % 3:
                group.pop(0).close()
    assert listens
    served_by(place, SECOND, steady)
