# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the verdicts and settings of rules do to programs and to kernel consumers."""

import contextlib
import json
import os
import struct
import subprocess

from cases import ALL, IB_CM, case
from cm_id import (
    ACK_TIMEOUT,
    BACKLOG,
    IWARP,
    LEVEL_QUERY,
    MIN_RNR_TIMER,
    MTU,
    PS_TCP,
    PS_UDP,
    QUERY_PATH,
    RESOLVE,
    RESPONSE_TIMEOUT_MS,
    RETRIES,
    SERVICE_LEVEL,
    SOURCE_PORT,
    TOS,
    UD,
    WIRE_PORT,
    Id,
    KernelId,
)
from network import (
    ABSENT,
    FAR,
    FAR6,
    FAR_LINK,
    NEAR,
    NEAR_LINK,
    call,
    connection,
    far,
    finish,
    hang_up,
    is_refused,
    listener_at,
    near,
    new_place,
)
from support import (
    CLONE_NEWNET,
    DEVICE,
    cleanup,
    equal,
    error_of,
    eventually,
    fails,
    ib_address,
    in_child,
    kernel_log,
    libc,
    read,
    setting,
    shell,
    until_the_end,
    write,
)
from wire import Wire

FAR_GID = "fe80::248:5700:0:2"
QPS_RTR, OPTION_IB, OPTION_IB_PATH = 2, 1, 1
CGROUPS = "/run/rule-cgroups"


def load(text, where=near):
    """Replace the table of the client's namespace or of the server's, until the case ends."""
    def run(lines):
        with where():
            subprocess.run(("hawser", "rule", "load", "-"), check=True,
                           input=f"version 1\n{lines}".encode())
    run(text)
    if where not in loaded:
        loaded.add(where)
        cleanup.callback(run, "")


loaded: set[object] = set()


def before_each():
    loaded.clear()


def tool(words, where=near):
    with where():
        return json.loads(subprocess.run(("hawser", "-j", *words.split()),
                                         stdout=subprocess.PIPE).stdout)


def denied(client, place):
    fails("EACCES", client.resolve_address, place)


@case(ALL)
def a_denied_connect_sends_nothing_not_even_arp(kind):
    load("out port 1 deny")
    early = kind().resolve(place := new_place())
    load(f"out to {FAR}/24 port {place[1]} deny")
    wire = Wire()
    denied(client := kind(), (ABSENT, place[1]))
    equal(client.reason(), "rule-denied")
    # This one was resolved before the rule came.
    fails("EACCES", early.connect)
    equal(wire.mads() if DEVICE == "vhca" else wire.packets(), [])
    shell(f"! ip neighbour show {ABSENT} | grep -q .")
    equal(tool("rule list")[0]["hits"], 2)
    equal(tool(f"route {FAR} port {place[1]}")["reason"], "rule-denied")
    connection(kind(), listener_at(place := new_place()), place)


@case(ALL)
def a_denied_request_never_reaches_its_listener(kind):
    listener = listener_at(place := new_place(), kind)
    load(f"in from {NEAR} to {FAR} interface {FAR_LINK} port {place[1]} deny", far)
    is_refused(Id().resolve(place))
    assert not listener.has_event()
    failure = tool("why reason rule-denied", far)[-1]
    equal((failure["rule"], failure["peer"], failure["local_port"]), (100, NEAR, place[1]))
    load(f"in from {NEAR}/25 allow\nin deny", far)
    connection(Id(), listener, place)
    equal(tool("list state connected rule 100", far)[0]["verdict"], "allow")


@case(IB_CM)
def a_datagram_lookup_is_denied_too():
    with far():
        listener = Id(ps=PS_UDP, qp_type=UD).bind(place := new_place()).listen()
    load(f"in from {NEAR} deny", far)
    event = Id(ps=PS_UDP, qp_type=UD).resolve(place).connect().event()
    assert event and event.name == "UNREACHABLE" and event.status > 0, event
    assert not listener.has_event()


