# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The limits of our ib_cm that are soon reached, and adapters that are stuck or broken."""

import errno
import time

import torture_bare as bare
from cases import case
from network import batch
from roce_hosts import DREP, DREQ, REJ, REQ, Connection, Host
from support import equal, eventually, read, shell, write
from torture_bare import SERVICES, Bare
from torture_hosts import (
    ask,
    connected,
    counter,
    flood,
    new_device,
    overflow,
    sick_host,
    strays,
)

POSTED, OPTIONAL, PARKED, PARKED_ON_DEVICE, MOST = 16, 1024, 1024, 16384, 65536
GENERAL_ERR, RESP_TIMEOUT_ERR = 21, 20
# A repeat every 64 ms.
QUICK = 14

before_each = new_device


def refusing_listener() -> Bare:
    return Bare("rxe0").listen().set(bare.VERDICT, errno.EPERM)


@case()
def a_peer_has_16_sends_posted_and_1024_answers_queued() -> None:
    ids, sick, healthy = Bare("rxe0").set(bare.FAULT, bare.SENDS_WAIT), sick_host(), Host()
    strays(sick, DREQ, range(POSTED + 1), healthy)
    eventually(lambda: ids.count(bare.WAITING) == POSTED)
    strays(sick, DREQ, range(POSTED + 1, POSTED + OPTIONAL), healthy)
    equal((ids.count(bare.WAITING), overflow()), (POSTED, 0))
    strays(sick, DREQ, [0], healthy)
    equal(overflow(), 1)

    ids.set(bare.FAULT, bare.HEALTHY)
    equal([sick.expect(DREP).receiver for _ in range(POSTED + OPTIONAL)],
          list(range(POSTED + OPTIONAL)))
    equal(sick.sync(), [])


@case()
def at_most_1024_requests_wait_for_a_peers_handle_and_hold_up_no_other() -> None:
    # Refused for want of memory, a request gets no answer, which would only take time.
    ids = Bare("rxe0").listen().set(bare.VERDICT, errno.ENOMEM).set(bare.FAULT, bare.HANDLES_WAIT)
    sick, healthy = sick_host(), Host()
    flood(sick, PARKED, healthy)
    eventually(lambda: ids.count(bare.WAITING) == 1)
    equal(overflow(), 0)
    flood(sick, 1, healthy)
    equal(overflow(), 1)
    ask(healthy)
    eventually(lambda: ids.count(bare.REQUESTS) == 1)

    ids.set(bare.FAULT, bare.HEALTHY)
    eventually(lambda: ids.count(bare.REQUESTS) == 1 + PARKED)
    ask(sick)
    eventually(lambda: ids.count(bare.REQUESTS) == 2 + PARKED)


@case()
def beyond_16384_on_a_device_only_each_peers_first_request_waits() -> None:
    ids = refusing_listener().set(bare.FAULT, bare.HANDLES_WAIT)
    first, second, healthy = sick_host(), sick_host(), Host()
    ids.call(bare.BALLAST, bare.PARKED, PARKED_ON_DEVICE - 3)
    flood(first, 4, healthy)
    equal(overflow(), 1)
    flood(second, 2, healthy)
    equal(overflow(), 2)

    ids.set(bare.FAULT, bare.HEALTHY)
    eventually(lambda: ids.count(bare.REQUESTS) == 4)
    ids.set(bare.FAULT, bare.HANDLES_WAIT)
    flood(sick_host(), 3, healthy)
    equal(overflow(), 2)


@case()
def others_can_give_a_device_65536_peers_and_cannot_shut_out_our_requests() -> None:
    ids, known, leaving, new = Bare("rxe0").listen(), Host(), Host(), Host()
    ids.call(bare.BALLAST, bare.PEERS, MOST - 2)
    for slot, host in enumerate((known, leaving), 1):
        ask(host)
        ids.reaches(slot, "REQ_RCVD")
    refused = ask(new)
    strays(new, DREQ, [1], known)
    ask(known)
    ids.reaches(3, "REQ_RCVD")
    equal(overflow(), 2)

    ids.request(4, new.ip)
    new.expect(REQ)
    for slot in 2, 4:
        ids.call(bare.DESTROY, slot)
    eventually(lambda: refused.request(service_id=SERVICES) and ids.state(2))


