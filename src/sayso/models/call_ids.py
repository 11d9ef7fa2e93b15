"""Ids of tool calls that one model wrote, as another will take them."""

import hashlib
import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from sayso.models.reply import content_without_calls

# The length is OpenAI's limit, and the characters are those that Anthropic takes.
_PORTABLE = re.compile(r"[A-Za-z0-9_-]{1,40}")


def with_portable_ids(messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
    """The same object if no id has to change. An id always becomes the same one, for caching."""
    changed = list(map(_with_portable_ids, messages))
    is_same = all(new is old for new, old in zip(changed, messages, strict=True))
    return messages if is_same else changed


def _with_portable_ids(message: BaseMessage) -> BaseMessage:
    if isinstance(message, ToolMessage) and not _PORTABLE.fullmatch(message.tool_call_id):
        return message.model_copy(update={"tool_call_id": _digest(message.tool_call_id)})
    if not isinstance(message, AIMessage):
        return message
    odd = {call["id"] for call in message.tool_calls if not _PORTABLE.fullmatch(call["id"] or "")}
    if not odd:
        return message
    calls = [
        {**call, "id": _digest(call["id"] or "")} if call["id"] in odd else call
        for call in message.tool_calls
    ]
    content = content_without_calls(message, odd)
    return message.model_copy(update={"tool_calls": calls, "content": content})


def _digest(call_id: str) -> str:
    return f"call_{hashlib.sha256(call_id.encode()).hexdigest()[:24]}"
