"""The gdb script, as installed beside a stripped library, in real gdb."""

import os
import re
import resource
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
PROGRAM = BUILD / "tests/gdb/gdb_stuck"
ORDER = r'^(\d+) +"order" \(fiber (0x\w+), carrier 0 of "web"\): waiting for mutex 0x\w+$'


def allow_cores() -> None:
    most = resource.getrlimit(resource.RLIMIT_CORE)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (most, most))


class Script(unittest.TestCase):
    work: Path
    environment: dict[str, str]

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.work = Path(folder.name).resolve()
        install = [os.environ["CMAKE"], "--install", BUILD, "--strip", "--prefix", cls.work]
        subprocess.run(install, check=True, capture_output=True)
        libdir = next(cls.work.glob("lib*/**/libfastexec.so")).parent
        cls.environment = {**os.environ, "LD_LIBRARY_PATH": str(libdir), "LC_ALL": "C.UTF-8"}

    def gdb(self, files: list[Path], *commands: str) -> str:
        scripts = self.work / "share/gdb/auto-load"
        options = [f"-iex=add-auto-load-{kind} {scripts}" for kind in ("scripts-directory", "safe-path")]
        options += [f"-ex={command}" for command in commands]
        output = subprocess.run(
            ["gdb", "-nx", "-batch", *options, *files],
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        ).stdout
        if "ptrace: Operation not permitted" in output:
            self.skipTest("this machine refuses ptrace")
        self.assertFalse("Python Exception" in output, output)
        return output

    def assert_has(self, output: str, pattern: str) -> re.Match[str]:
        return re.search(pattern, output, re.MULTILINE) or self.fail(f"no {pattern} in:\n{output}")

    def check_list(self, output: str) -> None:
        self.assert_has(output, ORDER)
        self.assert_has(output, r'"two\\x0alines \\"é\\"" \(.*\): waiting for descriptor \d+$')
        self.assert_has(output, r'"busy" \(.*\): ready to run$')
        self.assert_has(output, r'"crash" \(.*\): running on thread \d+$')
        self.assertEqual(len(re.findall(r"^\d+ +unnamed \(", output, re.MULTILINE)), 100)
        self.assertNotIn('"ended"', output)

    def check_backtraces(self, files: list[Path], *first: str) -> None:
        listing = self.gdb(files, *first, "info fibers")
        self.check_list(listing)
        order, busy, crash = (
            self.assert_has(listing, rf'^(\d+) +"{name}"')[1] for name in ("order", "busy", "crash")
        )
        commands = [f"fiber {order}", f"fiber {busy} bt", f"fiber {crash}"]
        commands += [f"fiber {order} frame function handle_order", "backtrace"]
        output = self.gdb(files, *first, *(f"{each}" for command in commands for each in ("echo ---\\n", command)))
        _, parked, ready, running, frame, afterwards = output.split("---\n")
        self.assert_has(parked, r"^#\d+ .* query_database \(order=(order@entry=)?4711\).*\n#\d+ .* handle_order ")
        self.assertNotRegex(parked, "crash|pthread_kill|corrupt")
        self.assert_has(ready, r"^#\d+ .* keep_yielding ")
        self.assert_has(running, r"^#\d+ .* crash ")
        self.assert_has(frame, r"return query_database")
        self.assert_has(afterwards, r"^#\d+ .* crash ")

    def test_a_live_process(self) -> None:
        self.check_backtraces([PROGRAM], "run")

    def test_a_core_file(self) -> None:
        core = self.work / "saved"
        self.gdb([PROGRAM], "run", f"gcore {core}")
        self.check_backtraces([PROGRAM, core])

    def test_the_core_that_an_overflow_leaves(self) -> None:
        died = subprocess.run(
            [PROGRAM, "overflow"],
            cwd=self.work,
            env=self.environment,
            preexec_fn=allow_cores,
            capture_output=True,
            encoding="utf-8",
        )
        self.assertEqual(died.returncode, -signal.SIGSEGV)
        self.assertIn('task "crash" in pool "web" overflowed', died.stderr)
        core = next(self.work.glob("core*"), None) or self.skipTest("cores go elsewhere here")
        self.check_backtraces([PROGRAM, core])
        self.assert_has(self.gdb([PROGRAM, core], "frame"), r"^#0 .*recurse ")

    def test_the_static_library(self) -> None:
        script = next(self.work.glob("share/**/*-gdb.py"))
        self.check_list(self.gdb([Path(f"{PROGRAM}_static")], f"source {script}", "run", "info fibers"))

    def test_mistakes_get_a_message(self) -> None:
        commands = ["info fibers", "continue", "fiber", "fiber 999", "info fibers (", "fiber 1 oops"]
        output = self.gdb([PROGRAM], "break main", "run", *commands, "info fibers order")
        for message in ("No fibers", "Give a fiber's", "no fiber 999", "not a regular", "oops"):
            self.assertIn(message, output)
        self.assert_has(output, ORDER)
        self.assertNotIn("unnamed (fiber", output.split("oops")[-1])


if __name__ == "__main__":
    unittest.main()
