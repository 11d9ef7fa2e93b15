"""One error root. A subclass is a kind that each transport maps once; `code` is the cause."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `sayso --help` needs the errors, and not pydantic
    from pydantic import ValidationError

MOST_FAULTS_READ = 10_000
"""pydantic gives them only all at once, at about a kilobyte each."""


class SaysoError(Exception):
    """`code` is stable, `detail` names the fix, and `facts` are extra fields for programs."""

    def __init__(self, code: str, detail: str, **facts: Any) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.facts = facts


class ConfigError(SaysoError):
    """A setting, tool or agent that must stop the start."""


class InvalidInput(SaysoError):
    """A request or tool call that cannot be read or does not fit its schema."""


class TooLarge(SaysoError):
    """Input past a size limit."""


class Unauthenticated(SaysoError):
    """No valid credentials."""


class Forbidden(SaysoError):
    """Known credentials, without the right."""


class NotFound(SaysoError):
    """No such thing, or none that this user may see."""


class Gone(SaysoError):
    """Something that existed and is no longer kept."""


class Conflict(SaysoError):
    """A request that the present state does not allow."""


class Outdated(SaysoError):
    """A change that was made against a version which is no longer the latest."""


class Overloaded(SaysoError):
    """Too much work is waiting."""


class Unavailable(SaysoError):
    """This process cannot go on for now. A run that meets this is suspended, not failed."""


class RunFailed(SaysoError):
    """Ends a run with an `error` event. The thread stays usable."""


class NotPerformed(Exception):
    """Raised by an effect that is certain that nothing happened.

    It makes the call `failed`. Any other exception makes it `unknown`.
    """


def did_you_mean(word: str, choices: Iterable[str], *, cutoff: float = 0.6) -> str:
    """A sentence to append to an error, or nothing when no choice is close."""
    close = get_close_matches(word[:200], list(choices), n=1, cutoff=cutoff)
    return f" Did you mean {close[0]!r}?" if close else ""


def describe_faults(faults: Iterable[tuple[Iterable[object], str]]) -> str:
    """One line from (path, message) pairs, short enough to show to a person or a model."""
    lines = [f"{'.'.join(map(str, path))}: {text}".removeprefix(": ") for path, text in faults]
    shown = "; ".join(line[:300] for line in lines[:10])
    return shown if len(lines) <= 10 else f"{shown}; and {len(lines) - 10} more"


def describe_validation(error: "ValidationError") -> str:
    """Leaves out the offending values, which may be secrets."""
    if (count := error.error_count()) > MOST_FAULTS_READ:
        return f"{count} values do not fit the schema. Try a few of them, to be told why"
    return describe_faults((fault["loc"], fault["msg"]) for fault in error.errors())
