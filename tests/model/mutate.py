#!/usr/bin/env python3
"""Weakens each memory ordering of the lock-free protocols in turn, and sees whether a model fails.

A mutant that no model catches needs an excuse: a comment that starts a sentence with "Model:" and
says why. It covers the function that it is in or above, or the whole file if it is the first
comment. The exit status is 1 if a mutant has neither.
"""

import argparse
import os
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

PROTOCOLS = [
    "core/base/fence.*",
    "core/base/lock.h",
    "core/base/parker.h",
    "core/base/wait_queue.*",
    "core/base/waiter.*",
    "core/sched/*",
    "core/task/future.*",
    "core/task/outcome.c",
    "core/task/owner.c",
    "core/sync/latch.c",
    "core/sync/semaphore.c",
    "core/executor/lifecycle.c",
    "core/executor/pool/admit.c",
    "core/executor/pool/threads.c",
    "core/fiber/wake.h",
    "forkjoin/include/fastexec/frame.h",
    "forkjoin/gate.h",
    "forkjoin/hunt.c",
    "forkjoin/seat.*",
    "forkjoin/share.c",
    "forkjoin/steal.c",
]

# Of a model's usual runs. An excused mutant gets only the first.
SHARES = [0.03, 0.2, 1.0]

EXCUSE = re.compile(r"\bModel: \S")


@dataclass
class Site:
    """One atomic operation in the source."""

    number: int
    file: str
    line: int
    function: str
    operation: str
    target: str
    order: str
    hits: Counter[str] = field(default_factory=Counter)  # by model

    def next_weaker(self) -> list[str]:
        if self.operation == "signal_fence" or self.order in ("acquire", "release"):
            return ["relaxed"]
        if self.order == "acq_rel":
            return ["acquire", "release"]
        return [{"load": "acquire", "store": "release"}.get(self.operation, "acq_rel")]

    def is_excused(self) -> bool:
        text = (ROOT / self.file).read_text()
        if text.startswith("/*") and EXCUSE.search(text[: text.index("*/")]):
            return True
        lines = text.splitlines()
        ends = [i for i, line in enumerate(lines) if line.startswith("}")]
        start = max((i + 1 for i in ends if i < self.line - 1), default=0)
        end = min(i for i in ends if i >= self.line - 1)
        return any(EXCUSE.search(line) for line in lines[start:end])


@dataclass
class Checker:
    program: Path
    effort: float

    def run(self, *args: str) -> subprocess.CompletedProcess[str]:
        result = subprocess.run([self.program, "--quiet", *args], capture_output=True, text=True)
        if result.returncode not in (0, 1):
            sys.exit(f"{self.program} {' '.join(args)} failed:\n{result.stderr}")
        return result

    def survey(self) -> list[Site]:
        """Runs every model unmutated, to learn which ones reach each site."""
        result = self.run("--sites")
        rows = [line.split("\t") for line in result.stdout.splitlines()]
        if result.returncode:
            sys.exit("failing already: " + ", ".join(r[1] for r in rows if r[0] == "FAILED"))
        sites = {r[1]: Site(int(r[1]), r[2], int(r[3]), *r[4:8]) for r in rows if r[0] == "site"}
        for _, number, model, count in (r for r in rows if r[0] == "hits"):
            sites[number].hits[model] += int(count)
        return sorted(sites.values(), key=lambda site: (site.file, site.line))

    def catcher(self, site: Site, order: str, thorough: bool) -> str | None:
        """The model that fails with this mutant, and how."""
        models = [model for model, _ in site.hits.most_common()]
        # Most mutants fall at once, so every model has a short turn before any has a long one.
        for share in SHARES if thorough else SHARES[:1]:
            effort = self.effort * share
            result = self.run(f"--weaken={site.number}={order}", f"--effort={effort}", *models)
            if result.returncode:
                _, model, verdict = result.stdout.splitlines()[-1].split("\t")
                return f"{model}: {verdict}"
        return None

    def judge(self, site: Site, doubts_excuses: bool) -> tuple[str, str]:
        """A verdict and its reason."""
        excused = site.is_excused()
        thorough = doubts_excuses or not excused
        verdict = "excused" if excused else "SURVIVED"
        if not site.hits:
            return verdict, "no model reaches it"
        catchers = {order: self.catcher(site, order, thorough) for order in site.next_weaker()}
        survivors = [order for order, catcher in catchers.items() if not catcher]
        if not survivors:
            return "caught", "; ".join(filter(None, catchers.values()))
        if thorough and "relaxed" not in survivors and self.catcher(site, "relaxed", False):
            return verdict, f"as {' or '.join(survivors)}, but is caught as relaxed"
        return verdict, f"as {' or '.join(survivors)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=PROTOCOLS, help="patterns, from the root")
    parser.add_argument("--fxmodel", type=Path, default=ROOT / "build/release/tests/model/fxmodel")
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of runs")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--all", action="store_true", help="try as hard on excused mutants")
    options = parser.parse_args()
    if not options.fxmodel.is_file():
        parser.error(f"{options.fxmodel} is not built")

    checker = Checker(options.fxmodel, options.effort)
    sites = [
        site
        for site in checker.survey()
        if site.order != "relaxed" and any(fnmatch(site.file, name) for name in options.files)
    ]
    if not sites:
        parser.error("those files have no ordering to weaken")
    totals: Counter[str] = Counter()
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = pool.map(lambda site: checker.judge(site, options.all), sites)
        for site, (verdict, reason) in zip(sites, verdicts):
            totals[verdict] += 1
            what = f"{site.function}: {site.order} {site.operation} {site.target}"
            print(f"{verdict:8} {site.file}:{site.line} {what.strip()} ({reason})", flush=True)
    print(", ".join(f"{count} {verdict.lower()}" for verdict, count in sorted(totals.items())))
    return 1 if totals["SURVIVED"] else 0


if __name__ == "__main__":
    sys.exit(main())
