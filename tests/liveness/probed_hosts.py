# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A scripted RoCE host that answers keepalive's questions for as long as it is told to."""

import errno
import struct
import sys
from collections import Counter
from queue import SimpleQueue

from cm_id import KEEPALIVE_MS, Id, Options
from support import SLOWNESS, equal, eventually, ports

sys.path.append("tests/ib_cm")
from roce_hosts import DREP, DREQ, LOCAL, REP, REQ, RTU, Connection, Host, Message  # noqa: E402

INTERVAL_MS = 300 if SLOWNESS == 1 else 600
ON: Options = {KEEPALIVE_MS: INTERVAL_MS}
# How many unanswered tries make a verdict, with the default of three probes.
TRIES = 12
NOBODY = 0xffffffff
STATUS = {"peer-unreachable": -errno.EHOSTDOWN, "peer-restarted": -errno.ECONNRESET}


class Sorter(SimpleQueue):
    def __init__(self, host: "ProbedHost") -> None:
        self.host = host

    def put(self, message: Message, *_: object) -> None:
        if not self.host.answer(message):
            super().put(message)


class ProbedHost(Host):
    """It counts the questions. Only other messages reach its inbox."""

    def __init__(self, answers_probes: bool = True, answers_echoes: bool = True,
                 ip: str = "") -> None:
        super().__init__(ip=ip)
        self.inbox = Sorter(self)
        self.answers_probes, self.answers_echoes = answers_probes, answers_echoes
        self.ids: dict[Id, int] = {}
        self.forgotten: set[int] = set()
        self.established: set[int] = set()
        self.probes: Counter[int] = Counter()
        self.echoes = 0

    def answer(self, message: Message) -> bool:
        back = struct.pack("!II", message.receiver, message.sender)
        if message.kind == DREQ and message.receiver == NOBODY:
            if self.answers_echoes:
                self.send(DREP, back, message.tid)
            self.echoes += 1
            return True
        if message.kind == REP and message.receiver in self.established:
            if self.answers_probes and message.receiver not in self.forgotten:
                self.send(RTU, back)
            self.probes[message.receiver] += 1
            return True
        return False

    def power(self, on: bool) -> None:
        self.answers_probes = self.answers_echoes = on

    def keep(self, id: Id, connection: Connection) -> Id:
        self.ids[id] = connection.id
        self.established.add(connection.id)
        return id

    def client(self, options: Options = ON, kind: type[Id] = Id) -> Id:
        """A local id that has connected to this host."""
        client, connection = kind(options).resolve((self.ip, 7)).connect(), Connection(self)
        connection.take_req()
        self.send(REP, connection.rep())
        client.expect("CONNECT_RESPONSE")
        self.keep(client, connection).confirm()
        self.expect(RTU, repeats_of=REQ)
        return client

    def server(self, options: Options = ON, kind: type[Id] = Id) -> Id:
        """A local id that has accepted this host. Its listener had the options."""
        port = next(ports)
        listener = kind(options).bind((LOCAL, port)).listen()
        connection = Connection(self).request(port)
        server = listener.request().accept()
        connection.take_rep()
        self.keep(server, connection)
        self.send(RTU, connection.ids())
        server.expect("ESTABLISHED")
        return server

    def await_probes(self, count: int, *ids: Id) -> None:
        """Wait for so many more probes of each of these ids, none of which may end."""
        wanted = {id: self.probes[self.ids[id]] + count for id in ids}
        eventually(lambda: all(self.probes[self.ids[id]] >= wanted[id] or id.has_event()
                               for id in ids))
        equal([id.event(0) for id in ids], [None] * len(ids))


def ends(reason: str, *ids: Id) -> None:
    for id in ids:
        id.expect("DISCONNECTED", STATUS[reason])
        equal(id.reason(), reason)
