# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Check that Documentation/netlink/specs/ agrees with the headers. It prints what differs."""

import importlib
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# By name, because Debian's package of it has no type annotations for mypy.
yaml = importlib.import_module("yaml")

TOP = Path(__file__).parents[2]
SOURCE = "".join(path.read_text() for path in sorted(TOP.glob("include/uapi/rdma/*.h")))
DEFINES = dict(re.findall(r'^#define (\w+)\s+"?([\w-]+)"?$', SOURCE, re.M))
TYPES = "u32", "u64", "s32", "string", "flag", "nest"


def enumerators(name: str) -> list[tuple[int, str, str]]:
    """The value, name and comment of each member of an enum, but for its bounds."""
    body = re.findall(rf"^enum {name} {{(.*?)^}};", SOURCE, re.M | re.S)[0]
    # Two enums take their members from a list in a macro.
    for macro, prefix in re.findall(r"(\w+)\((\w+_)ENUMERATOR\)", body):
        rows = re.findall(rf"^#define {macro}\(.*?[^\\]$", SOURCE, re.M | re.S)[0]
        members = re.findall(r"^\t[RS]\((\w+),", rows, re.M)
        body = body.replace(f"{macro}({prefix}ENUMERATOR)",
                            "\n\t".join(f"{prefix}{member}," for member in members))

    found, value = [], -1
    for member, given, comment in re.findall(r"^\t([A-Z]\w+)(?: = (\d+))?,\t*(.*)", body, re.M):
        value = int(given) if given else value + 1
        if not member.endswith("_UNSPEC"):
            found.append((value, member, comment))
    return found


def numbered(items: list, prefix: str, first: int) -> list[tuple[int, str]]:
    found, value = [], first - 1
    for item in items:
        item = {"name": item} if isinstance(item, str) else item
        value = item.get("value", value + 1)
        found.append((value, f"{prefix}{item['name']}".upper().replace("-", "_")))
    return found


def compare(block: dict, items: list, first: int) -> Iterator[str]:
    name = block["enum-name"].replace("-", "_")
    header = [(value, member) for value, member, _ in enumerators(name)]
    for ours, theirs in itertools.zip_longest(numbered(items, block["name-prefix"], first), header):
        if ours != theirs:
            yield f"enum {name} has {theirs}, but this file {ours}"
            return


def compare_types(attribute_set: dict) -> Iterator[str]:
    """A member's comment starts with its type, unless that is bytes or as the one before."""
    members, kind = enumerators(attribute_set["enum-name"].replace("-", "_")), "pad"
    for attribute, (_, member, comment) in zip(attribute_set["attributes"], members, strict=False):
        word = re.match(r"(?:/\* (\w+))?", comment)[1]  # type: ignore[index]
        if word and word != "likewise":
            kind = word if word in TYPES else "binary"
        if word and attribute["type"] != kind:
            yield f"{member} is {kind} in the header, but {attribute['type']} here"


def mentioned(part: object) -> Iterator[str]:
    """The attributes that an operation names."""
    if isinstance(part, dict):
        yield from part.get("attributes", ())
        for inner in part.values():
            yield from mentioned(inner)


def faults(spec: dict) -> Iterator[str]:
    for key, define in ("name", "c-family-name"), ("version", "c-version-name"):
        if str(spec[key]) != DEFINES.get(spec[define].upper().replace("-", "_")):
            yield f"the {key} is not that of the header"

    prefix = spec["c-family-name"].upper().replace("-", "_").removesuffix("NAME")
    groups = {value for name, value in DEFINES.items()
              if name.startswith(prefix) and not name.endswith(("_NAME", "_VERSION"))}
    if groups != {group["name"] for group in spec["mcast-groups"]["list"]}:
        yield f"the header's groups are {sorted(groups)}"

    for enum in spec["definitions"]:
        if enum["type"] == "enum":
            yield from compare(enum, enum["entries"], enum.get("value-start", 0))

    sets = {each["name"]: each for each in spec["attribute-sets"]}
    names = {name: {attribute["name"] for attribute in each["attributes"]}
             for name, each in sets.items()}
    for name, each in sets.items():
        if "subset-of" in each:
            yield from (f"{name}: no attribute {stray}"
                        for stray in names[name] - names[each["subset-of"]])
        else:
            yield from compare(each, each["attributes"], 1)
            yield from compare_types(each)

    operations = spec["operations"]["list"]
    # A notification that repeats a reply has the number of that reply.
    yield from compare(spec["operations"], [each for each in operations if "notify" not in each], 1)
    for each in operations:
        yield from (f"{each['name']}: no attribute {stray}"
                    for stray in set(mentioned(each)) - names.get(each.get("attribute-set"), set()))


if __name__ == "__main__":
    specs = sorted(TOP.glob("Documentation/netlink/specs/*.yaml"))
    complaints = [f"{path.relative_to(TOP)}: {fault}" for path in specs
                  for fault in faults(yaml.safe_load(path.read_text()))]
    sys.exit("\n".join(complaints) or (None if specs else "there is no description"))
