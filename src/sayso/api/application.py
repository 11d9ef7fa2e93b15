"""The server as an application of its own."""

import re
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException
from starlette.types import Lifespan

from sayso.api.problems import handle_error
from sayso.api.reference import reference
from sayso.api.request_log import RequestLog
from sayso.domain.errors import ConfigError
from sayso.settings import Settings

_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[a-z0-9._:\[\]-]+")
_EXPOSED_HEADERS = (
    "Content-Location",
    "ETag",
    "Location",
    "Preference-Applied",
    "Retry-After",
    "X-Pagination-Next",
    "X-Request-ID",
)
_SECURITY_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "api_key": {"type": "apiKey", "in": "header", "name": "x-api-key"},
}


class Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds what no route's signature shows: who needs a token."""
        document = super().openapi()
        document["components"]["securitySchemes"] = _SECURITY_SCHEMES
        for path in document["paths"].values():
            for operation in path.values():
                if "401" in operation["responses"]:
                    operation["security"] = [{name: []} for name in _SECURITY_SCHEMES]
        return document


def build_application(
    router: APIRouter, lifespan: Lifespan[FastAPI], settings: Settings
) -> FastAPI:
    app = Application(
        title="Sayso",
        summary="Nothing happens without a person's say-so, and nothing happens twice.",
        version=version("sayso"),
        # Including the router would have FastAPI build every route again, at the first request.
        routes=router.routes,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        exception_handlers={HTTPException: handle_error},
        telemetry={"operation_spans": False, "exclude": _is_noise},
    )
    app.add_route("/docs", reference, include_in_schema=False)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[_as_origin(each) for each in settings.cors_origins],
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=_EXPOSED_HEADERS,
        )
    app.add_middleware(RequestLog)
    return app


def _as_origin(text: str) -> str:
    """As a browser sends it. Any other spelling would never match, and nobody would be told."""
    origin = text.lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        raise ConfigError(
            "invalid_origin",
            f"SAYSO_CORS_ORIGINS: {text!r} is not an origin. Write it like https://app.example.com.",
        )
    return origin


def _is_noise(request: Mapping[str, Any]) -> bool:
    """Probes and the console's files would bury the traces of runs."""
    path = request["path"].removeprefix(request.get("root_path", ""))
    return path in ("/health", "/ready", "/metrics") or path.startswith("/console")
