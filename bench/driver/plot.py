# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Draw cost and time against load as SVG, on logarithmic axes."""

import math
from collections.abc import Callable

from .samples import CLOCK, COUNT, Samples

PANELS = (("close", "Close a channel, for each id", "ids on the channel"),
          ("cancel", "Cancel a resolution", "resolutions waiting"),
          ("bind", "Create, bind to port 0, destroy", "ports taken, of 28,232"),
          ("live", "Whole life of a connection", "connections open"))
COLOURS = {"stock": "#c2571a", "Hawser": "#1667a8"}
WIDTH, HEIGHT = 400, 270
LEFT, RIGHT, TOP, BOTTOM = 76, 329, 34, 222
Curves = dict[str, list[tuple[int, float]]]


def text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {more}>{words}</text>'


class Axis:
    """From and to the nearest round numbers that take in the values."""

    def __init__(self, values: list[float], start: int, end: int) -> None:
        steps = (1, 2, 5) if max(values) < 30 * min(values) else (1,)
        marks = [step * 10**power for power in range(13) for step in steps]
        low = max((mark for mark in marks if mark <= min(values)), default=1)
        high = min(mark for mark in marks if mark >= max(values) and mark > low)
        self.marks = [mark for mark in marks if low <= mark <= high]
        self.start, self.end = start, end

    def at(self, value: float) -> float:
        share = math.log(value / self.marks[0]) / math.log(self.marks[-1] / self.marks[0])
        return self.start + share * (self.end - self.start)


def thousands(count: float) -> str:
    return f"{count / 1000:,g}"


def duration(ns: float) -> str:
    return f"{ns / 1e9:g} s" if ns >= 1e9 else f"{ns / 1e6:g} ms"


def curves_of(samples: Samples, name: str, meter: str) -> Curves:
    found = {label: [point for point in samples.curve(side, name, meter) if point[0]]
             for label, side in (("stock", "stock"), ("Hawser", "ours"))}
    return {label: curve for label, curve in found.items() if curve}


def panel(title: str, load: str, curves: Curves, measure: str,
          spell: Callable[[float], str]) -> list[str]:
    if not curves:
        return []
    points = [point for curve in curves.values() for point in curve]
    xs = Axis([x for x, _ in points], LEFT, RIGHT)
    ys = Axis([y for _, y in points], BOTTOM, TOP)
    middle = (LEFT + RIGHT) / 2
    parts = [text(middle, 20, title, more='font-weight="bold"'), text(middle, BOTTOM + 34, load),
             text(-(TOP + BOTTOM) / 2, 16, measure, more='transform="rotate(-90)"')]
    for mark in xs.marks:
        parts += [f'<path d="M{xs.at(mark):.0f} {TOP}V{BOTTOM}" stroke="#ddd"/>',
                  text(xs.at(mark), BOTTOM + 16, f"{mark // 1000}k" if mark >= 1000 else f"{mark}")]
    for mark in ys.marks:
        parts += [f'<path d="M{LEFT} {ys.at(mark):.0f}H{RIGHT}" stroke="#ddd"/>',
                  text(LEFT - 6, ys.at(mark) + 4, spell(mark), "end")]
    label = -math.inf
    for name, curve in sorted(curves.items(), key=lambda entry: -entry[1][-1][1]):
        places = [(round(xs.at(x), 1), round(ys.at(y), 1)) for x, y in curve]
        label = max(label + 13, places[-1][1] + 4)
        parts += [f'<polyline points="{" ".join(f"{x},{y}" for x, y in places)}" fill="none" '
                  f'stroke="{COLOURS[name]}" stroke-width="2"/>',
                  *(f'<circle cx="{x}" cy="{y}" r="3" fill="{COLOURS[name]}"/>' for x, y in places),
                  text(RIGHT + 8, label, name, "start", f'fill="{COLOURS[name]}"')]
    return parts


def render(panels: list[list[str]]) -> str:
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * WIDTH}" '
             f'height="{len(panels) // 2 * HEIGHT}" font-family="sans-serif" font-size="12">',
             '<rect width="100%" height="100%" fill="white"/>']
    for n, drawn in enumerate(panels):
        parts += [f'<g transform="translate({n % 2 * WIDTH} {n // 2 * HEIGHT})">', *drawn, "</g>"]
    return "\n".join([*parts, "</svg>", ""])


def cost(samples: Samples) -> str:
    return render([panel(title, load, curves_of(samples, name, COUNT), "thousand instructions",
                         thousands) for name, title, load in PANELS])


def dead_peers(on_6_12: Samples, on_7_3: Samples) -> str:
    return render([
        panel(title, load, curves_of(samples, name, CLOCK), "time of a healthy connect", duration)
        for samples, name, title, load in (
            (on_6_12, "deaf", "Dead clients, Linux 6.12", "hosts that ask and answer no ARP"),
            (on_7_3, "silent-connect", "Dead servers, Linux 7.3", "silent hosts that we ask"))])
