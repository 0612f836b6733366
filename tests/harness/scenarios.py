# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Find the scenarios, read their headers, and share them out among guests."""

import fnmatch
import itertools
import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass, replace

from . import kernels
from .host import TOP, Failure

DIRECTORY = TOP / "tests/guest"
HEADER_KEYS = ("runs", "full", "timeout", "cpus", "boot", "arguments", "builds", "packages",
               "conda", "compare")
NOT_PROSE = re.compile(rf"#(!|\s*$| SPDX-| shellcheck | ({'|'.join(HEADER_KEYS)}):)")
# These go on for as long as they are told to.
OPEN_ENDED = ("torture-races",)
# The connection manager of each guest, for each word that a header may use.
GUESTS = {"ours": ("ours",), "stock": ("stock",), "fallback": ("fallback",),
          "mixed": ("ours", "stock"), "ours+ours": ("ours", "ours"),
          "ours+fallback": ("ours", "fallback"), "fallback+fallback": ("fallback", "fallback"),
          "fallback+stock": ("fallback", "stock")}


@dataclass(frozen=True)
class Run:
    """One execution of a scenario."""

    name: str
    kernel: str
    cm: str
    device: str
    timeout: int
    cpus: int
    own_boot: bool
    compare: str
    bare: bool
    packages: tuple[str, ...]
    conda: str
    arguments: str

    @property
    def tag(self) -> str:
        return f"{self.name}.{self.device}"

    @property
    def is_compared(self) -> bool:
        return bool(self.compare) and self.cm in ("ours", "fallback")

    def __str__(self) -> str:
        device = "" if self.device == "none" else f" {self.device}"
        return f"{self.name} ({self.kernel} {self.cm}{device})"


def read(name: str, full: bool, asked: str) -> list[Run]:
    """To ask for a kernel that CI barely uses is to ask for all that is declared for it."""
    text = (DIRECTORY / f"{name}.sh").read_text()
    header = re.findall(rf"^# ({'|'.join(HEADER_KEYS)}): *(.*\S)", text, re.MULTILINE)
    settings = dict(header)
    runs = []
    try:
        if settings.get("boot", "own") != "own":
            raise ValueError("boot can only be own")
        if settings.get("builds", "product") != "product":
            raise ValueError("builds can only be product")
        for key, kernel, cm, *devices in ((key, *value.split()) for key, value in header
                                          if key in ("runs", "full")):
            if key == "full" and not full and not (kernel == asked and asked in kernels.OTHERS):
                continue
            if kernel not in kernels.NAMES or cm not in GUESTS or not devices:
                raise ValueError(f"cannot run on '{kernel} {cm} {' '.join(devices)}'")
            cpus = int(settings.get("cpus", 1))
            runs += [Run(name, kernel, cm, device, int(settings.get("timeout", 300)), cpus,
                         "boot" in settings, settings.get("compare", ""), "builds" in settings,
                         tuple(settings.get("packages", "").split()), settings.get("conda", ""),
                         settings.get("arguments", ""))
                     for device in devices]
        if not settings.keys() & {"runs", "full"}:
            raise ValueError("no 'runs:' line")
    except ValueError as error:
        raise Failure(f"tests/guest/{name}.sh has a bad header: {error}") from None
    return runs


def describe(text: str) -> str:
    """The first sentence of a scenario's header, or "" if the header has none."""
    header = itertools.takewhile(lambda line: line.startswith("#"), text.splitlines())
    prose = " ".join(line[1:].strip() for line in header if not NOT_PROSE.match(line))
    sentence = re.match(r".+?\.(?= |$)", prose)
    return sentence[0] if sentence else ""


def description(name: str) -> str:
    return describe((DIRECTORY / f"{name}.sh").read_text())


def listing(runs: list[Run]) -> str:
    """Each scenario with its description, and under it the kernels and devices of its runs."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        found[run.name][f"{run.kernel} {run.cm}"] += [] if run.device == "none" else [run.device]
    return "\n".join(
        textwrap.fill(f"{name}: {description(name)}", 100, subsequent_indent="    ") + "\n    ("
        + "; ".join(" ".join([guest, *devices]) for guest, devices in guests.items()) + ")"
        for name, guests in found.items())


def all_names() -> list[str]:
    return sorted(path.stem for path in DIRECTORY.glob("*.sh") if not path.match("lib[.-]*"))


def names(patterns: list[str]) -> list[str]:
    known = all_names()
    chosen = set()
    for pattern in patterns or ["*"]:
        matches = fnmatch.filter(known, pattern.lower().rsplit("/", 1)[-1].removesuffix(".sh"))
        if not matches:
            raise Failure(f"no scenario {pattern}; there are: {' '.join(known)}")
        chosen.update(matches)
    return sorted(chosen)


def reference(run: Run, candidates: list[Run]) -> Run:
    """The run on stock with which this one is compared."""
    kernel = "distro" if run.kernel == "debug" else run.kernel
    for other in candidates:
        if (other.name, other.kernel, other.cm, other.device) == \
                (run.name, kernel, "stock", run.device):
            return other
    raise Failure(f"{run} has no run on '{kernel} stock' to be compared with")


def select(patterns: list[str], kernel: str, cm: str, device: str, full: bool) -> list[Run]:
    declared = [run for name in names(patterns) for run in read(name, full, kernel)]
    if kernel in kernels.OTHERS or kernels.is_prebuilt(kernel):
        declared += [replace(run, kernel=kernel) for run in declared if run.kernel == "distro"]
    runs = [run for run in declared if kernel in ("", run.kernel) and device in ("", run.device)]
    if cm != "ours":
        runs = [replace(run, cm=cm) for run in runs if run.cm in ("ours", "fallback", cm)]
    runs += [reference(run, declared) for run in runs if run.is_compared]
    if not runs:
        hint = "" if full else "; try FULL=1"
        raise Failure(f"no scenario runs on that kernel and device{hint}")
    return list(dict.fromkeys(runs))


def batches(runs: list[Run], slots: int) -> list[list[Run]]:
    """Lists of runs that share a boot, the longest first."""
    groups = defaultdict(list)
    for run in runs:
        own = run.tag if run.own_boot else ""
        groups[run.kernel, run.cm, run.packages, run.arguments, own].append(run)
    found: list[list[Run]] = []
    for group in groups.values():
        # A second boot pays for itself only when there is much to share out.
        parts: list[list[Run]] = [[] for _ in range(slots if len(group) > 8 else 1)]
        # A guest has as many processors as any of its runs asks for, so keep those together.
        for run in sorted(group, key=lambda run: -run.cpus):
            (parts[0] if run.cpus > 1 else min(parts, key=len)).append(run)
        found += filter(None, parts)
    return sorted(found, key=lambda runs: (runs[0].name in OPEN_ENDED, len(runs)), reverse=True)
