# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Listeners that span two devices: $DEVICE on net0, and then siw1 on net1."""

import errno
import time
from concurrent.futures import Future, ThreadPoolExecutor

from cases import case
from cm_id import AWAIT_CALL, EVENTS, GATE_AWAIT, GATE_CLOSE, GATE_OPEN, REACT, Id, KernelId
from network import EAGER, REFUSED, call
from support import PATIENCE, SLOWNESS, cleanup, equal, error_of, eventually, ports, shell

FIRST, SECOND = "10.77.0.1", "10.77.1.1"


def stalled_listen(listener: Id) -> tuple[Future, KernelId, Id]:
    """Stop the listener's wildcard listen at the second device, and send the first a request.

    Return the call's error to come, the id that keeps the gate, and the client.
    """
    port, caller = next(ports), cleanup.enter_context(ThreadPoolExecutor(1))
    gate = KernelId()
    gate.bind((SECOND, 0))
    gate.own_command(GATE_CLOSE)
    listen = caller.submit(error_of, listener.bind(("0.0.0.0", port)).listen)
    gate.own_command(GATE_AWAIT, PATIENCE * 1000)
    client = call((FIRST, port), EAGER)
    # Nothing shows that a request is being held back, so give it time to reach a handler.
    time.sleep(SLOWNESS)
    return listen, gate, client


@case()
def a_listen_that_fails_on_its_second_device_has_run_no_handler() -> None:
    listener = KernelId()
    # The handler waits for rdma_listen() to return, as it would for a lock of the caller's.
    # Its limit turns a deadlock into a failure.
    listener.own_command(REACT, EVENTS.index("CONNECT_REQUEST"), AWAIT_CALL, 5000 * SLOWNESS)
    listen, gate, client = stalled_listen(listener)
    gate.own_command(GATE_OPEN, -errno.EIO)
    equal(listen.result(PATIENCE), "EIO")
    assert not listener.has_event(), "rdma_listen() waited for a handler that waited for it"
    outcome = client.event()
    assert outcome and outcome.name == "REJECTED", outcome


@case()
def a_request_that_comes_during_a_listen_is_served_after_it(kind: type[Id]) -> None:
    listener = kind()
    listen, gate, client = stalled_listen(listener)
    gate.own_command(GATE_OPEN, 0)
    equal(listen.result(PATIENCE), None)
    listener.request().reject(b"served")
    equal(client.expect("REJECTED", REFUSED).data[:6], b"served")


def device_that_serves(listener: Id, place: tuple[str, int]) -> int:
    """The index of the device on which a client reaches the listener."""
    client = KernelId().dial(place)
    eventually(lambda: listener.has_event() or client.has_event())
    assert listener.has_event(), f"the listener is deaf: {client.event()}"
    server = listener.request()
    device = server.ends().device
    server.reject().destroy()
    client.expect("REJECTED", REFUSED)
    client.close()
    return device


@case("siw")
def a_loopback_listener_outlives_the_device_that_served_it(kind: type[Id]) -> None:
    for ip in "127.0.0.1", "::1":
        place = ip, next(ports)
        listener = kind().bind(place).listen()
        first = device_that_serves(listener, place)
        probe = Id().bind((FIRST, 0))
        n = 0 if probe.ends().device == first else 1
        probe.close()
        shell(f"rdma link delete siw{n}")
        try:
            assert device_that_serves(listener, place) != first
        finally:
            shell(f"rdma link add siw{n} type siw netdev net{n}")
        device_that_serves(listener, place)
