# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""siw's sockets: the routes by which requests come, and the task that waits for a connect.

Beside the network of network.py, siw2 is on the dummy "plain", and "far" routes through NEAR.
"""

import contextlib
import os
import re
import select
import signal
import socket
import tempfile
import traceback

from cases import case
from cm_id import INTERFACE, Id, qp_number
from network import FAR, REFUSED, call, far, listener_at, new_place
from support import (
    NOBODY,
    PATIENCE,
    cleanup,
    equal,
    eventually,
    guid,
    in_child,
    libc,
    read,
    shell,
    tcp_listen,
    until_the_end,
    write,
)

DUMMY, DUMMY6, SILENT = "198.51.100.1", "fd51::1", "10.77.0.9"
PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP = 28, 4


def remote_call(place):
    with far():
        return call(place)


@case()
def a_dummy_serves_a_client_that_is_routed_to_it():
    for ip in DUMMY, DUMMY6:
        place = new_place(ip)
        listener = Id().bind(place).listen()
        client = remote_call(place)
        equal(listener.request().route(), (guid("siw2"), place, client.route().local))


@case()
def a_wildcard_serves_an_address_of_another_interface():
    """The request belongs to the device that it came in by, whichever has the address."""
    until_the_end("ip address add 192.0.2.7/32 dev lo", "ip address delete 192.0.2.7/32 dev lo")
    for ip in "192.0.2.7", DUMMY, DUMMY6:
        place = new_place(ip)
        listener = Id().bind(("::", place[1])).listen()
        client = remote_call(place)
        server = listener.request()
        equal(server.route(), (guid("siw0"), place, client.route().local))
        server.accept()
        client.expect("ESTABLISHED")


@case()
def a_listener_with_a_bound_interface_refuses_a_routed_client():
    place = new_place(DUMMY)
    listener = Id({INTERFACE: socket.if_nametoindex("plain")}).bind(place).listen()
    remote_call(place).expect("REJECTED", REFUSED)
    assert not listener.has_event()


class Caller:
    """A process that makes an id and a QP where it is told, and connects from where it is.

    It exits with 0 if the call returns and leaves no signal blocked, or 1 if it is interrupted.
    """

    def __init__(self, place, prepare, where=contextlib.nullcontext):
        self.handled, writer = os.pipe2(os.O_NONBLOCK)
        cleanup.callback(os.close, self.handled)
        self.status, self.pid = None, os.fork()
        if not self.pid:
            status = 2
            try:
                signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
                with where():
                    client, qpn = Id().resolve(place), qp_number()
                prepare()
                client.connect(qpn=qpn)
                status = 3 if signal.pthread_sigmask(signal.SIG_BLOCK, []) else 0
            except KeyboardInterrupt:
                status = 1
            except (AssertionError, OSError):
                traceback.print_exc()
            finally:
                os._exit(status)
        os.close(writer)
        cleanup.callback(self.end)

    def end(self):
        if self.status is None:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)

    def exit_code(self):
        _, self.status = eventually(lambda: (got := os.waitpid(self.pid, os.WNOHANG))[0] and got)
        return os.waitstatus_to_exitcode(self.status)

    def await_handshake(self):
        eventually(lambda: "__inet_stream_connect" in read(f"/proc/{self.pid}/stack"))

    def await_handler(self, number):
        assert select.select([self.handled], [], [], PATIENCE)[0], "the handler did not run"
        equal(os.read(self.handled, 1)[0], number)


def handle(number, restart):
    signal.signal(number, (lambda *_: None) if restart else signal.default_int_handler)
    signal.siginterrupt(number, not restart)


@case()
def a_connect_returns_under_a_timer_that_is_faster_than_the_round_trip():
    def tick():
        handle(signal.SIGALRM, restart=True)
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)

    until_the_end("tc qdisc add dev near root netem delay 30ms", "tc qdisc delete dev near root")
    place = new_place()
    listener = listener_at(place)
    for _ in range(5):
        caller = Caller(place, tick)
        listener.request().reject()
        equal(caller.exit_code(), 0)


@case()
def a_restarted_connect_still_ends_on_other_signals():
    def prepare():
        for number in signal.SIGALRM, signal.SIGTERM:
            handle(number, restart=True)
        handle(signal.SIGUSR1, restart=False)

    for last, code in (signal.SIGUSR1, 1), (signal.SIGKILL, -signal.SIGKILL):
        caller = Caller(new_place(SILENT), prepare)
        for number in signal.SIGALRM, signal.SIGTERM, signal.SIGTERM:
            caller.await_handshake()
            os.kill(caller.pid, number)
            caller.await_handler(number)
        caller.await_handshake()
        os.kill(caller.pid, last)
        equal(caller.exit_code(), code)


@case()
def a_program_keeps_its_namespace_while_it_connects_in_another():
    shell("ip -n far neighbour replace 10.77.0.9 dev far lladdr 02:00:00:00:00:09")
    for last, code in (signal.SIGINT, 1), (signal.SIGKILL, -signal.SIGKILL):
        caller = Caller(new_place(SILENT), lambda: handle(signal.SIGINT, restart=False), far)
        eventually(lambda: SILENT in sockets_in_far("state syn-sent"))
        equal(os.readlink(f"/proc/{caller.pid}/ns/net"), os.readlink("/proc/self/ns/net"))
        os.kill(caller.pid, last)
        equal(caller.exit_code(), code)
        equal(sockets_in_far("state syn-sent"), "")


def sockets_in_far(which):
    with far(), os.popen(f"ss -Htne {which} 2>/dev/null") as output:
        return output.read()


@case()
def a_socket_in_another_namespace_has_its_programs_user_and_cgroup():
    def owner(of):
        """The debug kernel records no cgroup for a socket, so there it is only the user."""
        return re.findall(r"(?:uid|cgroup):\S+", sockets_in_far(f"-l sport {of[1]}"))

    def listen():
        write(f"{root}/tenant/cgroup.procs", os.getpid())
        # Keep the capabilities that far() needs across the change of user.
        equal(libc.prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP), 0)
        os.setuid(NOBODY)
        with far():
            listener = Id().bind(place)
            tcp_listen(*plain_place)
        listener.listen()
        equal(owner(place), owner(plain_place))
        equal(owner(place)[0], f"uid:{NOBODY}")

    root = cleanup.enter_context(tempfile.TemporaryDirectory())
    until_the_end(f"mount -t cgroup2 none {root}", f"umount {root}")
    until_the_end(f"mkdir {root}/tenant", f"rmdir {root}/tenant")
    place, plain_place = new_place(FAR), new_place(FAR)
    in_child(listen)
