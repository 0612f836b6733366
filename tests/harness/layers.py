# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The rules on who may call whom, judged from the symbols of the product's objects.

A call through a function pointer names no symbol, which is how a lower layer may reach an
observer or a transport. An inline function counts as part of each file that uses it.
"""

import graphlib
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .host import Failure, run

# From the top. A file may name what is in its own layer or below.
LAYERS = ("cma/main.c", "cma/core/", "cma/ops/", "cma/ports/", "cma/device/", "cma/diag/",
          "cma/id/", "cma/tables/")
# The folders of which a folder must name nothing. cma/main.c, which wires all up, is exempt.
FORBIDDEN = {"cma": ("ib_cm_glue", "iw_cm_glue", "monitor"), "addr": ("cma",), "policy": ("cma",),
             "iwcm": ("cma",), "ib_cm": ("cma",)}
PREFIXES = {"cma": "cma_", "addr": "addr_", "ib_cm_glue": "ib_glue_", "iw_cm_glue": "iw_glue_",
            "iwcm": "iwcm_", "ucma": "ucma_", "monitor": "monitor_", "policy": "policy_",
            "ib_cm": "ibcm_"}
# An export may instead have the prefix of the public interface that it belongs to.
PUBLIC = ("rdma_", "__rdma_", "hawser_", "iw_", "ib_")
# The globals that the kernel's own macros define: for modules, tracepoints and padding.
GENERATED = re.compile(r"(init|cleanup)_module$|"
                       r"__(pfx|cfi|crc|SC[KT]_|traceiter|tracepoint|probestub)_")
EXPORT = re.compile(r"__(?:export_symbol|ksymtab)_(\w+)")
PROBES_ALLOWED = Path("include/compat"), Path("tests/fixtures/compat.h")


@dataclass
class Object:
    source: str
    defines: set[str] = field(default_factory=set)
    exports: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)

    @property
    def folder(self) -> str:
        return self.source.partition("/")[0]

    @property
    def layer(self) -> int | None:
        return next((n for n, path in enumerate(LAYERS) if self.source.startswith(path)), None)


def read_objects(tree: Path) -> list[Object]:
    """Those that were compiled from a source file, in any folder but include/."""
    objects = []
    for path in sorted(tree.glob("*/**/*.o")):
        found = Object(str(path.with_suffix(".c").relative_to(tree)))
        if found.folder == "include" or not os.path.lexists(tree / found.source):
            continue
        for name, kind, *_ in map(str.split, run("nm", "--quiet", "-P", path).splitlines()):
            if export := EXPORT.fullmatch(name):
                found.exports.add(export[1])
            elif kind in "Uvw":
                found.names.add(name)
            elif kind.isupper():
                found.defines.add(name)
        objects.append(found)
    if not objects:
        raise Failure(f"there are no objects in {tree}")
    return objects


def references(objects: list[Object]) -> Iterator[tuple[Object, str, Object]]:
    """Each user of a symbol that the product defines, the symbol, and where it is defined."""
    homes = {name: home for home in objects for name in home.defines}
    for user in objects:
        yield from ((user, name, homes[name]) for name in sorted(user.names & homes.keys()))


def wrong_directions(objects: list[Object]) -> Iterator[str]:
    yield from (f"{found.source}: is in no layer" for found in objects
                if found.folder == "cma" and found.layer is None)
    for user, name, home in references(objects):
        if user.layer is not None and home.layer is not None and home.layer < user.layer:
            yield f"{user.source}: names {name} of {home.source}, which is in a higher layer"
        if home.folder in FORBIDDEN.get(user.folder, ()) and user.source != LAYERS[0]:
            yield f"{user.source}: names {name} of {home.source}, which it must not use"


def cycles(objects: list[Object]) -> Iterator[str]:
    """Those within a layer. Any other includes an upward call, which is reported as that."""
    graph: dict[str, dict[str, str]] = {}
    for user, name, home in references(objects):
        if user.folder == home.folder == "cma" and user.layer == home.layer:
            graph.setdefault(user.source, {})[home.source] = name
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            files = error.args[1][::-1]
            yield f"a cycle: {files[0]}" + "".join(
                f" names {graph[user][home]} of {home}" for user, home in itertools.pairwise(files))
            # Break this cycle, so that the search finds the next.
            del graph[files[0]][files[1]]


def missing_prefixes(objects: list[Object]) -> Iterator[str]:
    for found in objects:
        if not (prefix := PREFIXES.get(found.folder)):
            yield f"{found.source}: its folder has no prefix in tests/harness/layers.py"
            continue
        for name in sorted(found.defines):
            if not (name.startswith(prefix) or GENERATED.match(name)
                    or name in found.exports and name.startswith(PUBLIC)):
                yield f"{found.source}: the global {name} lacks the prefix {prefix}"


def faults(objects: list[Object]) -> list[str]:
    return [*wrong_directions(objects), *cycles(objects), *missing_prefixes(objects)]


def stray_probes(file: Path, text: str) -> list[str]:
    """What differs between kernels is hidden by the compat layer, so nothing else asks."""
    if any(file.is_relative_to(allowed) for allowed in PROBES_ALLOWED):
        return []
    return [f"{file}:{number}: tests {probe} outside include/compat/"
            for number, line in enumerate(text.splitlines(), 1)
            for probe in re.findall(r"\bHAVE_[A-Z0-9_]+", line)]
