"""Text and JSON that every database, provider and client can carry."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, cast

from pydantic_core import to_json

from sayso.domain.errors import InvalidInput, TooLarge

JsonObject = dict[str, Any]

_STORABLE_INTEGERS = range(-(2**63), 2**64)
# Underscores inside a word mean nothing, and most names have some.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&]|\b_|_\b")


def clean_text(text: str) -> str:
    """Replace NUL and lone surrogates, and join surrogates that arrived as a split pair."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON-like value with every string changed, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [map_strings(item, change) for item in cast("list[Any]", value)]
    if isinstance(value, dict):
        pairs = cast("dict[Any, Any]", value).items()
        return {map_strings(key, change): map_strings(item, change) for key, item in pairs}
    return value


def without_none(fields: Mapping[str, Any]) -> JsonObject:
    return {name: value for name, value in fields.items() if value is not None}


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return text


def parse_json(source: str | bytes, *, max_depth: int, repair_text: bool = False) -> Any:
    """Parse JSON that has one meaning only, and that can be stored as it is.

    Text that `clean_text` would change is refused, or with `repair_text` changed.
    """
    try:
        value = json.loads(source, object_pairs_hook=_object_without_repeats)
    except RecursionError:
        raise _too_deep(max_depth) from None
    except ValueError as error:
        raise InvalidInput("invalid_json", f"Not valid JSON: {error}.") from None
    if _has_only_clean_text(value, max_depth):
        return value
    if repair_text:
        return map_strings(value, clean_text)
    raise InvalidInput("invalid_text", "A string holds a NUL or a lone surrogate. Remove it.")


def require_few_values(source: str | bytes, limit: int) -> None:
    """Before JSON is parsed: `{}` takes 3 bytes to send, and about 80 to hold."""
    if len(source) <= limit:
        return
    if isinstance(source, bytes):
        source = source.decode(json.detect_encoding(source), "replace")
    if sum(map(source.count, ",[{")) < limit:
        return
    # A value has at most four quotes, with its key, so what is left unsplit is past the limit.
    pieces = source.replace("\\\\", "").replace('\\"', "").split('"', 4 * limit)
    bare = '"'.join(pieces[::2])
    if sum(map(bare.count, ",[{")) - bare.count("[]") - bare.count("{}") >= limit:
        raise TooLarge(
            "too_many_values",
            f"JSON may hold {limit} values in all. Send fewer, or raise SAYSO_MAX_JSON_VALUES.",
        )


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("an object has the same key twice")
    return members


def _has_only_clean_text(value: Any, max_depth: int) -> bool:
    """Walks one level at a time, raising for too many levels or an unstorable number."""
    clean, level, depth = True, [value], 0
    while level:
        depth += 1
        below: list[Any] = []
        for item in level:
            kind: Any = item.__class__
            if kind is str:
                clean = clean and clean_text(item) == item
            elif kind is dict or kind is list:
                if depth > max_depth:
                    raise _too_deep(max_depth)
                below += item
                if kind is dict:
                    below += item.values()
            elif (kind is int and item not in _STORABLE_INTEGERS) or (
                kind is float and not math.isfinite(item)
            ):
                raise InvalidInput("invalid_json", "A number is not finite or exceeds 64 bits.")
        level = below
    return clean


def _too_deep(max_depth: int) -> InvalidInput:
    return InvalidInput("json_too_deep", f"JSON may nest {max_depth} levels deep. Flatten it.")


def markdown_table(head: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    """Whatever a cell holds stays text, and stays in its cell."""

    def line(cells: Iterable[object]) -> str:
        escaped = (_MARKUP.sub(r"\\\g<0>", " ".join(str(cell).split())) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    titles = list(head)
    return "\n".join([line(titles), "|---" * len(titles) + "|", *map(line, rows)])


def any_as_json(value: Any) -> bytes:
    """What JSON cannot carry is shown by the name of its type."""
    encode = partial(to_json, fallback=_type_name, bytes_mode="base64", inf_nan_mode="null")
    with suppress(ValueError):
        return encode(value)
    try:
        return encode(map_strings(value, clean_text))
    except (ValueError, RecursionError):
        return to_json(_type_name(value))


def _type_name(value: object) -> str:
    return f"<{type(value).__name__}>"
