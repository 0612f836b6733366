# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""torture_memory.py load|sites|pressure: allocations fail, one place after another.

A workload uses some part of the modules. While a site fails, it must succeed by repeating
the call, or be told by an error or an event. Afterwards it must succeed, and leave no id.

$CASES, if set, is a list of texts with commas between them. Only the sites whose titles
contain one fail, and the other two stages run only if it names them.
"""

import contextlib
import ctypes
import errno
import itertools
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Callable

import cm_id
import torture_bare as bare
from cm_id import ACCEPT, KEEPALIVE_MS, PS_UDP, REJECT, TOS, UD, Event, File, Id, KernelId, lenders
from network import far, near, new_place
from support import (
    CLONE_NEWNET,
    PATIENCE,
    cleanup,
    equal,
    error_of,
    eventually,
    in_child,
    libc,
    namespace,
    pack_address,
    read,
    setting,
    shell,
    until_the_end,
    write,
)
from torture_bare import Bare
from torture_guards import DGID, SGID, alternate_path, captured, known_path, send_anew
from torture_limits import join
from torture_sites import (
    MODULE_AREA,
    TIMES,
    Site,
    extent,
    failing,
    failslab,
    has_failed,
    path_of,
    sites,
)
from wire import Wire, send_by_umad

FAILURES = ("ADDR_ERROR", "ROUTE_ERROR", "CONNECT_ERROR", "UNREACHABLE", "REJECTED",
            "MULTICAST_ERROR")
MODULES = ("hawser_addr", *["ib_cm"] * (os.environ["IB_CM"] == "ours"), "iw_cm", "rdma_cm",
           "rdma_ucm")
CHOSEN = os.environ["CASES"].split(",")
FABRIC, ROCE, SIW, OFFLOAD = "10.88.0.2", "10.77.1.1", "10.77.0.1", "10.77.2.1"
SIW_IN_BOX = "10.77.3.1"
NETLINK_RDMA, IWCM, PS_SDP = 20, 2 << 10, 1
FINIT_MODULE, DELETE_MODULE = 313, 176
# A neighbour that the kernel is still soliciting would take a shorter path.
ABSENT_HOSTS = itertools.cycle(range(77, 250))
# With a traffic class or a service level that has not been used lately, ib_cm needs a new peer.
CLASSES, LEVELS = itertools.cycle(range(4, 256, 4)), itertools.cycle(range(1, 16))
USERS = itertools.count(2000)
NEAR_GID, FAR_GID = "fe80::248:5700:0:1", "fe80::248:5700:0:2"
PATH_MIG, LAP, DISPATCHED = 6, 0x19, 16
SLOW_SECONDS = 1
# Sites that only the loading of a module reaches.
AT_LOAD = ("cma_port_tables_init",)


class Told(Exception):
    """A failure that is final, and was reported."""


def insistent(call: Callable[..., object], final: Callable[..., bool]) -> Callable[..., object]:
    def repeat(*arguments: object, **keywords: object) -> object:
        for _ in range(TIMES):
            try:
                return call(*arguments, **keywords)
            except OSError as error:
                # The kernel says ENFILE of a new file, and ENOBUFS of a new neighbour.
                if error.errno not in (errno.ENOMEM, errno.ENFILE, errno.ENOBUFS):
                    raise
                if final(*arguments):
                    raise Told from error
        return call(*arguments, **keywords)
    return repeat


def expect(id: Id, name: str, status: int = 0) -> Event:
    event = id.event()
    assert event, f"no {name}"
    if event.name != name and (event.name in FAILURES or event.name == "DISCONNECTED"):
        raise Told
    equal(event.name, name)
    return event


def await_request(listener: Id, client: Id) -> Id:
    """An iWARP request for which there is no memory is refused, not repeated."""
    select.select([listener.file.fd, client.file.fd], [], [], PATIENCE)
    if client.has_event():
        expect(client, "none")
    return listener.request()


def converse(ip: str, kind: type[Id] = Id, refuse: bool = False,
             options: cm_id.Options | None = None) -> None:
    cm_id.IWARP = ip == SIW
    place = new_place(ip)
    with far() if ip == FABRIC else near():
        listener = Id().bind(("0.0.0.0", place[1])).listen()
    client = kind(options)
    if isinstance(client, KernelId):
        client.dial(place)
    else:
        client.resolve(place).connect()
    server = await_request(listener, client)
    if refuse:
        server.reject()
        client.expect("REJECTED")
        return
    server.accept()
    if kind is KernelId or ip == SIW:
        client.expect("ESTABLISHED")
    else:
        client.expect("CONNECT_RESPONSE")
        client.confirm()
    server.expect("ESTABLISHED")
    client.disconnect()
    # Without memory the peer cannot be told, but the caller still is.
    select.select([client.file.fd, server.file.fd], [], [], PATIENCE)
    if server.has_event():
        server.expect("DISCONNECTED")
        server.disconnect()
    client.expect("DISCONNECTED")


def on_the_fabric() -> None:
    converse(FABRIC)


def absent_neighbour() -> None:
    id = Id()
    id.tell(cm_id.RESOLVE, id.target((f"10.88.0.{next(ABSENT_HOSTS)}", 7), 1)).expect("ADDR_ERROR")


def on_siw() -> None:
    converse(SIW)


def from_the_kernel() -> None:
    converse(ROCE, KernelId)


def refusal() -> None:
    converse(ROCE, refuse=True)


def bad_reply() -> None:
    place = new_place(ROCE)
    listener, client = KernelId(ps=PS_SDP).bind(place).listen(), KernelId(ps=PS_SDP)
    client.resolve(place).connect(bytes(64))
    listener.request().accept(bytes(64))
    client.expect("CONNECT_ERROR")


def datagrams() -> None:
    place = new_place(ROCE)
    listener = Id(ps=PS_UDP, qp_type=UD).bind(place).listen()
    for answer, outcome in ("accept", "ESTABLISHED"), ("reject", "UNREACHABLE"):
        client = Id(ps=PS_UDP, qp_type=UD).resolve(place).connect()
        getattr(await_request(listener, client), answer)()
        client.expect(outcome)


def groups() -> None:
    for address in "10.88.0.1", ROCE:
        id = Id(ps=PS_UDP, qp_type=UD).bind((address, 0))
        for host in 1, 2:
            join(id, host)
            eventually(id.has_event)


def new_namespace() -> None:
    with near():
        equal(libc.unshare(CLONE_NEWNET), 0)
        id = Id().bind(("0.0.0.0", 0))
        with contextlib.suppress(OSError):
            id.connect()


def tool(*words: str) -> None:
    for _ in range(TIMES + 1):
        done = subprocess.run(["hawser", *words], capture_output=True, text=True, check=False)
        if "memory" not in done.stderr:
            break
    equal(done.returncode, 0)


def monitor() -> None:
    tool("stats")
    tool("-a", "stats")
    tool("route", ROCE)
    tool("list")
    place = new_place(ROCE)
    listener, client = Id().bind(place).listen(), Id().resolve(place).connect()
    listener.request().accept()
    client.expect("CONNECT_RESPONSE")
    client.confirm()
    tool("kill", "peer", f":{place[1]}")


def rules() -> None:
    place = new_place(ROCE)
    cleanup.callback(tool, "rule", "flush")
    with open("/run/rules", "w") as file:
        file.write(f"in port {place[1]} limit 9\nout set source-port stable dscp 1\n")
    for _ in range(2):
        tool("rule", "load", "/run/rules")
    tool("rule", "add", "pref", "1", "out", "limit", "9")
    listener, client = Id().bind(place).listen(), Id().resolve(place).connect()
    await_request(listener, client)
    tool("rule", "delete", "pref", "1")
    tool("rule", "add", "out", "limit", "8")


def watched() -> None:
    watcher = cleanup.enter_context(subprocess.Popen(["hawser", "watch"], stdout=subprocess.PIPE))
    cleanup.callback(watcher.kill)
    assert watcher.stdout
    eventually(lambda: Id().resolve_address((ROCE, 7)) and
               select.select([watcher.stdout], [], [], 0.2)[0])


def captured_live() -> None:
    watcher = with_daemon("hawser", "watch", "messages")
    assert watcher.stdout
    while not select.select([watcher.stdout], [], [], 0.2)[0]:
        nobody_listens()


def told_of(call: Callable[..., object], *arguments: object) -> None:
    insistent(call, lambda *_: False)(*arguments)


def new_device() -> None:
    told_of(os.mkdir, "/sys/kernel/config/rdma_cm/rxe1")
    os.rmdir("/sys/kernel/config/rdma_cm/rxe1")
    shell("ip link add spare up type dummy && rdma link add spare type iwtest netdev spare")
    shell("rdma link delete spare && ip link delete spare")


def offload() -> None:
    Id().bind(new_place(OFFLOAD)).listen()


def siw_from_elsewhere() -> None:
    """Neither the caller nor a new kernel thread is in the id's namespace."""
    with namespace("box"):
        listener = Id().bind(new_place(SIW_IN_BOX))
    listener.listen()


