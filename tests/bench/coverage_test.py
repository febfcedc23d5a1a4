"""fxbench uses every public function and macro that does work."""

import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Each returns a constant or touches a few words, or else ends the process.
NO_WORK = {
    "FX_HISTOGRAM_BOUND",
    "FX_MS",
    "FX_SEC",
    "FX_US",
    "fx_error_detail",
    "fx_executor_state",
    "fx_fiber_adopt_runtime",
    "fx_forkjoin_index",
    "fx_frame_misuse",
    "fx_future_state",
    "fx_group_stopped",
    "fx_interrupted",
    "fx_latch_count",
    "fx_promise_is_cancelled",
    "fx_report_stack_overflows",
    "fx_scope_error",
    "fx_semaphore_available",
    "fx_strerror",
    "fx_version",
    "fx_worker_index",
}


def dynamic_symbols(path: str, which: str) -> set[str]:
    listing = subprocess.check_output([os.environ["NM"], "--dynamic", which, path], text=True)
    return set(re.findall(r" [TUi] (fx_\w+)", listing))


def find_in_files(pattern: str, *globs: str) -> set[str]:
    paths = [path for glob in globs for path in ROOT.glob(glob)]
    return {name for path in paths for name in re.findall(pattern, path.read_text("utf-8"))}


class Coverage(unittest.TestCase):
    functions = dynamic_symbols(os.environ["LIBFASTEXEC"], "--defined-only")
    macros = find_in_files(
        r"#define (FX_\w*[A-Z])\(",
        *(f"{top}/**/include/fastexec/*.h" for top in ("topology", "core", "forkjoin")),
    )

    def test_every_function_that_does_work_is_called(self) -> None:
        called = dynamic_symbols(os.environ["FXBENCH"], "--undefined-only")
        self.assertEqual(self.functions - called - NO_WORK, set(), "add to bench/scenarios/calls")

    def test_every_macro_that_does_work_is_used(self) -> None:
        used = find_in_files(r"\b(FX_\w+)\(", "bench/scenarios/**/*.c")
        self.assertEqual(self.macros - used - NO_WORK, set(), "add to bench/scenarios/calls")

    def test_every_exempt_name_is_public(self) -> None:
        self.assertEqual(NO_WORK - self.functions - self.macros, set())


if __name__ == "__main__":
    unittest.main()
