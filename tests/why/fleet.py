# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The tool on a host with many users and namespaces; see Documentation/fleet.rst."""

import contextlib
import errno
import json
import os
import re
import select
import signal
import subprocess
import threading
import time
from datetime import datetime

from cases import Skip, case
from cm_id import Id
from network import NEAR, call, finish, new_place
from support import (
    NOBODY,
    PATIENCE,
    cleanup,
    equal,
    eventually,
    fails,
    in_child,
    namespace,
    read,
    until_the_end,
    write,
)

SYS_RECVMSG = "47"
ELSEWHERE = "10.44.0.1"
AS_NOBODY = "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"


def run(*words: object, prefix: tuple[str, ...] = ()) -> tuple[int, str, str]:
    done = subprocess.run([*prefix, "hawser", *map(str, words)], capture_output=True, text=True,
                          check=False)
    return done.returncode, done.stdout, done.stderr


def text(*words: object) -> str:
    status, output, errors = run(*words)
    assert not status, errors
    return output


def ask(*words: object):
    return json.loads(text("-j", *words))


def metrics(*options: str) -> list[tuple[str, dict[str, str], float]]:
    return [(name, dict(re.findall(r'(\w+)="(.*?)"', labels)), float(value))
            for name, labels, value in re.findall(r"^(\w+)(\S*) (\S+)$",
                                                  text(*options, "stats", "prometheus"), re.M)]


def samples(found, name: str, **wanted: str) -> list[tuple[dict[str, str], float]]:
    return [(labels, value) for metric, labels, value in found
            if metric == name and wanted.items() <= labels.items()]


def total(found, name: str, **wanted: str) -> float:
    return sum(value for _, value in samples(found, name, **wanted))


class Watcher:
    """A "hawser -j watch" that is listening."""

    def __init__(self, *words: object, prefix: tuple[str, ...] = ()) -> None:
        self.process = cleanup.enter_context(subprocess.Popen(
            [*prefix, "hawser", "-j", "watch", *map(str, words)], stdout=subprocess.PIPE))
        cleanup.callback(self.process.kill)
        self.pid, self.unread = self.process.pid, b""
        # The kernel answers a request at once, so only the wait for a notification sleeps.
        eventually(lambda: self.state() == "S" and
                   read(f"/proc/{self.pid}/syscall").split()[0] == SYS_RECVMSG)

    def state(self) -> str:
        assert self.process.poll() is None, "watch has ended"
        return read(f"/proc/{self.pid}/stat").rpartition(") ")[2][0]

    def next(self):
        assert self.process.stdout
        while b"\n" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "no record"
            more = os.read(self.process.stdout.fileno(), 65536)
            assert more, "watch has ended"
            self.unread += more
        line, self.unread = self.unread.split(b"\n", 1)
        return json.loads(line)


def act(lines: str, *prefix: str) -> None:
    subprocess.run([*prefix, "actor"], input=lines, text=True, stdout=subprocess.DEVNULL,
                   check=True)


def new_namespace(name: str) -> int:
    until_the_end(f"ip netns add {name}", f"ip netns delete {name}")
    return os.stat(f"/run/netns/{name}").st_ino


def enter_cgroup(name: str) -> None:
    top = f"{os.environ['TMPDIR']}/cgroups"
    until_the_end(f"mkdir -p {top} && mount -t cgroup2 none {top}", f"umount {top}")
    os.mkdir(f"{top}/{name}")
    cleanup.callback(os.rmdir, f"{top}/{name}")
    write(f"{top}/{name}/cgroup.procs", os.getpid())
    cleanup.callback(write, f"{top}/cgroup.procs", os.getpid())


def connection(place, client: Id | None = None) -> tuple[Id, Id]:
    listener = Id().bind(place).listen()
    client = (client or Id()).resolve(place).connect()
    server = listener.request()
    finish(client, server)
    return client, server


def fail_to_bind(port: int, hosts: int = 1) -> None:
    id = Id()
    for host in range(1, hosts + 1):
        fails("EADDRNOTAVAIL", id.bind, (f"10.44.0.{host}", port))


@case("rxe siw")
def watch_says_who_connected_where_and_when() -> None:
    watcher = Watcher("event", "established", prefix=("env", "TZ=XXX-5:30"))
    enter_cgroup("tenant.scope")
    place, before = new_place(NEAR), time.time()
    connection(place)
    records = {record["direction"]: record for record in (watcher.next(), watcher.next())}
    equal((records["out"]["peer_port"], records["in"]["local_port"]), (place[1], place[1]))
    for record in records.values():
        equal((record["kind"], record["event"], record["netns"]),
              ("event", "established", os.stat("/proc/self/ns/net").st_ino))
        equal((record["owner"]["pid"], record["owner"]["cgroup"]), (os.getpid(), "/tenant.scope"))
        assert record["time"].endswith("+05:30"), record
        assert before <= datetime.fromisoformat(record["time"]).timestamp() <= time.time(), record
    equal(len(ask("list", "cgroup", "/sys/fs/cgroup/tenant.scope/")), 3)
    equal(ask("list", "cgroup", "/tenant"), [])


