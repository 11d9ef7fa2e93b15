import re
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import Field
from pydantic_core import from_json

from sayso.api.guarded import Caller
from sayso.domain.errors import Conflict, InvalidInput, NotFound, SaysoError, TooLarge
from sayso.domain.records import now
from sayso.domain.text import JsonObject, any_as_json
from sayso.domain.threads import Fork, ThreadChange
from sayso.protocols.langgraph.requests import Command
from sayso.protocols.langgraph.searching import (
    Body,
    Search,
    as_response,
    contains,
    listed,
    selected,
    unsupported,
)
from sayso.protocols.langgraph.shapes import THREAD_STATUS, thread_json
from sayso.protocols.langgraph.starting import change_by
from sayso.runs.threads.rewrites import Change
from sayso.runs.threads.states import Standing, ThreadSearch

MOST_STATES_SEARCHED = 1000

router = APIRouter()

_PATH = r"^\w+(\.[^.\[\]]+|\[-?\d{1,9}\])*$"


class Ttl(Body):
    ttl: Annotated[float, Field(ge=0, le=10**8)]
    """In minutes."""
    strategy: str = "delete"

    @property
    def ends_at(self) -> datetime:
        if self.strategy != "delete":
            raise unsupported("a `ttl` that prunes", "Set SAYSO_PRUNE_AFTER on the server.")
        return now() + timedelta(minutes=self.ttl)


class Update(Body):
    values: JsonObject | None = None
    command: Command | None = None
    as_node: str


class Superstep(Body):
    updates: list[Update]


class NewThread(Body):
    thread_id: str | None = None
    metadata: JsonObject = {}
    if_exists: Literal["raise", "do_nothing"] = "raise"
    supersteps: Annotated[list[Superstep], Field(max_length=100)] = []
    ttl: Ttl | None = None


class ThreadPatch(Body):
    metadata: JsonObject = {}
    ttl: Ttl | None = None


class Filter(Body):
    metadata: JsonObject = {}
    values: JsonObject = {}
    status: Literal["idle", "busy", "interrupted", "error"] | None = None
    ids: Annotated[list[str], Field(max_length=1000)] = []

    def as_search(self, **order: Any) -> ThreadSearch:
        metadata = dict(self.metadata)
        agent = metadata.pop("graph_id", None)
        return ThreadSearch(
            agent=None if agent is None else str(agent),
            status=next(
                (ours for ours, each in THREAD_STATUS.items() if each == self.status), None
            ),
            ids=self.ids,
            texts={key: each for key, each in metadata.items() if isinstance(each, str)},
            matches=partial(contains, part=metadata) if metadata else None,
            **order,
        )


class ThreadQuery(Filter, Search):
    sort_by: Literal["thread_id", "status", "created_at", "updated_at", "state_updated_at"] = (
        "created_at"
    )
    extract: Annotated[dict[str, Annotated[str, Field(pattern=_PATH)]], Field(max_length=10)] = {}


class Prune(Body):
    thread_ids: Annotated[list[str], Field(max_length=1000)]
    strategy: Literal["delete", "keep_latest"] = "delete"


@router.post("/threads")
async def create_thread(caller: Caller, body: NewThread | None = None) -> Response:
    service, user, body = caller.service, caller.sender, body or NewThread()
    metadata = dict(body.metadata)
    agent = metadata.pop("graph_id", None)
    if any(len(step.updates) > 1 for step in body.supersteps):
        raise unsupported("several updates in one superstep", "Give each a superstep of its own.")
    thread, is_new = await service.threads.ensure(
        user,
        body.thread_id,
        agent=str(agent) if agent else None,
        metadata=metadata,
        expires_at=body.ttl.ends_at if body.ttl else None,
    )
    if not is_new and body.if_exists == "raise":
        raise Conflict("thread_exists", "A thread has this id. Send `if_exists: do_nothing`.")
    if is_new and not body.supersteps:
        return as_response(thread_json(Standing(thread, []), None))
    try:
        for update in (each for step in body.supersteps if is_new for each in step.updates):
            await service.rewrites.apply(user, thread.thread_id, _change_by(update))
    except SaysoError:
        with suppress(Conflict):  # another request has begun a conversation in it
            await service.threads.delete(user, thread.thread_id, if_never_run=True)
        raise
    return await get_thread(caller, thread.thread_id)


