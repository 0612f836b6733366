# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Reading the values in force; ranges, inheritance and last moments."""

import cm_id as o
from cases import ALL, IB_CM, case
from cm_id import IWARP, Id
from network import FAR, NEAR, REFUSED, call, far, finish, listener_at, new_place
from support import DEVICE, equal, error_of, eventually, fails, until_the_end
from wire import REQ, Wire, number

RANGES = {o.TOS: (0, 255), o.REUSEADDR: (0, 1), o.AFONLY: (0, 1), o.ACK_TIMEOUT: (0, 31),
          o.MIN_RNR_TIMER: (0, 31), o.SOURCE_PORT: (1, 65535), o.WIRE_PORT: (49152, 65535),
          o.SERVICE_LEVEL: (0, 15), o.PACKET_LIFETIME: (0, 30), o.RESPONSE_TIMEOUT_MS: (1, 65536),
          o.RETRIES: (0, 15), o.REUSEPORT: (0, 1)}
READ_ONLY = (o.API, o.MTU, o.MAX_CONNECT_DATA, o.MAX_ACCEPT_DATA, o.MAX_REJECT_DATA, o.PENDING,
             o.REASON)
RTR, RTS = 2, 3


def path_of(id: Id) -> dict[int, int]:
    record = id.option(o.LEVEL_QUERY, o.QUERY_PATH, bytes(72))[8:]
    return {o.TOS: record[48], o.SERVICE_LEVEL: record[53] & 15, o.MTU: 128 << (record[54] & 63),
            o.PACKET_LIFETIME: record[56] & 63}


@case("rxe")
def each_option_has_its_range(kind: type[Id]) -> None:
    id = kind()
    equal(id.get(o.API), 2)
    for option, (low, high) in RANGES.items():
        equal((option, id.set(option, low).get(option)), (option, low))
        equal((option, id.set(option, high).get(option)), (option, high))
        for wrong in (high + 1, 1 << 31, *([low - 1] if option in (o.WIRE_PORT,
                                                                  o.RESPONSE_TIMEOUT_MS) else [])):
            fails("EINVAL", id.set, option, wrong)
        equal(id.get(option), high)
    for option in *READ_ONLY, o.KEEPALIVE_PROBES + 1, 1 << 31:
        fails("ENOPROTOOPT", id.set, option, 1)
    for option in o.KEEPALIVE_PROBES + 1, 1 << 31:
        fails("ENOPROTOOPT", id.get, option)


@case("rxe")
def bad_commands_change_nothing() -> None:
    id = Id({o.TOS: 8})
    for level in o.LEVEL_SET, o.LEVEL_GET:
        for size in 1, 8:
            fails("EINVAL", id.option, level, o.TOS, bytes(size))
    for level, size in (o.LEVEL_SET, 4), (o.LEVEL_GET, 4):
        fails("EFAULT", id.tell, o.SET_OPTION,
              b"".join(n.to_bytes(4, "little") for n in (8, 0, id.handle, level, o.TOS, size)))
    fails("ENOSYS", id.option, o.LEVEL_QUERY + 1, 0, bytes(4))
    equal(id.get(o.TOS), 8)
    datagram = Id(ps=o.PS_UDP, qp_type=o.UD)
    for option in o.ACK_TIMEOUT, o.MIN_RNR_TIMER:
        fails("EINVAL", datagram.set, option, 1)


@case("rxe")
def what_the_old_calls_set_can_be_read() -> None:
    id = Id()
    for name, value, option in ((0, b"\x20", o.TOS), (1, b"\1\0\0\0", o.REUSEADDR),
                                (2, b"\1\0\0\0", o.AFONLY), (3, b"\x0b", o.ACK_TIMEOUT)):
        id.option(0, name, value)
        equal(id.get(option), value[0])
    equal([Id().bind((ip, 0)).get(o.AFONLY) for ip in ("0.0.0.0", "::")], [1, 0])


@case(ALL)
def without_a_path_there_is_no_value() -> None:
    id = Id()
    for option in o.MTU, o.SERVICE_LEVEL, o.PACKET_LIFETIME, o.MAX_CONNECT_DATA:
        fails("ENODATA", id.get, option)
    fails("ENODATA", path_of, id)


@case(IB_CM)
def the_defaults_are_those_in_the_request(kind: type[Id]) -> None:
    place, wire = new_place(), Wire()
    listener, client = listener_at(place, kind), kind().resolve(place).connect()
    server, request = listener.request(), wire.request()
    equal((request.remote_timeout, request.local_timeout, request.retries), (20, 20, 15))
    equal(client.get(o.RETRIES), 15)
    for id in client, server:
        equal([id.get(option) for option in (o.MTU, o.TOS, o.SERVICE_LEVEL, o.RESPONSE_TIMEOUT_MS)],
              [request.mtu, request.tos, request.service_level, 4096])
    fails("ENODATA", server.get, o.RETRIES)


@case(IB_CM)
def the_timers_are_those_that_a_qp_would_get() -> None:
    choices: list[o.Options] = [{}, {o.ACK_TIMEOUT: 11, o.MIN_RNR_TIMER: 9}]
    for options in choices:
        place = new_place()
        listener, client = listener_at(place), call(place, options)
        server = listener.request()
        for option, value in options.items():
            server.set(option, value)
        finish(client, server)
        for id in client, server:
            in_force = id.qp_attributes(RTS)[134], id.qp_attributes(RTR)[132]
            equal((id.get(o.ACK_TIMEOUT), id.get(o.MIN_RNR_TIMER)), in_force)
            assert not options or in_force == (11, 9), in_force
            fails("EALREADY", id.set, o.ACK_TIMEOUT, 12)
            fails("EALREADY", id.set, o.MIN_RNR_TIMER, 12)


