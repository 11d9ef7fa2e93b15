"""A thread's checkpoints: listing them, forking from one, and folding them into the last."""

from typing import cast

from langgraph.checkpoint.base import CheckpointMetadata, CheckpointTuple

from sayso.domain.errors import Conflict, NotFound
from sayso.domain.fields import with_defaults
from sayso.domain.records import Page
from sayso.domain.threads import CheckpointSummary, Fork, Thread, Turn
from sayso.domain.users import User
from sayso.runs.access import require_no_task, thread_for
from sayso.runs.admission import Admission
from sayso.runs.core import Core
from sayso.runs.serving.served import ServedAgent
from sayso.store import audit, results, threads
from sayso.store.checkpointer import address_of, next_nodes
from sayso.store.database import Transaction


class History:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._database = core.storage.database
        self._checkpointer = core.storage.checkpointer

    async def page(
        self, user: User, thread_id: str, *, cursor: str | None, limit: int
    ) -> Page[CheckpointSummary]:
        def read(tx: Transaction) -> list[CheckpointSummary]:
            thread_for(tx, user, thread_id)
            saved = self._checkpointer.skim(tx, thread_id, before=cursor, limit=limit + 1)
            return list(map(_summary, saved))

        found = await self._database.read(read)
        items = found[:limit]
        return Page(items=items, next=items[-1].checkpoint_id if len(found) > limit else None)

    async def fork(self, user: User, thread_id: str, request: Fork) -> Thread:
        """The copy has no approvals, and no rule ever gives it one: each effect asks a person."""
        core = self._core
        source = await self._database.read(lambda tx: thread_for(tx, user, thread_id))
        require_no_task(source, "Fork")
        saved = await self._checkpointer.aget_tuple(address_of(thread_id, request.checkpoint_id))
        if saved is None or request.checkpoint_id == "":
            raise checkpoint_not_found()
        agent, metadata = await self.maker_of(source, saved)
        whole, has_steps_left = await agent.snapshot(saved)
        if await self._checkpointer.aget_tuple(saved.config) is None:
            raise checkpoint_not_found()  # pruned meanwhile, so the snapshot may lack messages
        if has_steps_left:
            agent.check_can_replay(saved)
        context = with_defaults(request.context, agent.context)
        turn = Turn(
            user=user,
            begun_by=source.turn.requested_by if source.turn else source.owner,
            graph_version=metadata.get("graph_version"),
            context=context,
            sealed_secrets=core.vault.seal(request.secrets),
        )
        thread = source.fork(owner=user.id)

        def copy(tx: Transaction, admission: Admission) -> None:
            thread_for(tx, user, thread_id, lock=True)
            threads.add(tx, thread)
            self._checkpointer.put_whole(tx, thread.thread_id, whole, metadata)
            remembers = self._checkpointer.copy_memories(
                tx, thread_id, thread.thread_id, as_of=whole["id"]
            )
            if remembers and has_steps_left:  # it would resume its last call, not start a new one
                raise Conflict(
                    "cannot_replay",
                    "A subgraph has a memory of its own (checkpointer=True), so it cannot go on "
                    "from the middle of a turn. Fork from the end of a turn.",
                )
            results.copy(tx, thread_id, thread.thread_id)
            detail = {"from": thread_id, "checkpoint_id": whole["id"]}
            audit.record(tx, "thread_forked", user.id, thread_id=thread.thread_id, detail=detail)
            if has_steps_left:
                core.roster.version_for_new_turn(tx, source.agent)  # refuses a deleted graph
                admission.start(tx, thread, turn=turn)

        _, admission = await core.worker.admit(copy)
        if admission.started:
            await core.stream(thread, live=admission.live).wait_a_little()
        return thread

    async def prune(self, user: User, thread_id: str) -> None:
        """The state, and whatever waits, stay as they are. Only the earlier checkpoints go."""
        thread = await self._database.read(lambda tx: thread_for(tx, user, thread_id))
        saved = await self._checkpointer.aget_tuple(address_of(thread_id))
        root = None
        if saved:
            agent, metadata = await self.maker_of(thread, saved)
            whole, _ = await agent.snapshot(saved)
            root = whole, metadata

        def fold(tx: Transaction) -> None:
            now = thread_for(tx, user, thread_id, lock=True)
            if "running" in (thread.status, now.status) or now.run_count != thread.run_count:
                raise Conflict("thread_busy", "The thread is running. Prune it when it is at rest.")
            if not threads.mark_pruned(tx, thread_id):
                return
            if root:
                self._checkpointer.drop_ancestors(
                    tx, thread_id, root[0]["id"], inner_too=now.status == "idle"
                )
                self._checkpointer.put_whole(tx, thread_id, *root)
            audit.record(tx, "thread_pruned", user.id, thread_id=thread_id)

        await self._database.write(fold)

    async def maker_of(
        self, thread: Thread, saved: CheckpointTuple
    ) -> tuple[ServedAgent, CheckpointMetadata]:
        """The agent at the version that made a checkpoint, and metadata that names that version."""
        metadata = saved.metadata
        # An update between two turns is written by no run, so it carries no version.
        if metadata.get("source") == "update" and saved.parent_config:
            parent = await self._checkpointer.aget_tuple(saved.parent_config)
            version = parent.metadata.get("graph_version") if parent else None
            metadata = cast("CheckpointMetadata", {"graph_version": version, **metadata})
        agent = await self._core.roster.load(thread.agent, metadata.get("graph_version"))
        return agent.working_on(thread), metadata


def checkpoint_not_found() -> NotFound:
    return NotFound("checkpoint_not_found", "No such checkpoint. The thread's history lists them.")


def _summary(saved: CheckpointTuple) -> CheckpointSummary:
    parent = (saved.parent_config or {}).get("configurable", {})
    return CheckpointSummary.model_validate(
        {
            "checkpoint_id": saved.checkpoint["id"],
            "parent_id": parent.get("checkpoint_id"),
            "created_at": saved.checkpoint["ts"],
            "next": next_nodes(saved.checkpoint),
        }
    )
