"""The run, as its graph's nodes see it."""

import asyncio
from collections.abc import AsyncGenerator, Coroutine, Mapping
from contextlib import asynccontextmanager
from typing import Any, Literal, Self

from langchain_core.runnables import RunnableConfig

from sayso.domain.approvals import Approval, Precedent, SendMode
from sayso.domain.errors import ConfigError, SaysoError, Unavailable
from sayso.domain.events import DoneReason
from sayso.domain.spending import Charge
from sayso.domain.threads import Run, Thread, Turn
from sayso.scope.budget import Budget
from sayso.scope.journal import Journal
from sayso.scope.live_events import LiveEvents
from sayso.scope.meter import Meter
from sayso.scope.tracing import Tracing
from sayso.settings import Settings
from sayso.store.database import Database, Result, Work
from sayso.tools.call import Call, Secrets

StopReason = Literal["cancelled", "shutdown"]

# The leading underscores keep it out of checkpoint metadata and traces.
CONFIG_KEY = "__sayso_run"
# An earlier attempt may have sent ids that it never logged. None of them may be used again.
IDS_PER_ATTEMPT = 1_000_000


class RunCancelled(Exception):
    """Ends a cancelled run of a graph that has no calls to wind up."""


class RunScope:
    def __init__(self, run: Run, thread: Thread, database: Database, settings: Settings) -> None:
        assert thread.turn is not None
        self.run = run
        self.thread_id = run.thread_id
        self.settings = settings
        self.turn: Turn = thread.turn
        self.send_mode: SendMode = (
            self.turn.send_mode if settings.send_mode == "live" else "dry_run"
        )
        self.secrets: Mapping[str, str] = {}
        self.events = LiveEvents(
            logged_id=thread.last_event_id, skip=(run.attempt - 1) * IDS_PER_ATTEMPT
        )
        self._meter = Meter(database)
        self.journal = Journal(self._meter, run, self.events)
        self.budget: Budget | None = None
        if settings.has_budget:
            payer = thread.parent_id or run.thread_id

            async def read_with_charges(work: Work[Result]) -> Result:
                if self._meter.unwritten:
                    await self.journal.commit(lambda _: None)
                return await self.journal.read(work)

            self.budget = Budget(
                settings, read_with_charges, thread_id=payer, user=self.turn.user.id
            )
        self.tracing = Tracing()
        self.proposals: list[Approval] = []
        """Stored together with the pause, so that nobody can decide before the graph waits."""
        self.proposed: list[Precedent] = []
        self._effects: set[asyncio.Task[Any]] = set()
        self.held_failure: SaysoError | None = None
        """Of a step that had something to store. The next step raises it."""
        self.model_calls = 0
        self.done_reason: DoneReason = "complete"
        self.stop_reason: StopReason | None = "cancelled" if run.cancel_requested else None
        self._thread_usage = thread.usage
        self._interruptible: set[asyncio.Timeout] = set()

    @classmethod
    def of(cls, config: RunnableConfig) -> Self:
        scope = config.get("configurable", {}).get(CONFIG_KEY)
        if not isinstance(scope, cls):
            raise ConfigError(
                "no_run", "This graph runs only inside Sayso, which holds its ledger."
            )
        return scope

    @property
    def is_cancelled(self) -> bool:
        return self.stop_reason == "cancelled" or self.journal.is_cancel_requested

    def stop(self, reason: StopReason) -> None:
        self.stop_reason = "cancelled" if self.is_cancelled else reason
        while self._interruptible:
            self._interruptible.pop().reschedule(0)

    def suspend_if_shutting_down(self) -> None:
        if self.stop_reason == "shutdown":
            raise shutting_down()

    @asynccontextmanager
    async def until_stopped(self) -> AsyncGenerator[None]:
        """Leave the block early, without an error, when the run is told to stop."""
        block = asyncio.timeout(0 if self.stop_reason else None)
        try:
            async with block:
                if not self.stop_reason:
                    self._interruptible.add(block)
                yield
        except TimeoutError:
            if not block.expired():
                raise
        finally:
            self._interruptible.discard(block)

    async def see_through(self, effect: Coroutine[Any, Any, Result]) -> Result:
        """LangGraph cancels a step's other tasks when one fails. An effect must outlast that."""
        task = asyncio.create_task(effect)
        self._effects.add(task)
        task.add_done_callback(self._effects.remove)
        return await asyncio.shield(task)

    async def wait_for_effects(self) -> None:
        """Only the cancellation of the run itself, at the end of a drain, abandons them."""
        task = asyncio.current_task()
        try:
            if self._effects and not (task and task.cancelling()):
                await asyncio.wait(self._effects)
        finally:
            for effect in self._effects:
                effect.cancel()

    def count(self, charge: Charge) -> None:
        self._meter.unwritten.append(charge)
        if self.budget:
            self.budget.add(charge.spent)
        self.model_calls += 1
        self.turn = self.turn.replace(usage=self.turn.usage + charge.usage)
        self._thread_usage += charge.usage
        self.journal.change_thread_later(turn=self.turn, usage=self._thread_usage)

    def call(self, tool_call_id: str, approval: Approval | None = None) -> Call:
        return Call(
            idempotency_key=approval.approval_id
            if approval
            else f"{self.thread_id}:{tool_call_id}",
            tool_call_id=tool_call_id,
            thread_id=self.thread_id,
            user=self.turn.user,
            approvers=tuple(vote.user for vote in approval.votes) if approval else (),
            draft=approval.draft if approval else None,
            context=self.turn.context,
            secrets=Secrets(self.secrets),
        )


def shutting_down() -> Unavailable:
    return Unavailable("shutting_down", "The server is shutting down.")
