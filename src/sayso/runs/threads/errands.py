"""Starting, following and cancelling errands. Nothing here decides an approval."""

import json
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import partial
from uuid import NAMESPACE_URL, uuid5

from sayso.domain.errands import Errand, ErrandFilter, errand_id_of, thread_id_of
from sayso.domain.errors import Conflict, Gone, InvalidInput, NotFound
from sayso.domain.events import Frame
from sayso.domain.records import Page, new_id
from sayso.domain.threads import NewMessage, RunOptions, Thread
from sayso.domain.users import User
from sayso.runs.access import owner_filter, thread_for
from sayso.runs.commands.answering import Commands
from sayso.runs.core import Core
from sayso.runs.stream import LAST_POLL_SECONDS, thread_not_found
from sayso.runs.threads.threads import Threads
from sayso.runs.turns import Turns
from sayso.scope.scope import shutting_down
from sayso.store import errands
from sayso.store.database import Transaction
from sayso.store.signals import wait_at_most

KEY_CHARS = 12
"""Few enough for a model to copy. They need to differ only within a thread."""


class Errands:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._database = core.storage.database

    async def serves(self, agent_name: str) -> bool:
        with suppress(NotFound):
            await self._database.read(
                lambda tx: self._core.roster.name_for_new_thread(tx, agent_name)
            )
            return True
        return False

    async def start(
        self,
        user: User,
        agent_name: str,
        message: NewMessage,
        *,
        thread_id: str | None,
        idempotency_key: str | None = None,
    ) -> Errand:
        """A repeated key leads to the same errand, also where its thread was left to us."""
        await self._check(agent_name, message)
        key = _derived_id(user.id, agent_name, idempotency_key) if idempotency_key else new_id()
        opening = Threads(self._core).for_request(user, thread_id or key, agent=agent_name)
        async with opening as (thread, _):
            if not thread_id and thread.owner != user.id:  # an admin would be let in
                raise thread_not_found()
            errand_id = errand_id_of(thread.thread_id, key[-KEY_CHARS:])
            with suppress(Gone):  # the events of a repeated one, which its result outlasts
                await Turns(self._core).send(
                    user,
                    thread.thread_id,
                    message,
                    idempotency_key=idempotency_key and key,
                    agent_name=agent_name,
                    options=RunOptions(errand_id=errand_id),
                )
        return await self.get(user, errand_id)

    async def get(self, user: User, errand_id: str) -> Errand:
        return (await self._database.read(partial(_find, user, errand_id)))[0]

    async def under_way(self, user: User, thread_id: str) -> Errand | None:
        thread = await Threads(self._core).get(user, thread_id)
        errand_id = thread.turn and thread.turn.options.errand_id
        errand = await self.get(user, errand_id) if errand_id else None
        return errand if errand and not errand.has_ended else None

    async def page(
        self, user: User, wanted: ErrandFilter, *, cursor: str | None, limit: int
    ) -> tuple[Page[Errand], int]:
        """With the number on all pages."""
        return await self._database.read(
            lambda tx: errands.page(tx, owner_filter(user), wanted, cursor=cursor, limit=limit)
        )

    async def follow(self, user: User, errand: Errand) -> AsyncGenerator[Errand | list[Frame]]:
        """Its events, and itself each time it has changed, through any pause until it has ended."""
        core, streamed = self._core, None
        while not errand.has_ended:
            news = core.storage.signals.next(errand.thread_id)
            seen = errand
            errand, thread = await self._database.read(partial(_find, user, errand.errand_id))
            if errand != seen:
                yield errand
            if errand.status == "working" and errand.after_event_id != streamed:
                streamed = errand.after_event_id
                async for frames in core.stream(thread, after=streamed).batches():
                    yield frames
            elif not errand.has_ended:
                if core.worker.is_draining:
                    raise shutting_down()
                core.worker.adopt(thread.thread_id)  # so that it expires, if it is overdue
                await wait_at_most(LAST_POLL_SECONDS, news)

    async def cancel(self, user: User, errand_id: str) -> Errand:
        """Never a later turn. An effect that has begun may keep it working for a while."""
        errand = await self.get(user, errand_id)
        if not errand.has_ended:
            await Turns(self._core).cancel(user, errand.thread_id, errand_id=errand_id)
            errand = await self.get(user, errand_id)
        if errand.status in ("completed", "failed"):
            raise Conflict("already_ended", f"It has {errand.status}. Nothing is left to cancel.")
        return errand

    async def _check(self, agent_name: str, message: NewMessage) -> None:
        agent = await self._core.roster.latest(agent_name)
        self._core.check_length("content", message.content)
        if agent.is_chat and not (message.content or "").strip():
            raise InvalidInput("invalid_request", f"{agent.name} takes text. Say something.")
        if message.input is not None and agent.speak:
            raise InvalidInput("invalid_request", f"{agent.name} takes only text.")
        if Commands(self._core).find(agent, message.content):
            raise InvalidInput(
                "invalid_request", "Slash commands are not served here. Say it in words."
            )
        agent.check_message(message)


def _derived_id(*parts: str) -> str:
    return str(uuid5(NAMESPACE_URL, json.dumps(parts)))


def _find(user: User, errand_id: str, tx: Transaction) -> tuple[Errand, Thread]:
    with suppress(NotFound):
        thread = thread_for(tx, user, thread_id_of(errand_id))
        if errand := errands.get(tx, errand_id):
            return errand, thread
    raise errand_not_found()


def errand_not_found() -> NotFound:
    return NotFound("errand_not_found", "No such id. Pass the one that came with the reply.")
