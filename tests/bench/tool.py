"""Runs fxbench as a user would."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class ToolTest(unittest.TestCase):
    program = os.environ["FXBENCH_SCRIPTED"]

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_tool(self, *arguments: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        command = [self.program, "--warm-up", "0", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def document(self, *arguments: str, status: int = 0) -> Json:
        document: Json = json.loads(self.run_tool("--json", *arguments, status=status).stdout)
        return document

    def rows(self, *arguments: str) -> list[Json]:
        rows: list[Json] = self.document(*arguments)["results"]
        return rows

    def assert_refused(self, cause: str, *arguments: str) -> None:
        with self.subTest(arguments=arguments):
            self.assertIn(cause, self.run_tool(*arguments, status=1).stderr)


def names(row: Json) -> list[str]:
    return [contender["name"] for contender in row["contenders"]]
