"""The tables, with the verdicts on the targets."""

from dataclasses import asdict
from statistics import median, quantiles

from bench.peers.report import figure_text, ratio_text
from bench.postgres.measure import FULL, Findings, Sizes
from bench.servers.aegra import Aegra
from bench.servers.base import Server
from bench.servers.sayso import SaysoSplit
from bench.suite import QUICK_TRIAL, Report, table

TIMES_CHEAPER = 3
MAX_HANDOVER_MS = 50
WORK = {
    "transactions": ("Transactions", 1),
    "writing_transactions": ("Transactions that write", 1),
    "audit_commits": ("Transactions that extend the audit", 1),
    "statements": ("Statements", 1),
    "wal_bytes": ("Write-ahead log, kB", 1e3),
    "stored_bytes": ("Growth of the database, kB", 1e3),
    "database_cpu_ms": ("The database's CPU, ms", 1),
}

Figures = dict[str, dict[str, float]]


def report(servers: list[Server], found: Findings, sizes: Sizes) -> Report:
    figures = {
        name: {key: median(values) for key, values in samples.items()} | found.work[name]
        for name, samples in found.samples.items()
    }
    parts = [
        f"PostgreSQL {found.postgres_version}, with fsync on. CPU includes the database's.",
        _costs(servers, figures),
        _handover(found.approval_to_effect_ms),
        _work(servers, figures),
        _limits(found.chain_commits_per_second, figures[SaysoSplit.name]),
    ]
    if sizes != FULL:
        parts.append(QUICK_TRIAL)
    return Report("\n\n".join(parts), asdict(found) | {"sizes": asdict(sizes), "figures": figures})


def _costs(servers: list[Server], figures: Figures) -> str:
    rows = []
    for server in servers:
        own = figures[server.name]
        ratio = figures[Aegra.name]["cycle_cpu_ms"] / own["cycle_cpu_ms"]
        verdict = [ratio_text(ratio), f"{TIMES_CHEAPER}x: {_verdict(ratio >= TIMES_CHEAPER)}"]
        keys = ("cycle_p50_ms", "paced_us_per_token", "cycle_cpu_ms")
        rows.append(
            [
                server.title,
                server.version,
                server.python_version,
                *(figure_text(own[key]) for key in keys),
                *(["-", "-"] if server.is_peer else verdict),
            ]
        )
    costs = ["cycle p50 ms", "paced µs/token", "cycle CPU ms", "Aegra's / this", "Target"]
    return table(["", "Version", "Python", *costs], rows)


def _handover(times: list[float]) -> str:
    middle, p95 = median(times), quantiles(times, n=20, method="inclusive")[-1]
    verdict = f"{MAX_HANDOVER_MS} ms: {_verdict(middle < MAX_HANDOVER_MS)}"
    row = ["From an approval to its effect", f"{middle:.1f} ms", f"{p95:.1f} ms", verdict]
    return table(
        [f"Server and worker, {len(times)} times", "Median", "95th percentile", "Target"], [row]
    )


def _work(servers: list[Server], figures: Figures) -> str:
    columns = [figures[server.name] for server in servers]
    rows = [
        [label, *(figure_text(each[key] / unit) if key in each else "-" for each in columns)]
        for key, (label, unit) in WORK.items()
    ]
    return table(["The database's work in one cycle", *(each.title for each in servers)], rows)


def _limits(chain: dict[int, float], split: dict[str, float]) -> str:
    database_ms = split["database_cpu_ms"]
    measured = {
        f"Commits to the audit's chain, from {count} process{'es' * (count > 1)}": rate
        for count, rate in chain.items()
    }
    derived = {
        "Cycles that the chain allows, at most": max(chain.values()) / split["audit_commits"],
        "Cycles for each core of the database": 1e3 / database_ms,
        "Cycles for each core of servers and workers": 1e3 / (split["cycle_cpu_ms"] - database_ms),
    }
    rows = [
        [label, f"{rate:,.0f}", source]
        for source, rates in (("measured", measured), ("derived", derived))
        for label, rate in rates.items()
    ]
    return table(["What limits scale", "A second", "Source"], rows)


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"
