"""What providers may send and refuse, as their SDKs and manuals describe it."""

import asyncio
import gzip
from collections import deque

import httpx2
import openai
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Listening
from botocore.exceptions import ClientError
from langchain_anthropic import ChatAnthropic
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.exceptions import ModelRateLimitError
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI

from sayso import SaysoError
from sayso.models import model, sse
from sayso.models.content import text_of
from sayso.models.cost import usage_of
from sayso.models.failures import provider_failure
from sayso.models.reply import read_reply
from tests.support.wire_formats import Anthropic, OpenAI

OPENAI, ANTHROPIC = OpenAI({"model": "mock"}), Anthropic({"model": "mock"})
TRACED = {"callbacks": [BaseCallbackHandler()]}


def whole(wire):
    return b"".join(wire.body({"say": "hi"})) + wire.ending({})


def error_event(**error):
    return ANTHROPIC.frame("error", error=error)


def read(raw):
    return read_reply(raw, message_id="m", history=[], max_depth=64)


class Provider:
    """Answers each request with the next of `bodies`, over a client that has one connection."""

    def __init__(self):
        self.bodies, self.ending = deque(), "end"
        self.http = httpx2.AsyncClient(limits=httpx2.Limits(max_connections=1), verify=False)

    async def handle(self, request):
        body, self.request = self.bodies.popleft(), await request.json()
        self.envelope = request.path_qs, request.headers
        if body is None:
            return web.json_response({"error": {"message": "No."}}, status=400)
        headers = {"content-encoding": "gzip"} if body.startswith(b"\x1f") else {}
        response = web.StreamResponse(headers=headers | {"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(body)
        if self.ending == "hang":
            await asyncio.Event().wait()
        if self.ending == "drop":
            request.transport.close()
        return response

    async def ask(self, *bodies, kind=ChatOpenAI, config=None, tools=(), **options):
        self.bodies.extend(bodies)
        chat = kind(model="mock", base_url=self.url, http_async_client=self.http, **options)
        asked = model.Model(chat, tools).reply(
            [HumanMessage("Hi")], lambda *_: None, config or {}, retries=1
        )
        return read(await asked)


@pytest.fixture
async def provider(monkeypatch):
    monkeypatch.setattr(model, "FIRST_RETRY_SECONDS", 0)
    monkeypatch.setattr(sse, "LINGER_SECONDS", 0.01)
    provider, app = Provider(), web.Application()
    app.router.add_post("/{path:.*}", provider.handle)
    async with Listening(app) as server, provider.http:
        provider.url = str(server.make_url(""))
        yield provider


async def test_a_users_own_client_gets_its_connection_back_however_a_reply_ends(provider):
    for provider.ending in ("hang", "drop", "end"):
        bodies = error_event(message="overloaded"), gzip.compress(whole(OPENAI)), whole(OPENAI)
        assert (await provider.ask(*bodies, stream_chunk_timeout=0)).message.text == "hi"
        assert (await provider.ask()).message.text == "hi"


async def test_a_stream_that_breaks_before_its_text_is_retried_on_langchains_path(provider):
    for broken in (OPENAI.delta(role="assistant"), error_event(type="server_error", message="x")):
        reply = await provider.ask(broken, whole(OPENAI), config=TRACED, require_finish_signal=True)
        assert reply.message.text == "hi"
    overloaded = error_event(type="overloaded_error", message="Overloaded")
    reply = await provider.ask(overloaded, whole(ANTHROPIC), kind=ChatAnthropic, config=TRACED)
    assert reply.message.text == "hi"


async def test_a_request_that_is_too_long_is_not_sent_again(provider):
    with pytest.raises(SaysoError, match="too long"):
        await provider.ask(error_event(code="context_length_exceeded"), whole(OPENAI))
    assert len(provider.bodies) == 1


async def test_a_users_extra_headers_query_and_body_are_sent_on_both_paths(provider):
    extras = {"extra_headers": {"x-team": "shop"}, "extra_query": {"region": "eu"}}
    options = {"model_kwargs": extras, "extra_body": {"top_k": 5, "seed": openai.omit}, "seed": 1}
    for config in ({}, TRACED):
        await provider.ask(
            whole(OPENAI), config=config, api_key="key", stream_usage=True, **options
        )
        path, headers = provider.envelope
        assert path == "/chat/completions?region=eu"
        sent = [headers[name] for name in ("x-team", "authorization", "content-type")]
        assert sent == ["shop", "Bearer key", "application/json"]
        assert provider.request.keys() == {"model", "messages", "stream", "stream_options", "top_k"}


async def test_one_refusal_does_not_cost_a_model_its_own_long_ids_for_good(provider):
    signed = "call_" + "s" * 60
    called = AIMessage("", tool_calls=[{"name": "look", "args": {}, "id": signed}])
    history = [HumanMessage("Hi"), called, ToolMessage("seen", tool_call_id=signed)]
    asked = model.Model(
        ChatOpenAI(model="mock", base_url=provider.url, http_async_client=provider.http), ()
    )
    kept = []
    for refusals in ([None], [], [None], []):
        provider.bodies.extend([*refusals, whole(OPENAI)])
        await asked.reply(history, lambda *_: None, {}, retries=0)
        kept.append(provider.request["messages"][-1]["tool_call_id"] == signed)
    assert kept == [False, False, True, True]


async def test_a_refusal_is_shown_and_called_filtered(provider):
    reply = await provider.ask(OPENAI.delta(refusal="No.") + OPENAI.ending({}))
    assert (reply.message.text, reply.ending) == ("No.", "filtered")
    assert text_of(AIMessage([{"type": "refusal", "refusal": "No."}])) == "No."
    assert text_of(AIMessage("", additional_kwargs={"refusal": "No."})) == "No."


async def test_choices_at_the_top_of_a_schema_are_told_in_words(provider):
    either = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in "ab"]
    function = {"name": "find", "description": "", "parameters": {"oneOf": [*either, True]}}
    await provider.ask(whole(OPENAI), tools=[{"type": "function", "function": function}])
    shown = provider.request["tools"][0]["function"]["parameters"]
    assert ("oneOf" in shown, "oneOf" in shown["description"]) == (False, True)
    assert shown["properties"] == {"a": {"type": "string"}, "b": {"type": "string"}}


def test_a_reply_that_the_provider_gave_up_is_not_complete():
    assert read(AIMessage("So", response_metadata={"stop_reason": "pause_turn"})).ending == "length"
    for reason in ("schema_enforcement_failed", "insufficient_system_resource"):
        with pytest.raises(SaysoError, match=reason):
            read(AIMessage("So", response_metadata={"finish_reason": reason}))


def test_googles_and_bedrocks_errors_get_their_codes():
    assert provider_failure(ModelRateLimitError("Throttled")).code == "provider_rate_limited"
    denied = ClientError({"ResponseMetadata": {"HTTPStatusCode": 403}}, "ConverseStream")
    assert provider_failure(denied).code == "provider_auth"


def test_cached_tokens_of_a_service_tier_are_counted():
    counts = {"input_tokens": 9, "output_tokens": 1, "total_tokens": 10}
    details = {"input_token_details": {"flex_cache_read": 6, "flex": 3}}
    assert usage_of(AIMessage("", usage_metadata=counts | details)).cache_read_tokens == 6
