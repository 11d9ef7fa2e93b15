"""A request that is refused leaves nothing behind."""

import asyncio
import uuid

import pytest

from sayso.domain.errors import Conflict
from sayso.runs.threads.rewrites import Rewrites
from sayso.runs.turns import Turns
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
        ("/threads", dict.fromkeys(map(str, range(12000))), "12000 values do not fit"),
        ("/langgraph/runs", INPUT | {"config": {"tags": [None] * 20000}}, "values do not fit"),
        ("/langgraph/runs/batch", [{}] * 30000, "at most"),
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


@pytest.mark.parametrize("use", ["asked for it too", "gave it a cron"])
def test_a_refusal_spares_a_thread_that_was_used_meanwhile(full, monkeypatch, use):
    thread_id, cron = str(uuid.uuid4()), INPUT | {"schedule": "0 0 1 1 *"}
    path, body = {
        "asked for it too": ("", {"thread_id": thread_id, "if_exists": "do_nothing"}),
        "gave it a cron": (f"/{thread_id}/runs/crons", cron),
    }[use]

    async def refused_late(*_, **__):
        await asyncio.to_thread(full.request, "POST", f"/langgraph/threads{path}", json=body)
        raise Conflict("thread_busy", "Not now.")

    monkeypatch.setattr(Turns, "send", refused_late)
    assert full.http.post("/agui/shop", json=agui(thread_id)).status_code == 409
    assert thread_id in thread_ids(full)


def test_refused_supersteps_spare_a_thread_that_got_a_run_meanwhile(client, monkeypatch):
    thread_id = str(uuid.uuid4())

    async def refused_late(*_):
        path = f"/langgraph/threads/{thread_id}/runs/wait"
        await asyncio.to_thread(client.request, "POST", path, json=INPUT)
        raise Conflict("state_changed", "Too late.")

    monkeypatch.setattr(Rewrites, "apply", refused_late)
    steps = [{"updates": [{"values": INPUT["input"], "as_node": "__start__"}]}]
    body = {"thread_id": thread_id, "supersteps": steps}
    assert "state_changed" in client.http.post("/langgraph/threads", json=body).text
    assert client.request("GET", f"/threads/{thread_id}/state").json()["message_count"] == 2
