# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One user cannot take, or block, the port of another.

An AF_IB listener also takes IP requests, so it must not share a port with an IP listener.
"""

import errno
import resource
import socket

from cases import ALL, IB_CM, case
from cm_id import AFONLY, INTERFACE, PS_TCP, REUSEADDR, REUSEPORT, Address, Id
from network import FAR, FAR6, FAR_LINK, call, far, is_refused, new_place
from support import DEVICE, NOBODY, as_user, equal, error_of, eventually, ib_address

WILDCARD = "::"
FAR_GID = "fe80::248:5700:0:2" if DEVICE == "vhca" else f"::ffff:{FAR}"
# What an IP listener binds, and where its client connects.
IP_LISTENERS = ("0.0.0.0", FAR), (FAR, FAR), ("::", FAR6), (FAR6, FAR6)
CLASHES = "EADDRINUSE", "EADDRNOTAVAIL"


def ip_listener(ip: str, port: int) -> Id:
    with far():
        return Id({AFONLY: 1}).bind((ip, port)).listen()


def ib_listener(gid: str, port: int) -> Id:
    """Another user's, for the service ID that requests to this IP port carry."""
    address = ib_address(gid, PS_TCP << 16 | port)
    with far():
        return as_user(NOBODY, lambda: Id({AFONLY: 1}).bind(address).listen())


def gets_the_request(listener: Id, place: Address, rival: Id | None = None) -> None:
    call(place)
    eventually(lambda: listener.has_event() or rival and rival.has_event())
    assert not (rival and rival.has_event()), f"AF_IB took the request for {place}"
    listener.request().reject()


def unless_refused(listen, address: str, port: int) -> Id | None:
    try:
        return listen(address, port)
    except OSError as error:
        # Only a port on InfiniBand is sure to be found by its GID.
        allowed = CLASHES if DEVICE == "vhca" else (*CLASHES, "ENODEV")
        assert errno.errorcode[error.errno or 0] in allowed, error
        return None


@case(ALL)
def the_wildcard_cannot_join_an_ip_listener() -> None:
    for ip, target in IP_LISTENERS:
        place = new_place(target)
        listener = ip_listener(ip, place[1])
        assert error_of(ib_listener, WILDCARD, place[1]) in CLASHES, f"it shares {ip}'s port"
        gets_the_request(listener, place)


@case(ALL)
def an_ip_listener_cannot_join_the_wildcard() -> None:
    for ip, target in IP_LISTENERS:
        _, port = new_place(target)
        ib_listener(WILDCARD, port)
        assert error_of(ip_listener, ip, port) in CLASHES, f"{ip} shares its port"


@case(ALL)
def a_later_listener_on_one_gid_takes_nothing() -> None:
    for ip, target in IP_LISTENERS:
        place = new_place(target)
        listener = ip_listener(ip, place[1])
        gets_the_request(listener, place, unless_refused(ib_listener, FAR_GID, place[1]))


@case("vhca")
def an_earlier_listener_on_one_gid_leaves_no_ip_listener_deaf() -> None:
    for ip, target in IP_LISTENERS:
        place = new_place(target)
        rival = ib_listener(FAR_GID, place[1])
        if listener := unless_refused(ip_listener, ip, place[1]):
            gets_the_request(listener, place, rival)


@case(IB_CM)
def alone_on_its_port_the_wildcard_still_takes_ip_requests() -> None:
    place = new_place()
    listener = ib_listener(WILDCARD, place[1])
    call(place)
    eventually(listener.has_event)


@case("siw")
def no_iwarp_request_reaches_the_wildcard() -> None:
    place = new_place()
    rival = ib_listener(WILDCARD, place[1])
    is_refused(Id().resolve(place))
    equal(rival.has_event(), False)

    # Only an IP listener opens a socket, so only beside one can a request arrive at all.
    for ip, target in IP_LISTENERS:
        place = new_place(target)
        listener = ip_listener(ip, place[1])
        gets_the_request(listener, place, unless_refused(ib_listener, WILDCARD, place[1]))


@case(ALL)
def clearing_afonly_after_a_bind_blocks_nobody() -> None:
    _, port = new_place()

    def rival() -> None:
        widened = Id({AFONLY: 1}).bind((WILDCARD, port)).set(AFONLY, 0)
        assert error_of(widened.listen) in CLASHES

    with far():
        owner = Id().bind((FAR, port))
        as_user(NOBODY, rival)
        owner.listen()


@case("rxe")
def a_port_that_another_user_has_filled_still_takes_a_groups_member() -> None:
    place = new_place()
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, 8192))

    def member() -> Id:
        return Id({REUSEPORT: 1, INTERFACE: socket.if_nametoindex(FAR_LINK)}).bind(place).listen()

    def squat(number: int) -> Id:
        address = f"127.1.{number >> 8}.{number & 255}", place[1]
        return Id({INTERFACE: socket.if_nametoindex("lo"), REUSEADDR: 1}).bind(address)

    with far():
        member()
        as_user(NOBODY, lambda: [squat(number) for number in range(4095)])
        equal(error_of(as_user, NOBODY, lambda: squat(4095)), "EADDRINUSE")
        member()
