"""LangGraph's async checkpointer interface, over the library's saver and our transactions.

Sharing a transaction puts a run's checkpoints behind the same fence as its other writes, and
lets quick steps share a commit. An effect, a pause or an end waits for all that came before it.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from sqlalchemy import text

from sayso.domain.errors import Unavailable
from sayso.domain.records import now
from sayso.store.database import Database, Transaction, Work
from sayso.store.history_cache import Histories, HistoryCache
from sayso.store.serializer import Serializer

LONGEST_WAIT_FOR_CLOCK_SECONDS = 5
REWRITTEN = "sayso_rewritten"
"""In the metadata of a checkpoint whose values or next steps a client has set."""

# A subgraph compiled with checkpointer=True remembers across turns: its namespace has no task id.
_IS_MEMORY = "(checkpoint_ns != '' AND checkpoint_ns NOT LIKE '%:%')"


class Layout(NamedTuple):
    """A library's saver, on a transaction of ours, and its tables beside `checkpoints`."""

    saver: Callable[[Transaction, SerializerProtocol], BaseCheckpointSaver[str]]
    writes: str
    values: str | None = None
    """Where channels' values are, if they are not inside the checkpoints."""


class RunWriter(Protocol):
    async def flush_deferred(self) -> None: ...

    def later(self, work: Work[Any]) -> None: ...

    async def commit(self, work: Work[Any]) -> Any: ...


class _Route(NamedTuple):
    thread_id: str
    writer: RunWriter
    at_once: bool


# Bound to the run's tasks, not its thread: a stalled attempt may wake beside the thread's next run.
_ROUTE: ContextVar[_Route | None] = ContextVar("sayso_checkpoint_route", default=None)


@contextmanager
def writing_through(thread_id: str, writer: RunWriter, *, at_once: bool) -> Generator[None]:
    """`at_once` is for a graph whose steps may have effects that the ledger does not know.

    Each of its checkpoints is then on disk before the next step starts.
    """
    token = _ROUTE.set(_Route(thread_id, writer, at_once))
    try:
        yield
    finally:
        _ROUTE.reset(token)


def _route_for(config: RunnableConfig) -> _Route | None:
    route = _ROUTE.get()
    return (
        route if route and route.thread_id == config.get("configurable", {})["thread_id"] else None
    )


def address_of(
    thread_id: str, checkpoint_id: str | None = None, namespace: str = ""
) -> RunnableConfig:
    place = {"checkpoint_id": checkpoint_id} if checkpoint_id else {}
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": namespace, **place}}


def next_nodes(checkpoint: Checkpoint) -> list[str]:
    values = checkpoint["channel_values"]
    triggered = [
        name.removeprefix("branch:to:") for name in values if name.startswith("branch:to:")
    ]
    sent = [each.node for each in values.get("__pregel_tasks") or ()]
    return ["__start__"] if "__start__" in values else triggered + sent


