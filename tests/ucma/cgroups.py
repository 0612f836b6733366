# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A memory cgroup at its limit delays nobody else, loses no event, and keeps its server."""

import contextlib
import errno
import glob
import os
import re
import struct
import subprocess

from cases import ALL, case
from cm_id import CREATE, PS_TCP, Id
from network import EAGER, call, connection, listener_at, new_place
from support import cleanup, equal, eventually, in_child, read, setting, write

ROOT, TRACE = "/sys/fs/cgroup", "/sys/kernel/debug/tracing/instances/reclaim"
MULTIGEN_LRU = "/sys/kernel/mm/lru_gen/enabled"
KB, MB = 1 << 10, 1 << 20
CROWD, CROWD_LIMIT = int(os.environ.get("CROWD", "1500")), os.environ.get("CROWD_LIMIT", "2M")


def new_cgroup(name, parent=ROOT):
    write(f"{parent}/cgroup.subtree_control", "+memory")
    os.mkdir(path := f"{parent}/{name}")
    cleanup.callback(os.rmdir, path)
    return path


@contextlib.contextmanager
def inside(cgroup):
    write(f"{cgroup}/cgroup.procs", 0)
    try:
        yield
    finally:
        write(f"{ROOT}/cgroup.procs", 0)


def usage(cgroup):
    return int(read(f"{cgroup}/memory.current"))


def count(cgroup, event):
    return int(re.search(rf"^{event} (\d+)", read(f"{cgroup}/memory.events"), re.MULTILINE)[1])


def refusals():
    found = re.search(r"^reason cgroup-full \S+ (\d+)", os.popen("hawser stats").read(),
                      re.MULTILINE)
    return int(found[1]) if found else 0


def start(cgroup, *arguments):
    """Run ucma_tenant in the cgroup until the end of the case."""
    script = f'echo 0 >{cgroup}/cgroup.procs && exec ucma_tenant "$@"'
    return cleanup.enter_context(subprocess.Popen(
        ["/bin/sh", "-c", script, "sh", *map(str, arguments)],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE))


def ready(tenant):
    equal(tenant.stdout.readline(), b"ready\n")
    return tenant


def another_listener_is_served():
    place = new_place()
    connection(Id(), listener_at(place), place)


@contextlib.contextmanager
def no_reclaim_by(pattern, stacks=False):
    """The pattern matches no task, or call stack, that reclaims for a cgroup meanwhile."""
    os.mkdir(TRACE)
    try:
        write(f"{TRACE}/options/stacktrace", int(stacks))
        write(f"{TRACE}/events/vmscan/mm_vmscan_memcg_reclaim_begin/enable", 1)
        yield
        write(f"{TRACE}/tracing_on", 0)
        with open(f"{TRACE}/trace") as trace:
            equal(len(re.findall(pattern, trace.read())), 0)
    finally:
        os.rmdir(TRACE)


