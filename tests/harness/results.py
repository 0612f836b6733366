# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Turn what scenarios print into verdicts and a total."""

import re
import threading
from dataclasses import dataclass, field

RESULT = re.compile(r"^(not )?ok(?: \d+| -)+ +(.*)$", re.MULTILINE)


@dataclass
class Result:
    passed: int = 0
    failed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def judge(output: str, status: int | None) -> Result:
    """A status of None means that the program never ended."""
    result = Result()
    for failed, name in RESULT.findall(output):
        if failed:
            result.failed.append(name)
        elif "# SKIP" in name:
            result.skipped.append(name)
        else:
            result.passed += 1
    if status is None:
        result.failed.append("did not finish")
    elif status and not result.failed:
        result.failed.append(f"exit status {status}")
    elif result == Result():
        result.failed.append("checked nothing")
    return result


def excerpt(lines: list[str]) -> list[str]:
    """What led up to the first failure, and the end."""
    first = next((n for n, line in enumerate(lines) if line.startswith("not ok")), len(lines))
    if first >= len(lines) - 90:
        return lines[-120:]
    return [*lines[max(first - 30, 0):first + 1], "...", *lines[-90:]]


class Report:
    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self.total = Result()
        self.lock = threading.Lock()

    def add(self, title: str, result: Result, output: str = "", note: str = "") -> None:
        verdict = "FAIL" if result.failed else "PASS" if result.passed else "SKIP"
        lines = [f"{verdict} {title}: {result.passed} passed{note}"]
        if self.verbose or result.failed:
            shown = output.splitlines() if self.verbose else excerpt(output.splitlines())
            lines += [f"    | {line}" for line in shown]
        lines += [f"    skipped: {name.replace(' # SKIP', ':')}" for name in result.skipped]
        lines += [f"    failed: {name}" for name in result.failed]
        with self.lock:
            print("\n".join(lines), flush=True)
            self.total.passed += result.passed
            self.total.failed += [f"{title}: {name}" for name in result.failed]
            self.total.skipped += result.skipped

    def finish(self) -> int:
        total = self.total
        for failure in total.failed:
            print(f"failed: {failure}")
        print(f"{total.passed} passed, {len(total.failed)} failed, {len(total.skipped)} skipped")
        return 1 if total.failed or not total.passed else 0
