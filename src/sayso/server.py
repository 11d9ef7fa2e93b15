"""uvicorn, with a start that fails in plain words and a stop that drains runs first."""

import gc
import socket
from collections.abc import Callable
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI

from sayso.api.guarded import Backend
from sayso.domain.errors import ConfigError
from sayso.runs.service import Service
from sayso.settings import Settings

CLOSE_SECONDS = 1

OnReady = Callable[[str, list[str]], None]
"""Gets the server's URL, which is empty if it does not listen, and the names of its agents."""


class Server(uvicorn.Server):
    def __init__(
        self, app: FastAPI, settings: Settings, *, on_ready: OnReady, listens: bool = True
    ) -> None:
        config = uvicorn.Config(
            app,
            lifespan="off",
            log_config=None,
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=CLOSE_SECONDS,
        )
        super().__init__(config)
        self._app = app
        self._settings = settings
        self._on_ready = on_ready
        self._listens = listens
        self._backend: Backend = app.state.sayso

    @property
    def _service(self) -> Service:
        assert self._backend.service is not None
        return self._backend.service

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn would turn an error in the lifespan into a traceback, so it is entered here.
        lifespan: Any = self._app.router.lifespan_context
        async with lifespan(self._app):
            if not self._listens:
                await super().serve([])
                return
            with _listen(self._settings.host, self._settings.port) as listener:
                await super().serve([listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        url = ""
        if sockets:
            host, port = sockets[0].getsockname()[:2]
            url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self._on_ready(url, [agent.name for agent in self._service.roster])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """The port stays open meanwhile: `/ready` says 503, and streams get their last events."""
        await self._service.drain()
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's, does not raise the signal again before the database is closed."""
        self.should_exit = True


def serve_forever(
    app: FastAPI, settings: Settings, *, on_ready: OnReady, listens: bool = True
) -> None:
    def ready(url: str, names: list[str]) -> None:
        # What exists now lives as long as the process: spare the collector from walking it.
        gc.freeze()
        on_ready(url, names)

    Server(app, settings, on_ready=ready, listens=listens).run()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise ConfigError(
            "cannot_listen",
            f"Cannot listen on {host}:{port}: {error.strerror}. Use --host or --port.",
        ) from None
