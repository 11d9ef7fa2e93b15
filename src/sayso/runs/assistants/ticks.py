"""Firing crons: each tick once, whichever processes look and whenever one of them dies.

A process claims a tick for a minute, places the order, and then moves the cron on. If it dies, the
next one places the same order under the same idempotency key, on the same thread.
"""

from datetime import datetime, timedelta
from functools import partial
from typing import Any, cast
from uuid import UUID, uuid5

from sayso.domain.assistants import Order
from sayso.domain.crons import Cron, Tick
from sayso.domain.errors import Overloaded, SaysoError, Unavailable
from sayso.domain.records import now
from sayso.domain.text import JsonObject
from sayso.logs import get_logger
from sayso.runs.assistants.orders import Orders
from sayso.runs.assistants.schedule import next_tick
from sayso.runs.core import Core
from sayso.runs.threads.threads import Threads
from sayso.store import backlog, crons, threads
from sayso.store.database import Transaction

CLAIM = timedelta(minutes=1)


class _Overtaken(Exception):
    """Another process has the tick, or the cron has been changed."""


class Ticks:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._database = core.storage.database
        self._orders = Orders(core)

    async def fire_due(self, moment: datetime | None = None) -> None:
        roster = self._core.roster
        own = [agent.name for agent in roster]
        due = partial(crons.due, moment=moment or now(), own=own, deployed=roster.serves_deployed)
        for cron_id in await self._database.read(due):
            try:
                await self._fire(cron_id, moment or now())
            except _Overtaken:
                pass
            except (Unavailable, Overloaded):
                raise  # the claim runs out, and the tick is tried again
            except Exception as error:  # one cron must not shield all those behind it
                get_logger().error("cron_crashed", cron_id=cron_id, exc_info=error)

    async def _fire(self, cron_id: str, moment: datetime) -> None:
        found = await self._database.read(lambda tx: crons.get(tx, cron_id))
        if not (found and found[0].due_at and found[0].due_at <= moment):
            return
        cron = await self._change(found[0], due_at=moment + CLAIM)
        assert cron.next_run_date is not None
        tick, run_id = Tick(at=cron.next_run_date, outcome="started"), cron.last_run_id
        thread_id = cron.thread_id or str(uuid5(UUID(cron_id), tick.at.isoformat()))
        try:
            if reason := await self._database.read(partial(_why_not, cron, thread_id, moment)):
                tick = tick.replace(outcome="skipped", detail=reason)
            else:
                run_id = await self._place(cron, thread_id, f"cron {cron_id} {tick.at.isoformat()}")
        except (Unavailable, Overloaded):
            raise
        except SaysoError as error:
            outcome = "skipped" if error.code in ("thread_busy", "awaiting_approval") else "failed"
            tick = tick.replace(outcome=outcome, detail=error.detail)
        # From now, so that the ticks of a downtime make one run.
        following = next_tick(cron, moment)
        await self._change(
            cron, next_run_date=following, due_at=following, last_tick=tick, last_run_id=run_id
        )
        log = get_logger().warning if tick.outcome == "failed" else get_logger().info
        log(f"cron_{tick.outcome}", cron_id=cron_id, thread_id=thread_id, detail=tick.detail)

    async def _place(self, cron: Cron, thread_id: str, key: str) -> str | None:
        prepared = await self._orders.prepare(cron.user, _without_ids(cron.order), cron.options)
        prepared.assistant.require_fit_for_a_cron_of(cron.user)
        # Never made a second time: once it has expired, its key is gone too.
        if thread_id not in (cron.thread_id, cron.last_thread_id):
            await self._orders.check(prepared)  # or each refused tick would leave a thread
            await Threads(self._core).ensure(
                cron.user,
                thread_id,
                agent=prepared.assistant.graph_id,
                metadata={"cron_id": cron.cron_id},
                expires_at=None if cron.on_run_completed == "keep" else now(),
            )
            await self._change(cron, last_thread_id=thread_id)
        stream = await self._orders.place(cron.user, thread_id, prepared, idempotency_key=key)
        return stream.run_id

    async def _change(self, cron: Cron, **values: Any) -> Cron:
        if not await self._database.write(
            partial(crons.change_if_due_as_read, read=cron, **values)
        ):
            raise _Overtaken
        return cron.replace(**values)


def _why_not(cron: Cron, thread_id: str, moment: datetime, tx: Transaction) -> str | None:
    if cron.end_time and moment > cron.end_time + CLAIM:
        return "The cron had ended when the server came to it."
    earlier = cron.thread_id or (cron.last_thread_id != thread_id and cron.last_thread_id)
    if not (earlier and (thread := threads.get(tx, earlier))):
        return None
    if thread.status == "awaiting_approval":
        return f"The thread {earlier} waits for a decision."
    if thread.status == "running" and not cron.thread_id:
        return f"The last run, on the thread {earlier}, has not ended."
    if cron.last_run_id and backlog.holds(tx, earlier, cron.last_run_id):
        return "The last run still waits for its turn."
    return None


def _without_ids(order: Order) -> Order:
    """A message with an id that its thread knows would be taken for an echo."""

    def fresh(said: Any) -> Any:
        if isinstance(said, list):
            return [fresh(each) for each in cast("list[Any]", said)]
        return cast("JsonObject", said) | {"id": None} if _is_message(said) else said

    given = order.input or {}
    if "messages" not in given:
        return order
    return order.replace(input=given | {"messages": fresh(given["messages"])})


def _is_message(said: Any) -> bool:
    return isinstance(said, dict) and {"id", "content"} <= cast("JsonObject", said).keys()
