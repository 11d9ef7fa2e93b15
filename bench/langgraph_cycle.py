"""The approval cycle through the LangGraph API: Sayso beside `langgraph dev` and Aegra."""

from argparse import ArgumentParser, Namespace
from math import ceil
from statistics import median

from bench.peers.report import figure_text
from bench.peers.rounds import measure
from bench.peers.workloads import FULL, QUICK
from bench.servers import set_up
from bench.servers.aegra import Aegra
from bench.servers.base import Server
from bench.servers.langgraph_api import LangGraphThread
from bench.servers.langgraph_dev import LangGraphDev
from bench.servers.sayso import Sayso
from bench.suite import QUICK_TRIAL, Report, table

COLUMNS = {"cycle_cpu_ms": "cycle CPU ms", "cycle_p50_ms": "cycle p50 ms"}


class MountedThread(LangGraphThread):
    prefix = "/langgraph"


class OwnAgent(Sayso):
    name, package, title = "sayso-agent", "sayso", "Sayso, its `Agent`"
    conversation = MountedThread
    targets = {"cycle_cpu_ms": 0.5}
    """At most this much of the better peer's."""


class SameGraph(OwnAgent):
    name, title = "sayso-graph", "Sayso, the peers' `create_agent`"
    app = "langchain_agent"
    targets = dict.fromkeys(COLUMNS, 1.0)


def add_options(parser: ArgumentParser) -> None:
    """It shares `--python` with the peers."""


async def run(options: Namespace) -> Report:
    servers, notes = set_up([OwnAgent, SameGraph, LangGraphDev, Aegra], options.python)
    samples = await measure(servers, ["cycle"], QUICK if options.quick else FULL)
    figures = {
        name: {key: median(found[key]) for key in COLUMNS} for name, found in samples.items()
    }
    best = {key: min(figures[x.name][key] for x in servers if x.is_peer) for key in COLUMNS}
    ratios = {
        each.name: {key: figures[each.name][key] / best[key] for key in COLUMNS}
        for each in servers
        if not each.is_peer
    }
    head = ["", "Version", "Python", *COLUMNS.values(), "CPU / best peer's", "p50 / best peer's"]
    rows = [_row(each, figures[each.name], ratios.get(each.name)) for each in servers]
    parts = [table(head, rows), *notes, *[QUICK_TRIAL] * options.quick]
    return Report("\n\n".join(parts), {"figures": figures, "ratios": ratios, "samples": samples})


def _row(server: Server, figures: dict[str, float], ratios: dict[str, float] | None) -> list[str]:
    targets = server.targets if isinstance(server, OwnAgent) else {}
    verdicts = [_verdict(ratios[key], targets.get(key)) if ratios else "" for key in COLUMNS]
    facts = [server.title, server.version, server.python_version]
    return [*facts, *map(figure_text, figures.values()), *verdicts]


def _verdict(ratio: float, most: float | None) -> str:
    shown = f"{ceil(ratio * 100) / 100:.2f}"  # rounded up, so that a miss never reads as the target
    if most is None:
        return shown
    return f"{shown}, at most {most:g}: {'met' if ratio <= most else 'missed'}"
