"""Approvals. Each change is conditional on the state that its author saw, and is audited."""

from datetime import datetime
from typing import Any

from sqlalchemy import bindparam, insert, select, update

from sayso.domain.approvals import Approval, Precedent
from sayso.domain.errors import Conflict
from sayso.domain.records import now
from sayso.domain.text import JsonObject
from sayso.store import audit, outbox, rows
from sayso.store.database import Transaction
from sayso.store.tables import APPROVAL_CAN_EXPIRE, approvals, threads

AUDITED_RESULT_CHARS = 500
_AUDITED = {
    "agent",
    "subagent",
    "kind",
    "args",
    "context",
    "question",
    "risk",
    "send_mode",
    "policy",
    "repeat_of",
}

_columns = approvals.c
_THIS = _columns.approval_id == bindparam("id")
_INSERT = insert(approvals)
_SELECT = select(approvals).where(_THIS)
_UPDATE = update(approvals).where(
    _THIS,
    _columns.status == bindparam("seen_status"),
    _columns.revision == bindparam("seen_revision"),
    _columns.starts == bindparam("seen_starts"),
)
_ON_THREAD = select(approvals).where(_columns.thread_id == bindparam("thread"))
_IN_ORDER = _ON_THREAD.order_by(_columns.approval_id)
_MADE_SINCE = _IN_ORDER.where(_columns.created_at >= bindparam("since"))
_BY_CALL = _ON_THREAD.where(
    _columns.tool_call_id == bindparam("call"), _columns.loop == bindparam("in_loop")
)
# The concatenation keeps the planner on the thread's few rows, off the index of all statuses.
_status = _columns.status + ""
_UNSETTLED = _ON_THREAD.where(
    (_status == "pending") | (_status == "approved") | (_status == "running")
).order_by(_columns.approval_id)
_LET_THROUGH = (
    select(*(_columns[name] for name in Precedent.model_fields))
    .where(_status != "rejected", _status != "cancelled", _status != "expired", _status != "failed")
    .order_by(_columns.approval_id)
)
_PRECEDENTS = _LET_THROUGH.where(_columns.thread_id == bindparam("thread"))
_PRECEDENTS_OF_TASKS = _LET_THROUGH.where(
    _columns.thread_id.in_(
        select(threads.c.thread_id).where(threads.c.parent_id == bindparam("thread"))
    )
)
_DUE = (
    select(_columns.thread_id)
    .where(APPROVAL_CAN_EXPIRE, _columns.expires_at <= bindparam("now"))
    .order_by(_columns.expires_at)
    .limit(100)
)
_NOTICES: dict[str, outbox.Kind] = {
    "approved": "approval.decided",
    "rejected": "approval.decided",
    "expired": "approval.decided",
    "unknown": "approval.unknown",
}


def add(tx: Transaction, proposals: list[Approval]) -> None:
    for proposal in proposals:
        tx.execute(_INSERT, vars(proposal) | {"required_role": proposal.policy.role})
        detail = proposal.model_dump(mode="json", include=_AUDITED, exclude_defaults=True)
        note(tx, proposal, "proposed", proposal.requested_by, detail)
        if proposal.rule:
            note(tx, proposal, proposal.status, None, {"rule": proposal.rule})
        else:
            outbox.announce(tx, "approval.waiting", proposal.thread_id, proposal)


def get(tx: Transaction, approval_id: str) -> Approval | None:
    return rows.first(Approval, tx.execute(_SELECT, {"id": approval_id}))


def change(
    tx: Transaction,
    approval: Approval,
    *,
    actor: str | None = None,
    audits_result: bool = True,
    **values: Any,
) -> Approval:
    """The conditional update by which a decision is taken, and a start claimed, only once."""
    seen = {
        "id": approval.approval_id,
        "seen_status": approval.status,
        "seen_revision": approval.revision,
        "seen_starts": approval.starts,
    }
    values["updated_at"] = now()
    if not tx.execute(_UPDATE, seen | values).rowcount:
        raise Conflict("approval_changed", "The approval has changed meanwhile. Read it again.")
    changed = approval.replace(**values)
    _record(tx, approval, changed if audits_result else changed.replace(result=None), actor)
    return changed


