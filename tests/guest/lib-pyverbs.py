# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Run rdma-core's rdmacm tests on a device and each of some addresses, a result a line."""

import sys
import unittest

from args_parser import parser

device, *addresses = sys.argv[1:]
sys.argv[1:] = ["--dev", device, "--gid", "0"]
parser.parse_args()


def applies(name, address):
    if device.startswith("siw"):
        # The others need datagrams, an ACK timeout or a connect response: iWARP has none.
        return name in ("sync_traffic", "async_read", "async_write", "async_reject_traffic")
    # The suite's group is an IPv4 address.
    return "multicast" not in name or ":" not in address


def run(address):
    from tests.test_rdmacm import CMTestCase

    class Case(CMTestCase):
        # The suite finds addresses only on interfaces that have a parent device.
        def _get_ip_mac(self, dev, port, idx):
            self.args.append([dev, port, idx, address, None])

    for case in unittest.defaultTestLoader.loadTestsFromTestCase(Case):
        name = case.id().rpartition("test_rdmacm_")[2]
        if not applies(name, address):
            continue
        result = case.run()
        for _, trace in result.errors + result.failures:
            print(trace)
        skip = f" # SKIP {result.skipped[0][1]}" if result.skipped else ""
        print("ok" if result.wasSuccessful() else "not ok", f"- {name} on {address}{skip}",
              flush=True)


for each in addresses:
    run(each)
