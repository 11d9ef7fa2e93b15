"""What an agent's model would be sent, as of a thread's latest checkpoint."""

from dataclasses import dataclass, field

from sayso.agent.composer import Request
from sayso.agent.situation import Situation
from sayso.agent.speak import Speak
from sayso.agent.state import VIEW
from sayso.agent.transcript import read_channels
from sayso.agent.view import View
from sayso.domain.fields import with_defaults
from sayso.domain.threads import Thread
from sayso.domain.users import User
from sayso.runs.serving.served import ServedAgent


@dataclass(frozen=True, kw_only=True)
class StoredSituation(Situation):
    view: View = field(repr=False)


async def read_situation(thread: Thread, agent: ServedAgent, user: User) -> StoredSituation:
    if agent.speak:
        channels = await read_channels(agent.checkpointer, thread.thread_id)
        messages, view = channels.get("messages", []), channels.get(VIEW, View())
    else:
        messages, view = (await agent.read_state(thread.thread_id))[0], View()
    return StoredSituation(
        agent=agent.name,
        thread_id=thread.thread_id,
        user=user,
        context=thread.turn.context if thread.turn else with_defaults({}, agent.context),
        messages=messages,
        view=view,
    )


async def request_in(situation: StoredSituation, speak: Speak) -> Request:
    prompt = await speak.composer.prompt(situation)
    return Request(speak.composer.model(situation, situation.view), prompt)
