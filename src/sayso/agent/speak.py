"""The `agent` node: one reply of the model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.constants import END
from langgraph.types import Command

from sayso.agent import limits
from sayso.agent.composer import Composer
from sayso.agent.options import Compaction, Hooks, Resilience
from sayso.agent.replying import Replying
from sayso.agent.routing import next_stage
from sayso.agent.situation import Situation, consult
from sayso.agent.state import (
    AGENT,
    VIEW,
    ChatState,
    append_messages,
    calls_of,
    open_calls,
    result_messages,
)
from sayso.agent.transcript import is_note, note
from sayso.approvals.executor import account_for
from sayso.domain.errors import SaysoError
from sayso.models.content import text_of
from sayso.models.reply import Reply
from sayso.scope.results import announce_end, malformed
from sayso.scope.scope import RunScope

COMPACT = "compact"

_PROMISE = re.compile(
    r"(?:^|[.!?\n]\s*)(?:next,? |now,? )?(?:let me|i will|i'll|i am going to) "
    r"(?!know|let you know|wait)[^.!?\n]*[.:…]*\s*$",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Speak:
    composer: Composer
    compaction: Compaction | None = Compaction()  # noqa: RUF009 - it is frozen
    resilience: Resilience | None = None
    hooks: Hooks = Hooks()  # noqa: RUF009
    is_inner: bool = False
    """In an inner loop, a reply is a value for later nodes, so half of one is never kept."""

    async def __call__(self, state: ChatState, config: RunnableConfig) -> Command[Any]:
        scope = RunScope.of(config)
        scope.suspend_if_shutting_down()
        if scope.held_failure and not self.is_inner:
            raise scope.held_failure
        history = state["messages"]
        added: list[AnyMessage] = []
        if left_open := open_calls(history):
            added = result_messages(await account_for(scope, left_open))
            history = append_messages(history, [added])

        situation = situation_of(scope, history)
        view = state.get(VIEW, {})
        replying = Replying(self, scope, situation, view, config)
        goto = END
        if scope.is_cancelled:
            scope.done_reason = "cancelled"
        elif not self.is_inner and scope.run.input and scope.run.input.command == COMPACT:
            await replying.compact_now()
        else:
            try:
                reply = await replying.reply()
                scope.done_reason = reply.ending
                # Providers refuse a history with an empty reply in it.
                if not reply.is_empty:
                    said, goto = await self._after(scope, situation, reply)
                    added += said
            except SaysoError as failure:
                if self.is_inner or replying.view.get("start") == view.get("start"):
                    raise
                # A step that raises stores nothing, and this one has paid for a summary.
                scope.held_failure, goto = failure, AGENT
        changes = {} if replying.view is view else {VIEW: replying.view}
        return Command(update={"messages": added} | changes, goto=goto)

    async def _after(
        self, scope: RunScope, situation: Situation, reply: Reply
    ) -> tuple[list[AnyMessage], str]:
        limits.check_reply(scope, situation.messages, reply.message)
        if self.hooks.after_model and not scope.stop_reason:
            await consult(self.hooks.after_model, situation, reply.message.model_copy(deep=True))
        if not (calls := calls_of(reply.message)):
            left = None if scope.stop_reason else await self._left_to_do(situation, reply)
            return ([reply.message, note(left)], AGENT) if left else ([reply.message], END)
        unreadable = [
            announce_end(scope, malformed(call, reply.unreadable[call.tool_call_id]))
            for call in calls
            if call.tool_call_id in reply.unreadable
        ]
        said = [reply.message, *result_messages(unreadable)]
        return said, next_stage(open_calls(said), self.composer.tools)

    async def _left_to_do(self, situation: Situation, reply: Reply) -> str | None:
        options, history = self.resilience, situation.messages
        if not (options and options.check_stop) or _notes_in_turn(history) >= options.stop_checks:
            return None
        if options.check_stop is not True:
            whole = replace(situation, messages=[*history, reply.message])
            left = await consult(options.check_stop, whole)
            return str(left) if left else None
        if _PROMISE.search(text_of(reply.message)[-500:]):
            return "You said that you would do something, and stopped. Do it now, or say why not."
        return None


def situation_of(scope: RunScope, history: Sequence[AnyMessage]) -> Situation:
    return Situation(
        agent=scope.run.agent,
        thread_id=scope.thread_id,
        user=scope.turn.user,
        context=scope.turn.context,
        messages=history,
    )


def _notes_in_turn(history: Sequence[AnyMessage]) -> int:
    count = 0
    for message in reversed(history):
        if message.type == "human" and not is_note(message):
            break
        count += message.type == "human"
    return count