@case("rxe")
def watch_numbers_a_process_as_the_watcher_knows_it() -> None:
    watcher = Watcher("event", "failure")
    Id().resolve(new_place(NEAR))
    inner = cleanup.enter_context(subprocess.Popen(["unshare", "--pid", "--fork", "actor"],
                                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    assert inner.stdin
    os.write(inner.stdin.fileno(), b"0 command 999\n")
    record = watcher.next()
    status = read(f"/proc/{record['owner']['pid']}/status")
    assert f"NSpid:\t{record['owner']['pid']}\t1\n" in status, status


@case("rxe")
def watch_counts_exactly_what_it_lost() -> None:
    # The root of a container cannot enlarge its socket, which so fills soon.
    watcher, failures = Watcher(prefix=("unshare", "-Urn")), 20 + int(
        read("/proc/sys/net/core/rmem_max")) // 256
    for _ in range(2):
        os.kill(watcher.pid, signal.SIGSTOP)
        eventually(lambda: watcher.state() == "T")
        act(f"x{failures} 0 command 999\n", "nsenter", f"--net=/proc/{watcher.pid}/ns/net")
        os.kill(watcher.pid, signal.SIGCONT)
        seen = 0
        while (record := watcher.next())["kind"] == "failure":
            seen += 1
        equal((record["kind"], record["count"]), ("lost", failures - seen))


@case("rxe")
def and_what_the_kernel_had_no_memory_for() -> None:
    if not os.path.exists("/sys/kernel/debug/failslab"):
        raise Skip("this kernel injects no faults")
    watcher, rounds = Watcher(), 12
    act("0 command 999\n" + "".join(f"0 starve {nth}, command 999\n0 starve 0\n"
                                    for nth in range(1, rounds + 1)) + "0 command 998\n")
    seen, lost = 0, 0
    while (record := watcher.next()).get("value") != 998:
        seen += record["kind"] == "failure"
        lost += record["count"] if record["kind"] == "lost" else 0
    assert lost and seen + lost == rounds + 1, (seen, lost)


@case("rxe")
def one_user_cannot_push_out_the_failures_of_another() -> None:
    new_namespace("shared")
    with namespace("shared"):
        fail_to_bind(7001)
        in_child(lambda: fail_to_bind(7002), 1000)
        in_child(lambda: fail_to_bind(7003, 100), NOBODY)
        equal([failure["local_port"] for failure in ask("why")], [7001, 7002] + [7003] * 32)

        # Together, ordinary users have 1,024 entries. Those who have the most give way.
        for uid in range(2000, 2033):
            in_child(lambda: fail_to_bind(7004, 32), uid)
        kept = text("why", "not", "port", "7003-7004")
        equal(re.findall(r"local \S+:(\d+)", kept), ["7001", "7002"])
        equal(text("why", "not", "uid", 0).count(" ago: "), 1024)


@case("rxe")
def list_why_stats_and_watch_cover_all_namespaces() -> None:
    tenant, own = new_namespace("tenant"), os.stat("/proc/self/ns/net").st_ino
    new_namespace("idle")
    everywhere, here = Watcher("-a", "port", "7011-7012"), Watcher("port", "7011-7012")
    with namespace("tenant"):
        Id().bind(("0.0.0.0", 7010)).listen()
        fail_to_bind(7011)
    Id().bind(("0.0.0.0", 7010)).listen()
    fail_to_bind(7012)

    def homes(records) -> list[tuple[int, str | None]]:
        return sorted((record["netns"], record.get("netns_name")) for record in records)

    both = sorted([(own, None), (tenant, "tenant")])
    equal(homes(ask("-a", "list", "listening")), both)
    equal(homes(ask("-a", "why", "port", "7011-7012")), both)
    equal(homes([everywhere.next(), everywhere.next()]), both)
    equal(here.next()["local_port"], 7012)
    equal(len(ask("list", "listening")), 1)
    assert re.fullmatch(r"id .*:7010 .* netns tenant\n",
                        text("-a", "list", "listening", "netns", "tenant"))
    equal([failure["local_port"] for failure in ask("-n", tenant, "why")], [7011])

    counted = {stats.get("netns_name") for stats in ask("-a", "stats")}
    assert {None, "tenant"} <= counted and "idle" not in counted, counted
    found = metrics("-a")
    for netns in "tenant", str(own):
        equal(total(found, "hawser_ids", netns=netns, state="listening"), 1)
        equal(total(found, "hawser_service_ids", netns=netns, service="7010"), 1)
    equal(total(found, "hawser_service_failures_total", netns="tenant", service="7011"), 1)


@case("rxe")
def but_only_for_the_administrator_of_the_host() -> None:
    refusal = 2, "", "hawser: this needs CAP_NET_ADMIN in the initial network namespace\n"
    for command in "list", "why", "stats", "watch", "audit":
        for prefix in AS_NOBODY, ("unshare", "-Urn"):
            equal(run("-a", command, prefix=prefix), refusal)


@case("rxe")
def metrics_name_the_device_and_the_service() -> None:
    place = new_place(NEAR)
    connection(place)
    fails("EINVAL", Id().resolve(place).listen)
    found, labels = metrics(), {"device": "rxe0", "service": str(place[1])}
    equal(total(found, "hawser_loaded"), 1)
    equal(total(found, "hawser_info", rdma_cm="hawser", ib_cm="hawser"), 1)
    equal(total(found, "hawser_service_ids", state="connected", **labels), 2)
    equal(total(found, "hawser_service_ids", state="listening", **labels), 1)
    equal(total(found, "hawser_service_failures_total", reason="wrong-state", **labels), 1)


@case("rxe")
def and_their_number_is_bounded() -> None:
    def fail_on(ports: range) -> None:
        id = Id()
        for port in ports:
            fails("EADDRNOTAVAIL", id.bind, (ELSEWHERE, port))

    new_namespace("busy")
    with namespace("busy"):
        for port in range(8000, 8070):
            Id().bind(("0.0.0.0", port)).listen()
        fail_on(range(40000, 40010))
        in_child(lambda: fail_on(range(9000, 9150)), NOBODY)
        fail_on(range(9500, 9650))
        found = metrics()

    equal(len(samples(found, "hawser_service_ids", state="listening")), 64 + 1)
    equal(total(found, "hawser_service_ids", state="listening"), 70)
    named = [int(labels["service"]) for labels, _ in samples(found, "hawser_service_failures_total")
             if labels["service"]]
    equal(named, [*range(9000, 9064), *range(9500, 9564)])
    for name in "hawser_service_failures_total", "hawser_failures_total":
        equal(total(found, name), 310)


@case("rxe siw")
def kill_ends_a_pending_connect(kind: type[Id]) -> None:
    place = new_place(NEAR)
    listener, client = Id().bind(place).listen(), kind().resolve(place).connect()
    server = listener.request()

    status, _, errors = run("kill", "dport", place[1])
    assert status == 3 and 'match: 1; add "state connecting"' in errors, errors
    [rehearsed] = ask("kill", "--dry-run", "state", "connecting")
    assert not client.has_event(), "the dry run has ended it"
    equal([id["id"] for id in ask("kill", "state", "connecting", "dport", place[1])],
          [rehearsed["id"]])
    client.expect("UNREACHABLE", -errno.ECONNABORTED)
    equal([failure["reason"] for failure in ask("why", "id", rehearsed["id"])], ["killed"])

    # A late answer connects neither end, or else is followed by the news that we have gone.
    with contextlib.suppress(OSError):
        server.accept()
        event = server.event()
        if event and event.name == "ESTABLISHED":
            server.expect("DISCONNECTED")
        assert event, "the server is left waiting"
    equal(client.event(0.2), None)


@case("rxe")
def and_one_that_the_peer_never_answers() -> None:
    until_the_end("ip neighbour add 10.77.0.9 lladdr 02:00:00:00:00:09 dev net0",
                  "ip neighbour delete 10.77.0.9 dev net0")
    client = call(("10.77.0.9", 7000))
    [pending] = ask("list", "syn-sent")
    text("kill", "id", pending["id"])
    client.expect("UNREACHABLE", -errno.ECONNABORTED)
    equal(client.reason(), "killed")


@case("rxe siw")
def a_dry_run_leaves_a_connection_up() -> None:
    client, server = connection(new_place(NEAR))
    status, output, errors = run("kill", "--dry-run", "all")
    equal((status, output.count("state connected"), errors),
          (0, 2, "hawser: a dry run: nothing was ended\n"))
    assert not client.has_event(0.2) and not server.has_event()


@case("rxe")
def an_id_belongs_to_the_process_when_its_thread_has_exited() -> None:
    made: list[Id] = []
    thread = threading.Thread(target=lambda: made.append(Id()))
    thread.start()
    thread.join()
    eventually(lambda: not os.path.exists(f"/proc/self/task/{thread.native_id}"))

    client, _ = connection(new_place(NEAR), made[0])
    [listed] = ask("list", "direction", "out")
    equal((listed["owner"].get("pid"), listed["owner"]["comm"]),
          (os.getpid(), read("/proc/self/comm")))
    equal(len(ask("kill", "pid", os.getpid(), "direction", "out")), 1)
    client.expect("DISCONNECTED")
    equal(ask("why", "id", listed["id"])[0]["owner"].get("pid"), os.getpid())
