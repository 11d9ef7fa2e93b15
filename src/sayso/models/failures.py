"""Provider errors, as a client may see them."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, cast

from langchain_core.exceptions import (
    ContextOverflowError,
    IncompleteStreamError,
    ModelAPIError,
    ModelAuthenticationError,
    ModelNotFoundError,
    ModelPermissionDeniedError,
    ModelRateLimitError,
)

from sayso.domain.errors import RunFailed
from sayso.domain.text import clean_text, redact

_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_LOOKS_SECRET = re.compile(
    r"\b(?:sk|xai|gsk)[-_][\w*-]{8,}|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)|(?<=key=)[^\s&'\"]+"
)
TOO_LONG = "context_too_long"
TOO_MANY_TOOLS = "too_many_tools"

_SAYS_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) is too long|maximum prompt length"
    r"|input token count.*exceeds|request_too_large",
    re.IGNORECASE,
)
_SAYS_TOO_MANY_TOOLS = re.compile(
    r"\btools\W+(array too long|maximum number of items)|too many tools|maximum tools limit"
    r"|number of tools exceeds|(at most|more than) \d+ (tools|function declarations)",
    re.IGNORECASE,
)
_STATES_WINDOW = re.compile(
    r"(?:maximum (?:context|prompt) length is|tokens >|tokens allowed \() ?(\d{3,9})\b",
    re.IGNORECASE,
)
_REFUSED_KEY = ("provider_auth", "The provider refused the credentials. Check the API key")
_BY_STATUS = {
    401: _REFUSED_KEY,
    403: _REFUSED_KEY,
    404: ("model_not_found", "The provider has no such model. Check its name and the base URL"),
    429: ("provider_rate_limited", "The provider is limiting requests. Retry the thread later"),
}
# Google's errors have no status of their own.
_STATUS_OF_KIND = {
    ModelAuthenticationError: 401,
    ModelPermissionDeniedError: 403,
    ModelNotFoundError: 404,
    ModelRateLimitError: 429,
}


class BrokenStream(Exception):
    """The provider accepted the request, then failed. The SDKs do not retry that."""


def broke_in_stream(error: Exception) -> bool:
    """As against a request that failed, which the SDK has tried again already."""
    if isinstance(error, BrokenStream | IncompleteStreamError):
        return True
    # An error event comes in a response of 200. Anthropic's SDK gives that status, OpenAI's none.
    is_openais = isinstance(error, ModelAPIError) and type(error).__name__.startswith("OpenAI")
    return _status_of(error) == 200 or (is_openais and not _status_of(error))


def _status_of(error: Exception) -> int:
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    with suppress(AttributeError, KeyError, TypeError):  # Bedrock's
        status = cast("Any", error).response["ResponseMetadata"]["HTTPStatusCode"]
    if isinstance(status, int):
        return status
    return next((each for kind, each in _STATUS_OF_KIND.items() if isinstance(error, kind)), 0)


def provider_failure(error: Exception, *, secrets: Iterable[str] = (), tools: int = 0) -> RunFailed:
    status = _status_of(error)
    code, advice = _BY_STATUS.get(status, ("provider_error", "The model call failed"))
    said = str(error)[:2000]
    is_too_long = isinstance(error, ContextOverflowError) or _SAYS_TOO_LONG.search(said)
    if is_too_long and code == "provider_error":
        code, advice = TOO_LONG, "The request is too long for the model"
    elif code == "provider_error" and _SAYS_TOO_MANY_TOOLS.search(said):
        code = TOO_MANY_TOOLS
        advice = (
            f"The provider does not take {tools} tools in one request. Give the agent fewer, "
            "or set tool_search=True, which shows the model only those that it looks for"
        )
    # A refusal often quotes part of the key.
    cause = f"HTTP {status}" if code == "provider_auth" else describe(error, secrets=secrets)
    return RunFailed(code, f"{advice} ({cause}).")


def is_bad_request(error: Exception, failure: RunFailed) -> bool:
    """The provider found fault with the request, and not with its size."""
    return failure.code == "provider_error" and _status_of(error) in (400, 422)


def is_providers(failure: RunFailed) -> bool:
    """As against a limit of ours, which another try or another model would meet too."""
    code = failure.code
    return code.startswith("provider_") or code in (TOO_LONG, TOO_MANY_TOOLS, "model_not_found")


def stated_window(refusal: RunFailed) -> int | None:
    found = _STATES_WINDOW.search(refusal.detail)
    return int(found[1]) if found else None


def describe(error: BaseException, *, secrets: Iterable[str] = ()) -> str:
    text = str(error) or type(error).__name__
    if type(error).__name__.endswith("ConnectionError") and error.__cause__:
        text = f"{text} {error.__cause__}"
    from_environment = (
        value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)
    )
    # A placeholder such as "x" is no secret, and would garble the message.
    known = [secret for secret in (*secrets, *from_environment) if len(secret) >= 6]
    return clean_text(_LOOKS_SECRET.sub("[secret]", redact(text, known)[:1000]))
