# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Debian packages, from the host's own apt sources, unpacked and never installed."""

import re
import shutil
import tempfile
from pathlib import Path

from .host import CACHE, Failure, attempt, digest, ensure, fingerprint, locked, run, say

DEMO = ("bash", "kmod", "iproute2", "procps", "util-linux", "mount", "ibverbs-providers",
        "rdmacm-utils", "nfs-kernel-server")
ALL = (*DEMO, "ibverbs-utils", "rdma-core", "perftest", "python3-pyverbs", "nvme-cli",
       "opensm", "infiniband-diags", "open-iscsi", "tshark", "tcpdump", "iputils-ping",
       "iputils-arping", "ethtool", "strace", "nftables")
# Options for apt. None means the host's own sources; suites.apt() gives others.
Apt = tuple[str, ...]


def lists_state() -> str:
    return fingerprint(Path("/var/lib/apt/lists").glob("*_Packages*"))


def apt_state() -> str:
    """Changes whenever apt might answer differently."""
    return lists_state() + fingerprint([Path("/var/lib/dpkg/status")])


def ask(*command: str) -> str:
    """The output of an apt query, which is too slow to repeat for every guest."""
    answer = CACHE / "apt" / digest(command)
    return ensure(answer, apt_state(), lambda: answer.write_text(attempt(*command)[1])).read_text()


def named(pattern: str, apt: Apt = ()) -> list[str]:
    found = ask("apt-cache", *apt, "search", "--names-only", pattern)
    return [line.split()[0] for line in found.splitlines()]


def dependencies(package: str, apt: Apt = ()) -> list[str]:
    return re.findall(r"^  (?:Pre)?Depends: (\S+)", ask("apt-cache", *apt, "depends", package),
                      re.MULTILINE)


def pinned(package: str, apt: Apt = ()) -> str:
    """name=version of the candidate for installation."""
    found = re.search(r"Candidate: (\d\S*)", ask("apt-cache", *apt, "policy", package))
    if not found:
        raise Failure(f"apt has no package {package}; run apt-get update")
    return f"{package}={found[1]}"


def download(pins: list[str], apt: Apt = ()) -> list[Path]:
    store = CACHE / "debs"

    def find(pin: str) -> Path | None:
        return next(store.glob(pin.replace("=", "_").replace(":", "%3a") + "_*.deb"), None)

    with locked(store):
        store.mkdir(exist_ok=True)
        if missing := [pin for pin in pins if not find(pin)]:
            say(f"fetching {missing[0] if len(missing) == 1 else f'{len(missing)} packages'}")
            with tempfile.TemporaryDirectory(dir=store) as partial:
                status, output = attempt("apt-get", *apt, "download", *missing, cwd=Path(partial))
                if status:
                    raise Failure(f"{output.splitlines()[-1]}; try apt-get update")
                for fetched in Path(partial).iterdir():
                    fetched.rename(store / fetched.name)
    return [deb for pin in pins if (deb := find(pin))]


def unpack(pins: list[str], root: Path, apt: Apt = ()) -> None:
    """Make root hold these packages alone, with /usr merged as it is on the host."""
    shutil.rmtree(root, ignore_errors=True)
    for name in "bin", "sbin", "lib", "lib64":
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    for deb in download(pins, apt):
        run("bash", "-o", "pipefail", "-c",
            'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink -C "$1"', deb, root)


def unpacked(name: str, pins: list[str], apt: Apt = ()) -> Path:
    root = CACHE / f"{name}-{digest(pins)}"
    return ensure(root, "", lambda: unpack(pins, root, apt))


def closure(wanted: tuple[str, ...], apt: Apt = ()) -> list[str]:
    """What apt would install for these packages."""
    plan = ask("apt-get", *apt, "--simulate", "--no-install-recommends", "--no-upgrade", "install",
               *wanted)
    if error := re.search(r"^E: (.*)", plan, re.MULTILINE):
        raise Failure(f"apt cannot supply {wanted[0]} and the rest: {error[1]}")
    found = re.findall(r"^Inst ([^\s:]+)\S* (?:\[\S+\] )?\((\S+)", plan, re.MULTILINE)
    return sorted(f"{name}={version}" for name, version in found)


def overlay(wanted: tuple[str, ...]) -> Path:
    """What must lie over the host's root for a guest to have these packages."""
    return unpacked("overlay", closure(wanted))


def busybox() -> Path:
    return unpacked("busybox", [pinned("busybox-static")]) / "bin/busybox"
