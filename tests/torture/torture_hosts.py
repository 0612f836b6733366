# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the cases for the limits of our ib_cm share. Each case has a new rxe0."""

import itertools
import struct
from collections.abc import Callable, Iterable

import torture_bare as bare
from cm_id import Id
from roce_hosts import LOCAL, REP, REQ, RTU, Connection, Host
from support import error_of, eventually, read, until_the_end
from torture_bare import SERVICES, Bare

# Fewer than the MAD layer has receive buffers for.
BURST = 128
DISPATCHED = 16
sick_hosts = itertools.count(bare.SICK_HOSTS)


def new_device() -> None:
    until_the_end("rdma link add rxe0 type rxe netdev near", "rdma link delete rxe0")
    eventually(lambda: not error_of(Id().bind, (LOCAL, 0)))


def counter(name: str) -> Callable[[], int]:
    return lambda: int(read(f"/sys/class/infiniband/rxe0/ports/1/{name}"))


overflow = counter("cm_drops/overflow")


def sick_host() -> Host:
    """One that the faults of hawser_bare.ko hit."""
    return Host(ip=f"10.77.0.{next(sick_hosts)}")


def ask(host: Host, service: int = 0) -> Connection:
    return Connection(host).request(service_id=SERVICES + service)


def paced(steps: Iterable[object], witness: Host) -> None:
    """Each step sends a message, and none is lost. The witness is answered all the while."""
    for count, _ in enumerate(steps, 1):
        if count % BURST == 0:
            witness.sync()
    witness.sync()


def flood(host: Host, count: int, witness: Host) -> None:
    paced((ask(host) for _ in range(count)), witness)


def connected(ids: Bare, slot: int, host: Host, **fields: int) -> Connection:
    connection = Connection(host)
    ids.request(slot, host.ip, **fields)
    connection.take_req()
    host.send(REP, connection.rep())
    ids.reaches(slot, "REP_RCVD").call(bare.RTU, slot)
    host.expect(RTU, repeats_of=REQ)
    return connection


def strays(host: Host, kind: int, senders: Iterable[int], witness: Host) -> None:
    """Messages for a connection that does not exist."""
    paced(map(lambda sender: host.send(kind, struct.pack("!II", sender, 0xffffffff)), senders),
          witness)
