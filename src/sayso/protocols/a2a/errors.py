"""Where our errors become A2A's."""

from a2a.utils import errors as a2a
from a2a.utils.error_handlers import build_error_details

from sayso.api.problems import as_told
from sayso.domain import errors
from sayso.domain.text import JsonObject

_BY_CODE: dict[str, type[a2a.A2AError]] = {
    "errand_not_found": a2a.TaskNotFoundError,
    "already_ended": a2a.TaskNotCancelableError,
    "other_agent": a2a.InvalidParamsError,
}
_BY_KIND: dict[type[Exception], type[a2a.A2AError]] = {
    errors.InvalidInput: a2a.InvalidParamsError,
    errors.TooLarge: a2a.InvalidParamsError,
    errors.NotFound: a2a.InvalidParamsError,
    errors.Conflict: a2a.UnsupportedOperationError,
    errors.Forbidden: a2a.UnsupportedOperationError,
}
_IN_ITS_WORDS = {
    "errand_not_found": "No such task. ListTasks lists yours.",
    "thread_not_found": "No such context. Leave out contextId to begin one.",
    "idempotency_key_reused": "That messageId came with another message. Use a new id for each.",
}


def error_of(error: Exception) -> JsonObject:
    """The `error` of a JSON-RPC response."""
    theirs = _translated(error)
    return {
        "code": a2a.JSON_RPC_ERROR_CODE_MAP[type(theirs)],
        "message": theirs.message,
        "data": build_error_details(theirs),
    }


def _translated(error: Exception) -> a2a.A2AError:
    if isinstance(error, a2a.A2AError):
        return error
    error = as_told(error)
    kinds = (theirs for ours, theirs in _BY_KIND.items() if isinstance(error, ours))
    kind = _BY_CODE.get(error.code) or next(kinds, a2a.InternalError)
    return kind(_IN_ITS_WORDS.get(error.code, error.detail), {"code": error.code})
