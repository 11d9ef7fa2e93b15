"""Where errors become responses: `application/problem+json`, as in RFC 9457."""

from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ConfigDict
from starlette.exceptions import HTTPException

from sayso.domain import errors
from sayso.domain.records import Record
from sayso.domain.text import clean_text
from sayso.logs import get_logger

MEDIA_TYPE = "application/problem+json"

_STATUS_OF_KIND: dict[type[Exception], int] = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Gone: 410,
    errors.Outdated: 412,
    errors.TooLarge: 413,
    errors.InvalidInput: 422,
    errors.Overloaded: 429,
    errors.Unavailable: 503,
}
_HEADERS_OF_STATUS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
}


# The name is its key in the OpenAPI document of a host, which may have a `Problem` of its own.
class SaysoProblem(Record):
    """Some problems carry more: `pending` for what waits, `approval` for one already decided."""

    model_config = ConfigDict(extra="allow")

    title: str
    status: int
    code: str
    """Stable. Branch on this."""
    detail: str
    """The cause and the fix, for people."""


def as_told(error: Exception) -> errors.SaysoError:
    """One that is not ours is logged, and its text, which may hold anything, is withheld."""
    if isinstance(error, errors.SaysoError):
        return error
    get_logger().error("request_crashed", exc_info=error)
    return errors.SaysoError("internal_error", "The request met a fault. The log has it.")


def problem_response(error: Exception) -> Response:
    headers: dict[str, str] = {}
    facts: dict[str, Any] = {}
    if isinstance(error, RequestValidationError):
        faults = errors.describe_faults((fault["loc"], fault["msg"]) for fault in error.errors())
        status, code, detail = 422, "invalid_request", f"{faults}."
    elif isinstance(error, HTTPException):
        status, headers = error.status_code, dict(error.headers or {})
        code, detail = HTTPStatus(status).name.lower(), f"{error.detail}. See /docs for the routes."
    else:
        error = as_told(error)
        status = next((n for kind, n in _STATUS_OF_KIND.items() if isinstance(error, kind)), 500)
        code, detail, facts = error.code, error.detail, error.facts
    problem = SaysoProblem(
        title=HTTPStatus(status).phrase,
        status=status,
        code=code,
        detail=clean_text(detail),
        **facts,
    )
    headers |= _HEADERS_OF_STATUS.get(status, {})
    if "retry_after" in facts:
        headers["Retry-After"] = str(facts["retry_after"])
    return Response(problem.model_dump_json(), status, headers, media_type=MEDIA_TYPE)


async def handle_error(_: Request, error: Exception) -> Response:
    return problem_response(error)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/SaysoProblem"}}}
    return {
        status: {"description": HTTPStatus(status).phrase, "content": content}
        for status in statuses
    }
