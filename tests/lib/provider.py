# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Provider, by which a case plays the driver and the wire of an iwtest.ko device."""

import itertools
import os

from support import cleanup, equal, eventually

# enum iw_cm_event_type, for Provider.event().
IW_REPLY, IW_ESTABLISHED, IW_DISCONNECT, IW_CLOSE = range(2, 6)


class Provider:
    """The script of iwtest.ko; tests/fixtures/iwarp/script.c lists its commands."""

    def __init__(self):
        self.fd = os.open("/sys/kernel/debug/iwtest", os.O_RDWR)
        self.handles = itertools.count(10000 + os.getpid() * 100)
        self.lines = []

    def command(self, *words):
        os.write(self.fd, " ".join(map(str, words)).encode())

    def calls(self):
        """The downcalls that have been made and not yet taken."""
        for line in os.read(self.fd, 65536).decode().splitlines():
            self.lines.append([int(word) if word.isdigit() else word for word in line.split()])
        return self.lines

    def take(self, name):
        """The arguments of the next downcall, which must be this one."""
        eventually(self.calls)
        called, *arguments = self.lines.pop(0)
        equal(called, name)
        if name in ("connect", "accept"):
            cleanup.callback(self.command, "drop", arguments[0])
        return arguments

    def request(self, listener, local, peer):
        """Raise a request on a listener's handle, and return the request's handle."""
        handle = next(self.handles)
        self.command("request", listener, handle, *local, *peer)
        return handle

    def event(self, handle, kind, status=0):
        self.command("event", handle, kind, status)
