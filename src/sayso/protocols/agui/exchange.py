"""One request: decide what it answers, start what is new in it, and else catch its client up."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ag_ui.core import RunAgentInput
from langchain_core.messages import AnyMessage

from sayso.domain.approvals import Approval
from sayso.domain.errors import SaysoError
from sayso.domain.front_end import FrontEndResult
from sayso.domain.text import JsonObject
from sayso.domain.threads import NewMessage, RunOptions, Thread
from sayso.domain.usage import Usage
from sayso.domain.users import User
from sayso.protocols.agui import interrupts
from sayso.protocols.agui.conversation import ids_of
from sayso.protocols.agui.reading import Reading
from sayso.protocols.agui.wire import Warnings
from sayso.runs.service import Service
from sayso.runs.serving.served import ServedAgent
from sayso.runs.stream import Stream
from sayso.runs.threads.supplied import Supplied

_SENT_BEFORE = ("idempotency_key_reused", "events_expired", "message_dropped")


class _Turn(NamedTuple):
    message: NewMessage
    options: RunOptions


@dataclass(kw_only=True)
class Exchange:
    service: Service
    user: User
    agent: ServedAgent
    body: RunAgentInput
    warnings: Warnings = field(default_factory=Warnings)
    history: Sequence[AnyMessage] = ()
    """As it was before the stream's events, or during them."""
    pending: list[Approval] = field(default_factory=list[Approval])
    """What waited when the request came."""
    said: list[JsonObject] = field(default_factory=list[JsonObject])
    results: dict[str, FrontEndResult] = field(default_factory=dict[str, FrontEndResult])
    is_catching_up: bool = False
    used_before: Usage = field(default_factory=Usage)
    """By the turn that this request resumes."""

    @property
    def on_their_way(self) -> list[JsonObject]:
        """The user's messages that the client may keep, since a run stores its input late."""
        if self.said or not self.is_catching_up:
            return self.said
        last = next((each for each in reversed(self.body.messages) if each.role == "user"), None)
        if last is None or last.id in ids_of(self.history):
            return []
        return [last.model_dump(include={"id", "role", "content"}, by_alias=True)]

    async def begin(self) -> Stream:
        """Whatever is refused is refused here, before a stream opens or anything is decided."""
        threads, thread_id = self.service.threads, self.body.thread_id
        async with threads.for_request(self.user, thread_id, agent=self.agent.name) as opened:
            return await self._begin_on(*opened)

    async def _begin_on(self, thread: Thread, is_new: bool) -> Stream:
        service, user, body, agent = self.service, self.user, self.body, self.agent
        values = {} if is_new else await self._read_thread()
        reading = Reading(body, agent, self.warnings)
        if body.model_extra:
            message = "These fields are not part of AG-UI 1.0."
            self.warnings.add("fields_not_taken", message, names=list(body.model_extra))
        if body.resume:
            thread, self.pending = await service.states.standing(user, body.thread_id)
            if self.pending and thread.turn:
                self.used_before = thread.turn.usage
        if agent.is_chat or not body.resume:
            self.said = reading.said(self.history)
        if not self.pending:
            self.results = reading.results(self.history)

        turn = None
        is_first = not (agent.is_chat or body.resume or thread.run_count or thread.forked_from)
        if self.said or self.results or is_first:
            front_end = reading.front_end(self.results, service.settings.max_message_chars)
            turn = _Turn(reading.message(values), RunOptions(front_end=front_end))
        decided = await interrupts.resume(
            service, user, body.thread_id, self.pending, body.resume or [], self.warnings
        )
        if not self.pending:
            return (turn and await self._send(turn)) or await self._catch_up()
        if turn:
            await self._send_behind_decisions(turn)
        if decided is None:
            return await self._catch_up()
        decided.until_rest = bool(turn)
        return decided

    async def _read_thread(self) -> JsonObject:
        threads = self.service.threads
        self.history, values = await threads.conversation(self.user, self.body.thread_id)
        return values

    async def _send_behind_decisions(self, turn: _Turn) -> None:
        """They stand, so a refusal of the whole request would hide that an effect runs."""
        try:
            await self._send(turn)
        except SaysoError as refusal:
            ids = [each["id"] for each in self.said]
            self.warnings.add("message_refused", refusal.detail, messageIds=ids)
            self.said = []

    async def _send(self, turn: _Turn) -> Stream | None:
        """A stream only if this request has started it."""
        message, said = turn.message, self.said
        if self.body.resume:
            message, said = message.replace(if_busy="enqueue"), await self._not_yet_queued()
            if not (said or self.results):
                return None
        # The key covers what the conversation cannot: the time before it holds the message.
        cause = [said[-1]["id"]] if said else ["results", *list(self.results)[:1]]
        try:
            stream = await self.service.turns.send(
                self.user,
                self.body.thread_id,
                message,
                idempotency_key=f"agui {hashlib.sha256(repr(cause).encode()).hexdigest()}",
                options=turn.options,
                supplied=Supplied(said if self.agent.is_chat else (), history=self.history),
            )
        except SaysoError as error:
            if error.code not in _SENT_BEFORE:
                raise
            return None
        return None if stream.replayable_runs else stream

    async def _not_yet_queued(self) -> list[JsonObject]:
        """A message that came with an earlier `resume` may still wait, behind another pause."""
        waiting = await self.service.runs.waiting(self.user, self.body.thread_id)
        queued = {each["id"] for run in waiting if run.input for each in run.input.messages}
        return [each for each in self.said if each["id"] not in queued]

    async def _catch_up(self) -> Stream:
        """The latest run from its start. The conversation is read later, so nothing is between."""
        threads, thread_id = self.service.threads, self.body.thread_id
        latest = (await threads.runs(self.user, thread_id, before=None, limit=1)).items
        after = latest[0].after_event_id if latest else 0
        stream = await threads.events(self.user, thread_id, after=after)
        await self._read_thread()
        self.is_catching_up = True
        return stream
