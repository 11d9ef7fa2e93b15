import json
import re

import pytest

from sayso import Agent, Compaction, Hooks, Section
from sayso.domain.errors import ConfigError
from sayso.store.checkpointer import Checkpointer
from sayso.testing import call as scripted_call
from sayso.testing import fail
from tests.support import shop
from tests.support.checks import assert_usable, results, statuses
from tests.support.scripts import call, calls, last_request, says, script


def small(window=8000, **options):
    return Agent(model=f"openai:window-{window}", tools=[shop.look, shop.pay], **options)


@pytest.mark.stacks("sqlite", "postgres")
def test_500_turns_never_overflow_and_keep_the_notebook(serve):
    thread = serve(small(notebook=True), context_window=8000).new_thread()
    thread.send(script(calls(call("update_notebook", task="Refund order A-17", errors="none"))))
    thread.send(script(calls(call("update_notebook", errors="The bank was down"))))
    for turn in range(498):
        steps = [calls(call("look", size=3000))] if turn % 20 == 0 else []
        assert thread.send(f"turn {turn} {'x' * 300} {script(*steps)}").types[-1] == "done"

    sent = json.dumps(last_request()["messages"])
    assert all(each in sent for each in ("Refund order A-17", "The bank was down", "the summary"))
    assert "turn 0 " not in sent
    assert thread.state().usage.unreported_calls == 0  # which a refused request would be
    said = thread.client.request("GET", f"{thread.path}/messages").json()["items"]
    assert (said[4]["role"], len(results(thread)[2].content)) == ("user", 3000)
    assert thread.state().message_count == 1000 + 2 * (2 + 25)


def test_one_long_turn_keeps_its_request_and_its_shrunk_results_can_be_read(serve):
    thread = serve(small(compaction={"window": 8000})).new_thread()
    looks = [calls(call("look", size=6000 + 10 * n)) for n in range(5)]
    assert thread.send(script(*looks, calls(call("pay", amount=5)), says("Paid."))).pending
    assert thread.approve().text == "Paid."
    assert (shop.paid(thread), thread.state().usage.unreported_calls) == ([5], 0)

    oldest = next(each for each in last_request()["messages"] if each["role"] == "tool")["content"]
    result_id = re.search(r"result_id (\w+)", oldest)[1]
    thread.send(script(calls(call("read_result", result_id=result_id, page=3))))
    assert results(thread)[-1].content.endswith(results(thread)[0].content[4000:])


def test_an_unknown_window_is_learnt_from_the_providers_refusal(serve):
    thread = serve(small(2000)).new_thread()
    for turn in range(30):
        assert thread.send(f"turn {turn} {'x' * 600}").types[-1] == "done"
    assert 0 < thread.state().usage.unreported_calls <= 6


def test_a_message_that_can_never_fit_stops_the_run_and_not_the_thread(serve):
    thread = serve(small(2000)).new_thread()
    assert thread.send("x" * 50_000)[-1].code == "compaction_failed"
    assert_usable(thread)


def test_three_failed_summaries_stop_the_run(serve, scripted_model):
    writer = scripted_model(fail(OSError("down")), " ", fail(OSError("down")), "A.", "B.")
    thread = serve(small(compaction=Compaction(window=2000, model=writer))).new_thread()
    thread.send("x" * 4000)
    assert thread.send("y" * 1500)[-1].code == "compaction_failed"
    assert thread.retry().text == "ok"


@pytest.mark.parametrize("go_on", [lambda thread: thread.retry(), lambda thread: thread.send("z")])
def test_a_summary_outlasts_the_failure_of_the_next_call(serve, scripted_model, go_on):
    writer, model = scripted_model("Notes."), scripted_model("a", fail(OSError("down")), "b")
    agent = Agent(model=model, compaction=Compaction(window=2000, model=writer))
    thread = serve(agent).new_thread()
    thread.send("x" * 3000)
    assert thread.send("y" * 3000)[-1].code == "provider_error"
    assert go_on(thread).text == "b"
    assert (len(writer.requests), "Notes." in model.requests[-1][0].text) == (1, True)


def test_without_compaction_the_refusal_is_the_error(serve):
    thread = serve(small(1000, compaction=False)).new_thread()
    assert thread.send("x" * 5000)[-1].code == "context_too_long"


