"""Whether the web console slows down as a reply, or a thread, grows."""

from argparse import ArgumentParser, Namespace
from asyncio import to_thread
from dataclasses import asdict

from bench.suite import Report

MAX_GROWTH = 1.5


def add_options(parser: ArgumentParser) -> None:
    """It has none of its own."""


async def run(options: Namespace) -> Report:
    # Here, so that `--help` and the other suites load neither Sayso nor playwright.
    from bench.console.measure import measure

    tokens, messages, rounds = (4000, 400, 1) if options.quick else (20_000, 2000, 5)
    found = await to_thread(measure, tokens, messages, rounds)

    lines = ["Figures are CPU time of the page's main thread, in Chromium without a GPU.", ""]
    lines += _table(
        f"For each 1,000 of {tokens:,} tokens", "First quarter", "Last quarter", found.reply
    )
    few, many = (f"{count:,} messages" for count in (messages // 10, messages))
    lines += ["", *_table(f"A thread, median of {rounds}", few, many, found.thread)]
    return Report("\n".join(lines), asdict(found))


def _table(title: str, small: str, large: str, rows: dict[str, list[float]]) -> list[str]:
    lines = [f"| {title} | {small} | {large} | Growth | Target |", "|---|--:|--:|--:|---|"]
    for name, (before, after) in rows.items():
        growth = after / before
        verdict = f"{MAX_GROWTH}x: {'met' if growth <= MAX_GROWTH else 'missed'}"
        lines.append(f"| {name} | {before:.0f} ms | {after:.0f} ms | {growth:.2f}x | {verdict} |")
    return lines
