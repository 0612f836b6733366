# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The network of lib-options.sh, and the steps that the cases share.

Clients are at NEAR and servers at FAR, each with a device of its own. FAR is in the namespace
"far", except on rxe, which works only in the initial one. "plain" has no RDMA device.
"""

import contextlib
import errno
import itertools
import os
import sys
from collections.abc import Callable, Iterator

from iwarp_support import cleanup, equal, error_of, namespace
from option_id import (
    IWARP,
    PACKET_LIFETIME,
    RESPONSE_TIMEOUT_MS,
    Address,
    Id,
    KernelId,
    Options,
)

DEVICE = os.environ["DEVICE"]
SLOWNESS = int(os.environ["SLOWNESS"])
ALL, IB_CM = "rxe siw vhca", "rxe vhca"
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
NOBODY = 65534

Case = Callable[..., None]
CASES: list[tuple[str, Case, tuple[type[Id], ...]]] = []
ports = itertools.count(7500)


def case(devices: str) -> Callable[[Case], Case]:
    """Register a case. One that takes a class runs for a program and for a kernel consumer."""
    def register(function: Case) -> Case:
        name = function.__name__.replace("_", " ")
        if DEVICE not in devices.split():
            return function
        if function.__code__.co_argcount:
            CASES.append((f"{name} (user)", function, (Id,)))
            CASES.append((f"{name} (kernel)", function, (KernelId,)))
        else:
            CASES.append((name, function, ()))
        return function
    return register


def near() -> contextlib.AbstractContextManager[None]:
    return namespace("near")


def far() -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext() if DEVICE == "rxe" else namespace("far")


def fails(name: str, call: Callable[..., object], *arguments: object) -> None:
    got = error_of(call, *arguments)
    equal(got and errno.errorcode[getattr(errno, got)], errno.errorcode[getattr(errno, name)])


def shell(command: str) -> None:
    equal(os.system(command), 0)


def until_the_end(command: str, undo: str) -> None:
    shell(command)
    cleanup.callback(shell, undo)


@contextlib.contextmanager
def child(function: Callable[[], object], uid: int = 0) -> Iterator[None]:
    """Run it meanwhile in another process, whose ids end with it."""
    pid = os.fork()
    if not pid:
        try:
            os.setuid(uid)
            function()
            os._exit(0)
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
            os._exit(1)
    try:
        yield
    finally:
        status = os.waitpid(pid, 0)[1]
    equal(status, 0)


def in_child(function: Callable[[], object], uid: int = 0) -> None:
    with child(function, uid):
        pass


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
