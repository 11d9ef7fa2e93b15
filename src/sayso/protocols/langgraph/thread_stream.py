"""All the runs of a thread, one after another, for as long as the client listens."""

from collections.abc import AsyncIterator, Collection

from fastapi import APIRouter, Response
from pydantic_core import to_json

from sayso.api.guarded import Caller
from sayso.api.streaming import event_stream
from sayso.domain.errors import InvalidInput, SaysoError, Unauthenticated
from sayso.domain.events import FINAL_TYPES, Frame
from sayso.domain.text import any_as_json
from sayso.domain.threads import Run
from sayso.protocols.langgraph.following import (
    BEFORE_ALL,
    Place,
    encoded,
    failure,
    last_seen,
    parts_of,
)
from sayso.protocols.langgraph.searching import listed
from sayso.protocols.langgraph.shapes import modes_of, state_json
from sayso.protocols.langgraph.translator import Part, Translator
from sayso.runs.stream import Stream

MODES = ("run_modes", "lifecycle", "state_update")

router = APIRouter()


@router.get("/threads/{thread_id}/stream")
async def join_thread(caller: Caller, thread_id: str) -> Response:
    modes = [*listed(caller, "stream_mode"), *listed(caller, "stream_modes")] or ["run_modes"]
    if not set(modes) <= set(MODES):
        raise InvalidInput("invalid_request", f"`stream_mode` takes {', '.join(MODES)}.")
    seen, start = last_seen(caller), None
    if seen:  # from the start of that run, as its messages are put together
        run = await _run_with(caller, thread_id, seen[0])
        start = run.after_event_id if run else 0
    stream = await caller.service.runs.follow_all(caller.sender, thread_id, after=start)
    where = f"/threads/{thread_id}/stream?stream_mode={','.join(modes)}"
    chunks = _Relay(caller, thread_id, modes).chunks(stream, seen or BEFORE_ALL)
    return event_stream(caller, chunks, headers={"Location": where})


async def _run_with(caller: Caller, thread_id: str, event_id: int) -> Run | None:
    found = await caller.service.runs.newest(
        caller.sender, thread_id, lambda run: run.number > 0 and run.after_event_id < event_id
    )
    return found[0] if found else None


class _Relay:
    def __init__(self, caller: Caller, thread_id: str, modes: Collection[str]) -> None:
        self._caller = caller
        self._thread_id = thread_id
        self._modes = modes
        self._run: Run | None = None
        self._translator: Translator | None = None

    async def chunks(self, stream: Stream, after: Place) -> AsyncIterator[bytes]:
        yield b": following\n\n"
        try:
            async for frames in stream.batches():
                each = [encoded(frame.id, await self._parts(frame), after) for frame in frames]
                if chunk := b"".join(each):
                    yield chunk
        except SaysoError as error:
            yield failure(error)

    async def _parts(self, frame: Frame) -> list[Part]:
        caller, thread_id = self._caller, self._thread_id
        tells_runs = "run_modes" in self._modes or "lifecycle" in self._modes
        parts: list[Part] = []
        if self._translator is None:
            if not await caller.is_still_signed_in():
                raise Unauthenticated("unauthenticated", "Join again, with Last-Event-ID.")
            run = await _run_with(caller, thread_id, frame.id)
            if run is None or (self._run and run.run_id == self._run.run_id):
                return []  # a vote or a slash command, between runs
            self._run = run
            self._translator = Translator(
                modes_of(run) if "run_modes" in self._modes else (),
                subgraphs=run.labels.get("stream_subgraphs", False),
                about={"run_id": run.run_id, "thread_id": thread_id},
            )
            parts += [("metadata", to_json({"run_id": run.run_id, "attempt": 1}))] * tells_runs
        assert self._run is not None
        parts += await parts_of(caller, thread_id, self._run.run_id, self._translator, frame)
        if frame.type in FINAL_TYPES:
            self._translator = None
            done = {"status": "run_done", "run_id": self._run.run_id}
            parts += [("metadata", to_json(done))] * tells_runs
            if "state_update" in self._modes:
                standing = await caller.service.states.standing(caller.sender, thread_id)
                state = await caller.service.states.at(standing.thread)
                shown = state_json(standing.thread, state, standing)
                parts.append(("state_update", any_as_json({"state": shown})))
        return parts
