"""A run's events as SSE, or its result as JSON, or a 202: whichever the request prefers."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi import Response
from sse_starlette import EventSourceResponse
from starlette.types import Message, Send

from sayso.api.frames import SaysoFrame
from sayso.api.guarded import Caller
from sayso.api.problems import documented
from sayso.domain.errors import SaysoError
from sayso.domain.events import ErrorEvent, Frame, number_events
from sayso.domain.records import Record
from sayso.domain.threads import ThreadState
from sayso.runs.stream import Stream
from sayso.runs.worker import STOP_SECONDS

PING_SECONDS = 15

# Without a `type`, FastAPI would call it a string.
_FRAME = {"type": "object", "$ref": "#/components/schemas/SaysoFrame"}
EVENT_STREAM = {"text/event-stream": {"schema": _FRAME}}
EVENT_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"model": SaysoFrame, "content": EVENT_STREAM}
}


class Accepted(Record):
    thread_id: str
    run_id: str | None
    """Null after a slash command, or a decision that leaves others waiting."""
    last_event_id: int
    """Send it as `Last-Event-ID` to the thread's events to see what follows."""


RUN_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "Events, one as each `data:`. With `Accept: application/json`, the state "
        "in which the run left the thread.",
        "model": ThreadState,
        "content": EVENT_STREAM,
    },
    202: {"description": "With `Prefer: respond-async`.", "model": Accepted},
    **documented(404, 409, 410),
}


class _EventStream(EventSourceResponse):
    async def _send_with_timeout(self, send: Send, message: Message) -> None:
        """There is no timeout, and the library would still set up a cancel scope for each token."""
        try:
            await send(message)
        except BaseException:
            self._send_interrupted = True  # or a closing frame would wait for a stalled client
            raise


async def respond(caller: Caller, stream: Stream) -> Response:
    if "respond-async" in caller.headers.get("prefer", "").lower():
        accepted = Accepted(
            thread_id=stream.thread_id, run_id=stream.run_id, last_event_id=stream.after
        )
        return as_json(accepted, 202, {"Preference-Applied": "respond-async"})
    accept = caller.headers.get("accept", "").lower()
    if "application/json" not in accept or "text/event-stream" in accept:
        return as_sse(caller, stream.batches(), after=stream.after)
    async for _ in stream.batches():
        pass
    state = await caller.service.threads.state(caller.sender, stream.thread_id)
    return as_json(state.replace(last_message=stream.reply or state.last_message))


def as_json(record: Record, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(record.model_dump_json(), status, headers, media_type="application/json")


def as_sse(
    caller: Caller, batches: AsyncIterator[list[Frame]], *, after: int, tells_start: bool = False
) -> Response:
    return event_stream(caller, _encoded(batches, after, tells_start))


def event_stream(caller: Caller, chunks: AsyncIterator[bytes], **options: Any) -> Response:
    """Each chunk is one or more whole SSE frames."""
    # At a shutdown, a stream stays open for as long as its run may take to stop.
    grace = caller.service.settings.drain_timeout + 2 * STOP_SECONDS
    return _EventStream(chunks, ping=PING_SECONDS, sep="\n", shutdown_grace_period=grace, **options)


async def _encoded(
    batches: AsyncIterator[list[Frame]], last_id: int, tells_start: bool
) -> AsyncIterator[bytes]:
    if tells_start:  # no event, only an id: a follower can resume even before its first event
        yield b"id: %d\n\n" % last_id
    try:
        async for frames in batches:
            yield _encode(frames)
            last_id = frames[-1].id
    except SaysoError as error:
        # Under the id already sent, so that a reconnection misses nothing.
        event = ErrorEvent(code=error.code, message=error.detail)
        yield _encode(number_events([event], after=last_id - 1))


def _encode(frames: list[Frame]) -> bytes:
    return b"".join(
        [
            b"id: %d\nevent: %b\ndata: %b\n\n" % (id_, kind.encode(), data)
            for id_, kind, data in frames
        ]
    )
