#!/usr/bin/env python3
"""Plays seeded scripts on the JDK's ThreadPoolExecutor and on ours, and compares the traces.

A script is one step a line: a word and four numbers. Every task waits at a gate of its own, and
each player lets the pool come to rest after each step, so a script has one right trace. A line of
the trace is what the step returned, the pool's counts and state, and two letters for each task:

    body    . not started, r running, d done, i done and interrupted, c run by the caller
    future  - none, p pending, s succeeded, f failed, x cancelled
"""

import argparse
import random
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
MOST_THREADS = 5
POLICIES = 4  # abort, caller-runs, discard, discard-oldest
CAPACITIES = [0, 0, 1, 1, 2, 3, 5, 8, -1]  # -1 is unbounded
WEIGHTS = {
    "execute": 20, "submit": 20, "submit-failing": 5, "release": 24, "cancel": 5, "interrupt": 4,
    "core": 5, "max": 5, "keep-alive": 3, "core-timeout": 2, "policy": 3, "prestart": 1,
    "prestart-all": 1, "shutdown": 1, "shutdown-now": 0.7,
}
RANGES = {
    "release": 100, "cancel": 100, "interrupt": 100, "core": MOST_THREADS + 1,
    "max": MOST_THREADS + 1, "keep-alive": 2, "core-timeout": 2, "policy": POLICIES,
}


def make_script(seed: int) -> list[str]:
    rng = random.Random(seed)
    single = rng.random() < 0.15
    most = 1 if single else rng.randint(1, MOST_THREADS)
    script = [f"pool {rng.randint(0, most)} {most} {rng.choice(CAPACITIES)} "
              f"{rng.randrange(POLICIES)}"]
    # Among several workers a batch of short tasks may be overtaken, so there the tasks are long.
    ranges = RANGES | {"max": 2} if single else RANGES
    if not single:
        script.append("long-tasks 0 0 0 0")
    weights = [weight * rng.uniform(0.2, 2) for weight in WEIGHTS.values()]
    last = {"keep-alive": 0, "core-timeout": 0}  # a keep-alive is an hour (0) or a nanosecond (1)
    for word in rng.choices(list(WEIGHTS), weights, k=rng.randint(10, 60)):
        if word == "prestart-all" and last["keep-alive"] and last["core-timeout"]:
            continue  # the JDK would race its own threads as they time out
        last[word] = rng.randrange(ranges.get(word, 1))
        script.append(f"{word} {last[word]} 0 0 0")
    return script + ["end 0 0 0 0"]


def play(command: list[str], scripts: list[list[str]]) -> list[str]:
    text = "".join(f"{step}\n" for script in scripts for step in script)
    done = subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=False)
    # Our idle workers stay after shutdown, for the subtasks that running tasks may fork.
    return [re.sub(r" size=\d+(?=.* ending)", "", line) for line in done.stdout.splitlines()]


def show_difference(seed: int, script: list[str], theirs: list[str], ours: list[str]) -> None:
    print(f"seed {seed}:")
    for step, their_line, our_line in zip(script, theirs + ["(stopped)"], ours + ["(stopped)"]):
        print(f"  {step:24}{their_line}")
        if their_line != our_line:
            print(f"  {'  but ours:':24}{our_line}")
            return


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--player", default=str(HERE / "../../build/release/tests/jdk/jdk_player"))
    parser.add_argument("--java", default="java")
    parser.add_argument("--seed", type=int, default=1, help="of the first script")
    parser.add_argument("--count", type=int, default=400, help="scripts to play")
    options = parser.parse_args()

    scripts = [make_script(options.seed + i) for i in range(options.count)]
    theirs = play([options.java, str(HERE / "Player.java")], scripts)
    ours = play([options.player], scripts)
    start = differences = 0
    for seed, script in enumerate(scripts, options.seed):
        end = start + len(script)
        if theirs[start:end] != ours[start:end] or len(ours) < end:
            differences += 1
            if differences <= 3:
                show_difference(seed, script, theirs[start:end], ours[start:end])
        start = end
    print(f"{len(scripts)} scripts, {start} steps, {differences} scripts differ")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
