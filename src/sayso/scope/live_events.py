"""A running run's latest events, in memory, for followers in this process."""

import asyncio

from pydantic_core import to_json

from sayso.domain.errors import Unavailable
from sayso.domain.events import DeltaType, Event, Frame, Labelled, number_events
from sayso.domain.text import clean_text
from sayso.scope.task import current_delegation

KEPT_AFTER_LOGGING = 256


class LiveEvents:
    """The run never waits for a follower. One that falls behind reads from the log instead."""

    def __init__(self, *, logged_id: int, skip: int) -> None:
        self.logged_id = logged_id
        self.last_id = logged_id + skip
        self.is_closed = False
        self.suspension: Unavailable | None = None
        """Why the run stopped here before its end."""
        self._loop = asyncio.get_running_loop()
        self._holds_all_after = logged_id
        self._frames: list[Frame] = []
        self._waiters: list[asyncio.Future[None]] = []

    def add(self, event: Event) -> None:
        if (label := current_delegation().label) and isinstance(event, Labelled):
            event = event.replace(subagent=label)
        self.publish(number_events([event], after=self.last_id))

    def add_delta(self, kind: DeltaType, message_id: str, text: str) -> None:
        """Like `add`, without building a model for every token."""
        fields = {"type": kind, "content": clean_text(text), "message_id": message_id}
        if label := current_delegation().label:
            fields["subagent"] = label
        self.publish([Frame(self.last_id + 1, kind, to_json(fields))])

    def publish(self, frames: list[Frame]) -> None:
        self._frames += frames
        self.last_id += len(frames)
        self._wake()

    def close(self) -> None:
        self.is_closed = True
        self._wake()

    def after(self, event_id: int) -> list[Frame] | None:
        """None if some of them are only in the log."""
        if event_id < self._holds_all_after:
            return None
        return self._frames[max(0, len(self._frames) - (self.last_id - event_id)) :]

    def unlogged(self) -> list[Frame]:
        return self.after(self.logged_id) or []

    def mark_logged(self, event_id: int) -> None:
        self.logged_id = event_id
        surplus = len(self._frames) - (self.last_id - event_id) - KEPT_AFTER_LOGGING
        if surplus > 0:
            self._holds_all_after = self._frames[surplus - 1].id
            del self._frames[:surplus]

    def changed(self) -> asyncio.Future[None]:
        waiter = self._loop.create_future()
        self._waiters.append(waiter)
        return waiter

    def _wake(self) -> None:
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)
        self._waiters.clear()
