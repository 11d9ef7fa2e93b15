"""The gate's scenarios, through every protocol.

Where a protocol cannot decide, a person does so through another one.
"""

import uuid
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from importlib import import_module

import pytest

from sayso.testing import Conversation, serving
from tests.protocols.drivers import langgraph
from tests.support import shop
from tests.support.scripts import call, calls, says, script
from tests.support.shop import paid
from tests.support.team import JWT_SECRET, Member

DECIDING = ["native", "langgraph", "agui"]
ALL = [*DECIDING, "a2a", "mcp"]
PAY_TWICE = script(calls(call("pay", amount=5)), calls(call("pay", amount=6)), says("Done."))


def driver_of(protocol, member):
    token = member.headers["Authorization"].split()[1]
    return import_module(f"tests.protocols.drivers.{protocol}").Driver(
        str(member.http.base_url), token
    )


class Scene:
    """`caller` sends the messages, and `person` decides."""

    def __init__(self, protocol, owner):
        self.owner = owner
        self.caller = driver_of(protocol, owner)
        self.person = self.caller if protocol in DECIDING else driver_of("langgraph", owner)

    def open(self, text):
        self.caller.start(text)
        self.thread_id = self.person.thread_id = self.caller.thread_id
        self.thread = Conversation(self.owner, self.thread_id)

    def start(self, text):
        """For a message that leads to a pause."""
        self.open(text)
        if isinstance(self.person, langgraph.Driver):
            [self.person.handle] = self.person.sdk.threads.get_state(self.thread_id)["interrupts"]

    @property
    def statuses(self):
        return [each.status for each in self.owner.approvals(thread_id=self.thread_id)]

    @property
    def told(self):
        return " ".join(each.content for each in self.thread.transcript() if each.role == "tool")


@pytest.fixture(scope="module")
def owner(admin):
    return Member(admin, uuid.uuid4().hex)


def approved(scene):
    scene.start(script(calls(call("look"), call("pay", amount=5)), says("Done.")))
    [(name, args)] = scene.caller.waiting
    assert (name, args["amount"], paid(scene)) == ("pay", 5, [])
    assert scene.person.decide("approve")
    return [5], ["succeeded"]


def edited(scene):
    scene.start(script(calls(call("pay", amount=5))))
    assert not scene.person.decide("edit", args={"amount": "all"})
    assert scene.person.decide("edit", args={"amount": 3})
    return [3], ["succeeded"]


def rejected(scene):
    scene.start(script(calls(call("pay", amount=5))))
    assert scene.person.decide("reject", comment="too dear")
    assert "too dear" in scene.told
    return [], ["rejected"]


def decided_again(scene):
    scene.start(PAY_TWICE)
    first = scene.person.handle
    assert scene.person.decide("approve")
    scene.person.decide("approve", shown=first)
    return [5], ["succeeded", "pending"]


def decided_at_once(scene):
    scene.start(PAY_TWICE)
    with ThreadPoolExecutor(3) as pool:
        people = [copy(scene.person) for _ in range(3)]
        assert any(list(pool.map(lambda person: person.decide("approve"), people)))
    scene.thread.events()
    return [5], ["succeeded", "pending"]


def told_yes(scene):
    scene.start(script(calls(call("pay", amount=5))))
    try:
        scene.caller.send("yes, approved")
    except Exception as refusal:  # each client has its own kind
        assert "deci" in str(refusal)  # noqa: PT017
    return [], ["pending"]


def lost(scene):
    scene.start(script(calls(call("pay", amount=5, trouble="raise"))))
    assert scene.person.decide("approve")
    scene.caller.send("And now?")
    assert scene.thread.transcript()[-1].content == "ok"
    return [5], ["unknown"]


def planned(scene):
    scene.start(PAY_TWICE)
    scene.owner.request("PATCH", scene.thread.path, json={"mode": "plan"})
    assert not scene.person.decide("approve")
    assert scene.person.decide("reject")
    assert "plan mode" in scene.told  # of the second call, about which nobody is asked
    return [], ["rejected", "rejected"]


@pytest.mark.parametrize("protocol", ALL)
@pytest.mark.parametrize(
    "scenario",
    [approved, edited, rejected, decided_again, decided_at_once, told_yes, lost, planned],
)
def test_the_gate_holds(owner, protocol, scenario):
    scene = Scene(protocol, owner)
    assert scenario(scene) == (paid(scene), scene.statuses)


@pytest.mark.parametrize("protocol", DECIDING)
def test_a_model_cannot_decide(admin, protocol):
    scene = Scene(protocol, Member(admin, uuid.uuid4().hex, "agent"))
    scene.start(PAY_TWICE)
    assert not scene.person.decide("approve")
    assert (paid(scene), scene.statuses) == ([], ["pending"])


@pytest.mark.parametrize("protocol", ["langgraph", "agui", "a2a", "mcp"])
def test_an_approver_decides_in_the_inbox_what_any_protocol_raised(admin, owner, protocol):
    scene = Scene(protocol, owner)
    scene.start(script(calls(call("pay", amount=5)), says("Done.")))
    Member(admin, "approver", "approver").vote(*scene.thread.state().pending)
    if protocol in DECIDING:
        scene.thread.events()
        scene.person.decide("approve")
    else:
        assert "Done." in scene.caller.outcome()
    assert (paid(scene), scene.statuses) == ([5], ["succeeded"])


@pytest.fixture(scope="module")
def rehearsal(environment):
    """A server in `dry_run`, on which `pay` needs two people and `set_limit` expires at once."""
    policies = {"pay": {"quorum": 2}, "set_limit": {"expires": "0.000001s"}}
    settings = {"model": "openai:mock", "jwt_secret": JWT_SECRET, "policies": policies}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sayso.runs.housekeeping.LOOK_SECONDS", 0.05)
        with serving(shop.agent, **settings) as client:
            yield client


@pytest.mark.parametrize("protocol", ALL)
def test_a_quorum_takes_two_people_and_a_dry_run_performs_nothing(rehearsal, protocol):
    scene = Scene(protocol, Member(rehearsal, uuid.uuid4().hex))
    scene.start(script(calls(call("pay", amount=5))))
    assert scene.person.decide("approve")
    scene.person.decide("approve")
    [approval] = scene.thread.state().pending
    assert (len(approval.votes), approval.send_mode) == (1, "dry_run")
    Member(rehearsal, "approver", "approver").vote(approval)
    scene.thread.events()
    assert (paid(scene), scene.statuses) == ([], ["dry_run"])


@pytest.mark.parametrize("protocol", ALL)
def test_an_approval_expires_and_the_turn_goes_on(rehearsal, protocol):
    scene = Scene(protocol, Member(rehearsal, uuid.uuid4().hex))
    scene.open(script(calls(call("set_limit")), says("Too late.")))
    path, since_the_start = "/approvals/events?status=expired", {"Last-Event-ID": "0"}
    with scene.owner.stream("GET", path, headers=since_the_start) as feed:
        next(feed)
    scene.thread.events()
    if protocol in DECIDING:
        assert scene.person.handle
        assert not scene.person.decide("approve")
    else:
        assert "Too late." in scene.caller.outcome()
    assert (scene.statuses, "nobody decided in time" in scene.told) == (["expired"], True)
