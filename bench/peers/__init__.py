"""The server's own cost, beside that of its peers, on the same conversations."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from bench.peers.chart import chart
from bench.peers.report import report
from bench.peers.rounds import measure
from bench.peers.workloads import FULL, QUICK, WORKLOADS
from bench.servers import SERVERS, set_up
from bench.suite import Report, expect


def add_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("peers", __doc__)
    for flag, known in (("--servers", SERVERS), ("--workloads", WORKLOADS)):
        group.add_argument(
            flag,
            type=_some_of(known),
            default=list(known),
            metavar="A,B",
            help=f"default: {','.join(known)}",
        )
    group.add_argument("--chart", type=Path, metavar="FILE", help="also draw the figures, as SVG")
    group.add_argument(
        "--python",
        metavar="PATH",
        help="for peers that need a newer Python than this one (default: uv looks for one)",
    )


async def run(options: Namespace) -> Report:
    # These are the headline figures, and a short round is at the mercy of a machine's noise.
    sizes = QUICK if options.quick else replace(FULL, cycles_per_client=8, long_rounds=5)
    servers, notes = set_up([SERVERS[name] for name in options.servers], options.python)
    expect(servers, " ".join(notes))
    found = report(servers, await measure(servers, options.workloads, sizes), sizes, notes)
    if options.chart:
        options.chart.write_text(chart(servers, found.data))
    return found


def _some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        chosen = text.split(",")
        if unknown := [name for name in chosen if name not in known]:
            raise ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return [name for name in known if name in chosen]

    return parse