def note(
    tx: Transaction, approval: Approval, action: str, actor: str | None, detail: JsonObject
) -> None:
    about = {"thread_id": approval.thread_id, "approval_id": approval.approval_id}
    audit.record(tx, action, actor, tool_name=approval.tool_name or None, detail=detail, **about)


def _record(tx: Transaction, before: Approval, after: Approval, actor: str | None) -> None:
    if after.revision != before.revision:
        voided = [vote.user for vote in before.votes]
        note(
            tx,
            after,
            "edited",
            actor,
            {"args": after.args, "revision": after.revision, "voided": voided},
        )
    if after.votes != before.votes:
        note(tx, after, "voted", actor, after.votes[-1].model_dump(exclude={"user", "at"}))
    if after.starts != before.starts:
        note(tx, after, "started", actor, {"args": after.args, "start": after.starts})
    elif after.outcome != before.outcome and after.outcome:
        note(tx, after, "outcome_recorded", actor, after.outcome.model_dump(exclude={"user", "at"}))
    elif after.status != before.status:
        detail: JsonObject = {"result": after.result[:AUDITED_RESULT_CHARS]} if after.result else {}
        if after.status == "approved":
            detail = {"by": [vote.user for vote in after.votes]}
            detail |= {"answer": after.answer} if after.kind == "question" else {}
        note(tx, after, after.status, actor, detail)
        is_withdrawn = (before.status, after.status) == ("pending", "cancelled")
        if kind := "approval.decided" if is_withdrawn else _NOTICES.get(after.status):
            outbox.announce(tx, kind, after.thread_id, after)


def latest_for_call(
    tx: Transaction, thread_id: str, loop: str, tool_call_id: str
) -> Approval | None:
    """A call has several approvals when it had to be asked about again."""
    found = rows.records(
        Approval, tx.execute(_BY_CALL, {"thread": thread_id, "in_loop": loop, "call": tool_call_id})
    )
    return max(found, key=lambda approval: approval.asking, default=None)


def unsettled(tx: Transaction, thread_id: str) -> list[Approval]:
    return rows.records(Approval, tx.execute(_UNSETTLED, {"thread": thread_id}))


def pending(tx: Transaction, thread_id: str) -> list[Approval]:
    return [approval for approval in unsettled(tx, thread_id) if approval.status == "pending"]


def on_thread(tx: Transaction, thread_id: str) -> list[Approval]:
    return rows.records(Approval, tx.execute(_IN_ORDER, {"thread": thread_id}))


def made_since(tx: Transaction, thread_id: str, moment: datetime) -> list[Approval]:
    return rows.records(Approval, tx.execute(_MADE_SINCE, {"thread": thread_id, "since": moment}))


def made_under(tx: Transaction, thread_id: str, call_ids: list[str]) -> list[Approval]:
    query = _ON_THREAD.where(_columns.subagent.is_not(None)).order_by(_columns.approval_id)
    found = rows.records(Approval, tx.execute(query, {"thread": thread_id}))
    return [each for each in found if each.delegated_by[: len(call_ids)] == call_ids]


def first_two(tx: Transaction, thread_id: str) -> list[Approval]:
    return rows.records(Approval, tx.execute(_ON_THREAD.limit(2), {"thread": thread_id}))


def precedents(tx: Transaction, thread_id: str) -> list[Precedent]:
    """The thread's calls that have happened, may have, or still may."""
    return rows.records(Precedent, tx.execute(_PRECEDENTS, {"thread": thread_id}))


def precedents_of_tasks(tx: Transaction, parent_id: str) -> list[Precedent]:
    return rows.records(Precedent, tx.execute(_PRECEDENTS_OF_TASKS, {"thread": parent_id}))


def precedents_of_relatives(tx: Transaction, thread_id: str, parent_id: str) -> list[Precedent]:
    """Of a parent and its background tasks, apart from the one thread."""
    return [
        each
        for query in (_PRECEDENTS, _PRECEDENTS_OF_TASKS)
        for each in rows.records(
            Precedent,
            tx.execute(query.where(_columns.thread_id != thread_id), {"thread": parent_id}),
        )
    ]


def threads_with_overdue(tx: Transaction, moment: datetime) -> list[str]:
    return list(dict.fromkeys(tx.scalars(_DUE, {"now": moment})))
