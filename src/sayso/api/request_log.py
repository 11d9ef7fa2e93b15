"""Gives each request an id, for its response and for every log line that it causes."""

import re
import time
from collections.abc import Awaitable
from typing import cast

import structlog
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sayso.domain.records import new_id
from sayso.logs import get_logger

_PLAIN_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)


class RequestLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        offered = Headers(scope=scope).get("x-request-id", "")
        request_id = offered if _PLAIN_ID.fullmatch(offered) else new_id()
        started, status = time.monotonic(), cast("int | None", None)

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            return send(message)

        with structlog.contextvars.bound_contextvars(request_id=request_id):
            try:
                await self._app(scope, receive, send_with_id)
            finally:
                is_quiet = status == 200 and scope["path"] in ("/health", "/ready")
                log = get_logger()
                (log.debug if is_quiet else log.info)(
                    "request",
                    method=scope["method"],
                    path=scope["path"],
                    status=status,
                    duration_ms=round((time.monotonic() - started) * 1000, 1),
                    **scope.get("path_params", {}),
                )
