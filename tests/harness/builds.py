# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""tests/builds: builds that no guest runs, each by the top Makefile."""

import argparse
import re
import shutil
from pathlib import Path

from . import build, kernels, packages, suites
from .host import CACHE, CPUS, WORK, Failure, attempt, digest, ensure, run, say

TREE = WORK / "builds"


def make(kdir: Path, *arguments: str) -> tuple[int, str]:
    shutil.rmtree(TREE, ignore_errors=True)
    build.mirror(TREE, build.sources())
    return attempt("make", "-s", f"-j{CPUS}", f"KDIR={kdir}", "CONFIG_DEBUG_INFO_BTF_MODULES=",
                   *arguments, cwd=TREE)


def builds_silently(mark: str, kdir: Path, *arguments: str) -> None:
    """mark is what readelf must show of each module."""
    status, output = make(kdir, *arguments)
    if status or output:
        raise Failure(f"the build was not clean:\n{output}")
    for name in build.PRODUCT:
        if mark not in run("readelf", "--file-header", "-p.comment", TREE / f"{name}.ko"):
            raise Failure(f"{name}.ko does not show {mark}")


def arm64() -> None:
    native = kernels.get("distro")
    version = native.release.removesuffix("-amd64")
    apt = suites.foreign_apt("arm64")
    pins = [packages.pinned(f"linux-{name}", apt) for name in (
        f"headers-{version}-arm64", f"headers-{version}-common", f"image-{version}-arm64")]
    root = CACHE / f"arm64-{kernels.SERIES}"

    def prepare() -> None:
        kernels.unpack_kernel(pins, root, apt)
        # Kbuild's own programs run on the host.
        tools = f"lib/linux-kbuild-{version}"
        (root / "usr" / tools).symlink_to(native.kdir.parents[1] / tools)

    ensure(root, digest(pins), prepare)
    builds_silently("AArch64", root / f"usr/src/linux-headers-{version}-arm64", "ARCH=arm64",
                    "CROSS_COMPILE=aarch64-linux-gnu-")


def clang() -> None:
    """Debian's headers are configured for gcc, so configure the same kernel for clang."""
    native = kernels.get("distro")
    tree = CACHE / f"clang-{kernels.SERIES}"

    def prepare() -> None:
        kernels.extract_source(tree)
        for name in ".config", "Module.symvers":
            shutil.copy(native.kdir / name, tree)
        run("scripts/config", "-e", "DEBUG_INFO_NONE", "-d", "DEBUG_INFO_DWARF_TOOLCHAIN_DEFAULT",
            cwd=tree)
        run("make", f"-j{CPUS}", "CC=clang", "olddefconfig", "modules_prepare", cwd=tree)
        (tree / "vmlinux").symlink_to(native.kdir / "vmlinux")

    ensure(tree, native.key, prepare)
    builds_silently("clang version", tree, "CC=clang", "W=1",
                    f"IB_CORE={native.modules}/kernel/drivers/infiniband/core/ib_core.ko")


def refusals() -> None:
    for setting, cause in (("CONFIG_INFINIBAND=y", "built in"),
                           ("CONFIG_INFINIBAND_USER_ACCESS=", "lacks"),
                           ("KCFLAGS=-mno-such-option", "do not compile")):
        status, output = make(kernels.get("distro").kdir, setting)
        ours = [line for line in output.splitlines() if not re.match(r"make(\[\d+\])?: ", line)]
        if not status or len(ours) != 1 or not re.search(f"cannot build for .*{cause}", ours[0]):
            raise Failure(f"{setting} was not refused in one line:\n{output}")


BUILDS = {function.__name__: function for function in (refusals, arm64, clang)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/builds", description="Run the other builds.")
    parser.add_argument("build", nargs="*", help=f"only these, of: {' '.join(BUILDS)}")
    for name in parser.parse_args().build or BUILDS:
        if name not in BUILDS:
            raise Failure(f"no build {name}; there are: {' '.join(BUILDS)}")
        say(f"building: {name}")
        BUILDS[name]()
        print(f"ok - {name}", flush=True)
    return 0
