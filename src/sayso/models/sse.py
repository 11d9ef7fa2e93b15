"""Reads a provider's event stream a network read at a time, not an event at a time."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, Protocol

from pydantic_core import from_json

from sayso.domain.text import JsonObject
from sayso.models.content import Sink
from sayso.models.failures import BrokenStream

LINGER_SECONDS = 0.5
"""For a response to end after `[DONE]`, so that its connection can be used again."""
TIMEOUT_SLACK = 1.01
"""A timeout may come this much later, so that few reads have to move it."""


class Condenser(Protocol):
    """Gathers the events of one reply, passing text on as it comes."""

    def take(self, event: JsonObject, sink: Sink) -> None: ...


class EventSplitter:
    def __init__(self) -> None:
        self._unfinished: list[bytes] = []
        self._data: list[bytes] = []

    def feed(self, chunk: bytes) -> list[bytes]:
        """The data of each event that this chunk completes."""
        self._unfinished.append(chunk)
        if b"\n" not in chunk:
            return []
        *lines, rest = b"".join(self._unfinished).split(b"\n")
        self._unfinished = [rest]
        complete: list[bytes] = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif self._data and line in (b"", b"\r"):
                if data := b"\n".join(self._data).strip():
                    complete.append(data)
                self._data = []
        return complete


def _decode(data: bytes) -> Any:
    try:
        return from_json(data, cache_strings="keys")
    except ValueError:  # some servers split a character, or a pair of surrogates, over two events
        return json.loads(data.decode(errors="replace"))


def _body_of(response: Any) -> AsyncIterator[bytes]:
    """Of an httpx response, past the layers that would cost each token a few more steps."""
    if "content-encoding" in response.headers or response.is_stream_consumed:
        return response.aiter_bytes()
    inner: Any = getattr(getattr(response.stream, "_stream", None), "_aiohttp_response", None)
    if inner is None:  # a user's own client
        return aiter(response.stream)
    if inner.connection:  # it would make a new timer at every read, where `condense` keeps one
        inner.connection.protocol.read_timeout = None
    return inner.content.iter_any()


async def condense(response: Any, condenser: Condenser, sink: Sink) -> None:
    chunks, clock = _body_of(response), asyncio.get_running_loop().time
    patience: float | None = response.request.extensions["timeout"]["read"] or None
    splitter = EventSplitter()
    tokens: list[str] = []

    def flush() -> None:
        if tokens:
            sink("token", "".join(tokens))
            tokens.clear()

    def merge(kind: str, text: str) -> None:
        if kind == "token":
            tokens.append(text)
        else:
            flush()
            if type(text) is not str:
                raise BrokenStream("the provider sent reasoning that is no text")
            sink("reasoning", text)

    def take(chunk: bytes) -> bool:
        """Whether the reply is over."""
        try:
            for data in splitter.feed(chunk):
                if data == b"[DONE]":
                    return True
                condenser.take(_decode(data), merge)
            return False
        finally:
            flush()

    silence, due = asyncio.timeout(patience), 0.0
    try:
        async with silence:
            async for chunk in chunks:
                if take(chunk):
                    break
                if patience and clock() + patience > due:
                    silence.reschedule(due := clock() + patience * TIMEOUT_SLACK)
            else:
                take(b"\n\n")
    except BrokenStream:
        raise
    except Exception as error:
        if silence.expired():
            raise BrokenStream(f"Timeout: the provider was silent for {patience:g} s") from None
        raise BrokenStream(f"the stream broke: {type(error).__name__}: {error}") from error
    await _linger(chunks)


async def _linger(chunks: AsyncIterator[bytes]) -> None:
    """The reply is whole, whatever becomes of the connection."""
    with suppress(Exception):
        async with asyncio.timeout(LINGER_SECONDS):
            async for _ in chunks:
                pass
