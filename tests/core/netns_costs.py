# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a network namespace costs, counted by the kernel's tracer."""

import os
import select
import subprocess

from cases import case
from cm_id import Id
from support import (
    CLONE_NEWNET,
    cleanup,
    equal,
    eventually,
    fails,
    libc,
    namespace,
    read,
    setting,
    write,
)

TRACING = "/sys/kernel/tracing"
NAMESPACES = 20


def traced(event: str, action) -> list[str]:
    """The tracer's lines for this event, from any task, while the action runs."""
    write(f"{TRACING}/trace", "")
    with setting(f"{TRACING}/events/{event}/enable", 1):
        action()
    return [line for line in read(f"{TRACING}/trace").splitlines() if not line.startswith("#")]


def make_a_failure_and_an_event() -> None:
    id = Id()
    fails("EINVAL", id.resolve_route)
    id.resolve_address(("127.0.0.1", 7))
    id.close()


def in_the_watched_namespace() -> None:
    with namespace("watched"):
        make_a_failure_and_an_event()


@case()
def a_watcher_makes_no_other_namespace_build_messages() -> None:
    with namespace("watched"):
        watcher = cleanup.enter_context(subprocess.Popen(["hawser", "watch"],
                                                         stdout=subprocess.PIPE))
    cleanup.callback(watcher.kill)

    def is_watching() -> bool:
        in_the_watched_namespace()
        return bool(select.select([watcher.stdout], [], [], 0.2)[0])

    eventually(is_watching)

    # Every message of generic netlink starts with this call.
    write(f"{TRACING}/kprobe_events", "p:built genlmsg_put")
    cleanup.callback(write, f"{TRACING}/kprobe_events", "")
    assert len(traced("kprobes/built", in_the_watched_namespace)) >= 2, "the probe sees nothing"
    equal(traced("kprobes/built", make_a_failure_and_an_event), [])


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
