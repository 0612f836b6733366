# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The network that setup_site in lib-options.sh makes, and the steps of a connection on it.

Clients are at NEAR and servers at FAR, each with a device of its own. FAR is in the namespace
"far", except on rxe, which works only in the initial one. "plain" has no RDMA device.
"""

import contextlib
import errno
import os

from cm_id import IWARP, PACKET_LIFETIME, RESPONSE_TIMEOUT_MS, Address, Id, Options
from support import (
    DEVICE,
    SLOWNESS,
    equal,
    error_of,
    eventually,
    namespace,
    ports,
    read,
    shell,
    until_the_end,
)

if DEVICE == "vhca":
    NEAR, FAR, NEAR6, FAR6 = "10.88.0.1", "10.88.0.2", "fd88::1", "fd88::2"
    NEAR_LINK, FAR_LINK, ABSENT = "ib0", "ib1", "10.88.0.77"
else:
    NEAR, FAR, NEAR6 = "10.77.0.1", "10.77.0.2", "fd77::1"
    FAR6 = NEAR6 if DEVICE == "rxe" else "fd77::2"
    NEAR_LINK, FAR_LINK, ABSENT = "near", "far", "10.77.0.77"
PLAIN_PEER, UNROUTED = "198.51.100.2", "203.0.113.1"
REFUSED = -errno.ECONNRESET if IWARP else 28
# A request is repeated twice a second, for long enough to outlast a stalled emulator.
EAGER: Options = {} if IWARP else {RESPONSE_TIMEOUT_MS: 512 * SLOWNESS, PACKET_LIFETIME: 8}


def near() -> contextlib.AbstractContextManager[None]:
    return namespace("near")


def far() -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext() if DEVICE == "rxe" else namespace("far")


def new_place(ip: str = FAR) -> Address:
    return ip, next(ports)


def listener_at(place: Address, kind: type[Id] = Id, options: Options | None = None,
                backlog: int = 16) -> Id:
    with far():
        return kind(options).bind(place).listen(backlog)


def call(place: Address, options: Options | None = None, data: bytes = b"") -> Id:
    return Id(options).resolve(place).connect(data)


def finish(client: Id, server: Id, data: bytes = b"") -> bytes:
    """Complete a connection whose request has been read; return what the client received."""
    with contextlib.nullcontext() if server.ends().device == client.ends().device else far():
        server.accept(data)
    event = client.expect("ESTABLISHED" if IWARP else "CONNECT_RESPONSE")
    if not IWARP:
        client.confirm()
    server.expect("ESTABLISHED")
    return bytes(event.data)


def connection(client: Id, listener: Id, place: Address) -> Id:
    """Connect the client, and return the server's id."""
    client.resolve(place).connect()
    server = listener.request()
    finish(client, server)
    return server


def hang_up(client: Id, server: Id) -> None:
    client.disconnect()
    server.expect("DISCONNECTED")
    server.disconnect()
    client.expect("DISCONNECTED")


def is_refused(client: Id) -> None:
    """The routed client's request reaches nobody."""
    if error := error_of(client.connect):
        equal((IWARP, error), (True, "ECONNREFUSED"))
        return
    event = client.event()
    assert event and event.name == "REJECTED", event


def add_device(name: str, link: str, ip: str) -> None:
    """A device of the type $DEVICE on the link that has this address, until the end of the case."""
    until_the_end(f"rdma link add {name} type {DEVICE} netdev {link}", f"rdma link delete {name}")
    eventually(lambda: not error_of(Id().bind, (ip, 0)))


def batch(commands: str, undo: str) -> None:
    """Run lines of ip now, and others at the end of the case."""
    until_the_end(f"ip -batch - <<END\n{commands}\nEND", f"ip -batch - <<END\n{undo}\nEND")


def place_on_a_bond() -> Address:
    """An address of an rxe device whose bond changes its link address in a failover."""
    shell("modprobe bonding max_bonds=0")
    batch("""link add bond type bond mode active-backup fail_over_mac active miimon 100
             link add leg1 master bond type dummy
             link add leg2 master bond type dummy
             link set bond up
             address add 10.80.0.1/24 dev bond""",
          "link delete bond\nlink delete leg1\nlink delete leg2")
    eventually(lambda: read("/sys/class/net/bond/bonding/active_slave"))
    add_device("rxe5", "bond", "10.80.0.1")
    return new_place("10.80.0.1")


def fail_over(*connected: Id) -> None:
    """Make that bond fail over, which these ids must hear of."""
    eventually(lambda: not os.system("ip link set bond type bond active_slave leg2"))
    for id in connected:
        id.expect("ADDR_CHANGE")
