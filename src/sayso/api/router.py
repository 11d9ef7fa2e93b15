"""All routes, behind their guard. The server and a host's application both include this."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.routing import APIRoute
from starlette.types import Lifespan

from sayso.api import (
    agents,
    approvals,
    audit,
    console,
    graphs,
    memories,
    metrics,
    probes,
    threads,
    tools,
    usage,
)
from sayso.api.guarded import PERMISSION, Backend, Caller, GuardedRoute
from sayso.api.problems import SaysoProblem, documented
from sayso.domain.errors import ConfigError, InvalidInput, Unauthenticated
from sayso.domain.users import SERVER, User

_COPIED = (
    "methods",
    "name",
    "response_model",
    "status_code",
    "tags",
    "description",
    "response_class",
    "openapi_extra",
    "include_in_schema",
)


OPERATORS_ROUTES = (probes.router, metrics.router)
NATIVE_ROUTES = (
    *OPERATORS_ROUTES,
    *(module.router for module in (threads, approvals, audit, usage, agents, tools, graphs)),
    memories.router,
    console.router,
)


def build_router(
    groups: Sequence[APIRouter],
    user: Callable[..., Any] | None = None,
    *,
    backend: Backend | None = None,
    lifespan: Lifespan[FastAPI] | None = None,
) -> APIRouter:
    """`user` is a FastAPI dependency that takes the place of our own authentication.

    A `backend` and its `lifespan` are for a host's application.
    """
    bound = type("Route", (GuardedRoute,), {"backend": backend})
    router = APIRouter(route_class=bound, lifespan=lifespan)
    for group in groups:
        for route in group.routes:
            assert isinstance(route, APIRoute)
            is_public = (route.openapi_extra or {}).get(PERMISSION) == "public"
            refusals = documented(503) if is_public else documented(401, 403, 413, 422, 429, 503)
            router.add_api_route(
                route.path,
                route.endpoint,
                operation_id=None if backend else route.name,  # a host has names of its own
                # The `model` puts the problem's schema into the document of any app.
                responses=refusals
                | route.responses
                | {500: {"model": SaysoProblem} | documented(500)[500]},
                dependencies=[Depends(_identify_by(user))] if user and not is_public else None,
                **{name: getattr(route, name) for name in _COPIED},
            )
    return router


def _identify_by(user: Callable[..., Any]) -> Callable[..., Any]:
    async def identify(caller: Caller, found: Annotated[object, Depends(user)]) -> None:
        if found is None:
            raise Unauthenticated("unauthenticated", "Sign in first.")
        if not isinstance(found, User):
            raise ConfigError(
                "invalid_user",
                f"The `user` dependency must return a sayso.User, not {type(found).__name__}.",
            )
        if found.id == SERVER.id:  # the audit could not tell it from the server
            raise ConfigError("invalid_user", f"The id {SERVER.id} is Sayso's own. Use another.")
        caller.identify(found)
        await _require_json(caller)

    return identify


async def _require_json(caller: Caller) -> None:
    """A browser sends other types across sites without asking, and the host's cookie with them."""
    declared = caller.headers.get("content-type", "").partition(";")[0].strip().lower()
    is_json = declared == "application/json" or re.fullmatch(r"application/.+\+json", declared)
    if not is_json and (declared or await caller.body()):
        raise InvalidInput("invalid_request", "Send `Content-Type: application/json`.")
