"""Flags, statistics, targets and failures, on scripted contenders."""

import os
import pty
import shutil
import subprocess
import time
import unittest

from tool import Json, ToolTest, names

SHELL_DRIVER = """#!/bin/sh
[ "$1" = --list ] && echo figures shell && exit
while read -r _; do echo ns=1 ops=1 check=42 delay=250; done
"""


def verdicts(row: Json) -> dict[str, bool]:
    return {target["goal"]: target["met"] for target in row["targets"]}


class Figures(ToolTest):
    def test_quartiles_and_ratios_leave_out_the_warm_up(self) -> None:
        ours, slower = self.rows("figures/a")[0]["contenders"]
        self.assertEqual(ours["name"], "fastexec")
        self.assertEqual(ours["samples"], list(range(96, 105)))
        self.assertEqual((ours["low"], ours["median"], ours["high"]), (98, 100, 102))
        self.assertEqual(slower["ratio"], 3)

    def test_each_contender_warms_up_for_the_whole_time(self) -> None:
        started = time.monotonic()
        self.run_tool("figures/a", "--rounds", "1", "--warm-up", "200ms")
        self.assertGreaterEqual(time.monotonic() - started, 0.4)

    def test_each_kind_of_target_is_judged(self) -> None:
        first, second = self.rows("figures/")
        self.assertEqual(
            verdicts(first), {"3x slower": True, "4x slower": False, "at most 99.0 ns": False}
        )
        self.assertEqual(
            verdicts(second),
            {
                "within 5% of slower (or within 20.0 ns)": True,
                "2x the best rival or within 10% of slower": True,
            },
        )

    def test_targets_do_not_apply_to_changed_parameters(self) -> None:
        self.assertEqual(self.rows("figures/a", "--producers", "3")[0]["targets"], [])

    def test_every_format_shows_the_figures(self) -> None:
        self.assertIn("MISSED 4x slower: 3.00x", self.run_tool("figures/a").stdout)
        self.assertRegex(self.run_tool("figures/a", "--brief").stdout, "100 ns +slower +300 ns")
        self.assertIn("| slower 300 ns (3.00x) |", self.run_tool("figures/a", "--markdown").stdout)

    def test_json_describes_the_machine(self) -> None:
        machine = self.document("figures/a")["machine"]
        self.assertEqual(machine["topology"]["cpus"], len(os.sched_getaffinity(0)))
        self.assertEqual(machine["kernel"], os.uname().release)
        self.assertRegex(machine["compiler"], r"\w+ \d+")

    def test_json_keeps_any_text(self) -> None:
        text = 'a"b\\c\n\t</é>'
        row = self.rows("figures/a", "--pinning", text)[0]
        self.assertEqual(row["parameters"]["pinning"], text)


