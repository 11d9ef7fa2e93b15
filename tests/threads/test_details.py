"""Titles, metadata, and the lists of runs and checkpoints."""

import pytest

from sayso.testing.client import Conversation
from tests.support.checks import refused, start
from tests.support.scripts import Hold, call, calls, says, script
from tests.threads.support import history, patch, runs


def pages(thread, route, limit):
    items, params = [], {"limit": limit}
    while True:
        page = thread.client.request("GET", f"{thread.path}/{route}", params=params).json()
        items += page["items"]
        if not page["next"]:
            return items
        params["cursor"] = page["next"]


def test_a_title_comes_from_the_first_message_unless_one_is_given(client, thread):
    thread.send("  Where is\nmy order? " + "x" * 100)
    thread.send("And the other?")
    assert thread.state().title == ("Where is my order? " + "x" * 100)[:80]
    named = client.new_thread(title="Mine")
    named.send("Hello.")
    assert patch(named, metadata={"a": 1})["title"] == "Mine"
    assert patch(named, title=None)["title"] is None


def test_metadata_is_merged_and_a_running_turn_does_not_undo_it(client):
    thread, hold = client.new_thread(metadata={"a": 1, "b": {"c": 2}, "d": 3}), Hold()
    start(thread, "messages", content=script(says("hi", hold=hold.name)))
    hold.until_reached()
    patch(thread, title="New", metadata={"a": None, "b": {"e": 0}, "": False, "absent": None})
    hold.release()
    thread.events()
    state = thread.state()
    assert (state.title, state.metadata) == ("New", {"b": {"e": 0}, "d": 3, "": False})


@pytest.mark.parametrize("body", [{"title": "x" * 201}, {"metadata": []}, {"owner": "other"}])
def test_a_bad_change_is_refused(thread, body):
    with refused(422, "invalid_request"):
        patch(thread, **body)


def test_metadata_cannot_grow_past_the_limit_in_steps(serve):
    thread = serve(max_body_bytes=1000).new_thread(metadata={"a": "x" * 600})
    with refused(413, "body_too_large"):
        patch(thread, metadata={"b": "x" * 600})
    assert list(thread.state().metadata) == ["a"]


def test_runs_are_listed_with_where_their_events_begin(thread):
    paused = thread.send(script(calls(call("pay", amount=1))))
    thread.approve()
    failed = thread.send(script({"status": 400}))
    listed = runs(thread)
    assert [(run["number"], run["status"]) for run in listed] == [
        (1, "paused"),
        (2, "done"),
        (3, "failed"),
    ]
    assert listed[0]["after_event_id"] == paused.ids[0] - 1
    assert thread.events(after=listed[2]["after_event_id"]) == failed
    assert pages(thread, "runs", 2) == listed[::-1]


def test_history_is_a_chain_that_names_each_next_step(thread):
    assert history(thread) == []
    thread.send(script(calls(call("look"), call("pay", amount=1))))
    thread.approve()
    chain = history(thread)
    assert [each["next"] for each in reversed(chain)] == [
        ["__start__"],
        ["agent"],
        ["safe_tools"],
        ["approval"],
        ["effect_tools"],
        ["agent"],
        [],
    ]
    ids = [each["checkpoint_id"] for each in chain]
    assert [each["parent_id"] for each in chain] == [*ids[1:], None]
    assert pages(thread, "history", 3) == chain


@pytest.mark.parametrize(
    "route", ["PATCH ", "GET /runs", "GET /history", "POST /fork", "POST /prune"]
)
def test_a_thread_that_does_not_exist_is_not_found(client, route):
    method, _, tail = route.partition(" ")
    with refused(404, "thread_not_found"):
        client.request(method, Conversation(client, "none").path + tail, json={})


def test_threads_are_found_by_the_start_of_their_ids_newest_first(client):
    for name in ("shelf-b", "shelf-c", "shelves", "shelf-a"):
        client.request("POST", "/langgraph/threads", json={"thread_id": name})
    asked = {"id_prefix": "shelf-", "limit": 2}
    first = client.request("GET", "/threads", params=asked).json()
    last = client.request("GET", "/threads", params=asked | {"cursor": first["next"]}).json()
    found = [each["thread_id"] for each in first["items"] + last["items"]]
    assert (found, last["next"]) == (["shelf-a", "shelf-c", "shelf-b"], None)
