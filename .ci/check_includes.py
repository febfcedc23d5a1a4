#!/usr/bin/env python3
"""Fails if an include points down the layout, or a public header includes a private one."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
PRIVATE_DEPENDENCY = re.compile(r"hwloc|ck_")


def layout() -> list[Path]:
    """The library's modules, in the order that the build lists them."""
    build = (ROOT / "cmake/library.cmake").read_text()
    return [ROOT / name for name in re.findall(r"set\(modules ([^)]*)\)", build)[0].split()]


def fault(name: str, quoted: bool, public: bool, above: list[Path]) -> str | None:
    """What is wrong with an include, given the modules that it may point to."""
    if name.startswith("fastexec/"):
        found = any((module / "include" / name).exists() for module in above)
        return None if found or name == "fastexec/version.h" else "points down the layout"
    if public and (quoted or PRIVATE_DEPENDENCY.match(name)):
        return "is private, but this header is public"
    if not (ROOT / name).exists():
        return "is not a path from the root" if quoted else None
    return None if (ROOT / name).resolve().parent in above else "points down the layout"


def faults(modules: list[Path]) -> Iterator[str]:
    for index, module in enumerate(modules):
        for path in sorted([*module.glob("*.[chS]"), *module.glob("include/*/*.h")]):
            public = path.is_relative_to(module / "include")
            for number, line in enumerate(path.read_text().splitlines(), 1):
                match = INCLUDE.match(line)
                why = match and fault(match[2], match[1] == '"', public, modules[: index + 1])
                if match and why:
                    yield f"{path.relative_to(ROOT)}:{number}: {match[2]} {why}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(layout())) or 0)
