"""Source in; a checked definition out, or every fault at once."""

import json
from collections.abc import Collection
from typing import Any

from sayso.agent.agent import check_name
from sayso.catalog.catalog import Catalog
from sayso.domain.text import clean_text
from sayso.graphs.bindings import Bindings
from sayso.graphs.build import state_hints
from sayso.graphs.checks import check_references
from sayso.graphs.compiled import CompiledGraph, Wiring
from sayso.graphs.definition import END, START, ToolNode, choices_of
from sayso.graphs.diagnostics import Report
from sayso.graphs.flow import Flow
from sayso.graphs.flow_checks import lay_out_state, warn_of_dead_ends
from sayso.graphs.notation.arrow_binding import bind_sketch
from sayso.graphs.notation.arrows import read_arrows
from sayso.graphs.notation.json_text import looks_like_json, read_json
from sayso.graphs.plan import Planner
from sayso.graphs.shape import EDGES_PER_NODE, Shaped, shape
from sayso.graphs.source import Source, as_agent_name, inline_code_files
from sayso.settings import Settings


def compile_source(
    source: Source, catalog: Catalog, settings: Settings, *, pinned_effects: Collection[str] = ()
) -> CompiledGraph:
    """Raises `InvalidDefinition`. The catalog must already hold the source's own tools."""
    report = Report()
    bindings = Bindings(catalog, source.functions, pinned_effects)
    raw = _read(source, bindings, settings, report)
    shaped = shape(raw, report, max_nodes=settings.max_graph_nodes)
    definition = shaped.definition
    if (
        sum(len(getattr(node, "code", None) or "") for node in definition.nodes)
        > settings.max_code_chars
    ):
        report.add("too_large", "There is more code than SAYSO_MAX_CODE_CHARS.", path=("nodes",))
        report.raise_errors()
    writes = check_references(shaped, bindings, report, mock=source.mock)

    wiring = None
    if definition.type == "custom" and _has_a_flow(shaped, settings, report):
        flow = Flow(definition)
        warn_of_dead_ends(definition, flow, report)
        layout = lay_out_state(definition, flow, writes, report)
        report.raise_errors()
        plan = Planner(definition, flow, bindings, mock=source.mock).plan()
        wiring = Wiring(
            plan, state_hints(layout, is_open=definition.open_state, mock=source.mock), flow
        )
    report.raise_errors()
    name = (
        check_name(source.name)
        if source.name
        else as_agent_name(definition.name or source.fallback_name)
    )
    return CompiledGraph(name, definition, report.diagnostics, source, bindings, wiring)


def _read(source: Source, bindings: Bindings, settings: Settings, report: Report) -> Any:
    content = source.content
    if not isinstance(content, str):
        content = json.dumps(content, default=repr)  # so that an object meets the same limits
    text = content.removeprefix("\ufeff")
    if clean_text(text) != text:
        report.add("invalid_text", "The text holds a NUL or a lone surrogate. Save it as UTF-8.")
        report.raise_errors()
    if looks_like_json(text):
        raw = read_json(text, report, settings)
        report.raise_errors()
        if source.folder:
            inline_code_files(raw, source.folder, report)
        return raw
    sketch = read_arrows(text, report, max_edges=settings.max_graph_nodes * EDGES_PER_NODE)
    return bind_sketch(sketch, source.name or source.fallback_name, bindings, report)


def _has_a_flow(shaped: Shaped, settings: Settings, report: Report) -> bool:
    """Whether the nodes and edges are whole enough to say anything about their flow."""
    definition = shaped.definition
    targets = [
        target for edge in definition.edges for choice in choices_of(edge) for target in choice
    ]
    if len(targets) > (limit := settings.max_graph_nodes * EDGES_PER_NODE):
        report.add(
            "too_large",
            f"Edges may have {limit} targets in all. See SAYSO_MAX_GRAPH_NODES.",
            path=("edges",),
        )
        return False
    names = {node.name for node in definition.nodes}
    targets += [
        node.on_reject for node in definition.nodes if isinstance(node, ToolNode) and node.on_reject
    ]
    sources = {edge.source for edge in definition.edges}
    is_whole = (
        shaped.is_whole and len(names) == len(definition.nodes) and names.isdisjoint((START, END))
    )
    return (
        is_whole
        and START in sources
        and sources <= names | {START}
        and set(targets) <= names | {END}
    )
