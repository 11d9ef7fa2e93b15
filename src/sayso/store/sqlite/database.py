"""SQLite: one writer thread that commits waiting work together, and readers beside it."""

import asyncio
import math
import sqlite3
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any, cast

from sqlalchemy import URL, Engine, create_engine
from sqlalchemy.exc import DBAPIError
from sqlalchemy.pool import NullPool

from sayso.domain.errors import Unavailable
from sayso.store.database import (
    Result,
    Transaction,
    Work,
    json_text,
    run_write,
    storage_unavailable,
)
from sayso.store.signals import Signals

READERS = 4
BRIEF_SECONDS = 0.001
GRACE_FOR_ROWS_SECONDS = 0.01
STEPS_BETWEEN_LOOKS = 200
LOCK_WAIT_SECONDS = 30
# A commit rewrites each page that it touches, and most rows are short: hence small pages.
PRAGMAS = """
    PRAGMA page_size = 2048;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    PRAGMA journal_size_limit = 4194304;
"""


@dataclass(slots=True)
class _Write:
    work: Work[Any]
    done: asyncio.Future[Any]
    result: Any = None
    topics: Iterable[str] = ()
    error: Exception | None = None


class SqliteDatabase:
    def __init__(self, engine: Engine, signals: Signals) -> None:
        self._signals = signals
        self._engine = engine
        self._loop = asyncio.get_running_loop()
        self._writes: SimpleQueue[_Write | None] = SimpleQueue()
        self._writer = threading.Thread(target=self._serve_writes, name="sayso-writer", daemon=True)
        self._readers = ThreadPoolExecutor(READERS, thread_name_prefix="sayso-reader")
        self._connections: dict[int, Transaction] = {}
        self._loop_thread = threading.get_ident()
        self._deadline = math.inf
        self._closed = False
        self._writer.start()

    async def read(self, work: Work[Result]) -> Result:
        """Most reads take less time than a hop to a thread would. The others start again there."""
        await asyncio.sleep(0)  # a loop of reads must not keep the event loop to itself
        self._require_open()
        try:
            return self._read_briefly(work)
        except Unavailable:
            return await self._loop.run_in_executor(self._readers, self._read, work)

    async def write(self, work: Work[Result]) -> Result:
        self._require_open()
        write = _Write(work, self._loop.create_future())
        self._writes.put(write)
        return await write.done

    async def aclose(self) -> None:
        self._closed = True
        self._writes.put(None)
        await asyncio.to_thread(self._writer.join)
        await asyncio.to_thread(self._readers.shutdown)
        for connection in self._connections.values():
            connection.close()

    def _require_open(self) -> None:
        if self._closed:
            raise storage_unavailable("it is closed")

    def _connection(self) -> Transaction:
        thread = threading.get_ident()
        if thread not in self._connections:
            self._connections[thread] = self._engine.connect()
            if thread == self._loop_thread:
                driver = driver_of(self._connections[thread])
                driver.execute("PRAGMA busy_timeout = 0")
                driver.set_progress_handler(
                    lambda: time.perf_counter() > self._deadline, STEPS_BETWEEN_LOOKS
                )
                driver.row_factory = self._row_in_time
            elif thread == self._writer.ident:
                # Or each commit would make a temporary file, for the pages that it may undo.
                driver_of(self._connections[thread]).execute("PRAGMA temp_store = MEMORY")
        return self._connections[thread]

    def _row_in_time(self, _: sqlite3.Cursor, row: tuple[Any, ...]) -> tuple[Any, ...]:
        """Large rows take SQLite few steps, and Python much time."""
        if time.perf_counter() > self._deadline + GRACE_FOR_ROWS_SECONDS:
            raise sqlite3.OperationalError("interrupted")
        return row

    def _read_briefly(self, work: Work[Result]) -> Result:
        def timed(tx: Transaction) -> Result:
            # Only now: a BEGIN that is interrupted may still have begun.
            self._deadline = time.perf_counter() + BRIEF_SECONDS
            try:
                return work(tx)
            finally:
                self._deadline = math.inf  # the rollback must get through

        return self._read(timed)

    def _read(self, work: Work[Result]) -> Result:
        try:
            connection = self._connection()
            driver = driver_of(connection)
            driver.execute("BEGIN")
            try:
                return work(connection)
            finally:
                driver.rollback()
        except (sqlite3.Error, DBAPIError) as error:
            raise _translated(error) from None

    def _serve_writes(self) -> None:
        while True:
            waiting = [self._writes.get()]
            waiting += [self._writes.get() for _ in range(self._writes.qsize())]
            if group := [write for write in waiting if write]:
                self._commit(group)
                self._loop.call_soon_threadsafe(_settle, group, self._signals)
            if len(group) < len(waiting):
                return

    def _commit(self, group: list[_Write]) -> None:
        """One fsync serves the group; a savepoint keeps each member atomic."""
        driver = None
        try:
            connection = self._connection()
            driver = driver_of(connection)
            driver.execute("BEGIN IMMEDIATE")
            for write in group:
                driver.execute("SAVEPOINT write")
                try:
                    write.result, write.topics = run_write(connection, write.work)
                except Exception as error:
                    if not driver.in_transaction:
                        raise  # a full disk, for one, makes SQLite undo the whole group
                    write.error = _translated(error)
                    driver.execute("ROLLBACK TO write")
                driver.execute("RELEASE write")
            driver.commit()
        except Exception as error:
            for write in group:
                write.error = _translated(error)
            if driver:
                with suppress(sqlite3.Error):
                    driver.rollback()


def driver_of(transaction: Transaction) -> sqlite3.Connection:
    return cast("sqlite3.Connection", transaction.connection.driver_connection)


def _settle(group: list[_Write], signals: Signals) -> None:
    for write in group:
        signals.publish(write.topics)
        if write.done.cancelled():
            continue
        if write.error:
            write.done.set_exception(write.error)
        else:
            write.done.set_result(write.result)


def _translated(error: Exception) -> Exception:
    """Tell trouble with the file from a fault of ours."""
    cause = error.orig if isinstance(error, DBAPIError) else error
    if type(cause) in (sqlite3.OperationalError, sqlite3.DatabaseError):
        return storage_unavailable(cause)
    return error


def engine_for(path: Path) -> Engine:
    def connect() -> sqlite3.Connection:
        # With no isolation level the driver leaves BEGIN to us.
        driver = sqlite3.connect(
            path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        driver.executescript(PRAGMAS)
        return driver

    return create_engine(
        URL.create("sqlite", database=str(path)),
        creator=connect,
        poolclass=NullPool,
        json_serializer=json_text,
        hide_parameters=True,
    )
