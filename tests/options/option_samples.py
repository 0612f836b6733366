# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The programs and modules of samples/, which carry real data."""

import ctypes
import errno
import os
import re

from cases import ALL, IB_CM, case
from network import FAR, NEAR, far
from support import DEVICE, SLOWNESS, cleanup, equal, kernel_log, libc, ports, shell
from wire import ROCE_PORT, UD_SEND, Wire

FINIT_MODULE = 313


def load(name: str, parameters: str = "") -> int:
    """Return the errno of loading. A client is removed at once."""
    with open(f"{os.environ['MODULE_DIR']}/updates/{name}.ko", "rb") as file:
        if libc.syscall(FINIT_MODULE, file.fileno(), parameters.encode(), 0):
            return ctypes.get_errno()
    cleanup.callback(shell, f"/busybox rmmod {name}")
    return 0


def serve(port: int) -> None:
    equal(load("sample_channel"), 0)
    with far():
        equal(load("echo_server", f"port={port}"), 0)


def client(arguments: str) -> dict[str, str]:
    lines = os.popen(f"steered_client {arguments}").read().splitlines()
    assert "echoed" in lines, lines
    return dict(line.split("=") for line in lines if "=" in line)


@case(ALL)
def a_consumer_reconnects_from_one_port_during_timewait() -> None:
    port, logged = next(ports), kernel_log()
    serve(port)
    equal(load("reconnect_client", f"address={FAR} port={port}"), 0)
    seen = re.findall(r"echo_server: request from (\S+)", logged())
    equal(seen, [f"{NEAR}:{source}" for source in re.findall(r"from port (\d+)", logged())] * 3)
    equal(len(seen), 3)


@case(ALL)
def a_consumer_connects_in_one_call() -> None:
    port, logged = next(ports), kernel_log()
    serve(port)
    equal(load("deadline_client", f"address={FAR} port={port}"), 0)
    assert f"is reached by {DEVICE}0 from {NEAR}:" in logged(), logged()


@case(IB_CM)
def and_gives_up_at_its_deadline() -> None:
    equal(load("sample_channel"), 0)
    equal(load("deadline_client", f"address={Wire().silent_peer()} deadline_ms={500 * SLOWNESS}"),
          errno.ETIMEDOUT)


@case(ALL)
def loopback_carries_data() -> None:
    port = next(ports)
    equal(load("sample_channel"), 0)
    equal(load("echo_server", f"port={port}"), 0)
    equal(load("deadline_client", f"address=127.0.0.1 port={port}"), 0)
    equal(load("reconnect_client", f"address=::1 port={port}"), 0)


@case("rxe")
def data_leaves_both_ends_from_the_chosen_udp_port() -> None:
    port, wire, logged = next(ports), Wire(), kernel_log()
    serve(port)
    shown = client(f"{FAR} {port} wire-port=50000 source-port=700 tos=32 retries=3")
    equal({(packet.source, packet.source_port, packet.tos) for packet in wire.packets()
           if packet.port == ROCE_PORT and packet.payload[0] != UD_SEND},
          {(NEAR, 50000, 32), (FAR, 50000, 32)})
    request = wire.request()
    equal(shown, {"api": "2", "device": "rxe0", "tos": "32", "source-port": "700",
                  "wire-port": "50000", "service-level": "0", "timeout-ms": "4096", "retries": "3",
                  "mtu": str(request.mtu), "flow-label": str(request.flow_label)})
    assert f"request from {NEAR}:700 " in logged(), logged()


@case("rxe siw")
def two_servers_share_a_port() -> None:
    port = next(ports)
    with far():
        servers = [os.popen(f"timeout {60 * SLOWNESS} group_server {FAR} {port} 1") for _ in "ab"]
    equal([server.readline() for server in servers], ["listening\n"] * 2)
    sources = [client(f"{FAR} {port}")["source-port"] for _ in servers]
    equal(sorted(server.read() for server in servers),
          sorted(f"client from port {source}\n" for source in sources))
    equal([server.close() for server in servers], [None] * 2)
