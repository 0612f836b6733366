# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The debugfs file of the scripted provider. tests/fixtures/iwarp/script.c lists its commands."""

import os

from support import equal, eventually

FILE = os.open("/sys/kernel/debug/iwtest", os.O_RDWR)
lines: list[str] = []


def command(*words):
    os.write(FILE, " ".join(map(str, words)).encode())


def take(name):
    """The arguments in the next line of the provider's log, which must be of this name."""
    def read_more():
        lines.extend(os.read(FILE, 65536).decode().splitlines())
        return lines

    first, *words = eventually(read_more).pop(0).split()
    equal(first, name)
    return [int(word) if word.isdigit() else word for word in words]
