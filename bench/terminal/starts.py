"""From the start of a command to its exit, beside `langstage-cli --help`."""

import asyncio
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.environments import package_version, peer_python
from bench.process import environment
from bench.servers.instance import Instance
from bench.suite import Report, expect, progress

PEER = "langstage-cli"
TARGET = 4


async def measure(server: Instance, *, rounds: int) -> Report:
    python = peer_python(PEER, (3, 11), None)
    sayso, remote = str(Path(sys.executable).with_name("sayso")), ["--server", server.url]
    peer = f"`{PEER} --help` ({package_version(python, PEER)})"
    commands = {
        peer: [str(Path(python).with_name(PEER)), "--help"],
        "`sayso --help`": [sayso, "--help"],
        "`sayso run --server`, a whole turn": [sayso, "run", "Hello.", *remote],
        "`sayso approvals list --server`": [sayso, "approvals", "list", *remote],
        "`sayso threads --server`": [sayso, "threads", *remote],
    }
    samples: dict[str, list[float]] = {name: [] for name in commands}
    progress("terminal: starts")
    with TemporaryDirectory() as home:
        env = environment(home, SAYSO_TOKEN=server.token)
        for _ in range(rounds + 1):  # in turns, so that a busy moment hits all alike
            for name, command in commands.items():
                samples[name].append(await milliseconds_of(command, home, env))
    medians = {name: median(times[1:]) for name, times in samples.items()}
    theirs = medians.pop(peer)
    lines = [f"| Command | Median | Faster by | Target: {TARGET}x |", "|---|--:|--:|---|"]
    lines += [f"| {peer} | {theirs:.0f} ms | | |"]
    for name, ours in medians.items():
        verdict = "met" if theirs / ours >= TARGET else "missed"
        lines.append(f"| {name} | {ours:.0f} ms | {theirs / ours:.1f}x | {verdict} |")
    return Report("\n".join(lines), samples)


async def milliseconds_of(command: list[str], home: str, env: dict[str, str]) -> float:
    begun = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=home,
        env=env,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    printed, _ = await process.communicate()
    expect(process.returncode == 0, f"`{' '.join(command)}` failed: {printed.decode()[-500:]}")
    return (time.perf_counter() - begun) * 1000
