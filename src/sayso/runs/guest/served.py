"""A user's graph, ready to run in this process."""

import traceback
from collections.abc import Mapping, Sequence
from contextlib import aclosing, suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, cast

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.channels import BinaryOperatorAggregate, DeltaChannel
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.types import Command, StateSnapshot

from sayso.agent.agent import check_name
from sayso.agent.middleware import describe
from sayso.agent.state import open_calls
from sayso.agent.transcript import messages_for, note
from sayso.domain.approvals import Approval
from sayso.domain.errors import ConfigError, InvalidInput, RunFailed, SaysoError
from sayso.domain.events import ToolStartEvent
from sayso.domain.text import JsonObject, clean_text
from sayso.domain.threads import NewMessage, RunInput, Thread
from sayso.logs import get_logger
from sayso.runs.guest import anatomy, replays
from sayso.runs.guest.events import STREAM_MODES, Translator
from sayso.runs.guest.interrupts import pauses_in
from sayso.runs.guest.repair import lost_effects, missing_results
from sayso.runs.guest.reviews import Reviews, reviews_of
from sayso.runs.guest.source import AnyGraph, Guest
from sayso.runs.guest.values import (
    CONFIGURABLE,
    fields_in,
    has_conversation,
    messages_in,
    only_fields,
    plain_fields,
    split_context,
    typed,
)
from sayso.runs.guest.watcher import watching
from sayso.runs.serving.assembler import Assembler
from sayso.runs.serving.served import ServedAgent
from sayso.runs.serving.steps import Steps
from sayso.runs.serving.user_stores import UserStores
from sayso.scope.scope import RunScope
from sayso.store import ledger
from sayso.store.checkpointer import next_nodes
from sayso.store.database import Database
from sayso.tools.arguments import schema_checker
from sayso.tools.tool import Checked, Tool
from sayso.tools.toolbox import Toolbox

UNNAMED = "LangGraph"


