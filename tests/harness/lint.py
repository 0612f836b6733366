# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""scripts/lint: the static checks. Any warning is a failure."""

import argparse
import re
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import build, kernels, layers, packages
from .host import CACHE, CPUS, TOP, WORK, Failure, attempt, ensure, locked, run, say

# ENOSYS: the character device's ABI answers an unknown command with it.
# MACRO_ARG_REUSE: no iterator macro can do without.
CHECKPATCH_IGNORES = "ENOSYS,MACRO_ARG_REUSE"
# Where the compiler check builds, and the fingerprint of what it built from.
TREE = WORK / "lint"
STAMP = TREE / "sources.stamp"


def complaints(*command: object) -> str:
    status, output = attempt(*command, cwd=TOP)
    return (output or f"{command[0]}: exit status {status}\n") if status else ""


def scripts(suffix: str, interpreter: bytes) -> list[Path]:
    def first_line(file: Path) -> bytes:
        return (TOP / file).read_bytes().partition(b"\n")[0]

    return [file for file in build.sources()
            if file.suffix == suffix or re.match(b"#!.*" + interpreter, first_line(file))]


def checkpatch() -> str:
    tree = CACHE / f"checkpatch-{kernels.SERIES}"
    parts = "checkpatch.pl", "spelling.txt", "const_structs.checkpatch"
    ensure(tree, packages.pinned(f"linux-source-{kernels.SERIES}"),
           lambda: kernels.extract_source(tree, *(f"scripts/{part}" for part in parts), strip=2))

    def check(file: Path) -> str:
        ignores = CHECKPATCH_IGNORES
        if file == Path("tests/ib_cm/rig/file.c"):
            # On its one processor, the rig wants just what yield() does.
            ignores += ",YIELD"
        if file.name in ("hawser_reason.h", "hawser_rule.h"):
            # It is a list that takes a macro to apply to each row.
            ignores += ",COMPLEX_MACRO,MACRO_ARG_UNUSED"
        if file.parts[0] == "tools":
            # Programs do not have the kernel's macros.
            ignores += ",PREFER_DEFINED_ATTRIBUTE_MACRO"
        return complaints(tree / "checkpatch.pl", "--strict", "--no-tree", "--terse",
                          "--show-types", "--ignore", ignores, "--file", file)

    with ThreadPoolExecutor(CPUS) as pool:
        return "".join(pool.map(check, (file for file in build.sources()
                                        if file.suffix in (".c", ".h"))))


def product() -> str:
    return build.inputs(build.sources(), None)


def compiler() -> str:
    """Build the product afresh with W=1 and sparse."""
    if not shutil.which("sparse"):
        raise Failure("sparse is not installed")
    with locked(TREE):
        shutil.rmtree(TREE, ignore_errors=True)
        build.mirror(TREE, build.sources())
        STAMP.write_text(product())
        status, output = attempt(
            "make", f"-j{CPUS}", "--output-sync", "-C", kernels.get("distro").kdir, f"M={TREE}",
            "W=1", "C=1", "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")
    output = output.replace(f"{TREE}/", "")
    if status or "  CHECK " not in output:
        return output
    return "".join(f"{line}\n" for line in output.splitlines()
                   if not re.match(r"  [A-Z]+ |make.*directory", line))


def structure() -> str:
    """Hold the objects that compiler() has built against the rules of layers.py."""
    with locked(TREE):
        if not STAMP.exists() or STAMP.read_text() != product():
            return "structure judges what the compiler check builds: run that first\n"
        found = layers.faults(layers.read_objects(TREE))
    for file in build.sources():
        if file.suffix in (".c", ".h"):
            found += layers.stray_probes(file, (TOP / file).read_text())
    return "".join(f"{line}\n" for line in found)


def netlink() -> str:
    return complaints("/usr/bin/python3", "-B", "tests/netlink/specs.py")


def shellcheck() -> str:
    return complaints("shellcheck", "--external-sources", "--format=gcc",
                      *scripts(".sh", rb"\b(ba)?sh\b"))


def ruff() -> str:
    program: object = shutil.which("ruff")
    if not program:
        if not shutil.which("micromamba"):
            raise Failure("ruff is not installed, and there is no micromamba to fetch it with")
        prefix = CACHE / "ruff"
        program = ensure(prefix, "", lambda: run(
            "micromamba", "create", "--yes", "--prefix", prefix, "--override-channels",
            "--channel", "conda-forge", "ruff")) / "bin/ruff"
    return complaints(program, "check", "--no-cache", "--output-format=concise",
                      *scripts(".py", b"python"))


def mypy() -> str:
    """The harness and scripts must be fully annotated; tests need only be consistent."""
    command = "mypy", f"--cache-dir={WORK / 'mypy'}", "--scripts-are-modules"
    files = scripts(".py", b"python")
    source = [file for file in files if file.parts[:2] in (("tests", "harness"), ("tests", "run"))
              or file.parts[0] != "tests"]
    tests = [file for file in files if file not in source]
    return complaints(*command, "--strict", *source) + \
        complaints(*command, "--ignore-missing-imports", *tests)


CHECKS: dict[str, Callable[[], str]] = {
    check.__name__: check
    for check in (shellcheck, ruff, mypy, netlink, checkpatch, compiler, structure)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/lint", description="Run the static checks.")
    parser.add_argument("check", nargs="*", help=f"only these, of: {' '.join(CHECKS)}")
    chosen = parser.parse_args().check or CHECKS
    failed = []
    for name in chosen:
        if name not in CHECKS:
            raise Failure(f"no check {name}; there are: {' '.join(CHECKS)}")
        say(f"lint: {name}")
        if found := CHECKS[name]():
            print(found, end="", flush=True)
            failed.append(name)
    if failed:
        raise Failure(f"lint failed: {' '.join(failed)}")
    return 0
