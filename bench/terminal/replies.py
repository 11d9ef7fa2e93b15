"""CPU time for each token of a long reply, from its event to the bytes for the terminal."""

import io
import os
import time
from collections.abc import Callable
from statistics import median
from unittest.mock import patch

from bench.suite import Json, Report, expect, progress

TOKENS = 20_000
STRETCH = 2_000
TOKENS_A_FRAME = 10
FLAT = 1.5
"""The last stretch may cost this many times the first."""


def _mixed(n: int) -> str:
    marks = {0: "\n\n## ", 5: "\n\n", 60: "\n\n- ", 70: "\n- ", 80: "\n\n```python\n", 90: "\n"}
    return (marks | {99: "\n```\n"}).get(n % 100, "") + f"w{n:05} "


SHAPES: dict[str, Callable[[int], str]] = {
    "Headings, lists and code": _mixed,
    "One paragraph": lambda n: f"w{n:05} " if n % 10 else f"**w{n:05}** ",
    "One code block": lambda n: "```python\n" * (n == 0) + f"w{n:05}" + " +\n"[n % 6 // 5 * 2],
    "One table": lambda n: "|a|b|c|\n|-|-|-|\n" * (n == 0) + f"| w{n:05} " + "|\n" * (n % 3 == 2),
}


async def measure(*, rounds: int) -> Report:
    lines = [
        f"| A reply of {TOKENS:,} tokens, a frame every {TOKENS_A_FRAME} "
        f"| A token in the first {STRETCH:,} | In the last | Target: at most {FLAT}x |",
        "|---|--:|--:|---|",
    ]
    data: Json = {}
    for name, shape in SHAPES.items():
        progress(f"terminal: {name}")
        samples = data[name] = [_microseconds(shape) for _ in range(rounds)]
        first, last = (median(each[end] for each in samples) for end in (0, -1))
        verdict = f"{last / first:.2f}x: {'met' if last <= FLAT * first else 'missed'}"
        lines.append(f"| {name} | {first:.0f} µs | {last:.0f} µs | {verdict} |")
    return Report("\n".join(lines), data)


def _microseconds(shape: Callable[[int], str]) -> list[float]:
    from sayso.cli.terminal.narrator import Narrator
    from sayso.cli.terminal.rich_screen import Screen
    from sayso.domain.events import TokenEvent

    out, stretches = io.StringIO(), []
    with patch.dict(os.environ, COLUMNS="100", LINES="40", TERM="xterm-256color"):
        screen = Screen(out)
    narrator = Narrator(screen)
    with screen.working():
        screen.reply("```python\nwarm\n```\n")  # loading a lexer would flatter the later tokens
        for start in range(0, TOKENS, STRETCH):
            begun = time.process_time()
            for n in range(start, start + STRETCH):
                narrator.show(TokenEvent(content=shape(n), message_id="reply"))
                if n % TOKENS_A_FRAME == 0:
                    screen.draw()
            stretches.append((time.process_time() - begun) / STRETCH * 1e6)
    expect(f"w{TOKENS - 1}" in out.getvalue(), "the last token was not drawn")
    return stretches
