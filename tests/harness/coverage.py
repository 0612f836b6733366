# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Add up the lines of the three modules that the guests of one run executed."""

import json
from collections import Counter, defaultdict
from pathlib import Path

from .host import TOP, WORK, Failure, run


def count_lines(directory: Path) -> dict[Path, Counter[int]]:
    """How often each line ran, by its file in the checkout."""
    tree = WORK / "gcov"
    counts: dict[Path, Counter[int]] = defaultdict(Counter)
    for guest in directory.glob("*/finish/gcov"):
        # Every object is given, so that one which no guest ran counts too.
        notes = [path.relative_to(tree) for path in tree.glob("[!.]*/*.gcno")]
        for note in notes:
            (guest / note).parent.mkdir(exist_ok=True)
            (guest / note).unlink(missing_ok=True)
            (guest / note).symlink_to(tree / note)
        run("sh", "-c", 'gcov --json-format --stdout "$@" >counts', "gcov", *notes, cwd=guest)
        for line in (guest / "counts").read_text().splitlines():
            for file in json.loads(line)["files"]:
                if (path := Path(file["file"])).is_relative_to(tree):
                    for entry in file["lines"]:
                        counts[path.relative_to(tree)][entry["line_number"]] += entry["count"]
    return counts


def report(directory: Path) -> str:
    """Write the lines that never ran to a file, and return the total in words."""
    counts = count_lines(directory)
    total = sum(map(len, counts.values()))
    if not total:
        raise Failure("no guest left any counts")
    missed = []
    for path, lines in sorted(counts.items()):
        text = (TOP / path).read_text().splitlines()
        missed += [f"{path}:{number}: {text[number - 1].strip()}\n"
                   for number in sorted(lines) if not lines[number]]
    (directory / "uncovered").write_text("".join(missed))
    covered = total - len(missed)
    return (f"{covered} of {total} lines ran, {covered / total:.1%}; "
            f"the others are in {directory / 'uncovered'}")