def unreserved_ports() -> None:
    told_of(write, "/sys/module/iw_cm/parameters/unreserved_ports", "\n")


def with_daemon(*command: str) -> subprocess.Popen[bytes]:
    daemon = cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
    cleanup.callback(daemon.send_signal, signal.SIGKILL)
    return daemon


def mapper_message(op: int, *values: bytes) -> None:
    body = b"".join(struct.pack("HH", 4 + len(value), n) + value + bytes(-len(value) % 4)
                    for n, value in enumerate(values, 1))
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_RDMA) as sock:
        sock.send(struct.pack("IHHII", 16 + len(body), IWCM + op, 1, 1, 0) + body)


def port_mapper() -> None:
    def has_joined() -> bool:
        rows = [line.split() for line in read("/proc/net/netlink").splitlines()[1:]]
        return any(row[1] == str(NETLINK_RDMA) and int(row[3], 16) & 2 for row in rows)

    mapper_message(4, bytes(4), *[pack_address(OFFLOAD, 7, 128)] * 4, bytes(2))
    for _ in range(2):
        daemon = with_daemon("iwpmd", "--systemd")
        eventually(has_joined)
        offload()
        offload()
        daemon.kill()
        daemon.wait()


def resolver() -> None:
    lids = [read(f"/sys/class/infiniband/vhca{n}/ports/1/lid") for n in (0, 1)]
    daemon = with_daemon("ib-resolver", "fe80::248:5700:0:2", *lids, "101", "102")
    assert daemon.stdout
    daemon.stdout.readline()
    Id().resolve((FABRIC, 7))
    id = Id()
    id.tell(cm_id.RESOLVE, id.target(("10.91.0.1", 7)))


