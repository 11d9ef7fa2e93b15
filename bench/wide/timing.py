"""A line of `calls` becomes a request or a command, which is checked and timed."""

import json
import sys
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from statistics import median
from string import Template

from bench.databases import SQLITE
from bench.process import environment
from bench.servers.instance import Instance
from bench.suite import Json, expect, progress
from bench.terminal.starts import milliseconds_of

REPEATS, ENOUGH_MS = 7, 1500
HEADERS = {"A2A-Version": "1.0"}
RPC_PATHS = {"A2A": "/a2a/shop", "MCP": "/mcp"}

Timings = dict[str, float]
Call = Callable[[], Awaitable[float]]
"""It gives the milliseconds that it took."""


async def request(
    instance: Instance, method: str, path: str, body: Json | None = None, *, holds: bytes = b""
) -> float:
    data, began = None if body is None else json.dumps(body), time.perf_counter()
    async with instance.http.request(method, path, data=data, headers=HEADERS) as response:
        answer = await response.read()
    waited = (time.perf_counter() - began) * 1e3
    is_sound = holds in answer[-2000:] and b'"error":{' not in answer[:50]
    expect(response.ok and is_sound, f"{method} {path} gave {response.status}: {answer[-300:]!r}")
    return waited


def rpc(protocol: str, method: str, params: Json) -> tuple[str, Json]:
    return RPC_PATHS[protocol], {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def call_of(instance: Instance, line: str, **names: object) -> Call:
    """A command, a slash command, a method of A2A or MCP, or a request. JSON may follow."""
    filled = Template(line).substitute(names, server=f"--server {instance.url}")
    first, *rest = filled.split()
    if first == "sayso":
        return lambda: _command(instance, rest)
    if not rest:
        path, message = f"/threads/{names['thread']}/messages", {"content": first}
        return lambda: request(instance, "POST", path, message, holds=b"event: done")
    body = json.loads(" ".join(rest[1:]) or "null")
    if first in RPC_PATHS:
        return lambda: request(instance, "POST", *rpc(first, rest[0], body or {}))
    return lambda: request(instance, first, rest[0], body)


def calls_of(instance: Instance, lines: str, **names: object) -> dict[str, Call]:
    return {f"`{line}`": call_of(instance, line, **names) for line in lines.splitlines() if line}


async def timed(calls: Mapping[str, Call], *, once: bool = False) -> Timings:
    """Unless there is only one, the first of each is not counted."""
    timings: Timings = {}
    for name, call in calls.items():
        waits = [await call()]
        while not once and len(waits) <= REPEATS and sum(waits) < ENOUGH_MS:
            waits.append(await call())
        timings[name] = median(waits[1:] or waits)
        progress(f"{name}: {timings[name]:.1f} ms")
    return timings


async def _command(instance: Instance, words: list[str]) -> float:
    """In the database's folder, which is removed afterwards."""
    home = str(Path(instance.database.url.removeprefix(SQLITE)).parent)
    env = environment(home, SAYSO_TOKEN=instance.token, SAYSO_DATABASE_URL=instance.database.url)
    return await milliseconds_of([sys.executable, "-m", "sayso", *words], home, env)
