"""How long a search of memories takes: 100,000 by keyword and 10,000 by meaning."""

from argparse import ArgumentParser, Namespace
from statistics import median, quantiles

from bench.suite import Report

MAX_MS = 50


def add_options(parser: ArgumentParser) -> None:
    """It has none of its own."""


async def run(options: Namespace) -> Report:
    # Here, so that `--help` and the other suites do not load Sayso.
    from bench import databases
    from bench.memory.measure import measure
    from tests.support.postgres import programs

    size, rounds = (5000, 10) if options.quick else (100_000, 60)
    kinds = {"SQLite": databases.sqlite} | (
        {"PostgreSQL": databases.postgres} if programs() else {}
    )
    lines = [f"| Database | Search, {rounds} rounds | Median | 95th percentile | Target |"]
    lines += ["|---|---|--:|--:|---|"]
    data = {}
    for kind, fresh in kinds.items():
        with fresh() as database:
            data[kind] = await measure(database.url, size, rounds)
        for name, times in data[kind].items():
            if len(times) == 1:
                lines.append(f"| {kind} | {name} | {times[0]:.1f} ms | | |")
                continue
            p95 = quantiles(times, n=20, method="inclusive")[-1]
            verdict = f"{MAX_MS} ms: {'met' if p95 < MAX_MS else 'missed'}"
            lines.append(f"| {kind} | {name} | {median(times):.1f} ms | {p95:.1f} ms | {verdict} |")
    if not programs():
        lines += ["", "PostgreSQL is not installed, and was not measured."]
    return Report("\n".join(lines), data)
