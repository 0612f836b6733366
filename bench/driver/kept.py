# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The latest figures of earlier runs. Stock's are shared by all checkouts."""

from pathlib import Path

from harness import kernels
from harness.host import CACHE, WORK, locked

from .samples import Samples

KERNELS = ("distro", "7.3")


def places(kernel: str) -> dict[str, Path]:
    name = f"bench-{kernels.get(kernel).key}.json"
    return {"stock": CACHE / name, "ours": WORK / name}


def load(kernel: str) -> Samples:
    samples = Samples()
    for side, path in places(kernel).items():
        with locked(path):
            samples.borrow(Samples.load(path), side)
    return samples


def save(kernel: str, samples: Samples) -> None:
    for side, path in places(kernel).items():
        with locked(path):
            latest = Samples()
            latest.borrow(samples, side)
            latest.borrow(Samples.load(path), side)
            latest.save(path)
