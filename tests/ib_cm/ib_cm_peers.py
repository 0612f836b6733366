# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What our ib_cm promises about peers that are silent, mistaken or too many."""

import errno
import itertools
import os
import random
import struct
from collections.abc import Callable

from cases import case
from cm_id import PACKET_LIFETIME, RESPONSE_TIMEOUT_MS, RETRIES, Id, Options
from roce_hosts import (
    APR,
    DREP,
    DREQ,
    LOCAL,
    LOCAL6,
    MRA,
    REJ,
    REP,
    REQ,
    RTU,
    Connection,
    Host,
    Message,
    reason,
)
from support import cleanup, equal, eventually, ports, read, setting, shell, write

COUNTERS = "/sys/class/infiniband/rxe0/ports/1/"
SLOW = "/sys/module/hawser_slow_listener/parameters/"
SLOW_SERVICE, DISPATCHED = 0x4857, 16
NO_LISTENER, BAD_TRANSPORT, STALE, BAD_GID, BAD_MTU, REFUSED = 8, 9, 10, 12, 26, 28
QUICK = {RESPONSE_TIMEOUT_MS: 256, PACKET_LIFETIME: 8}


def counter(name: str) -> Callable[[], int]:
    """A function that says by how much the counter has grown since now."""
    before = int(read(COUNTERS + name))
    return lambda: int(read(COUNTERS + name)) - before


def without(check: str) -> None:
    cleanup.enter_context(setting(f"/sys/module/ib_cm/parameters/check_{check}", "N"))


def listen(ip: str = LOCAL) -> tuple[Id, int]:
    port = next(ports)
    return Id().bind((ip, port)).listen(), port


def accepted(host: Host, listener: Id, port: int) -> tuple[Id, Connection]:
    connection = Connection(host).request(port)
    server = listener.request().accept()
    connection.take_rep()
    host.send(RTU, connection.ids())
    server.expect("ESTABLISHED")
    host.sync()
    return server, connection


def connected(host: Host, options: Options | None = None) -> tuple[Id, Connection]:
    client = Id(options).resolve((host.ip, 7)).connect()
    connection = Connection(host)
    connection.take_req()
    host.send(REP, connection.rep())
    client.expect("CONNECT_RESPONSE")
    client.confirm()
    host.expect(RTU, repeats_of=REQ)
    return client, connection


def is_established(connection: Connection) -> bool:
    """Only an established connection answers a REP with an RTU."""
    connection.host.send(REP, connection.rep())
    return RTU in [message.kind for message in connection.host.sync()]


@case()
def a_DREQ_or_REJ_from_a_stranger_is_ignored_and_counted() -> None:
    server, connection = accepted(Host(), *listen())
    stranger, ignored = Host(), counter("cm_drops/not_from_peer")
    stranger.send(DREQ, connection.dreq())
    stranger.send(REJ, connection.rej())
    equal(stranger.sync(), [])
    equal(ignored(), 2)
    assert is_established(connection)

    without("peer")
    stranger.send(DREQ, connection.dreq())
    server.expect("DISCONNECTED")


@case()
def a_message_from_an_ordinary_QP_is_ignored_and_counted() -> None:
    host = Host()
    server, connection = accepted(host, *listen())
    ignored = counter("cm_drops/source_qp")
    host.send(DREQ, connection.dreq(), source_qp=17)
    assert is_established(connection)
    equal(ignored(), 1)

    without("source_qp")
    host.send(DREQ, connection.dreq(), source_qp=17)
    server.expect("DISCONNECTED")


def queued_burst(host: Host) -> list[Id]:
    """20 connects to port 7 and then one to port 8, which all wait for the host's address."""
    clients = [Id({RESPONSE_TIMEOUT_MS: 65536}).resolve((host.ip, port)) for port in 20 * [7] + [8]]
    host.answers_arp = False
    shell(f"ip neighbour delete {host.ip} dev near")
    return [client.connect() for client in clients]


def let_out(host: Host, count: int) -> list[Message]:
    host.answers_arp = True
    return [host.receive() for _ in range(count)]


@case()
def a_burst_for_one_service_does_not_hold_up_another_on_the_same_host() -> None:
    host = Host()
    queued_burst(host)
    # The first 16 keep their order, and then the two services take turns.
    equal([req.body[15] for req in let_out(host, 21)].index(8), 17)


@case()
def the_REJ_that_withdraws_a_request_does_not_overtake_it() -> None:
    host = Host()
    queued_burst(host)[19].destroy()
    equal([message.kind for message in let_out(host, 22)], 21 * [REQ] + [REJ])


