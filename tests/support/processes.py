"""A server in a process of its own, to be killed. Forking from a warm parent makes starts quick."""

import itertools
import multiprocessing
import os
import signal
import sys
import threading
from pkgutil import resolve_name

from sayso import Settings
from sayso.logs import configure_logging
from sayso.server import serve_forever
from sayso.store.postgres.database import PostgresDatabase
from sayso.store.sqlite.database import SqliteDatabase
from sayso.testing import Client
from sayso.testing.server import connect
from tests.support import shop, stacks

TOKEN = "test-token"

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, "sayso.store.postgres.opening", "tests.support.warm"])


class ServerProcess:
    """`client` stays valid across restarts."""

    def __init__(self, folder, agent=f"{shop.__name__}:agent", **settings):
        self.agent = agent
        self.log = folder / "server.log"
        self.settings = {
            "token": TOKEN,
            "port": 0,
            "model": "openai:mock",
            "send_mode": "live",
        } | settings
        self.client = Client(connect("http://127.0.0.1", TOKEN))
        self.process = None

    def start(self, *, die_at_commit=None, **changes):
        self.settings |= changes
        others = self._workers()
        ours, theirs = _context.Pipe()
        arguments = (self.agent, self.settings, dict(os.environ), self.log, die_at_commit, theirs)
        self.process = _context.Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        theirs.close()
        self.client.http.base_url = ours.recv()
        self._leases = ", ".join(map(repr, self._workers() - others))
        return self

    @property
    def database_url(self):
        return self.settings["database_url"]

    def kill(self, *, end_lease=True):
        """A lease would run out by itself, but few tests have the time."""
        self.process.kill()
        self.process.join()
        if end_lease and self._leases:
            stacks.query(self.database_url, f"DELETE FROM leases WHERE worker IN ({self._leases})")

    def _workers(self):
        url = self.database_url
        has_leases = stacks.is_postgres(url) and "leases" in stacks.tables(url)
        return (
            {row[0] for row in stacks.query(url, "SELECT worker FROM leases")}
            if has_leases
            else set()
        )

    def terminate(self):
        self.process.terminate()
        self.process.join(30)
        assert self.process.exitcode == 0

    def crash_and_restart(self, **changes):
        self.kill()
        self.start(**changes)

    def close(self):
        self.client.http.close()
        if self.process:
            self.process.terminate()  # lets it save its coverage
            self.process.join(2)
            self.kill(end_lease=False)


def take_environment(environment):
    """The fork server has that of whichever test came first."""
    os.environ.clear()
    os.environ.update(environment)


def _serve(agent, settings, environment, log, die_at_commit, pipe):
    take_environment(environment)
    sys.stderr = log.open("a", buffering=1)
    configure_logging("debug")
    is_serving = threading.Event()
    if die_at_commit:
        _die_after_commit(die_at_commit, is_serving)

    def ready(url, _):
        is_serving.set()
        pipe.send(url)

    chosen = Settings(**settings)
    serve_forever(
        stacks.app_for_stack(resolve_name(agent), settings=chosen), chosen, on_ready=ready
    )


def _die_after_commit(fatal, is_serving):
    numbers = itertools.count(1)

    def then_die(commit):
        def commit_then_die(*arguments):
            result = commit(*arguments)
            if is_serving.is_set() and next(numbers) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return commit_then_die

    SqliteDatabase._commit = then_die(SqliteDatabase._commit)
    write, write_then_die = PostgresDatabase._write, then_die(PostgresDatabase._write)
    PostgresDatabase._write = lambda self, tx, work: (
        write if getattr(work, "__name__", "") == "_renew" else write_then_die
    )(self, tx, work)
