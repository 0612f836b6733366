# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Build the checkout's modules and test programs in the cache, and stage them for a guest."""

import fnmatch
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from . import kernels
from .host import CACHE, CPUS, TOP, WORK, Failure, digest, ensure, fingerprint, locked, run, say
from .kernels import Kernel

# The modules that replace the distribution's, in the order of a guest's CM_MODULES.
PRODUCT = ("rdma_cm", "iw_cm", "rdma_ucm", "ib_cm")
# Those of them that are ours, for each connection manager that a guest can have.
REPLACED = {"ours": PRODUCT, "fallback": PRODUCT[:-1], "stock": ()}
EXTRAS = ("tests", "samples", "bench", "tools")
TOOL = Path("tools/hawser")
NEEDS_KUNIT = Path("tests/kunit")


def sources() -> list[Path]:
    """The checkout's files, without what a build in the checkout leaves behind."""
    ignored = [".git", *(line.rstrip("/") for line in (TOP / ".gitignore").read_text().split())]

    def wanted(path: Path) -> bool:
        return not any(fnmatch.fnmatch(f"/{path}" if "/" in pattern else path.name, pattern)
                       for pattern in ignored)

    found = []
    for directory, subdirectories, files in os.walk(TOP):
        here = Path(directory).relative_to(TOP)
        subdirectories[:] = [name for name in subdirectories if wanted(here / name)]
        found += [here / name for name in files if wanted(here / name)]
    return sorted(found)


def mirror(tree: Path, files: list[Path]) -> None:
    """Make tree a copy of the checkout in symbolic links, keeping what was built there."""
    for path in tree.rglob("*"):
        if path.is_symlink() and not path.exists():
            path.unlink()
    for file in files:
        if not (tree / file).is_symlink():
            (tree / file).parent.mkdir(parents=True, exist_ok=True)
            (tree / file).unlink(missing_ok=True)
            (tree / file).symlink_to(TOP / file)


def directories(files: list[Path], marker: str, only: Sequence[str] | None) -> list[Path]:
    return [file.parent for file in files if file.name == marker and file.parts[0] in EXTRAS
            and (file.parts[0] != "bench" if only is None else
                 any(file.is_relative_to(path) for path in only))]


def inputs(files: list[Path], directory: Path | None) -> str:
    """A fingerprint of what the product, or one directory beside it, is built from."""
    def matters(file: Path) -> bool:
        if directory and file.is_relative_to(directory):
            return True
        if file.parts[0] in EXTRAS:
            return directory is not None and file.suffix == ".h" and file.parts[0] != "tools"
        return file.suffix not in (".rst", ".md")

    return fingerprint(TOP / file for file in files if matters(file))


def make(*arguments: object, toolchain: Sequence[str] = ()) -> None:
    # Guests have deadlines; compilers do not.
    print(run("nice", "-n3", *toolchain, "make", "-s", f"-j{CPUS}", *arguments), end="",
          file=sys.stderr)


def kbuild(kernel: Kernel, directory: Path, key: str, *arguments: str) -> list[Path]:
    def build() -> None:
        say(f"building {directory.relative_to(WORK)}")
        make("-C", kernel.kdir, f"M={directory}", "CONFIG_DEBUG_INFO_BTF_MODULES=", *arguments,
             "modules", toolchain=kernel.toolchain)

    order = ensure(directory / "modules.order", key, build)
    return [(directory / line).with_suffix(".ko") for line in order.read_text().split()]


def tree_for(kernel: Kernel) -> Path:
    return WORK / (kernel.name + kernel.variant)


def modules(kernel: Kernel, only: Sequence[str] | None = None) -> list[Path]:
    """Build the product, and the test and sample modules under the paths in only."""
    tree = tree_for(kernel)
    files = sources()
    with locked(tree / "build"):
        ensure(tree / "Kbuild", kernel.key, lambda: clean(tree))
        mirror(tree, files)
        built = kbuild(kernel, tree, digest(inputs(files, None), kernel.instruments),
                       "IB_CM=ours", *kernel.instruments)
        if missing := set(PRODUCT) - {module.stem for module in built}:
            raise Failure(f"the build made no {min(missing)}.ko")
        # As include/compat/compat.mk does for the product.
        flags = (f"NOSTDINC_FLAGS=-nostdinc -I{tree}/include/compat",
                 f"KCPPFLAGS=-I{tree}/include", "KCFLAGS=-Wno-declaration-after-statement",
                 "KCSAN_SANITIZE=n",
                 f"KBUILD_EXTRA_SYMBOLS={tree}/Module.symvers")
        for directory in directories(files, "Kbuild", only):
            if kernel.has_checkers or not directory.is_relative_to(NEEDS_KUNIT):
                built += kbuild(kernel, tree / directory, inputs(files, directory), *flags)
    if kernel.lacks_siw and (only is None or "siw" in only):
        built.append(kernels.with_siw(kernel))
    return built


def clean(tree: Path) -> None:
    if (tree / "Kbuild").exists():
        for path in tree.rglob("*"):
            if path.is_file() and path.suffix != ".lock":
                path.unlink()


def programs(only: Sequence[str] | None = None) -> list[Path]:
    """Build the tool, and each Makefile under EXTRAS that is asked for; return a guest's PATH."""
    tree = WORK / "programs"
    files = sources()
    found = sorted({tree / path for path in (TOOL, *directories(files, "Makefile", only))})
    with locked(tree):
        mirror(tree, files)
        for directory in found:
            make("-C", directory)
    return found


def interface(module: Path) -> list[bytes]:
    """What depmod's output depends on."""
    pattern = rb"(?:depends=|alias=|softdep=|__ksymtab_)[ -~]*"
    return sorted(set(re.findall(pattern, module.read_bytes())))


def stage(kernel: Kernel, built: list[Path], cm: str, root: Path) -> None:
    """Fill root/lib/modules, in which those of ours that cm asks for win over the kernel's."""
    tree = root / "lib/modules" / kernel.release
    (tree / "updates").mkdir(parents=True)
    for path in kernel.modules.iterdir():
        (tree / path.name).symlink_to(path)
    chosen = [module for module in built if module.stem in REPLACED[cm]
              or module.stem not in PRODUCT]
    for module in chosen:
        run("strip", "--strip-debug", "-o", tree / "updates" / module.name, module)
    key = digest(kernel.key, [(path.name, interface(path))
                              for path in sorted((tree / "updates").iterdir())])
    index = CACHE / "depmod" / key

    def depmod() -> None:
        run("depmod", "--config", os.devnull, "--basedir", root, kernel.release)
        index.mkdir(exist_ok=True)
        for path in tree.glob("modules.*"):
            if not path.is_symlink():
                shutil.move(path, index / path.name)

    for path in ensure(index, key, depmod).iterdir():
        (tree / path.name).symlink_to(path)
