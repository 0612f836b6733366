# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The calls by which the loaded modules allocate, and making one of them fail."""

import bisect
import contextlib
import os
import re
import struct
from collections import namedtuple
from collections.abc import Iterator

from support import read, write

FAILSLAB = "/sys/kernel/debug/failslab/"
MODULE_AREA = 0xffffffffa0000000, 0xffffffffff000000
# Allocators, and the calls below us that are sure to use one.
ALLOCATES = re.compile(
    r"(__)?(kmalloc(?!_caches)|kvmalloc|vmalloc|kmem_cache_alloc|kmemdup|bitmap_zalloc|alloc_skb"
    r"|xa_alloc|sock_create_kern|ib_create_cm_id|ib_cm_insert_listen|ib_create_qp"
    r"|ib_send_cm_(?!mra)|ib_sa_path_rec_get|ib_sa_join_multicast|ib_create_send_mad"
    r"|ib_post_send_mad|rdma_create_ah|ib_register_mad_agent|ib_port_register_client_groups"
    r"|addr_resolve|addr_watch_start)")
# Functions of ib_cm that allocate for several callers, each of which has its own way to cope.
SHARED = re.compile(r"ibcm_(id_create|peer_find|peer_queue|path_create_alternate|echo_ask)$")
# The allocators of which an object file may have a copy: those of <hawser/memcg.h>, and
# the kernel's inline functions where the compiler has not inlined them.
COPIED = re.compile(r"hawser_(kzalloc|cache_zalloc)|kv?[mzc]alloc\w*_noprof"
                    r"|alloc_skb|(ge)?nlmsg_new")
# The former, and xarray, ask twice before they give up.
TIMES = 2
SECTION, SYMBOL, RELOCATION = struct.Struct("IIQQQQIIQQ"), struct.Struct("IBBHQQ"), "QIIq"
FUNCTION, CALL = 2, 4

Site = namedtuple("Site", "module function callee returns_to")


def path_of(module: str) -> str:
    return f"{os.environ['MODULE_DIR']}/updates/{module}.ko"


def sites(module: str) -> Iterator[Site]:
    """From the relocations of its text."""
    with open(path_of(module), "rb") as file:
        elf = file.read()
    table, count, names = struct.unpack_from("40xQ12xHH", elf)
    headers = list(SECTION.iter_unpack(elf[table:table + count * SECTION.size]))

    def content(index: int) -> bytes:
        return elf[headers[index][4]:][:headers[index][5]]

    def string(strings: bytes, offset: int) -> str:
        return strings[offset:strings.index(0, offset)].decode()

    sections = {string(content(names), header[0]): n for n, header in enumerate(headers)}
    strings = content(sections[".strtab"])
    symbols = [(string(strings, name), info & 15, section, value) for name, info, _, section, value,
               _ in SYMBOL.iter_unpack(content(sections[".symtab"]))]
    wanted = {n for n, (name, _, section, _) in enumerate(symbols)
              if (SHARED if section else ALLOCATES).match(name)}
    for text in ".text", ".text.unlikely":
        if f".rela{text}" not in sections:
            continue
        base = int(read(f"/sys/module/{module}/sections/{text}"), 0)
        functions = sorted((value, name) for name, kind, section, value in symbols
                           if kind == FUNCTION and section == sections[text])
        for offset, kind, symbol, _ in struct.iter_unpack(RELOCATION,
                                                          content(sections[f".rela{text}"])):
            if symbol in wanted and kind == CALL:
                function = functions[bisect.bisect(functions, (offset,)) - 1][1]
                if not COPIED.match(function):
                    yield Site(module, function, symbols[symbol][0], base + offset + 4)
        # A call within a section has no relocation, so look for the instruction.
        code, copies = content(sections[text]), {at: name for at, name in functions
                                                 if COPIED.match(name)}
        for call in re.finditer(b"\xe8(?=(....))", code, re.DOTALL):
            after = call.end() + 4
            if callee := copies.get(after + int.from_bytes(call[1], "little", signed=True)):
                function = functions[bisect.bisect(functions, (call.end(),)) - 1][1]
                if not COPIED.match(function):
                    yield Site(module, function, callee, base + after)


@contextlib.contextmanager
def failslab(**settings: object) -> Iterator[None]:
    settings = {"verbose": 0, "ignore_gfp_wait": "N"} | settings
    paths = {FAILSLAB + name.replace("_", "-"): value for name, value in settings.items()}
    before = {path: read(path) for path in paths}
    try:
        for path, value in paths.items():
            write(path, value)
        yield
    finally:
        for path, value in reversed(before.items()):
            write(path, value)


def failing(start: int, end: int, times: int = TIMES) -> contextlib.AbstractContextManager[None]:
    return failslab(require_start=start, require_end=end, times=times, probability=100)


def has_failed() -> bool:
    return int(read(FAILSLAB + "times")) < TIMES


def extent(function: str) -> tuple[int, int]:
    """Of one in the kernel itself."""
    lines = os.popen(f"/busybox grep -m1 -A1 ' {function}$' /proc/kallsyms").readlines()
    start, end = (int(line.split()[0], 16) for line in lines)
    return start, end
