"""What the catalog adds to an MCP call, and how long a page of a large catalog takes."""

from argparse import ArgumentParser, Namespace
from statistics import median, quantiles

from bench.suite import Report, progress

MAX_ADDED_MS = 2
MAX_PAGE_MS = 20
SIZES = (1000, 10_000)


def add_options(parser: ArgumentParser) -> None:
    """It has none of its own."""


async def run(options: Namespace) -> Report:
    # Here, so that `--help` and the other suites do not load Sayso and the SDK.
    from bench.catalog.calls import time_calls
    from bench.catalog.pages import time_pages

    rounds = 30 if options.quick else 500
    lines = [
        f"| MCP call, median of {rounds} | Bare session | Through Sayso | Added | Target |",
        "|---|--:|--:|--:|---|",
    ]
    progress("catalog: MCP calls")
    calls = await time_calls(rounds)
    for transport, samples in calls.items():
        bare, ours = median(samples["bare"]), median(samples["sayso"])
        figures = f"{bare:.2f} ms | {ours:.2f} ms | {ours - bare:+.2f} ms"
        lines.append(f"| {transport} | {figures} | {_verdict(ours - bare, MAX_ADDED_MS)} |")

    lines += ["", "| `GET /tools` | Tools | Median | 95th percentile | Target |"]
    lines += ["|---|--:|--:|--:|---|"]
    pages: dict[int, dict[str, list[float]]] = {}
    for size in SIZES[:1] if options.quick else SIZES:
        progress(f"catalog: pages of {size:,} tools")
        pages[size] = await time_pages(size, rounds)
        for kind, times in pages[size].items():
            figures = f"{median(times):.1f} ms | {quantiles(times, n=20)[-1]:.1f} ms"
            verdict = _verdict(median(times), MAX_PAGE_MS)
            lines.append(f"| {kind} | {size:,} | {figures} | {verdict} |")
    return Report("\n".join(lines), {"call_ms": calls, "page_ms": pages})


def _verdict(milliseconds: float, limit: int) -> str:
    return f"{limit} ms: {'met' if milliseconds < limit else 'missed'}"
