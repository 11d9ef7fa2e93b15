"""An answer is logged with the thread's events. It is no part of the conversation."""

from collections.abc import Callable
from typing import Any

from sayso.agent.commands import SlashCommand, invoked
from sayso.agent.situation import consult
from sayso.domain.events import (
    DoneEvent,
    Event,
    InterruptEvent,
    TokenEvent,
    UsageEvent,
    number_events,
)
from sayso.domain.records import new_id
from sayso.domain.service import CommandSummary
from sayso.domain.text import clean_text
from sayso.domain.threads import Message, Thread
from sayso.domain.usage import Usage
from sayso.domain.users import User
from sayso.runs.access import thread_busy, thread_for
from sayso.runs.commands.built_in import commands_of
from sayso.runs.core import Core
from sayso.runs.serving.inspection import read_situation
from sayso.runs.serving.served import ServedAgent
from sayso.runs.stream import Stream
from sayso.store import event_log, ledger
from sayso.store.database import Transaction


class Commands:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._database = core.storage.database

    async def offered_by(self, user: User, name: str | None) -> list[CommandSummary]:
        """Without a name: those of the only agent, or else those that all have."""
        roster, agent = self._core.roster, None
        if name is not None or len(list(roster)) == 1:

            def look_up(tx: Transaction) -> tuple[str, int | None]:
                found = roster.name_for_new_thread(tx, name, user)
                return found, roster.version_for_new_turn(tx, found)

            agent = await roster.load(*await self._database.read(look_up))
        return [
            CommandSummary(name=each.name, description=each.description)
            for each in commands_of(self._core, agent)
        ]

    def find(self, agent: ServedAgent, content: str | None) -> tuple[SlashCommand, str] | None:
        return (
            invoked(content, commands_of(self._core, agent))
            if content and "/" in content[:80]
            else None
        )

    async def answer(
        self, user: User, thread: Thread, agent: ServedAgent, answer: Callable[..., Any], words: str
    ) -> Stream:
        """What waits for a decision goes on waiting."""
        core = self._core
        if thread.status == "running":
            raise thread_busy()
        text = str(await consult(answer, await read_situation(thread, agent, user), words) or "")
        reply = Message(message_id=new_id(), role="system", content=clean_text(text))

        def log(tx: Transaction) -> Stream:
            now = thread_for(tx, user, thread.thread_id, lock=True)
            if now.status == "running":  # its run numbers the events
                raise thread_busy()
            events: list[Event] = [
                TokenEvent(content=reply.content, message_id=reply.message_id or "")
            ]
            if pending := ledger.pending(tx, now.thread_id):
                events += [InterruptEvent(pending=pending)]
            else:
                events += [UsageEvent(usage=Usage()), DoneEvent(reason="complete")]
            frames = number_events(events, after=now.last_event_id)
            event_log.append(
                tx, now.thread_id, frames, after=now.last_event_id, run_number=now.run_count
            )
            return core.stream(now, head=frames, reply=reply)

        return await self._database.write(log)