def two_paths() -> None:
    place, wire = new_place(FABRIC), Wire()
    with far():
        listener = Id().bind(place).listen()
    Id().resolve(place).connect()
    mad, second = captured(wire, listener), alternate_path(known_path(place), DGID, SGID)
    # Nobody repeats this request but we.
    eventually(lambda: send_anew(wire, mad, second) and listener.file.readable(1))


def new_peer() -> None:
    converse(ROCE, options={TOS: next(CLASSES)})


def nobody_listens() -> None:
    Id({TOS: next(CLASSES)}).resolve(new_place(ROCE)).connect().expect("REJECTED")


def mute_host() -> None:
    ids = Bare("rxe1")
    ids.request(0, f"10.77.1.{next(ABSENT_HOSTS)}", timeout=13, retries=2).reaches(0, "IDLE")


def crowded_listener() -> None:
    server, clients = Bare("rxe1").listen().set(bare.STALL, 1), Bare("rxe1")
    for slot in range(DISPATCHED + 1):
        clients.request(slot, ROCE, timeout=17)
    eventually(lambda: server.count(bare.REQUESTS) == DISPATCHED)
    # This one is refused at once, so the last of those has been dealt with.
    Bare("rxe1").request(0, ROCE, value=1, timeout=17).reaches(0, "IDLE")
    server.set(bare.STALL, 0).reaches(DISPATCHED + 1, "REQ_RCVD")


def migration() -> None:
    lids = [int(read(f"/sys/class/infiniband/vhca{n}/ports/1/lid"), 0) for n in (0, 1)]
    server, client = Bare("vhca1").listen(), Bare("vhca0")
    client.request(0, FAR_GID, dlid=lids[1], timeout=17, alternate_sl=next(LEVELS))
    server.reaches(1, "REQ_RCVD").call(bare.REP, 1)
    client.reaches(0, "REP_RCVD").call(bare.RTU)
    server.reaches(1, "ESTABLISHED")
    client.set(bare.NOTIFY, PATH_MIG)
    lap = struct.pack("!4B12xH6xII12xHH16s16s176x", 1, 7, 2, 3, LAP, client.local_id(0),
                      server.local_id(1), *lids, bare.gid(NEAR_GID), bare.gid(FAR_GID))

    def is_taken() -> int:
        send_by_umad(lap, "vhca0", "vhca1")
        return server.count(bare.LAPS)

    eventually(is_taken)


