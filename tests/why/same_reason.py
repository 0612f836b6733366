# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One function chooses a source for a bind and for "hawser route", so their reasons agree."""

import json
import socket
import subprocess

from cases import case
from cm_id import INTERFACE, Id
from support import equal, error_of, until_the_end


def reasons(source: str, destination: str, interface: str) -> tuple[str, str | None]:
    id = Id({INTERFACE: socket.if_nametoindex(interface)})
    assert error_of(id.bind, (source, 0)), f"{source} was bound on {interface}"
    answer = subprocess.run(
        ["hawser", "-j", "route", destination, "from", source, "interface", interface],
        capture_output=True, check=False).stdout
    return id.reason(), json.loads(answer).get("reason")


@case()
def loopback_on_another_interface_is_not_local() -> None:
    for source, peer in ("127.0.0.1", "10.77.0.1"), ("::1", "fd77::1"):
        for destination in source, peer:
            equal(reasons(source, destination, "net0"), ("address-not-local",) * 2)


@case()
def nor_is_the_address_of_another_interface() -> None:
    until_the_end("ip link add other up type dummy", "ip link delete other")
    for source in "10.77.0.1", "fd77::1":
        equal(reasons(source, source, "other"), ("address-not-local",) * 2)
