import uuid

import pytest

from sayso.runs import housekeeping
from tests.protocols.drivers.langgraph import said
from tests.protocols.langgraph_support import (
    APPROVE,
    ONE_PAYMENT,
    checkpoint_before,
    driver_for,
    refusal,
    texts,
)
from tests.support.commands import sayso
from tests.support.shop import paid
from tests.support.team import Member


@pytest.fixture
def owner(admin):
    return Member(admin, uuid.uuid4().hex)


def test_threads_are_made_found_and_changed(owner):
    driver = driver_for(owner, text="Hi")
    threads, chosen = driver.sdk.threads, f"0{uuid.uuid4()}"
    threads.create(thread_id=chosen, metadata={"n": 1, "tags": ["a", "b"]}, graph_id="claims")
    assert refusal(threads.create, thread_id=chosen) == (409, "thread_exists")
    assert threads.create(thread_id=chosen, if_exists="do_nothing")["metadata"]["n"] == 1
    assert refusal(threads.create, thread_id="a/b")[0] == 422
    assert refusal(driver.sdk.runs.create, chosen, "shop", input=said("Hi")) == (409, "other_agent")
    assert threads.update(driver.thread_id, metadata={"n": "1"})["metadata"]["graph_id"] == "shop"

    def found(**query):
        return [each["thread_id"] for each in threads.search(**query)]

    assistant = driver.sdk.runs.list(driver.thread_id)[0]["assistant_id"]
    assert found() == found(sort_order="asc")[::-1] == [chosen, driver.thread_id]
    assert found(metadata={"n": 1}) == found(metadata={"tags": ["b"]}) == found(limit=1) == [chosen]
    for query in ({"n": "1"}, {"graph_id": "shop"}, {"assistant_id": assistant}):
        assert found(metadata=query) == [driver.thread_id]
    assert found(values={"messages": [{"content": "Hi"}]}) == found(offset=1) == [driver.thread_id]
    assert (threads.count(), threads.count(metadata={"n": 1}), threads.count(status="busy")) == (
        2,
        1,
        0,
    )
    extract = {"last": "values.messages[-1].content"}
    assert threads.search(offset=1, select=["status"], extract=extract) == [
        {"status": "idle", "extracted": {"last": "ok"}}
    ]
    native = owner.request("GET", "/threads", params={"limit": 1}).json()
    assert native["items"][0]["thread_id"] == chosen


def test_states_history_copy_and_prune(owner):
    driver = driver_for(owner, text="Hi")
    threads, thread_id = driver.sdk.threads, driver.thread_id
    latest, middle, first = threads.get_history(thread_id)
    assert latest == threads.get_state(thread_id)
    assert latest["parent_checkpoint"] == middle["checkpoint"]
    assert middle == threads.get_state(thread_id, middle["checkpoint"])
    assert threads.get_history(thread_id, before=middle["checkpoint"]) == [first]
    picked = threads.get_state(
        thread_id, checkpoint_id=middle["checkpoint_id"], select=["next", "values.messages"]
    )
    assert picked == {"next": ["agent"], "values": middle["values"]}
    assert refusal(threads.get_state, thread_id, checkpoint_id="x") == (404, "checkpoint_not_found")

    assert threads.copy(thread_id)["values"] == latest["values"]
    assert threads.prune([thread_id], strategy="keep_latest") == {"pruned_count": 1}
    assert [each["values"] for each in threads.get_history(thread_id)] == [latest["values"]]
    assert threads.prune([thread_id, "gone"]) == {"pruned_count": 1}
    assert refusal(threads.get, thread_id)[0] == 404


@pytest.mark.parametrize("agent", ["shop", "reviewed"])
def test_messages_are_edited_removed_and_branched_from(owner, agent):
    driver = driver_for(owner, agent, "Hi")
    threads, thread_id = driver.sdk.threads, driver.thread_id
    after_one = threads.get_state(thread_id)["checkpoint"]
    hi, _, _, last = driver.send("Two")["messages"]
    removal = {"type": "remove", "id": last["id"], "content": ""}
    threads.update_state(thread_id, {"messages": [hi | {"content": "Hello"}, removal]})
    assert texts(driver.send("Three")) == ["Hello", "ok", "Two", "Three", "ok"]

    assert refusal(driver.run, input={"bad": 1}, checkpoint=after_one)[0] == 422
    assert len(threads.get_state(thread_id)["values"]["messages"]) == 5
    assert texts(driver.run(input=said("Other"), checkpoint=after_one)) == [
        "Hi",
        "ok",
        "Other",
        "ok",
    ]
    again = driver.run(
        checkpoint=checkpoint_before(driver, "agent" if agent == "shop" else "model")
    )
    assert texts(again) == texts(threads.get(thread_id)["values"]) == ["Hi", "ok"]


def test_a_thread_starts_from_supersteps(owner):
    driver = driver_for(owner)
    threads = driver.sdk.threads
    steps = [{"updates": [{"values": said("Hi"), "as_node": "__start__"}]}]
    driver.thread_id = threads.create(graph_id="shop", supersteps=steps)["thread_id"]
    assert texts(driver.run()) == ["Hi", "ok"]
    steps[0]["updates"][0]["as_node"] = "nowhere"
    assert refusal(threads.create, graph_id="shop", supersteps=steps)[0] == 422
    assert threads.count() == 2


