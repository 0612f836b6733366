# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Sphinx's configuration. KERNEL_DOC names a kernel's scripts/kernel-doc."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

from docutils.parsers.rst import Directive  # type: ignore[import]

TOP = Path(__file__).resolve().parents[1]

project = "Hawser"
release = re.findall(r"HAWSER_VERSION := (.*)", (TOP / "Kbuild").read_text())[0]
highlight_language = "none"
primary_domain = "c"
html_show_copyright = False


class KernelDoc(Directive):  # type: ignore[misc]
    """.. kernel-doc:: FILE, as in the kernel's manual but without options."""

    required_arguments = 1

    def run(self) -> list[Any]:
        source = TOP / self.arguments[0]
        done = subprocess.run([os.environ["KERNEL_DOC"], "-rst", "-Werror", source],
                              capture_output=True, text=True, check=False)
        if done.returncode:
            raise self.error(done.stderr)
        self.state_machine.insert_input(done.stdout.expandtabs().splitlines(), str(source))
        return []


def setup(app: Any) -> None:
    app.add_directive("kernel-doc", KernelDoc)
