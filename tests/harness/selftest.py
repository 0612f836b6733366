# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The harness must be able to fail: python3 -m unittest harness.selftest, in tests/."""

import argparse
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

from . import gcov, kernels, layers, qemu, scenarios
from .host import TOP, Failure, attempt, run
from .results import Result, judge


class Coverage(unittest.TestCase):
    SOURCE = """int sum(int last) {
                    int total = 0;
                    for (int i = 1; i <= last; i++)
                        total += i;
                    if (total > 100)
                        return -1;
                    return total;
                }
                extern long counters[] asm("__gcov0.sum");
                int printf(const char *, ...);
                __attribute__((no_profile_instrument_function)) int main(void) {
                    sum(5);
                    for (int i = 0; i < 3; i++) printf("%ld ", counters[i]);
                }"""

    def test_bare_counters_give_the_lines_that_ran(self) -> None:
        with tempfile.TemporaryDirectory() as name:
            here = Path(name)
            unit = here / "sum.o"
            (here / "sum.c").write_text(self.SOURCE)
            run("gcc", "-c", *gcov.FLAGS.split(), "sum.c", cwd=here)
            run("gcc", "-no-pie", unit, cwd=here)
            counters = list(map(int, run(here / "a.out").split()))
            self.assertEqual({line: n for _, line, n in gcov.lines(unit, [unit], counters, here)},
                             {1: 1, 2: 1, 3: 6, 4: 5, 5: 1, 6: 0, 7: 1})
            with self.assertRaises(Failure):
                list(gcov.lines(unit, [unit], counters[1:], here))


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


class PrebuiltKernel(unittest.TestCase):
    def setUp(self) -> None:
        self.tree = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def test_names_and_directories_are_told_apart(self) -> None:
        self.assertEqual(kernels.argument("Debug"), "debug")
        self.assertEqual(kernels.argument(f"{self.tree}/../{self.tree.name}/"), str(self.tree))
        with self.assertRaisesRegex(argparse.ArgumentTypeError, "neither a directory nor"):
            kernels.argument("6.13")

    def test_it_runs_what_the_distribution_kernel_does(self) -> None:
        def selected(kernel: str) -> list[scenarios.Run]:
            return scenarios.select(["differential", "kunit"], kernel, "ours", "", False)

        self.assertEqual(selected(str(self.tree)),
                         [replace(run, kernel=str(self.tree)) for run in selected("distro")])

    def test_what_it_lacks_is_named(self) -> None:
        with self.assertRaisesRegex(Failure, "has no .config"):
            kernels.prebuilt(self.tree)
        for name in kernels.IMAGE, "Module.symvers", "modules.order":
            (self.tree / name).parent.mkdir(parents=True, exist_ok=True)
            (self.tree / name).write_text("fs/9p/9p.o\n")
        config = "".join(f"\nCONFIG_{name}=y" for name in kernels.BOOT_OPTIONS)
        (self.tree / ".config").write_text(config.replace("CONFIG_9P_FS=y", ""))
        with self.assertRaisesRegex(Failure, "without CONFIG_9P_FS$"):
            kernels.prebuilt(self.tree)
        (self.tree / ".config").write_text(config)
        with self.assertRaisesRegex(Failure, "there is no .*/fs/9p/9p.ko"):
            kernels.prebuilt(self.tree)


class Descriptions(unittest.TestCase):
    def test_each_scenario_has_one(self) -> None:
        self.assertEqual([name for name in scenarios.all_names()
                          if not scenarios.description(name)], [])

    def test_it_is_the_first_sentence_of_the_header(self) -> None:
        header = "#!/bin/bash\n# SPDX-License-Identifier: X\n# runs: 6.1 ours rxe\n#\n"
        self.assertEqual(scenarios.describe(f"{header}# On 7.3\n# only. More.\n"), "On 7.3 only.")
        self.assertEqual(scenarios.describe(f"{header}\n# A comment on the code.\n"), "")