@case()
def a_device_remembers_65536_requests() -> None:
    def is_remembered(connection: Connection) -> bool:
        before = ids.count(bare.REQUESTS)
        connection.request(service_id=SERVICES).host.expect(REJ)
        return ids.count(bare.REQUESTS) == before

    ids, host = refusing_listener(), Host()
    ids.call(bare.BALLAST, bare.LINGERING_REQ, MOST - 1)
    last, beyond = Connection(host), Connection(host)
    equal([is_remembered(each) for each in (last, beyond, last, beyond)],
          [False, False, True, False])
    ids.call(bare.BALLAST, bare.LINGERING_REQ, MOST - 2)
    equal([is_remembered(beyond), is_remembered(beyond)], [False, True])


@case()
def a_device_repeats_the_DREQs_of_65536_destroyed_ids() -> None:
    ids, hosts = Bare("rxe0"), [Host(), Host(), Host()]
    last, _, _ = (connected(ids, slot, host, timeout=18) for slot, host in enumerate(hosts))
    ids.call(bare.BALLAST, bare.LINGERING_DREQ, MOST - 1)
    for slot in 0, 1:
        ids.call(bare.DESTROY, slot)
    tid = [hosts[0].expect(DREQ) for _ in range(3)][0].tid
    hosts[1].expect(DREQ)
    equal(hosts[1].sync(), [])

    hosts[0].send(DREP, last.ids(), tid)
    hosts[0].sync()
    ids.call(bare.DESTROY, 2)
    equal(hosts[2].expect(DREQ), hosts[2].expect(DREQ))


def fails_with_the_devices_error(fault: int) -> None:
    ids, sick, failed = Bare("rxe0"), sick_host(), counter("cm_drops/send_failed")
    # The neighbour must be known before the repeats are used up.
    sick.sync()
    ids.set(bare.FAULT, fault)
    ids.request(0, sick.ip, timeout=QUICK, retries=2)
    eventually(lambda: failed() == 3 and ids.count(bare.LAST_ERROR))
    # On a stalled machine, no failure may have been known when the time ran out.
    eventually(lambda: ids.count(bare.LAST_ERROR) == GENERAL_ERR or
               ids.reaches(0, "IDLE").call(bare.REQ, dgid=bare.gid(sick.ip), timeout=QUICK))
    Host().sync()

    ids.reaches(0, "IDLE").set(bare.FAULT, bare.HEALTHY)
    ids.call(bare.REQ, dgid=bare.gid(sick.ip), timeout=QUICK, retries=2)
    sick.expect(REQ)
    eventually(lambda: ids.count(bare.LAST_ERROR) == RESP_TIMEOUT_ERR)


@case()
def a_request_for_which_no_handle_can_be_made_fails_with_the_devices_error() -> None:
    fails_with_the_devices_error(bare.HANDLES_FAIL)


@case()
def a_request_that_cannot_be_posted_fails_with_the_devices_error() -> None:
    fails_with_the_devices_error(bare.SENDS_FAIL)


@case()
def messages_share_a_handle_for_a_second() -> None:
    ids, host = Bare("rxe0").set(bare.FAULT, bare.HEALTHY), sick_host()
    before, start = ids.count(bare.HANDLES), time.monotonic()
    for _ in range(50):
        host.sync()
    assert 1 <= ids.count(bare.HANDLES) - before <= 2 + time.monotonic() - start
    before = ids.count(bare.HANDLES)
    eventually(lambda: host.sync() or ids.count(bare.HANDLES) > before)


@case()
def a_handle_is_dropped_when_its_neighbour_moves() -> None:
    """Its age could be the cause once, but not each time."""
    ids, host = Bare("rxe0").set(bare.FAULT, bare.HEALTHY), sick_host()
    for byte in range(1, 6):
        shell(f"ip neighbour replace {host.ip} dev near lladdr 02:00:00:00:01:0{byte}")
        host.sync()
        equal(ids.count(bare.LAST_MAC), byte)


@case()
def a_handle_is_dropped_when_a_bond_fails_over() -> None:
    active = "/sys/class/net/bond/bonding/active_slave"
    shell("modprobe bonding max_bonds=0 && modprobe dummy numdummies=0")
    batch("""link add bond type bond mode active-backup
             link add leg1 master bond type dummy
             link add leg2 master bond type dummy
             link set bond up""", "link delete bond\nlink delete leg1\nlink delete leg2")
    ids, host = Bare("rxe0").set(bare.FAULT, bare.HEALTHY), sick_host()
    host.sync()
    for _ in range(5):
        before = ids.count(bare.HANDLES)
        write(active, "leg2" if eventually(lambda: read(active)) == "leg1" else "leg1")
        host.sync()
        assert ids.count(bare.HANDLES) > before
