from typing import Annotated, Literal

from fastapi import APIRouter, Header, Query, Response
from sse_starlette import EventSourceResponse

from sayso.api.guarded import Caller, needs
from sayso.api.parameters import LARGEST_ID, Cursor, Limit
from sayso.api.problems import documented
from sayso.api.streaming import EVENT_RESPONSES, RUN_RESPONSES, as_json, as_sse, respond
from sayso.domain.approvals import Decision
from sayso.domain.records import Page
from sayso.domain.service import ModelRequest
from sayso.domain.threads import (
    CheckpointSummary,
    Fork,
    Message,
    NewMessage,
    NewThread,
    ResultPage,
    RunSummary,
    Thread,
    ThreadChange,
    ThreadState,
    ThreadStatus,
)

router = APIRouter(prefix="/threads", tags=["threads"])


class ThreadDecision(Decision):
    approval_id: str | None = None
    """May be left out only while the thread has had exactly one approval."""


@router.post("", status_code=201, responses=documented(404), openapi_extra=needs("user"))
async def create_thread(caller: Caller, body: NewThread | None = None) -> Thread:
    return await caller.service.threads.create(caller.sender, body or NewThread())


@router.get("", openapi_extra=needs("user"))
async def list_threads(
    caller: Caller,
    status: ThreadStatus | None = None,
    agent: str | None = None,
    parent_id: str | None = None,
    id_prefix: str | None = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Page[Thread]:
    """Newest first. Background tasks are listed only by their `parent_id`."""
    filters = {"status": status, "agent": agent, "parent_id": parent_id, "id_prefix": id_prefix}
    return await caller.service.threads.page(caller.sender, cursor=cursor, limit=limit, **filters)


@router.get("/{thread_id}", responses=documented(404), openapi_extra=needs("owner"))
async def get_thread(caller: Caller, thread_id: str) -> Thread:
    return await caller.service.threads.get(caller.sender, thread_id)


@router.delete(
    "/{thread_id}", status_code=204, responses=documented(404, 409), openapi_extra=needs("owner")
)
async def delete_thread(caller: Caller, thread_id: str) -> None:
    """Removes the conversation, with its approvals, events and results."""
    await caller.service.threads.delete(caller.sender, thread_id)


@router.post("/{thread_id}/messages", responses=RUN_RESPONSES, openapi_extra=needs("owner"))
async def send_message(
    caller: Caller,
    thread_id: str,
    body: NewMessage,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> Response:
    """Starts a run, which goes on whether or not anyone listens."""
    turns = caller.service.turns
    return await respond(
        caller, await turns.send(caller.sender, thread_id, body, idempotency_key=idempotency_key)
    )


@router.post("/{thread_id}/approve", responses=RUN_RESPONSES, openapi_extra=needs("owner"))
async def approve(caller: Caller, thread_id: str, body: ThreadDecision) -> Response:
    """Approves, edits or rejects one call. The run resumes once nothing else waits."""
    inbox = caller.service.inbox
    _, stream = await inbox.decide_on_thread(caller.sender, thread_id, {body.approval_id: body})
    return await respond(caller, stream)


@router.post("/{thread_id}/retry", responses=RUN_RESPONSES, openapi_extra=needs("owner"))
async def retry(caller: Caller, thread_id: str) -> Response:
    """Goes on after an error. A call that has a result is not made again."""
    return await respond(caller, await caller.service.turns.retry(caller.sender, thread_id))


@router.post(
    "/{thread_id}/cancel",
    response_model=ThreadState,
    responses={
        202: {
            "description": "Still stopping, or the next message has begun.",
            "model": ThreadState,
        },
        **documented(404, 409),
    },
    openapi_extra=needs("owner"),
)
async def cancel(
    caller: Caller, thread_id: str, backlog: Literal["keep", "drop"] = "keep"
) -> Response:
    """Keeps partial text, cancels what waits, and lets an effect that has started finish.

    `backlog` is what becomes of the messages that were sent with `if_busy` and have not begun.
    """
    await caller.service.turns.cancel(caller.sender, thread_id, drop_backlog=backlog == "drop")
    state = await caller.service.threads.state(caller.sender, thread_id)
    return as_json(state, 202 if state.status == "running" else 200)


@router.get("/{thread_id}/state", responses=documented(404), openapi_extra=needs("owner"))
async def get_state(caller: Caller, thread_id: str) -> ThreadState:
    return await caller.service.threads.state(caller.sender, thread_id)


@router.get("/{thread_id}/messages", responses=documented(404), openapi_extra=needs("owner"))
async def get_transcript(
    caller: Caller, thread_id: str, cursor: Cursor = None, limit: Limit = 1000
) -> Page[Message]:
    """Oldest first."""
    threads = caller.service.threads
    return await threads.transcript(caller.sender, thread_id, cursor=cursor, limit=limit)


@router.get(
    "/{thread_id}/events",
    response_class=EventSourceResponse,
    responses=EVENT_RESPONSES | documented(404, 410),
    openapi_extra=needs("owner"),
)
async def follow_events(
    caller: Caller, thread_id: str, last_event_id: Annotated[int, Header(ge=0, le=LARGEST_ID)] = 0
) -> Response:
    """Replays after `Last-Event-ID`, follows a live run, and closes when the thread is at rest."""
    stream = await caller.service.threads.events(caller.sender, thread_id, after=last_event_id)
    return as_sse(caller, stream.batches(), after=stream.after)


@router.get(
    "/{thread_id}/results/{result_id}", responses=documented(404), openapi_extra=needs("owner")
)
async def get_result(
    caller: Caller, thread_id: str, result_id: str, page: Annotated[int, Query(ge=1)] = 1
) -> ResultPage:
    """A tool result that was too large for the conversation."""
    return await caller.service.threads.result(caller.sender, thread_id, result_id, page=page)


@router.patch("/{thread_id}", responses=documented(404), openapi_extra=needs("owner"))
async def change_thread(caller: Caller, thread_id: str, body: ThreadChange) -> Thread:
    """Only an admin sets the mode `auto`."""
    return await caller.service.threads.change(caller.sender, thread_id, body)


@router.get("/{thread_id}/runs", responses=documented(404), openapi_extra=needs("owner"))
async def list_runs(
    caller: Caller,
    thread_id: str,
    cursor: Annotated[int | None, Query(ge=0, lt=2**31)] = None,
    limit: Limit = 100,
) -> Page[RunSummary]:
    """Newest first."""
    return await caller.service.threads.runs(caller.sender, thread_id, before=cursor, limit=limit)


@router.get("/{thread_id}/history", responses=documented(404), openapi_extra=needs("owner"))
async def get_history(
    caller: Caller, thread_id: str, cursor: Cursor = None, limit: Limit = 100
) -> Page[CheckpointSummary]:
    """Its checkpoints, newest first."""
    return await caller.service.history.page(caller.sender, thread_id, cursor=cursor, limit=limit)


@router.post(
    "/{thread_id}/fork",
    status_code=201,
    responses=documented(404, 409),
    openapi_extra=needs("owner"),
)
async def fork_thread(caller: Caller, thread_id: str, body: Fork | None = None) -> ThreadState:
    """A new thread from a checkpoint. If that was in mid-turn, the copy goes on from there."""
    fork = await caller.service.history.fork(caller.sender, thread_id, body or Fork())
    return await caller.service.threads.state(caller.sender, fork.thread_id)


@router.post(
    "/{thread_id}/prune",
    status_code=204,
    responses=documented(404, 409),
    openapi_extra=needs("owner"),
)
async def prune_thread(caller: Caller, thread_id: str) -> None:
    """Drops all checkpoints but the latest. The transcript, and whatever waits, stay."""
    await caller.service.history.prune(caller.sender, thread_id)


@router.get("/{thread_id}/request", responses=documented(404, 409), openapi_extra=needs("owner"))
async def get_model_request(caller: Caller, thread_id: str) -> ModelRequest:
    """The prompt, history and tools behind the latest reply, composed again. For admins."""
    return await caller.service.states.model_request(caller.sender, thread_id)
