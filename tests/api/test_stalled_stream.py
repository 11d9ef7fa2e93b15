import asyncio

from sayso.api.streaming import _EventStream


async def test_a_shutdown_does_not_wait_for_a_client_that_stopped_reading(monkeypatch):
    stalled, bodies = asyncio.Event(), []

    async def chunks():
        yield b"data: 1\n\n"

    async def send(message):
        if "body" in message:
            bodies.append(message["body"])
            if not stalled.is_set():
                stalled.set()
                await asyncio.Event().wait()

    stream = _EventStream(chunks())
    # The real signal is global, and would end the streams of the other tests' servers.
    monkeypatch.setattr(stream, "_listen_for_exit_signal_with_grace", stalled.wait)
    await stream({"type": "http", "method": "GET"}, asyncio.Event().wait, send)
    assert bodies == [b"data: 1\n\n"]
