"""Before any handler: authenticate, check the permission, then read a bounded body."""

import time
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, ClassVar, Literal, cast

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect

from sayso.api.auth import Authenticator
from sayso.api.problems import problem_response
from sayso.api.rate_limit import RateLimit
from sayso.domain.errors import (
    MOST_FAULTS_READ,
    ConfigError,
    Forbidden,
    InvalidInput,
    SaysoError,
    TooLarge,
    Unavailable,
    describe_validation,
)
from sayso.domain.text import parse_json, require_few_values
from sayso.domain.users import User
from sayso.runs.service import Service

Permission = Literal["public", "user", "owner", "approval", "auditor", "monitor", "admin"]
"""The service enforces `owner`, `approval`, `auditor` and `monitor`, for every transport alike."""

PERMISSION = "x-permission"
HOSTS_LOGIN_SECONDS = 300
LONG_BODY_BYTES = 64 * 1024


def needs(permission: Permission) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    return {PERMISSION: permission}


class Backend:
    """What one router's routes call. It is filled in for as long as its lifespan runs."""

    def __init__(self, rate_limit: RateLimit) -> None:
        self.rate_limit = rate_limit
        self.service: Service | None = None
        self.auth: Authenticator | None = None
        """None where the host's own dependency says who calls."""
        self.protocols: dict[str, Any] = {}
        """The routes of those that have been used, by name."""


class Caller(Request):
    """A request whose sender is known, and whose body has been read and parsed."""

    backend: Backend
    permission: Permission
    service: Service
    sender: User
    _content = b""
    _parsed: Any = None

    async def admit(self) -> None:
        if self.backend.service is None:
            raise Unavailable("not_started", "Sayso has not started: the app's lifespan must run.")
        self.service = self.backend.service
        if self.permission == "public":
            return
        if self.backend.auth:
            # For `curl -d`. Never with a host's login: another site's form could use its cookie.
            MutableHeaders(scope=self.scope)["content-type"] = "application/json"
            self.identify(await self.backend.auth.authenticate(self.headers))
        if b"%00" in self.scope["query_string"] or "\0" in self.scope["path"]:
            raise InvalidInput("invalid_text", "The address holds a NUL. Remove it.")
        self._content = await self._read_at_most(self.service.settings.max_body_bytes)
        if self._content:
            require_few_values(self._content, self.service.settings.max_json_values)
            self._parsed = parse_json(self._content, max_depth=self.service.settings.max_json_depth)

    def identify(self, user: User) -> None:
        self.backend.rate_limit.spend(user)
        if self.permission == "admin":
            user.require_admin("use this route")
        if user.is_scraper and self.permission != "monitor":
            raise Forbidden("metrics_only", "The role `monitor` alone reads only /metrics.")
        self.sender, self._identified_at = user, time.monotonic()

    async def is_still_signed_in(self) -> bool:
        """For a stream without an end. A host's login can be asked again only by a new request."""
        if auth := self.backend.auth:
            return await auth.authenticate(self.headers) == self.sender
        return time.monotonic() - self._identified_at < HOSTS_LOGIN_SECONDS

    def require_few_faults(self, route: APIRoute) -> None:
        """FastAPI spells out every fault of a body, and a long one may have very many."""
        if route.body_field and len(self._content) > LONG_BODY_BYTES:
            field = route.body_field.field_info
            expected: Any = cast("Any", Annotated)[field.annotation, None, *field.metadata]
            try:
                TypeAdapter(expected).validate_python(self._parsed)
            except ValidationError as error:
                if error.error_count() > MOST_FAULTS_READ:
                    detail = f"{describe_validation(error)}."
                    raise InvalidInput("invalid_request", detail) from None

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return self._parsed

    async def _read_at_most(self, limit: int) -> bytes:
        too_large = int(self.headers.get("content-length", 0)) > limit
        content = bytearray()
        if not too_large:
            async for chunk in self.stream():
                content += chunk
                if too_large := len(content) > limit:
                    break
        if too_large:
            raise TooLarge(
                "body_too_large", f"Send at most {limit} bytes, or raise SAYSO_MAX_BODY_BYTES."
            )
        return bytes(content)


class GuardedRoute(APIRoute):
    backend: ClassVar[Backend | None] = None
    """Only in a host's application. Ours hold their own, and so can share their routes."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        permission = (self.openapi_extra or {}).get(PERMISSION)
        if permission is None:
            raise ConfigError("no_permission", f"The route {self.path} declares no permission.")

        async def guarded(request: Request) -> Response:
            caller = Caller(request.scope, request.receive)
            caller.backend = self.backend or request.app.state.sayso
            caller.permission = permission
            try:
                await caller.admit()
                caller.require_few_faults(self)
                return await handle(caller)
            except ClientDisconnect:
                return Response(status_code=400)
            except (SaysoError, RequestValidationError) as error:
                return problem_response(error)
            except Exception as error:
                # What the host's own login raises is for the host's own handlers.
                if caller.backend.auth is None and not hasattr(caller, "sender"):
                    raise
                return problem_response(error)

        return guarded
