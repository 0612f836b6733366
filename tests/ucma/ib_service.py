# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Looking up service records. What stock does too, but for the last case."""

import errno
import os
import struct

from cases import case
from cm_id import PS_IB, QUERY, Id
from service_records import SERVICE_RECORD, gid, register
from support import AF_IB, equal, error_of, eventually, read, write

RESOLVE_SERVICE = 23
ADDRESSES, SERVICES = 0, 3
BY_ID, BY_NAME = 1, 2
RECORD_SIZE = 176
ECHO, TWICE, SDP = 0x13f1234, 0x13f0077, 0x10050
SWITCHES = "/sys/kernel/debug/vhca"


def bound(host=1, service_id=0):
    address = struct.pack("H", AF_IB) + struct.pack("!H4x16sQq8x", 0xffff, gid(host), service_id,
                                                    -1 if service_id else 0)
    return Id(ps=PS_IB).bind(address)


def look_up(id, service_id=0, name=b""):
    flags = (BY_ID if service_id else 0) | (BY_NAME if name else 0)
    return id.tell(RESOLVE_SERVICE, struct.pack("I4xQ64sI4x", id.handle, service_id, name, flags))


def found(*question):
    id = look_up(bound(), *question)
    id.expect("ADDRINFO_RESOLVED")
    return id


def query(id, option, room):
    return id.file.ask(QUERY, room, lambda at: struct.pack("QII", at, id.handle, option))


def records(id, room=8 + 4 * RECORD_SIZE):
    """The count, and the ID, GID and name of each that was written."""
    reply = query(id, SERVICES, room)
    rows = [struct.unpack_from("!Q16s24x64s", reply, at)
            for at in range(8, room - RECORD_SIZE + 1, RECORD_SIZE)]
    return struct.unpack_from("I", reply)[0], sorted(
        (number, where, name.rstrip(b"\0")) for number, where, name in rows if number)


@case()
def by_id():
    equal(records(found(TWICE)), (2, [(TWICE, gid(1), b"near"), (TWICE, gid(2), b"far")]))


@case()
def by_name():
    equal(records(found(0, b"echo")), (1, [(ECHO, gid(2), b"echo")]))


@case()
def by_both():
    equal(records(found(TWICE, b"far")), (1, [(TWICE, gid(2), b"far")]))


@case()
def a_short_reply_has_the_full_count():
    id = found(TWICE)
    count, rows = records(id, 8 + 2 * RECORD_SIZE - 1)
    equal((count, len(rows)), (2, 1))
    equal(error_of(query, id, SERVICES, 4), "ENOSPC")


@case()
def the_record_leads_to_a_connection():
    listener = bound(2, ECHO).listen()
    id = found(0, b"echo")
    equal(query(id, ADDRESSES, 288)[152:176], gid(2) + struct.pack("!Q", ECHO))
    id.resolve_route().connect()
    listener.request().accept()
    id.expect("CONNECT_RESPONSE")


@case()
def an_unknown_service_may_be_followed_by_another():
    id = look_up(bound(), 0x99)
    id.expect("ADDRINFO_ERROR", -errno.ENODATA)
    equal(error_of(records, id), "ENODATA")
    look_up(id, ECHO).expect("ADDRINFO_RESOLVED")


@case()
def it_needs_a_bound_id_on_infiniband():
    for id in Id(), Id().bind(("0.0.0.0", 0)), bound().listen(), found(ECHO):
        equal(error_of(look_up, id, ECHO), "EINVAL")
    equal(error_of(look_up, Id().bind(("10.77.0.1", 0)), ECHO), errno.errorcode[errno.EOPNOTSUPP])


@case()
def an_id_ends_while_its_question_is_unanswered():
    for name, value in ("attribute", SERVICE_RECORD), ("matched", 0), ("drop", 1000):
        write(f"{SWITCHES}/{name}", value)
    id = look_up(bound(), ECHO)
    eventually(lambda: int(read(f"{SWITCHES}/matched")))
    id.close()
    write(f"{SWITCHES}/drop", 0)
    equal(records(found(ECHO))[0], 1)


if os.environ["CM"] == "ours":
    @case()
    def a_record_does_not_lead_a_program_into_sdp():
        look_up(bound(), SDP).expect("ADDRINFO_ERROR", -errno.EPERM)

for record in (ECHO, b"echo", 2), (TWICE, b"near", 1), (TWICE, b"far", 2), (SDP, b"sdp", 2):
    register(*record)
