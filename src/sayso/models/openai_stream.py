"""The tuned path for OpenAI-compatible chat completions.

LangChain builds the request and the SDK sends it. The reply's chunks are folded into one here, so
that LangChain's converter runs once a reply instead of once a token.
"""
# pyright: reportPrivateUsage=false, reportUnknownMemberType=false

from collections.abc import Sequence
from contextlib import aclosing
from typing import Any, cast

import httpx2
import openai
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, BaseMessage, merge_content
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic_core import to_json

from sayso.domain.text import JsonObject
from sayso.models.content import Sink, pieces_in
from sayso.models.failures import BrokenStream
from sayso.models.sse import condense

_LEFT_OUT = (openai.Omit, openai.NotGiven)


def http_client() -> Any:
    return openai.DefaultAioHttpClient()


def suits(chat: BaseChatModel, options: JsonObject) -> bool:
    model = cast("BaseChatOpenAI", chat)
    options = {**model.model_kwargs, **options}
    return not (model._use_responses_api(options) or "response_format" in options)


async def stream(
    chat: BaseChatModel, messages: Sequence[BaseMessage], options: JsonObject, sink: Sink
) -> AIMessageChunk:
    model = cast("BaseChatOpenAI", chat)
    if model.stream_usage is not False:
        options = {"stream_options": {"include_usage": True}, **options}
    payload = cast("JsonObject", model._get_request_payload(messages, stream=True, **options))
    reply = _Reply()
    async with aclosing(await _post(model, payload)) as response:
        await condense(response, reply, sink)
    generation = model._convert_chunk_to_generation_chunk(reply.as_chunk(), AIMessageChunk, {})
    assert generation is not None
    message = cast("AIMessageChunk", generation.message)
    message.response_metadata |= generation.generation_info or {}
    if reply.is_refusal:  # OpenAI ends one with a plain `stop`
        message.response_metadata["normalized_finish_reason"] = "refusal"
    return message


async def _post(model: BaseChatOpenAI, payload: JsonObject) -> httpx2.Response:
    """What `completions.create` sends, without its walk over every field of every message."""
    client: openai.AsyncOpenAI = model.root_async_client
    options: openai.RequestOptions = {
        "headers": payload.pop("extra_headers", None) or {},
        "params": payload.pop("extra_query", None) or {},
        "timeout": payload.pop(
            "timeout", model.request_timeout or model.stream_chunk_timeout or None
        ),
        "security": {"bearer_auth": True},
    }
    payload |= payload.pop("extra_body", None) or {}
    body = {key: each for key, each in payload.items() if not isinstance(each, _LEFT_OUT)}
    # A whole address is parsed once, and a relative one at every request.
    url = f"{str(client.base_url).removesuffix('/')}/chat/completions"
    return await client.post(
        url, cast_to=httpx2.Response, content=to_json(body), options=options, stream=True
    )


class _Reply:
    def __init__(self) -> None:
        self.is_refusal = False
        self._content: list[Any] = []
        self._reasoning: list[str] = []
        self._calls: list[JsonObject] = []
        self._latest_by_index: dict[int | None, JsonObject] = {}
        self._usage: JsonObject | None = None
        self._last: JsonObject | None = None

    def take(self, event: JsonObject, sink: Sink) -> None:
        if error := event.get("error"):
            raise BrokenStream(f"the provider reported {error}")
        self._usage = event.get("usage") or self._usage
        if not (choices := event.get("choices")):
            return
        if choices[0].get("finish_reason"):
            self._last = event
        if not (delta := choices[0].get("delta")):
            return
        if reasoning := delta.get("reasoning_content") or delta.get("reasoning"):
            self._reasoning.append(reasoning)
            sink("reasoning", reasoning)
        if not (content := delta.get("content")) and (content := delta.get("refusal")):
            self.is_refusal = True
        if content:
            self._content.append(content)
            if type(content) is str:
                sink("token", content)
            else:
                for piece in pieces_in(content):
                    sink(*piece)
        for piece in delta.get("tool_calls") or ():
            self._take_call(piece)

    def _take_call(self, piece: JsonObject) -> None:
        function: JsonObject = piece.get("function") or {}
        call: JsonObject = self._latest_by_index.get(piece.get("index"), {})
        # Some servers give all calls one index, or none: there, a new id starts a new call.
        has_new_id = call.get("id") and piece.get("id") not in (None, "", call["id"])
        if not call or (has_new_id and function.get("name")):
            call = {"id": None, "name": None, "arguments": []}
            self._calls.append(call)
            self._latest_by_index[piece.get("index")] = call
        call["id"] = call["id"] or piece.get("id")
        call["name"] = call["name"] or function.get("name")
        call["arguments"].append(function.get("arguments") or "")

    def as_chunk(self) -> JsonObject:
        if self._last is None:
            raise BrokenStream("the stream ended before the reply did")
        is_text = all(type(part) is str for part in self._content)
        calls = [
            {
                "index": index,
                "id": call["id"],
                "function": {"name": call["name"], "arguments": "".join(call["arguments"])},
            }
            for index, call in enumerate(self._calls)
        ]
        delta = {
            "role": "assistant",
            "content": "".join(self._content) if is_text else merge_content("", *self._content),
            "reasoning_content": "".join(self._reasoning) or None,
            "tool_calls": calls,
        }
        choice = self._last["choices"][0] | {"delta": delta}
        return self._last | {"choices": [choice], "usage": self._usage}
