import json
import socket
import sys
from dataclasses import replace

import pytest
from langchain_openai import ChatOpenAI

from sayso import Agent, SaysoError, Settings
from sayso.domain.providers import PROVIDERS
from sayso.models.loader import ModelLoader
from sayso.models.model import Model
from tests.support import shop
from tests.support.checks import assert_usable, results
from tests.support.scripts import call, calls, last_request, says, script


def wire(*deltas, finish="stop"):
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": finish}]
    return {"wire": "".join(f"data: {json.dumps({'choices': [each]})}\r\n\r\n" for each in choices)}


def test_signed_thinking_streams_as_strings_and_returns_intact_after_an_edit(serve):
    thread = serve(model="anthropic:mock").new_thread()
    events = thread.send(script(calls(call("pay", amount=9), think="Let me think.", say="Paying.")))
    assert "".join(each.content for each in events.of("reasoning")) == "Let me think."
    assert events.text == "Paying."
    thread.approve(args={"amount": 1})
    thinking, text, tool_use = last_request()["messages"][1]["content"]
    assert thinking == {
        "type": "thinking",
        "thinking": "Let me think.",
        "signature": "signed:Let me think.",
    }
    assert (text["text"], tool_use["input"]) == ("Paying.", {"amount": 9})
    assert thread.transcript()[1].reasoning == "Let me think."


def test_content_as_blocks_from_a_compatible_endpoint_streams_as_strings(thread):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
    events = thread.send(
        script(wire({"content": [thought]}, {"content": "Hi"}, {"content": " there"}))
    )
    assert (events.of("reasoning")[0].content, events.text) == ("hm", "Hi there")
    assert thread.transcript()[1].content == "Hi there"


def test_a_surrogate_pair_split_between_chunks_is_stored_whole(thread):
    thread.send(script(wire({"content": "\ud83d"}, {"content": "\ude00"})))
    assert thread.transcript()[1].content == "😀"


def test_calls_without_an_index_are_told_apart_by_their_ids(thread):
    made = [
        {"id": f"c{n}", "function": {"name": "pay", "arguments": f'{{"amount": {n}}}'}}
        for n in (1, 2)
    ]
    events = thread.send(script(wire(*({"tool_calls": [each]} for each in made))))
    assert [each.args["amount"] for each in events.pending] == [1, 2]


def test_ids_are_shortened_only_for_a_model_that_refuses_them(serve):
    agent = Agent(tools=[shop.look], resilience={"fallbacks": ["openai:strict"]})
    thread, ids = serve(agent, model="anthropic:mock").new_thread(), ["x" * 41, "x" * 42, "short"]
    thread.send(script(calls(*(call("look") | {"id": each} for each in ids), think="Hm.")))
    assert [each["tool_use_id"] for each in last_request()["messages"][-1]["content"]] == ids
    sent = []
    for _ in range(2):
        assert thread.send(script(says("a", status=404, times=1))).text == "a"
        sent.append(last_request()["messages"][1]["tool_calls"])
    assert sent[0] == sent[1]
    assert (sent[0][2]["id"], len({each["id"] for each in sent[0]})) == ("short", 3)
    assert [each.tool_call_id for each in results(thread)] == ids


def test_only_the_provider_says_how_many_tools_are_too_many(serve):
    tools = [replace(shop.look, name=f"look_{n}") for n in range(129)]
    failure = serve(Agent(tools=tools), model="openai:strict").new_thread().send("hi")[-1]
    assert failure.code == "too_many_tools"
    assert all(each in failure.message for each in ("129 tools", "128", "tool_search=True"))
    agent = Agent(tools=tools, resilience={"fallbacks": ["openai:mock"]})
    assert serve(agent, model="openai:strict").new_thread().send("hi").text == "ok"


def test_usage_is_asked_for_and_is_null_when_never_reported(thread):
    silent = thread.send(script(says("a", usage=False))).of("usage")[0].usage
    assert (silent.calls, silent.input_tokens, silent.output_tokens) == (1, None, None)
    told = thread.send(script({"tokens": 7})).of("usage")[0].usage
    assert (told.input_tokens, told.output_tokens, told.cost_usd) == (100, 7, None)
    total = thread.state().usage
    assert (total.calls, total.unreported_calls, total.output_tokens) == (2, 1, 7)


def test_cached_tokens_are_counted_and_priced(serve):
    thread = serve(model="anthropic:claude-haiku-4-5").new_thread()
    usage = thread.send(script({"tokens": 10})).of("usage")[0].usage
    assert (usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens) == (100, 30, 10)
    assert usage.cost_usd == pytest.approx((60 * 1 + 30 * 0.1 + 10 * 1.25 + 10 * 5) / 1e6)


def test_a_reply_that_is_not_whole_says_why(thread):
    assert thread.send(script(says("It was a", finish="length")))[-1].reason == "length"
    assert thread.send(script(says("It was a", finish="content_filter")))[-1].reason == "filtered"
    assert thread.send(script(says("It was a", finish="error")))[-1].code == "provider_error"
    assert thread.send(script(wire({"refusal": "I cannot."}))).text == "I cannot."


