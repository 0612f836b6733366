# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The cache, its locks and stamps, and running programs on the host."""

import contextlib
import fcntl
import hashlib
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NoReturn


def xdg(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default) / "hawser"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


TOP = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("HAWSER_CACHE") or xdg("XDG_CACHE_HOME", ".cache")).resolve()
WORK = CACHE / "checkouts" / f"{TOP.name}-{digest(str(TOP))}"
CPUS = len(os.sched_getaffinity(0))


class Failure(Exception):
    """Stops the run; the message is all that the user sees."""


def say(message: str) -> None:
    print(f"== {message}", file=sys.stderr, flush=True)


def environment() -> dict[str, str]:
    """Ours, without the variables of a calling make, which Kbuild would obey."""
    inherited = {"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES"}
    env = {name: value for name, value in os.environ.items() if name not in inherited}
    return env | {"LC_ALL": "C", "PATH": env.get("PATH", os.defpath) + ":/usr/sbin:/sbin"}


def attempt(*command: object, cwd: Path | None = None) -> tuple[int, str]:
    """Return a program's exit status and everything that it printed."""
    try:
        done = subprocess.run(
            [str(word) for word in command], cwd=cwd, env=environment(), check=False,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            text=True, errors="replace")
    except FileNotFoundError:
        raise Failure(f"{command[0]} is not installed") from None
    return done.returncode, done.stdout


def run(*command: object, cwd: Path | None = None) -> str:
    status, output = attempt(*command, cwd=cwd)
    if status:
        print("\n".join(output.splitlines()[-80:]), file=sys.stderr)
        raise Failure(f"failed: {shlex.join(str(word) for word in command)[:300]}")
    return output


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def ensure(product: Path, key: str, make: Callable[[], object]) -> Path:
    """Call make() unless it last succeeded for this product with the same key."""
    stamp = Path(f"{product}.stamp")
    with locked(product):
        if not (product.exists() and stamp.exists() and stamp.read_text() == key):
            stamp.unlink(missing_ok=True)
            make()
            stamp.write_text(key)
    return product


def fingerprint(paths: Iterable[Path]) -> str:
    return digest([(str(path), path.stat().st_mtime_ns) for path in sorted(paths)])


def main(function: Callable[[], int]) -> NoReturn:
    """Run a command so that a signal unwinds it, which ends its guests."""
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)
    try:
        sys.exit(function())
    except Failure as failure:
        sys.exit(f"hawser: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
