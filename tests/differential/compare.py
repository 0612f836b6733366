#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Judge our transcript by the stock manager's: compare.py DEVICE STOCK_DIR OURS_DIR.

Prints one result for each case and one for each deliberate difference.
"""

import difflib
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
DELIBERATE = HERE / "deliberate.txt"
MANUAL = HERE.parents[1] / "Documentation/differences.rst"

# The lines of each case, by its name.
Transcript = dict[str, list[str]]


@dataclass
class Difference:
    """The lines that only stock prints, and those that only we do, for one reason."""

    label: str
    devices: list[str]
    stock: list[str] = field(default_factory=list)
    ours: list[str] = field(default_factory=list)
    series: list[str] = field(default_factory=list)
    # What stock prints in many lines, and what we print in its place.
    words: dict[str, str] = field(default_factory=dict)

    def holds_on(self, series: str) -> bool:
        return not self.series or series in self.series


def case_of(line: str) -> str:
    return line.partition(" | ")[0]


def parse_transcript(text: str) -> Transcript:
    cases: Transcript = defaultdict(list)
    for line in text.splitlines():
        cases[case_of(line)].append(line)
    return cases


def parse_differences(text: str) -> list[Difference]:
    differences: list[Difference] = []
    for number, line in enumerate(text.splitlines(), 1):
        if heading := re.fullmatch(r"\[([a-z0-9-]+)\] (.+?)(?: on ([\d. ]+))?", line):
            differences.append(Difference(heading[1], heading[2].split(),
                                          series=(heading[3] or "").split()))
        elif differences and (swap := re.fullmatch(r"~ (.+) => (.+)", line)):
            differences[-1].words[swap[1]] = swap[2]
        elif differences and line.startswith("- "):
            differences[-1].stock.append(line[2:])
        elif differences and line.startswith("+ "):
            differences[-1].ours.append(line[2:])
        elif line and not line.startswith("#"):
            sys.exit(f"{DELIBERATE}:{number}: not a heading, '- line', '+ line' or '~ a => b'")
    return differences


def strike(transcript: Transcript, lines: list[str], who: str) -> list[str]:
    """Take the lines out of the transcript, and complain of those that it lacks."""
    complaints = []
    for line in lines:
        if line in transcript[case_of(line)]:
            transcript[case_of(line)].remove(line)
        else:
            complaints.append(f"{who} did not print: {line}")
    return complaints


def reword(transcript: Transcript, words: dict[str, str]) -> list[str]:
    """Put our words in stock's transcript, and complain of those that it lacks."""
    complaints = [f"stock did not print: {old}" for old in words
                  if not any(old in line for lines in transcript.values() for line in lines)]
    for lines in transcript.values():
        for old, new in words.items():
            lines[:] = [line.replace(old, new) for line in lines]
    return complaints


def case_complaints(stock: list[str], ours: list[str]) -> list[str]:
    diff = list(difflib.unified_diff(stock, ours, n=0, lineterm=""))[2:]
    return [("stock: " if line[0] == "-" else "ours:  ") + line[1:]
            for line in diff if line[0] != "@"] or \
        [f"both:  {line}" for line in stock if " | BROKEN => " in line]


def judge(device: str, stock: Transcript, ours: Transcript, differences: list[Difference],
          manual: str) -> dict[str, list[str]]:
    """The complaints about each thing checked, by its name."""
    results: dict[str, list[str]] = {}
    results["both transcripts are complete"] = [
        f"{who}'s has no last line" for who, cases in (("stock", stock), ("ours", ours))
        if "end" not in cases]
    cases = sorted((stock.keys() | ours.keys()) - {"end"})
    # The last line says so if only some cases were asked for.
    partial = any(" | some | " in line for line in stock["end"])

    for difference in differences:
        touched = {case_of(line) for line in difference.stock + difference.ours}
        if device not in difference.devices or (partial and touched and touched.isdisjoint(cases)):
            continue
        complaints = results.setdefault(f"deliberate difference {difference.label}", [])
        missing = reword(stock, difference.words)
        complaints += [] if partial else missing
        for transcript, lines, who in ((stock, difference.stock, "stock"),
                                       (ours, difference.ours, "ours")):
            complaints += strike(transcript, [line for line in lines
                                              if not partial or case_of(line) in cases], who)
        if f".. _{difference.label}:" not in manual:
            complaints.append(f"{MANUAL.name} does not describe it")

    for case in cases:
        results[case] = case_complaints(stock[case], ours[case])
    return results


def main() -> int:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    try:
        stock, ours = (parse_transcript((Path(directory) / "transcript").read_text())
                       for directory in sys.argv[2:])
        series = (Path(sys.argv[2]) / "series").read_text().strip()
    except OSError as error:
        sys.exit(f"not ok - {error}")
    differences = [difference for difference in parse_differences(DELIBERATE.read_text())
                   if difference.holds_on(series)]
    results = judge(sys.argv[1], stock, ours, differences, MANUAL.read_text())
    for name, complaints in results.items():
        print(f"{'not ok' if complaints else 'ok'} - {name}")
        for complaint in complaints:
            print(f"#   {complaint}")
    return any(results.values())


if __name__ == "__main__":
    sys.exit(main())