def fill_with_page_cache(cgroup):
    """The compiler proper is a file of many megabytes that nothing in the guest has mapped."""
    path = max(glob.glob("/usr/lib*/gcc/*/*/cc1"))
    with open(path, "rb", buffering=0) as file, inside(cgroup):
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        for _ in range(6 * MB // (32 * KB)):
            file.read(32 * KB)


def shrink_to_fit(cgroup):
    write(f"{cgroup}/memory.max", usage(cgroup))


@case("rxe")
def a_throttled_listener_delays_no_other():
    cgroup, place, before = new_cgroup("throttled"), new_place(), refusals()
    with inside(cgroup):
        listener_at(place, backlog=1024)
    write(f"{cgroup}/memory.high", 0)
    with no_reclaim_by("kworker"):
        ready(start(ROOT, "call", *place, 400))
        another_listener_is_served()
    assert refusals() > before


@case("rxe")
def no_event_is_lost_to_a_full_cgroup():
    cgroup, place = new_cgroup("full"), new_place()
    file, clients = Id().file, []
    for _ in range(150):
        with inside(cgroup):
            handle = file.ask(CREATE, 4, lambda at: struct.pack("QQH6x", 1, at, PS_TCP))
        clients.append(Id(adopt=(file, int.from_bytes(handle, "little"))).resolve(place))
    ready(start(ROOT, "serve", *place))
    # Lowering memory.high takes back what each processor has charged in advance.
    with setting(f"{cgroup}/memory.high", 0):
        shrink_to_fit(cgroup)
    with no_reclaim_by("kworker"):
        for client in clients:
            client.connect()
        eventually(lambda: count(cgroup, "max"))
        for client in clients:
            client.expect("CONNECT_RESPONSE")
    equal(count(cgroup, "oom"), 0)


@case("rxe")
def a_crowd_does_not_kill_a_small_server():
    cgroup, place, before = new_cgroup("small"), new_place(), refusals()
    write(f"{cgroup}/memory.max", CROWD_LIMIT)
    server = ready(start(cgroup, "serve", *place))
    with no_reclaim_by("kworker"):
        ready(start(ROOT, "call", *place, CROWD))
        another_listener_is_served()
        accepted = server.communicate()[0]
        equal((server.returncode, count(cgroup, "oom")), (0, 0))
    print(f"# accepted {int(accepted)} of {CROWD} within {CROWD_LIMIT}")
    assert int(accepted) > CROWD // 8 and refusals() > before


def serves_despite_page_cache(limited, servers, readers):
    place, before = new_place(), refusals()
    write(f"{limited}/memory.max", 4 * MB)
    with inside(servers):
        listener = listener_at(place)
    fill_with_page_cache(readers)
    shrink_to_fit(limited)
    assert usage(limited) > 2 * MB
    with no_reclaim_by("kworker"):
        for _ in range(4):
            connection(Id(), listener, place)
    equal(refusals(), before)


@case(ALL)
def page_cache_is_room():
    cgroup = new_cgroup("cached")
    serves_despite_page_cache(cgroup, cgroup, cgroup)


@case(ALL)
def page_cache_of_a_sibling_is_room_on_the_classic_lru():
    if os.path.exists(MULTIGEN_LRU):
        cleanup.enter_context(setting(MULTIGEN_LRU, "n"))
    pod = new_cgroup("pod")
    serves_despite_page_cache(pod, new_cgroup("server", pod), new_cgroup("reader", pod))


@case("rxe")
def a_server_reclaims_page_cache_for_its_requests():
    cgroup, place, before = new_cgroup("busy"), new_place(), refusals()
    server = ready(start(cgroup, "serve", *place))
    fill_with_page_cache(cgroup)
    shrink_to_fit(cgroup)
    limit = int(read(f"{cgroup}/memory.max"))
    with no_reclaim_by("kworker"):
        ready(start(ROOT, "call", *place, 300))
        call(place, EAGER).expect("CONNECT_RESPONSE")
    assert usage(cgroup) <= limit + 128 * KB, (usage(cgroup), limit)
    equal((refusals(), server.poll()), (before, None))


@case("rxe")
def an_idle_server_reclaims_dentries():
    def look_for_absent_files():
        with inside(cgroup):
            for n in range(5000):
                os.access(f"/sys/{n:0250}", os.F_OK)

    cgroup, place, before = new_cgroup("dentries"), new_place(), refusals()
    ready(start(cgroup, "serve", *place))
    in_child(look_for_absent_files)
    assert usage(cgroup) > 2 * MB
    shrink_to_fit(cgroup)
    with no_reclaim_by("kworker"):
        call(place, EAGER).expect("CONNECT_RESPONSE")
    assert refusals() > before


@case("rxe")
def a_program_reclaims_outside_the_locks_of_its_id():
    cgroup = new_cgroup("hoard")
    write(f"{cgroup}/memory.max", MB)
    with no_reclaim_by("ucma_cmd_write_event", stacks=True):
        status = start(cgroup, "hoard").wait()
    equal(status, errno.ENOMEM)
    assert int(read(f"{cgroup}/memory.peak")) <= MB + 128 * KB
