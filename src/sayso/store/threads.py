"""Threads. Statements on the hot path are built once, here and in the modules beside this."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, bindparam, delete, exists, insert, select, tuple_, update

from sayso.domain.records import Page, now
from sayso.domain.text import without_none
from sayso.domain.threads import Thread
from sayso.store import rows
from sayso.store.database import Transaction
from sayso.store.tables import THREAD_CAN_EXPIRE, approvals, crons, threads

_AT_REST = ("idle", "error")
_THIS = threads.c.thread_id == bindparam("id")
_INSERT = insert(threads)
_SELECT = select(threads).where(_THIS)
_LOCK = _SELECT.with_for_update(key_share=True)
_TRY_LOCK = _SELECT.with_for_update(key_share=True, skip_locked=True)
_UPDATE = update(threads).where(_THIS)
_TASKS = (
    select(threads).where(threads.c.parent_id == bindparam("parent")).order_by(threads.c.thread_id)
)
_HAS_GROWN = threads.c.pruned_at.is_(None) | (threads.c.pruned_at < threads.c.updated_at)


def add(tx: Transaction, thread: Thread) -> None:
    tx.execute(_INSERT, vars(thread))


def disown_forks(tx: Transaction, thread_id: str) -> None:
    """Before an id is used again: the forks of the deleted thread are none of the new one's."""
    change = update(threads).where(threads.c.forked_from == thread_id)
    tx.execute(change.values(forked_from=f"{thread_id} (deleted)"))


def get(tx: Transaction, thread_id: str, *, lock: bool = False) -> Thread | None:
    """With `lock`, other writers to the thread wait until this transaction ends."""
    return rows.first(Thread, tx.execute(_LOCK if lock else _SELECT, {"id": thread_id}))


def try_lock(tx: Transaction, thread_id: str) -> Thread | None:
    return rows.first(Thread, tx.execute(_TRY_LOCK, {"id": thread_id}))


def change(tx: Transaction, thread_id: str, **values: Any) -> None:
    tx.execute(_UPDATE, {"id": thread_id, "updated_at": now(), **values})


def tasks_of(tx: Transaction, parent: Thread, *, lock: bool = False) -> list[Thread]:
    """Its background tasks, oldest first. Whoever locks them has locked the parent before."""
    if not parent.task_count:
        return []
    query = _TASKS.with_for_update(key_share=True) if lock else _TASKS
    return rows.records(Thread, tx.execute(query, {"parent": parent.thread_id}))


def task_ids(tx: Transaction, parent_ids: list[str]) -> list[str]:
    return list(tx.scalars(select(threads.c.thread_id).where(threads.c.parent_id.in_(parent_ids))))


def page(tx: Transaction, *, cursor: str | None, limit: int, **filters: str | None) -> Page[Thread]:
    """Newest first. Background tasks are listed only by their `parent_id`."""
    given = without_none(filters)
    start = given.pop("id_prefix", None)
    query = select(threads).filter_by(**{"parent_id": None} | given)
    if start:  # a range, which the key's index serves. `~` sorts after all that an id holds.
        query = query.where(threads.c.thread_id >= start, threads.c.thread_id <= f"{start}~")
    # Not by id alone: those that clients choose do not sort by time.
    if cursor is not None:
        place = rows.place_of(cursor, fix="`cursor` must be the `next` of an earlier page.")
        query = query.where(tuple_(threads.c.created_at, threads.c.thread_id) < place)
    if start:  # no index has both the range and the order, and whole rows are slow to sort
        newest = query.order_by(threads.c.created_at.desc(), threads.c.thread_id.desc())
        ids = tx.scalars(newest.with_only_columns(threads.c.thread_id).limit(limit + 1))
        query = select(threads).where(threads.c.thread_id.in_(ids.all()))
    query = query.order_by(threads.c.created_at.desc())
    found = rows.page(
        tx, Thread, query, key=threads.c.thread_id, cursor=None, limit=limit, newest_first=True
    )
    if found.next is None:
        return found
    return found.replace(next=rows.cursor_at(found.items[-1].created_at, found.next))


def stale(tx: Transaction, *, before: datetime, after: str) -> list[str]:
    """Those untouched since then, in which nothing runs and nothing needs a person."""
    has_cron = exists().where(crons.c.thread_id == threads.c.thread_id, crons.c.due_at.is_not(None))
    return _untouched(tx, before, after, _can_go() & ~has_cron)


def expired(tx: Transaction, *, before: datetime, after: str) -> list[str]:
    due = select(threads.c.thread_id).where(THREAD_CAN_EXPIRE, threads.c.expires_at <= now())
    return _untouched(tx, before, after, threads.c.thread_id.in_(due.correlate(None)) & _can_go())


def _can_go() -> ColumnElement[bool]:
    task = threads.alias("task")
    is_task = task.c.parent_id == threads.c.thread_id
    is_unknown = approvals.c.status + "" == "unknown"
    in_use = (
        exists().where(approvals.c.thread_id == threads.c.thread_id, is_unknown)
        | exists().where(is_task, approvals.c.thread_id == task.c.thread_id, is_unknown)
        | exists().where(is_task, task.c.status.not_in(_AT_REST))
    )
    # A background task goes with its parent.
    is_free = threads.c.status.in_(_AT_REST) & threads.c.parent_id.is_(None)
    return is_free & ~in_use


def unpruned(tx: Transaction, *, before: datetime, after: str) -> list[str]:
    return _untouched(tx, before, after, _HAS_GROWN & (threads.c.status != "running"))


def mark_pruned(tx: Transaction, thread_id: str) -> bool:
    """False if nothing has changed since it last was."""
    return tx.execute(_UPDATE.where(_HAS_GROWN), {"id": thread_id, "pruned_at": now()}).rowcount > 0


def _untouched(
    tx: Transaction, before: datetime, after: str, condition: ColumnElement[bool]
) -> list[str]:
    query = select(threads.c.thread_id).where(
        threads.c.thread_id > after, threads.c.updated_at < before, condition
    )
    return list(tx.scalars(query.order_by(threads.c.thread_id).limit(100)))


def remove(tx: Transaction, thread_id: str) -> None:
    """Its runs, approvals, events and results go with it."""
    tx.execute(delete(threads).where(_THIS), {"id": thread_id})
