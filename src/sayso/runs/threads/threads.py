"""Making, reading and deleting threads."""

import asyncio
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime

from langchain_core.messages import AnyMessage
from pydantic_core import to_json

from sayso.agent.transcript import transcript_entry
from sayso.approvals.decisions import cancel_unstarted, give_up_on_running, require_none_unknown
from sayso.domain.approvals import Approval
from sayso.domain.errors import Conflict, InvalidInput, SaysoError, TooLarge, Unavailable
from sayso.domain.events import Frame
from sayso.domain.records import Page, new_id, now
from sayso.domain.text import JsonObject
from sayso.domain.threads import (
    Message,
    Mode,
    NewThread,
    ResultPage,
    Run,
    RunSummary,
    Thread,
    ThreadChange,
    ThreadState,
)
from sayso.domain.users import User
from sayso.runs.access import agent_for, owner_filter, require_no_task, thread_for
from sayso.runs.core import Core
from sayso.runs.serving.served import read_stored_state
from sayso.runs.stream import Stream
from sayso.store import audit, crons, event_log, ledger, results, runs, spending, threads
from sayso.store.database import Transaction, lock

_CHOSEN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}")


class Threads:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._database = core.storage.database

    async def create(self, user: User, request: NewThread) -> Thread:
        def add(tx: Transaction) -> Thread:
            name = self._core.roster.name_for_new_thread(tx, request.agent, user)
            thread = Thread(
                agent=name, owner=user.id, metadata=request.metadata, title=request.title
            )
            threads.add(tx, thread)
            return _set_mode(tx, user, thread, request.mode)

        return await self._database.write(add)

    async def ensure(
        self,
        user: User,
        thread_id: str | None,
        *,
        agent: str | None,
        metadata: JsonObject | None = None,
        expires_at: datetime | None = None,
    ) -> tuple[Thread, bool]:
        """The thread of an id that its client chose, and whether it is new.

        A new one without an `agent` gets that of its first message.
        """
        if thread_id is not None and not _CHOSEN_ID.fullmatch(thread_id):
            raise InvalidInput(
                "invalid_request",
                "A thread's id has up to 128 letters, digits and `_ - . :`. Use a UUID.",
            )

        def find(tx: Transaction, *, lock: bool = False) -> tuple[Thread, bool] | None:
            if not (thread_id and threads.get(tx, thread_id, lock=lock)):
                return None
            thread = thread_for(tx, user, thread_id)
            agent_for(tx, self._core.roster, thread, agent)
            return thread, False

        def add(tx: Transaction) -> tuple[Thread, bool]:
            if thread_id:
                lock(tx, f"thread {thread_id}")
            if found := find(tx, lock=True):
                if _is_untouched(found[0]):  # so that a refusal of its maker does not remove it
                    threads.change(tx, found[0].thread_id)
                    return thread_for(tx, user, found[0].thread_id), False
                return found
            if thread_id:
                threads.disown_forks(tx, thread_id)
            thread = Thread(
                thread_id=thread_id or new_id(),
                agent=self._core.roster.name_for_new_thread(tx, agent) if agent else "",
                owner=user.id,
                metadata=metadata or {},
                expires_at=expires_at,
                created_at=(moment := now()),
                updated_at=moment,
            )
            threads.add(tx, thread)
            return thread, True

        known = await self._database.read(find) if thread_id else None
        return known if known and not _is_untouched(known[0]) else await self._database.write(add)

    @asynccontextmanager
    async def for_request(
        self, user: User, thread_id: str | None, *, agent: str, expires_at: datetime | None = None
    ) -> AsyncGenerator[tuple[Thread, bool]]:
        """As `ensure`, but a thread that was made for a request goes if that is refused."""
        thread, is_new = await self.ensure(user, thread_id, agent=agent, expires_at=expires_at)

        def remove_if_unused(tx: Transaction) -> None:
            found = threads.get(tx, thread.thread_id, lock=True)
            is_unused = found and found.created_at == thread.created_at and _is_untouched(found)
            if is_unused and not list(crons.heads(tx, thread_id=thread.thread_id)):
                threads.remove(tx, thread.thread_id)

        try:
            yield thread, is_new
        except SaysoError:
            if is_new:
                with suppress(Unavailable):  # the refusal says more
                    await self._database.write(remove_if_unused)
            raise

    async def expire(self, user: User, thread_id: str, *, at: datetime | None) -> None:
        def apply(tx: Transaction) -> None:
            require_no_task(thread_for(tx, user, thread_id, lock=True), "Set the expiry of")
            threads.change(tx, thread_id, expires_at=at)

        await self._database.write(apply)

    async def change(self, user: User, thread_id: str, request: ThreadChange) -> Thread:
        def apply(tx: Transaction) -> Thread:
            thread = thread_for(tx, user, thread_id, lock=True)
            given = request.metadata or {}
            merged = {
                key: value
                for key, value in (thread.metadata | given).items()
                if given.get(key, key) is not None
            }
            if len(to_json(merged)) > (limit := self._core.settings.max_body_bytes):
                raise TooLarge("body_too_large", f"A thread's metadata may have {limit} bytes.")
            title = request.title if "title" in request.model_fields_set else thread.title
            threads.change(tx, thread_id, title=title, metadata=merged)
            _set_mode(tx, user, thread, request.mode or thread.mode)
            return thread_for(tx, user, thread_id)

        return await self._database.write(apply)

    async def page(
        self, user: User, *, cursor: str | None, limit: int, **filters: str | None
    ) -> Page[Thread]:
        owner = owner_filter(user)
        return await self._database.read(
            lambda tx: threads.page(tx, owner=owner, cursor=cursor, limit=limit, **filters)
        )

    async def runs(
        self, user: User, thread_id: str, *, before: int | None, limit: int
    ) -> Page[RunSummary]:
        await self.get(user, thread_id)
        return await self._database.read(
            lambda tx: runs.page(tx, thread_id, before=before, limit=limit)
        )

    async def get(self, user: User, thread_id: str) -> Thread:
        return await self._database.read(lambda tx: thread_for(tx, user, thread_id))

    async def state(self, user: User, thread_id: str) -> ThreadState:
        def read(tx: Transaction) -> tuple[Thread, list[Approval]]:
            return thread_for(tx, user, thread_id), ledger.pending(tx, thread_id)

        thread, pending = await self._database.read(read)
        messages, values = await self._read_state(thread)
        return ThreadState(
            **vars(thread),
            awaiting_approval=thread.status == "awaiting_approval",
            pending=pending,
            message_count=len(messages),
            last_message=transcript_entry(messages[-1]) if messages else None,
            values=values,
        )

    async def conversation(
        self, user: User, thread_id: str
    ) -> tuple[Sequence[AnyMessage], JsonObject]:
        """All its messages as they are stored, and the other fields of its state."""
        return await self._read_state(await self.get(user, thread_id))

    async def transcript(
        self, user: User, thread_id: str, *, cursor: str | None, limit: int
    ) -> Page[Message]:
        if cursor is not None and not (cursor.isdecimal() and len(cursor) < 12):
            raise InvalidInput("invalid_request", "`cursor` must be the `next` of an earlier page.")
        messages, _ = await self._read_state(await self.get(user, thread_id))
        start = int(cursor or 0)
        end = start + limit
        items = [transcript_entry(message) for message in messages[start:end]]
        return Page(items=items, next=str(end) if end < len(messages) else None)

    async def events(self, user: User, thread_id: str, *, after: int) -> Stream:
        def read(tx: Transaction) -> tuple[Thread, list[Frame]]:
            return thread_for(tx, user, thread_id), event_log.read(tx, thread_id, after=after)

        thread, head = await self._database.read(read)
        return self._core.stream(thread, after=after, head=head, until_rest=True)

    async def result(self, user: User, thread_id: str, result_id: str, *, page: int) -> ResultPage:
        await self.get(user, thread_id)
        return await self._database.read(lambda tx: results.read(tx, thread_id, result_id, page))

    async def delete(
        self,
        user: User,
        thread_id: str,
        *,
        if_older_than: datetime | None = None,
        if_never_run: bool = False,
    ) -> None:
        """With its background tasks. Those that are running are cancelled first."""
        core = self._core

        def family(tx: Transaction) -> list[Thread]:
            thread = thread_for(tx, user, thread_id, lock=True)
            require_no_task(thread, "Delete")
            found = [thread, *threads.tasks_of(tx, thread, lock=True)]
            is_in_use = if_older_than and any(each.updated_at >= if_older_than for each in found)
            if is_in_use or (if_never_run and thread.run_count) or _running(tx, thread):
                raise Conflict(
                    "thread_busy",
                    "The thread is running. Cancel it with `?backlog=drop`, then delete it.",
                )
            return found

        def remove_or_stop(tx: Transaction) -> list[Thread]:
            found = family(tx)
            busy = [(each, run) for each in found[1:] if (run := _running(tx, each))]
            for task, run in busy:
                cancel_unstarted(tx, task.thread_id, actor=user.id)
                runs.request_cancel(tx, run)
            # The parent first: its forks inherit what its tasks have spent.
            for each in [] if busy else found:
                self._remove(tx, user, each.thread_id)
            return [task for task, _ in busy]

        if stopping := await self._database.write(remove_or_stop):
            await asyncio.gather(*(core.stream(task).wait_a_little() for task in stopping))
            if await self._database.write(remove_or_stop):
                raise Conflict(
                    "thread_busy", "A background task is finishing a call. Delete again shortly."
                )

    def _remove(self, tx: Transaction, user: User, thread_id: str) -> None:
        # One may be left by a shutdown, and the audit must not end at "started".
        give_up_on_running(tx, thread_id)
        require_none_unknown(tx, thread_id, user)
        cancel_unstarted(tx, thread_id, "the thread was deleted", actor=user.id)
        audit.record(tx, "thread_deleted", user.id, thread_id=thread_id)
        self._core.storage.checkpointer.remove_thread(tx, thread_id)
        spending.forget_thread(tx, thread_id)
        threads.remove(tx, thread_id)

    async def _read_state(self, thread: Thread) -> tuple[Sequence[AnyMessage], JsonObject]:
        own = next((agent for agent in self._core.roster if agent.name == thread.agent), None)
        if own:
            return await own.read_state(thread.thread_id)
        return await read_stored_state(self._core.storage.checkpointer, thread.thread_id)


def _running(tx: Transaction, thread: Thread) -> Run | None:
    run = runs.active(tx, thread.thread_id)
    return run if run and run.status == "running" else None


def _is_untouched(thread: Thread) -> bool:
    return thread.updated_at == thread.created_at and not thread.run_count


def _set_mode(tx: Transaction, user: User, thread: Thread, mode: Mode) -> Thread:
    if mode != thread.mode:
        require_no_task(thread, "Change the mode of")
        if mode == "auto":
            user.require_admin("set the mode `auto`")
        if thread.mode == "plan":
            user.require_person("end the mode `plan`")
        # Under each task's own lock, which its claim of an effect holds too.
        for each in (thread, *threads.tasks_of(tx, thread, lock=True)):
            threads.change(tx, each.thread_id, mode=mode)
        audit.record(tx, "mode_changed", user.id, thread_id=thread.thread_id, detail={"mode": mode})
    return thread.replace(mode=mode)
