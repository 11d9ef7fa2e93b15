"""How long `POST /graphs/compile` takes, and what it does to a stream beside it."""

import asyncio
import gc
import sys
import time
from argparse import ArgumentParser, Namespace
from itertools import pairwise
from statistics import median, quantiles

import aiohttp

from bench.compiler.shapes import SHAPES, chain
from bench.provider import mock_provider, script
from bench.servers.instance import started
from bench.servers.sayso import Sayso
from bench.suite import Json, Report, expect, progress

SIZES = (1000, 2000)
FLOOR_MS = 300
TOKEN_GAP_MS = 20


def add_options(parser: ArgumentParser) -> None:
    """It has none of its own."""


async def run(options: Namespace) -> Report:
    rounds = 1 if options.quick else 7
    lines = [
        "| Shape | 1,000 nodes | 2,000 nodes | LangGraph's `compile()`, 1,000 | Target |",
        "|---|--:|--:|--:|---|",
    ]
    data: Json = {}
    async with mock_provider() as provider, started(Sayso(sys.executable), provider) as server:
        await _compile(server.http, chain(3))
        for name, shape in SHAPES.items():
            progress(f"compiler: {name}")
            small, large = [
                median([await _compile(server.http, shape(size)) for _ in range(rounds)])
                for size in SIZES
            ]
            theirs = median(_langgraph_ms(shape(SIZES[0])) for _ in range(rounds))
            limit = max(FLOOR_MS, 2 * theirs)
            verdict = f"{limit:.0f} ms: {'met' if small <= limit else 'missed'}"
            lines.append(
                f"| {name} | {small:.0f} ms | {large:.0f} ms | {theirs:.0f} ms | {verdict} |"
            )
            data[name] = {"sayso_ms": [small, large], "langgraph_ms": theirs}

        lines += [
            "",
            f"| Gap between tokens {TOKEN_GAP_MS} ms apart | Median | 99th percentile | Longest |",
        ]
        lines += ["|---|--:|--:|--:|"]
        for name, is_busy in (
            ("Alone", False),
            ("While compiling 1,000 nodes without a break", True),
        ):
            gaps = data[name] = await _token_gaps(
                server.http, 50 if options.quick else 500, is_busy
            )
            figures = (median(gaps), quantiles(gaps, n=100, method="inclusive")[-1], max(gaps))
            lines.append(f"| {name} | {' | '.join(f'{each:.0f} ms' for each in figures)} |")
    return Report("\n".join(lines), data)


async def _compile(http: aiohttp.ClientSession, source: Json | str) -> float:
    begun = time.perf_counter()
    async with http.post(
        "/graphs/compile", json={"source": source, "mock": isinstance(source, str)}
    ) as response:
        body = await response.read()
    expect(response.status == 200 and b"add_node" in body, f"sayso answered {body[:300]!r}")
    return (time.perf_counter() - begun) * 1000


def _langgraph_ms(source: Json | str) -> float:
    from sayso.graphs import compile_graph
    from sayso.graphs.nodes import Workflow

    workflow = compile_graph(source, mock=True).agent()
    assert isinstance(workflow, Workflow)
    gc.collect()
    begun = time.perf_counter()
    workflow.builder.compile()
    return (time.perf_counter() - begun) * 1000


async def _token_gaps(http: aiohttp.ClientSession, tokens: int, is_busy: bool) -> list[float]:
    source = chain(SIZES[0])

    async def keep_compiling() -> None:
        while is_busy:
            await _compile(http, source)

    async with http.post("/threads") as created:
        path = f"/threads/{(await created.json())['thread_id']}/messages"
    load = asyncio.create_task(keep_compiling())
    async with http.post(
        path, json={"content": script({"tokens": tokens, "gap_ms": TOKEN_GAP_MS})}
    ) as stream:
        arrivals = [
            time.perf_counter() async for line in stream.content if line == b"event: token\n"
        ]
    is_busy = False
    await load
    expect(len(arrivals) > tokens / 4, "sayso sent the tokens in a few lumps")
    return [(later - earlier) * 1000 for earlier, later in pairwise(arrivals)]
