# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the tool says about ids and failures."""

import json
import os


def hawser(words: str) -> list[dict]:
    with os.popen(f"hawser -j {words}") as output:
        return json.load(output)
