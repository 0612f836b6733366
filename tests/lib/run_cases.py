# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""run_cases.py FILE...: run the cases of these files that apply to $DEVICE.

If $CASES is set, only the cases whose titles contain it run. A file's function
before_each(), if it has one, runs as the first part of each of its cases.
"""

import os
import sys

from cases import CASES, Skip
from cm_id import lenders
from support import cleanup


def passes(title: str, module: object, function, arguments) -> bool:
    try:
        # The ids go before the lent QPs, because siw cannot destroy a QP that an id still uses.
        with lenders, cleanup:
            getattr(module, "before_each", lambda: None)()
            function(*arguments)
    except Skip as cause:
        print("ok -", title, "# SKIP", cause, flush=True)
        return True
    except (AssertionError, OSError) as error:
        sys.excepthook(type(error), error, error.__traceback__)
        print("not ok -", title, flush=True)
        return False
    print("ok -", title, flush=True)
    return True


def main() -> int:
    results = []
    for path in sys.argv[1:]:
        directory, stem = os.path.split(path.removesuffix(".py"))
        sys.path.insert(0, directory)
        module = __import__(stem)
        for name, function, arguments in CASES:
            title = f"{stem}: {name}"
            if function.__module__ == stem and os.environ.get("CASES", "") in title:
                results.append(passes(title, module, function, arguments))
    if not results:
        print("not ok - no case applies in", *sys.argv[1:])
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