def test_compact_summarises_now_and_context_shows_it(client, thread):
    assert "nothing" in thread.send("/compact").text
    thread.send(script(calls(call("look")), says("An early answer.")))
    assert thread.send("/compact").text.startswith("Compacted")
    assert "| Of those, summarised | 4 |" in thread.send("/context").text
    assert_usable(thread)
    assert "An early answer" not in json.dumps(last_request())
    assert (len(thread.transcript()), statuses(thread)) == (6, ["succeeded"])

    fork = client.request("POST", f"{thread.path}/fork").json()
    shown = client.request("GET", f"/threads/{fork['thread_id']}/request").json()
    assert "the summary" in shown["messages"][1]["content"]


def test_context_reads_the_conversation_once(thread, monkeypatch):
    thread.send("Hello.")
    reads, read = [], Checkpointer.aget_tuple

    def counted(self, config):
        reads.append(config["configurable"]["thread_id"])
        return read(self, config)

    monkeypatch.setattr(Checkpointer, "aget_tuple", counted)
    assert "| Messages | 2 |" in thread.send("/context").text
    assert reads.count(thread.thread_id) == 1


def test_no_rule_repeats_an_effect_that_a_summary_hides(serve, scripted_model):
    pay = scripted_call("pay", amount=5)
    model = scripted_model(pay, "Paid.", "Nothing happened.", pay)
    thread = serve(Agent(model=model, tools=[shop.pay])).new_thread(mode="auto")
    thread.send("Pay 5.")
    thread.send("/compact")
    [repeat] = thread.send("Go on.").pending
    assert repeat.repeat_of
    assert shop.paid(thread) == [5]
    assert "succeeded: pay {'amount': 5}" in model.requests[-1][0].text


def test_a_fallback_also_writes_the_summaries(serve, scripted_model):
    down = scripted_model(*[fail(OSError("down"))] * 6)
    agent = Agent(
        model=down, compaction={"window": 2000}, resilience={"fallbacks": ["openai:mock"]}
    )
    thread = serve(agent).new_thread()
    assert [thread.send("x" * 2000).text for _ in range(4)] == ["ok"] * 4
    assert "the summary" in json.dumps(last_request())


def test_one_refusal_does_not_narrow_later_turns(serve):
    thread = serve(small(compaction={"window": 8000})).new_thread()
    thread.send("Hello.")
    thread.send(
        script({"status": 400, "message": "Context size exceeded.", "times": 1, "say": "a"})
    )
    thread.send(script(calls(call("look", size=1500))))
    assert len(last_request()["messages"][-1]["content"]) == 1500


def test_the_page_that_was_asked_for_is_shown_in_a_full_window(serve):
    agent = small(prompt="x" * 2900, compaction={"window": 1500})
    thread = serve(agent).new_thread()
    thread.send(script(calls(call("look", size=3000))))
    result_id = re.search(r"result_id (\w+)", last_request()["messages"][-1]["content"])[1]
    thread.send(script(calls(call("read_result", result_id=result_id))))
    assert results(thread)[0].content[:1500] in last_request()["messages"][-1]["content"]


def test_a_note_does_not_displace_the_request(serve, scripted_model):
    model = scripted_model("Let me look.", *[scripted_call("look", size=400)] * 14, "Done.")
    compaction = Compaction(window=2000, model="openai:mock")
    agent = Agent(
        model=model, tools=[shop.look], compaction=compaction, resilience={"check_stop": True}
    )
    serve(agent).new_thread().send("Never touch order 9.")
    recap, request = model.requests[-1][:2]
    assert ("the summary" in recap.text, request.text) == (True, "Never touch order 9.")


@pytest.mark.parametrize(
    "build",
    [
        lambda: Agent(hooks={"on_end": print}),
        lambda: Agent(commands=["x"]),
        lambda: Agent(prompt=None),
        lambda: Agent(ask_user="false"),
        lambda: Hooks(before_model="x"),
        lambda: Section("a", when=True),
    ],
)
def test_a_wrong_option_is_refused_at_once(build):
    with pytest.raises(ConfigError, match=r"takes a|text or a function"):
        build()
