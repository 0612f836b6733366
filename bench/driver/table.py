# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Print the figures, their ratios and the verdicts."""

from .rows import Row
from .samples import WALL, Missing, Samples

# For each unit: the divisor and unit of a counted figure, then those of a wall time.
SCALES = {"k": (1e3, "k", 1e3, "us"), "ms": (1e6, "ms", 1e6, "ms"), "B": (1, "B", 1, "B"),
          "x": (1, "x", 1, "x"), "": (1, "", 1, "")}
HEADINGS = ["row", "", "stock", "ours", "ratio", "target", "", "spread",
            "wall stock", "wall ours", "ratio"]
LEGEND = """
k: thousands of instructions for each operation. ms: on the clock of the counted guest.
B: bytes. x: a growth. A row without a ratio has a target for our own figure.
spread: the range of the repetitions, before a floor is taken off. wall: two processors."""


def figure(row: Row, samples: Samples, meter: str, side: str) -> float | None:
    try:
        return row.figure(samples, meter, side)
    except Missing:
        return None


def amount(value: float | None, divisor: float, unit: str) -> str:
    if value is None:
        return "-"
    value /= divisor
    places = 0 if abs(value) >= 100 or not unit else 3 if unit == "x" or abs(value) < 1 else 1
    return f"{value:,.{places}f} {unit}".rstrip()


def ratio(stock: float | None, ours: float | None) -> float | None:
    return ours / stock if stock and stock > 0 and ours is not None else None


def fraction(value: float | None) -> str:
    return "-" if value is None else f"{value:.{4 if 0 < value < 0.01 else 3}f}"


def verdict(row: Row, samples: Samples) -> str:
    stock, ours = (figure(row, samples, row.meter, side) for side in ("stock", "ours"))
    judged = ours if row.absolute else ratio(stock, ours)
    if row.target is None or judged is None:
        return ""
    return "met" if judged <= row.target else "MISSED"


def cells(row: Row, samples: Samples) -> list[str]:
    divisor, unit, wall_divisor, wall_unit = SCALES[row.unit]
    counted = [figure(row, samples, row.meter, side) for side in ("stock", "ours")]
    timed = [figure(row, samples, WALL, side) for side in ("stock", "ours")]
    spread = samples.spread(row.meter, *row.window)
    return [row.name, row.title, *(amount(value, divisor, unit) for value in counted),
            "" if row.absolute else fraction(ratio(*counted)),
            amount(row.target, divisor, unit) if row.absolute else fraction(row.target),
            verdict(row, samples), f"{spread:.1%}" if spread else "-",
            *(amount(value, wall_divisor, wall_unit) for value in timed),
            "" if row.absolute else fraction(ratio(*timed))]


def render(rows: list[Row], samples: Samples, skipped: dict[Row, str]) -> str:
    lines = [HEADINGS, *(cells(row, samples) for row in rows if row not in skipped)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    verdicts = [verdict(row, samples) for row in rows]
    return "\n".join([
        *("  ".join(cell.ljust(widths[n]) if n < 2 else cell.rjust(widths[n])
                    for n, cell in enumerate(line)).rstrip() for line in lines),
        *(f"{row.name}: SKIP {cause}" for row, cause in skipped.items()), LEGEND, "",
        f"{verdicts.count('met')} met, {verdicts.count('MISSED')} missed, {len(skipped)} skipped"])
