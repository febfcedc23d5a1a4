"""The real scenarios, made small: every contender finishes with the right result."""

import os
import unittest

from tool import ToolTest, names

SMALL = ["--scale", "0.02", "--rounds", "1"]


class Scenarios(ToolTest):
    program = os.environ["FXBENCH"]

    def test_executor_scenarios_run_beside_the_baseline(self) -> None:
        for row in self.rows(*SMALL, "execute/", "nested/", "submit/", "pool/"):
            self.assertEqual(len(names(row)), 2, row["scenario"])

    def test_latency_is_shown_with_and_without_spinning(self) -> None:
        for row in self.rows(*SMALL, "latency/"):
            self.assertCountEqual(names(row), ["fastexec", "fastexec-spinning", "mutex"])

    def test_batches_run_every_task(self) -> None:
        (row,) = self.rows(*SMALL, "batch/empty")
        self.assertEqual(names(row), ["fastexec"])

    def test_a_worker_waits_for_its_own_tasks(self) -> None:
        rows = self.rows(*SMALL, "worker/")
        self.assertEqual([names(row) for row in rows], [["fastexec"]] * 4)

    def test_a_tree_of_any_width_outgrows_no_queue(self) -> None:
        (row,) = self.rows("nested/tree", *SMALL, "--set", "fanout=7", "--set", "chains=3")
        self.assertEqual(names(row), ["fastexec", "mutex"])

    def test_variants_run_beside_the_default(self) -> None:
        for row in self.rows("pinned/", *SMALL, "--set", "depth=15"):
            self.assertEqual(names(row), ["fastexec", "fastexec-pinned"])
        (row,) = self.rows("pool/after-spike", *SMALL, "--set", "spike=20")
        self.assertEqual(names(row), ["fastexec", "fastexec-fresh"])

    def test_every_call_gives_right_results(self) -> None:
        for row in self.rows(*SMALL, "call/"):
            self.assertIn("fastexec", names(row), row["scenario"])
            self.assertEqual("fastexec-small" in names(row), "small" in row["parameters"])

    def test_calls_take_sizes_and_workers_of_the_users_own(self) -> None:
        own = "--set n=50 --set size=7 --set small=3 --workers 1,3 --rounds 1".split()
        for row in self.rows(*own, "call/"):
            self.assertIn("fastexec", names(row), row["scenario"])
        self.assert_refused("size must be at least 1", "call/promise", "--set", "size=0")

    def test_the_demo_shows_both_faces_beside_the_baseline(self) -> None:
        rows = self.rows("--demo", *SMALL)
        paired = [row["scenario"] for row in rows if names(row) == ["fastexec", "mutex"]]
        self.assertLessEqual({"execute", "forkjoin"}, {name.split("/")[0] for name in paired})

    def test_a_load_of_the_users_own_runs(self) -> None:
        load = "--workers 1,3 --producers 5 --capacity 1 --task 2us --pinning compact".split()
        for row in self.rows("execute/empty", *SMALL, *load):
            self.assertEqual(names(row), ["fastexec", "mutex"])

    def test_the_library_explains_a_wrong_pinning(self) -> None:
        self.assert_refused("a CPU list", "execute/empty", *SMALL, "--pinning", "sideways")


if __name__ == "__main__":
    unittest.main()
