# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Draw cost against load as SVG, on logarithmic axes."""

import math

from .samples import Samples

PANELS = (("close", "Close a channel, for each id", "ids on the channel"),
          ("cancel", "Cancel a resolution", "resolutions waiting"),
          ("bind", "Create, bind to port 0, destroy", "ports taken, of 28,232"),
          ("live", "Whole life of a connection", "connections open"))
COLOURS = {"stock": "#c2571a", "Hawser": "#1667a8"}
WIDTH, HEIGHT = 400, 270
LEFT, RIGHT, TOP, BOTTOM = 62, 315, 34, 222


def text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {more}>{words}</text>'


class Axis:
    """From and to the nearest round numbers that take in the values."""

    def __init__(self, values: list[float], start: int, end: int) -> None:
        steps = (1, 2, 5) if max(values) < 30 * min(values) else (1,)
        marks = [step * 10**power for power in range(9) for step in steps]
        low = max((mark for mark in marks if mark <= min(values)), default=1)
        high = min(mark for mark in marks if mark >= max(values) and mark > low)
        self.marks = [mark for mark in marks if low <= mark <= high]
        self.start, self.end = start, end

    def at(self, value: float) -> float:
        share = math.log(value / self.marks[0]) / math.log(self.marks[-1] / self.marks[0])
        return self.start + share * (self.end - self.start)


def panel(title: str, load: str, curves: dict[str, list[tuple[int, float]]]) -> list[str]:
    points = [point for curve in curves.values() for point in curve]
    xs = Axis([x for x, _ in points], LEFT, RIGHT)
    ys = Axis([y / 1000 for _, y in points], BOTTOM, TOP)
    middle = (LEFT + RIGHT) / 2
    parts = [text(middle, 20, title, more='font-weight="bold"'), text(middle, BOTTOM + 34, load),
             text(-(TOP + BOTTOM) / 2, 16, "thousand instructions", more='transform="rotate(-90)"')]
    for mark in xs.marks:
        parts += [f'<path d="M{xs.at(mark):.0f} {TOP}V{BOTTOM}" stroke="#ddd"/>',
                  text(xs.at(mark), BOTTOM + 16, f"{mark // 1000}k" if mark >= 1000 else f"{mark}")]
    for mark in ys.marks:
        parts += [f'<path d="M{LEFT} {ys.at(mark):.0f}H{RIGHT}" stroke="#ddd"/>',
                  text(LEFT - 6, ys.at(mark) + 4, f"{mark:,}", "end")]
    label = -math.inf
    for name, curve in sorted(curves.items(), key=lambda entry: -entry[1][-1][1]):
        places = [(round(xs.at(x), 1), round(ys.at(y / 1000), 1)) for x, y in curve]
        label = max(label + 13, places[-1][1] + 4)
        parts += [f'<polyline points="{" ".join(f"{x},{y}" for x, y in places)}" fill="none" '
                  f'stroke="{COLOURS[name]}" stroke-width="2"/>',
                  *(f'<circle cx="{x}" cy="{y}" r="3" fill="{COLOURS[name]}"/>' for x, y in places),
                  text(RIGHT + 8, label, name, "start", f'fill="{COLOURS[name]}"')]
    return parts


def render(samples: Samples) -> str:
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * WIDTH}" height="{2 * HEIGHT}" '
             'font-family="sans-serif" font-size="12">',
             '<rect width="100%" height="100%" fill="white"/>']
    for n, (name, title, load) in enumerate(PANELS):
        curves = {"stock": samples.curve("stock", name), "Hawser": samples.curve("ours", name)}
        if curves := {side: curve for side, curve in curves.items() if curve}:
            parts += [f'<g transform="translate({n % 2 * WIDTH} {n // 2 * HEIGHT})">',
                      *panel(title, load, curves), "</g>"]
    return "\n".join([*parts, "</svg>", ""])
