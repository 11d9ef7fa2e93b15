"""A request for a run becomes a message, decisions, a retry or a replay."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from langgraph.constants import END

from sayso.api.guarded import Caller
from sayso.domain.approvals import Decision
from sayso.domain.errors import Conflict, InvalidInput
from sayso.domain.records import now
from sayso.domain.threads import Run, RunOptions, Thread
from sayso.protocols.langgraph.interrupts import Pause, bound_by_id, interrupts_of, pauses_of
from sayso.protocols.langgraph.requests import Command, RunRequest
from sayso.protocols.langgraph.searching import unsupported
from sayso.protocols.langgraph.translator import steps_for
from sayso.runs.assistants.orders import Prepared
from sayso.runs.stream import Stream
from sayso.runs.threads.rewrites import Change
from sayso.runs.threads.states import Standing


def options_for(request: RunRequest, *, is_streamed: bool) -> RunOptions:
    modes = (request.stream_mode or ["values"]) if is_streamed else []
    return RunOptions(
        step_modes=steps_for(modes),
        subgraph_steps=is_streamed and request.stream_subgraphs,
        labels={"stream_mode": modes, "stream_subgraphs": request.stream_subgraphs},
    )


async def prepare(caller: Caller, request: RunRequest, *, is_streamed: bool) -> Prepared:
    options = options_for(request, is_streamed=is_streamed)
    return await caller.service.orders.prepare(caller.sender, request.order, options)


async def start(
    caller: Caller, thread_id: str | None, request: RunRequest, prepared: Prepared
) -> Stream:
    service, user, agent = caller.service, caller.sender, prepared.assistant.graph_id
    if request.config.configurable.get("thread_id", thread_id) != thread_id:
        raise InvalidInput("invalid_request", "Name the thread in the address, not in `config`.")
    if thread_id is None:
        request.require_stateless()
    elif request.if_not_exists != "create":
        return await _start_on(caller, thread_id, request, prepared)
    is_kept = thread_id is not None or request.on_completion == "keep"
    async with service.threads.for_request(
        user, thread_id, agent=agent, expires_at=None if is_kept else now()
    ) as (thread, _):
        return await _start_on(caller, thread.thread_id, request, prepared)


async def _start_on(
    caller: Caller, thread_id: str, request: RunRequest, prepared: Prepared
) -> Stream:
    service, user, agent = caller.service, caller.sender, prepared.assistant.graph_id
    standing = await service.states.standing(user, thread_id)
    if request.command and request.input:
        raise InvalidInput("invalid_request", "Send `input` or `command`, not both.")
    if request.command and request.command.resume is not None:
        return await _resume(caller, standing, request, request.command, prepared)

    thread, checkpoint_id = standing.thread, request.named_checkpoint
    if checkpoint_id and checkpoint_id == await service.states.latest_id(thread):
        checkpoint_id = None
    change = replace(change_by(request.command or Command()), checkpoint_id=checkpoint_id)
    is_message = request.input is not None and request.command is None
    if standing.pending:
        if change == Change(goto=[END]):
            return await _drop_the_turn(caller, thread)
        if not (is_message and change == Change() and request.multitask_strategy == "interrupt"):
            raise Conflict(
                "awaiting_approval",
                "The thread waits for a decision. Resume its interrupt, or cancel its run.",
                interrupts=interrupts_of(standing.pending),
            )
    if change == Change():
        if is_message:
            return await service.orders.place(user, thread_id, prepared)
        if thread.status == "error":
            _require_same_turn(thread, request, prepared)
            return await service.turns.retry(user, thread_id, options=prepared.options)
    rewrite = await service.rewrites.plan(user, thread_id, change, agent_name=agent)
    if is_message:
        return await service.orders.place(user, thread_id, prepared, rewrite=rewrite)
    if rewrite.parent_id is None and not change.goto:
        raise InvalidInput(
            "invalid_request", "The thread has no state to go on from. Send `input`."
        )
    return await service.turns.go_on(
        user, rewrite, context=prepared.context, options=prepared.options
    )


def change_by(command: Command, *, as_node: str | None = None) -> Change:
    if isinstance(command.goto, dict) or not all(isinstance(each, str) for each in command.goto):
        raise unsupported("`Send` in `goto`", "Name nodes, and put their input in `update`.")
    return Change(
        values=dict(command.update or ()) or None, goto=command.goto or (), as_node=as_node
    )


async def _drop_the_turn(caller: Caller, thread: Thread) -> Stream:
    service, user = caller.service, caller.sender
    [paused] = await service.runs.newest(user, thread.thread_id, lambda run: run.number > 0)
    await service.turns.cancel_run(user, thread.thread_id, paused.run_id)
    return await follow_to_its_end(caller, paused)


async def follow_to_its_end(caller: Caller, cancelled: Run) -> Stream:
    """If it had paused, a short run of its own winds the turn up."""
    runs, user, thread_id = caller.service.runs, caller.sender, cancelled.thread_id
    number = cancelled.number + (cancelled.status == "paused")
    [last, *_] = [*await runs.newest(user, thread_id, lambda run: run.number == number), cancelled]
    return await runs.follow(user, thread_id, last.run_id)


async def _resume(
    caller: Caller, standing: Standing, request: RunRequest, command: Command, prepared: Prepared
) -> Stream:
    thread, pauses = standing.thread, pauses_of(standing.pending)
    if command.update or command.goto:
        raise unsupported(
            "`resume` together with `update` or `goto`", "To change a call, decide it with an edit."
        )
    caller.sender.require_person("decide")
    decisions, is_unbound = bound_by_id(pauses, command.resume), False
    if not pauses:
        raise Conflict("nothing_to_approve", "Nothing waits on this thread. Read its state.")
    _require_same_turn(thread, request, prepared)
    is_bound = await _is_bound(caller, thread, request.named_checkpoint)
    if decisions is None:
        decisions, is_unbound = await _without_id(caller, thread, pauses, command.resume, is_bound)
    decided = await caller.service.inbox.decide_on_thread(
        caller.sender, thread.thread_id, decisions, options=prepared.options, is_unbound=is_unbound
    )
    return decided.stream


async def _is_bound(caller: Caller, thread: Thread, checkpoint_id: str | None) -> bool:
    """A subgraph may pause several times under one checkpoint, which binds only the first."""
    if checkpoint_id is None:
        return False
    states = caller.service.states
    state = await states.at(thread)
    if not state or state.config.get("configurable", {})["checkpoint_id"] != checkpoint_id:
        raise Conflict(
            "already_decided",
            "The thread has moved on from that checkpoint. Read its state, and decide what waits.",
        )
    moment = datetime.fromisoformat(state.created_at or "")
    return not await states.was_decided_since(thread, moment)


async def _without_id(
    caller: Caller, thread: Thread, pauses: list[Pause], resume: Any, is_bound: bool
) -> tuple[dict[str, Decision], bool]:
    """The decisions, and whether nothing shows that they were meant for what waits."""
    pause, service = pauses[0], caller.service
    if len(pauses) == 1:
        decisions = pause.decisions(resume, names_revision=False)
        if pause.is_question or is_bound or await service.states.sole_approval(thread) in decisions:
            return decisions, False
        if service.settings.accept_unbound_decisions:
            return decisions, True
    raise Conflict(
        "approval_id_required",
        "This thread has had several approvals, so name the one you mean: "
        f'{{"resume": {{"{pause.id}": ...}}}}. For a client that cannot, the server has '
        "SAYSO_ACCEPT_UNBOUND_DECISIONS.",
        interrupts=[each.as_json for each in pauses],
    )


def _require_same_turn(thread: Thread, request: RunRequest, prepared: Prepared) -> None:
    """Approvers were shown the turn's context, so going on cannot change it."""
    if prepared.assistant.graph_id != thread.agent:
        raise Conflict("other_agent", f"This thread belongs to the agent {thread.agent}.")
    held = thread.turn.context if thread.turn else {}
    if (request.context or prepared.order.config.configurable) and held | prepared.context != held:
        raise Conflict(
            "context_changed",
            "A turn keeps the `context` and `configurable` that it began with. Leave them out.",
        )
