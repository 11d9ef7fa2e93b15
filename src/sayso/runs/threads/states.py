"""A thread's state at any of its checkpoints, as its graph sees it."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from langgraph.types import StateSnapshot

from sayso.agent.transcript import read_channels, transcript_entry
from sayso.domain.approvals import Approval
from sayso.domain.errors import Conflict, InvalidInput
from sayso.domain.service import ModelRequest
from sayso.domain.text import JsonObject
from sayso.domain.threads import Run, Thread
from sayso.domain.users import User
from sayso.graphs.nodes.state import fields_of
from sayso.runs.access import owner_filter, thread_for
from sayso.runs.core import Core
from sayso.runs.serving.inspection import read_situation, request_in
from sayso.runs.serving.served import ServedAgent
from sayso.runs.threads.history import History, checkpoint_not_found
from sayso.store import ledger, runs, thread_search
from sayso.store.checkpointer import address_of
from sayso.store.database import Transaction
from sayso.store.thread_search import ThreadSearch as ThreadSearch

_UUID_EPOCH = datetime(1582, 10, 15, tzinfo=UTC)


class Standing(NamedTuple):
    """A thread that its caller may read, and what it waits for."""

    thread: Thread
    pending: list[Approval]


def standing_of(tx: Transaction, thread: Thread) -> Standing:
    waits = thread.status == "awaiting_approval"
    return Standing(thread, ledger.pending(tx, thread.thread_id) if waits else [])


class States:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._database = core.storage.database
        self._checkpointer = core.storage.checkpointer

    async def standing(self, user: User, thread_id: str) -> Standing:
        return await self._database.read(
            lambda tx: standing_of(tx, thread_for(tx, user, thread_id))
        )

    async def model_request(self, user: User, thread_id: str) -> ModelRequest:
        """What led to the latest reply, composed again."""
        core, (thread, _) = self._core, await self.standing(user, thread_id)
        user.require_admin("read a model request, which holds the prompt")
        version = await self._database.read(
            lambda tx: core.roster.version_for_new_turn(tx, thread.agent)
        )
        agent = (await core.roster.load(thread.agent, version)).working_on(thread)
        if agent.speak is None:
            raise Conflict(
                "not_an_agent", f"{agent.name} is a graph, whose nodes make their own requests."
            )
        situation = await read_situation(thread, agent, user)
        if situation.messages and situation.messages[-1].type == "ai":
            situation = replace(situation, messages=situation.messages[:-1])
        request = await request_in(situation, agent.speak)
        entries = list(map(transcript_entry, request.messages(situation.messages, situation.view)))
        return ModelRequest(
            model=str(request.model.name), messages=entries, tools=list(request.model.tools)
        )

    async def search(
        self, user: User, search: ThreadSearch, *, offset: int, limit: int
    ) -> list[Standing]:
        def read(tx: Transaction) -> list[Standing]:
            found = thread_search.find(tx, owner_filter(user), search, offset=offset, limit=limit)
            return [standing_of(tx, thread) for thread in found]

        return await self._database.read(read)

    async def count(self, user: User, search: ThreadSearch) -> int:
        return await self._database.read(
            lambda tx: thread_search.count(tx, owner_filter(user), search)
        )

    async def values(self, thread: Thread) -> Any:
        """The latest. They outlive the thread's agent."""
        if thread.agent in self._core.roster and (agent := await self._agent(thread)):
            return agent.shown((await agent.graph.aget_state(address_of(thread.thread_id))).values)
        return fields_of(await read_channels(self._checkpointer, thread.thread_id))

    async def output(self, user: User, thread_id: str, run_id: str | None) -> Any:
        """As the run left it: a message that waited behind it may have begun its turn."""

        def read(tx: Transaction) -> tuple[Thread, Run | None]:
            thread = thread_for(tx, user, thread_id)
            return thread, runs.find(tx, thread_id, run_id) if run_id else None

        thread, run = await self._database.read(read)
        if thread.agent not in self._core.roster or not (agent := await self._agent(thread)):
            return await self.values(thread)
        address = address_of(thread_id)
        if run and run.ended_at and run.number < thread.run_count:
            end = address_of(thread_id, _first_id_at(run.ended_at))
            async for saved in self._checkpointer.alist(address, before=end, limit=1):
                address = saved.config
        return agent.output((await agent.graph.aget_state(address)).values)

    async def latest_id(self, thread: Thread) -> str | None:
        return await self._database.read(
            partial(self._checkpointer.latest_id, thread_id=thread.thread_id)
        )

    async def at(
        self,
        thread: Thread,
        checkpoint_id: str | None = None,
        *,
        namespace: str = "",
        subgraphs: bool = False,
    ) -> StateSnapshot | None:
        """None before the thread's first checkpoint."""
        address, state = address_of(thread.thread_id, checkpoint_id, namespace), None
        if agent := await self._agent(thread):
            try:
                state = await agent.graph.aget_state(address, subgraphs=subgraphs)
            except ValueError:
                raise _no_such_subgraph() from None
        if agent and state and state.created_at:
            return _as_shown(agent, state)
        if checkpoint_id:
            raise checkpoint_not_found()
        return None

    async def history(
        self,
        thread: Thread,
        *,
        checkpoint_id: str | None,
        namespace: str,
        before: str | None,
        metadata: JsonObject,
        limit: int,
    ) -> list[StateSnapshot]:
        """Newest first."""
        if (agent := await self._agent(thread)) is None:
            return []
        graph, address = agent.graph, address_of(thread.thread_id, checkpoint_id, namespace)
        which: JsonObject = {
            "filter": metadata or None,
            "before": address_of(thread.thread_id, before) if before else None,
            "limit": limit,
        }
        try:
            if agent.delta_channels:  # oldest first, each follows in one step from the one before
                found = [each.config async for each in self._checkpointer.alist(address, **which)]
                states = [await graph.aget_state(each) for each in reversed(found)][::-1]
            else:
                states = [each async for each in graph.aget_state_history(address, **which)]
        except ValueError:
            raise _no_such_subgraph() from None
        return [_as_shown(agent, each) for each in states]

    async def was_decided_since(self, thread: Thread, moment: datetime) -> bool:
        """Whether a person has been asked anything since then, apart from what waits."""
        made = await self._database.read(lambda tx: ledger.made_since(tx, thread.thread_id, moment))
        return any(each.status != "pending" and not each.rule for each in made)

    async def sole_approval(self, thread: Thread) -> str | None:
        """The id of the thread's one and only approval, for which no other can be mistaken."""
        found = await self._database.read(partial(ledger.first_two, thread_id=thread.thread_id))
        return found[0].approval_id if len(found) == 1 else None

    async def _agent(self, thread: Thread) -> ServedAgent | None:
        roster = self._core.roster
        if thread.agent in roster and thread.agent not in roster.file_versions:
            return (await roster.load(thread.agent, None)).working_on(thread)
        saved = await self._checkpointer.aget_tuple(address_of(thread.thread_id))
        return (await History(self._core).maker_of(thread, saved))[0] if saved else None


def _first_id_at(moment: datetime) -> str:
    """A checkpoint's id is a UUID of version 6: it begins with its time, in units of 100 ns."""
    ticks = f"{(moment - _UUID_EPOCH) // timedelta(microseconds=1) * 10:015x}"
    return f"{ticks[:8]}-{ticks[8:12]}-6{ticks[12:]}"


def _as_shown(agent: ServedAgent, state: StateSnapshot) -> StateSnapshot:
    tasks = tuple(
        task._replace(
            result=agent.shown(task.result),
            state=_as_shown(agent, task.state)
            if isinstance(task.state, StateSnapshot)
            else task.state,
        )
        for task in state.tasks
    )
    return state._replace(values=agent.shown(state.values), tasks=tasks)


def _no_such_subgraph() -> InvalidInput:
    return InvalidInput("invalid_request", "`checkpoint_ns` names no subgraph that can be read.")
