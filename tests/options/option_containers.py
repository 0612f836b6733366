# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Privileged ports and sysctls belong to the network namespace."""

import os

from cases import ALL, case
from cm_id import BACKLOG, RESPONSE_TIMEOUT_MS, RETRIES, Id
from network import FAR, NEAR, REFUSED, far, near
from support import (
    CLONE_NEWNET,
    CLONE_NEWUSER,
    NOBODY,
    child,
    cleanup,
    equal,
    fails,
    in_child,
    libc,
    read,
    setting,
    write,
)

UNPRIVILEGED = "/proc/sys/net/ipv4/ip_unprivileged_port_start"
SYSCTLS = {f"/proc/sys/net/{name}": value for name, value in (
    ("rdma_cm/response_timeout_ms", 4096), ("rdma_cm/retries", 15),
    ("rdma_ucm/max_backlog", 1024), ("iw_cm/default_backlog", 256))}
ANY = "0.0.0.0"


def unshare(flags: int) -> None:
    equal(libc.unshare(flags), 0)


def values() -> list[int]:
    return [int(read(path)) for path in SYSCTLS]


@case(ALL)
def anybody_may_serve_from_the_first_unprivileged_port() -> None:
    def serve() -> None:
        fails("EACCES", Id().bind, (FAR, 79))
        listener = Id().bind((FAR, 80)).listen()
        os.write(ready, b".")
        listener.request().reject(b"port 80")

    started, ready = os.pipe()
    cleanup.callback(os.close, started)
    client = Id().resolve((FAR, 80))
    with far(), setting(UNPRIVILEGED, 80), child(serve, NOBODY):
        os.close(ready)
        equal(os.read(started, 1), b".")
        with near():
            event = client.connect().expect("REJECTED", REFUSED)
    equal(event.data[:7], b"port 80")


@case("siw vhca")
def another_namespace_keeps_its_own_limit() -> None:
    with far(), setting(UNPRIVILEGED, 80), near():
        in_child(lambda: fails("EACCES", Id().bind, (NEAR, 80)), NOBODY)


@case("rxe")
def the_limit_can_be_raised() -> None:
    with setting(UNPRIVILEGED, 2000):
        in_child(lambda: fails("EACCES", Id().bind, (ANY, 1999)), NOBODY)
        in_child(lambda: Id().bind((ANY, 2000)), NOBODY)
        Id().bind((ANY, 1999))


@case("rxe")
def root_of_a_container_is_privileged_only_in_its_own_network() -> None:
    def contained() -> None:
        unshare(CLONE_NEWUSER)
        fails("EACCES", Id().bind, (ANY, 80))
        unshare(CLONE_NEWNET)
        Id().bind((ANY, 80))

    in_child(contained)


@case("rxe")
def root_of_a_container_cannot_exceed_the_backlogs_of_the_host() -> None:
    def contained() -> None:
        unshare(CLONE_NEWUSER | CLONE_NEWNET)
        for path, value in list(SYSCTLS.items())[2:]:
            fails("EINVAL", write, path, value + 1)
            write(path, value - 1)

    in_child(contained)


@case("rxe")
def a_new_namespace_starts_from_the_initial_one_and_then_is_its_own() -> None:
    def contained() -> None:
        unshare(CLONE_NEWNET)
        equal(values(), [4096, 9, 1024, 256])
        for path in SYSCTLS:
            write(path, 2)
        equal(values(), [2] * 4)
        id = Id().bind((ANY, 0)).listen(0)
        equal([id.get(option) for option in (RESPONSE_TIMEOUT_MS, RETRIES, BACKLOG)], [2] * 3)

    with setting("/proc/sys/net/rdma_cm/retries", 9):
        in_child(contained)
    equal(values(), list(SYSCTLS.values()))