class Flags(ToolTest):
    def chosen(self, *arguments: str) -> list[str]:
        return [row["scenario"] for row in self.rows("--rounds", "1", *arguments)]

    def parameters(self, *arguments: str) -> Json:
        parameters: Json = self.rows("figures/a", "--rounds", "1", *arguments)[0]["parameters"]
        return parameters

    def test_scenarios_are_chosen_by_name_prefix_or_pattern(self) -> None:
        self.assertEqual(self.chosen("figures/a"), ["figures/a"])
        self.assertEqual(self.chosen("FIG"), ["figures/a", "figures/ab"])
        self.assertEqual(self.chosen("*b"), ["figures/ab"])

    def test_large_scenarios_run_only_on_request(self) -> None:
        self.assertNotIn("figures/large", self.chosen())
        self.assertIn("figures/large", self.chosen("figures", "--all"))
        self.assertIn("figures/large", self.chosen("figures/large"))
        self.assertIn("figures/large", self.run_tool("--list").stdout)

    def test_only_chooses_contenders(self) -> None:
        self.assertEqual(names(self.rows("figures/a", "--only", "slow*")[0]), ["slower"])

    def test_each_worker_count_gets_a_row(self) -> None:
        rows = self.rows("figures/a", "--workers", "1, 4")
        self.assertEqual([row["parameters"]["workers"] for row in rows], ["1", "4"])

    def test_times_work_in_their_ordinary_spellings(self) -> None:
        for text in ["1500ns", "1.5us", "1.5 µs", "0.0015MS", "1.5e-6s"]:
            self.assertEqual(self.parameters("--task", text)["task_ns"], "1500", text)

    def test_long_tasks_shrink_the_job_unless_its_size_is_given(self) -> None:
        self.assertEqual(self.parameters("--task", "10ms")["n"], "20")
        self.assertEqual(self.parameters("--task", "10ms", "--set", "n=500")["n"], "500")

    def test_scale_multiplies_the_size(self) -> None:
        self.assertEqual(self.parameters("--scale", "10x")["n"], "10000000")

    def test_mistakes_are_named(self) -> None:
        for count in ["0", "-1", "two", "1.5", "", "1e9", "nan"]:
            self.assert_refused("--workers takes", "--workers", count)
        for length in ["10", "-1us", "fast", "5 parsecs", "infs", ""]:
            self.assert_refused("--task takes a time", "--task", length)
        self.assert_refused("--scale takes", "--scale", "0")
        self.assert_refused("--timeout must be", "--timeout", "0")
        self.assert_refused("KEY=VALUE", "--set", "n")
        self.assert_refused("n takes a whole number", "--set", "n=lots")
        self.assert_refused("n takes a whole number", "--set", "n=-5")
        self.assert_refused("--workers takes", "--set", "workers=0")
        self.assert_refused("parameter 'colour'", "--set", "colour=red")
        self.assert_refused("no scenario matches 'nothing'", "nothing")
        self.assert_refused("no contender matches", "--only", "nobody")
        self.assert_refused("--frobnicate", "--frobnicate")
        self.assert_refused("cannot write", "--save", "missing/results.json")
        self.assert_refused("bench/peers/setup", "--peers")

    def test_progress_appears_only_on_a_terminal(self) -> None:
        self.assertEqual(self.run_tool("figures/a").stderr, "")
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        command = [self.program, "figures/a", "--rounds", "1"]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
        self.assertIn(b"[1/1] figures/a", os.read(screen, 4096))


class Processes(ToolTest):
    def test_a_faulty_contender_fails_the_run_and_gets_no_figure(self) -> None:
        for scenario, fault, cause in [
            ("faults/known", "wrong", "computed 43, but the scenario has 42"),
            ("faults/agreed", "wrong", "computed 43, but fastexec has 42"),
            ("faults/known", "die", "signal"),
            ("faults/known", "mute", "did not report"),
            ("faults/known", "teardown", "status 3"),
        ]:
            with self.subTest(fault=fault):
                document = self.document(scenario, "--set", f"fault={fault}", status=1)
                self.assertIn(cause, document["failures"][0])
                self.assertEqual(names(document["results"][0]), ["fastexec"])

    def test_a_hung_contender_is_given_up(self) -> None:
        hang = ["faults/known", "--set", "fault=hang", "--only", "faulty"]
        self.assert_refused("--timeout", *hang, "--timeout", "50ms")

    def test_a_contender_may_withdraw(self) -> None:
        self.assertEqual(names(self.rows("faults/known", "--set", "fault=skip")[0]), ["fastexec"])

    def test_cold_trials_get_new_processes_on_the_given_cpus(self) -> None:
        cpus, earlier_trials = self.rows("process", "--rounds", "3")
        self.assertEqual(cpus["contenders"][0]["samples"], [1, 1, 1])
        self.assertEqual(earlier_trials["contenders"][0]["samples"], [0, 0, 0])

    def test_any_program_can_be_a_peer(self) -> None:
        home = self.folder / "an [odd] folder"
        drivers = home / "drivers"
        drivers.mkdir(parents=True)
        self.program = shutil.copy(self.program, home)
        (drivers / "shell").write_text(SHELL_DRIVER)
        (drivers / "shell").chmod(0o755)
        (drivers / "skipped.txt").write_text("go: needs Go\n")
        document = self.document("figures/a", "--peers")
        self.assertTrue(verdicts(document["results"][0])["2x the best peer"])
        self.assertEqual(document["skipped"], ["go: needs Go"])
        self.assertNotIn("shell", names(self.rows("figures/a")[0]))


if __name__ == "__main__":
    unittest.main()
