#!/usr/bin/env python3
"""Fails if the library makes a system call that docs/hosts.md does not list.

Usage: check_system_calls.py COMPILER LIBRARY SOURCE...
"""

import re
import subprocess
import sys
from pathlib import Path

MANUAL = Path(__file__).resolve().parents[2] / "docs/hosts.md"

# C library functions whose system call has another name.
CALL_OF = {
    "eventfd": "eventfd2",
    "eventfd_read": "read",
    "eventfd_write": "write",
    "fopen": "openat",
    "getrlimit": "prlimit64",
    "open": "openat",
    "pthread_attr_setaffinity_np": "sched_setaffinity",
    "pthread_create": "clone3",
    "pthread_setaffinity_np": "sched_setaffinity",
    "pthread_setname_np": "prctl",
    "pthread_setschedparam": "sched_setscheduler",
    "pthread_sigmask": "rt_sigprocmask",
}


def output_of(*command: str) -> str:
    return subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout


def calls_made(compiler: str, library: str, sources: list[str]) -> set[str]:
    macros = output_of(compiler, "-E", "-dM", "-include", "sys/syscall.h", "-xc", "-")
    system_calls = set(re.findall(r"#define SYS_(\w+)", macros))
    imported = re.findall(r" U (\w+)", output_of("nm", "-D", "-u", library))
    made = {CALL_OF.get(name, name) for name in imported} & system_calls
    for source in sources:
        made.update(re.findall(r"\bSYS_(\w+)", Path(source).read_text()))
    return made


def main() -> int:
    compiler, library, *sources = sys.argv[1:]
    made = calls_made(compiler, library, sources)
    if not {"futex", "mmap"} <= made:
        print(f"The search is broken: it found only {sorted(made)}")
        return 1
    unlisted = made - set(re.findall(r"`(\w+)`", MANUAL.read_text()))
    for call in sorted(unlisted):
        print(f"docs/hosts.md does not list {call}")
    return 1 if unlisted else 0


if __name__ == "__main__":
    sys.exit(main())