@case()
def a_lost_DREQ_is_repeated_after_its_process_has_died() -> None:
    host = Host()
    client, connection = connected(host, QUICK | {RETRIES: 15})
    client.close()
    first = host.expect(DREQ)
    equal((first.sender, first.receiver), (connection.remote_id, connection.id))
    equal(host.expect(DREQ), first)
    host.send(DREP, connection.ids(), first.tid)


@case()
def a_lost_REJ_is_repeated_and_its_request_is_not_offered_again() -> None:
    host, (listener, port) = Host(), listen()
    connection = Connection(host).request(port)
    # The id is still there for the first repeat, and has gone for the second.
    server = listener.request().reject(b"no")
    rej = host.expect(REJ)
    connection.request(port)
    equal(host.expect(REJ), rej)
    server.close()
    connection.request(port)
    equal(host.expect(REJ), rej)

    # A peer that has restarted may come with the same communication ID.
    connection.psn += 1
    connection.request(port)
    listener.request()


@case()
def a_peer_that_is_kept_waiting_is_told_so_when_it_repeats() -> None:
    host, (listener, port) = Host(), listen()
    connection = Connection(host).request(port)
    listener.request()
    mra = eventually(lambda: connection.request(port).host.sync())[0]
    equal((mra.kind, mra.receiver), (MRA, connection.id))
    equal(listener.event(0), None)


@case()
def a_request_is_sent_as_often_as_it_says_and_then_fails() -> None:
    host = Host()
    client = Id(QUICK | {RETRIES: 2}).resolve((host.ip, 7))
    sent, repeated = counter("cm_tx_msgs/req"), counter("cm_tx_retries/req")
    client.connect().expect("UNREACHABLE", -errno.ETIMEDOUT)
    equal((sent(), repeated()), (3, 2))
    equal(len({host.expect(REQ) for _ in range(3)}), 1)


@case()
def hosts_that_answer_no_ARP_do_not_hold_up_a_healthy_one() -> None:
    listener, port = listen()
    healthy = Host()

    def healthy_request_overtakes() -> bool:
        """A guest that stalls for longer than a neighbour is waited for has to try again."""
        given_up = counter("cm_drops/unreachable")
        for _ in range(20):
            Connection(Host(answers_arp=False)).request(port)
        Connection(healthy).request(port)
        server = listener.request()
        overtook = given_up() < 20
        equal(server.ends().peer[0], healthy.ip)
        eventually(lambda: given_up() == 20)
        return overtook

    assert any(healthy_request_overtakes() for _ in range(3))
    equal(listener.event(0), None)


@case()
def requests_that_wait_on_a_mute_host_do_not_hold_up_a_healthy_one() -> None:
    # More than the 128 that the MAD layer of 7.3 lets wait for an answer.
    mute = Host()
    waiting = [Id({RESPONSE_TIMEOUT_MS: 32768}).resolve((mute.ip, 7)).connect()
               for _ in range(140)]
    host = Host()
    client, connection = connected(host)
    client.disconnect()
    host.send(DREP, connection.ids(), host.expect(DREQ).tid)
    client.expect("DISCONNECTED")
    assert not any(id.has_event() for id in waiting)

    # Successive communication IDs do not follow from each other.
    ids = [mute.expect(REQ).sender for _ in range(100)]
    assert len({a ^ b for a, b in itertools.pairwise(ids)}) > 90
    assert len({a - b for a, b in itertools.pairwise(ids)}) > 90


@case()
def a_sender_with_no_route_back_does_not_stop_the_port() -> None:
    listener, port = listen(LOCAL6)
    lost, unreachable = Host(ip="fd99::9"), counter("cm_drops/unreachable")
    Connection(lost).request(port)
    Connection(lost).request(next(ports))
    eventually(lambda: unreachable() == 2)
    equal(listener.event(0), None)
    accepted(Host(), *listen())


@case()
def a_sleeping_handler_holds_up_only_its_listener_and_hosts_take_turns() -> None:
    def entered() -> list[int]:
        return [int(host) for host in read(SLOW + "hosts").split(",") if host]

    shell("modprobe hawser_slow_listener")
    cleanup.callback(shell, "! test -d /sys/module/hawser_slow_listener || "
                     "rmmod hawser_slow_listener")
    greedy, modest = Host(), Host()
    greedy.sync()
    flood = [Connection(greedy).request(service_id=SLOW_SERVICE) for _ in range(60)]
    eventually(lambda: len(entered()) == DISPATCHED)
    Connection(modest).request(service_id=SLOW_SERVICE)
    # A repeat of a request that is waiting is not a second request.
    flood[-1].request(service_id=SLOW_SERVICE)
    modest.sync()
    accepted(Host(), *listen())
    equal(entered(), [greedy.number] * DISPATCHED)

    write(SLOW + "release", 2)
    eventually(lambda: len(entered()) == DISPATCHED + 2)
    assert modest.number in entered()

    # When the listener goes, every request has had one answer.
    shell("rmmod hawser_slow_listener")
    answers = [greedy.receive() for _ in flood]
    equal(sorted(answer.receiver for answer in answers), [connection.id for connection in flood])
    assert {reason(answer) for answer in answers} <= {REFUSED, NO_LISTENER}
    equal(greedy.sync(), [])


