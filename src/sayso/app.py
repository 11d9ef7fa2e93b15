"""Picks the implementations, and owns their lifetimes."""

from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI
from langchain_core.language_models import BaseChatModel
from starlette.types import StatelessLifespan

from sayso.agent.agent import Agent
from sayso.agent.voice import Load
from sayso.api.application import build_application
from sayso.api.auth import load_authenticator
from sayso.api.guarded import Backend
from sayso.api.rate_limit import RateLimit
from sayso.api.router import NATIVE_ROUTES, OPERATORS_ROUTES, build_router
from sayso.catalog.opening import open_catalog
from sayso.domain.users import ADMIN, User
from sayso.graphs.compiled import CompiledGraph
from sayso.graphs.library import by_name
from sayso.graphs.nodes.host import Choose
from sayso.graphs.nodes.workflow import Workflow
from sayso.graphs.source import Source, read_file
from sayso.logs import get_logger
from sayso.models.loader import ModelLoader
from sayso.presets.graph_builder import ON_REQUEST
from sayso.protocols import mounting
from sayso.runs.guest.source import GraphSource, Guest
from sayso.runs.service import Duties, Service, running_service
from sayso.runs.serving.assembler import Assembler
from sayso.runs.serving.roster import Roster
from sayso.runs.serving.user_stores import UserStores
from sayso.settings import Settings, load_settings
from sayso.store.storage import Storage, open_storage
from sayso.tools.decorator import ToolSource, tool
from sayso.tools.sandbox import Sandbox

ALL_ROUTES = (*NATIVE_ROUTES, mounting.router)

Servable = Agent | Workflow | CompiledGraph | Source | Path | Guest | GraphSource


@dataclass(frozen=True, kw_only=True)
class Offer:
    """What the host offers to definitions, beside the tools of its agents."""

    tools: Iterable[ToolSource] = ()
    functions: Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]] = ()
    model: BaseChatModel | None = None
    """Used where no model is named or set."""
    choose: Choose | None = None
    absent_tools: Iterable[str] = ()
    """Those of agents that are not loaded here, which policies may name all the same."""
    adapt_models: Callable[[Load], Load] | None = None
    """Stands between every agent and its models, to record or replay them."""


def create_app(
    *agents: Servable,
    settings: Settings | None = None,
    tools: Iterable[ToolSource] = (),
    functions: Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]] = (),
    model: BaseChatModel | None = None,
) -> FastAPI:
    """The server, for any ASGI runner. Without `settings`, they are loaded as by `sayso serve`."""
    settings = settings or load_settings()
    offer = Offer(tools=list(tools), functions=by_name(functions), model=model)
    return _application(agents, settings, offer, _servers_router())


def create_worker(
    *agents: Servable, settings: Settings, tools: Iterable[ToolSource] = (), listens: bool
) -> FastAPI:
    """It executes runs. If it `listens`, it answers operators and nobody else."""
    settings = settings.model_copy(update={"worker": True})
    router = build_router(OPERATORS_ROUTES if listens else ())
    return _application(agents, settings, Offer(tools=tools), router)


def create_router(
    *agents: Servable,
    user: Callable[..., Any] | None = None,
    settings: Settings | None = None,
    tools: Iterable[ToolSource] = (),
    functions: Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]] = (),
) -> APIRouter:
    """The same routes, to include in your own app. They start and stop with it.

    `user` is a FastAPI dependency that returns a `User`. Without it, Sayso's own tokens apply.
    """
    offer = Offer(tools=list(tools), functions=by_name(functions))
    backend, lifespan = _backend(agents, settings or load_settings(), offer, authenticates=not user)
    return build_router(ALL_ROUTES, user, backend=backend, lifespan=lifespan)


