"""The commands that read saved results: report, compare and chart."""

import json
import os
import shutil
import statistics
import unittest
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from tool import ToolTest


class Saved(ToolTest):
    def setUp(self) -> None:
        super().setUp()
        self.printed = self.run_tool("figures/", "--save", "old.json").stdout
        self.saved = json.loads((self.folder / "old.json").read_text())

    def save_new(self) -> None:
        (self.folder / "new.json").write_text(json.dumps(self.saved))

    def save_samples(self, values: Iterable[float]) -> None:
        """The old ones run from 96 to 104."""
        samples = list(values)
        ours = self.saved["results"][0]["contenders"][0]
        ours.update(samples=samples, median=statistics.median(samples))
        self.save_new()

    def compared(self, samples: Iterable[float]) -> str:
        self.save_samples(samples)
        return self.run_tool("compare", "old.json", "new.json").stdout

    def test_report_prints_what_the_run_printed(self) -> None:
        self.assertEqual(self.run_tool("report", "old.json").stdout, self.printed)

    def test_a_later_file_updates_an_earlier_one(self) -> None:
        del self.saved["results"][1]
        self.save_samples([7])
        rows = self.rows("report", "old.json", "new.json")
        self.assertEqual([row["contenders"][0]["median"] for row in rows], [7, 320])

    def test_figures_from_a_busy_machine_are_pointed_out(self) -> None:
        for row, load in zip(self.saved["results"], [0.5, 0.01]):
            row["other_load"] = load
        self.save_new()
        self.assertIn("other work during figures/a. ", self.run_tool("report", "new.json").stdout)

    def test_compare_marks_clear_changes(self) -> None:
        self.assertRegex(self.compared(range(116, 125)), r"\+20.0% WORSE")
        self.assertRegex(self.compared(range(76, 85)), "-20.0% better")

    def test_compare_leaves_noise_unmarked(self) -> None:
        self.assertIn("0 better, 0 worse, 4 within", self.compared(range(40, 220, 20)))
        self.assertIn("0 better, 0 worse, 4 within", self.compared([104.5] * 9))
        self.assertIn("0 better, 0 worse, 4 within", self.compared([200]))

    def test_results_from_another_machine_are_pointed_out(self) -> None:
        self.saved["machine"]["processor"] = "abacus"
        self.assertIn("different machines", self.compared([100]))
        self.assert_refused("another machine", "report", "old.json", "new.json")

    def test_wrong_files_are_named(self) -> None:
        (self.folder / "cut.json").write_text('{"fxbench": 1, "resu')
        (self.folder / "other.json").write_text("[1]")
        for name in ["missing.json", "cut.json", "other.json"]:
            self.assert_refused(name, "report", name)
            self.assert_refused(name, "chart", name)
            self.assert_refused(name, "compare", "old.json", name)
        self.assert_refused("two files", "compare", "old.json")
        self.assert_refused("no saved result matches", "chart", "old.json", "nothing")

    @unittest.skipUnless(shutil.which("gnuplot"), "needs gnuplot")
    def test_chart_draws_text_as_text(self) -> None:
        self.saved["results"][0]["contenders"][1]["name"] = "'two\nlines_@x'"
        self.save_new()
        svg = ElementTree.fromstring(self.run_tool("chart", "new.json", "figures/a").stdout)
        text = "".join(svg.itertext())
        for expected in ['It\'s "100%" <set> & `fixed`', "'two lines_@x'", "100 ns", "300 ns"]:
            self.assertIn(expected, text)
        self.assertNotIn("320 ns", text)


class Released(ToolTest):
    """Rows that the fxbench of release 0.1 saved. Never save them with a later one.

    One is of execute/nested, a scenario that no longer has that name."""

    program = os.environ["FXBENCH"]
    path = Path(__file__).resolve().with_name("saved_by_0.1.json")

    def test_report_keeps_every_figure(self) -> None:
        saved = json.loads(self.path.read_text())
        self.assertEqual(self.rows("report", str(self.path)), saved["results"])
        printed = self.run_tool("report", str(self.path)).stdout
        for expected in [saved["machine"]["processor"], "execute/empty", "execute/nested", "mutex"]:
            self.assertIn(expected, printed)

    def test_compare_pairs_every_figure(self) -> None:
        printed = self.run_tool("compare", str(self.path), str(self.path)).stdout
        self.assertIn("0 better, 0 worse, 8 within", printed)

    @unittest.skipUnless(shutil.which("gnuplot"), "needs gnuplot")
    def test_chart_draws_it(self) -> None:
        svg = ElementTree.fromstring(self.run_tool("chart", str(self.path), "execute/*").stdout)
        text = "".join(svg.itertext())
        for expected in ["(execute/empty)", "18.7 ns", "(execute/nested)", "20.8 ns"]:
            self.assertIn(expected, text)


if __name__ == "__main__":
    unittest.main()
