# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Users that take too much, floods, and who pays."""

import contextlib
import os
import re
import signal
import struct
from collections.abc import Iterator

from cases import ALL, IB_CM, case
from cm_id import CREATE, IWARP, PENDING, PS_TCP, PS_UDP, RESOLVE, REUSEPORT, UD, Id
from network import (
    EAGER,
    FAR,
    NEAR,
    NEAR_LINK,
    PLAIN_PEER,
    call,
    connection,
    far,
    finish,
    listener_at,
    new_place,
)
from support import (
    CLONE_NEWUSER,
    DEVICE,
    NOBODY,
    SLOWNESS,
    cleanup,
    equal,
    error_of,
    eventually,
    fails,
    in_child,
    libc,
    pack_address,
    read,
    setting,
    shell,
    until_the_end,
    write,
)

JOIN, LEAVE, WRITE_EVENT, USER_EVENT = 16, 17, 24, 18
CGROUPS, TRACING = "/sys/fs/cgroup", "/sys/kernel/debug/tracing"
RESPONSE_TIMEOUT = "/proc/sys/net/rdma_cm/response_timeout_ms"
FLOOD = 200
# One record for each user; the copy of an answer that ib_sa lends; a solicitation, of which
# there is a budget; and an iWARP request, until it is about to reach its listener's handler.
UNCHARGED = {"ucma_quota_of", "sa_query_answered", "path_answered", "budget_serve",
             "iwcm_events_post"}


def limit(name: str, value: int) -> None:
    cleanup.enter_context(setting(f"/sys/module/rdma_ucm/parameters/max_user_{name}", value))


def write_event(id: Id) -> None:
    id.tell(WRITE_EVENT, struct.pack("I4xI308x", id.handle, USER_EVENT))


def join(id: Id, host: int) -> bytes:
    return id.file.ask(JOIN, 4, lambda at: struct.pack(
        "QQ28sI", at, 1, pack_address(f"239.1.1.{host}", 0), id.handle))


@case("rxe")
def the_defaults_are_far_above_real_use() -> None:
    equal([int(read(f"/sys/module/rdma_ucm/parameters/max_user_{name}"))
           for name in ("ids", "events", "memberships")], [1 << 20, 1 << 22, 1 << 20])


@case("rxe")
def ids_count_across_files_and_only_against_their_user() -> None:
    def take_all() -> list[Id]:
        ids = [Id() for _ in range(3)]
        fails("EDQUOT", Id)
        return ids

    limit("ids", 3)
    ids = take_all()
    in_child(take_all, NOBODY)
    ids[0].destroy()
    ids[1].file.close()
    Id(), Id()
    fails("EDQUOT", Id)


@case("rxe")
def the_uids_of_a_user_namespace_count_as_its_owner() -> None:
    limit("ids", 1)
    (unshared, tell_parent), (mapped, tell_child) = os.pipe(), os.pipe()
    if not (pid := os.fork()):
        os.setuid(NOBODY)
        Id()
        libc.unshare(CLONE_NEWUSER)
        os.write(tell_parent, b".")
        os.read(mapped, 1)
        os.setuid(1)
        os._exit(error_of(Id) != "EDQUOT")
    os.read(unshared, 1)
    write(f"/proc/{pid}/uid_map", f"0 {NOBODY} 1\n1 100000 1")
    os.write(tell_child, b".")
    equal(os.waitpid(pid, 0)[1], 0)


@case(IB_CM)
def a_request_waits_until_its_listener_may_have_another_id() -> None:
    place = new_place()
    listener, spare = listener_at(place), Id()
    limit("ids", 3)
    client = call(place, EAGER)
    eventually(lambda: "user-limit" in os.popen(
        ("nsenter --net=/run/netns/far " if DEVICE == "vhca" else "") +
        f"hawser why port {place[1]}").read())
    assert not listener.has_event()
    spare.destroy()
    finish(client, listener.request())


@case("rxe")
def unread_events_stop_the_commands_that_make_more() -> None:
    limit("events", 3)
    id, other = Id(), Id()
    for _ in range(2):
        write_event(id)
    other.tell(RESOLVE, other.target((PLAIN_PEER, 7), 1))
    eventually(other.has_event)
    fails("EDQUOT", write_event, id)
    fails("EDQUOT", other.tell, RESOLVE, other.target((FAR, 7)))
    id.expect("USER")
    write_event(id)
    id.destroy()
    other.event()
    other.resolve((FAR, 7))


@case(ALL)
def no_outcome_is_lost_to_the_limit_on_events() -> None:
    place = new_place()
    listener, client = listener_at(place), Id().resolve(place)
    limit("events", 0)
    finish(client.connect(), listener.request())


@case("rxe")
def a_restless_neighbour_cannot_fill_the_queue() -> None:
    id, witness = Id().resolve(("10.77.0.9", 7)), Id().resolve(("10.77.0.9", 7))
    limit("events", 2)
    for n in 1, 2, 3, 4, 5, 6:
        shell(f"ip neighbour replace 10.77.0.9 dev {NEAR_LINK} lladdr 02:00:00:00:00:0{n}")
        assert witness.event()
    shell(f"ip neighbour replace 10.77.0.9 dev {NEAR_LINK} lladdr 02:00:00:00:00:09")
    assert 2 <= len(list(iter(lambda: id.event(0), None))) <= 3


@case(IB_CM)
def memberships_count_across_ids() -> None:
    limit("memberships", 2)
    first, second = (Id(ps=PS_UDP, qp_type=UD).bind((NEAR, 0)) for _ in range(2))
    handle = join(first, 1)
    fails("EADDRINUSE", join, first, 1)
    join(second, 1)
    fails("EDQUOT", join, second, 2)
    first.file.ask(LEAVE, 4, lambda at: struct.pack("Q4s4x", at, handle))
    join(second, 2)
    second.destroy()
    join(first, 1), join(first, 2)


