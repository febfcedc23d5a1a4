#!/usr/bin/env python3
"""Weakens each ordering, fence and wake listed in orderings/, and requires that a model then fails.

docs/internals/model-checks.md says how to write an entry.
"""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

HERE = Path(__file__).resolve().parent

# Of a model's usual runs. Most mutants fall at once, so every model has a short turn before any has
# a long one. The last is a reserve, since any edit to the source changes the schedules.
EFFORTS = [0.1, 1, 20]

UNCHECKED = "unchecked:"

# For what an entry needs, the orderings in the source that provide it.
PROVIDERS = {
    "call": {"seq_cst"},
    "seq_cst": {"seq_cst"},
    "acquire": {"acquire", "acq_rel", "seq_cst"},
    "release": {"release", "acq_rel", "seq_cst"},
}


@dataclass
class Site:
    """One atomic operation, or one call of a wake or a fence, in the source."""

    number: str
    file: str
    line: str
    function: str
    operation: str
    target: str
    order: str


@dataclass
class Entry:
    place: str
    file: str
    function: str
    operation: str
    words: list[str]
    needs: str
    catchers: str

    def __str__(self) -> str:
        return " ".join([f"{self.place}:", self.function, self.operation, *self.words])

    def matches(self, site: Site) -> bool:
        key = (self.file, self.function, self.operation)
        words = set(re.findall(r"\w+", site.target))
        return key == (site.file, site.function, site.operation) and words >= set(self.words)

    def weaker(self) -> str:
        """The strongest ordering that lacks what the entry needs."""
        if self.needs == "call" or self.operation == "signal_fence":
            return "relaxed"
        one_way = {"load": "acquire", "store": "release"}.get(self.operation)
        if self.needs == "seq_cst":
            return one_way or "acq_rel"
        return "relaxed" if one_way else {"acquire": "release", "release": "acquire"}[self.needs]


def read_list(path: Path) -> list[Entry]:
    entries, file = [], ""
    for number, line in enumerate(path.read_text().splitlines(), 1):
        place = f"{path.name}:{number}"
        if not line.strip() or line.startswith("#"):
            continue
        if header := re.fullmatch(r"\[(.+)\]", line):
            file = header[1]
            continue
        parts = re.fullmatch(r"(\w+) +(\w+)([\w ]*)\| *(\w+) *\| *(\S.*)", line)
        if not parts or parts[4] not in PROVIDERS or parts[5].strip() == UNCHECKED:
            sys.exit(f"{place}: expected FUNCTION OPERATION WORDS | NEEDS | MODELS")
        entries.append(Entry(place, file, parts[1], parts[2], parts[3].split(), parts[4], parts[5]))
    return entries


@cache
def run(checker: tuple[str, ...], *args: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([*checker, "--quiet", *args], capture_output=True, text=True)


def judge(checker: tuple[str, ...], sites: list[Site], entry: Entry) -> tuple[str, str]:
    """A verdict, in capitals if it is a failure, and its reason."""
    own = [site for site in sites if entry.matches(site)]
    if not own:
        return "STALE", f"{entry.file} has no such operation"
    if not any(site.order in PROVIDERS[entry.needs] for site in own):
        return "WEAKENED", f"it needs {entry.needs}, and is {own[0].order}"
    if entry.catchers.startswith(UNCHECKED):
        return "unchecked", entry.catchers.removeprefix(UNCHECKED).strip()
    mutant = [f"--weaken={s.number}={entry.weaker()}" for s in own if s.order != "relaxed"]
    for effort in EFFORTS:
        result = run(checker, *mutant, f"--effort={effort}", *entry.catchers.split())
        if result.returncode == 1:
            _, model, verdict = result.stdout.splitlines()[-1].split("\t")
            if run(checker, f"--effort={effort}", model).returncode:
                return "BROKEN", f"{model} fails without the mutant too"
            return "caught", f"{model}, at effort {effort}: {verdict}"
        if result.returncode:
            return "STALE", result.stderr.strip()
    return "SURVIVED", f"no model fails without {entry.needs}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lists", nargs="*", type=Path, default=sorted(HERE.glob("orderings/*.txt")))
    parser.add_argument("--fxmodel", default=f"{HERE.parents[1]}/build/release/tests/model/fxmodel")
    parser.add_argument("--seed", type=int, default=0, help="try other schedules")
    options = parser.parse_args()
    for path in [Path(options.fxmodel), *options.lists]:
        if not path.is_file():
            parser.error(f"there is no {path}")

    checker = (options.fxmodel, f"--seed={options.seed}")
    sites = [Site(*row.split("\t")[1:]) for row in run(checker, "--sites").stdout.splitlines()]
    entries = [entry for path in options.lists for entry in read_list(path)]
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = pool.map(partial(judge, checker, sites), entries)
        for entry, (verdict, reason) in zip(entries, verdicts):
            failures += verdict.isupper()
            print(f"{verdict:9} {entry} ({reason})", flush=True)
    print(f"{len(entries)} entries, {failures} failed")
    return 1 if failures or not entries else 0


if __name__ == "__main__":
    sys.exit(main())
