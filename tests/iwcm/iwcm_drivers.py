# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The iWARP driver named by $DRIVER, as the scripted provider imitates it at $HERE.

Stock passes these cases too, but for those of Hawser's own guards and options.
"""

import contextlib
import errno
import os
import threading
from collections import namedtuple

from cases import case
from cm_id import MAX_ACCEPT_DATA, MAX_CONNECT_DATA, MAX_REJECT_DATA, Id
from iwcm_provider import command, take
from support import PATIENCE, cleanup, equal, eventually, fails, ports, read

DRIVER, HERE = os.environ["DRIVER"], os.environ["HERE"]
OURS = os.environ["CM"] == "ours"
PEER = (HERE[:-1] + "9", 999)
QPN = 1
RESET, REFUSED = -errno.ECONNRESET, -errno.ECONNREFUSED

# A drain returns once the QP is flushed, and a destroy once it has no references.
Qp = namedtuple("Qp", "state link flushed references stale_uses")


def peer(action):
    command("peer", DRIVER, action)


def qp(action):
    command("qp", DRIVER, action)


def qp_now():
    qp("show")
    return Qp(*take("qp"))


def before_each():
    qp("renew")
    # A case that fails must not leave a connect for the destroy of its id to wait for.
    cleanup.callback(peer, "resets")


def connecting(kind=Id, data=b""):
    client = kind().resolve((HERE, 7000)).connect(data, QPN)
    cleanup.callback(peer, "resets")
    return client


def accepting(kind):
    local = (HERE, next(ports))
    server = kind().bind(local).listen()
    command("request", take("listen")[0], 10000, *local, *PEER)
    accepted = server.request().accept(qpn=QPN)
    cleanup.callback(peer, "resets")
    return accepted


def connected(kind):
    client = connecting(kind)
    peer("agrees")
    client.expect("ESTABLISHED")
    return client


@contextlib.contextmanager
def meanwhile(*calls):
    """Make the calls in another thread. The block runs once they have returned or are waiting."""
    done = []
    thread = threading.Thread(target=lambda: done.extend(call() for call in calls), daemon=True)

    def waits():
        with contextlib.suppress(OSError):
            return read(f"/proc/self/task/{thread.native_id}/stat").split()[2] == "D"
        return False

    thread.start()
    eventually(lambda: not thread.is_alive() or waits())
    yield
    thread.join(PATIENCE)
    equal(len(done), len(calls))


def expect_the_qp_to_be_destroyable():
    qp("destroy")
    now = qp_now()
    equal((now.link, now.stale_uses), ("unlinked", 0))
    eventually(lambda: qp_now().references == 0)


@case()
def a_disconnect_closes_and_flushes(kind):
    connected(kind).disconnect().expect("DISCONNECTED")
    equal(qp_now(), Qp("error", "unlinked", 1, 1, 0))


@case()
def a_close_or_reset_by_the_peer_is_a_disconnect(kind):
    for action, status in ("closes", 0), ("resets", RESET if DRIVER == "cxgb4" else 0):
        qp("renew")
        client = connected(kind)
        peer(action)
        client.expect("DISCONNECTED", status)
        equal(qp_now().references, 1)


@case()
def a_reject_and_a_timeout_have_their_events(kind):
    timeout = {"irdma": ("REJECTED", RESET), "qedr": ("CONNECT_ERROR", -errno.EBUSY)}
    for action, event in (("rejects", ("REJECTED", RESET if DRIVER == "erdma" else REFUSED)),
                          ("times-out", timeout.get(DRIVER, ("UNREACHABLE", -errno.ETIMEDOUT)))):
        client = connecting(kind)
        peer(action)
        client.expect(*event)
        equal(qp_now().references, 1)


@case()
def the_id_may_be_destroyed_first_while_set_up_is_pending(kind):
    """An interrupted "nvme connect" does this."""
    for pending in connecting, accepting:
        qp("renew")
        with meanwhile(pending(kind).destroy):
            peer("agrees")
        expect_the_qp_to_be_destroyable()


@case()
def a_drain_after_a_disconnect_returns_while_a_connect_is_pending(kind):
    """rtrs does this."""
    for answer in "agrees", "times-out":
        qp("renew")
        client = connecting(kind)
        with meanwhile(client.disconnect, lambda: qp("drain")):
            peer(answer)
        equal(qp_now().flushed, 1)
        client.destroy()
        expect_the_qp_to_be_destroyable()


@case()
def an_accept_that_the_peer_resets_ends_in_a_disconnect(kind):
    """On qedr the reset overtakes the accept's result."""
    accepted = accepting(kind)
    peer("resets")
    accepted.expect("ESTABLISHED", RESET if DRIVER == "qedr" else 0)
    accepted.expect("DISCONNECTED", RESET if DRIVER in ("cxgb4", "qedr") else 0)
    equal(qp_now().references, 1)


if OURS:
    @case()
    def private_data_is_limited_to_what_the_driver_carries():
        most = 252 if DRIVER == "cxgb4" else 255
        client = Id().resolve((HERE, 7000))
        for option in MAX_CONNECT_DATA, MAX_ACCEPT_DATA, MAX_REJECT_DATA:
            equal(client.get(option), most)
        if most < 255:
            fails("EINVAL", client.connect, bytes(most + 1), QPN)
        client = connecting(data=bytes(most))
        peer("agrees")
        equal(client.expect("ESTABLISHED").data, b"x" * most)

    @case()
    def a_qp_is_not_used_once_the_driver_has_destroyed_it():
        """Its restrack entry is still there, as in Linux 6.1.176."""
        qp("doom")
        fails("EINVAL", connecting)
        equal(qp_now().stale_uses, 0)
