# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Assertions, files, processes, namespaces and socket addresses, for every case."""

import contextlib
import ctypes
import errno
import itertools
import os
import socket
import struct
import sys
import time
from collections.abc import Callable, Iterator

DEVICE = os.environ.get("DEVICE", "none")
SLOWNESS = int(os.environ.get("SLOWNESS", "1"))
# How many seconds a case waits for what must happen.
PATIENCE = int(os.environ.get("PATIENCE", "60")) * SLOWNESS
CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
AF_IB = 27
SYS_SETRESUID = 117
NOBODY = 65534

libc = ctypes.CDLL(None, use_errno=True)
# Port numbers that no earlier case of this process has used.
ports = itertools.count(7500)
# What is entered or registered here is undone at the end of the case.
cleanup = contextlib.ExitStack()


def equal(got, expected):
    assert got == expected, f"expected {expected!r}, got {got!r}"


def error_of(call, *args, **keywords):
    """The name of the errno with which the call fails, or None."""
    try:
        call(*args, **keywords)
    except OSError as error:
        return errno.errorcode[error.errno]
    return None


def fails(name: str, call: Callable[..., object], *arguments: object) -> None:
    got = error_of(call, *arguments)
    equal(got and errno.errorcode[getattr(errno, got)], errno.errorcode[getattr(errno, name)])


def eventually(condition):
    """Poll until the condition returns something true, and return that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def read(path):
    with open(path, "rb", buffering=0) as file:
        return file.read().decode().strip()


def write(path, value):
    with open(path, "w") as file:
        file.write(str(value))


@contextlib.contextmanager
def setting(path, value):
    before = read(path)
    write(path, value)
    try:
        yield
    finally:
        write(path, before)


def kernel_log():
    """A function that returns what the kernel has logged from now on."""
    fd = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    cleanup.callback(os.close, fd)
    os.lseek(fd, 0, os.SEEK_END)
    lines = []

    def logged():
        with contextlib.suppress(BlockingIOError):
            while True:
                lines.append(os.read(fd, 4096).decode())
        return "".join(lines)

    return logged


@contextlib.contextmanager
def namespace(name):
    with open("/proc/thread-self/ns/net") as home, open(f"/run/netns/{name}") as there:
        equal(libc.setns(there.fileno(), CLONE_NEWNET), 0)
        try:
            yield
        finally:
            equal(libc.setns(home.fileno(), CLONE_NEWNET), 0)


def shell(command: str) -> None:
    equal(os.system(command), 0)


def until_the_end(command: str, undo: str) -> None:
    """Run a command now, and another at the end of the case."""
    shell(command)
    cleanup.callback(shell, undo)


@contextlib.contextmanager
def child(function: Callable[[], object], uid: int = 0) -> Iterator[None]:
    """Run the function meanwhile in another process, whose ids end with that process."""
    pid = os.fork()
    if not pid:
        try:
            os.setuid(uid)
            function()
            os._exit(0)
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
            os._exit(1)
    try:
        yield
    finally:
        status = os.waitpid(pid, 0)[1]
    equal(status, 0)


def as_user(uid: int, function):
    """Call the function as this user, and return its result.

    It runs in a thread, because a file takes commands only under the very credentials that
    opened it, and this thread's files must stay usable. Its own files can only be polled.
    """
    def call():
        # The C library's call would change every thread.
        equal(libc.syscall(SYS_SETRESUID, uid, uid, uid), 0)
        return function()

    # Imported here, since it would slow the start of every scenario.
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(call).result()


def in_child(function: Callable[[], object], uid: int = 0) -> None:
    with child(function, uid):
        pass


def family(ip):
    return socket.AF_INET6 if ":" in ip else socket.AF_INET


def pack_address(ip, port, size=28):
    ip, _, interface = ip.partition("%")
    raw = struct.pack("H", family(ip)) + struct.pack("!H", port)
    if family(ip) == socket.AF_INET:
        return (raw + socket.inet_aton(ip)).ljust(size, b"\0")
    scope = struct.pack("I", socket.if_nametoindex(interface) if interface else 0)
    return (raw + bytes(4) + socket.inet_pton(socket.AF_INET6, ip) + scope).ljust(size, b"\0")


def unpack_address(raw):
    port = int.from_bytes(raw[2:4], "big")
    if raw[0] != socket.AF_INET6:
        return socket.inet_ntoa(raw[4:8]), port
    ip, scope = socket.inet_ntop(socket.AF_INET6, raw[8:24]), struct.unpack_from("I", raw, 24)[0]
    return f"{ip}%{socket.if_indextoname(scope)}" if scope else ip, port


def ib_address(gid, service_id=0, mask=2**64 - 1):
    """A struct sockaddr_ib in the default partition. The GID "::" is the wildcard."""
    return struct.pack("H", AF_IB) + struct.pack(
        "!H4x16sQQ8x", 0xffff, socket.inet_pton(socket.AF_INET6, gid), service_id, mask)


def guid(device):
    return read(f"/sys/class/infiniband/{device}/node_guid").replace(":", "")


def tcp_bind(ip, port, *options, interface=None):
    sock = cleanup.enter_context(socket.socket(family(ip)))
    for option in options:
        sock.setsockopt(socket.SOL_SOCKET, option, 1)
    if interface:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
    sock.bind((ip, port))
    return sock


def tcp_listen(ip, port, interface=None):
    sock = tcp_bind(ip, port, socket.SO_REUSEADDR, interface=interface)
    sock.listen()
    return sock
