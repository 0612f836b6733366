# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The rows of the table: what runs for each, how its figure is made, and its target."""

import fnmatch
from dataclasses import dataclass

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
LIVE = "live 1000 10000 30000 100000"


@dataclass(frozen=True)
class Row:
    """The figure is window less base. The target limits its ratio to stock's."""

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
class Growth(Row):
    """The cost in window over that at a light load, apart from the growth of the base.

    The target limits our own figure, whatever stock's.
    """

    target: float | None = 1.2
    unit: str = "x"
    light: int = 0
    above_base: bool = False

    def figure(self, samples: Samples, meter: str, side: str) -> float:
        heavy = super().figure(samples, meter, side)
        light = samples.median(meter, side, self.window[0], self.light)
        base = samples.median(meter, side, self.base[0], self.light) if self.base else 0
        return heavy / (light - base) if self.above_base else (heavy + base) / light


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


ROWS = (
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
           base=("listen-floor", 1024), light=1, above_base=True),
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
    Row("live-memory", "memory of a connected kernel id", (LIVE,), ("live-bytes", 0), unit="B"),
    Row("bind-memory", "memory of a user's bound id", (BIND,), ("bind-bytes", 0), unit="B"),
    Row("close-memory", "the same, with an unread event", (CLOSE,), ("close-bytes", 20000),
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
