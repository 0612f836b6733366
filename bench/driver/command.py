# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""bench/compare: choose the rows, run their loads, and report."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from harness import conda, qemu
from harness.host import WORK, say

from . import guests, plot, profile, rows, table
from .samples import Samples

STOCK_FIGURES = WORK / "bench-stock.json"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/compare", description="Measure stock's modules and ours side by side.")
    parser.add_argument("-n", "--repetitions", type=int, default=3, choices=range(1, 10),
                        metavar="N")
    parser.add_argument("-j", "--jobs", type=int, default=qemu.SLOTS, metavar="N",
                        help="guests that count at a time")
    parser.add_argument("--no-wall", action="store_true", help="only count instructions")
    parser.add_argument("--quick", action="store_true",
                        help="for tuning: count ours once, against stock's last figures")
    parser.add_argument("--profile", type=int, default=0, metavar="N",
                        help="show the N costliest functions of each row")
    parser.add_argument("--plot", type=Path, metavar="SVG", help="where to draw cost against load")
    parser.add_argument("row", nargs="*", help="a name, or a pattern such as 'resolve*'")
    return parser.parse_args()


def measure(chosen: list[rows.Row], options: argparse.Namespace, directory: Path,
            cmtime: Path | None) -> Samples:
    samples = Samples()
    sides = ["ours"] if options.quick else ["stock", "ours"]
    turns = sides * (1 if options.quick else options.repetitions)
    jobs = list(dict.fromkeys(job for row in chosen for job in row.jobs))
    short = [job for job in jobs if job != rows.LIVE]
    counts = [("rows", short, turns)] if short else []
    # These take minutes, so they run once, and power off with the connections open.
    if rows.LIVE in jobs:
        counts += [(f"live-{side}", [rows.LIVE], [side]) for side in sides]

    # A count does not depend on what else the host does. A wall time does.
    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            for done in as_completed(
                    pool.submit(guests.measure, samples, directory / name, its_jobs, its_turns,
                                True, cmtime) for name, its_jobs, its_turns in counts):
                done.result()
        except BaseException:
            qemu.STOPPING.set()
            raise
    if short and not (options.quick or options.no_wall):
        guests.measure(samples, directory / "wall", short, turns, False, cmtime)
    return samples


def main() -> int:
    options = parse()
    chosen = rows.select(options.row)
    # Only an emulator can count.
    os.environ["KVM"] = "0"
    need_cmtime = [row for row in chosen if row.name.startswith("cmtime")]
    rdma_core = conda.rdma_core() if need_cmtime else None
    skipped = {row: f"it needs rdma-core 65, and {conda.ABSENT}"
               for row in need_cmtime if not rdma_core}

    directory = qemu.new_run()
    samples = measure([row for row in chosen if row not in skipped], options, directory,
                      rdma_core / "bin/cmtime" if rdma_core else None)
    if options.quick:
        say("stock's figures are from earlier runs")
        samples.borrow(STOCK_FIGURES, "stock")
    else:
        kept = Samples()
        kept.values.update(samples.values)
        kept.borrow(STOCK_FIGURES, "stock")
        kept.save(STOCK_FIGURES)

    result = table.render(chosen, samples, skipped)
    samples.save(directory / "samples.json")
    (directory / "table").write_text(result + "\n")
    (directory / "profiles").write_text(
        "".join(profile.report(row, samples, 1000) for row in chosen))
    (options.plot or directory / "cost.svg").write_text(plot.render(samples))
    if options.profile:
        print("".join(profile.report(row, samples, options.profile) for row in chosen), end="")
    print(result)
    say(f"the table, samples, profiles and logs are in {directory}")
    return 0
