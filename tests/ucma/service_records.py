# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Registers service records with the virtual fabric's subnet administrator."""

import ctypes
import socket
import struct

SA_CLASS, SA_VERSION, SET, SERVICE_RECORD = 3, 2, 2, 0x31
# ID, GID, P_Key, lease and name
COMPONENTS = 0b1010111
GSI_QKEY = 0x80010000
MAD_SIZE = 256

umad = ctypes.CDLL("libibumad.so.3")
umad.umad_get_mad.restype = ctypes.c_void_p


def gid(host):
    return socket.inet_pton(socket.AF_INET6, f"fe80::248:5700:0:{host}")


def register(service_id, name, host):
    """host is 1 for the near adapter and 2 for the far one."""
    with open("/sys/class/infiniband/vhca1/ports/1/sm_lid") as file:
        lid = int(file.read(), 16)
    mad = struct.pack("!4B4xQH6x12x12xQ", 1, SA_CLASS, SA_VERSION, SET, service_id,
                      SERVICE_RECORD, COMPONENTS)
    mad += struct.pack("!Q16sH2xi16x64s", service_id, gid(host), 0xffff, -1, name)

    port = umad.umad_open_port(b"vhca1", 1)
    agent = umad.umad_register(port, SA_CLASS, SA_VERSION, 0, None)
    packet = ctypes.create_string_buffer(umad.umad_size() + MAD_SIZE)
    ctypes.memmove(umad.umad_get_mad(packet), mad, len(mad))
    umad.umad_set_addr(packet, lid, 1, 0, GSI_QKEY)
    assert umad.umad_send(port, agent, packet, MAD_SIZE, 20000, 0) == 0
    assert umad.umad_recv(port, packet, ctypes.byref(ctypes.c_int(MAD_SIZE)), -1) == agent
    assert umad.umad_status(packet) == 0
    assert ctypes.string_at(umad.umad_get_mad(packet) + 4, 2) == bytes(2), "it was refused"
    umad.umad_close_port(port)
