"""`sayso chat --resume` in a pseudo-terminal, on a short thread and on a long one."""

import asyncio
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

import pexpect

from bench.process import environment
from bench.provider import script
from bench.servers.instance import Instance
from bench.suite import BenchError, Report, expect, progress

FLAT = 1.5


async def measure(server: Instance, *, quick: bool) -> Report:
    url, token = server.url, server.token
    sizes = (20, 200 if quick else 2000)
    progress("terminal: threads")
    threads = {size: await _thread_of(server, size) for size in sizes}
    samples: dict[int, list[float]] = {size: [] for size in sizes}
    for _ in range(2 if quick else 7):
        for size, thread_id in threads.items():
            samples[size].append(await asyncio.to_thread(_until_prompt, url, token, thread_id))
    short, long = (median(samples[size]) for size in sizes)
    verdict = f"{long / short:.2f}x: {'met' if long <= FLAT * short else 'missed'}"
    lines = [
        f"| Resuming | {sizes[0]} messages | {sizes[1]:,} messages | Target: at most {FLAT}x |",
        "|---|--:|--:|---|",
        f"| `sayso chat --server`, up to its prompt | {short:.0f} ms | {long:.0f} ms | {verdict} |",
    ]
    return Report("\n".join(lines), {str(size): times for size, times in samples.items()})


async def _thread_of(server: Instance, messages: int) -> str:
    async with server.http.post("/threads") as created:
        thread_id = (await created.json())["thread_id"]
    path, state = f"/threads/{thread_id}/messages", {}
    body, headers = {"content": script({"tokens": 30})}, {"Accept": "application/json"}
    for _ in range(messages // 2):
        async with server.http.post(path, json=body, headers=headers) as response:
            state = await response.json()
    expect(state.get("message_count") == messages, f"sayso answered {str(state)[:300]}")
    return thread_id


def _until_prompt(url: str, token: str, thread_id: str) -> float:
    arguments = ["-m", "sayso", "chat", "--server", url, "--resume", thread_id]
    with TemporaryDirectory() as home:
        env = environment(home, SAYSO_TOKEN=token, TERM="xterm-256color")
        begun = time.perf_counter()
        with pexpect.spawn(sys.executable, arguments, cwd=home, env=env) as terminal:
            try:
                terminal.expect_exact("w29")
                terminal.expect_exact("Shift+Tab")
            except (pexpect.EOF, pexpect.TIMEOUT):
                raise BenchError(f"sayso chat showed no prompt: {terminal.before!r}") from None
            return (time.perf_counter() - begun) * 1000