@case(IB_CM)
def service_level_and_lifetime_reach_the_peer(kind: type[Id]) -> None:
    place, wire = new_place(), Wire()
    listener, wanted = listener_at(place), {o.SERVICE_LEVEL: 5, o.PACKET_LIFETIME: 20}
    for early in True, False:
        client = kind(wanted if early else {}).resolve(place)
        for option, value in {} if early else wanted.items():
            client.set(option, value)
        client.connect()
        server, request = listener.request(), wire.request()
        # The ACK timeout is two lifetimes, and a little for the adapter.
        equal((request.service_level, request.ack_timeout), (5, 21))
        finish(client, server)
        equal(server.qp_attributes(RTR)[66], 5)
        for option, value in wanted.items():
            equal((client.get(option), server.get(option), path_of(server)[option]), (value,) * 3)
            fails("EALREADY", client.set, option, 1)
            fails("EALREADY", server.set, option, 1)


@case(IB_CM)
def the_path_is_the_one_in_the_request() -> None:
    place, wire = new_place(), Wire()
    listener, client = listener_at(place), Id({o.TOS: 32}).resolve(place).set(o.PACKET_LIFETIME, 19)
    fails("EALREADY", client.set, o.TOS, 0)
    client.connect()
    listener.request()
    request, mad = wire.request(), wire.mads(REQ)[-1]
    equal(path_of(client), {o.TOS: request.tos, o.SERVICE_LEVEL: request.service_level,
                            o.MTU: request.mtu, o.PACKET_LIFETIME: 19})
    record = client.option(o.LEVEL_QUERY, o.QUERY_PATH, bytes(72))[8:]
    equal((record[24:40] + record[8:24], number(record[50:52])), (mad[80:112], request.pkey))
    # On InfiniBand the subnet's policy turns the TOS into a service level.
    equal((client.get(o.TOS), client.get(o.SERVICE_LEVEL), request.tos),
          (32, 3, 0) if DEVICE == "vhca" else (32, 0, 32))


@case(ALL)
def a_request_inherits_the_tos_and_not_the_timers(kind: type[Id]) -> None:
    place = new_place()
    listener = listener_at(place, kind, {o.ACK_TIMEOUT: 3, o.MIN_RNR_TIMER: 3}).set(o.TOS, 64)
    call(place)
    server = listener.request()
    # On RoCE both directions use the request's.
    equal(server.get(o.TOS), 0 if DEVICE == "rxe" else 64)
    if not IWARP:
        assert 3 not in (server.get(o.ACK_TIMEOUT), server.get(o.MIN_RNR_TIMER))


@case("siw")
def iwarp_has_no_path_and_no_timers(kind: type[Id]) -> None:
    lacking = {o.ACK_TIMEOUT: 1, o.MIN_RNR_TIMER: 1, o.SERVICE_LEVEL: 1, o.PACKET_LIFETIME: 1,
               o.RESPONSE_TIMEOUT_MS: 1, o.RETRIES: 0}
    place = new_place()
    listener, client = listener_at(place), kind(lacking).resolve(place)
    for option in lacking:
        fails("EOPNOTSUPP", client.set, option, 1)
        fails("EOPNOTSUPP", client.get, option)
    fails("EOPNOTSUPP", client.get, o.MTU)
    fails("EOPNOTSUPP", path_of, Id().resolve(place))
    finish(client.connect(), listener.request())


@case(ALL)
def the_limits_of_private_data_are_true(kind: type[Id]) -> None:
    place = new_place()
    listener, client = listener_at(place, kind), kind().resolve(place)
    limits = [client.get(option)
              for option in (o.MAX_CONNECT_DATA, o.MAX_ACCEPT_DATA, o.MAX_REJECT_DATA)]
    equal(limits, [251] * 3 if IWARP else [56, 196, 148])
    request, reply, refusal = (b"x" * limit for limit in limits)
    fails("EINVAL", client.connect, request + b"x")
    client.connect(request)
    server = listener.request()
    equal((server.data, finish(client, server, reply)), (request, reply))

    client = call(place)
    server = listener.request()
    fails("EINVAL", server.reject, refusal + b"x")
    server.reject(refusal)
    equal(client.expect("REJECTED", REFUSED).data, refusal)


@case("rxe")
def a_vlan_maps_the_tos_to_its_priority() -> None:
    """TOS 16 is the IP stack's priority 6, and TOS 0 its priority 0."""
    until_the_end("ip link add link near name tagged up type vlan id 5 egress-qos-map 0:1 6:5 && "
                  "ip address add 10.55.0.1/24 dev tagged", "ip link delete tagged")
    eventually(lambda: not error_of(Id().bind, ("10.55.0.1", 0)))
    equal([Id({o.TOS: tos}).resolve(("10.55.0.1", 7)).get(o.SERVICE_LEVEL) for tos in (0, 16)],
          [1, 5])


@case(IB_CM)
def datagrams_have_other_limits() -> None:
    with far():
        id = Id(ps=o.PS_UDP, qp_type=o.UD).bind((FAR, 0))
    equal([id.get(option) for option in (o.MAX_CONNECT_DATA, o.MAX_ACCEPT_DATA, o.MAX_REJECT_DATA)],
          [180, 136, 136])


@case(ALL)
def binding_ends_the_time_for_some() -> None:
    id = Id().bind((NEAR, 0))
    for option in o.SOURCE_PORT, o.REUSEPORT, o.INTERFACE:
        fails("EALREADY", id.set, option, 1)
    id.set(o.REUSEADDR, 1).set(o.AFONLY, 1)
    fails("EALREADY", id.set, o.REUSEADDR, 0)
    id.listen()
    for option in o.REUSEADDR, o.AFONLY:
        fails("EALREADY", id.set, option, 1)
