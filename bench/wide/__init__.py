"""Each way in, at a usual size and at ten times that."""

from argparse import ArgumentParser, Namespace

from bench.peers.report import figure_text
from bench.provider import mock_provider
from bench.suite import QUICK_TRIAL, Report, table
from bench.wide import measure
from bench.wide.timing import Timings

# A title, a unit, the usual size, and what measures it.
PARTS = {
    "turns": ("An `Agent`", "turns", 200, measure.long_thread),
    "graph": ("A user's graph", "turns", 200, measure.long_thread_of_a_graph),
    "threads": ("Many threads", "threads", 10_000, measure.many_threads),
    "records": ("Many records", "of each", 100, measure.many_records),
    "messages": ("A long message", "characters", 40_000, measure.messages),
    "tools": ("Many tools", "tools", 20, measure.many_tools),
}


def add_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("wide", __doc__)
    group.add_argument("--part", choices=PARTS, help="only this table")


async def run(options: Namespace) -> Report:
    tables: list[str] = []
    data: dict[str, dict[int, Timings]] = {}
    async with mock_provider() as provider:
        for name in [options.part] if options.part else PARTS:
            title, unit, usual, at_size = PARTS[name]
            sizes = [usual // 10, usual] if options.quick else [usual, 10 * usual]
            data[name] = {size: await at_size(provider, size) for size in sizes}
            small, large = data[name].values()
            rows = [(each, figure_text(small[each]), figure_text(large[each])) for each in small]
            tables.append(table([f"{title}, ms", *(f"{size:,} {unit}" for size in sizes)], rows))
    return Report("\n\n".join([*tables, *[QUICK_TRIAL] * options.quick]), data)
