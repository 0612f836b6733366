# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The calls of a current librdmacm that need the command which writes an event."""

import ctypes
import os
import select
import struct
from ctypes import byref, c_uint64, c_void_p

from cases import case
from cm_id import EVENTS, PS_TCP
from support import PATIENCE, equal, unpack_address

cm = ctypes.CDLL(f"{os.environ['CONDA']}/lib/librdmacm.so.1")
cm.rdma_create_event_channel.restype = c_void_p
channel, id = c_void_p(cm.rdma_create_event_channel()), c_void_p()
equal(cm.rdma_create_id(channel, byref(id), None, PS_TCP), 0)


def read(pointer, layout):
    return struct.unpack(layout, ctypes.string_at(pointer, struct.calcsize(layout)))


def next_event():
    event = c_void_p()
    assert select.select(read(channel, "i"), [], [], PATIENCE)[0], "no event"
    equal(cm.rdma_get_cm_event(channel, byref(event)), 0)
    kind, status, arg = read(event, "16xIiQ")
    cm.rdma_ack_cm_event(event)
    return EVENTS[kind], status, arg


@case()
def rdma_write_cm_event():
    equal(cm.rdma_write_cm_event(id, EVENTS.index("USER"), -5, c_uint64(2**40 + 1)), 0)
    equal(next_event(), ("USER", -5, 2**40 + 1))


@case()
def rdma_resolve_addrinfo():
    info = c_void_p()
    equal(cm.rdma_resolve_addrinfo(id, os.environ["ADDR4"].encode(), b"7", None), 0)
    equal(next_event()[:2], ("ADDRINFO_RESOLVED", 0))
    equal(cm.rdma_query_addrinfo(id, byref(info)), 0)
    [destination] = read(info, "32xP")
    equal(unpack_address(ctypes.string_at(destination, 16)), (os.environ["ADDR4"], 7))
