# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The command by which a program writes an event to its own channel."""

import struct
import threading

from cases import case
from cm_id import CREATE, DESTROY, EVENTS, GET_EVENT, PS_TCP, Id
from support import equal, error_of

WRITE_EVENT = 24
USER, INTERNAL = EVENTS.index("USER"), EVENTS.index("INTERNAL")
ARG = 0x1122334455667788


def write_event(id, event=USER, status=0, arg=ARG):
    # The rest of the union is not the program's to pass on.
    id.tell(WRITE_EVENT, struct.pack("I4xIiQ", id.handle, event, status, arg).ljust(328, b"\xff"))


def read_event(id):
    reply = id.file.ask(GET_EVENT, 336, lambda at: struct.pack("Q", at))
    equal(reply[28:], bytes(308))
    equal(struct.unpack_from("QI", reply), (1, id.handle))
    return struct.unpack_from("=12xIiQ", reply)


@case()
def events_come_back_in_order():
    id = Id()
    write_event(id, USER, -5)
    write_event(id, INTERNAL, 7, 1)
    equal([read_event(id), read_event(id)], [(USER, -5, ARG), (INTERNAL, 7, 1)])
    assert not id.has_event()


@case()
def it_wakes_a_blocked_reader():
    id = Id()
    threading.Timer(0.5, write_event, [id]).start()
    equal(read_event(id), (USER, 0, ARG))


@case()
def no_other_event_can_be_written():
    id = Id()
    for event in *range(USER), INTERNAL + 1, 2**32 - 1:
        equal(error_of(write_event, id, event), "EINVAL")
    assert not id.has_event()


@case()
def an_id_without_a_uid_is_refused():
    id = Id()
    [id.handle] = struct.unpack("I", id.file.ask(CREATE, 4,
                                                 lambda at: struct.pack("QQH6x", 0, at, PS_TCP)))
    equal(error_of(write_event, id), "EINVAL")


@case()
def another_files_id_is_refused():
    id, other = Id(), Id()
    id.handle = other.handle
    equal(error_of(write_event, id), "EINVAL")
    assert not other.has_event()


@case()
def destroy_counts_those_read_and_discards_the_rest():
    id = Id()
    for _ in range(3):
        write_event(id)
    read_event(id)
    equal(id.file.ask(DESTROY, 4, lambda at: struct.pack("QI4x", at, id.handle)),
          struct.pack("I", 1))
    assert not id.has_event()
