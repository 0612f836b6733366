# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""tests/run: run scenarios in guests, and compare ours with stock where they ask for it."""

import argparse
import itertools
import re
import shlex
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from . import build, conda, coverage, kernels, packages, qemu, scenarios
from .host import TOP, attempt, say
from .results import Report, judge
from .scenarios import Run

# Seconds for the host to allow beyond a scenario's own limit: a boot, or cleaning up.
GRACE = 240


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/run", description="Run the guest scenarios.")
    parser.add_argument("--kernel", type=kernels.argument, help=kernels.HELP)
    parser.add_argument("--cm", choices=build.REPLACED, default="ours", type=str.lower,
                        help="stock: put the distribution's modules in the place of ours; "
                        "fallback: only its ib_cm")
    parser.add_argument("--device", default="", type=str.lower)
    parser.add_argument("--build", metavar="DIR,...", type=lambda text: text.split(","),
                        help="of tests/, samples/ and siw, build only these")
    parser.add_argument("--full", action="store_true", help="add the runs too slow for CI")
    parser.add_argument("--coverage", action="store_true",
                        help="report which lines of the modules ran")
    parser.add_argument("--seed", type=int, default=1, help="for the scenarios that act at random")
    parser.add_argument("--seconds", type=int, default=0,
                        help="how long torture-races goes on; other torture is in proportion")
    parser.add_argument("-j", "--jobs", type=int, choices=(1, 2), default=qemu.SLOTS,
                        help="guests at a time for each kernel")
    parser.add_argument("-l", "--list", action="store_true",
                        help="describe the scenarios and their runs, and stop")
    parser.add_argument("-v", "--verbose", action="store_true", help="show all output")
    parser.add_argument("scenario", nargs="*", help="a name, or a pattern such as 'nfs*'")
    return parser.parse_args()


def console_during(guest: qemu.Guest, step: str) -> str:
    """The kernel's log from a step's mark to the next. The first step includes the boot."""
    boot, *rest = re.split(r"^.*hawser-test: (\S+)\s*$", guest.read("console"), flags=re.MULTILINE)
    if not rest:
        return boot
    rest[1] = boot + rest[1]
    return dict(zip(rest[::2], rest[1::2], strict=True)).get(step, "")


def side_by_side(function: Callable[[list[Run]], None], work: list[list[Run]], jobs: int) -> None:
    """The first failure, or an interrupt, stops the rest."""
    with ThreadPoolExecutor(jobs) as pool:
        try:
            for done in as_completed([pool.submit(function, runs) for runs in work]):
                done.result()
        except BaseException:
            qemu.STOPPING.set()
            raise


class Session:
    """The runs of one command."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.report = Report(options.verbose)
        self.directory = qemu.new_run()
        self.boots = itertools.count(1)
        self.outputs: dict[Run, list[Path]] = {}

    def limit(self, run: Run) -> int:
        return run.timeout * kernels.get(run.kernel).slowness + int(self.options.seconds)

    def invocation(self, run: Run) -> str:
        prefix = shlex.quote(str(run.conda and conda.prefix(run.conda) or ""))
        return (f"CONDA={prefix} SEED={self.options.seed} DURATION={self.options.seconds} "
                f"run_scenario {run.name} {run.device} {self.limit(run)}")

    def guests(self, runs: list[Run]) -> list[qemu.Guest]:
        first = runs[0]
        kernel = kernels.get(first.kernel)
        only = ["siw"] if all(run.bare for run in runs) else self.options.build
        job = [". tests/harness/batch.sh", *map(self.invocation, runs), "finish"]
        if self.options.coverage:
            kernel, only = coverage.counting(kernel), only and [*only, coverage.FIXTURE]
            job.insert(0, "must modprobe hawser_counters")
        modules = build.modules(kernel, only)
        return [qemu.Guest(kernel, cm, "\n".join(job),
                           self.directory / f"{next(self.boots)}-{kernel.name}-{cm}",
                           packages.overlay(packages.ALL + first.packages), modules,
                           build.programs(only), max(run.cpus for run in runs),
                           arguments=first.arguments)
                for cm in scenarios.GUESTS[first.cm]]

    def record(self, guest: qemu.Guest, step: str, title: str) -> None:
        output = guest.read(f"{step}/log")
        ending = guest.read(f"{step}/status").split()
        result = judge(output, int(ending[0]) if ending else None)
        console = console_during(guest, step)
        if complaint := qemu.complaint(console):
            result.failed.append(f"the kernel complained: {complaint.splitlines()[0]}")
            output += complaint
        elif result.failed:
            output += "".join(console.splitlines(keepends=True)[-15:])
        self.report.add(title, result, output, f", {ending[1]} s" if ending else "")

    def run_batch(self, runs: list[Run]) -> None:
        while runs and not qemu.STOPPING.is_set():
            runs = self.boot(runs)

    def boot(self, runs: list[Run]) -> list[Run]:
        """Return the runs that the guest did not live to reach."""
        guests = self.guests(runs)
        waiting = list(runs)

        def record_next() -> None:
            run = waiting.pop(0)
            self.outputs[run] = [guest.directory / run.tag for guest in guests]
            for guest in guests:
                self.record(guest, run.tag, f"{run}, {guest.cm} side" if guests[1:] else str(run))

        def watcher() -> Callable[[], bool]:
            since = time.monotonic()

            def poll() -> bool:
                nonlocal since
                # A step's log is complete once the next one has begun.
                while waiting and all(following(waiting) in guest.read("console")
                                      for guest in guests):
                    record_next()
                    since = time.monotonic()
                limit = self.limit(waiting[0]) if waiting else 0
                return time.monotonic() - since < limit + GRACE * guests[0].kernel.slowness

            return poll

        qemu.boot(guests, watcher)
        if qemu.STOPPING.is_set():
            return []
        if waiting:
            record_next()
            return waiting
        for guest in guests:
            self.record(guest, "finish", f"unloading (boot {guest.directory.name})")
        return []

    def run_kernel(self, runs: list[Run]) -> None:
        jobs = self.options.jobs
        side_by_side(self.run_batch, scenarios.batches(runs, jobs), jobs)

    def compare(self, run: Run, stock: Path) -> None:
        program = TOP / run.compare
        status, output = attempt(*([sys.executable, "-B"] if program.suffix == ".py" else []),
                                 program, run.device, stock, self.outputs[run][0])
        self.report.add(f"{run} against stock", judge(output, status), output)

    def run(self, runs: list[Run]) -> int:
        # The distribution's kernel is tested while the debug kernel is still compiling.
        shares = [[run for run in runs if run.kernel == name]
                  for name in dict.fromkeys(run.kernel for run in runs)]
        side_by_side(self.run_kernel, shares, len(shares))
        for run in runs:
            if run.is_compared:
                self.compare(run, self.outputs[scenarios.reference(run, runs)][0])
            elif run.compare and run.cm == "mixed":
                self.compare(run, self.outputs[run][1])
        say(f"logs are in {self.directory}")
        status = self.report.finish()
        if self.options.coverage:
            used = [kernels.get(name) for name in {run.kernel for run in runs}]
            say(coverage.report(self.directory, used))
        return status


def following(waiting: list[Run]) -> str:
    return f"hawser-test: {waiting[1].tag if waiting[1:] else 'finish'}\n"


def main() -> int:
    options = parse()
    runs = scenarios.select(options.scenario, options.kernel or "", options.cm, options.device,
                            options.full)
    if options.list:
        print(scenarios.listing(runs))
        return 0
    return Session(options).run(runs)
