# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The rows of the table: what runs for each, how its figure is made, and its target."""

import fnmatch
from dataclasses import dataclass
from typing import ClassVar

from harness.host import Failure

from .samples import CLOCK, COUNT, Missing, Samples

Window = tuple[str, int]

# Commands of guest.sh. The loads between those of the rows are for the plot.
CLOSE = "load close 600 2000 6000 20000"
CANCEL = "load cancel 600 2000 6000 20000"
BIND = "load bind 100 2000 10000 28200"
LISTEN = "on_siw load listen 1 1024"
DEAD = "load dead 0 10000"
TCP = "on_siw load tcp 0 90 100"
GROUP = "load group 10 3000"
HOLDERS = "load holders 10 3000"
# The first load after the modules is cheaper than the later ones, whatever the rules. So the
# figure without rules is the median of three, taken before, between and after the others.
RULES = "rules 0 4 0 10000 0"
DEAF = "on_cable load deaf 0 1 2 5 10 20"
SILENT = "load silent 0 1 10 100 200 500 1000"
SILENT_COST = "load silent-cost 10000"
STORM = "on_cable load storm storm 10.80.0.2 5000 0"
BACKLOG = "load backlog 5000 128 5"
LIVE = "live 1000 10000 30000 100000"
KEEPALIVE = "keepalive 100000"
LONG = (LIVE, KEEPALIVE)
ONLY_OURS = (RULES, KEEPALIVE)
# These wait for minutes, which only a counted guest can skip.
MOSTLY_IDLE = (DEAF, SILENT, SILENT_COST, BACKLOG)


@dataclass(frozen=True)
class Row:
    """The figure is window less base. The target limits its ratio to stock's."""

    absolute: ClassVar[bool] = False

    name: str
    title: str
    jobs: tuple[str, ...]
    window: Window
    target: float | None = 1
    base: Window | None = None
    meter: str = COUNT
    unit: str = "k"

    def figure(self, samples: Samples, meter: str, side: str) -> float:
        base = samples.median(meter, side, *self.base) if self.base else 0
        return samples.median(meter, side, *self.window) - base


@dataclass(frozen=True)
class Limit(Row):
    """The target limits our own figure, whatever stock's."""

    absolute: ClassVar[bool] = True


@dataclass(frozen=True)
class Growth(Limit):
    """The cost in window over that at a light load, each less its base if it has one."""

    target: float | None = 1.2
    unit: str = "x"
    light: int = 0
    light_base: Window | None = None

    def figure(self, samples: Samples, meter: str, side: str) -> float:
        light = samples.median(meter, side, self.window[0], self.light)
        base = samples.median(meter, side, *self.light_base) if self.light_base else 0
        return super().figure(samples, meter, side) / (light - base)


@dataclass(frozen=True)
class Overhead(Growth):
    """Our cost in window, over what it would be without the functions that have these prefixes."""

    prefixes: tuple[str, ...] = ()

    def figure(self, samples: Samples, meter: str, side: str) -> float:
        functions = samples.profiles.get(self.window)
        if not functions or (meter, side) != (COUNT, "ours"):
            raise Missing(self.name)
        return functions.total() / sum(count for name, count in functions.items()
                                       if not name.startswith(self.prefixes))


def cmtime(device: str, threads: int, qps: bool) -> Row:
    kind = device if qps else f"{device}-noqp"
    # siw's user library takes one map offset for an error, which a few dozen QPs reach.
    job = f"on_siw cmtime siw {threads} 32" if device == "siw" else f"cmtime rxe {threads} 250"
    return Row(f"cmtime-{kind}-{threads}",
               f"cmtime, {f'QPs on {device}' if qps else 'no QPs'}, -n {threads}",
               (job,), (f"cmtime-{kind}", threads), meter=CLOCK)


def as_when_quiet(name: str, title: str, job: str, load: int) -> tuple[Row, ...]:
    """A time when all is quiet, the time under a load, and the limit on their ratio."""
    return (Row(f"{name}-quiet", f"{title}: none", (job,), (name, 0), None, meter=CLOCK, unit="ms"),
            Row(name, f"{title}: {load:,}", (job,), (name, load), None, meter=CLOCK, unit="ms"),
            Growth(f"{name}-growth", "the same over the quiet time", (job,), (name, load), 2,
                   meter=CLOCK))


def beside(name: str, title: str, job: str) -> Row:
    return Limit(name, title, (job,), (name, 0), 20e6, meter=CLOCK, unit="ms")


