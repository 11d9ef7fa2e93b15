"""Each protocol stands behind one guarded route, and is imported at its first request.

Its package gives `routers`: plain FastAPI routers, whose paths leave out the protocol's prefix.
"""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from sayso.api.guarded import Caller, needs
from sayso.domain.errors import NotFound

PROTOCOLS = ("langgraph", "agui", "a2a", "mcp")
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
_BASE_PATH = "sayso_base_path"

router = APIRouter(include_in_schema=False)


class _Endpoint(NamedTuple):
    route: APIRoute
    handle: Callable[[Request], Awaitable[Response]]


def base_url(caller: Caller) -> str:
    """Where Sayso's own routes are, as its clients reach them."""
    public = caller.service.settings.public_url
    return (public or str(caller.url.replace(path=caller.scope[_BASE_PATH], query=""))).rstrip("/")


@router.get("/langgraph/ok", openapi_extra=needs("public"))
async def langgraph_ok() -> dict[str, bool]:
    return {"ok": True}


def _load(name: str) -> list[_Endpoint]:
    routers: list[APIRouter] = import_module(f"sayso.protocols.{name}").routers
    routes = (route for each in routers for route in each.routes if isinstance(route, APIRoute))
    return [_Endpoint(route, route.get_route_handler()) for route in routes]


def _dispatcher(name: str) -> Callable[[Caller], Awaitable[Response]]:
    async def dispatch(caller: Caller) -> Response:
        loaded, rest = caller.backend.protocols, caller.path_params.get("rest")
        if name not in loaded:
            loaded[name] = await asyncio.to_thread(_load, name)
        path = f"/{(rest or '').removesuffix('/')}"
        own = f"/{name}" if rest is None else f"/{name}/{rest}"
        caller.scope[_BASE_PATH] = caller.scope["path"].removesuffix(own)
        endpoints: list[_Endpoint] = loaded[name]
        for route, handle in endpoints:
            if caller.method in (route.methods or ()) and (found := route.path_regex.match(path)):
                caller.scope["path_params"] = found.groupdict()
                caller.require_few_faults(route)
                return await handle(caller)
        raise NotFound(
            "unsupported",
            f"Sayso does not serve {caller.method} /{name}{path[:200]}. "
            "The manual's pages on the protocols list what it does.",
        )

    return dispatch


for _name in PROTOCOLS:
    router.add_api_route(
        "/mcp" if _name == "mcp" else f"/{_name}/{{rest:path}}",
        _dispatcher(_name),
        methods=_METHODS,
        name=_name,
        openapi_extra=needs("user"),
    )
