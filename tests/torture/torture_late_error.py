# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The distribution's ib_cm can call a handler after its id is destroyed. Ours never does."""

from cases import case
from cm_id import KernelId
from network import EAGER, listener_at, new_place
from support import cleanup, equal, shell


@case("rxe")
def a_send_error_may_come_long_after_the_id_has_gone() -> None:
    shell("modprobe hawser_torture")
    cleanup.callback(shell, "rmmod hawser_torture")
    listener = listener_at(place := new_place(), KernelId)
    client = KernelId(EAGER).resolve(place).connect()
    listener.request()
    with open("/sys/kernel/debug/hawser_torture/late_error", "wb", buffering=0) as late_error:
        client.destroy()
        equal(late_error.write(b"1"), 1)
