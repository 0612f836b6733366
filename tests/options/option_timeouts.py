# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The response timeout and the retry count."""

import errno

from cases import IB_CM, case
from cm_id import PACKET_LIFETIME, PS_UDP, RESPONSE_TIMEOUT_MS, RETRIES, UD, Id
from network import call, far, finish, listener_at, new_place
from support import equal, fails, read, setting, write
from wire import REP, REQ, SIDR_REQ, Wire, decode_request, switch

TIMEOUT_SYSCTL = "/proc/sys/net/rdma_cm/response_timeout_ms"
RETRIES_SYSCTL = "/proc/sys/net/rdma_cm/retries"


def tries(client: Id, wire: Wire, attribute: int = REQ) -> list[bytes]:
    """With the defaults, the event would come only after the case has given up."""
    client.resolve(new_place(wire.silent_peer())).connect().expect("UNREACHABLE", -errno.ETIMEDOUT)
    return wire.mads(attribute)


@case(IB_CM)
def a_silent_peer_gets_the_chosen_number_of_tries(kind: type[Id]) -> None:
    sent = tries(kind({RESPONSE_TIMEOUT_MS: 16, RETRIES: 3, PACKET_LIFETIME: 8}), Wire())
    equal([decode_request(mad)[:3] for mad in sent], [(12, 12, 3)] * 4)


@case(IB_CM)
def no_retries_means_one_try() -> None:
    equal(len(tries(Id({RESPONSE_TIMEOUT_MS: 1, RETRIES: 0, PACKET_LIFETIME: 0}), Wire())), 1)


@case(IB_CM)
def datagram_lookups_follow_them_too() -> None:
    client = Id({RESPONSE_TIMEOUT_MS: 16, RETRIES: 2, PACKET_LIFETIME: 8}, PS_UDP, UD)
    equal(len(tries(client, Wire(), SIDR_REQ)), 3)


@case(IB_CM)
def the_sysctls_reach_an_id_that_sets_nothing(kind: type[Id]) -> None:
    with setting(TIMEOUT_SYSCTL, 32), setting(RETRIES_SYSCTL, 1):
        sent = tries(kind({PACKET_LIFETIME: 8}), Wire())
        equal(kind({RETRIES: 7}).get(RETRIES), 7)
    equal([decode_request(mad)[:3] for mad in sent], [(13, 13, 1)] * 2)


@case(IB_CM)
def the_timeout_is_rounded_up_and_the_peer_learns_it() -> None:
    place, wire = new_place(), Wire()
    listener = listener_at(place)
    client = call(place, {RESPONSE_TIMEOUT_MS: 1000, RETRIES: 5})
    server = listener.request()
    equal((client.get(RESPONSE_TIMEOUT_MS), server.get(RESPONSE_TIMEOUT_MS)), (1024, 1024))
    for id in client, server:
        fails("EALREADY", id.set, RESPONSE_TIMEOUT_MS, 1)
        fails("EALREADY", id.set, RETRIES, 1)
    finish(client, server)
    equal(wire.request()[:3], (18, 18, 5))


@case("vhca")
def an_accept_that_is_lost_is_tried_as_often_as_the_client_said() -> None:
    place, wire = new_place(), Wire()
    listener = listener_at(place)
    call(place, {RESPONSE_TIMEOUT_MS: 512, RETRIES: 1, PACKET_LIFETIME: 8})
    server = listener.request()
    switch(drop=1000)
    server.accept().expect("UNREACHABLE", -errno.ETIMEDOUT)
    equal(len(wire.mads(REP)), 2)


@case("vhca")
def a_lost_request_is_repeated_and_the_peer_has_its_own_sysctls() -> None:
    place, wire = new_place(), Wire()
    listener = listener_at(place)
    switch(drop=1)
    with setting(TIMEOUT_SYSCTL, 512):
        client = call(place, {PACKET_LIFETIME: 8})
        with far():
            equal(Id().get(RESPONSE_TIMEOUT_MS), 4096)
    finish(client, listener.request())
    assert len(wire.mads(REQ)) >= 2


@case("rxe")
def the_sysctls_refuse_values_out_of_range() -> None:
    for path, default, wrong in ((TIMEOUT_SYSCTL, "4096", (0, -1, 65537)),
                                 (RETRIES_SYSCTL, "15", (-1, 16))):
        for value in wrong:
            fails("EINVAL", write, path, value)
        equal(read(path), default)
