# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""option_run.py ITEM...: run the cases of option_ITEM.py that apply to $DEVICE."""

import os
import sys

from iwarp_support import cleanup
from option_id import lenders
from option_site import CASES


def main() -> bool:
    failed = False
    for item in sys.argv[1:]:
        module = __import__(f"option_{item}")
        for name, function, arguments in CASES:
            title = f"{item}: {name}"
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
