# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""xprtrdma disconnects and destroys its QP, and is then ready for DISCONNECTED alone."""

import errno

from cases import case
from cm_id import CREATE_QP, DESTROY_QP, Address, Id, KernelId
from network import fail_over, new_place, place_on_a_bond
from support import SLOWNESS, equal, read, shell, until_the_end

OWN = "10.77.0.1"


def connecting(listener: Id, place: Address) -> tuple[KernelId, Id]:
    client = KernelId()
    client.resolve(place)
    client.own_command(CREATE_QP)
    client.connect()
    return client, listener.request()


def connected(listener: Id, place: Address) -> tuple[KernelId, Id]:
    client, server = connecting(listener, place)
    server.accept()
    client.expect("ESTABLISHED")
    server.expect("ESTABLISHED")
    return client, server


def only_the_live_id_hears(place: Address, start, change) -> None:
    """The server never answers, so the disconnect is still under way when the link changes."""
    listener = Id().bind(place).listen()
    (gone, _), (live, _) = start(listener, place), connected(listener, place)
    gone.disconnect()
    gone.own_command(DESTROY_QP)
    change(live)
    # Both ids' events were posted in one walk, but each has a worker of its own.
    equal(gone.event(SLOWNESS / 2), None)


def move_neighbour(live: Id) -> None:
    shell(f"ip neighbour replace {OWN} lladdr 02:00:00:00:00:01 dev net0")
    live.expect("UNREACHABLE", -errno.ETIMEDOUT)


def place_with_a_neighbour() -> Address:
    until_the_end(f"ip neighbour replace {OWN} lladdr {read('/sys/class/net/net0/address')} "
                  "dev net0", f"ip neighbour delete {OWN} dev net0")
    return new_place(OWN)


@case()
def no_unreachable_after_a_disconnect() -> None:
    only_the_live_id_hears(place_with_a_neighbour(), connected, move_neighbour)


@case()
def no_unreachable_after_a_connect_is_given_up() -> None:
    only_the_live_id_hears(place_with_a_neighbour(), connecting, move_neighbour)


@case()
def no_address_change_after_a_disconnect() -> None:
    only_the_live_id_hears(place_on_a_bond(), connected, fail_over)


@case()
def no_address_change_after_a_connect_is_given_up() -> None:
    only_the_live_id_hears(place_on_a_bond(), connecting, fail_over)