@case(IB_CM)
def a_request_that_changes_listeners_is_counted_once() -> None:
    place = new_place()
    first = listener_at(place, Id, {REUSEPORT: 1})
    client = call(place)
    eventually(first.has_event)
    heir = listener_at(place, Id, {REUSEPORT: 1})
    first.destroy()
    finish(client, heir.request())
    limit("events", 1)
    write_event(heir)
    fails("EDQUOT", write_event, heir)


@contextlib.contextmanager
def in_cgroup(name: str) -> Iterator[str]:
    path = f"{CGROUPS}/{name}"
    os.mkdir(path)
    cleanup.callback(os.rmdir, path)
    write(f"{path}/cgroup.procs", 0)
    try:
        yield path
    finally:
        write(f"{CGROUPS}/cgroup.procs", 0)


def slab_bytes(cgroup: str) -> int:
    found = re.search(r"^slab (\d+)", read(f"{cgroup}/memory.stat"), re.MULTILINE)
    assert found
    return int(found[1])


def flood(place: tuple[str, int], count: int) -> None:
    """From one file, as thousands of files would be slow to open."""
    file = Id().file
    # Repeats that come faster than a slow guest can drop them would swamp ib_cm's one queue.
    with setting(RESPONSE_TIMEOUT, int(read(RESPONSE_TIMEOUT)) * SLOWNESS):
        for _ in range(count):
            handle = file.ask(CREATE, 4, lambda at: struct.pack("QQH6x", 1, at, PS_TCP))
            Id(adopt=(file, int.from_bytes(handle, "little"))).resolve(place).connect()


@case(IB_CM)
def requests_are_charged_to_the_listener() -> None:
    place = new_place()
    with in_cgroup("server") as cgroup:
        listener = listener_at(place, backlog=FLOOD)
    flood(place, FLOOD)
    eventually(lambda: listener.get(PENDING) == FLOOD)
    # The id alone is larger than all that the character device adds to it.
    size = int(read("/sys/kernel/slab/cma_id/object_size"))
    eventually(lambda: slab_bytes(cgroup) >= FLOOD * size)


@case(IB_CM)
def a_full_cgroup_drops_requests_and_kills_nobody() -> None:
    place = new_place()
    with in_cgroup("server") as cgroup:
        listener = listener_at(place, backlog=FLOOD)
    # The first takes back what was charged in advance.
    for limit in "0", "max":
        write(f"{cgroup}/memory.high", limit)
    write(f"{cgroup}/memory.max", read(f"{cgroup}/memory.current"))
    flood(place, FLOOD)
    other = new_place()
    connection(Id(), listener_at(other), other)
    assert listener.get(PENDING) < FLOOD
    assert "oom 0" in read(f"{cgroup}/memory.events")


@case(ALL)
def a_flood_fills_one_backlog_and_no_more() -> None:
    place, other = new_place(), new_place()
    victim, neighbour = listener_at(place, backlog=4), listener_at(other)
    flood(place, 20 if IWARP else FLOOD)
    connection(Id(), neighbour, other)
    equal(victim.get(PENDING), 4)
    with far():
        equal(os.popen(f"hawser list state requested port {place[1]}").read().count("requested"), 4)


@case(ALL)
def all_that_an_id_allocates_is_charged() -> None:
    events = f"{TRACING}/instances/charges"
    os.mkdir(events)
    cleanup.callback(os.rmdir, events)
    write(f"{events}/options/stacktrace", 1)
    for name in "kmalloc", "kmem_cache_alloc":
        write(f"{events}/events/kmem/{name}/filter", "call_site >= 0xffffffffa0000000")
        write(f"{events}/events/kmem/{name}/enable", 1)
    shell(f"ip neighbour flush dev {NEAR_LINK}")
    place = new_place()
    connection(Id(), listener_at(("0.0.0.0", place[1])), place)
    fails("EADDRNOTAVAIL", Id().bind, (PLAIN_PEER, place[1]))
    write(f"{events}/tracing_on", 0)
    with open(f"{events}/trace") as trace:
        # Where the compiler has not inlined kzalloc(), the site is its caller in the stack trace.
        sites = re.sub(r"call_site=kzalloc\S*(.*\n)(?:.*\n)+? => kzalloc.*\n => ([\w.]+)",
                       r"call_site=\2\1", trace.read())
    ours = re.findall(r"call_site=([\w.]+)\S* \[(?:rdma_cm|iw_cm|rdma_ucm|hawser_addr)\]"
                      r".* accounted=(\w+)", sites)
    assert len(ours) > 10, ours
    equal({site for site, charged in ours if charged != "true"} - UNCHARGED, set())


@case("rxe siw")
def a_stopped_process_does_not_hold_up_a_device() -> None:
    until_the_end("ip link add spare up type dummy && ip address add 10.91.0.1/24 dev spare",
                  "ip link delete spare")
    shell(f"rdma link add {DEVICE}9 type {DEVICE} netdev spare")
    eventually(lambda: not error_of(Id().bind, ("10.91.0.1", 0)))
    if not (pid := os.fork()):
        Id().bind(("10.91.0.1", 7)).listen()
        Id().resolve(("10.91.0.1", 7))
        os.kill(os.getpid(), signal.SIGSTOP)
        os._exit(0)
    cleanup.callback(os.waitpid, pid, 0)
    cleanup.callback(os.kill, pid, signal.SIGKILL)
    assert os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1])
    shell(f"rdma link delete {DEVICE}9")