@pytest.mark.parametrize(
    "step",
    [says("ok", status=500, times=2), says("ok", status=429, times=1), {"cut": True, "times": 1}],
)
def test_a_failure_before_any_output_is_retried(thread, step):
    assert thread.send(script(step)).types[-1] == "done"


@pytest.mark.parametrize(
    "step",
    [
        {"tokens": 3, "cut": True, "times": 1},
        calls(call("pay", amount=5), cut=True),
        {"wire": 'data: {"choices": [{"delta": {"content": "w0 w1 w2 "}}]}\n\n'},
        {"wire": 'data: {"error": {"message": "overloaded"}}\n\n'},
        {"wire": "<html>Bad gateway</html>"},
        {"wire": "data: [1, 2\n\n"},
        wire({"content": "w0 w1 w2 "}, {"reasoning_content": 1}),
        wire({"content": [{"type": "text", "text": 0}]}),
        {"wire": wire()["wire"] + 'data: {"usage": {"prompt_tokens": "many"}}\n\n'},
    ],
)
def test_a_broken_stream_is_an_error_and_no_text_is_sent_twice(thread, step):
    events = thread.send(script(step))
    assert (events[-1].type, events[-1].code) == ("error", "provider_error")
    assert events.text in ("", "w0 w1 w2 ")
    assert thread.state().message_count == 1
    assert_usable(thread)


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (400, "provider_error"),
        (401, "provider_auth"),
        (404, "model_not_found"),
        (429, "provider_rate_limited"),
    ],
)
def test_provider_errors_reach_the_client_without_secrets(thread, status, code):
    leak = "openai-test-key sk-proj-abc***xyz12 https://bob:pa55@proxy.example Bearer t0k3n"
    events = thread.send(script({"status": status, "message": leak}))
    shown = events[-1].message + thread.state().error.message
    assert events[-1].code == code
    assert not [part for part in ("test-key", "xyz12", "pa55", "t0k3n") if part in shown]


def test_an_unreachable_provider_is_an_error_event(serve, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert serve(model_retries=0).new_thread().send("hi")[-1].code == "provider_error"


def test_a_silent_provider_times_out(serve):
    thread = serve(model_timeout=0.2, model_retries=0).new_thread()
    assert "Timeout" in thread.send(script({"hold": "never"}))[-1].message


def test_only_silence_counts_towards_the_timeout(serve):
    thread = serve(model_timeout=1.5).new_thread()
    events = thread.send(script({"tokens": 20, "gap_ms": 100, "hold": "never"}))
    assert events.text.endswith("w19 ")
    assert "silent for 1.5 s" in events[-1].message


@pytest.mark.parametrize("options", [{}, {"disable_streaming": True}, {"temperature": 0.5}])
def test_a_chat_model_of_the_users_own_works(serve, options):
    agent = Agent(tools=[shop.pay], model=ChatOpenAI(model="mock", **options))
    thread = serve(agent).new_thread()
    thread.send(script(calls({"name": "pay", "raw": '{"amount": 1'}, call("pay", amount=5))))
    assert thread.approve().text == "ok"
    assert shop.paid(thread) == [5]
    assert last_request().get("temperature") == options.get("temperature")


@pytest.mark.parametrize("name", PROVIDERS)
async def test_each_provider_needs_its_key_and_then_takes_our_tools(name, monkeypatch):
    provider, loader = PROVIDERS[name], ModelLoader(Settings())
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.delenv(provider.keys[0], raising=False)
    with pytest.raises(SaysoError, match=provider.keys[0]):
        loader.load(f"{name}:{provider.suggested_model}")
    monkeypatch.setenv(provider.keys[0], "test-key")
    chat = loader.load(f"{name}:{provider.suggested_model}")
    model = Model(chat, [tool.schema_for_model for tool in shop.agent.tools])
    assert bool(model._tuned) == bool(provider.tuned_protocol)
    await loader.aclose()


@pytest.mark.parametrize(
    ("spec", "fix"),
    [
        (None, "SAYSO_MODEL"),
        ("gpt-5.5", "provider:model"),
        ("opnai:x", "Did you mean 'openai'"),
        ("groq:x", "langchain-groq"),
        ("azure_openai:x", "Cannot use azure_openai:x"),
    ],
)
def test_a_bad_model_stops_the_start(serve, spec, fix):
    with pytest.raises(SaysoError, match=fix):
        serve(model=spec)


def test_a_missing_extra_names_its_install_command(serve, monkeypatch):
    from langchain.chat_models.base import _get_chat_model_creator

    _get_chat_model_creator.cache_clear()
    monkeypatch.setenv("GOOGLE_API_KEY", "test-key")
    monkeypatch.setitem(sys.modules, "langchain_google_genai", None)
    with pytest.raises(SaysoError, match=r"pip install 'sayso\[google\]'"):
        serve(model="google:x")
