"""Runs outlive connections."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.config import get_config

from sayso import Agent
from sayso.api import streaming
from sayso.scope.live_events import KEPT_AFTER_LOGGING
from sayso.scope.scope import RunScope
from sayso.store import event_log
from sayso.testing import Events, Refused, ScriptedModel
from tests.support.checks import assert_usable, refused, start, statuses
from tests.support.scripts import Hold, call, calls, says, script
from tests.support.shop import paid, starts


def words(count):
    return "".join(f"w{n} " for n in range(count))


def test_replay_gives_each_missed_event_once_in_order_after_a_restart(process):
    server = process().start()
    thread = server.client.new_thread()
    first = thread.send(
        script(calls(call("look"), call("pay", amount=1)), {"tokens": 40, "gap_ms": 1})
    )
    second = thread.approve()
    events, ids = first + second, first.ids + second.ids
    assert ids == sorted(set(ids))
    server.crash_and_restart()
    assert thread.state().last_event_id == ids[-1]
    for missed in range(len(ids) + 1):
        replay = thread.events(after=[0, *ids][missed])
        assert (replay, replay.ids) == (events[missed:], ids[missed:])


def test_followers_join_a_live_run_and_the_sender_may_leave(client, thread):
    hold = Hold()
    body = {"content": script({"tokens": 20, "hold": hold.name})}
    with client.stream("POST", f"{thread.path}/messages", json=body) as frames:
        seen, first = next(frames)
    assert thread.state().status == "running"
    with refused(409, "thread_busy"):
        thread.send("hello?")
    with client.stream(
        "GET", f"{thread.path}/events", headers={"Last-Event-ID": str(seen)}
    ) as frames:
        hold.release()
        rest = [event for _, event in frames]
    assert first.content + "".join(event.content for event in rest[:-2]) == words(20)
    assert rest[-1].reason == "complete"


def test_of_ten_messages_at_once_one_runs(thread):
    hold = Hold()

    def send(_):
        try:
            return bool(start(thread, "messages", content=script(says("hi", hold=hold.name))))
        except Refused as refusal:
            return refusal.code

    with ThreadPoolExecutor(10) as pool:
        assert sorted(map(str, pool.map(send, range(10)))) == ["True"] + ["thread_busy"] * 9
    hold.release()
    thread.events()
    assert thread.state().message_count == 2


def test_cancel_after_five_tokens_keeps_them_and_closes_the_providers_stream(client, thread):
    hold = Hold()
    body = {"content": script({"tokens": 5, "hold": hold.name})}
    with client.stream("POST", f"{thread.path}/messages", json=body) as frames:
        next(event for _, event in frames if "w4" in event.content)
        assert thread.cancel().last_message.content == words(5)
        usage, done = (event for _, event in frames)
    assert (usage.usage.output_tokens, done.reason) == (None, "cancelled")
    hold.until_hung_up()
    assert thread.cancel().status == "idle"
    assert_usable(thread)


@pytest.mark.stacks("sqlite", "postgres")
def test_sigterm_lets_a_short_run_end_and_refuses_new_ones(process):
    server = process(drain_timeout=60).start()
    hold, thread, http = Hold(), server.client.new_thread(), server.client.http
    body = {"content": script(says("done in time", hold=hold.name))}
    with server.client.stream("POST", f"{thread.path}/messages", json=body) as frames:
        server.process.terminate()
        while http.get("/ready").status_code == 200:
            pass
        with refused(503, "shutting_down"):
            server.client.new_thread().send("too late")
        hold.release()
        assert [event for _, event in frames][-1].reason == "complete"
    server.process.join(20)
    assert server.process.exitcode == 0


def test_sigterm_keeps_the_partial_text_of_a_long_reply(process):
    server = process(drain_timeout=0.05).start()
    hold, thread = Hold(), server.client.new_thread()
    body = {"content": script(says("so far", hold=hold.name))}
    with server.client.stream("POST", f"{thread.path}/messages", json=body) as frames:
        next(frames)
        server.terminate()
        assert [event for _, event in frames][-1].reason == "shutdown"
    hold.until_hung_up()
    server.start()
    assert thread.state().last_message.content == "so far"
    assert_usable(thread)


def test_sigterm_leaves_slow_tools_to_the_next_process(process):
    server = process(drain_timeout=0.05).start()
    reading, paying = server.client.new_thread(), server.client.new_thread()
    holds = Hold(), Hold()
    start(reading, "messages", content=script(calls(call("look", hold=holds[0].name))))
    paying.send(script(calls(call("pay", amount=5, hold=holds[1].name))))
    with server.client.stream("POST", f"{paying.path}/approve", json={"approved": True}) as frames:
        for hold in holds:
            hold.until_reached()
        server.terminate()
        assert [event for _, event in frames][-1].code == "shutting_down"
    holds[0].release()
    server.start()
    assert [thread.events()[-1].reason for thread in (reading, paying)] == ["complete"] * 2
    assert (statuses(reading), len(starts(reading, "look"))) == (["succeeded"], 2)
    assert (statuses(paying), paid(paying)) == (["unknown"], [5])


def test_a_client_that_stops_reading_holds_up_nobody_and_misses_nothing(serve):
    piece, count, buffers = "x" * 30_000, 500, []

    class Torrent(ScriptedModel):
        async def _astream(self, *args, **kwargs):
            buffers.append(RunScope.of(get_config()).events)
            for _ in range(count):
                await asyncio.sleep(0)
                yield ChatGenerationChunk(message=AIMessageChunk(content=piece))

    client = serve(Agent(model=Torrent()))
    thread = client.new_thread()
    with client.stream("POST", f"{thread.path}/messages", json={"content": "go"}) as stalled:
        assert thread.events().types[-1] == "done"
        assert len(buffers[0]._frames) <= KEPT_AFTER_LOGGING
        late = Events(stalled)
    assert late.ids == list(range(1, count + 3))
    assert late.text == piece * count


def test_a_quiet_stream_gets_comments(client, thread, monkeypatch):
    monkeypatch.setattr(streaming, "PING_SECONDS", 0.01)
    hold = Hold()
    body = {"content": script({"hold": hold.name})}
    with client.http.stream("POST", f"{thread.path}/messages", json=body) as response:
        assert next(response.iter_lines()).startswith(":")
    hold.release()


def test_the_log_is_bounded_and_says_when_events_are_gone(serve):
    thread = serve(replayable_runs=2).new_thread()
    turns = [thread.send(script(says(f"turn {n}"))) for n in range(4)]
    assert thread.events().text == thread.events(after=turns[1].ids[-1]).text == "turn 2turn 3"
    with refused(410, "events_expired"):
        thread.events(after=turns[0].ids[-1])


def test_a_replay_goes_on_past_batches_too_large_for_one_read(thread, monkeypatch):
    monkeypatch.setattr(event_log, "BYTES_PER_READ", 1)
    turns = [thread.send(script(says(f"turn {n}"))) for n in range(2)]
    assert thread.events().ids == turns[0].ids + turns[1].ids


def test_runs_past_the_limit_queue_and_past_the_queue_are_refused(serve):
    client = serve(max_running_runs=1, max_queued_runs=2)
    hold = Hold()
    running, queued, withdrawn, late = (client.new_thread() for _ in range(4))
    start(running, "messages", content=script(says("first", hold=hold.name)))
    hold.until_reached()  # until a worker takes it, it counts as queued
    start(withdrawn, "messages", content="never mind")
    body = {"content": script(says("second"))}
    with client.stream("POST", f"{queued.path}/messages", json=body) as frames:
        response = client.http.post(f"{late.path}/messages", json={"content": "hi"})
        assert (response.status_code, response.json()["code"]) == (429, "too_many_runs")
        assert response.headers["retry-after"]
        client.request("DELETE", withdrawn.path)
        hold.release()
        assert Events(frames).text == "second"
    assert late.state().message_count == 0
    assert_usable(late)


def test_a_cancel_does_not_wait_for_a_free_slot(serve):
    client, hold = serve(max_running_runs=1), Hold()
    paused = client.new_thread()
    paused.send(script(calls(call("pay", amount=5))))
    start(client.new_thread(), "messages", content=script({"hold": hold.name}))
    assert paused.cancel().status == "idle"
    hold.release()