def kept_alive() -> None:
    def received(kind: str) -> int:
        return int(read(f"/sys/class/infiniband/rxe1/ports/1/cm_rx_msgs/{kind}"))

    place = new_place(ROCE)
    listener, client = Id().bind(place).listen(), Id({KEEPALIVE_MS: 100}).resolve(place).connect()
    server = await_request(listener, client).accept()
    client.expect("CONNECT_RESPONSE")
    client.confirm()
    server.expect("ESTABLISHED")
    # The answers to a probe and to an echo.
    before = {kind: received(kind) for kind in ("rtu", "drep")}
    eventually(lambda: all(received(kind) > count for kind, count in before.items()))
    equal(client.event(0), None)


def ping() -> None:
    """With a traffic class for which ib_cm has no peer yet."""
    told_of(os.mkdir, "/sys/kernel/config/rdma_cm/rxe1")
    cleanup.callback(os.rmdir, "/sys/kernel/config/rdma_cm/rxe1")
    cleanup.enter_context(setting("/sys/kernel/config/rdma_cm/rxe1/ports/1/default_roce_tos",
                                  next(CLASSES)))
    eventually(lambda: not os.system(f"hawser ping {ROCE} timeout 500ms >/dev/null 2>&1"))


def failure_of_a_new_user() -> None:
    """Each user has a share of the journal, and each service a counter."""
    # The compiler may give a user's first failure and the later ones a site each.
    places = new_place("192.0.2.1"), ("0.0.0.0", 1)
    with near():
        equal(libc.unshare(CLONE_NEWNET), 0)
        in_child(lambda: [error_of(Id().bind, place) for place in places], next(USERS))


def new_roce_device() -> None:
    until_the_end("ip link add spare up type dummy && rdma link add spare type rxe netdev spare",
                  "rdma link delete spare && ip link delete spare")
    if error_of(Bare("spare").listen) == "ENODEV":
        raise Told


WORKLOADS = [on_the_fabric, on_siw, from_the_kernel, groups, datagrams, refusal, new_namespace,
             absent_neighbour, offload, two_paths, monitor, new_device, watched, resolver,
             port_mapper, bad_reply, siw_from_elsewhere, unreserved_ports, rules, new_peer,
             nobody_listens, mute_host, crowded_listener, migration, new_roce_device,
             captured_live, kept_alive, ping, failure_of_a_new_user]
# Parts of the titles of the sites that each is likely to reach. The longest that matches is
# tried first, which only saves time.
LIKELY = {
    on_siw: "iw_cm", from_the_kernel: "hawser_connect qp addr_watch", refusal: "glue_reject",
    groups: "join membership igmp", datagrams: "sidr sidr_reject", bad_reply: "glue_event",
    new_namespace: "journal port_take", failure_of_a_new_user: "journal_", ping: "ping ping_dump",
    absent_neighbour: "hop addr_resolve solicit budget turn_begin", two_paths: "request_deliver",
    resolver: "gateway finish_route daemon addr_", offload: "iwcm_reserve",
    port_mapper: "iwcm_send iwcm_mapper iwcm_peers", unreserved_ports: "iwcm_unreserved",
    siw_from_elsewhere: "iwcm_netns iwcm_downcall", monitor: "monitor inspect",
    watched: "monitor_notify", new_device: "device_add device_dir",
    rules: "policy rule ruling table_create table_sort",
}
LIKELY_IN_IB_CM = {
    new_peer: ":", nobody_listens: "answer", mute_host: "addr_", on_the_fabric: "ib_post",
    crowded_listener: "listener flow", migration: "alternate notify", new_device: "add_device",
    new_roce_device: "register_client register_mad_agent", captured_live: "capture",
    kept_alive: "keep_alive probe echo_ask", ping: "ibcm_ping echo_once",
}


def do(workload: Callable[[], None]) -> None:
    with lenders, cleanup:
        workload()


def has_no_ids() -> bool:
    with far():
        there = os.popen("hawser list").read()
    return "id " not in there + os.popen("hawser list").read()


