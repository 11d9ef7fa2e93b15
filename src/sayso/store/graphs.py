"""Versions of definitions. None is ever changed or removed, so a paused thread can find its own."""

from sqlalchemy import func, insert, select, update

from sayso.domain.graphs import GraphSummary, GraphVersion
from sayso.domain.records import Page
from sayso.store import rows
from sayso.store.database import Transaction, lock
from sayso.store.tables import graph_versions

_columns = graph_versions.c
_SUMMARIES = select(*(_columns[name] for name in GraphSummary.model_fields))
_DEPLOYED = (_columns.origin == "api") & ~_columns.is_deleted


def hold(tx: Transaction) -> None:
    """Other writers of versions wait until this transaction ends."""
    lock(tx, "graphs")


def add(tx: Transaction, version: GraphVersion) -> GraphVersion:
    """After `hold`. Under the next number, which is never one that the name has had before."""
    last = tx.scalar(select(func.max(_columns.version)).where(_columns.name == version.name))
    version = version.replace(version=(last or 0) + 1)
    tx.execute(insert(graph_versions), vars(version))
    return version


def get(tx: Transaction, name: str, version: int) -> GraphVersion | None:
    query = select(graph_versions).where(_columns.name == name, _columns.version == version)
    return rows.first(GraphVersion, tx.execute(query))


def latest_deployed(tx: Transaction, name: str) -> int | None:
    return tx.scalar(select(func.max(_columns.version)).where(_columns.name == name, _DEPLOYED))


def latest_from_file(tx: Transaction, name: str) -> GraphVersion | None:
    query = select(graph_versions).where(_columns.name == name, _columns.origin == "file")
    return rows.first(GraphVersion, tx.execute(query.order_by(_columns.version.desc()).limit(1)))


def was_deployed(tx: Transaction, name: str, version: int) -> bool:
    query = select(_columns.origin).where(_columns.name == name, _columns.version == version)
    return tx.scalar(query) == "api"


def summary(tx: Transaction, name: str, version: int) -> GraphSummary:
    query = _SUMMARIES.where(_columns.name == name, _columns.version == version)
    [found] = rows.records(GraphSummary, tx.execute(query))
    return found


def deployed(tx: Transaction, *, after: str | None, limit: int) -> list[GraphSummary]:
    """The latest version of each, by name."""
    query = select(_columns.name, func.max(_columns.version).label("version")).where(_DEPLOYED)
    query = query.where(_columns.name > (after or "")).group_by(_columns.name)
    latest = query.order_by(_columns.name).limit(limit).subquery()
    is_latest = (_columns.name == latest.c.name) & (_columns.version == latest.c.version)
    query = _SUMMARIES.join_from(latest, graph_versions, is_latest).order_by(_columns.name)
    return rows.records(GraphSummary, tx.execute(query))


def deployed_names(tx: Transaction) -> list[str]:
    return list(tx.scalars(select(_columns.name).where(_DEPLOYED).distinct()))


def versions(tx: Transaction, name: str, *, before: int | None, limit: int) -> Page[GraphSummary]:
    query = _SUMMARIES.where(_columns.name == name, ~_columns.is_deleted)
    return rows.page(
        tx, GraphSummary, query, key=_columns.version, cursor=before, limit=limit, newest_first=True
    )


def mark_deleted(tx: Transaction, name: str) -> None:
    tx.execute(
        update(graph_versions).where(_columns.name == name, _DEPLOYED).values(is_deleted=True)
    )
