"""The events of a thread's latest runs, in compressed batches, as an aid to replay."""

from typing import Any

from sqlalchemy import Row, bindparam, delete, insert, select

from sayso.domain.errors import Gone
from sayso.domain.events import Frame
from sayso.store import threads
from sayso.store.compression import compress, decompress
from sayso.store.database import Transaction, signal
from sayso.store.tables import event_batches

BATCHES_PER_READ = 32
BYTES_PER_READ = 256 * 1024
"""Compressed. A read takes its first batch whatever its size."""

_columns = event_batches.c
_ON_THREAD = _columns.thread_id == bindparam("thread")
_INSERT = insert(event_batches)
_READ = (
    select(_columns.after_id, _columns.frames)
    .where(_ON_THREAD, _columns.last_id > bindparam("after"))
    .order_by(_columns.last_id)
    .limit(BATCHES_PER_READ)
)
_PRUNE = delete(event_batches).where(_ON_THREAD, _columns.run_number <= bindparam("up_to"))


def append(
    tx: Transaction, thread_id: str, frames: list[Frame], *, after: int, run_number: int
) -> None:
    """`after` is the id that the log ended with, so that a reader can tell when some are gone."""
    lines = b"\n".join(b"%d %b %b" % (id_, kind.encode(), data) for id_, kind, data in frames)
    batch = {
        "thread_id": thread_id,
        "after_id": after,
        "last_id": frames[-1].id,
        "run_number": run_number,
        "frames": compress(lines),
    }
    tx.execute(_INSERT, batch)
    threads.change(tx, thread_id, last_event_id=frames[-1].id)
    signal(tx, thread_id)


def read(tx: Transaction, thread_id: str, *, after: int) -> list[Frame]:
    """The next events after an id. After 0, the oldest that are kept."""
    batches: list[Row[Any, Any]] = []
    size = 0
    with tx.execute(_READ, {"thread": thread_id, "after": after}) as found:
        for batch in found:
            size += len(batch.frames)
            if batches and size > BYTES_PER_READ:
                break
            batches.append(batch)
    if batches and 0 < after < batches[0].after_id:
        raise Gone(
            "events_expired",
            f"Some events after {after} are no longer kept. Read the transcript and the state, "
            "then follow from the state's last_event_id.",
        )
    lines = (line for batch in batches for line in decompress(batch.frames).split(b"\n"))
    fields = (line.split(b" ", 2) for line in lines)
    return [Frame(int(id_), kind.decode(), data) for id_, kind, data in fields if int(id_) > after]


def prune(tx: Transaction, thread_id: str, *, up_to_run: int) -> None:
    if up_to_run > 0:
        tx.execute(_PRUNE, {"thread": thread_id, "up_to": up_to_run})
