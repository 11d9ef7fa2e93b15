"""One adapter for each server. A new peer needs an adapter, an entry here, and its pins."""

from collections.abc import Sequence

from bench.servers.aegra import Aegra
from bench.servers.agno import Agno
from bench.servers.base import Server
from bench.servers.lang_ai_agent import LangAiAgent
from bench.servers.langgraph_dev import LangGraphDev
from bench.servers.sayso import Sayso
from tests.support.postgres import programs

SERVERS: dict[str, type[Server]] = {
    server.name: server for server in (Sayso, LangAiAgent, Agno, LangGraphDev, Aegra)
}


def set_up(kinds: Sequence[type[Server]], python: str | None) -> tuple[list[Server], list[str]]:
    """Those that can run here, and a note on each that cannot."""
    unable = [kind for kind in kinds if kind.on_postgres and programs() is None]
    notes = [f"Without {kind.title}: PostgreSQL's initdb was not found." for kind in unable]
    return [kind(python) for kind in kinds if kind not in unable], notes
