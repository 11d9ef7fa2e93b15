"""What 100,000 waiting approvals cost: a page, a decision, the start and memory."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from statistics import median, quantiles

from bench.suite import Report

MAX_MS = 20
MAX_SLOWER_START = 0.2
MAX_GROWTH_MB = 10


def add_options(parser: ArgumentParser) -> None:
    """It has none of its own."""


async def run(options: Namespace) -> Report:
    # Here, so that `--help` and the other suites do not load Sayso.
    from bench.inbox.measure import FEW, measure

    size, rounds, starts = (5000, 10, 1) if options.quick else (100_000, 40, 3)
    found = await measure(size, rounds, starts)

    lines = [f"| {size:,} waiting, {rounds} rounds | Items | Median | 95th percentile | Target |"]
    lines += ["|---|--:|--:|--:|---|"]
    for name, times in found.full.milliseconds.items():
        p95 = quantiles(times, n=20, method="inclusive")[-1]
        figures = f"{found.full.items.get(name, '')} | {median(times):.1f} ms | {p95:.1f} ms"
        lines.append(f"| {name} | {figures} | {MAX_MS} ms: {_verdict(p95 < MAX_MS)} |")

    lines += ["", f"| | Baseline | {size:,} waiting | Change | Target |", "|---|--:|--:|--:|---|"]
    before, after = (min(found.start_seconds[each]) for each in ("empty", "full"))
    slower = after / before - 1
    lines.append(
        f"| Start, best of {starts}, against an empty database | {before:.2f} s | {after:.2f} s | "
        f"{slower:+.0%} | {MAX_SLOWER_START:.0%}: {_verdict(slower < MAX_SLOWER_START)} |"
    )
    memory = {
        "Memory once ready, against an empty database": (
            median(found.ready_mb["empty"]),
            median(found.ready_mb["full"]),
        ),
        f"Memory after these requests, against {FEW:,} waiting": (found.few.mb, found.full.mb),
    }
    for name, (before, after) in memory.items():
        verdict = f"{MAX_GROWTH_MB} MB: {_verdict(after - before < MAX_GROWTH_MB)}"
        figures = f"{before:.1f} MB | {after:.1f} MB | {after - before:+.1f} MB"
        lines.append(f"| {name} | {figures} | {verdict} |")
    return Report("\n".join(lines), asdict(found))


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"
