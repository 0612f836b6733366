# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The limits of our ib_cm that take thousands of messages or a minute to reach."""

import errno
import os
import re
import struct
import subprocess
import time

import torture_bare as bare
from cases import Skip, case
from roce_hosts import DREP, DREQ, MRA, REJ, REP, REQ, RTU, Connection, Host
from support import cleanup, equal, eventually, fails, read, until_the_end
from torture_bare import SERVICES, Bare
from torture_hosts import (
    DISPATCHED,
    ask,
    counter,
    flood,
    new_device,
    overflow,
    paced,
    sick_host,
    strays,
)

OF_HOST, WAITING, FIRSTS, QUEUED = 8192, 16384, 4096, 16384
UNHEARD, COPIES = 64, 4096
# 2.4 hours, as an exponent, and the most that a peer can impose.
FOR_EVER, LONGEST_SECONDS = 31, 65.5

before_each = new_device


def stalled_listeners(count: int) -> Bare:
    """A request that is refused for want of memory gets no answer, which would only take time."""
    ids = Bare("rxe0").set(bare.VERDICT, errno.ENOMEM).set(bare.STALL, 1)
    for service in range(count):
        ids.listen(service, service)
    return ids


@case()
def a_listener_keeps_8192_requests_of_a_host_and_16384_in_all_and_4096_first_ones() -> None:
    ids, first, second, router = stalled_listeners(1), Host(), Host(), Host()
    until_the_end(f"ip route add 10.99.0.0/16 via {router.ip}", "ip route delete 10.99.0.0/16")

    def from_afar(number: int) -> None:
        router.ip = f"10.99.{number >> 7}.{number & 127 | 128}"
        ask(router)

    # The first's answer comes by the same handle, so its requests have all reached the listener.
    flood(first, DISPATCHED + OF_HOST, first)
    equal(overflow(), 0)
    flood(first, 1, first)
    equal(overflow(), 1)
    flood(second, OF_HOST - 1, second)
    third = Host()
    flood(third, 1, third)
    equal(overflow(), 1)
    flood(third, 1, third)
    equal(overflow(), 2)
    paced(map(from_afar, range(FIRSTS + 1)), first)
    eventually(lambda: overflow() > 2)
    equal(ids.count(bare.REQUESTS), DISPATCHED)

    ids.set(bare.STALL, 0)
    admitted = DISPATCHED + WAITING + FIRSTS
    eventually(lambda: ids.count(bare.REQUESTS) + overflow() == admitted + 3)
    equal(overflow(), 3)
    ask(first)
    eventually(lambda: ids.count(bare.REQUESTS) == admitted + 1)


