"""A running server with a fresh database, and a client that holds its token."""

import secrets
from collections.abc import AsyncGenerator, Generator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass

import aiohttp
import psutil

from bench.databases import Postgres, Sqlite, postgres, sqlite
from bench.meter import Meter
from bench.process import HOST, free_port, serving
from bench.provider import Provider
from bench.servers.base import Conversation, Server
from bench.suite import BenchError, expect


@dataclass
class Instance:
    server: Server
    provider: Provider
    url: str
    token: str
    http: aiohttp.ClientSession
    meter: Meter
    database: Sqlite | Postgres
    pids: list[int]  # the server's, then its worker's
    disk_bytes: int = 0  # set after shutdown

    def conversation(self) -> Conversation:
        return self.server.conversation(self.http)

    @contextmanager
    def blamed(self, activity: str) -> Generator[None]:
        """Name this server in a failure, which also brings its log into the message."""
        try:
            yield
        except (BenchError, aiohttp.ClientError, psutil.Error, TimeoutError) as error:
            problem = str(error) if isinstance(error, BenchError) else repr(error)
            raise BenchError(f"{self.server.name}, {activity}: {problem}") from error


@asynccontextmanager
async def started(server: Server, provider: Provider) -> AsyncGenerator[Instance]:
    port, token = free_port(), secrets.token_hex(24)
    url = f"http://{HOST}:{port}"
    with postgres() if server.on_postgres else sqlite() as database:
        env = provider.env | server.env(token, database.url)
        async with AsyncExitStack() as stack:
            enter = stack.enter_async_context
            ready = url + server.ready_path
            pids = [await enter(serving(server.name, server.command(port), env, ready))]
            if command := server.worker_command(worker_port := free_port()):
                ready = f"http://{HOST}:{worker_port}{server.ready_path}"
                pids.append(await enter(serving(server.name, command, env, ready)))
            async with aiohttp.request("GET", url + server.guarded_path) as response:
                expect(
                    response.status in (401, 403),
                    f"{server.name} gave {response.status} to a request without a token",
                )
            http = aiohttp.ClientSession(
                url,
                headers={"Authorization": f"Bearer {token}"},
                timeout=aiohttp.ClientTimeout(total=120),
                # Shorter than uvicorn's 5 s, or a request could race the connection's closing.
                connector=aiohttp.TCPConnector(keepalive_timeout=2),
            )
            meter = Meter(*pids, database=database.pid)
            await enter(http)
            instance = Instance(server, provider, url, token, http, meter, database, pids)
            yield instance
        instance.disk_bytes = database.stored_bytes()