@asynccontextmanager
async def open_in_process(
    *agents: Servable, settings: Settings, offer: Offer, duties: Duties
) -> AsyncGenerator[tuple[FastAPI, Service]]:
    """The routes for a command in this process, whose user is the admin. Never serve them."""
    backend, lifespan = _backend(agents, settings, offer, authenticates=False, duties=duties)
    app = FastAPI(openapi_url=None, routes=_admins_router().routes)
    app.state.sayso = backend
    async with lifespan(app):
        assert backend.service is not None
        yield app, backend.service


@cache
def _servers_router() -> APIRouter:
    """Building it is a third of the start of each server in a user's tests."""
    return build_router(ALL_ROUTES)


@cache
def _admins_router() -> APIRouter:
    async def admin() -> User:
        return ADMIN

    return build_router(ALL_ROUTES, admin)


def _application(
    agents: Sequence[Servable], settings: Settings, offer: Offer, router: APIRouter
) -> FastAPI:
    backend, lifespan = _backend(agents, settings, offer, authenticates=bool(router.routes))
    app = build_application(router, lifespan, settings)
    app.state.sayso = backend
    return app


def _backend(
    agents: Sequence[Servable],
    settings: Settings,
    offer: Offer,
    *,
    authenticates: bool,
    duties: Duties = "all",
) -> tuple[Backend, StatelessLifespan[FastAPI]]:
    backend = Backend(RateLimit(settings.rate_limit))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncGenerator[None]:
        if backend.service:  # the router is included twice
            yield
            return
        async with open_service(
            *agents, settings=settings, offer=offer, serves_deployed=True, duties=duties
        ) as service:
            if authenticates:
                backend.auth = await load_authenticator(settings, service.database)
            backend.service = service
            try:
                yield
            finally:
                backend.service = None

    return backend, lifespan


@asynccontextmanager
async def open_service(
    *agents: Servable,
    settings: Settings,
    offer: Offer | None = None,
    serves_deployed: bool = False,
    duties: Duties = "all",
) -> AsyncGenerator[Service]:
    """The run service alone, for callers in this process."""
    async with (
        open_roster(*agents, settings=settings, offer=offer, serves_deployed=serves_deployed) as (
            roster,
            storage,
        ),
        running_service(settings, storage, roster, duties=duties) as service,
    ):
        get_logger().info(
            "started",
            agents=[agent.name for agent in roster],
            send_mode=settings.send_mode,
            database=settings.database_name,
            worker=settings.worker,
        )
        yield service


@asynccontextmanager
async def open_roster(
    *agents: Servable, settings: Settings, offer: Offer | None = None, serves_deployed: bool = False
) -> AsyncGenerator[tuple[Roster, Storage]]:
    """Everything but the worker, so nothing runs."""
    offer = offer or Offer()
    sources = [_as_source(agent) for agent in agents]
    tools = [*map(tool, offer.tools), *(each for source in sources for each in source.tools)]
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        models = await enter(aclosing(ModelLoader(settings, offer.model)))
        catalog = await enter(
            open_catalog(settings, tools=tools, functions=by_name(offer.functions))
        )
        storage = await enter(open_storage(settings))
        assembler = Assembler(
            settings=settings,
            catalog=catalog,
            load_model=offer.adapt_models(models.load) if offer.adapt_models else models.load,
            sandbox=await enter(aclosing(Sandbox(settings))),
            checkpointer=storage.checkpointer,
            database=storage.database,
            choose=offer.choose,
            stores=UserStores(settings, storage.database),
            exits=stack,
        )
        roster = Roster(assembler, storage.database, serves_deployed=serves_deployed)
        for source in sources:
            await roster.add(source)
        roster.offer([ON_REQUEST] if serves_deployed and settings.graph_builder else [])
        served = (name for agent in roster for name in agent.tool_names)
        catalog.check_policies([*served, *offer.absent_tools])
        yield roster, storage


def _as_source(agent: Servable) -> Agent | Workflow | Source | Guest:
    if isinstance(agent, Path):
        return read_file(agent)
    if isinstance(agent, CompiledGraph):
        return agent.source
    return agent if isinstance(agent, Agent | Workflow | Source | Guest) else Guest(agent)