@case()
def a_request_that_names_another_host_is_refused() -> None:
    host, other, (listener, port) = Host(), Host(), listen()
    refused = counter("cm_drops/false_gid")
    Connection(host).request(port, claimed=other.ip)
    equal(reason(host.receive()), BAD_GID)
    equal(refused(), 1)

    without("request_gid")
    Connection(host).request(port, claimed=other.ip)
    equal(listener.request().ends().peer[0], other.ip)


@case()
def a_request_whose_header_alone_names_another_host_is_refused() -> None:
    host, other, (listener, port) = Host(), Host(), listen()
    Connection(host).request(port, named=other.ip)
    equal(reason(host.receive()), REFUSED)
    equal(listener.event(0), None)

    cleanup.enter_context(setting("/sys/module/rdma_cm/parameters/check_source", "N"))
    Connection(host).request(port, named=other.ip)
    equal(listener.request().ends().peer[0], other.ip)


@case()
def communication_IDs_are_consecutive_only_when_that_is_asked_for() -> None:
    def steps() -> set[int]:
        host = Host()
        for _ in range(4):
            Id({RESPONSE_TIMEOUT_MS: 32768}).resolve((host.ip, 7)).connect()
        ids = sorted(host.expect(REQ).sender for _ in range(4))
        return {b - a for a, b in itertools.pairwise(ids)}

    assert 1 not in steps()
    cleanup.enter_context(setting("/sys/module/ib_cm/parameters/random_ids", "N"))
    equal(steps(), {1})


@case()
def a_request_that_no_QP_could_serve_is_refused() -> None:
    host, (listener, port) = Host(), listen()
    for fields, why in ({"mtu": 0}, BAD_MTU), ({"mtu": 6}, BAD_MTU), \
            ({"transport": 2}, BAD_TRANSPORT), ({"service_id": 1}, NO_LISTENER):
        Connection(host).request(port, **fields)
        equal(reason(host.receive()), why)
    equal(listener.event(0), None)


@case()
def only_its_own_peer_can_end_a_connection_as_stale() -> None:
    host, (listener, port) = Host(), listen()
    server, old = accepted(host, listener, port)
    clone, ignored = Connection(Host()), counter("cm_drops/stale_not_from_peer")
    clone.qpn = old.qpn
    clone.request(port, guid=host.guid)
    listener.request()
    equal(ignored(), 1)

    reborn = Connection(host)
    reborn.qpn = old.qpn
    reborn.request(next(ports))
    equal(reason(host.receive()), NO_LISTENER)
    assert is_established(old)

    reborn.request(port)
    answers = {message.kind: message for message in (host.receive(), host.receive())}
    equal(reason(answers[REJ]), STALE)
    host.send(DREP, old.ids(), answers[DREQ].tid)
    server.expect("DISCONNECTED")


@case()
def random_messages_to_ids_in_every_state_do_no_harm() -> None:
    chance = random.Random(int(os.environ.get("SEED", "1")))
    listener, port = listen()

    def requested(host: Host) -> tuple[Id, Connection]:
        connection = Connection(host).request(port)
        server = listener.request()
        connection.remote_id = eventually(lambda: connection.request(port).host.sync())[0].sender
        return server, connection

    def answered(host: Host) -> tuple[Id, Connection]:
        connection = Connection(host).request(port)
        server = listener.request().accept()
        connection.take_rep()
        return server, connection

    def requesting(host: Host) -> tuple[Id, Connection]:
        client, connection = Id().resolve((host.ip, 7)).connect(), Connection(host)
        connection.take_req()
        return client, connection

    def leaving(host: Host) -> tuple[Id, Connection]:
        client, connection = connected(host)
        return client.disconnect(), connection

    starts: list[Callable[[Host], tuple[Id, Connection]]] = [
        requested, answered, requesting, connected, leaving]
    for start in 3 * starts:
        id, connection = start(Host())
        for step in range(12):
            # One attribute beyond the last is unknown.
            kind = chance.randint(MRA, APR + 1)
            known = connection.dreq() if kind == DREQ else connection.ids()
            if chance.randrange(4) == 0:
                known += struct.pack("!BxH", chance.randrange(3) << 6, chance.choice((4, STALE)))
            connection.host.send(kind, known + chance.randbytes(232 - len(known)))
            if step == 8:
                id.close()
        connection.host.sync()
    accepted(Host(), listener, port)
