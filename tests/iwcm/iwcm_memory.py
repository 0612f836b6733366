# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the requests for a listener on the scripted provider cost the listener's cgroup."""

import os

from cases import case
from cm_id import Id
from iwcm_provider import command, take
from support import cleanup, equal, ports, read, write

ROOT = "/sys/fs/cgroup"
GROUP = f"{ROOT}/iwcm"
BACKLOG = 1000


@case()
def a_full_backlog_of_requests_stays_out_of_the_cgroup():
    os.mkdir(GROUP)
    cleanup.callback(os.rmdir, GROUP)
    write(f"{GROUP}/cgroup.procs", os.getpid())
    try:
        Id().bind((os.environ["HERE"], next(ports))).listen(BACKLOG)
    finally:
        write(f"{ROOT}/cgroup.procs", os.getpid())

    # Room for the kernel's batches of charges, and for a third of the requests.
    write(f"{GROUP}/memory.max", int(read(f"{GROUP}/memory.current")) + 640 * 1024)
    command("flood", take("listen")[0], BACKLOG)
    for _ in range(BACKLOG):
        take("reject")
    equal(dict(map(str.split, read(f"{GROUP}/memory.events").splitlines()))["max"], "0")