ROWS = (
    *as_when_quiet("deaf", "connect, hosts that answer no ARP", DEAF, 20),
    *as_when_quiet("silent-connect", "connect, silent hosts", SILENT, 1000),
    Row("silent-worst", "the slowest of those connects", (SILENT,), ("silent-worst", 1000), None,
        meter=CLOCK, unit="ms"),
    *as_when_quiet("silent-disconnect", "disconnect, silent hosts", SILENT, 1000),
    Growth("silent-cost", "a life amid 10,000 silent, over quiet", (SILENT_COST,),
           ("silent-cost", 10000), 1.1, ("silent-repeats", 10000)),
    Row("silent-repeats", "five repeats of a request", (SILENT_COST,), ("silent-repeats", 10000),
        None),
    beside("storm", "connect beside a burst of 5,000", STORM),
    beside("storm-shared", "the same, between the burst's addresses",
           "on_cable load storm storm-shared 10.80.0.1 5000 0"),
    Row("storm-cost", "set-up in that burst", (STORM,), ("storm", 5000), None),
    beside("storm-asleep", "connect beside handlers that sleep",
           "on_cable load storm storm-asleep 10.80.0.1 20 100"),
    Limit("backlog-failed", "failures of 5,000 at backlog 128", (BACKLOG,),
          ("backlog-failed", 5000), 0, unit=""),
    Row("backlog", "until the last has ended", (BACKLOG,), ("backlog", 5000), None, meter=CLOCK,
        unit="ms"),
    Row("floor", "five bare datagrams (the floor)", ("load floor",), ("floor", 0), None),
    Row("connect-ib_cm", "a connection's life, ib_cm alone", ("load connect-ib_cm",),
        ("connect-ib_cm", 0), None),
    Row("connect-kernel", "a connection's life, kernel API", ("load connect-kernel",),
        ("connect-kernel", 0), 0.65),
    Row("connect-user", "a connection's life, librdmacm", ("load connect-user",),
        ("connect-user", 0), 0.70),
    Row("resolve-kernel", "address and route, kernel API", ("load resolve-kernel",),
        ("resolve-kernel", 0), 6 / 17),
    Row("resolve-user", "address and route, librdmacm", ("load resolve-user",),
        ("resolve-user", 0), 13 / 33),
    Row("close-2000", "close a channel of 2,000 ids", (CLOSE,), ("close", 2000), 7 / 14),
    Row("close-20000", "close a channel of 20,000 ids", (CLOSE,), ("close", 20000), 7 / 104),
    Row("cancel-2000", "cancel 2,000 resolutions", (CANCEL,), ("cancel", 2000), 8 / 13),
    Row("cancel-20000", "cancel 20,000 resolutions", (CANCEL,), ("cancel", 20000), 8 / 86),
    Row("bind-100", "bind, 100 ports taken", (BIND,), ("bind", 100), 9 / 14),
    Row("bind-28200", "bind, 28,200 ports taken", (BIND,), ("bind", 28200), 14 / 2500),
    Row("listen-1", "listen above siw's own, backlog 1", (LISTEN,), ("listen", 1), None,
        ("listen-floor", 1)),
    Row("listen-1024", "the same, backlog 1024", (LISTEN,), ("listen", 1024), None,
        ("listen-floor", 1024)),
    Growth("listen-growth", "backlog 1024 over backlog 1", (LISTEN,), ("listen", 1024),
           base=("listen-floor", 1024), light=1, light_base=("listen-floor", 1)),
    Overhead("rules-0", "connection with no rule, over no check", (RULES,), ("rules", 0), 1.01,
             prefixes=("policy_", "cma_rules_")),
    Growth("rules-4", "4 rules that match, over none", (RULES,), ("rules", 4), 1.1),
    Growth("rules-10000", "10,000 rules, over none", (RULES,), ("rules", 10000), 1.1),
    Row("rules-rnr", "a receive 2 ms late, rnr-timer 1ms", ("late_receive",), ("rnr", 0), 0.1,
        meter=CLOCK, unit="ms"),
    Row("sleepers", "64 handlers that sleep 20 ms", ("load sleepers",), ("sleepers", 0),
        0.06 / 1.5, meter=CLOCK, unit="ms"),
    *(cmtime(device, threads, qps) for device, qps in (("rxe", False), ("rxe", True), ("siw", True))
      for threads in (1, 4)),
    Row("nvme-rxe", "32 NVMe-oF controllers, rxe", ("nvme_controllers nvme-rxe",),
        ("nvme-rxe", 0), meter=CLOCK, unit="ms"),
    Row("nvme-siw", "32 NVMe-oF controllers, siw", ("on_siw nvme_controllers nvme-siw",),
        ("nvme-siw", 0), meter=CLOCK, unit="ms"),
    Row("live-100000", "a connection's life, 100,000 live", (LIVE,), ("live", 100000)),
    Growth("live-growth", "100,000 live over 10,000", (LIVE,), ("live", 100000), light=10000),
    Row("live-idle", "a second with those idle", (LIVE,), ("idle", 100000), None),
    Row("keepalive", "the same with keepalive at 5 s", (KEEPALIVE,), ("keepalive", 100000), None),
    Row("keepalive-probes", "probes in that second", (KEEPALIVE,), ("keepalive-probes", 100000),
        None, unit=""),
    Row("keepalive-memory", "memory of an id with keepalive", (KEEPALIVE,),
        ("keepalive-bytes", 0), None, unit="B"),
    Row("live-memory", "memory of a connected kernel id", ("load memory 10000",),
        ("live-bytes", 0), unit="B"),
    Row("bind-memory", "memory of a user's bound id", (BIND,), ("bind-bytes", 0), unit="B"),
    Row("close-memory", "memory of an id with an unread event", (CLOSE,), ("close-bytes", 20000),
        unit="B"),
    Row("dead-10000", "set-up amid 10,000 dead resolutions", (DEAD,), ("dead", 10000)),
    Growth("dead-growth", "the same over the quiet cost", (DEAD,), ("dead", 10000)),
    Row("tcp-100", "resolve beside siw, TCP has all ports", (TCP,), ("tcp", 100), None),
    *(Growth(f"tcp-{share}-growth", f"TCP has {share}% of the ports, over none", (TCP,),
             ("tcp", share), 2) for share in (90, 100)),
    Growth("group-growth", "join a group of 3,000, over 10", (GROUP,), ("group", 3000), light=10),
    *(Growth(f"holders-{call}-growth", f"{call} beside 3,000 holders, over 10", (HOLDERS,),
             (f"holders-{call}", 3000), light=10) for call in ("bind", "request")),
)


def select(patterns: list[str]) -> list[Row]:
    for pattern in patterns:
        if not fnmatch.filter((row.name for row in ROWS), pattern):
            raise Failure(f"no row {pattern}; there are: {' '.join(row.name for row in ROWS)}")
    return [row for row in ROWS
            if not patterns or any(fnmatch.fnmatch(row.name, pattern) for pattern in patterns)]
