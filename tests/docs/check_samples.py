"""check_samples.py CC CXX LIBRARY_DIR INCLUDE_DIR...

Compiles every C and C++ block of the manual as a user would, and runs those that have a main."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from manual import PAGES, ROOT

BLOCK = re.compile(r"^([ \t]*)```(c|cpp)[ \t]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
MAIN = re.compile(r"\bint\s+main\s*\(")
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-unused-function", "-Wno-unused-parameter"]


def fault(code: str, compile_: list[str], link: list[str], folder: Path) -> str | None:
    """Builds and runs one sample in `folder`, and says what went wrong."""
    source, program = folder / "sample.c", str(folder / "sample")
    source.write_text(code)
    build = [*compile_, str(source), "-o", program]
    for command in [[*build, *link], [program]] if MAIN.search(code) else [[*build, "-c"]]:
        try:
            done = subprocess.run(
                command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=30
            )
        except subprocess.TimeoutExpired:
            return f"{command[0]} did not finish"
        if done.returncode:
            output = (done.stdout + done.stderr).decode(errors="replace")
            return f"{command[0]} exited with {done.returncode}\n{output}"
    return None


def main(cc: str, cxx: str, library_dir: str, *include_dirs: str) -> int:
    compilers = {"c": [cc], "cpp": [cxx, "-std=c++17", "-x", "c++"]}
    flags = ["-O1", *WARNINGS, *(f"-I{path}" for path in include_dirs)]
    link = [f"-L{library_dir}", f"-Wl,-rpath,{library_dir}", "-lfastexec", "-pthread", "-lm"]
    faults = []
    for page in PAGES:
        text, name = page.read_text(), page.relative_to(ROOT)
        for block in BLOCK.finditer(text):
            line = text.count("\n", 0, block.start(3)) + 1
            compile_ = [*compilers[block[2]], *flags]
            with tempfile.TemporaryDirectory() as folder:
                faults.append(
                    fault(f'#line {line} "{name}"\n{block[3]}', compile_, link, Path(folder))
                )
            print(f"{name}:{line}: {faults[-1] or 'ok'}", flush=True)
    return 1 if any(faults) or not faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
