"""JSON as editors save it."""

import json
import re
from typing import Any

from sayso.domain.errors import InvalidInput, TooLarge
from sayso.domain.text import parse_json, require_few_values
from sayso.graphs.diagnostics import Report
from sayso.settings import Settings

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENTS = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMAS = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])", re.DOTALL)


def looks_like_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "[", "//", "/*"))


def read_json(text: str, report: Report, settings: Settings) -> Any:
    """Comments and trailing commas become spaces, which keeps lines and columns true."""
    for pattern in (_COMMENTS, _TRAILING_COMMAS):
        text = pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
    try:
        require_few_values(text, settings.max_json_values)
        return parse_json(text, max_depth=settings.max_json_depth)
    except (InvalidInput, TooLarge) as error:
        cause = error.__context__
        at = (cause.lineno, cause.colno) if isinstance(cause, json.JSONDecodeError) else None
        report.add(error.code, error.detail, at=at)
        return None
