# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Boot the benchmark's guests, and read what they measured."""

import shlex
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness import build, packages, qemu
from harness.host import WORK, Failure, say
from harness.kernels import Kernel

from . import profile
from .samples import CLOCK, COUNT, WALL, Samples

# What else a job needs to have built, by a word in it.
PARTS = {"on_siw": "siw", "late_receive": "tests/rules"}
TIME_LIMIT = 3600

# The modules (stock, ours or fallback), and the jobs to run on them.
Turn = tuple[str, list[str]]


@dataclass
class BenchGuest(qemu.Guest):
    counted: bool = False
    cmpxchg16b: bool = True  # so that an allocation costs what it does on a real processor

    def command(self) -> list[str]:
        words = [*super().command(), "-m", "2048"]
        if self.counted:
            # A nanosecond is an instruction, and a cycle. A fast string copy would count
            # once for each byte.
            words[words.index("-append") + 1] += " tsc_early_khz=1000000"
            words[words.index("-cpu") + 1] += ",-erms,-fsrm"
            words += ["-icount", "shift=0,sleep=off", "-plugin",
                      f"{qemu.escaped(WORK / 'programs/bench/counter/counter.so')},"
                      f"out={qemu.escaped(self.directory / 'windows')}"]
        return words

    def use(self, side: str) -> str:
        """The command that loads a side's modules, and proves it."""
        ids = (f"{name}={qemu.build_id(replace(self, cm=side).expected(name))}"
               for name in build.PRODUCT)
        return f"use {side} '{' '.join(ids)}'"


def deadline() -> Callable[[], bool]:
    end = time.monotonic() + TIME_LIMIT
    return lambda: time.monotonic() < end


def collect(guest: BenchGuest, samples: Samples) -> None:
    windows = iter(guest.read("windows").splitlines())
    symbols = profile.Symbols(guest.read("symbols"))
    lines = [line.split() for line in guest.read("samples").splitlines()
             if not line.startswith("not ok")]
    last_turn = max(n for n, words in enumerate(lines) if words[0] == "side") if lines else 0
    turn = ""
    for n, (kind, name, *numbers) in enumerate(lines):
        if kind == "side":
            turn = name
            continue
        if kind == "job":
            samples.jobs.add((COUNT if guest.counted else WALL, turn, " ".join([name, *numbers])))
            continue
        load = int(numbers[0])
        if kind == "window":
            operations = int(numbers[1])
            found = {CLOCK if guest.counted else WALL: int(numbers[2]) / operations}
            if guest.counted:
                blocks = profile.blocks(next(windows))
                found[COUNT] = sum(count for _, count in blocks) / operations
                if symbols and n > last_turn:
                    samples.profiles[name, load] = symbols.by_function(blocks, operations)
        elif kind == "time":
            found = {CLOCK if guest.counted else WALL: float(numbers[1])}
        else:
            found = {COUNT: float(numbers[1])} if guest.counted else {}
        for meter, value in found.items():
            samples.add(meter, turn, name, load, value)


def measure(samples: Samples, kernel: Kernel, directory: Path, turns: Sequence[Turn],
            counted: bool, cmtime: Path | None = None) -> None:
    """In one guest, take the turns. What was measured before a failure is kept."""
    words = {word for _, jobs in turns for job in jobs for word in job.split()}
    parts = ["bench", *(part for word, part in PARTS.items() if word in words)]
    guest = BenchGuest(kernel, "ours", "", directory, packages.overlay(packages.ALL),
                       build.modules(kernel, parts), build.programs(parts),
                       cpus=1 if counted else 2, counted=counted)
    script = [". bench/guest.sh", f"CMTIME={shlex.quote(str(cmtime))}", "prepare"]
    for side, jobs in turns:
        script += [guest.use(side), *(f"{job}; finished {shlex.quote(job)}" for job in jobs)]
    if counted and turns[-1][0] != "stock":
        script.append("keep_symbols")
    guest.job = "\n".join(script)

    say(f"{'counting' if counted else 'timing'} {directory.name}: "
        f"{' '.join(side for side, _ in turns)}")
    qemu.boot([guest], deadline)
    collect(guest, samples)
    report = qemu.complaint(guest.read("console"))
    if report or guest.status() != 0:
        print(guest.read("output"), report, sep="", file=sys.stderr)
        raise Failure(f"the guest did not finish its loads cleanly: see {directory}")
