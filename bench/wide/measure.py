"""Each function builds up one size on a new server, and times what can depend on it."""

import asyncio
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from bench.databases import SQLITE
from bench.inbox.seed import COMMON, Copy, seed
from bench.peers.exchanges import CYCLE, TURN_CHARACTERS, TURN_TOKENS, approval_cycle, paragraphs
from bench.provider import Provider, scripted_text
from bench.servers.base import Conversation
from bench.servers.instance import Instance, started
from bench.servers.sayso import Sayso
from bench.suite import Json
from bench.wide import calls
from bench.wide.timing import REPEATS, Timings, calls_of, request, timed
from bench.wide.turns import WAYS, turns
from sayso.domain.records import new_id


class _Server(Sayso):
    def __init__(self, app: str = Sayso.app, **env: str) -> None:
        super().__init__(None)
        self.app, self._env = app, env

    def env(self, token: str, database_url: str) -> dict[str, str]:
        return super().env(token, database_url) | self._env


async def long_thread(provider: Provider, size: int) -> Timings:
    async with started(_Server(), provider) as instance:
        thread = await _new_thread(instance)
        for text in islice(_texts(), size):
            await turns(instance, lambda: thread, text)["A turn"]()
        async with instance.http.get(f"/langgraph/threads/{thread}/runs") as response:
            run = (await response.json())[0]["run_id"]
        return await _on_thread(instance, calls.ON_AN_AGENTS_THREAD, thread=thread, run=run)


async def long_thread_of_a_graph(provider: Provider, size: int) -> Timings:
    """Written at once: each of its checkpoints holds all messages, so turns would take GBs."""
    async with started(_Server("langchain_agent"), provider) as instance:
        thread, reply = await _new_thread(instance), ("ai", scripted_text(TURN_TOKENS))
        said = [each for text in islice(_texts(), size) for each in (("human", text), reply)]
        values = {"messages": [{"type": kind, "content": text} for kind, text in said]}
        await request(instance, "POST", f"/langgraph/threads/{thread}/state", {"values": values})
        return await _on_thread(instance, "", thread=thread)


async def _on_thread(instance: Instance, more: str, **names: str) -> Timings:
    talk = turns(instance, lambda: names["thread"], next(_texts()))
    found = await timed(talk | calls_of(instance, calls.ON_ANY_THREAD + more, **names))
    return found | await timed(calls_of(instance, calls.AT_A_THREADS_END, **names), once=True)


async def many_threads(provider: Provider, size: int) -> Timings:
    """Each thread waits for an approval."""
    async with started(_Server(), provider) as instance:
        await instance.conversation().send(CYCLE)
        copies = [
            Copy(new_id(), new_id(), new_id(), f"owner-{number % 1000}", COMMON, False)
            for number in range(size)
        ]
        await asyncio.to_thread(seed, Path(instance.database.url.removeprefix(SQLITE)), copies)
        approval = copies[size // 2].approval_id
        return await timed(calls_of(instance, calls.ACROSS_THREADS, approval=approval))


async def many_records(provider: Provider, size: int) -> Timings:
    async with started(_Server(SAYSO_MAX_CRONS=str(size)), provider) as instance:
        for number, text in enumerate(islice(paragraphs(), size)):
            names: Json = {"number": number, "text": f"flour {text[:200]}"}
            for add in calls_of(instance, calls.ONE_OF_EACH_RECORD, **names).values():
                await add()
        return await timed(calls_of(instance, calls.ACROSS_RECORDS))


async def messages(provider: Provider, size: int) -> Timings:
    """Each on a new thread."""
    text, found = " ".join(islice(paragraphs(), size // TURN_CHARACTERS))[:size], {}
    for suffix, server in _variants(provider).items():
        async with started(server, provider) as instance:
            ids = [await _new_thread(instance) for _ in range(len(WAYS) * (REPEATS + 1))]
            talk = turns(instance, ids.pop, text)
            found |= await timed({f"A turn{suffix}": talk["A turn"]} if suffix else talk)
    return found


async def many_tools(provider: Provider, size: int) -> Timings:
    found: Timings = {}
    for suffix, env in (("", {}), (", Anthropic", _anthropic(provider))):
        server = _Server("many_tools", BENCH_TOOLS=str(size), **env)
        async with started(server, provider) as instance:
            lines, thread = "" if suffix else calls.ACROSS_TOOLS, await _new_thread(instance)
            cycle = {f"An approval cycle{suffix}": lambda: _cycle(instance.conversation())}
            found |= await timed(cycle | calls_of(instance, lines, thread=thread))
    return found


def _variants(provider: Provider) -> dict[str, _Server]:
    return {
        "": _Server(),
        ", Anthropic": _Server(**_anthropic(provider)),
        ", a user's graph": _Server("langchain_agent"),
    }


def _anthropic(provider: Provider) -> dict[str, str]:
    keys = {"ANTHROPIC_API_KEY": "unused", "ANTHROPIC_BASE_URL": provider.url}
    return keys | {"SAYSO_MODEL": "anthropic:claude"}


def _texts() -> Iterator[str]:
    return (each[:TURN_CHARACTERS] for each in paragraphs())


async def _cycle(conversation: Conversation) -> float:
    await approval_cycle(conversation)
    return conversation.seconds_waited * 1e3


async def _new_thread(instance: Instance) -> str:
    return json.loads(await instance.conversation().post("/threads", json={}))["thread_id"]