@case(ALL)
def no_form_of_an_ip_address_gets_round_a_rule():
    port = new_place()[1]
    load(f"out to {FAR} deny\nout to 127.0.0.1 port {port} deny\nout to {NEAR} port 1 deny")
    client = Id()
    assert error_of(client.tell, RESOLVE, client.target((f"::ffff:{FAR}", port)))\
        or client.event().name == "ADDR_ERROR"
    # iWARP cannot resolve the wildcard at all.
    for host in "127.0.0.1", "127.0.0.9", "::1", *([] if IWARP else ["0.0.0.0"]):
        denied(Id(), (host, port))
    Id().resolve((FAR6, port))

    # A listener on :: sees IPv4 peers, which an IPv6 prefix must not let in.
    listener = listener_at(("::", port))
    load("")
    load(f"in from ::/0 allow\nin from ::ffff:{NEAR} deny", far)
    is_refused(Id().resolve((FAR, port)))
    assert not listener.has_event()


@case(ALL)
def loopback_does_not_get_round_a_rule():
    listener = Id().bind(("0.0.0.0", port := new_place()[1])).listen()
    # InfiniBand loops back on no interface, and so with no other address.
    carrier = [] if DEVICE == "vhca" else [f"from {NEAR}/24"]
    for match in "from 127.0.0.0/8", "to ::1", "interface lo", *carrier:
        load(f"in {match} deny")
        is_refused(Id().resolve(("127.0.0.1", port)))
    assert not listener.has_event()


@case("vhca")
def a_gid_does_not_get_round_a_rule():
    port = new_place()[1]
    service = PS_TCP << 16 | port
    for match in f"to {FAR}", f"port {port}", f"interface {NEAR_LINK}", f"to {FAR_GID}":
        load(f"out {match} deny")
        denied(Id(), ib_address(FAR_GID, service))
        # The mask hides the port from a careless reader, but not from the wire.
        denied(Id(), ib_address(FAR_GID, service, mask=0))

    listener = Id().bind(ib_address("::", service)).listen()
    load(f"in from {NEAR} deny")
    is_refused(Id().resolve(ib_address(FAR_GID, service)))
    load(f"in from fe80::/64 allow\nin from {NEAR} deny")
    connection(Id(), listener, ib_address(FAR_GID, service))


@case("vhca")
def a_path_of_its_own_does_not_get_a_program_round_a_rule():
    path = Id().resolve(place := new_place()).option(LEVEL_QUERY, QUERY_PATH, bytes(72))
    load(f"out to {FAR} deny")
    client = Id().resolve_address((NEAR, place[1]))
    client.option(OPTION_IB, OPTION_IB_PATH, path)
    client.expect("ROUTE_RESOLVED")
    fails("EACCES", client.connect)


@case("vhca")
def a_new_namespace_does_not_get_a_gid_round_a_rule():
    load("out uid 0 deny")
    with near():
        equal(libc.unshare(CLONE_NEWNET), 0)
        client = Id().resolve(ib_address(FAR_GID, PS_TCP << 16 | new_place()[1]))
    fails("EACCES", client.connect)


@case("rxe")
def a_roce_peer_cannot_claim_another_address():
    listener = listener_at(place := new_place())
    load("in from 10.77.0.9 allow\nin deny")
    wire = Wire()
    is_refused(Id().resolve(place))
    # The same request with another communication ID and QP, and a lie in its IP header.
    mad = bytearray(wire.mads(0x10)[0])
    mad[24] ^= 0xff
    mad[56] ^= 0xff
    mad[183] = 9
    shell("ip route add 10.77.0.9 dev far table 11")
    cleanup.callback(shell, "ip route delete 10.77.0.9 dev far table 11")
    # With the check on, the lie would be refused before any rule saw it.
    cleanup.enter_context(setting("/sys/module/rdma_cm/parameters/check_source", "N"))
    wire.inject(bytes(mad))
    eventually(lambda: tool("rule list")[1]["hits"] == 2)
    assert not listener.has_event()


