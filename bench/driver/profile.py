# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Turn the counter's blocks of code into instructions by function."""

import bisect
import re
from collections import Counter

from .rows import Growth, Row
from .samples import Samples

KERNEL_START = 1 << 63
Blocks = list[tuple[int, int]]


def blocks(line: str) -> Blocks:
    return [(int(address, 16), int(count)) for address, count in re.findall(r"(\w+):(\d+)", line)]


class Symbols:
    def __init__(self, kallsyms: str) -> None:
        found = re.findall(r"^(\w+) [tTwW] (?!__pfx_)([^\s.]+)\S*(?:\t\[(\w+)\])?", kallsyms,
                           re.MULTILINE)
        self.table = sorted((int(address, 16), f"{name} [{module or 'kernel'}]")
                            for address, name, module in found)

    def __bool__(self) -> bool:
        return bool(self.table)

    def name(self, address: int) -> str:
        if address < KERNEL_START:
            return "programs [user]"
        return self.table[bisect.bisect(self.table, address, key=lambda entry: entry[0]) - 1][1]

    def by_function(self, ran: Blocks, operations: int) -> Counter[str]:
        total: Counter[str] = Counter()
        for address, count in ran:
            total[self.name(address)] += count
        return Counter({name: round(count / operations) for name, count in total.items()})


def report(row: Row, samples: Samples, length: int) -> str:
    """Our instructions for each operation, less those of the row's base."""
    if isinstance(row, Growth) or row.window not in samples.profiles:
        return ""
    functions = samples.profiles[row.window].copy()
    if row.base:
        functions.subtract(samples.profiles[row.base])
    modules: Counter[str] = Counter()
    for name, count in functions.items():
        modules[name.split()[1]] += count
    ranked = sorted(functions.items(), key=lambda entry: -abs(entry[1]))[:length]
    return "\n".join([
        f"{row.name}: {functions.total()} instructions",
        "  " + ", ".join(f"{name[1:-1]} {count}" for name, count in modules.most_common() if count),
        *(f"{count:10}  {name}" for name, count in ranked if count), "", ""])