class Checkpointer(BaseCheckpointSaver[str]):
    def __init__(self, database: Database, layout: Layout) -> None:
        serializer = Serializer()
        super().__init__(serde=serializer)
        self.serializer = serializer
        self._database = database
        self._layout = layout
        self._histories = HistoryCache(serializer)

    def remove_thread(self, tx: Transaction, thread_id: str) -> None:
        self._saver(tx).delete_thread(thread_id)
        self._histories.forget(thread_id)

    def put_whole(
        self,
        tx: Transaction,
        thread_id: str,
        whole: Checkpoint,
        metadata: CheckpointMetadata,
        *,
        parent_id: str | None = None,
    ) -> None:
        """Store a checkpoint that holds all of its values, and so needs no ancestors."""
        address = address_of(thread_id, parent_id)
        self._saver(tx).put(address, whole, metadata, whole["channel_versions"])

    def latest_id(self, tx: Transaction, thread_id: str) -> str | None:
        query = "SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = :thread"
        return tx.scalar(text(f"{query} AND checkpoint_ns = ''"), {"thread": thread_id})

    def skim(
        self, tx: Transaction, thread_id: str, *, before: str | None, limit: int
    ) -> Iterator[CheckpointTuple]:
        """Newest first, without their messages, of which each may hold thousands."""
        saver = self._layout.saver(tx, self.serializer.skimming())
        end = address_of(thread_id, before) if before else None
        return saver.list(address_of(thread_id), before=end, limit=limit)

    def has_memories(self, tx: Transaction, thread_id: str) -> bool:
        query = text(
            f"SELECT 1 FROM checkpoints WHERE thread_id = :thread AND {_IS_MEMORY} LIMIT 1"
        )
        return tx.execute(query, {"thread": thread_id}).first() is not None

    def drop_ancestors(
        self, tx: Transaction, thread_id: str, kept_id: str, *, inner_too: bool
    ) -> None:
        """Follow it with `put_whole`. Inner graphs keep theirs unless the turn is over."""
        which = f"thread_id = :thread AND (checkpoint_ns = '' OR :inner_too) AND NOT {_IS_MEMORY}"
        values = {"thread": thread_id, "kept": kept_id, "inner_too": inner_too}
        for table, condition in self._tables(writes="checkpoint_id != :kept"):
            tx.execute(text(f"DELETE FROM {table} WHERE {which} AND {condition}"), values)
        self._histories.forget(thread_id)

    def copy_memories(self, tx: Transaction, source: str, target: str, *, as_of: str) -> bool:
        """Whether any subgraph had a memory by that checkpoint. Ids are ordered by time."""
        which, by_then = f"thread_id = :source AND {_IS_MEMORY}", "checkpoint_id < :as_of"
        values = {"source": source, "target": target, "as_of": as_of}
        any_memory = text(f"SELECT 1 FROM checkpoints WHERE {which} AND {by_then} LIMIT 1")
        if not tx.execute(any_memory, values).first():
            return False
        for table, condition in self._tables(checkpoints=by_then, writes=by_then):
            with tx.execute(text(f"SELECT * FROM {table} LIMIT 0")) as empty:
                columns = ", ".join(sorted(set(empty.keys()) - {"thread_id"}))
            rows = f"SELECT :target, {columns} FROM {table} WHERE {which} AND {condition}"
            tx.execute(text(f"INSERT INTO {table} (thread_id, {columns}) {rows}"), values)
        return True

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        if route := _route_for(config):
            await route.writer.flush_deferred()
        found = await self._database.read(lambda tx: self._saver(tx).get_tuple(config))
        if route and found:
            await _wait_for_the_clock(found.checkpoint)
        return found

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,  # noqa: A002
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        # Read whole, so that a slow consumer holds no connection.
        for found in await self._database.read(
            lambda tx: list(self._saver(tx).list(config, filter=filter, before=before, limit=limit))
        ):
            yield found

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Histories:
        return await self._database.read(
            lambda tx: self._histories.read(self._saver(tx), config, channels)
        )

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        given = config.get("configurable", {})
        place = {"thread_id": given["thread_id"], "checkpoint_ns": given["checkpoint_ns"]}
        # The savers would store all else that is configurable, and some of it may be secret.
        bare: RunnableConfig = {
            "configurable": place | {"checkpoint_id": given.get("checkpoint_id")},
            "metadata": {
                key: each for key, each in config.get("metadata", {}).items() if key not in given
            },
        }
        await self._write(
            config,
            lambda tx: self._saver(tx).put(bare, checkpoint, metadata, new_versions),
            ends_step=True,
        )
        return {"configurable": place | {"checkpoint_id": checkpoint["id"]}}

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        await self._write(
            config, lambda tx: self._saver(tx).put_writes(config, writes, task_id, task_path)
        )

    async def adelete_thread(self, thread_id: str) -> None:
        await self._database.write(lambda tx: self.remove_thread(tx, thread_id))

    def get_next_version(self, current: str | None, channel: None) -> str:
        """Ordered, and distinct between forks, like the library's, at a third of the length."""
        number = int(current.partition(".")[0]) if current else 0
        return f"{number + 1:010}.{secrets.token_hex(4)}"

    async def _write(
        self, config: RunnableConfig, work: Work[Any], *, ends_step: bool = False
    ) -> None:
        if (route := _route_for(config)) is None:
            await self._database.write(work)
        elif route.at_once and ends_step:
            await route.writer.commit(work)
        else:
            route.writer.later(work)

    def _tables(self, *, checkpoints: str = "true", writes: str) -> list[tuple[str, str]]:
        """Each with a condition on its rows."""
        layout = self._layout
        tables = [("checkpoints", checkpoints), (layout.writes, writes)]
        return [*tables, (layout.values, "true")] if layout.values else tables

    def _saver(self, tx: Transaction) -> BaseCheckpointSaver[str]:
        if "saver" not in tx.info:
            tx.info["saver"] = self._layout.saver(tx, self.serde)
        return tx.info["saver"]


async def _wait_for_the_clock(latest: Checkpoint) -> None:
    """Ids are ordered by time, so the next must not be made at a time before this one's."""
    behind = (datetime.fromisoformat(latest["ts"]) - now()).total_seconds()
    if behind > LONGEST_WAIT_FOR_CLOCK_SECONDS:
        raise Unavailable(
            "clock_behind",
            f"This machine's clock is {behind:.0f} s behind the one that last wrote the thread.",
        )
    if behind > 0:
        await asyncio.sleep(behind)
