# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""option_run.py MODULE...: run the cases of these modules that apply to $DEVICE."""

import os
import sys

from iwarp_support import cleanup
from option_id import lenders
from option_site import CASES


def main() -> bool:
    failed = False
    for module in map(__import__, sys.argv[1:]):
        for name, function, arguments in CASES:
            title = f"{module.__name__.partition('_')[2]}: {name}"
            if function.__module__ != module.__name__ or os.environ["CASES"] not in title:
                continue
            try:
                # siw cannot destroy a QP that an id still uses.
                with lenders, cleanup:
                    function(*arguments)
                print("ok -", title, flush=True)
            except (AssertionError, OSError) as error:
                sys.excepthook(type(error), error, error.__traceback__)
                print("not ok -", title, flush=True)
                failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
