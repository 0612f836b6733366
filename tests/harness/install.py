# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""tests/install/run: take one disk through the boots of tests/install/steps.sh."""

import argparse
import os
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from . import disk, kernels, packages, qemu, suites
from .host import CACHE, CPUS, TOP, WORK, Failure, ensure, locked, run, say
from .kernels import Kernel
from .results import Report, judge

# The disk starts with Debian 12's own kernel, and is upgraded.
OLD, NEW = "6.1", "distro"
BOOTS = (("install_release_1", OLD), ("upgrade_packages", OLD), ("upgrade_kernel", OLD),
         ("purge_packages", NEW), ("install_from_source", NEW), ("uninstall", NEW),
         ("back_on_stock", NEW))
RELEASE_1 = "78ec533"
TIMEOUT = 3600
COMPILER_CACHE = CACHE / "disk-ccache"


def first_packages() -> list[Path]:
    """Those of release 1, built from the repository's history."""
    tree = CACHE / "release-1"

    def build() -> None:
        say("building the packages of release 1")
        shutil.rmtree(tree, ignore_errors=True)
        tree.mkdir()
        run("bash", "-o", "pipefail", "-c", 'git archive "$0" | tar -xC "$1"', RELEASE_1, tree,
            cwd=TOP)
        run("make", "deb", cwd=tree)

    return sorted(ensure(tree, RELEASE_1, build).glob("build/hawser-*.deb"))


def gather(gifts: Path, new: Kernel) -> None:
    """Both releases' packages, a repository to clone, and the next kernel."""
    debs = sorted((TOP / "build").glob("hawser-*.deb"))
    if len(debs) != 2:
        raise Failure("there are no packages in build/; run make deb")
    shutil.rmtree(gifts, ignore_errors=True)
    kernel = packages.download(kernels.distro_packages(
        [f"linux-image-{new.release}", f"linux-headers-{new.release}"], new.series))
    for directory, files in ("release-1", first_packages()), ("build", debs), ("kernel", kernel):
        (gifts / directory).mkdir(parents=True)
        for file in files:
            shutil.copy(file, gifts / directory)
    run("git", "clone", "--quiet", "--bare", "--depth=1", TOP.as_uri(), gifts / "hawser.git")


def warm_compiler_cache(root: Path, gifts: Path, old: Kernel, new: Kernel) -> None:
    """Compile natively what the guest will: emulated, each build would take half an hour."""
    say("filling the guest's compiler cache")
    COMPILER_CACHE.mkdir(exist_ok=True)
    run("unshare", "--mount", TOP / "tests/install/warm-cache", root, gifts, COMPILER_CACHE,
        CPUS, old.release, new.release)
    shutil.copytree(COMPILER_CACHE, root / "var/cache/ccache")


def deadline() -> Callable[[], bool]:
    end = time.monotonic() + TIMEOUT
    return lambda: time.monotonic() < end


def boot(step: str, kernel: Kernel, image: Path, gifts: Path, logs: Path, report: Report) -> bool:
    guest = disk.DiskGuest(kernel, "", f"cd /out && . tests/install/steps.sh && {step}",
                           logs / step, image, [], gifts=gifts)
    started = time.monotonic()
    qemu.boot([guest], deadline)
    output = guest.read("output")
    result = judge(output, guest.status())
    if complaint := qemu.complaint(re.sub(r".*systemd.*\n", "", guest.read("console"))):
        result.failed.append(f"the kernel complained: {complaint.splitlines()[0]}")
    report.add(f"{step} ({kernel.release})", result, output,
               f", {time.monotonic() - started:.0f} s")
    return not result.failed


def main() -> int:
    steps = [step for step, _ in BOOTS]
    parser = argparse.ArgumentParser(
        prog="tests/install/run", description="Install and remove the packages in build/, and "
        "the source at HEAD, in a guest with a root disk.")
    parser.add_argument("--resume", choices=steps,
                        help="go on from this step, with the last disk and its sources")
    parser.add_argument("-v", "--verbose", action="store_true", help="show all output")
    options = parser.parse_args()
    if os.geteuid() or suites.host_release() != "bookworm":
        raise Failure("making the guest's disk needs root, on Debian 12")

    old, new = kernels.get(OLD), kernels.get(NEW)
    work, logs, report = WORK / "install", qemu.new_run(), Report(options.verbose)
    gifts, root, image = work / "gifts", work / "root", work / "disk"
    with locked(work):
        # A resumed run keeps its sources, since the disk's compiler cache fits no others.
        if not options.resume:
            gather(gifts, new)
            shutil.rmtree(root, ignore_errors=True)
            run("cp", "--archive", "--link", disk.system(old), root)
            warm_compiler_cache(root, gifts, old, new)
            disk.format_disk(root, image)
        for scripts in "tests/guest", "tests/install":
            shutil.copytree(TOP / scripts, gifts / scripts, dirs_exist_ok=True)
        for step, name in BOOTS[steps.index(options.resume or steps[0]):]:
            if not boot(step, kernels.get(name), image, gifts, logs, report):
                break
    say(f"logs are in {logs}")
    return report.finish()
