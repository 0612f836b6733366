# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Turn the counter's blocks of code into instructions by function."""

import bisect
import re
from collections import Counter

from .rows import Growth, Row
from .samples import Samples

KERNEL_START = 1 << 63
# What the core kernel's functions are for, going by their names. The first match counts.
SUBJECTS = {
    "XArrays": r"^(__)?xas?_|radix_tree",
    "routes": r"^(__)?(fib|ip_route|ip_dev|mkroute|rt_|dst_|neigh|ipv4_|inet_|dev_get|find_exc)",
    "system calls": r"(?i)syscall|sys_call|sysret|_write$|file_perm|fdget|rw_verify|to_user_mode|"
                    r"fpregs",
    "user copies": r"copy_(to|from)_user|rep_movs|check_(\w+_)?object|virt_addr_valid",
    "clock": r"sched_clock|local_clock",
    "locks": r"(?<![bc])lock|cond_resched|rcu_all_qs|^(up|down)_(read|write)",
    "memory": r"slab|alloc|free|_page|^mem(set|cpy)|rcu|rmqueue|pcp|setup_object",
    "scheduler": r"sched|load_avg|psi_|switch|curr|eevdf|entit|vruntime|task|wake|work|_rq|"
                 r"kick_pool|pwq|cpuacct|cgroup|_dl_|dl_server|^rb_|^__rb_|delta|preempt",
}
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


def subject(function: str) -> str:
    name, module = function.split()
    if module != "[kernel]":
        return module[1:-1]
    return next((title for title, pattern in SUBJECTS.items() if re.search(pattern, name)),
                "other kernel")


def report(row: Row, samples: Samples, length: int) -> str:
    """Our instructions for each operation, less those of the row's base."""
    if isinstance(row, Growth) or row.window not in samples.profiles:
        return ""
    functions = samples.profiles[row.window].copy()
    if row.base:
        functions.subtract(samples.profiles[row.base])
    subjects: Counter[str] = Counter()
    for name, count in functions.items():
        subjects[subject(name)] += count
    ranked = sorted(functions.items(), key=lambda entry: -abs(entry[1]))[:length]
    return "\n".join([
        f"{row.name}: {functions.total()} instructions",
        "  " + ", ".join(f"{name} {count}" for name, count in subjects.most_common() if count),
        *(f"{count:10}  {name}" for name, count in ranked if count), "", ""])