@dataclass(frozen=True, kw_only=True)
class ServedGuest(ServedAgent):
    """`tools` has those under `ApprovalMiddleware`."""

    database: Database
    stores: UserStores
    visible_tools: Mapping[str, Tool]
    """Those of all its tool nodes, for their schemas."""
    subgraph_nodes: frozenset[str]
    is_guest: ClassVar[bool] = True

    def check_context(self, context: JsonObject) -> JsonObject:
        self._settings_in(context)
        return context

    def context_from(self, context: JsonObject, configurable: JsonObject) -> JsonObject:
        return context | {CONFIGURABLE: configurable} if configurable else context

    def shown(self, state: Any) -> Any:
        return state

    def output(self, state: Any) -> Any:
        return only_fields(state, self._graph.output_channels)

    def writes_for(self, values: JsonObject) -> JsonObject:
        builder = getattr(self.graph, "builder", None)
        is_open = builder and not anatomy.is_agent(self._graph)  # an agent's other fields route it
        schema = builder.state_schema if builder and is_open else self._input_schema
        return typed(values, schema, within="values")

    async def _input_for(self, given: RunInput, thread_id: str, latest: StateSnapshot) -> Any:
        values = typed(given.values, self._input_schema, within="input")
        if not self.is_chat:
            return values
        history = said = messages_in(latest.values)
        if latest.tasks:  # new input drops what an unfinished step has written
            history = messages_in((await self.graph.aget_state(latest.config)).values)
        approvals: list[Approval] = []
        if latest.tasks or open_calls(history):
            approvals = await self.database.read(partial(ledger.on_thread, thread_id=thread_id))
        added = missing_results(history, said, approvals)
        lost = lost_effects(history, latest, approvals)
        added += [*map(note, lost), *(messages_for(given) if given.content else ())]
        appends = isinstance(
            cast("Any", self.graph).channels["messages"], BinaryOperatorAggregate | DeltaChannel
        )
        return values | {"messages": added if appends else [*history, *added]}

    async def drive(self, scope: RunScope, config: RunnableConfig) -> bool:
        scope.suspend_if_shutting_down()
        of_turn = partial(reviews_of, thread_id=scope.thread_id, turn=scope.turn)
        reviews = Reviews(scope, await scope.journal.read(of_turn))
        try:
            paused = not scope.is_cancelled and await self._advance(scope, config, reviews)
        except RunFailed:
            await reviews.give_up()
            raise
        if not paused:
            await reviews.give_up()
        return paused

    def tool_for(self, approval: Approval) -> Tool:
        known = self.visible_tools.get(approval.tool_name)
        if known and known.parameters == approval.args_schema:
            return known
        validate = schema_checker(approval.tool_name, approval.args_schema)
        fields: Mapping[str, Any] = approval.args_schema.get("properties", {})
        defaults = {
            name: field["default"]
            for name, field in fields.items()
            if field is not True and field and "default" in field
        }

        def check(args: JsonObject) -> Checked:
            return Checked(defaults | validate(args), cast("Any", None))  # the graph runs it

        return Tool(name="edit", description="", parameters=approval.args_schema, check=check)

    async def read_state(self, thread_id: str) -> tuple[Sequence[AnyMessage], JsonObject]:
        fields = fields_in((await self._state(thread_id)).values)
        if (messages := messages_in(fields)) or not fields.get("messages"):
            fields.pop("messages", None)
        return messages, plain_fields(fields)

    async def check_can_retry(self, thread: Thread) -> None:
        thread_id, turn = thread.thread_id, thread.turn
        reviews = (
            await self.database.read(lambda tx: reviews_of(tx, thread_id, turn)) if turn else []
        )
        replays.check_retry(self._graph, await self._state(thread_id), reviews)

    def is_in_doubt(self, metadata: Mapping[str, Any]) -> bool:
        return replays.is_in_doubt(metadata)

    def check_can_replay(self, saved: CheckpointTuple) -> None:
        replays.check_fork(self._graph, saved, next_nodes(saved.checkpoint))

    @property
    def _graph(self) -> AnyGraph:
        return self.graph

    @property
    def _input_schema(self) -> Any:
        """None in a graph of the functional API."""
        return getattr(getattr(self.graph, "builder", None), "input_schema", None)

    @property
    def ungated_tools(self) -> list[str]:
        return anatomy.ungated(self._graph)

    @cached_property
    def is_chat(self) -> bool:  # pyright: ignore[reportIncompatibleMethodOverride]
        graph, schema = cast("Any", self.graph), self._input_schema
        if schema is None or "messages" not in graph.builder.schemas[schema]:
            return False
        return has_conversation(schema, graph.channels["messages"])

    def _check_input(self, message: NewMessage) -> None:
        if not self.is_chat and (message.content is not None or message.input is None):
            raise InvalidInput("invalid_request", f"{self.name} has no messages. Send `input`.")
        if self.is_chat and "messages" in (message.input or {}):
            raise InvalidInput("invalid_request", "Send the message as `content`, not in `input`.")
        if message.input is None:
            super()._check_input(message)
        typed(message.input or {}, self._input_schema, within="input")

    def _settings_in(self, context: JsonObject) -> tuple[Any, JsonObject]:
        own = self.config.get("configurable", {})
        return split_context(context, self._graph.context_schema, taken=own)

    async def _state(self, thread_id: str) -> StateSnapshot:
        return await self.graph.aget_state({"configurable": {"thread_id": thread_id}})

    async def _advance(self, scope: RunScope, config: RunnableConfig, reviews: Reviews) -> bool:
        run, state = scope.run, await self._state(scope.thread_id)
        if run.input and (state.metadata or {}).get("run_id") != run.input.input_id:
            if run.attempt > 1:
                replays.check_restart(self._graph)
            given: Any = await self._input_for(run.input, scope.thread_id, state)
        else:
            if run.attempt > 1:
                replays.check_recovery(self._graph, state, reviews.all)
            answers = await reviews.hand_over(list(pauses_in(state)))
            if answers is None:
                scope.done_reason = "cancelled"
                return False
            given = Command(resume=answers) if answers else None

        marks = {replays.AFTER_A_YES: any(each.starts for each in reviews.all)}
        config = config | {"metadata": config.get("metadata", {}) | marks}
        translator = Translator(scope, reviews, self.subgraph_nodes)
        if not await self._stream(scope, given, config, translator):
            scope.suspend_if_shutting_down()
            return False

        state = await self._state(scope.thread_id)
        if state.next and not state.interrupts:
            raise RunFailed(
                "graph_failed", "The graph stopped at a breakpoint. Call interrupt() there instead."
            )
        if pauses := list(pauses_in(state)):
            calls_behind = partial(translator.calls_behind, messages_in(state.values))
            schemas = {name: tool.parameters for name, tool in self.visible_tools.items()}
            await reviews.propose(pauses, calls_behind, schemas)
        return bool(state.interrupts)

    async def _stream(
        self, scope: RunScope, given: Any, config: RunnableConfig, translator: Translator
    ) -> bool:
        """Whether the graph came to rest by itself."""
        steps = Steps(scope, self.shown, self.output)
        steps.promise_speakers()
        context, configurable = self._settings_in(scope.turn.context)
        config = config | {"configurable": configurable | config.get("configurable", {})}
        graph: Any = copy(self.graph)
        if graph.store is None:
            graph.store = self.stores.of(scope.turn.user)
        stream = partial(
            graph.astream,
            context=context,
            stream_mode=steps.modes_with(STREAM_MODES),
            subgraphs=True,
            durability="sync",
            version="v2",
        )
        try:
            async with (
                watching(scope) as callbacks,
                scope.until_stopped(),
                aclosing(stream(given, config | {"callbacks": callbacks})) as parts,
            ):
                async for part in parts:
                    if not isinstance(part["data"], ToolStartEvent):
                        steps.take(part)
                    await translator.take(part)
                return True
        except (SaysoError, GraphRecursionError, InvalidUpdateError):
            raise
        except Exception as error:
            get_logger().error("graph_raised", exception=clean_text(traceback.format_exc()))
            raise RunFailed(
                "graph_failed", f"The graph raised {type(error).__name__}. The server's log has it."
            ) from None
        return False


