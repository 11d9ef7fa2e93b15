"""The tuned path for Anthropic's Messages API.

LangChain builds the request and the SDK sends it. Each block's deltas are folded into one here, so
that LangChain's converter runs a few times a block instead of once a token.
"""
# pyright: reportPrivateUsage=false, reportUnknownMemberType=false

from collections.abc import Sequence
from typing import Any, cast

import anthropic
from anthropic._models import construct_type
from anthropic.types import RawMessageStreamEvent
from anthropic.types.beta import BetaRawMessageStreamEvent
from langchain_anthropic import ChatAnthropic
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks

from sayso.domain.text import JsonObject
from sayso.models.content import Sink, pieces_in
from sayso.models.failures import BrokenStream
from sayso.models.sse import condense

_FOLDED_FIELD = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
}


def http_client() -> Any:
    return anthropic.DefaultAioHttpClient()


def suits(chat: BaseChatModel, options: JsonObject) -> bool:
    return True


async def stream(
    chat: BaseChatModel, messages: Sequence[BaseMessage], options: JsonObject, sink: Sink
) -> AIMessageChunk:
    model = cast("ChatAnthropic", chat)
    payload = cast("JsonObject", model._get_request_payload(messages, stream=True, **options))
    # As extra_body, the history skips the SDK's walk over every field of every message.
    bulk = {key: payload.pop(key) for key in ("messages", "tools") if key in payload}
    payload["extra_body"] = bulk | (payload.get("extra_body") or {})
    patience = model.default_request_timeout or model.stream_chunk_timeout or None
    payload.setdefault("timeout", patience)

    reply = _Reply()
    is_beta = "betas" in payload
    api: Any = model._async_client.beta if is_beta else model._async_client
    async with api.messages.with_streaming_response.create(messages=[], **payload) as response:
        await condense(response.http_response, reply, sink)

    chunks: list[AIMessageChunk] = []
    block_start = None
    event_type: Any = BetaRawMessageStreamEvent if is_beta else RawMessageStreamEvent
    for event in reply.folded_events():
        chunk, block_start = model._make_message_chunk_from_anthropic_event(
            cast("Any", construct_type(value=event, type_=event_type)),
            stream_usage=model.stream_usage,
            coerce_content_to_string=False,
            block_start_event=block_start,
        )
        if chunk is not None:
            chunks.append(chunk)
    return add_ai_message_chunks(*chunks)


class _Reply:
    def __init__(self) -> None:
        self._events: list[JsonObject] = []
        self._open: tuple[int, str] | None = None
        self._parts: list[str] = []
        self._usage: JsonObject = {}
        self._finished = False

    def take(self, event: JsonObject, sink: Sink) -> None:
        kind = event.get("type")
        if kind == "content_block_delta" and (field := _FOLDED_FIELD.get(event["delta"]["type"])):
            text = event["delta"][field]
            if self._open != (event["index"], field):
                self._append(event)
                self._open = (event["index"], field)
            self._parts.append(text)
            if text and field != "partial_json":
                sink("token" if field == "text" else "reasoning", text)
        elif kind == "error":
            raise BrokenStream(f"the provider reported {event.get('error')}")
        elif kind == "content_block_start":
            self._append(event)
            for piece in pieces_in([event["content_block"]]):
                sink(*piece)
        elif kind == "message_start":
            self._append(event)
            self._usage = event["message"].get("usage") or {}
        elif kind == "message_delta":
            # Gateways often report the input's tokens only at the start.
            final: JsonObject = event.get("usage") or {}
            known = {name: count for name, count in final.items() if count is not None}
            self._append(event | {"usage": self._usage | known})
            self._finished = self._finished or bool(event["delta"].get("stop_reason"))
        elif kind == "content_block_delta":
            self._append(event)

    def folded_events(self) -> list[JsonObject]:
        if not self._finished:
            raise BrokenStream("the stream ended before the reply did")
        self._close()
        return self._events

    def _append(self, event: JsonObject) -> None:
        self._close()
        self._events.append(event)

    def _close(self) -> None:
        if self._open:
            self._events[-1]["delta"][self._open[1]] = "".join(self._parts)
        self._open, self._parts = None, []
