"""The one route, and the frames before and after a run's own."""

from collections.abc import AsyncIterator

from ag_ui.core import RunAgentInput
from fastapi import APIRouter, Response
from pydantic import ValidationError

from sayso.api.guarded import Caller
from sayso.api.streaming import event_stream
from sayso.domain.errors import InvalidInput, SaysoError, describe_validation
from sayso.protocols.agui.conversation import ClientsCopy, result_message
from sayso.protocols.agui.exchange import Exchange
from sayso.protocols.agui.translator import Translator
from sayso.protocols.agui.usage import token_usage
from sayso.protocols.agui.wire import VERSION, frame
from sayso.runs.stream import Stream

router = APIRouter()


@router.post("/{name}")
async def run(caller: Caller, name: str) -> Response:
    try:  # FastAPI would spell out every fault, and a long list of messages may have many
        body = RunAgentInput.model_validate(await caller.json())
    except ValidationError as error:
        raise InvalidInput("invalid_request", f"{describe_validation(error)}.") from None
    agent = await caller.service.roster.latest(name)
    exchange = Exchange(service=caller.service, user=caller.sender, agent=agent, body=body)
    return event_stream(caller, _frames(exchange, await exchange.begin()))


async def _frames(exchange: Exchange, stream: Stream) -> AsyncIterator[bytes]:
    copy = ClientsCopy(exchange.body.messages)
    translator = Translator(copy, exchange.history)
    yield _opening(exchange, copy)
    try:
        async for batch in stream.batches():
            if frames := translator.translate(batch):
                yield frames
        yield await _closing(exchange, copy, translator)
    except SaysoError as error:
        yield frame("RUN_ERROR", code=error.code, message=error.detail)


def _opening(exchange: Exchange, copy: ClientsCopy) -> bytes:
    """With a snapshot only for a client whose messages are not the thread's."""
    body = exchange.body
    ids = {"threadId": body.thread_id, "runId": body.run_id, "parentRunId": body.parent_run_id}
    frames = [frame("RUN_STARTED", protocolVersion=VERSION, **ids), *exchange.warnings.frames]
    if exchange.agent.is_chat:
        results = (
            result_message(call_id, each.text, "failed" if each.has_failed else "succeeded")
            for call_id, each in exchange.results.items()
        )
        due = copy.due(exchange.history, exchange.pending, [*results, *exchange.on_their_way])
        if copy.lacks_or_exceeds(due):
            frames.append(copy.restate(due))
    return b"".join(frames)


async def _closing(exchange: Exchange, copy: ClientsCopy, translator: Translator) -> bytes:
    body, ending = exchange.body, translator.ending
    history, values = await exchange.service.threads.conversation(exchange.user, body.thread_id)
    frames, outcome = translator.close(history)
    frames += frame("STATE_SNAPSHOT", snapshot=values)
    # A snapshot would take away the answer to a command, which is no part of the conversation.
    is_unchanged = not exchange.is_catching_up and history[-1:] == exchange.history[-1:]
    if exchange.agent.is_chat and not (exchange.said and is_unchanged):
        # A message that came with `resume` waits out a further pause.
        pending, queued = (
            (ending.pending, exchange.said) if ending.type == "interrupt" else ([], [])
        )
        frames += copy.restate(copy.due(history, pending, queued))
    usage = await token_usage(exchange, translator)
    if ending.type == "error":
        return frames + frame("RUN_ERROR", code=ending.code, message=ending.message, usage=usage)
    return frames + frame(
        "RUN_FINISHED",
        threadId=body.thread_id,
        runId=body.run_id,
        outcome=outcome,
        usage=usage,
        metadata={"reason": ending.reason} if ending.type == "done" else None,
    )
