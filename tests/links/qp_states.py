# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The state of a connection's QP, in the list of ids and at the connection's end."""

import ctypes
import struct
from collections.abc import Callable

from cases import case
from cm_id import CREATE_QP, FREE_QP, RC, Id, KernelId
from listing import hawser
from network import finish, listener_at, new_place
from support import cleanup, equal, in_child

QPS_INIT, QPS_ERR = 1, 6
QP_STATE, QP_ACCESS_FLAGS, QP_PKEY_INDEX, QP_PORT = 1, 8, 16, 32
verbs = ctypes.CDLL("libibverbs.so.1")


def call(name: str, *arguments: object) -> ctypes.c_void_p:
    function = getattr(verbs, name)
    function.restype = ctypes.c_void_p
    result = function(*arguments)
    assert result, name
    return ctypes.c_void_p(result)


def open_near_device() -> ctypes.c_void_p:
    devices = ctypes.cast(call("ibv_get_device_list", None), ctypes.POINTER(ctypes.c_void_p))
    device = next(each for each in map(ctypes.c_void_p, devices[:2])
                  if ctypes.string_at(call("ibv_get_device_name", each)) == b"rxe0")
    context = call("ibv_open_device", device)
    cleanup.callback(verbs.ibv_close_device, context)
    return context


class Qp:
    """A QP of this process on rxe0. It stays in INIT until it is failed."""

    def __init__(self) -> None:
        context = open_near_device()
        cq = call("ibv_create_cq", context, 2, None, None, 0).value
        init = struct.pack("4Q7I4x", 0, cq, cq, 0, 1, 1, 1, 1, 0, RC, 0)
        self.qp = call("ibv_create_qp", call("ibv_alloc_pd", context),
                       ctypes.create_string_buffer(init))
        self.number = struct.unpack_from("52xI", ctypes.string_at(self.qp, 56))[0]
        self.move(QPS_INIT, QP_ACCESS_FLAGS | QP_PKEY_INDEX | QP_PORT)

    def move(self, state: int, mask: int = 0) -> None:
        """The struct ibv_qp_attr has only the state, and 1 for the port's number."""
        attributes = ctypes.create_string_buffer(struct.pack("I125xB", state, 1), 256)
        equal(verbs.ibv_modify_qp(self.qp, attributes, QP_STATE | mask), 0)

    def fail(self) -> None:
        self.move(QPS_ERR)

    def destroy(self) -> None:
        equal(verbs.ibv_destroy_qp(self.qp), 0)


def connected(qpn: int) -> tuple[Id, Id]:
    place = new_place()
    listener = listener_at(place)
    client = Id().resolve(place).connect(qpn=qpn)
    server = listener.request()
    finish(client, server)
    return client, server


def kernel_connected() -> tuple[KernelId, Id]:
    place = new_place()
    listener, client = listener_at(place), KernelId()
    client.resolve(place)
    client.own_command(CREATE_QP)
    client.connect()
    server = listener.request().accept()
    client.expect("ESTABLISHED")
    server.expect("ESTABLISHED")
    return client, server


def listed(id: Id) -> dict:
    ends = id.ends()
    [found] = [each for each in hawser(f"list port {ends.local[1]}") if "peer" in each
               and (each["local"], each["local_port"]) == ends.local]
    return found


def reason_after_peer_leaves(client: Id, server: Id) -> str:
    server.disconnect()
    client.expect("DISCONNECTED")
    return client.reason()


@case()
def each_side_lists_the_qp_of_the_other() -> None:
    client, server = kernel_connected()
    near, far = listed(client), listed(server)
    equal((near["qp_state"], near["peer_qpn"], far["peer_qpn"]), ("RTS", far["qpn"], near["qpn"]))
    equal(reason_after_peer_leaves(client, server), "none")


@case()
def a_failed_qp_is_listed_and_recorded_when_the_peer_leaves() -> None:
    qp = Qp()
    client, server = connected(qp.number)
    equal(listed(client)["qp_state"], "INIT")
    qp.fail()
    equal(listed(client)["qp_state"], "ERR")
    equal(reason_after_peer_leaves(client, server), "qp-error")


def records_after(end: Callable[[Id], object]) -> int:
    qp = Qp()
    client, _ = connected(qp.number)
    cookie = listed(client)["id"]
    qp.fail()
    end(client)
    return sum(each["count"] for each in hawser(f"why reason qp-error id {cookie}"))


@case()
def a_failed_qp_is_recorded_when_its_id_is_destroyed() -> None:
    equal(records_after(Id.destroy), 1)


@case()
def a_qp_that_is_failed_for_a_disconnect_is_not_recorded() -> None:
    equal(records_after(lambda id: id.disconnect().destroy()), 0)


@case()
def a_qp_that_a_program_has_destroyed_is_left_alone() -> None:
    qp = Qp()
    client, server = connected(qp.number)
    qp.fail()
    qp.destroy()
    equal(listed(client).get("qp_state"), None)
    equal(reason_after_peer_leaves(client, server), "none")


@case()
def a_qp_that_a_module_has_freed_unannounced_is_left_alone() -> None:
    client, server = kernel_connected()
    client.own_command(FREE_QP)
    equal(listed(client).get("qp_state"), None)
    equal(reason_after_peer_leaves(client, server), "none")


@case()
def the_qp_of_another_process_does_not_count() -> None:
    qp = Qp()
    qp.fail()

    def name_it() -> None:
        client, server = connected(qp.number)
        equal(listed(client).get("qp_state"), None)
        equal(reason_after_peer_leaves(client, server), "none")

    in_child(name_it)
