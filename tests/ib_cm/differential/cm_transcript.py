# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Play scripts.txt through the rig, and print a transcript: cm_transcript.py LINK [NETDEV].

CASES, a part of a name, selects cases. A line is "case | script | step => outcome". An event,
message or result shows only the fields in which it differs from the first of its kind in the
case "usual"; "-name" is a field that it lacks. A message goes along the usual path unless the line
says "back", which is to the source of the usual packet, or "along" and how the path differs.
"""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache

from cm_messages import BITS, BODIES, decode, encode, field_of, kind_of, layout, route_header
from cm_scripts import Script, all_scripts, read_sections

LINK = sys.argv[1]
IS_STOCK = os.environ["IB_CM"] == "stock"
PATIENCE = 30 * int(os.environ["SLOWNESS"])
# Over two of the waits of a $brisk exchange.
QUIET_SECONDS = 2.3
PORT = "/sys/class/infiniband/rig0/ports/1"
COUNTERS = "cm_tx_msgs", "cm_tx_retries", "cm_rx_msgs", "cm_rx_duplicates"
REPEATED = "REQ", "REP", "DREQ", "SIDR_REQ"
PEER_IDS, PEER_TIDS, NOBODY = 0xa00000, 0x7700, 0xfffffff0
# <rdma/ib_cm.h>
STATES = ("IDLE LISTEN REQ_SENT REQ_RCVD MRA_REQ_SENT MRA_REQ_RCVD REP_SENT REP_RCVD MRA_REP_SENT "
          "MRA_REP_RCVD ESTABLISHED DREQ_SENT DREQ_RCVD TIMEWAIT SIDR_REQ_SENT "
          "SIDR_REQ_RCVD").split()
LAP_STATES = "", "/LAP_IDLE", "/LAP_SENT", "/LAP_RCVD", "/MRA_LAP_SENT", "/MRA_LAP_RCVD"
EVENTS = ("REQ_ERROR REQ_RECEIVED REP_ERROR REP_RECEIVED RTU_RECEIVED USER_ESTABLISHED DREQ_ERROR "
          "DREQ_RECEIVED DREP_RECEIVED TIMEWAIT_EXIT MRA_RECEIVED REJ_RECEIVED LAP_ERROR "
          "LAP_RECEIVED APR_RECEIVED SIDR_REQ_ERROR SIDR_REQ_RECEIVED SIDR_REP_RECEIVED").split()

with open(os.path.join(os.path.dirname(__file__), "scripts.txt")) as source:
    SECTIONS = read_sections(source.read(), LINK)

rig = os.open("/dev/hawser_ib_cm_rig", os.O_RDWR)
report = bytearray(512 << 10)
# The player that each slot of the rig belongs to, and each communication ID of either end.
by_slot: dict[int, "Player"] = {}
by_id: dict[int, "Player"] = {}
usual: dict[str, str] = {}


@cache
def expand(words: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for word in words.split():
        if word[0] == "$":
            values |= expand(SECTIONS["words"][word[1:]])
        else:
            name, value = word.split("=")
            values[name] = value
    return values


@cache
def parse_step(step: str) -> tuple[str, dict[str, str]]:
    name, _, words = step.lstrip("!").partition(" ")
    packet = SECTIONS["defaults"]["packet"] if name in BODIES else ""
    return name, expand(f"{packet} {SECTIONS['defaults'].get(name, '')} {words}")


@cache
def command_of(step: str) -> str:
    name, values = parse_step(step)
    return " ".join(["qp_attr" if name.endswith("_attr") else name,
                     *map("=".join, values.items())])


@cache
def packet_of(step: str) -> tuple[str, int, list[tuple[int, str]]]:
    """A command up to its message, the message, and where in that the IDs have to go."""
    kind, values = parse_step(step)
    named = {name: value for name, value in values.items() if value[:4] in ("peer", "ours")}
    fields = {name: value for name, value in values.items() if name not in named}
    completion = " ".join(f"{name}={value}" for name, value in values.items()
                          if name not in layout(kind))
    return (f"receive {completion} packet={route_header(values, LINK == 'roce').hex()}",
            encode(kind, {"tid": str(PEER_TIDS + list(BODIES).index(kind))} | fields),
            [(layout(kind)[name][0], value) for name, value in named.items()
             if name in layout(kind)])


@cache
def unusual(kind: str, fields: str) -> str:
    now, before = fields.split(), usual.get(kind, "").split()
    names = {field.split("=")[0] for field in now}
    shown = [field for field in now if field not in before] + \
        [f"-{name}" for field in before if (name := field.split("=")[0]) not in names]
    return f"{kind}({' '.join(shown)})" if shown else kind


@cache
def counter_file(name: str) -> int:
    return os.open(f"{PORT}/{name}", os.O_RDONLY)


def counter(name: str) -> int:
    return int(os.pread(counter_file(name), 32, 0))


def switch(values: dict[str, str]) -> None:
    for name, value in () if IS_STOCK else values.items():
        with open(f"/sys/module/ib_cm/parameters/{name}", "w") as file:
            file.write(value)


class Player:
    """Plays one script. Its peer's communication IDs, which are also its QPs, are its own."""

    def __init__(self, script: Script, number: int) -> None:
        self.script, self.lines = script, list[str]()
        self.is_timed = script.case.startswith("timed")
        self.peer = PEER_IDS + 16 * number
        by_id.update(dict.fromkeys(range(self.peer, self.peer + 3), self))
        # Of each id that the script has had, in order; the slot is None once the id has gone.
        self.slots: list[int | None] = []
        self.local_ids: dict[int, int] = {}
        self.tids: list[int] = []
        self.last_states: dict[int, str] = {}
        self.counts: dict[str, int] = {}
        # What the present step has brought.
        self.results: list[tuple[str, str]] = []
        self.events: list[tuple[int, str, str]] = []
        self.messages: list[tuple[str, str]] = []
        self.states: dict[int, str] = {}
        # A timed script only counts the copies of its last message.
        self.last_sent, self.copies = "", 0

    def adopt(self, slot: int) -> None:
        by_slot[slot] = self
        self.slots.append(slot)

    def command(self, text: str) -> None:
        """Give a command, and share out the report among the players."""
        os.write(rig, text.encode())
        for line in report[:os.readv(rig, [report])].decode().splitlines():
            what, first, rest = f"{line} ".split(" ", 2)
            if what == "sent":
                (by_id.get(int(first[48:56], 16)) or by_id.get(int(first[56:64], 16)) or
                 self).take_message(first, rest)
            elif what == "result" and rest.startswith("slot="):
                self.adopt(int(rest[5:]))
            elif what == "result":
                self.results.append((first, rest))
            elif what == "event":
                remote_id, event, fields = rest.split(" ", 2)
                if int(first) not in by_slot:
                    by_id.get(int(remote_id), self).adopt(int(first))
                player = by_slot[int(first)]
                player.events.append((player.slots.index(int(first)), EVENTS[int(event)], fields))
            else:
                by_slot[int(first)].take_state(int(first), rest.split())

    def take_message(self, message: str, address: str) -> None:
        if self.is_timed and message + address == self.last_sent:
            self.copies += 1
            return
        if self.is_timed and kind_of(int(message, 16)) in REPEATED:
            self.last_sent, self.copies = message + address, 0
        self.messages.append((message, address))

    def take_state(self, slot: int, words: list[str]) -> None:
        index = self.slots.index(slot)
        if words:
            local_id, state, lap_state = map(int, words)
            self.local_ids[index], by_id[local_id] = local_id, self
            self.states[index] = self.last_states[index] = STATES[state] + LAP_STATES[lap_state]
        else:
            self.slots[index], self.states[index] = None, "gone"
            del by_slot[slot]

    def value_of(self, name: str) -> int:
        """The scripts' "peerN" is the peer's Nth ID, and "oursN" that of our Nth id."""
        if name.startswith("peer"):
            return self.peer + int(name[4:])
        return self.local_ids.get(int(name[4:]), NOBODY)

    def name_of(self, field: str, value: int) -> str:
        if field != "tid":
            return next((f"ours{index}" for index, id in self.local_ids.items() if id == value),
                        hex(value))
        if 0 <= value - PEER_TIDS < len(BODIES):
            return f"{list(BODIES)[value - PEER_TIDS]}'s"
        if value not in self.tids:
            self.tids.append(value)
        return f"own{self.tids.index(value)}"

    def show(self, kind: str, fields: str) -> str:
        fields = fields.replace(hex(self.peer >> 4), "peer")
        if self.script.case != "usual" or kind in usual:
            return unusual(kind, fields)
        shown = unusual(kind, fields)
        usual[kind] = fields
        unusual.cache_clear()
        return shown

    def show_message(self, text: str, address: str) -> str:
        message, ids = int(text, 16), ""
        kind = kind_of(message)
        for field in "tid", "sender", "receiver", *["qpn"] * (kind == "DREQ"):
            if field in layout(kind):
                value = field_of(message, kind, field)
                message -= value << layout(kind)[field][0]
                ids += f"{field}={self.name_of(field, value)} "
        return f"sends {self.show(kind, ids + decode(kind, message))} {self.show_way(address)}" \
            .removesuffix(" along")

    def show_way(self, address: str) -> str:
        """The first way of all is along the usual path, and the second back to a usual packet."""
        is_back = address == usual["back"] if "back" in usual else \
            address != usual.get("along", address)
        return self.show("back" if is_back else "along", address)

    def outcome(self, name: str) -> list[str]:
        """Messages are sorted, since those for two addresses may leave in either order."""
        return [*(errno.errorcode[-int(error)] if error != "0" else
                  self.show(name, fields) if fields.strip() else "ok"
                  for error, fields in self.results),
                *(f"id{index} {self.show(event, fields)}" for index, event, fields in self.events),
                *sorted(self.show_message(*message) for message in self.messages),
                *(f"id{index} is {state}" for index, state in sorted(self.states.items()))]

    def send(self, step: str, values: dict[str, str]) -> None:
        start, message, ids = packet_of(step)
        for shift, name in ids:
            message |= self.value_of(name) << shift
        self.command(start + f"{message:0{BITS // 4}x}"[:2 * int(values["size"])])

    def count(self) -> list[str]:
        """By how much the port's counters have grown since the script last asked."""
        names = [f"{group}/{kind}" for group in COUNTERS for kind in os.listdir(f"{PORT}/{group}")]
        before, self.counts = self.counts, {name: counter(name) for name in sorted(names)}
        return [f"{name}+{value - before[name]}" for name, value in self.counts.items()
                if value != before.get(name, value)]

    def until(self, condition: Callable[[], bool]) -> Iterator[None]:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError("it never came")
            yield

    def step(self, step: str, notes: list[str] | None) -> Iterator[None]:
        """Yields while it waits for a timer. Adds to `notes` what is in no report."""
        name, values = parse_step(step)
        started, copies, remarks = time.monotonic(), self.copies, []
        drops = "" if IS_STOCK or "drop" not in values else f"cm_drops/{values['drop']}"
        dropped = counter(drops) if drops else 0
        if name in BODIES:
            duplicates = f"cm_rx_duplicates/{name.lower()}"
            is_counted = notes is not None and name != "UNKNOWN"
            before = counter(duplicates) if is_counted else 0
            self.send(step, values)
            remarks += ["a duplicate"] * (counter(duplicates) - before if is_counted else 0)
        elif name == "counters":
            remarks += self.count()
        elif name == "switch":
            switch(values)
        elif name == "repeat":
            yield from self.until(lambda: self.copies > copies)
            remarks.append("the same again")
        elif name == "quiet":
            yield from self.until(lambda: time.monotonic() > started + QUIET_SECONDS)
            self.command("wait")
            remarks += ["the same again"] * (self.copies > copies)
        elif name in ("create", "share", "reject_msg", "verdict"):
            self.command(command_of(step))
        elif (slot := self.slots[int(values.get("on", 0))]) is not None:
            self.command(f"{command_of(step)} id={slot}")
        else:
            remarks.append("no id")

        if "until" in values and all(error == "0" for error, _ in self.results):
            yield from self.until(lambda: any(event[1] == values["until"] for event in self.events))
            # The id may have left its state and returned before the first report.
            self.states |= self.last_states
            remarks += [f"after {self.copies} repeats"] * values["until"].endswith("ERROR")
            if 1000 * (time.monotonic() - started) < int(values.get("not_before_ms", 0)):
                raise TimeoutError("it came too soon")
        if drops and counter(drops) == dropped:
            raise OSError(f"{drops} has not grown")
        if notes is not None:
            notes += self.outcome(name) + remarks
        self.results, self.events, self.messages, self.states = [], [], [], {}

    def play(self) -> Iterator[None]:
        case, name, setup, steps = self.script
        step = ""
        try:
            for step in setup:
                yield from self.step(step, None)
            for number, step in enumerate(steps, 1):
                notes: list[str] = []
                is_unsafe = step[0] == "!" and IS_STOCK
                if not is_unsafe:
                    yield from self.step(step, notes)
                outcome = "not tried on stock" if is_unsafe else "; ".join(notes) or "nothing"
                self.lines.append(f"{case} | {name} | {number} {parse_step(step)[0]} => {outcome}")
                if is_unsafe:
                    break
        except (OSError, IndexError) as error:
            self.lines.append(f"{case} | {name} | BROKEN => {step}: {error}")
        for slot in self.slots:
            if slot is not None:
                self.command(f"destroy id={slot}")


def side_by_side(players: list[Player]) -> None:
    running = [player.play() for player in players]
    while running := [play for play in running if next(play, "ended") is None]:
        time.sleep(0.05 if players[0].is_timed else 0.004)
        players[0].command("wait")
    for player in players:
        print("\n".join(player.lines))


def main() -> None:
    # The kernel's threads then run as soon as they are woken.
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    host = Player(Script("", "", [], []), 0)
    # No device of Linux 6.1 can flush.
    can_flush = LINK == "roce" and os.environ["SERIES"] != "6.1"
    host.command(" ".join(["plug", f"opa={LINK == 'opa':d}", f"flush={can_flush:d}",
                           *(f"netdev={name}" for name in sys.argv[2:])]))
    host.command(command_of("share"))

    wanted = os.environ.get("CASES", "")
    scripts = [script for script in all_scripts(SECTIONS)
               if wanted in script.case or script.case == "usual"]
    players = [Player(script, number) for number, script in enumerate(scripts, 1)]
    for player in players:
        if not player.is_timed:
            side_by_side([player])
    side_by_side([player for player in players if player.is_timed])
    print(f"end | {'some' if wanted else 'all'} | {len(players)} scripts")


if __name__ == "__main__":
    main()
