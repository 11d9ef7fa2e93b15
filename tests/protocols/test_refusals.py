"""A request that is refused leaves nothing behind."""

import uuid

import pytest

from sayso.testing import serving
from tests.conftest import LIVE
from tests.support import shop

INPUT = {"assistant_id": "shop", "input": {"messages": [{"role": "user", "content": "hi"}]}}
A2A = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "hi"}]}
HEADERS = {"A2A-Version": "1.0", "Accept": "application/json, text/event-stream"}


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def agui(thread_id, content="hi"):
    said = {"id": "m", "role": "user", "content": content}
    return {"threadId": thread_id, "runId": "r", "messages": [said]}


@pytest.fixture(scope="module")
def full(environment):
    with serving(shop.agent, worker=False, max_queued_runs=0, max_message_chars=99, **LIVE) as made:
        yield made


def thread_ids(client):
    return [each["thread_id"] for each in client.request("GET", "/threads").json()["items"]]


@pytest.mark.parametrize(
    ("path", "body", "code"),
    [
        ("/a2a/shop", rpc("SendMessage", message=A2A), "too_many_runs"),
        ("/a2a/shop", rpc("SendMessage", message=A2A | {"contextId": "own"}), "too_many_runs"),
        ("/mcp", rpc("tools/call", name="shop", arguments={"message": "hi"}), "too_many_runs"),
        ("/agui/shop", agui("first"), "too_many_runs"),
        ("/agui/shop", agui("second", "x" * 100), "message_too_long"),
        ("/agui/shop", agui("third") | {"tools": [{}] * 6000}, "12000 values do not fit"),
        ("/langgraph/runs/wait", INPUT, "too_many_runs"),
        ("/langgraph/runs", {"assistant_id": "shop", "on_completion": "keep"}, "invalid_request"),
        ("/langgraph/runs/batch", [INPUT], "too_many_runs"),
        ("/langgraph/threads/new/runs", INPUT | {"if_not_exists": "create"}, "too_many_runs"),
    ],
)
def test_a_refused_request_leaves_no_thread(full, path, body, code):
    before = thread_ids(full)
    assert code in full.http.post(path, json=body, headers=HEADERS).text
    assert thread_ids(full) == before


def test_a_refusal_spares_an_empty_thread_that_was_there_before(full):
    thread_id = str(uuid.uuid4())
    full.request("POST", "/langgraph/threads", json={"thread_id": thread_id})
    assert full.http.post("/agui/shop", json=agui(thread_id)).status_code == 429
    assert thread_id in thread_ids(full)