@case("rxe")
def rules_match_the_user_the_owner_and_the_device():
    place, name = new_place(), read("/proc/self/comm")
    os.chmod(Id.path, 0o666)
    load(f"out uid 1000-1001 deny\nout owner {name} deny\n"
         "out owner hawser-puppet device rxe0/1 deny\n"
         f"out device rxe1 deny\nout owner {name} set retries 1")
    in_child(lambda: denied(Id(), place), uid=1001)
    in_child(lambda: Id().resolve(place), uid=1002)
    denied(KernelId(), place)
    # A program's name gets it settings, but never a verdict.
    equal(Id().resolve(place).get(RETRIES), 1)

    load("in uid 0 deny\nin owner hawser_puppet allow\nin deny")
    listener_at(place)
    is_refused(Id().resolve(place))
    connection(Id(), listener_at(place := new_place(), KernelId), place)


@case("rxe")
def a_rule_names_a_cgroup_before_it_exists():
    load("out cgroup /jobs/a deny")
    until_the_end(f"mkdir -p {CGROUPS} && mount -t cgroup2 none {CGROUPS} && "
                  f"mkdir -p {CGROUPS}/jobs/a/b {CGROUPS}/jobs/ab",
                  f"cd {CGROUPS}/jobs && rmdir a/b a ab ../jobs && cd / && umount {CGROUPS}")

    def connect_from(cgroup, error):
        write(f"{CGROUPS}/{cgroup}/cgroup.procs", 0)
        equal(error_of(Id().resolve, new_place()), error)

    in_child(lambda: connect_from("jobs/a/b", "EACCES"))
    in_child(lambda: connect_from("jobs/ab", None))


@case(ALL)
def a_limit_counts_live_and_pending_connections():
    listener = listener_at(("::", port := new_place()[1]))
    # This one is older than the rule, and counts all the same.
    server = connection(client := Id(), listener, (FAR, port))
    load(f"in port {port} limit 2 per-peer", far)
    waiting = call((FAR, port))
    request = listener.request()
    is_refused(Id().resolve((FAR, port)))
    Id().resolve((FAR6, port)).connect()
    listener.request()

    load(f"in port 1 deny\nin port {port} limit 2 per-peer", far)
    rule = tool("rule list", far)[1]
    equal((rule["hits"], rule["connections"], rule["refused"]), (3, 3, 1))
    equal(tool("why reason rule-limit", far)[-1]["limit"], 2)

    request.reject()
    assert waiting.event()
    hang_up(client, server)
    equal(tool("rule list", far)[1]["connections"], 1)
    connection(Id(), listener, (FAR, port))


@case(ALL)
def a_limit_holds_for_outgoing_connections(kind):
    listener = listener_at(place := new_place())
    load("out limit 1")
    server = connection(first := kind(), listener, place)
    fails("EACCES", (second := kind().resolve(place)).connect)
    equal(second.reason(), "rule-limit")
    hang_up(first, server)
    second.connect()
    finish(second, listener.request())


@case("rxe")
def log_gives_one_record_for_each_connection():
    listener = listener_at(place := new_place())
    listener_at(closed := new_place())
    load(f"in port {place[1]} allow\nin deny log\nout port {place[1]} log")
    logged = kernel_log()
    connection(client := Id(), listener, place)
    for _ in range(2):
        is_refused(Id().resolve(closed))
    records = [line.partition("rdma_cm: ")[2] for line in logged().splitlines() if " rule " in line]
    equal([record.split()[:4] for record in records],
          [["rule", "120", "allow", "out"], *[["rule", "110", "deny", "in"]] * 2])
    assert f"local {NEAR}:{client.get(SOURCE_PORT)} peer {FAR}:{place[1]} " in records[0], records
    assert records[0].endswith(f"[{os.getpid()}] uid 0"), records


@case(IB_CM)
def each_setting_comes_from_the_first_rule_that_has_it(kind):
    listener = listener_at(place := new_place())
    load(f"out port 1 set retries 9\nout port {place[1]} set retries 2 mtu 512 ack-timeout 67ms\n"
         "out set retries 5 response-timeout 3s service-level 3 packet-lifetime 9 rnr-timer 1ms")
    wire = Wire()
    connection(client := kind(), listener, place)
    request = wire.request()
    equal((request.retries, request.mtu, request.service_level, request.remote_timeout),
          (2, 512, 3, 20))
    equal([client.get(option) for option in (MTU, ACK_TIMEOUT, MIN_RNR_TIMER)], [512, 14, 14])
    equal([rule["hits"] for rule in tool("rule list")], [0, 1, 1])
    for record in tool("list rule 110")[0], tool(f"route {FAR}:{place[1]}"):
        assert {"setting": "retries", "value": "2", "rule": 110} in record["settings"], record


