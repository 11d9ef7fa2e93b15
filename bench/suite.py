"""What a suite offers the command line, and how it speaks while it runs."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

Json = dict[str, Any]

QUICK_TRIAL = "A quick trial, with one short round: figures and verdicts are only a hint."


class BenchError(Exception):
    """The run cannot give a figure that deserves trust."""


@dataclass(frozen=True)
class Report:
    markdown: str
    data: Json


class Suite(Protocol):
    """A module with these two functions."""

    def add_options(self, parser: ArgumentParser) -> None: ...

    async def run(self, options: Namespace) -> Report: ...


def expect(condition: object, problem: str) -> None:
    if not condition:
        raise BenchError(problem)


def progress(line: str) -> None:
    # Standard output is kept for Markdown, so that it can be redirected.
    print(line, file=sys.stderr, flush=True)


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """In Markdown, with all but the first column aligned right."""
    rule = ["---", *["--:"] * (len(head) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))