class Patches(unittest.TestCase):
    PATCH = "--- a/f\n+++ b/f\n@@ -1,5 +1,5 @@\n 1\n 2\n-old\n+new\n 4\n 5\n"

    def setUp(self) -> None:
        self.tree = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def patched(self, text: str) -> str:
        (self.tree / "f").write_text(text)
        (self.tree / "fix.patch").write_text(self.PATCH)
        kernels.apply_patch(self.tree / "fix.patch", self.tree)
        return (self.tree / "f").read_text()

    def test_a_patch_may_move_but_its_context_must_match(self) -> None:
        self.assertEqual(self.patched("0\n1\n2\nold\n4\n5\n"), "0\n1\n2\nnew\n4\n5\n")
        for text in "one\n2\nold\n4\n5\n", "1\n2\nnew\n4\n5\n":
            self.assertRaises(Failure, self.patched, text)

    def test_a_series_has_its_own_variant(self) -> None:
        (self.tree / "6.1").mkdir()
        names = "1.patch", "2.patch", "6.1/1.patch"
        first, second, variant = paths = [self.tree / name for name in names]
        for path in paths:
            path.touch()
        self.assertEqual(kernels.patches("6.1", self.tree), [variant, second])
        self.assertEqual(kernels.patches("7.3", self.tree), [first, second])


class Layers(unittest.TestCase):
    """Each case compiles a few tiny objects, so that nm is part of what is tested."""

    def faults(self, *files: str) -> list[str]:
        """A file is given as "PATH FUNCTION CALLEE..."."""
        with tempfile.TemporaryDirectory() as directory:
            tree = Path(directory)
            for path, function, *callees in map(str.split, files):
                source = tree / path
                source.parent.mkdir(parents=True, exist_ok=True)
                source.write_text("".join(f"void {name}(void);\n" for name in callees)
                                  + f"void {function}(void) {{"
                                  + "".join(f"{name}();" for name in callees) + "}\n")
                run("gcc", "-c", "-o", source.with_suffix(".o"), source)
            return layers.faults(layers.read_objects(tree))

    def test_calls_downward_and_sideways_pass(self) -> None:
        self.assertEqual(self.faults(
            "cma/main.c cma_init cma_a monitor_a", "cma/ops/a.c cma_a cma_b cma_c addr_a printk",
            "cma/ops/b.c cma_b cma_c", "cma/id/c.c cma_c", "addr/a.c addr_a",
            "monitor/a.c monitor_a cma_a"), [])

    def test_an_upward_call_is_caught(self) -> None:
        self.assertEqual(self.faults("cma/ops/a.c cma_a", "cma/id/b.c cma_b cma_a"),
                         ["cma/id/b.c: names cma_a of cma/ops/a.c, which is in a higher layer"])

    def test_a_cycle_within_a_layer_is_caught(self) -> None:
        self.assertEqual(
            self.faults("cma/ops/a.c cma_a cma_b", "cma/ops/b.c cma_b cma_c",
                        "cma/ops/c.c cma_c cma_a"),
            ["a cycle: cma/ops/a.c names cma_b of cma/ops/b.c names cma_c of cma/ops/c.c "
             "names cma_a of cma/ops/a.c"])

    def test_a_call_across_a_boundary_is_caught(self) -> None:
        for caller, callee in (("cma/core/a.c cma_a", "monitor/b.c monitor_b"),
                               ("cma/id/a.c cma_a", "iw_cm_glue/b.c iw_glue_b"),
                               ("addr/a.c addr_a", "cma/tables/b.c cma_b"),
                               ("iwcm/a.c iwcm_a", "cma/ops/b.c cma_b")):
            [fault] = self.faults(f"{caller} {callee.split()[1]}", callee)
            self.assertIn("which it must not use", fault)

    def test_a_file_outside_the_layers_is_caught(self) -> None:
        self.assertEqual(self.faults("cma/a.c cma_a"), ["cma/a.c: is in no layer"])

    def test_a_missing_prefix_is_caught(self) -> None:
        for name in "helper", "cma_helper", "rdma_not_exported":
            self.assertEqual(self.faults(f"addr/a.c {name}"),
                             [f"addr/a.c: the global {name} lacks the prefix addr_"])

    def test_a_probe_outside_the_compat_layer_is_caught(self) -> None:
        text = "int a;\n#ifdef HAVE_NEW_CALL\n"
        self.assertEqual(layers.stray_probes(Path("include/compat/a.h"), text), [])
        self.assertEqual(layers.stray_probes(Path("addr/a.c"), text),
                         ["addr/a.c:2: tests HAVE_NEW_CALL outside include/compat/"])


