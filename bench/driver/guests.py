# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Boot the benchmark's guests, and read what they measured."""

import shlex
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness import build, kernels, packages, qemu
from harness.host import WORK, Failure, say

from . import profile
from .samples import CLOCK, COUNT, WALL, Samples

PARTS = ("bench", "siw", "tests/rules")
TIME_LIMIT = 3600


@dataclass
class BenchGuest(qemu.Guest):
    counted: bool = False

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
    lines = [line.split() for line in guest.read("samples").splitlines()]
    last_turn = max(n for n, words in enumerate(lines) if words[0] == "side")
    turn = ""
    for n, (kind, name, *numbers) in enumerate(lines):
        if kind == "side":
            turn = name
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
            # A floor uses neither side's modules, so both subtract the same figure.
            for side in ("stock", "ours") if "floor" in name else (turn,):
                samples.add(meter, side, name, load, value)


def measure(samples: Samples, directory: Path, jobs: Sequence[str], turns: Sequence[str],
            counted: bool, cmtime: Path | None = None) -> None:
    """In one guest, run the jobs on the modules of each side in turns."""
    kernel = kernels.get("distro")
    guest = BenchGuest(kernel, "ours", "", directory, packages.overlay(packages.ALL),
                       build.modules(kernel, PARTS), build.programs(PARTS),
                       cpus=1 if counted else 2, counted=counted)
    script = [". bench/guest.sh", f"CMTIME={shlex.quote(str(cmtime))}", "prepare"]
    for side in turns:
        script += [guest.use(side), *jobs]
    if counted and turns[-1] == "ours":
        script.append("keep_symbols")
    guest.job = "\n".join(script)

    say(f"{'counting' if counted else 'timing'} {directory.name}: {' '.join(turns)}")
    qemu.boot([guest], deadline)
    report = qemu.complaint(guest.read("console"))
    if report or guest.status() != 0:
        print(guest.read("output"), report, sep="", file=sys.stderr)
        raise Failure(f"the guest did not finish its loads cleanly: see {directory}")
    collect(guest, samples)
