"""Samples become figures, ratios against the best peer, and verdicts on the targets."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from math import floor
from statistics import median

from bench.peers.workloads import QUICK, Samples, Sizes
from bench.servers.base import Server
from bench.servers.sayso import Sayso
from bench.suite import QUICK_TRIAL, Report, table

BLANK = "-"


@dataclass(frozen=True)
class Times:
    """At least this many times better than the best peer."""

    factor: float

    def __str__(self) -> str:
        return "no higher" if self.factor == 1 else f"{self.factor:g}x"

    def met(self, ratio: float | None) -> bool | None:
        return None if ratio is None else ratio >= self.factor


@dataclass(frozen=True)
class Column:
    """Lower is better in every column."""

    key: str
    heading: str
    target: Times
    summarize: Callable[[list[float]], float] = median


COLUMNS = (
    Column("cycle_cpu_ms", "cycle CPU ms", Times(4)),
    Column("cycle_p50_ms", "cycle p50 ms", Times(4)),
    Column("burst_us_per_token", "burst µs/token", Times(12)),
    Column("paced_us_per_token", "paced µs/token", Times(3)),
    Column("last_turn_cpu_ms", "turn {turns} CPU ms", Times(2)),
    Column("disk_mb", "long MB", Times(1.5)),
    Column("rss_mb", "RSS MB", Times(1), summarize=max),
)


def report(
    servers: list[Server], samples: dict[str, Samples], sizes: Sizes, notes: list[str]
) -> Report:
    columns = [column for column in COLUMNS if any(column.key in x for x in samples.values())]
    figures = {
        name: {
            column.key: column.summarize(found[column.key])
            for column in columns
            if column.key in found
        }
        for name, found in samples.items()
    }
    ours = figures.get(Sayso.name, {})
    peers = [figures[server.name] for server in servers if server.is_peer]
    rivals = {key: [peer[key] for peer in peers if key in peer] for key in ours}
    ratios = {key: min(found) / ours[key] for key, found in rivals.items() if found}

    headings = [column.heading.format(turns=sizes.turns) for column in columns]
    rows: list[list[str]] = []
    for server in servers:
        cells = _cells(columns, figures[server.name], figure_text)
        rows.append([f"{server.title} {server.version}", server.python_version, *cells])
    verdicts = {each.key: each.target.met(ratios.get(each.key)) for each in columns}
    if ratios:
        rows.append(["**Best peer / Sayso**", "", *_cells(columns, ratios, ratio_text)])
        rows.append(["**Target**", "", *(_verdict(c.target, verdicts[c.key]) for c in columns)])
    parts = [table(["", "Python", *headings], rows), *notes, *[QUICK_TRIAL] * (sizes == QUICK)]

    details = {
        server.name: {
            "version": server.version,
            "python": server.python_version,
            "figures": figures[server.name],
            "samples": samples[server.name],
        }
        for server in servers
    }
    data = {"sizes": asdict(sizes), "servers": details, "ratios": ratios, "targets_met": verdicts}
    return Report("\n\n".join(parts), data)


def _cells(
    columns: list[Column], values: dict[str, float], text: Callable[[float], str]
) -> list[str]:
    return [text(values[each.key]) if each.key in values else BLANK for each in columns]


def figure_text(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def ratio_text(value: float) -> str:
    # Rounded down, so that a miss never reads as the target.
    return f"{floor(value * 100) / 100:.2f}x"


def _verdict(target: Times, met: bool | None) -> str:
    return BLANK if met is None else f"{target}: {'met' if met else 'missed'}"
