# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The container "box", in the RDMA namespace mode $MODE. torture-containers.sh makes it."""

import os

from cases import case
from cm_id import RESOLVE, Id
from network import call, finish, hang_up, new_place
from support import equal, fails, namespace

SHARED = os.environ["MODE"] == "shared"


@case("rxe")
def a_macvlan_has_the_device_below_it_only_if_that_is_shared() -> None:
    host = Id().bind(("10.77.0.1", 0)).ends().device
    with namespace("box"):
        id = Id()
    if SHARED:
        ends = id.resolve(("10.77.0.9", 7)).ends()
        equal((ends.device, ends.local[0]), (host, "10.77.0.5"))
    else:
        fails("ENODEV", id.bind, ("10.77.0.5", 0))
        id.tell(RESOLVE, id.target(("10.77.0.9", 7))).expect("ADDR_ERROR", -19)


@case("vhca")
def a_container_serves_and_calls(kind: type[Id]) -> None:
    for server_ns, client_ns, ip in ("far", "near", "10.88.0.2"), ("near", "far", "10.88.0.1"):
        place = new_place(ip)
        with namespace(server_ns):
            listener = kind().bind(("0.0.0.0", place[1])).listen()
        with namespace(client_ns):
            decoy = kind().bind(("0.0.0.0", place[1])).listen()
            client = call(place)
        server = listener.request()
        finish(client, server)
        hang_up(client, server)
        assert not decoy.has_event()


@case("vhca")
def the_gid_of_the_host_is_within_reach_only_if_shared() -> None:
    gid = bytes.fromhex("1b00ffff" + "00" * 4 + "fe800000000000000248570000000001").ljust(48, b"\0")
    with namespace("far"):
        id = Id(ps=0x13f)
    if SHARED:
        id.bind(gid)
    else:
        fails("ENODEV", id.bind, gid)