def test_another_users_ids_do_not_exist(admin, owner):
    theirs = driver_for(owner, text=ONE_PAYMENT)
    thread_id, sdk = theirs.thread_id, driver_for(Member(admin, "other", "approver")).sdk
    run_id = theirs.sdk.runs.list(thread_id)[0]["run_id"]
    resume = {"resume": {theirs.handle["id"]: APPROVE}}
    threads, runs = sdk.threads, sdk.runs
    for action in (threads.get, threads.get_state, threads.get_history, threads.copy, runs.list):
        assert refusal(action, thread_id) == (404, "thread_not_found")
    for action in (runs.get, runs.cancel, runs.delete):
        assert refusal(action, thread_id, run_id) == (404, "thread_not_found")
    attempts = [
        refusal(threads.delete, thread_id),
        refusal(threads.update, thread_id, metadata={}, ttl=1),
        refusal(threads.update_state, thread_id, said("Hi")),
        refusal(threads.create, thread_id=thread_id, if_exists="do_nothing"),
        refusal(list, threads.join_stream(thread_id)),
        refusal(list, runs.join_stream(thread_id, run_id)),
        refusal(runs.create, thread_id, "shop", command=resume, if_not_exists="create"),
        refusal(runs.cancel_many, thread_id=thread_id, run_ids=[run_id]),
    ]
    assert set(attempts) == {(404, "thread_not_found")}
    assert (threads.search(ids=[thread_id]), threads.prune([thread_id])) == (
        [],
        {"pruned_count": 0},
    )
    assert (theirs.sdk.threads.get(thread_id)["status"], paid(theirs)) == ("interrupted", [])


def test_a_thread_goes_when_its_time_is_up_unless_it_waits(
    serve, database_url, project, monkeypatch
):
    monkeypatch.setattr(housekeeping, "EXPIRY_GRACE", housekeeping.timedelta(microseconds=1))
    client = serve(database_url=database_url)
    ended, waiting, kept = (driver_for(client, text=each) for each in ("Hi", ONE_PAYMENT, "Hi"))
    threads = kept.sdk.threads
    for driver, minutes in ((ended, 0), (waiting, 0), (kept, 60)):
        threads.update(driver.thread_id, metadata={}, ttl=minutes)
    assert threads.get(kept.thread_id, include=["ttl"])["ttl"]["strategy"] == "delete"
    monkeypatch.setenv("SAYSO_DATABASE_URL", database_url)
    monkeypatch.setenv("SAYSO_RETENTION", "30d")
    assert sayso("db", "prune")[0] == 0
    left = {each["thread_id"] for each in client.request("GET", "/threads").json()["items"]}
    assert left == {waiting.thread_id, kept.thread_id}


@pytest.mark.parametrize("agent", ["shop", "reviewed"])
def test_a_message_that_would_fail_every_later_turn_is_refused(owner, agent):
    driver = driver_for(owner, agent, ONE_PAYMENT)
    assert driver.decide("reject")
    threads, thread_id = driver.sdk.threads, driver.thread_id
    [used] = threads.get(thread_id)["values"]["messages"][1]["tool_calls"]
    for message in (
        {"type": "ai", "content": "", "tool_calls": [used]},
        {"type": "ai", "content": "", "tool_calls": [used | {"id": "new", "name": "a b"}]},
        {"type": "human", "content": " "},
        {"type": "human", "content": [{"type": []}]},
    ):
        assert refusal(threads.update_state, thread_id, {"messages": [message]})[0] == 422
    assert texts(driver.send("Hi"))[-1] == "ok"


def test_a_long_thread_is_read_backwards_as_it_was_written(owner):
    driver = driver_for(owner)
    turns = [driver.send(f"Turn {number}")["messages"] for number in range(8)]
    threads, thread_id = driver.sdk.threads, driver.thread_id
    ends = [each for each in threads.get_history(thread_id, limit=12) if not each["next"]]
    again = [threads.get_state(thread_id, each["checkpoint"]) for each in ends]
    assert again == ends
    assert [each["values"]["messages"] for each in again] == turns[::-1][:4]
    assert driver.send("More")["messages"][:-2] == turns[-1]


def test_a_history_refuses_what_it_cannot_read(owner):
    driver = driver_for(owner, text="Hi")
    for query in ({"before": {"configurable": 5}}, {"metadata": {"step": 2**63}}):
        assert refusal(driver.sdk.threads.get_history, driver.thread_id, **query)[0] == 422


def test_an_id_that_is_used_again_has_nothing_to_do_with_the_deleted_thread(admin, owner):
    first, second = driver_for(owner, text="Hi"), driver_for(Member(admin, "next"))
    thread_id, threads = first.thread_id, first.sdk.threads
    copy_id = threads.copy(thread_id)["thread_id"]
    following = threads.join_stream(thread_id, last_event_id="-")
    next(each for each in following if each.data.get("status") == "run_done")
    threads.delete(thread_id)
    second.thread_id = second.sdk.threads.create(thread_id=thread_id)["thread_id"]
    second.send(ONE_PAYMENT)
    assert [each.data["error"] for each in following] == ["thread_not_found"]

    first.thread_id = copy_id
    first.send(ONE_PAYMENT)
    [approval] = owner.approvals(thread_id=copy_id)
    assert approval.repeat_of is None
