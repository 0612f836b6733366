# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Read scripts.txt, whose head describes it, and generate the scripts that it implies."""

import re
from collections import defaultdict, namedtuple
from collections.abc import Iterator

# The steps of `setup` are left out of the transcript.
Script = namedtuple("Script", "case name setup steps")
Sections = dict[str, dict[str, str]]

# The sections that are not cases.
TABLES = "defaults", "words", "states", "stimuli", "not on stock", "conversations"


def read_sections(text: str, link: str) -> Sections:
    """What holds for this link. An entry that comes again is continued."""
    sections: Sections = defaultdict(dict)
    entries: dict[str, str] = {}
    for line in re.sub(r"\n[ \t]+", " ", text).splitlines():
        if line.startswith("["):
            name, links = line[1:].split("] ")
            entries = sections[name] if link in links.split() else {}
        elif line and not line.startswith("#"):
            key, value = line.split(": ", 1)
            entries[key] = f"{entries.get(key, '')} {value}".strip()
    return sections


def steps_of(text: str) -> list[str]:
    return [step.strip() for step in text.split(",") if step.strip()]


def setup_of(text: str, states: dict[str, str]) -> list[str]:
    """A state's name stands for the steps that lead to it."""
    return [step for part in steps_of(text)
            for step in (setup_of(states[part], states) if part in states else [part])]


def written(sections: Sections) -> Iterator[Script]:
    for case, entries in sections.items():
        for name, text in entries.items() if case not in TABLES else ():
            setup, _, steps = text.rpartition("|")
            yield Script(case, name, setup_of(setup, sections["states"]), steps_of(steps))


def matrix(sections: Sections) -> Iterator[Script]:
    """Each stimulus in each state. Destroying the id shows what the stimulus has left."""
    states, unsafe = sections["states"], sections["not on stock"]
    stimuli = [step for text in sections["stimuli"].values() for step in steps_of(text)]
    for state in states if stimuli else ():
        setup = setup_of(state, states)
        has_id = not state.endswith("destroyed")
        for step in stimuli:
            if has_id or step[0].isupper():
                mark = "!" if state in steps_of(unsafe.get(step, "")) else ""
                yield Script(f"in {state}", step, setup,
                             [mark + step] + ["destroy"] * (has_id and step != "destroy"))


def disturbed(sections: Sections) -> Iterator[Script]:
    """Each conversation with one of the peer's messages lost, late, or repeated at any point."""
    for title, text in sections["conversations"].items():
        steps, case = steps_of(text), f"disturbed {title}"
        yield Script(case, "not at all", [], steps)
        for at, step in enumerate(steps):
            if not step[0].isupper():
                continue
            before, after, kind = steps[:at], steps[at + 1:], step.split()[0]
            # Without its request there would be no id to go on with.
            if at:
                yield Script(case, f"{kind} lost", before, after)
            for gap in range(len(after) + 1):
                if at and gap:
                    yield Script(case, f"{kind} late by {gap}", before,
                                 [*after[:gap], step, *after[gap:]])
                yield Script(case, f"{kind} again after {gap}", [*before, step, *after[:gap]],
                             [step, *after[gap:]])


def all_scripts(sections: Sections) -> list[Script]:
    reasons = [f"reject_msg reason={reason}" for reason in (*range(38), 0xffff, 0xffffffff)]
    return [*written(sections), *matrix(sections), *disturbed(sections),
            Script("names of reasons", "from 0", [], reasons)]
