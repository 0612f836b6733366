#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Judge our ib_cm's transcripts by stock's: cm_compare.py DEVICE STOCK_DIR OURS_DIR."""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "differential"))

import compare  # noqa: E402

LINKS = "ib", "roce", "opa"
# That module names these two in its complaints.
compare.DELIBERATE = HERE / "deliberate.txt"
compare.MANUAL = HERE.parents[2] / "Documentation/ib-cm.rst"


def judge(link: str, stock: Path, ours: Path) -> dict[str, list[str]]:
    series = (stock / "series").read_text().strip()
    differences = [difference
                   for difference in compare.parse_differences(compare.DELIBERATE.read_text())
                   if difference.holds_on(series)]
    return compare.judge(link, compare.parse_transcript((stock / link).read_text()),
                         compare.parse_transcript((ours / link).read_text()), differences,
                         compare.MANUAL.read_text())


def main() -> int:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    try:
        results = {f"{link}: {name}": complaints for link in LINKS
                   for name, complaints in judge(link, *map(Path, sys.argv[2:])).items()}
    except OSError as error:
        sys.exit(f"not ok - {error}")
    for name, complaints in results.items():
        print(f"{'not ok' if complaints else 'ok'} - {name}")
        for complaint in complaints:
            print(f"#   {complaint}")
    return any(results.values())


if __name__ == "__main__":
    sys.exit(main())
