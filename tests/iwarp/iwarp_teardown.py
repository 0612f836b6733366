# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Take an NVMe-oF target down again and again under a host that keeps reconnecting.

The environment gives ADDRESS, ROUNDS and SEED. A tenth of the rounds end with
a controller live and I/O under way; the others end at a random point of a set-up.
"""

import contextlib
import glob
import mmap
import os
import random
import threading
import time

from cases import case
from support import PATIENCE, cleanup, equal, eventually, read, setting, write

ADDRESS, ROUNDS, SEED = (os.environ[name] for name in ("ADDRESS", "ROUNDS", "SEED"))
NQN = "nqn.2014-08.org.example:teardown"
SUBSYSTEM = f"/sys/kernel/config/nvmet/subsystems/{NQN}"
PORT = "/sys/kernel/config/nvmet/ports/1"
LINK = f"{PORT}/subsystems/{NQN}"
BLOCK = 4096
# Each pauses for a second between attempts, which the others fill.
CONTROLLERS = 3
# While it connects, the host notices a lost connection only by this timeout.
ADMIN_TIMEOUT = "/sys/module/nvme_core/parameters/admin_timeout"


def configure(directory, **attributes):
    os.mkdir(directory)
    cleanup.callback(os.rmdir, directory)
    for name, value in attributes.items():
        write(f"{directory}/{name}", value)


def states():
    found = []
    for name in os.listdir("/sys/class/nvme"):
        with contextlib.suppress(OSError):
            found.append(read(f"/sys/class/nvme/{name}/state"))
    return found


def delete_controllers():
    for path in glob.glob("/sys/class/nvme/*/delete_controller"):
        write(path, 1)


def keep_controllers():
    """The host gives one up for good if the target turns it away while going down."""
    for _ in range(len(os.listdir("/sys/class/nvme")), CONTROLLERS):
        with setting(ADMIN_TIMEOUT, PATIENCE):
            write("/dev/nvme-fabrics", f"transport=rdma,traddr={ADDRESS},trsvcid=4420,nqn={NQN},"
                  "nr_io_queues=1,queue_size=16,reconnect_delay=1,ctrl_loss_tmo=-1,"
                  "duplicate_connect")


def await_live(enough):
    began = time.monotonic()

    def is_live():
        # A slow machine needs longer for its commands.
        write(ADMIN_TIMEOUT, 1 + int(time.monotonic() - began) // 5)
        keep_controllers()
        return states().count("live") >= enough and glob.glob("/dev/nvme*n1")

    eventually(is_live)


def tcp_sockets():
    return int(read("/proc/net/sockstat").split("TCP: inuse")[1].split()[0])


def block_survives(data):
    with mmap.mmap(-1, BLOCK) as buffer:
        fd = os.open(glob.glob("/dev/nvme*n1")[0], os.O_RDWR | os.O_DIRECT)
        try:
            buffer[:] = data
            os.pwritev(fd, [buffer], 0)
            buffer[:] = bytes(BLOCK)
            os.preadv(fd, [buffer], 0)
        finally:
            os.close(fd)
        return buffer[:] == data


def check_in_background(data, verdicts):
    def check():
        # I/O fails if the host gives up on its controller.
        with contextlib.suppress(OSError, IndexError):
            verdicts.append(block_survives(data))

    thread = threading.Thread(target=check)
    thread.start()
    return thread


@case()
def the_target_goes_down_under_a_reconnecting_host():
    chance, verdicts, io = random.Random(int(SEED)), [], None
    configure(SUBSYSTEM, attr_allow_any_host=1)
    configure(f"{SUBSYSTEM}/namespaces/1", device_path="/dev/ram0", enable=1)
    configure(PORT, addr_trtype="rdma", addr_adrfam="ipv4", addr_traddr=ADDRESS, addr_trsvcid=4420)
    cleanup.callback(lambda: os.path.islink(LINK) and os.unlink(LINK))
    cleanup.callback(delete_controllers)
    cleanup.enter_context(setting(ADMIN_TIMEOUT, 1))

    for number in range(int(ROUNDS)):
        os.symlink(SUBSYSTEM, LINK)
        keep_controllers()
        eventually(lambda: tcp_sockets() > 1)
        if number % 10:
            time.sleep(chance.uniform(0, 0.6) ** 2)
        else:
            await_live(1)
            write(ADMIN_TIMEOUT, 1)
            if not io or not io.is_alive():
                io = check_in_background(chance.randbytes(BLOCK), verdicts)
        os.unlink(LINK)
        eventually(lambda: not tcp_sockets())
        if number % 25 == 24:
            print(f"# {number + 1} rounds, {time.monotonic():.0f} s after boot", flush=True)

    os.symlink(SUBSYSTEM, LINK)
    await_live(CONTROLLERS)
    write(ADMIN_TIMEOUT, PATIENCE)
    io.join()
    verdicts.append(block_survives(chance.randbytes(BLOCK)))
    equal(set(verdicts), {True})
    print(f"# {ROUNDS} rounds with seed {SEED}; {len(verdicts)} blocks read back")
