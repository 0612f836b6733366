# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a network namespace costs, counted by the kernel's tracer."""

import os
import socket
import struct
import time

from cases import Skip, case
from cm_id import Id
from support import (
    CLONE_NEWNET,
    cleanup,
    equal,
    error_of,
    fails,
    libc,
    namespace,
    read,
    setting,
    write,
)

TRACING = "/sys/kernel/tracing"
NAMESPACES, MESSAGES = 20, 30
NETLINK_GENERIC, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP = 16, 270, 1
GENL_ID_CTRL, CTRL_CMD_GETFAMILY = 16, 3
CTRL_ATTR_FAMILY_NAME, CTRL_ATTR_MCAST_GROUPS, CTRL_ATTR_MCAST_GRP_ID = 2, 7, 2


def traced(event: str, action) -> list[str]:
    """The tracer's lines for this event, from any task, while the action runs."""
    write(f"{TRACING}/trace", "")
    with setting(f"{TRACING}/events/{event}/enable", 1):
        action()
    return [line for line in read(f"{TRACING}/trace").splitlines() if not line.startswith("#")]


def attributes(raw: bytes) -> dict[int, bytes]:
    found = {}
    while raw:
        size, kind = struct.unpack_from("HH", raw)
        found[kind], raw = raw[4:size], raw[(size + 3) & ~3:]
    return found


def watch() -> socket.socket:
    """Join the multicast group as "hawser watch" does, but be in it on return."""
    sock = cleanup.enter_context(socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC))
    sock.send(struct.pack("IHH8xBB2xHH8s", 32, GENL_ID_CTRL, 1, CTRL_CMD_GETFAMILY, 1, 12,
                          CTRL_ATTR_FAMILY_NAME, b"hawser"))
    groups = attributes(attributes(sock.recv(65536)[20:])[CTRL_ATTR_MCAST_GROUPS]).values()
    [group] = [group for group in groups if b"monitor\0" in group]
    sock.setsockopt(SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, attributes(group)[CTRL_ATTR_MCAST_GRP_ID])
    sock.setblocking(False)
    return sock


def received(watcher: socket.socket) -> int:
    count = 0
    while not error_of(watcher.recv, 65536):
        count += 1
    return count


def cause_messages() -> None:
    """Cause MESSAGES things that a watcher is told of: failures and events in turn."""
    for _ in range(MESSAGES // 2):
        id = Id()
        fails("EINVAL", id.resolve_route)
        id.resolve_address(("127.0.0.1", 7)).close()


@case()
def a_watcher_makes_no_other_namespace_build_messages() -> None:
    """Netlink cannot say which namespace has a listener, so each finds out once a second."""
    if os.environ["KERNEL"] == "6.1":
        raise Skip("this kernel does not tell a netlink family that a socket has joined")
    # Every message of generic netlink starts with this call.
    write(f"{TRACING}/kprobe_events", "p:built genlmsg_put")
    cleanup.callback(write, f"{TRACING}/kprobe_events", "")
    with namespace("watched"):
        watcher = watch()
        equal(len(traced("kprobes/built", cause_messages)), MESSAGES)
    equal(received(watcher), MESSAGES)

    # For a second after anybody joins, every namespace must assume that it is watched.
    time.sleep(2)
    start = time.monotonic()
    built = len(traced("kprobes/built", cause_messages))
    assert built <= time.monotonic() - start + 2, f"{built} messages were built for nobody"
    equal(received(watcher), 0)


@case()
def a_watcher_misses_nothing_where_there_was_none_a_moment_ago() -> None:
    with namespace("watched"):
        watch()
    time.sleep(2)
    cause_messages()
    watcher = watch()
    cause_messages()
    equal(received(watcher), MESSAGES)


@case()
def a_namespace_with_an_id_takes_no_memory_on_each_cpu() -> None:
    """Percpu in /proc/meminfo moves by whole pages of a shared pool; the tracer is exact."""
    homes = []

    def make_namespaces() -> None:
        with namespace("watched"):
            for _ in range(NAMESPACES):
                equal(libc.unshare(CLONE_NEWNET), 0)
                homes.append(cleanup.enter_context(open("/proc/thread-self/ns/net")))

    def use_each() -> None:
        with namespace("watched"):
            for home in homes:
                equal(libc.setns(home.fileno(), CLONE_NEWNET), 0)
                fails("EINVAL", Id().bind(("0.0.0.0", 0)).resolve_route)

    allocations = traced("percpu/percpu_alloc_percpu", make_namespaces)
    assert len(allocations) >= NAMESPACES, "the tracer sees nothing"
    equal([line for line in allocations if "[rdma_" in line or "[iw_cm]" in line], [])
    equal([line for line in traced("percpu/percpu_alloc_percpu", use_each)
           if f"-{os.getpid()} " in line][:1], [])
