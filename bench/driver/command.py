# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""bench/compare: choose the rows, run their loads, and report."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from harness import conda, kernels, qemu
from harness.host import say

from . import guests, kept, plot, profile, rows, table
from .samples import COUNT, WALL, Samples


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/compare", description="Measure stock's modules and ours side by side.")
    parser.add_argument("--kernel", default="distro", choices=kept.KERNELS)
    parser.add_argument("-n", "--repetitions", type=int, default=3, choices=range(1, 10),
                        metavar="N")
    parser.add_argument("-j", "--jobs", type=int, default=qemu.SLOTS, metavar="N",
                        help="guests that count at a time")
    parser.add_argument("--no-wall", action="store_true", help="only count instructions")
    parser.add_argument("--side", choices=("stock", "ours"), help="measure only this one")
    parser.add_argument("--fallback", action="store_true",
                        help="run our other modules on the distribution's ib_cm")
    parser.add_argument("--reuse-stock", action="store_true",
                        help="measure stock only where no earlier run on this kernel has")
    parser.add_argument("--quick", action="store_true",
                        help="for tuning: the same as -n 1 --no-wall --reuse-stock")
    parser.add_argument("--report", action="store_true",
                        help="measure nothing, and show the latest figures of earlier runs")
    parser.add_argument("--profile", type=int, default=0, metavar="N",
                        help="show the N costliest functions of each row")
    parser.add_argument("--plot", type=Path, metavar="SVG", help="where to draw cost against load")
    parser.add_argument("--plot-peers", type=Path, metavar="SVG",
                        help="where to draw a healthy connect's time against dead peers")
    parser.add_argument("row", nargs="*", help="a name, or a pattern such as 'resolve*'")
    options = parser.parse_args()
    if options.quick:
        options.repetitions, options.no_wall, options.reuse_stock = 1, True, True
    return options


def measure(samples: Samples, chosen: list[rows.Row], options: argparse.Namespace,
            directory: Path, cmtime: Path | None) -> None:
    kernel = kernels.get(options.kernel)
    known = kept.load(options.kernel).jobs if options.reuse_stock else set()

    def turns(meter: str, jobs: list[str]) -> list[guests.Turn]:
        unknown = [job for job in jobs
                   if job not in rows.ONLY_OURS and (meter, "stock", job) not in known]
        stock = [("stock", unknown)] if unknown and options.side != "ours" else []
        ours = "fallback" if options.fallback else "ours"
        return stock + ([(ours, jobs)] if jobs and options.side != "stock" else [])

    jobs = list(dict.fromkeys(job for row in chosen for job in row.jobs))
    short = [job for job in jobs if job not in rows.LONG]
    counts = {"rows": turns(COUNT, short) * options.repetitions}
    # These take minutes, so they run once, and power off with the connections open.
    counts |= {f"{job.split()[0]}-{turn[0]}": [turn]
               for job in jobs if job in rows.LONG for turn in turns(COUNT, [job])}

    # A count does not depend on what else the host does. A wall time does.
    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            for done in as_completed(
                    pool.submit(guests.measure, samples, kernel, directory / name, its_turns,
                                True, cmtime) for name, its_turns in counts.items() if its_turns):
                done.result()
        except BaseException:
            qemu.STOPPING.set()
            raise
    timed = turns(WALL, [job for job in short if job not in rows.MOSTLY_IDLE])
    if timed and not options.no_wall:
        guests.measure(samples, kernel, directory / "wall", timed * options.repetitions, False,
                       cmtime)


def main() -> int:
    options = parse()
    chosen = rows.select(options.row)
    # Only an emulator can count.
    os.environ["KVM"] = "0"
    need_cmtime = [row for row in chosen if row.name.startswith("cmtime") and not options.report]
    rdma_core = conda.rdma_core() if need_cmtime else None
    skipped = {row: f"it needs rdma-core 65, and {conda.ABSENT}"
               for row in need_cmtime if not rdma_core}

    directory = qemu.new_run()
    samples = kept.load(options.kernel) if options.report else Samples()
    if not options.report:
        try:
            measure(samples, [row for row in chosen if row not in skipped], options, directory,
                    rdma_core / "bin/cmtime" if rdma_core else None)
        finally:
            if not options.fallback:
                kept.save(options.kernel, samples)
    if options.reuse_stock:
        say("stock's figures are from earlier runs, where there were any")
        samples.borrow(kept.load(options.kernel), "stock")

    result = table.render(chosen, samples, skipped)
    samples.save(directory / "samples.json")
    (directory / "table").write_text(result + "\n")
    (directory / "profiles").write_text(
        "".join(profile.report(row, samples, 1000) for row in chosen))
    (options.plot or directory / "cost.svg").write_text(plot.cost(samples))
    if options.plot_peers:
        options.plot_peers.write_text(plot.dead_peers(kept.load("distro"), kept.load("7.3")))
    if options.profile:
        print("".join(profile.report(row, samples, options.profile) for row in chosen), end="")
    print(result)
    say(f"the table, samples, profiles and logs are in {directory}")
    return 0
