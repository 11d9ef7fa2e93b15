"""Start an HTTP server as a child process, wait until it answers, and stop it."""

import asyncio
import os
import signal
import socket
import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

import aiohttp
import psutil

from bench import ROOT
from bench.suite import BenchError, expect

HOST = "127.0.0.1"
START_SECONDS = 90
STOP_SECONDS = 30
CLEAN_EXITS = (0, -signal.SIGINT, 128 + signal.SIGINT)
# Nothing else is inherited: real keys, proxies and tracing settings must not reach a server.
INHERITED = ("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "TMPDIR")


def environment(home: str, **own: str) -> dict[str, str]:
    """It measures this checkout's code, whichever is installed."""
    inherited = {key: os.environ[key] for key in INHERITED if key in os.environ}
    return inherited | {"HOME": home, "PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'src'}"} | own


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


@asynccontextmanager
async def serving(
    name: str, command: Sequence[str], env: Mapping[str, str], ready_url: str
) -> AsyncGenerator[int]:
    """Yield the process id. The working directory, which is also HOME, starts empty."""
    with TemporaryDirectory(prefix="bench-") as home, TemporaryFile() as log:
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=home,
            env=environment(home, **env),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            try:
                await _until_ready(name, process, ready_url)
                yield process.pid
            finally:
                await _stop(process)
            code = process.returncode
            expect(code in CLEAN_EXITS, f"{name} did not shut down cleanly (exit code {code})")
        except BenchError as error:
            # The error unwinds through every running server; only the one it names is of interest.
            if str(error).startswith(name):
                error.add_note(f"\nThe last output of {name}:\n{_tail(log)}")
            raise


async def _until_ready(name: str, process: asyncio.subprocess.Process, url: str) -> None:
    deadline = time.monotonic() + START_SECONDS
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=5)) as http:
        while time.monotonic() < deadline:
            code = process.returncode
            expect(code is None, f"{name} exited with code {code} before it was ready")
            with suppress(aiohttp.ClientError, TimeoutError):
                async with http.get(url) as response:
                    if response.status == 200:
                        return
            await asyncio.sleep(0.1)
    raise BenchError(f"{name} did not answer {url} within {START_SECONDS} s")


async def _stop(process: asyncio.subprocess.Process) -> None:
    if process.returncode is not None:
        return
    with suppress(ProcessLookupError, psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        tree = [root, *root.children(recursive=True)]
        # After SIGTERM uvicorn dies by the signal, which can leave a database unclosed.
        process.send_signal(signal.SIGINT)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), STOP_SECONDS)
        finally:
            for member in tree:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
    await process.wait()


def _tail(log: IO[bytes]) -> str:
    log.seek(0)
    return "\n".join(log.read().decode(errors="replace").splitlines()[-30:]) or "(none)"
