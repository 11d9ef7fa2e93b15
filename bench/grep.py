"""The coding agent's `grep` over 20,000 files, beside `git grep` for the same pattern."""

import asyncio
import os
import random
import subprocess
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.suite import Report, expect, progress

MOST_TIMES = 2
LINES = 80
# Each has few enough matches for one result, so that neither side stops early.
SEARCHES = {
    "No match": ("absent_name", False),
    "A word": ("rare_marker", False),
    "An expression": (r"def \w+_marker\(", False),
    "Any case": ("RARE_MARKER", True),
}


def add_options(parser: ArgumentParser) -> None:
    """It has none."""


def git(folder: Path, *words: str) -> str:
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(["git", *words], cwd=folder, env=environment, capture_output=True)
    expect(done.returncode in (0, 1), f"git {words[0]} failed: {done.stderr.decode()}")
    return done.stdout.decode()


def fill(folder: Path, files: int) -> None:
    chance = random.Random(0)
    lines = [f"def step_{n}(value):  return value * {chance.random()}\n" for n in range(5000)]
    for number in range(files):
        path = folder / f"package_{number % 40}/part_{number // 40 % 25}/module_{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        marker = "def rare_marker(): ...\n" * (number % 199 == 0)
        path.write_text("".join(chance.choices(lines, k=LINES)) + marker)
    (folder / ".gitignore").write_text("__pycache__/\n*.pyc\n.venv/\n.env\ndist/\n")
    git(folder, "init", "--quiet")
    git(folder, "add", ".")


async def measure(folder: Path, rounds: int) -> dict[str, dict[str, list[float]]]:
    # Here, so that `--help` and the other suites do not load Sayso.
    from sayso import Call, User
    from sayso.toolkits.workspace import workspace_tools

    [grep] = (each for each in workspace_tools(folder) if each.name == "grep")
    call = Call(idempotency_key="", tool_call_id="", thread_id="", user=User(id="bench"))
    samples = {name: {"sayso": [], "git": []} for name in SEARCHES}
    for _ in range(rounds):
        for name, (pattern, ignore_case) in SEARCHES.items():
            started = time.perf_counter()
            theirs = git(folder, "grep", "-nP", *["-i"] * ignore_case, "-e", pattern)
            between = time.perf_counter()
            checked = grep.check({"pattern": pattern, "ignore_case": ignore_case})
            await checked.prepare()  # as the loop does, to see whether the call must ask
            ours = await checked.run(call)
            samples[name]["git"].append(1000 * (between - started))
            samples[name]["sayso"].append(1000 * (time.perf_counter() - between))
            expect(ours == (theirs.strip() or "No matches."), f"{name}: the results differ")
    return samples


async def run(options: Namespace) -> Report:
    files, rounds = (2000, 3) if options.quick else (20_000, 15)
    with TemporaryDirectory(prefix="sayso-bench-") as folder:
        progress(f"grep: writing {files:,} files")
        await asyncio.to_thread(fill, Path(folder), files)
        samples = await measure(Path(folder), rounds)
    lines = [f"| {files:,} files, median of {rounds} | `grep` | `git grep` | Ratio | Target |"]
    lines += ["|---|--:|--:|--:|---|"]
    for name, times in samples.items():
        ours, theirs = median(times["sayso"]), median(times["git"])
        verdict = f"{MOST_TIMES}x: {'met' if ours <= MOST_TIMES * theirs else 'missed'}"
        lines += [
            f"| {name} | {ours:.0f} ms | {theirs:.0f} ms | {ours / theirs:.2f}x | {verdict} |"
        ]
    return Report("\n".join(lines), samples)
