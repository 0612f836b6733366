# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Unread events when their id migrates or is destroyed."""

import os
import re
import struct
import threading

from cases import case
from cm_id import CREATE, MIGRATE, PS_TCP, File, Id
from support import equal, read, write
from write_event import read_event, write_event


def id_on(file):
    handle = file.ask(CREATE, 4, lambda at: struct.pack("QQH6x", 1, at, PS_TCP))
    return Id(adopt=(file, int.from_bytes(handle, "little")))


def migrate(id, file):
    file.ask(MIGRATE, 4, lambda at: struct.pack("QII", at, id.handle, id.file.fd))
    id.file = file


def reads(*expected):
    for id, arg in expected:
        equal(read_event(id)[2], arg)
    assert not expected[0][0].has_event()


@case()
def both_files_keep_their_order():
    mover, host = Id(), Id()
    stayer = id_on(mover.file)
    for arg, id in enumerate((stayer, mover, stayer, host, mover)):
        write_event(id, arg=arg)
    # Some of the events have been collected by a read, and some have not.
    equal(read_event(stayer)[2], 0)
    for arg, id in enumerate((mover, stayer, host), 5):
        write_event(id, arg=arg)
    migrate(mover, host.file)
    write_event(host, arg=8)
    write_event(mover, arg=9)
    reads((stayer, 2), (stayer, 6))
    reads((host, 3), (host, 7), (mover, 1), (mover, 4), (mover, 5), (host, 8), (mover, 9))


@case()
def a_destroy_takes_only_its_own_events():
    doomed = Id()
    other = id_on(doomed.file)
    for arg, id in enumerate((other, doomed, other, doomed)):
        write_event(id, arg=arg)
    equal(read_event(other)[2], 0)
    write_event(doomed)
    write_event(other, arg=5)
    doomed.destroy()
    reads((other, 2), (other, 5))


@case()
def no_event_overtakes_during_migrations():
    def write_all():
        for arg in range(200):
            while True:
                try:
                    write_event(id, arg=arg)
                    break
                except OSError:  # The id has just left that file.
                    pass

    id = Id()
    files = File(Id.path), id.file
    (writer := threading.Thread(target=write_all)).start()
    while writer.is_alive():
        for file in files:
            migrate(id, file)
    reads(*((id, arg) for arg in range(200)))


def spinlock_share(command):
    """The longest hold of a spinlock that handlers take, over that of the file's mutex."""
    write("/proc/lock_stat", 0)
    write("/proc/sys/kernel/lock_stat", 1)
    command()
    write("/proc/sys/kernel/lock_stat", 0)
    rows = re.findall(r"^ *&(\w+->\w+)\S*:((?: +[\d.]+){12})$", read("/proc/lock_stat"),
                      re.MULTILINE)

    def longest(name):
        return max(float(figures.split()[9]) for lock, figures in rows if lock == name)

    return longest("channel->lock") / longest("channel->mutex")


def crowded_id():
    id = Id()
    for _ in range(3000):
        write_event(id)
    return id


if os.environ.get("LOCK_TIMES"):
    @case()
    def a_migration_walks_under_no_spinlock():
        id = crowded_id()
        share = min(spinlock_share(lambda: migrate(id, File(Id.path))) for _ in range(3))
        print(f"# the spinlock was held for {share:.1%} of the mutex's time")
        assert share < 0.2

    @case()
    def a_destroy_walks_under_no_spinlock():
        share = min(spinlock_share(crowded_id().destroy) for _ in range(3))
        print(f"# the spinlock was held for {share:.1%} of the mutex's time")
        assert share < 0.2
