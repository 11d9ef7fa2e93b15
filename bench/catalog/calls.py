"""One call on a bare kept session and one through our tool, in turns, so both see the same load."""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langchain_mcp_adapters.sessions import create_session

from bench.process import HOST, free_port, serving
from bench.suite import BenchError, expect
from sayso import Call, Settings
from sayso.catalog.opening import open_catalog
from sayso.domain.users import ADMIN
from sayso.logs import configure_logging
from sayso.tools.invoke import invoke

ECHO = str(Path(__file__).with_name("echo.py"))
ARGS = {"text": "ab", "times": 2}
WARM_UP = 20

Samples = dict[str, list[float]]


async def time_calls(rounds: int) -> dict[str, Samples]:
    configure_logging("warning")
    port = free_port()
    url = f"http://{HOST}:{port}"
    stdio = {"transport": "stdio", "command": sys.executable, "args": [ECHO]}
    http = {"transport": "streamable_http", "url": f"{url}/mcp"}
    async with serving("echo", [sys.executable, ECHO, str(port)], {}, f"{url}/ready"):
        return {"stdio": await _compare(stdio, rounds), "HTTP": await _compare(http, rounds)}


async def _compare(connection: Any, rounds: int) -> Samples:
    call = Call(idempotency_key="key", tool_call_id="id", thread_id="thread", user=ADMIN)
    samples: Samples = {"bare": [], "sayso": []}
    with TemporaryDirectory() as folder:
        path = Path(folder, "mcp_servers.json")
        path.write_text(json.dumps({"s": connection}))  # noqa: ASYNC240
        async with (
            open_catalog(Settings(mcp_servers=path)) as catalog,
            create_session(connection) as bare,
        ):
            await bare.initialize()
            if (tool := catalog.get("s__echo")) is None:
                raise BenchError(str(catalog.why_unavailable("s__echo")))

            async def through_bare() -> bool:
                return not (await bare.call_tool("echo", ARGS)).isError

            async def through_sayso() -> bool:
                attempt = await invoke(tool.check(ARGS), call, seconds=30)
                return (attempt.status, attempt.text) == ("succeeded", "abab")

            ways = [("bare", through_bare), ("sayso", through_sayso)]
            for _ in range(WARM_UP + rounds):
                ways.reverse()
                for name, way in ways:
                    started = time.perf_counter()
                    expect(await way(), f"a call failed ({name})")
                    samples[name].append((time.perf_counter() - started) * 1000)
    return {name: times[WARM_UP:] for name, times in samples.items()}