@router.post("/threads/search")
async def search_threads(caller: Caller, body: ThreadQuery) -> Response:
    states = caller.service.states
    sort_by = body.sort_by.removeprefix("state_")
    search = body.as_search(sort_by=sort_by, is_ascending=body.sort_order == "asc")
    if body.values:
        found = (await _with_values(caller, search, body.values))[body.offset :][: body.limit]
    else:
        found = await states.search(caller.sender, search, offset=body.offset, limit=body.limit)
    reads_state = not body.select or "values" in body.select or bool(body.extract)
    shown: list[JsonObject] = []
    for each in found:
        whole = thread_json(each, await states.values(each.thread) if reads_state else None)
        shown.append(selected(whole, body.select) | _extracted(whole, body.extract))
    is_full = len(found) == body.limit
    return as_response(
        shown, {"X-Pagination-Next": str(body.offset + body.limit)} if is_full else {}
    )


@router.post("/threads/count")
async def count_threads(caller: Caller, body: Filter) -> Response:
    if body.values:
        return as_response(len(await _with_values(caller, body.as_search(), body.values)))
    return as_response(await caller.service.states.count(caller.sender, body.as_search()))


@router.post("/threads/prune")
async def prune_threads(caller: Caller, body: Prune) -> Response:
    service, count = caller.service, 0
    act = service.threads.delete if body.strategy == "delete" else service.history.prune
    for thread_id in body.thread_ids:
        try:
            await act(caller.sender, thread_id)
        except NotFound:
            continue
        count += 1
    return as_response({"pruned_count": count})


@router.get("/threads/{thread_id}")
async def get_thread(caller: Caller, thread_id: str) -> Response:
    standing = await caller.service.states.standing(caller.sender, thread_id)
    shown = thread_json(standing, await caller.service.states.values(standing.thread))
    ends = standing.thread.expires_at
    extras = {"ttl": ends and {"strategy": "delete", "expires_at": ends}}
    included = listed(caller, "include")
    return as_response(shown | (selected(extras, included) if included else {}))


@router.patch("/threads/{thread_id}")
async def update_thread(caller: Caller, thread_id: str, body: ThreadPatch) -> Response:
    threads = caller.service.threads
    if body.ttl:
        await threads.expire(caller.sender, thread_id, at=body.ttl.ends_at)
    await threads.change(caller.sender, thread_id, ThreadChange(metadata=body.metadata))
    if "return=minimal" in caller.headers.get("prefer", ""):
        return Response(status_code=204)
    return await get_thread(caller, thread_id)


@router.delete("/threads/{thread_id}")
async def delete_thread(caller: Caller, thread_id: str) -> Response:
    await caller.service.threads.delete(caller.sender, thread_id)
    return Response(status_code=204)


@router.post("/threads/{thread_id}/copy")
async def copy_thread(caller: Caller, thread_id: str) -> Response:
    service, user = caller.service, caller.sender
    source, _ = await service.states.standing(user, thread_id)
    if await service.states.latest_id(source):
        context = source.turn.context if source.turn else {}
        copy = await service.history.fork(user, thread_id, Fork(context=context))
    else:
        copy, _ = await service.threads.ensure(
            user, None, agent=source.agent or None, metadata=source.metadata
        )
    return await get_thread(caller, copy.thread_id)


def _change_by(update: Update) -> Change:
    command = update.command or Command(update=update.values)
    if command.resume is not None or (update.command and update.values):
        raise InvalidInput("invalid_request", "An update has `values`, or `update` and `goto`.")
    return change_by(command, as_node=update.as_node)


async def _with_values(caller: Caller, search: ThreadSearch, wanted: JsonObject) -> list[Standing]:
    states = caller.service.states
    found = await states.search(caller.sender, search, offset=0, limit=MOST_STATES_SEARCHED + 1)
    if len(found) > MOST_STATES_SEARCHED:
        raise TooLarge(
            "search_too_wide",
            f"`values` is looked for in at most {MOST_STATES_SEARCHED} threads. "
            "Narrow the search by `metadata`, `status` or `ids`.",
        )
    return [
        each
        for each in found
        if contains(from_json(any_as_json(await states.values(each.thread))), wanted)
    ]


def _extracted(thread: JsonObject, paths: dict[str, str]) -> JsonObject:
    if not paths:
        return {}
    plain = from_json(any_as_json(thread))
    return {"extracted": {alias: _at(plain, path) for alias, path in paths.items()}}


def _at(value: Any, path: str) -> Any:
    try:
        for index, key in re.findall(r"\[(-?\d+)\]|([^.\[\]]+)", path):
            value = value[int(index) if index else key]
    except (LookupError, TypeError):
        return None
    return value
