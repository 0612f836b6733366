# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""scripts/guest: run one command, or a shell, in a guest."""

import argparse
import os
import shlex
import sys
import time
from collections.abc import Callable

from . import build, kernels, packages, qemu
from .host import Failure, say


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/guest", description="Run a command in a guest, in the checkout's directory, "
        "with the functions of tests/guest/lib.sh. One word is taken as a bash script; "
        "none gives a prompt.")
    parser.add_argument("--kernel", type=kernels.argument, default="distro", help=kernels.HELP)
    parser.add_argument("--cm", choices=build.REPLACED, default="ours", type=str.lower)
    parser.add_argument("--cpus", type=int, choices=range(1, 5), default=1)
    parser.add_argument("--timeout", type=float, default=300, metavar="SECONDS")
    parser.add_argument("--build", metavar="DIR,...", type=lambda text: text.split(","),
                        help="of tests/, samples/ and siw, build only these")
    parser.add_argument("--demo", action="store_true", help="fetch only what the demo needs")
    parser.add_argument("--kdir", action="store_true",
                        help="print the kernel's build directory and boot nothing")
    parser.add_argument("command", nargs="*")
    return parser.parse_args()


def follow(guest: qemu.Guest, timeout: float) -> Callable[[], bool]:
    deadline = time.monotonic() + timeout
    shown = 0

    def poll() -> bool:
        nonlocal shown
        with open(guest.directory / "output", "rb") as output:
            output.seek(shown)
            shown += sys.stdout.buffer.write(output.read())
        sys.stdout.flush()
        return guest.terminal or time.monotonic() < deadline

    return poll


def main() -> int:
    options = parse()
    kernel = kernels.get(options.kernel)
    if options.kdir:
        print(kernel.kdir)
        return 0
    words = options.command
    if not words and not os.isatty(0):
        raise Failure("a prompt needs a terminal; give a command instead")
    only = [] if options.demo else options.build
    guest = qemu.Guest(
        kernel, options.cm, words[0] if len(words) == 1 else shlex.join(words), qemu.new_run(),
        packages.overlay(packages.DEMO if options.demo else packages.ALL),
        build.modules(kernel, only), build.programs(only), options.cpus, terminal=not words)
    say(f"booting {kernel.release} with {options.cm} modules; /out is {guest.directory}")
    qemu.boot([guest], lambda: follow(guest, options.timeout))
    status = guest.status()
    if report := qemu.complaint(guest.read("console")):
        print(report, file=sys.stderr)
        raise Failure(f"the kernel complained: see {guest.directory}/console")
    if status is None:
        raise Failure(f"the guest timed out or stopped early: see {guest.directory}/console")
    return status
