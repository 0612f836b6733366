# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The harness must be able to fail: python3 -m unittest harness.selftest, in tests/."""

import unittest

from . import kernels, qemu
from .host import TOP, attempt
from .results import Result, judge


class Verdicts(unittest.TestCase):
    def test_results_are_counted(self) -> None:
        output = "ok - a\nnoise ok - b\nok 2 c\nnot ok - d\nok - e # SKIP why\n"
        self.assertEqual(judge(output, 0), Result(2, ["d"], ["e # SKIP why"]))

    def test_bad_endings_fail(self) -> None:
        self.assertEqual(judge("", 0).failed, ["checked nothing"])
        self.assertEqual(judge("ok - a\n", 3).failed, ["exit status 3"])
        self.assertEqual(judge("ok - a\n", None).failed, ["did not finish"])

    def test_kernel_reports_are_noticed(self) -> None:
        for line in ("BUG: KASAN: slab-use-after-free in f+0x1/0x2",
                     "WARNING: possible circular locking dependency detected",
                     "WARNING: CPU: 0 PID: 1 at f.c:1",
                     "UBSAN: shift-out-of-bounds in f.c:1:1",
                     "INFO: task rmmod:1 blocked for more than 120 seconds.",
                     "kmemleak: 1 new suspected memory leaks"):
            self.assertIn(line, qemu.complaint(f"[ 1.0] fine\n[ 2.0] {line}\n"))
        self.assertEqual(qemu.complaint("[ 1.0] kmemleak: Kernel memory leak detector\n"), "")

    def test_only_int3_before_any_module_is_retried(self) -> None:
        oops = "[ 1.0] Oops: {}: 0000 [#1]\n[ 1.0] CPU: 1\n[ 1.0] Modules linked in:{}\n"
        self.assertTrue(qemu.EMULATOR_FAULT.search(oops.format("int3", "")))
        self.assertFalse(qemu.EMULATOR_FAULT.search(oops.format("int3", " rdma_cm(O)")))
        self.assertFalse(qemu.EMULATOR_FAULT.search(oops.format("invalid opcode", "")))

    def test_a_wait_does_not_lose_the_last_job(self) -> None:
        script = ". tests/guest/lib.sh; SLOWNESS=1; (exit 7) & wait_for let n++; wait $!"
        self.assertEqual(attempt("bash", "-c", script, cwd=TOP), (7, ""))

    def test_a_lost_kernel_option_is_noticed(self) -> None:
        config = "\n" + "\n".join(kernels.requested_options("debug"))
        self.assertEqual(kernels.options_not_taken("debug", config), [])
        self.assertEqual(kernels.options_not_taken("debug", config.replace("CONFIG_KASAN=y", "")),
                         ["CONFIG_KASAN=y"])
