# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Add up the lines of each module that the guests of one run, or of several, executed."""

import argparse
import json
import tempfile
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from . import build, gcov
from .host import TOP, Failure, digest
from .kernels import Kernel

# How often each line ran, by module and by its file in the checkout.
Counts = dict[tuple[str, str], Counter[int]]
SAVED = "counts.json"
FIXTURE = "tests/fixtures/counters"


def counting(kernel: Kernel) -> Kernel:
    """The same kernel, for modules that count their lines. Only Kbuild is told that it has gcov."""
    flags = "CONFIG_GCOV_KERNEL=y", "GCOV_PROFILE=y", f"CFLAGS_GCOV={gcov.FLAGS}"
    return replace(kernel, instruments=kernel.instruments + flags, variant="-coverage")


def count_lines(directory: Path, kernel: Kernel, counts: Counts) -> None:
    tree = build.tree_for(counting(kernel))
    for line in (tree / "modules.order").read_text().split():
        module = (tree / line).with_suffix(".ko")
        guests = [array("Q", path.read_bytes())
                  for path in directory.glob(f"*-{kernel.name}-*/finish/counters/{module.stem}")]
        if not guests:
            continue
        objects = [tree / name for name in module.with_suffix(".mod").read_text().split()]
        totals = [sum(each) for each in zip(*guests, strict=True)]
        with tempfile.TemporaryDirectory() as scratch:
            for file, number, count in gcov.lines(module, objects, totals, Path(scratch)):
                if file.is_absolute() and (path := file.resolve()).is_relative_to(TOP):
                    counts[module.stem, str(path.relative_to(TOP))][number] += count


def version(path: str) -> str:
    return digest((TOP / path).read_text()) if (TOP / path).exists() else ""


def save(counts: Counts, directory: Path) -> None:
    (directory / SAVED).write_text(json.dumps(
        [[module, path, version(path), lines] for (module, path), lines in counts.items()]))


def load(directories: Sequence[Path]) -> Counts:
    """A run says nothing of a file that has changed since, as its lines may have moved."""
    counts: Counts = defaultdict(Counter)
    outdated = set()
    for directory in directories:
        if not (directory / SAVED).exists():
            raise Failure(f"{directory} is not the directory of a run with --coverage")
        for module, path, then, lines in json.loads((directory / SAVED).read_text()):
            if then == version(path):
                counts[module, path].update({int(number): n for number, n in lines.items()})
            elif version(path):
                outdated.add((module, path))
    if unknown := sorted({path for _, path in outdated - counts.keys()}):
        raise Failure(f"these have changed since all of those runs: {' '.join(unknown)}")
    return counts


def share(name: str, files: Sequence[Counter[int]]) -> str:
    ran = [count > 0 for lines in files for count in lines.values()]
    return f"{name:12} {sum(ran):5} of {len(ran):5} lines ran, {sum(ran) / len(ran):6.1%}"


def describe(counts: Counts, uncovered: Path) -> str:
    """Write the lines that never ran to a file, and return the figures.

    A line of a header counts in each module that has it, and once in the total.
    """
    if not counts:
        raise Failure("no guest left any counts")
    modules: dict[str, list[Counter[int]]] = defaultdict(list)
    files: dict[str, Counter[int]] = defaultdict(Counter)
    for (module, path), lines in sorted(counts.items()):
        modules[module].append(lines)
        files[path].update(lines)

    missed = []
    for path, lines in sorted(files.items()):
        text = (TOP / path).read_text().splitlines()
        missed += [f"{path}:{number}: {text[number - 1].strip()}\n"
                   for number in sorted(lines) if not lines[number]]
    uncovered.write_text("".join(missed))
    return "\n".join([f"line coverage; the lines that did not run are in {uncovered}",
                      *(share(module, found) for module, found in modules.items()),
                      share("all", list(files.values()))])


def report(directory: Path, kernels: Sequence[Kernel]) -> str:
    counts: Counts = defaultdict(Counter)
    for kernel in kernels:
        count_lines(directory, kernel, counts)
    save(counts, directory)
    return describe(counts, directory / "uncovered")


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tests/coverage", description="Add up the line coverage of several runs.")
    parser.add_argument("run", nargs="+", type=Path, help="the logs of a tests/run --coverage")
    runs = parser.parse_args().run
    print(describe(load(runs), runs[-1] / "uncovered-in-all"))
    return 0
