# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""From the bare counters of a module to the files that gcov reads, for gcc 12 and later.

The compiler describes each object's functions in a file of notes, X.gcno. Each arc that is
not on a function's spanning tree has a counter, in the array "__gcov0.FUNCTION".
"""

import itertools
import json
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .host import Failure, run

# With its counters in a section, an object needs no constructor. The function that would
# merge them is named and never called.
FLAGS = ("-fprofile-arcs -ftest-coverage -fprofile-update=atomic -fno-tree-loop-im "
         "-fprofile-info-section -Wa,--defsym,__gcov_merge_add=1 -Wno-frame-larger-than")
PREFIX = "__gcov0."
DATA_MAGIC = 0x67636461
FUNCTION, ARCS, COUNTERS = 0x01000000, 0x01430000, 0x01a10000
ON_TREE = 1


@dataclass
class Function:
    name: str
    identity: bytes
    counters: int = 0


def read_notes(path: Path) -> tuple[bytes, list[Function]]:
    """The header that the object's data must repeat, and its functions."""
    notes = path.read_bytes()
    # After the header come the compiler's directory and one flag.
    at = 20 + int.from_bytes(notes[16:20], "little") + 4
    functions: list[Function] = []
    while at + 8 <= len(notes):
        tag, length = struct.unpack_from("<II", notes, at)
        body, at = notes[at + 8:at + 8 + length], at + 8 + length
        if tag == FUNCTION:
            functions.append(Function(body[16:body.index(0, 16)].decode(), body[:12]))
        elif tag == ARCS:
            functions[-1].counters += sum(not flags & ON_TREE
                                          for _, flags in struct.iter_unpack("<II", body[4:]))
    return notes[4:16], functions


def arrays(path: Path) -> list[tuple[str, int]]:
    """The function and the length of each array of counters, in the order of their symbols."""
    symbols = (line.split() for line in run("nm", "--no-sort", "--portability", path).splitlines())
    return [(name.removeprefix(PREFIX), int(rest[-1], 16) // 8) for name, *rest in symbols
            if name.startswith(PREFIX)]


def write_data(notes: Path, counters: dict[str, list[int]], data: Path) -> None:
    header, functions = read_notes(notes)
    records = [struct.pack("<I", DATA_MAGIC), header]
    for function in functions:
        count = function.counters
        # An array is longer if KASAN has padded it.
        records += [struct.pack("<II", FUNCTION, len(function.identity)), function.identity,
                    struct.pack(f"<II{count}Q", COUNTERS, 8 * count,
                                *counters[function.name][:count])]
    data.write_bytes(b"".join(records) + bytes(4))


def lines(module: Path, objects: Sequence[Path], counters: Sequence[int],
          scratch: Path) -> Iterator[tuple[Path, int, int]]:
    """A file, a line and how often it ran, for each line of each object that module links."""
    layouts = [arrays(path) for path in objects]
    whole = list(itertools.chain(*layouts))
    if whole != arrays(module) or sum(length for _, length in whole) != len(counters):
        raise Failure(f"these are not the counters of {module}; was it built again meanwhile?")

    rest = iter(counters)
    for path, layout in zip(objects, layouts, strict=True):
        if not layout:
            continue
        notes = scratch / "unit.gcno"
        notes.write_bytes(path.with_suffix(".gcno").read_bytes())
        write_data(notes, {name: list(itertools.islice(rest, length)) for name, length in layout},
                   notes.with_suffix(".gcda"))
        output = run("gcov", "--json-format", "--stdout", notes)
        if not output.startswith("{") or output.count("\n") > 1:
            raise Failure(f"gcov does not accept the counters of {path}: {output[:200]}")
        for file in json.loads(output)["files"]:
            for entry in file["lines"]:
                yield Path(file["file"]), entry["line_number"], entry["count"]
