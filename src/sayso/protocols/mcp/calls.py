"""One call of a tool: what it does, how long it waits, and what it gives."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing

from mcp import types
from pydantic import ValidationError

from sayso.api.guarded import Caller
from sayso.api.problems import as_told
from sayso.domain.errands import Errand
from sayso.domain.errors import Unavailable, describe_validation
from sayso.domain.events import Frame, NodeEvent, ProgressEvent, ToolStartEvent
from sayso.domain.text import JsonObject
from sayso.domain.threads import NewMessage
from sayso.protocols.handover import advice_for, hand_over
from sayso.protocols.mcp.tools import CANCEL, WAIT, Ask, Cancel, Wait
from sayso.protocols.outcome import as_json, outcome_of

Progress = str

_HOW_TO_WAIT = (
    f'Call {WAIT} with the turn_id "{{id}}" and effects_seen {{effects}}, '
    f"or {CANCEL} to give it up."
)
_IN_ITS_WORDS = {
    "thread_not_found": "No such thread. Leave out `thread_id` to begin one.",
    "errand_not_found": "No such turn. Pass the `turn_id` that the agent's tool gave you.",
}


async def call_tool(
    caller: Caller, tool: type[Cancel] | str, arguments: JsonObject
) -> AsyncIterator[Progress | types.CallToolResult]:
    """The last item is the result. A refusal is one too, so that the model reads it."""
    try:
        asked = (Ask if isinstance(tool, str) else tool).model_validate(arguments)
    except ValidationError as error:
        yield _refusal("invalid_request", f"{describe_validation(error)}.")
        return
    try:
        errand = await _act(caller, tool, asked)
        if isinstance(asked, Ask | Wait):
            yield f"{errand.status}: turn {errand.errand_id}"
            if isinstance(asked, Wait) or errand.status == "working":
                async for line in _wait(caller, errand, asked):
                    yield line
                errand = await caller.service.errands.get(caller.sender, errand.errand_id)
        yield _result(caller, errand)
    except Exception as error:
        told = as_told(error)
        yield _refusal(told.code, _IN_ITS_WORDS.get(told.code, told.detail))


async def _act(caller: Caller, tool: type[Cancel] | str, asked: Ask | Cancel) -> Errand:
    service, user = caller.service, caller.sender
    if isinstance(asked, Wait):
        return await service.errands.get(user, asked.turn_id)
    if isinstance(asked, Cancel):
        return await service.errands.cancel(user, asked.turn_id)
    if asked.thread_id:  # a model may make one up, and must not get an empty conversation for it
        await service.threads.get(user, asked.thread_id)
    return await hand_over(
        caller,
        str(tool),
        NewMessage(content=asked.message, input=asked.input),
        thread_id=asked.thread_id or None,
        how_to_wait=_HOW_TO_WAIT,
    )


async def _wait(caller: Caller, errand: Errand, asked: Ask | Wait) -> AsyncGenerator[Progress]:
    """Until it ends, or waits for something that the caller has not been told of."""
    seen = asked.effects_seen if isinstance(asked, Wait) else None
    known = {each.approval_id for each in errand.approvals[:seen]}
    if _waits_beyond(known, errand):
        return
    deadline = asyncio.get_running_loop().time() + asked.timeout_seconds
    async with aclosing(caller.service.errands.follow(caller.sender, errand)) as course:
        while True:
            try:
                async with asyncio.timeout_at(deadline):
                    news = await anext(course)
            except (StopAsyncIteration, TimeoutError, Unavailable):
                return
            if not isinstance(news, Errand):
                for line in _progress_in(news):
                    yield line
            elif _waits_beyond(known, news):
                return


def _waits_beyond(known: set[str], errand: Errand) -> bool:
    pending = {each.approval_id for each in errand.pending}
    return errand.status == "waiting" and not pending <= known


def _progress_in(frames: list[Frame]) -> Iterator[Progress]:
    for frame in frames:
        match frame.type in ("tool_start", "node", "progress") and frame.event:
            case ToolStartEvent(tool_name=name):
                yield f"Calling {name}"
            case NodeEvent(node=name):
                yield f"Ran {name}"
            case ProgressEvent(message=message):
                yield message
            case _:
                pass


def _result(caller: Caller, errand: Errand) -> types.CallToolResult:
    """The record comes first, in a block of its own, and the model's words last."""
    outcome = outcome_of(caller, errand)
    record = [outcome.summary, as_json(outcome.model_dump(include={"thread_id", "turn_id"}))]
    if not errand.has_ended:
        record.append(advice_for(errand, _HOW_TO_WAIT))
    texts = [
        "\n".join(record),
        f"Its state: {as_json(outcome.values)}" if outcome.values else "",
        f"Its reply:\n{outcome.reply}" if outcome.reply else "",
    ]
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text) for text in texts if text],
        structuredContent=outcome.model_dump(mode="json"),
        isError=errand.status == "failed",
    )


def _refusal(code: str, detail: str) -> types.CallToolResult:
    text = types.TextContent(type="text", text=f"{code}: {detail}")
    return types.CallToolResult(content=[text], isError=True)