async def serve_guest(guest: Guest, assembler: Assembler, database: Database) -> ServedGuest:
    """Raises `ConfigError`."""
    settings, checkpointer = assembler.settings, assembler.checkpointer
    compiled = await guest.compiled(settings.configurable, assembler.exits)
    graph = compiled.copy({"checkpointer": checkpointer})
    own_name = None if guest.is_renamed or graph.name == UNNAMED else graph.name
    name = check_name(own_name or guest.name)
    anatomy.check_can_serve(graph, name)
    checkpointer.serializer.admit_loaded_types()
    visible: dict[str, Tool] = {}
    for each in anatomy.with_subgraphs(graph):
        for tool in anatomy.tools_in(each).values():
            with suppress(ConfigError):  # a schema that we cannot read is the graph's own matter
                visible[tool.name] = describe(tool)
    gated = {tool.name: tool for tool in anatomy.gated_tools(graph, settings.policies)}
    steps = (graph.config or {}).get("recursion_limit", settings.max_graph_steps)
    return ServedGuest(
        name=name,
        description=guest.description,
        graph=cast("Any", graph),
        tools=Toolbox(gated.values()),
        context={},
        config={"recursion_limit": steps, "configurable": settings.configurable},
        checkpointer=checkpointer,
        database=database,
        stores=assembler.stores,
        visible_tools=visible,
        subgraph_nodes=frozenset(anatomy.subgraph_nodes(graph)),
    )