@case()
def a_peer_has_16384_first_sends_queued() -> None:
    def request_and_reject() -> None:
        ids.call(bare.REQ, dgid=target, timeout=FOR_EVER)
        ids.call(bare.REJ, 0, 4)

    ids, sick = Bare("rxe0"), sick_host()
    target, failed = bare.gid(sick.ip), counter("cm_drops/send_failed")
    sick.sync()
    ids.set(bare.FAULT, bare.HANDLES_WAIT).call(bare.CREATE)
    for _ in range(QUEUED // 2):
        request_and_reject()
    equal(overflow(), 0)
    # A REQ is repeated, so only the REJ's caller is told.
    fails("ENOBUFS", request_and_reject)
    equal(overflow(), 2)
    Host().sync()

    ids.set(bare.FAULT, bare.HANDLES_FAIL)
    eventually(lambda: failed() == QUEUED)
    ids.set(bare.FAULT, bare.HEALTHY)
    request_and_reject()
    equal([sick.receive().kind, sick.receive().kind], [REQ, REJ])


def all_workers_stalled() -> tuple[Bare, Host, int]:
    """Also returns how many requests it took. The guest has one processor."""
    most = Bare("rxe0").count(bare.MOST_HANDLERS)
    if most > 512:
        raise Skip(f"it would take {most} threads")
    services = most // DISPATCHED + 1
    ids, host = stalled_listeners(services), Host()
    paced((ask(host, n % services) for n in range(services * DISPATCHED)), host)
    eventually(lambda: ids.count(bare.REQUESTS) >= most)
    return ids, host, services * DISPATCHED


@case()
def as_many_handlers_of_requests_run_as_a_workqueue_allows() -> None:
    ids, host, asked = all_workers_stalled()
    # Other events have workers of their own.
    other = Bare("rxe0").request(0, host.ip, timeout=8, retries=0)
    eventually(lambda: other.count(bare.LAST_ERROR))
    equal(ids.count(bare.REQUESTS), ids.count(bare.MOST_HANDLERS))
    ids.set(bare.STALL, 0)
    eventually(lambda: ids.count(bare.REQUESTS) == asked)


@case()
def a_port_keeps_64_requests_that_nobody_heard_until_they_are_recorded() -> None:
    def recorded() -> int:
        found = re.search(r"^reason no-listener \S+ (\d+)", os.popen("hawser stats").read(),
                          re.MULTILINE)
        return int(found[1]) if found else 0

    before, (ids, host, _) = recorded(), all_workers_stalled()
    for _ in range(UNHEARD + 5):
        Connection(host).request(7).host.expect(REJ)
    equal((counter("cm_drops/no_listener")(), recorded()), (UNHEARD + 5, before))
    ids.set(bare.STALL, 0)
    eventually(lambda: recorded() >= before + UNHEARD)
    equal(recorded(), before + UNHEARD)


@case()
def a_watcher_is_told_of_the_copies_beyond_4096_that_found_no_room() -> None:
    watcher = subprocess.Popen("exec hawser watch messages >/run/shown 2>/run/lost", shell=True)
    cleanup.enter_context(watcher)
    cleanup.callback(watcher.kill)
    prober = Host()
    eventually(lambda: prober.sync() or os.path.exists("/run/shown") and read("/run/shown"))

    ids, host, _ = all_workers_stalled()
    strays(host, RTU, range(COPIES // 2), prober)
    equal(read("/run/shown").count(" RTU "), 0)
    ids.set(bare.STALL, 0)
    eventually(lambda: prober.sync() or "were lost" in read("/run/lost"))
    # Each is copied as received, and as dropped. The answers to the prober took some room.
    assert 0 < read("/run/shown").count(" RTU ") < COPIES


def patiently(connection: Connection) -> Connection:
    """Send a REQ in which each timeout is as long as it can be."""
    req = bytearray(connection.req(service_id=SERVICES))
    for offset in 43, 47, 95:
        req[offset] |= FOR_EVER << 3
    connection.host.send(REQ, bytes(req))
    return connection


@case()
def no_peer_can_impose_a_long_wait() -> None:
    """The waits run side by side."""
    def answered(slot: int) -> Connection:
        connection = patiently(Connection(Host()))
        ids.reaches(slot, "REQ_RCVD").call(bare.REP, slot)
        connection.take_rep()
        return connection

    ids = Bare("rxe0").listen()
    silent, ended, orphan = answered(1), answered(2), answered(3)
    asked = Connection(Host())
    ids.request(4, asked.host.ip, timeout=24)
    asked.take_req()
    rejected = patiently(Connection(Host()))
    ids.reaches(5, "REQ_RCVD").call(bare.DESTROY, 5)
    rejected.host.expect(REJ)
    for slot, connection in (2, ended), (3, orphan):
        connection.host.send(RTU, connection.ids())
        ids.reaches(slot, "ESTABLISHED").call(bare.DREQ, slot)
    ids.call(bare.DESTROY, 3)

    start = time.monotonic()
    asked.host.send(MRA, asked.ids() + struct.pack("BB", 0, FOR_EVER << 3))
    ended.host.send(DREP, ended.ids())
    ids.reaches(2, "TIMEWAIT")

    # The orphan's connection would repeat once in that time, and the REJ be kept for two.
    for _ in range(5):
        orphan.host.expect(DREQ)
    patiently(rejected)
    ids.reaches(3, "REQ_RCVD")
    silent.host.expect(REP)
    asked.host.expect(REQ)
    ids.reaches(2, "IDLE")
    assert time.monotonic() - start >= LONGEST_SECONDS