def title(site: Site) -> str:
    return f"{site.module}: {site.callee} in {site.function}"


def likely(site: Site) -> list[Callable[[], None]]:
    hints = LIKELY_IN_IB_CM if site.module == "ib_cm" else LIKELY
    found = [(len(word), workload) for workload, words in hints.items() for word in words.split()
             if word in title(site)]
    return [workload for _, workload in sorted(found, key=lambda pair: -pair[0])]


def survives(site: Site) -> str:
    """Return the name of the workload that met the failure."""
    for misses, workload in enumerate(dict.fromkeys(likely(site) + WORKLOADS)):
        with failing(site.returns_to, site.returns_to + 1):
            try:
                do(workload)
                recovered = True
            except Told:
                recovered = False
            if not has_failed():
                continue
        if not recovered:
            do(workload)
        if misses:
            print(f"# {misses} other workloads were tried first")
        return workload.__name__
    raise AssertionError("no workload gets there")


def each_site() -> bool:
    File.tell = insistent(  # type: ignore[assignment]
        File.tell, lambda _, command, *rest: command in (ACCEPT, REJECT))
    File.__init__ = insistent(File.__init__, lambda *_: False)  # type: ignore[assignment]
    Bare.call = insistent(Bare.call, lambda *_: False)  # type: ignore[assignment]
    Id.expect = expect  # type: ignore[assignment]
    found = [site for module in MODULES for site in sites(module) if site.function not in AT_LOAD]
    # The table of handles is made for the first id, and stays.
    found.sort(key=lambda site: "vmalloc" not in site.callee or "ucma" not in site.function)
    failed = False
    for site in found:
        name, start = title(site), time.monotonic()
        if not any(text in name for text in CHOSEN):
            continue
        try:
            print(f"ok - {name}, {survives(site).replace('_', ' ')}", flush=True)
            if (seconds := time.monotonic() - start) > SLOW_SECONDS:
                print(f"# that took {seconds:.1f} s")
        except (AssertionError, OSError, Told) as error:
            sys.excepthook(type(error), error, error.__traceback__)
            print(f"not ok - {name}", flush=True)
            failed = True
    eventually(has_no_ids)
    return failed


def load(module: str, nth: int) -> tuple[bool, bool]:
    """Whether the nth allocation came and failed, and whether the module loaded."""
    with open(path_of(module)) as file:
        write("/proc/thread-self/fail-nth", nth)
        loaded = not libc.syscall(FINIT_MODULE, file.fileno(), b"", 0)
        assert loaded or ctypes.get_errno() == errno.ENOMEM, os.strerror(ctypes.get_errno())
    came = read("/proc/thread-self/fail-nth") == "0"
    write("/proc/thread-self/fail-nth", 0)
    return came, loaded


def each_load() -> bool:
    """Of what is allocated for a module's own code, or one call below it."""
    # This one complains of its own failure.
    start, end = extent("__kmem_cache_create_args")
    shell(f"rmmod {' '.join(reversed(MODULES))}")
    # A slab's new pages would count too, at random, and take the turn of an allocation.
    write("/sys/kernel/debug/fail_page_alloc/min-order", 64)
    with failslab(require_start=MODULE_AREA[0], require_end=MODULE_AREA[1], stacktrace_depth=6,
                  reject_start=start, reject_end=end):
        for module in MODULES:
            refusals, nth = 0, 1
            while (result := load(module, nth))[0]:
                if result[1]:
                    equal(libc.syscall(DELETE_MODULE, module.encode(), 0), 0)
                refusals, nth = refusals + (not result[1]), nth + 1
            print("ok" if refusals and result[1] else "not ok",
                  f"- {module} fails to load in {refusals} ways, and then loads", flush=True)
    return False


def under_pressure() -> bool:
    with open("/dev/hawser_torture", "wb", buffering=0) as device, \
            failing(*extent("create_worker"), times=-1):
        device.write(pack_address(SIW, 7430, 128) + struct.pack("4I", 2, 1, 0, 0))
    print("ok - iWARP connects while no worker can be made and all are blocked")
    return False


stage = sys.argv[1]
if stage == "sites" or CHOSEN == [""] or stage in CHOSEN:
    sys.exit({"load": each_load, "sites": each_site, "pressure": under_pressure}[stage]())
