# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""How a file declares its cases. run_cases.py runs them."""

from collections.abc import Callable

from cm_id import Id, KernelId
from support import DEVICE

# Lists of devices for @case: each transport, and those that go through ib_cm.
ALL, IB_CM = "rxe siw vhca", "rxe vhca"

Case = Callable[..., None]
CASES: list[tuple[str, Case, tuple[type[Id], ...]]] = []


class Skip(Exception):
    """Raised by a case that cannot run here. The argument is the cause."""


def case(devices: str = "") -> Callable[[Case], Case]:
    """Register a case for these values of $DEVICE, or for any.

    A case that takes an argument runs twice: with Id, as a program, and with KernelId.
    """
    def register(function: Case) -> Case:
        name = function.__name__.replace("_", " ")
        if devices and DEVICE not in devices.split():
            return function
        if function.__code__.co_argcount:
            CASES.append((f"{name} (user)", function, (Id,)))
            CASES.append((f"{name} (kernel)", function, (KernelId,)))
        else:
            CASES.append((name, function, ()))
        return function
    return register
