# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the guests measured, by meter, side, name and load."""

import json
import statistics
from collections import Counter, defaultdict
from pathlib import Path

# For each operation: instructions, and nanoseconds of the counted guest's clock, idle time
# included; then nanoseconds of the host's, for a guest with two processors.
COUNT, CLOCK, WALL = "count", "clock", "wall"


class Missing(Exception):
    """A figure was not measured."""


class Samples:
    def __init__(self) -> None:
        self.values: dict[tuple[str, str, str, int], list[float]] = defaultdict(list)
        # The jobs that have run to their end, by meter and side.
        self.jobs: set[tuple[str, str, str]] = set()
        # Instructions for each operation by function, of our latest window of a name and load.
        self.profiles: dict[tuple[str, int], Counter[str]] = {}

    def add(self, meter: str, side: str, name: str, load: int, value: float) -> None:
        self.values[meter, side, name, load].append(value)

    def median(self, meter: str, side: str, name: str, load: int = 0) -> float:
        if found := self.values.get((meter, side, name, load)):
            return statistics.median(found)
        raise Missing(name)

    def spread(self, meter: str, name: str, load: int) -> float:
        """The range of the repetitions over their median, on the side where it is widest."""
        return max(((max(found) - min(found)) / statistics.median(found)
                    for (m, _, n, at), found in self.values.items()
                    if (m, n, at) == (meter, name, load) and statistics.median(found)), default=0)

    def curve(self, side: str, name: str, meter: str = COUNT) -> list[tuple[int, float]]:
        return sorted((key[3], self.median(*key)) for key in self.values
                      if key[:3] == (meter, side, name))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"jobs": sorted(self.jobs),
                                    "values": list(self.values.items())}))

    def borrow(self, other: "Samples", side: str) -> None:
        """Take the figures of a side that this run lacks."""
        self.jobs.update(job for job in other.jobs if job[1] == side)
        for key, found in other.values.items():
            if key[1] == side:
                self.values.setdefault(key, found)

    @classmethod
    def load(cls, path: Path) -> "Samples":
        samples = cls()
        if path.exists():
            saved = json.loads(path.read_text())
            samples.jobs.update((meter, side, job) for meter, side, job in saved["jobs"])
            for (meter, side, name, load), found in saved["values"]:
                samples.values[meter, side, name, load] = found
        return samples
