# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Programs newer than Debian's, from conda-forge, unpacked into the cache."""

import shutil
from pathlib import Path

from .host import CACHE, ensure, run, say

ABSENT = "micromamba, which fetches it from conda-forge, is not installed"


def prefix(package: str) -> Path | None:
    """The directory that holds bin/ and lib/ of name or name=version. None means ABSENT."""
    root = CACHE / f"conda-{package.replace('=', '-')}"

    def fetch() -> None:
        say(f"fetching {package} from conda-forge")
        shutil.rmtree(root, ignore_errors=True)
        run("micromamba", "create", "--yes", "--prefix", root, "--override-channels",
            "--channel", "conda-forge", package)

    if not shutil.which("micromamba") and not Path(f"{root}.stamp").exists():
        return None
    return ensure(root, package, fetch)


def rdma_core() -> Path | None:
    """Its programs find their own libraries and providers, in a guest too."""
    return prefix("rdma-core=65")
