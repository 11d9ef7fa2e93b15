"""A proposed version of a graph. Its arguments alone determine it, since versions never change."""

import json
from dataclasses import dataclass
from difflib import unified_diff
from typing import Self

from sayso.domain.errors import InvalidInput, NotFound, Outdated
from sayso.domain.graphs import GraphVersion
from sayso.domain.text import JsonObject
from sayso.graphs.compiled import CompiledGraph
from sayso.graphs.diagnostics import Report
from sayso.graphs.notation.json_text import looks_like_json, read_json
from sayso.graphs.patch import apply_patch
from sayso.graphs.source import Source
from sayso.runs.service import Service
from sayso.settings import Settings


@dataclass(frozen=True)
class Change:
    base: GraphVersion | None
    graph: CompiledGraph

    @classmethod
    async def compile(
        cls,
        service: Service,
        name: str,
        source: JsonObject | str | None,
        base_version: int | None,
        patch: list[JsonObject] | None,
        *,
        mock: bool,
    ) -> Self:
        """Raises `InvalidDefinition` with every fault, or another `SaysoError`."""
        graphs = service.graphs
        base = await graphs.get(name, base_version) if base_version else None
        start = base.definition if base and source is None else source
        if start is None:
            raise InvalidInput("invalid_request", "Give a `source`, or a `base_version` to patch.")

        def work() -> CompiledGraph:
            content = _patched(start, patch, service.settings) if patch else start
            return graphs.compile(Source(content=content, name=name, mock=mock))

        return cls(base, await graphs.off_the_loop(work))

    def follows(self, latest: int | None) -> bool:
        return latest == (self.base and self.base.version)

    async def require_savable(self, service: Service) -> None:
        """So that nobody is asked in vain. Saving checks again, in its transaction."""
        name = self.graph.name
        service.graphs.require_free(name)
        try:
            latest = (await service.graphs.get(name)).version
        except NotFound:
            latest = None
        if not self.follows(latest):
            raise Outdated(
                "stale_version",
                f"{name} is at version {latest}. Read it and pass that `base_version`, "
                "or choose another name.",
            )

    @property
    def text(self) -> str:
        """As an editor should show it."""
        content = self.graph.source.content
        return content if isinstance(content, str) else self.graph.export("json")

    def review(self) -> str:
        """The drawing, then the diff: a line that follows a diff could pass for part of it."""
        graph, base = self.graph, self.base
        heading = f"Replaces version {base.version} of" if base else "Creates"
        notes = [f"{heading} {graph.name}.", self.verdict()]
        if graph.source.mock:
            notes += ["It is saved in mock mode: it will call no model."]
        elif base and base.mock:
            notes += ["It leaves mock mode."]
        if base and (new := sorted(set(graph.effects) - set(base.effects))):
            notes += [f"New effects: {', '.join(new)}."]
        return "\n".join([*notes, "", graph.export("text"), self._diff()])

    def verdict(self) -> str:
        gated = f"Behind the gate: {', '.join(self.graph.effects) or 'nothing'}."
        return "\n".join([gated, *map(str, self.graph.diagnostics)])

    def _diff(self) -> str:
        """Arrows as they were written. JSON in one layout, so that only real changes show."""
        base, content = self.base, self.graph.source.content
        if is_arrows(content) and (base is None or is_arrows(base.source)):
            old, new = (base and base.source) or "", self.text
        else:
            old = json.dumps(base.definition, indent=2, ensure_ascii=False) if base else ""
            new = self.graph.export("json")
        label = f"version {base.version}" if base else "nothing"
        lines = unified_diff(_lines(old), _lines(new), label, "proposed", lineterm="")
        return "\n".join(lines) or "The definition is unchanged."


def _lines(text: str) -> list[str]:
    """Not `splitlines`, which also splits where a comment or a string goes on."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def is_arrows(content: object) -> bool:
    return isinstance(content, str) and not looks_like_json(content)


def _patched(start: JsonObject | str, patch: list[JsonObject], settings: Settings) -> JsonObject:
    if is_arrows(start):
        raise InvalidInput("invalid_patch", "Arrows cannot be patched. Give the whole `source`.")
    report = Report()
    is_text = isinstance(start, str)
    parsed = read_json(start, report, settings) if is_text else start
    report.raise_errors()
    return apply_patch(parsed, patch, max_bytes=settings.max_body_bytes)
