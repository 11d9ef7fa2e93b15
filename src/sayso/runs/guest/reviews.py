"""The ledger's side of a graph's own interrupts: asking, handing over once, and the outcome."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from sayso.approvals import wording
from sayso.approvals.decisions import settle
from sayso.domain.approvals import Approval, CallStatus
from sayso.domain.events import ApprovalEvent
from sayso.domain.policies import Policy
from sayso.domain.records import now
from sayso.domain.text import JsonObject
from sayso.domain.threads import ToolCall, Turn
from sayso.runs.guest.interrupts import Action, Pause, is_foreign
from sayso.runs.guest.values import plain
from sayso.scope.results import PREVIEW_CHARS
from sayso.scope.scope import RunScope
from sayso.store import ledger, threads
from sayso.store.database import Transaction

ANSWERED = "the answer was given to the graph"
NO_RESULT = "the graph was told to run it, and reported no result"


def reviews_of(tx: Transaction, thread_id: str, turn: Turn) -> list[Approval]:
    """A decision that the graph was given has an `executing_task`. A yes also has a start."""
    return list(filter(is_foreign, ledger.made_since(tx, thread_id, turn.started_at)))


class Reviews:
    def __init__(self, scope: RunScope, of_turn: Sequence[Approval]) -> None:
        self._scope = scope
        self._latest = {each.loop: each for each in of_turn}

    @property
    def all(self) -> list[Approval]:
        return list(self._latest.values())

    async def hand_over(self, pauses: Sequence[Pause]) -> JsonObject | None:
        """Resume values by interrupt id, each claimed on disk first. None ends the turn."""
        if not pauses:
            return {}
        values, changed = await self._scope.journal.commit(partial(self._claim, pauses))
        self._publish(changed)
        return values

    async def settle(
        self, namespace: Sequence[str], tool_call_id: str, status: CallStatus, text: str
    ) -> CallStatus:
        """Records a result that the graph reported. Returns what the ledger makes of it."""
        tasks = {each.partition(":")[2] for each in namespace}

        def fit(each: Approval) -> tuple[bool, bool]:
            """Agents that run side by side may use the same call ids."""
            return each.proposing_task in tasks, (each.status, status) == ("running", "succeeded")

        same_id = (each for each in reversed(self.all) if each.tool_call_id == tool_call_id)
        if approval := max(same_id, key=fit, default=None):
            if approval.status == "running":
                # As with our own tools, an error does not show that nothing happened.
                status = "succeeded" if status == "succeeded" else "unknown"
                await self._change(approval, status, text[:PREVIEW_CHARS])
            elif approval.status in ("rejected", "expired"):
                status = approval.status
        return status

    async def give_up(self) -> None:
        for approval in self.all:
            if approval.status == "running":
                await self._change(approval, "unknown", NO_RESULT)

    async def propose(
        self,
        pauses: Sequence[Pause],
        calls_behind: Callable[[Pause], list[ToolCall]],
        schemas: Mapping[str, JsonObject],
    ) -> None:
        scope = self._scope
        thread = await scope.journal.read(lambda tx: threads.get(tx, scope.thread_id))
        assert thread is not None
        for pause in pauses:
            candidates = calls_behind(pause)
            asked = [
                _about_action(action, candidates, schemas.get(action.name), scope.settings.policies)
                for action in pause.actions
            ] or [_about_question(pause.interrupt.value, pause.interrupt.response_schema)]
            for slot, about in zip(pause.slots, asked, strict=True):
                earlier = self._latest.get(slot)
                fields: JsonObject = {
                    "thread_id": scope.thread_id,
                    "agent": scope.run.agent,
                    "owner": thread.owner,
                    "tool_call_id": slot,
                    "risk": "effect",
                    "send_mode": "live",  # whatever the server's mode: a yes is never held back
                    "can_dry_run": False,
                    "requested_by": scope.turn.requested_by,
                    "context": scope.turn.context,
                    "loop": slot,
                    "asking": earlier.asking + 1 if earlier else 1,
                    "proposing_task": pause.task_id,
                    "errand_id": scope.turn.options.errand_id,
                }
                scope.proposals.append(Approval(**fields | about))

    def _claim(
        self, pauses: Sequence[Pause], tx: Transaction
    ) -> tuple[JsonObject | None, list[Approval]]:
        scope = self._scope
        thread = threads.get(tx, scope.thread_id)
        may_run = scope.send_mode == "live" and bool(thread and thread.mode != "plan")
        values: JsonObject = {}
        given: list[Approval] = []
        void: list[Approval] = []
        for pause in pauses:
            seen = [self._latest[slot] for slot in pause.slots if slot in self._latest]
            approvals = [each for known in seen if (each := ledger.get(tx, known.approval_id))]
            approved = [each for each in approvals if each.status == "approved"]
            is_usable = len(approvals) == len(pause.slots) and all(
                each.status in ("approved", "rejected", "expired") for each in approvals
            )
            if is_usable and (may_run or all(each.kind == "question" for each in approved)):
                values[pause.interrupt.id] = pause.resume_value(approvals)
                given += approvals
            else:  # the graph stops there again, and people are asked again
                void += approved
        if any(value is None for value in values.values()):
            return None, []
        change = partial(ledger.change, tx)
        changed = [change(each, status="cancelled", result=wording.TERMS_CHANGED) for each in void]
        for decided in given:
            each = change(decided, executing_task=decided.proposing_task)
            if each.status != "approved":
                continue
            started = change(each, status="running", starts=1)
            is_done = each.kind == "question"
            changed.append(
                change(started, status="succeeded", result=ANSWERED) if is_done else started
            )
        return values, changed

    async def _change(self, approval: Approval, status: CallStatus, result: str) -> None:
        change = partial(settle, approval=approval, status=status, result=result)
        self._publish([await self._scope.journal.commit(change)])

    def _publish(self, changed: Sequence[Approval]) -> None:
        for approval in changed:
            self._latest[approval.loop] = approval
            if approval.status != "running":
                self._scope.events.add(ApprovalEvent(approval=approval))


def _about_question(value: Any, answer_schema: Any) -> JsonObject:
    return {
        "kind": "question",
        "question": plain(value),
        "tool_name": "",
        "args": {},
        "args_schema": answer_schema or {},
        "draft": plain(value) if isinstance(value, str) else None,
    }


def _about_action(
    action: Action,
    candidates: list[ToolCall],
    own_schema: JsonObject | None,
    policies: Mapping[str, Policy],
) -> JsonObject:
    """A batch does not carry the ids of its calls, so each takes the first one that matches."""
    call_id = action.tool_call_id
    for call in () if call_id else candidates:
        if (call.tool_name, call.args) == (action.name, action.args):
            candidates.remove(call)
            call_id = call.tool_call_id
            break
    about: JsonObject = {"tool_name": action.name, "args": plain(action.args)}
    about |= {"tool_call_id": call_id} if call_id else {}
    if action.is_question:
        return _about_question(action.description, {"type": "string"}) | about
    policy = policies.get(action.name, Policy())
    return about | {
        "expires_at": now() + policy.expires if policy.expires else None,
        "args_schema": action.args_schema or own_schema or {"type": "object"},
        "draft": plain(action.description),
        "policy": policy.terms if "edit" in action.allowed else policy.terms.replace(editable=()),
    }