@case("rxe")
def a_setting_is_a_default_unless_it_is_forced(kind):
    load("out set dscp 10 retries 1\nout set service-level 2 response-timeout 4s force")
    own = {TOS: 8, SERVICE_LEVEL: 5, RESPONSE_TIMEOUT_MS: 64}
    before = kind(own).resolve(new_place())
    after = kind().resolve_address(new_place())
    for option, value in own.items():
        after.set(option, value)
    for client in before, after.resolve_route():
        equal([client.get(option) for option in (*own, RETRIES)], [8, 2, 4096, 1])
    equal({given["setting"] for id in tool("list rule 100") for given in id["settings"]},
          {"retries", "service-level", "response-timeout"})


@case("rxe")
def connections_take_the_wire_ports_in_turn():
    load("out set wire-ports 50000-50002")
    equal([Id().resolve(new_place()).get(WIRE_PORT) for _ in range(4)],
          [50000, 50001, 50002, 50000])


@case("rxe")
def a_server_has_its_own_dscp_timers_and_backlog():
    load("in set dscp 26 ack-timeout 12 rnr-timer 640us backlog 3")
    listener = listener_at(place := new_place())
    equal(listener.get(BACKLOG), 3)
    equal(listener_at(new_place(), options={BACKLOG: 9}).get(BACKLOG), 9)
    client = call(place, {TOS: 8})
    server = listener.request()
    # struct ib_uverbs_qp_attr: the primary path's traffic class, and the RNR timer.
    equal(struct.unpack_from("62xB69xB", server.qp_attributes(QPS_RTR)), (104, 12))
    equal((server.get(TOS), server.get(ACK_TIMEOUT), client.get(TOS)), (104, 12, 8))


@case(IB_CM)
def only_the_chosen_subnet_fails_fast():
    wire = Wire()
    silent = wire.silent_peer()
    load(f"out to {silent}/24 port 1-7999 set response-timeout 200ms retries 2 packet-lifetime 8")
    other = call((silent, 8000))
    call(new_place(silent)).expect("UNREACHABLE", -110)
    failure = tool("why reason peer-silent")[-1]
    print(f"# it failed after {failure['elapsed_ms']} ms")
    equal((failure["value"], len(failure["settings"])), (3, 3))
    assert not other.has_event()
    equal(other.get(RETRIES), int(read("/proc/sys/net/rdma_cm/retries")))

    # A host that does not even answer ARP is given no longer, whatever the program asks.
    with contextlib.ExitStack() as stack:
        path = f"/proc/sys/net/ipv4/neigh/{NEAR_LINK}/retrans_time_ms"
        stack.callback(shell, f"ip neighbour flush to {ABSENT}")
        stack.callback(write, path, read(path))
        write(path, 3600000)
        client = Id()
        client.tell(RESOLVE, client.target(new_place(ABSENT), 3600000)).expect("ADDR_ERROR", -110)


@case(ALL)
def a_stable_source_port_comes_back(kind):
    listener = listener_at(place := new_place())
    load(f"out to {FAR} interface {NEAR_LINK} set source-port stable")
    server = connection(first := kind(), listener, place)
    connection(second := kind(), listener, place)
    port = first.get(SOURCE_PORT)
    assert second.get(SOURCE_PORT) != port
    hang_up(first, server)

    # An attempt that comes to nothing must not lose the port, nor another service get it.
    assert kind().resolve(new_place()).get(SOURCE_PORT) != port
    equal((attempt := kind().resolve(place)).get(SOURCE_PORT), port)
    attempt.destroy()
    server = connection(again := kind(), listener, place)
    equal(again.get(SOURCE_PORT), port)
    if not IWARP:
        equal(server.ends().peer, (NEAR, port))