class ChoiceOfIbCm(unittest.TestCase):
    EXPORTS = ("ibcm_reject_msg ib_create_cm_id ib_destroy_cm_id ib_cm_listen ib_cm_insert_listen "
               "ib_send_cm_req ib_send_cm_rep ib_send_cm_rtu ib_send_cm_dreq ib_send_cm_drep "
               "ib_send_cm_rej ib_send_cm_mra ib_send_cm_sidr_req ib_send_cm_sidr_rep "
               "ib_cm_notify ib_cm_init_qp_attr")

    def choose(self, exports: str = EXPORTS, file: str = "", setting: str = "") -> str:
        with tempfile.TemporaryDirectory() as directory:
            symvers, conf = Path(directory) / "Module.symvers", Path(directory) / "build.conf"
            symvers.write_text("0x1\trdma_listen\tcore/rdma_cm\tEXPORT_SYMBOL\t\n" + "".join(
                f"0x1\t{name}\tcore/ib_cm\tEXPORT_SYMBOL\t\n" for name in exports.split()))
            conf.write_bytes(file.encode())
            status, output = attempt("env", f"HAWSER_BUILD_CONF={conf}",
                                     TOP / "scripts/choose-ib-cm", symvers, setting)
        return output if status else output.split()[-1]

    def test_the_same_exports_get_ours(self) -> None:
        self.assertEqual(self.choose(), "ours")
        self.assertEqual(self.choose(self.EXPORTS.replace("send_cm_mra", "prepare_cm_mra")), "ours")

    def test_other_exports_keep_stock(self) -> None:
        self.assertEqual(self.choose(f"{self.EXPORTS} ib_send_cm_lap"), "stock")
        self.assertEqual(self.choose(self.EXPORTS.replace("ib_cm_listen", "")), "stock")

    def test_the_setting_works_as_people_save_it(self) -> None:
        for text in "IB_CM=stock", '\ufeff# why\r\nexport ib_cm = "Stock" # so\r\n\r\n':
            self.assertEqual(self.choose(file=text), "stock")
        self.assertEqual(self.choose(setting="stock"), "stock")
        self.assertEqual(self.choose(file="IB_CM=stock\n", setting="ours"), "ours")

    def test_a_wrong_setting_is_named(self) -> None:
        self.assertRegex(self.choose(file="IB_CM=mine\n"), r"IB_CM=mine in .*: use ours or stock")
        self.assertRegex(self.choose(file="IBCM=stock\n"), r"IBCM=stock in .*only setting is IB_CM")


class Version(unittest.TestCase):
    def version(self, commit: str) -> str:
        """What scripts/version prints in an export of the tree with this file COMMIT."""
        with tempfile.TemporaryDirectory() as directory:
            tree = Path(directory)
            (tree / "scripts").mkdir()
            (tree / "scripts/version").symlink_to(TOP / "scripts/version")
            (tree / "Kbuild").write_text("HAWSER_VERSION := 9.9\n")
            (tree / "COMMIT").write_text(f"{commit}\n")
            return run(tree / "scripts/version").strip()

    def test_an_export_names_its_commit(self) -> None:
        self.assertEqual(self.version("0123456789abcdef" * 2), "9.9+g0123456789ab")
        self.assertEqual(self.version("0123456789ab.dirty"), "9.9+g0123456789ab.dirty")

    def test_without_a_commit_the_version_stands_alone(self) -> None:
        self.assertEqual(self.version("$Format:%H$"), "9.9")
