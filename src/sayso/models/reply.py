"""Makes a model's reply fit to store, to act on, and to send back to any provider."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall

from sayso.domain.errors import InvalidInput
from sayso.domain.events import DoneReason
from sayso.domain.records import new_id
from sayso.domain.text import JsonObject, clean_text, map_strings, parse_json
from sayso.models.content import text_of
from sayso.models.failures import BrokenStream, provider_failure

_LEGAL_ID = re.compile(r"[\w.:|=+/-]{1,256}", re.ASCII)
_ILLEGAL_IN_NAME = re.compile(r"[^A-Za-z0-9_-]")
_REASON_KEYS = ("finish_reason", "stop_reason", "stopReason", "normalized_finish_reason")
_LENGTH_REASONS = {
    "length",
    "max_tokens",
    "model_context_window_exceeded",
    # Anthropic has stopped short of the end, and would go on if asked.
    "pause_turn",
    "server_timeout",
    "compaction",
}
_FAILED_REASONS = {
    "error",
    "schema_enforcement_failed",  # Anthropic: its calls must not run
    "insufficient_system_resource",  # DeepSeek
    *("unexpected_tool_call", "too_many_tool_calls", "missing_thought_signature"),  # Gemini
}
_FILTER_REASONS = {
    "content_filter",
    "content_filtered",
    "refusal",
    "safety",
    "guardrail_intervened",
    "model_armor",
}
_CALL_BLOCKS = ("tool_use", "function_call", "tool_call", "tool_call_chunk", "invalid_tool_call")


class Reply(NamedTuple):
    message: AIMessage
    unreadable: dict[str, str]
    """Why a call cannot be used, by its id. In the message such a call has no arguments."""
    ending: DoneReason

    @property
    def is_empty(self) -> bool:
        return not (self.message.tool_calls or text_of(self.message).strip())


class _RawCall(NamedTuple):
    id: str | None
    name: str | None
    arguments: str | None


def read_reply(
    raw: AIMessage, *, message_id: str, history: Sequence[BaseMessage], max_depth: int
) -> Reply:
    metadata = raw.response_metadata
    ending = _ending(metadata)
    raw_calls = calls_as_written(raw)
    taken = _ids_in(history) if raw_calls else set[str | None]()

    calls: list[ToolCall] = []
    unreadable: dict[str, str] = {}
    rewritten: set[str | None] = set()
    for call in raw_calls:
        is_usable = call.id and call.id not in taken and _LEGAL_ID.fullmatch(call.id)
        call_id = call.id if call.id and is_usable else f"call_{new_id().replace('-', '')}"
        taken.add(call_id)
        name = _ILLEGAL_IN_NAME.sub("_", call.name or "")[:64] or "unnamed"
        try:
            if name != call.name:
                raise InvalidInput("unknown_tool", f"There is no tool named {call.name!r:.100}.")
            args = _arguments(
                call, max_depth, may_be_cut=ending != "complete" and call is raw_calls[-1]
            )
        except InvalidInput as error:
            args, unreadable[call_id] = {}, clean_text(error.detail)
        if call_id != call.id or call_id in unreadable:
            rewritten.add(call.id)
        calls.append(ToolCall(id=call_id, name=name, args=args, type="tool_call"))

    extras = {key: value for key, value in raw.additional_kwargs.items() if key != "tool_calls"}
    try:
        message = AIMessage(
            id=message_id,
            content=map_strings(content_without_calls(raw, rewritten), clean_text),
            tool_calls=calls,
            additional_kwargs=map_strings(extras, clean_text),
            response_metadata=map_strings(metadata, clean_text),
            usage_metadata=raw.usage_metadata,
        )
    except (TypeError, ValueError):
        raise provider_failure(BrokenStream("a field of the reply has the wrong type")) from None
    return Reply(message, unreadable, ending)


def _ending(metadata: JsonObject) -> DoneReason:
    stated = [str(metadata[key]).lower() for key in _REASON_KEYS if metadata.get(key)]
    reasons = set(stated)
    if reasons & _FAILED_REASONS:
        raise provider_failure(BrokenStream(f"the provider ended the reply with: {stated[0]}"))
    if reasons & _FILTER_REASONS:
        return "filtered"
    return "length" if reasons & _LENGTH_REASONS else "complete"


def calls_as_written(raw: AIMessage) -> list[_RawCall]:
    """The arguments as text, because LangChain's own parse makes cut-off JSON look whole."""
    if isinstance(raw, AIMessageChunk):
        return [_RawCall(call["id"], call["name"], call["args"]) for call in raw.tool_call_chunks]
    return [
        *(_RawCall(call["id"], call["name"], json.dumps(call["args"])) for call in raw.tool_calls),
        *(
            _RawCall(call["id"], call["name"], call["args"] or "?")
            for call in raw.invalid_tool_calls
        ),
    ]


def _ids_in(history: Sequence[BaseMessage]) -> set[str | None]:
    replies = cast("list[AIMessage]", [message for message in history if message.type == "ai"])
    return {call["id"] for reply in replies for call in reply.tool_calls}


def _arguments(call: _RawCall, max_depth: int, *, may_be_cut: bool) -> JsonObject:
    text = (call.arguments or "").strip()
    try:
        if not text and not may_be_cut:
            return {}
        args = parse_json(text, max_depth=max_depth, repair_text=True)
        if isinstance(args, dict):
            return cast("JsonObject", args)
        fault = "They must be a JSON object."
    except InvalidInput as error:
        fault = "The reply was cut off." if may_be_cut else error.detail
    raise InvalidInput(
        "invalid_arguments", f"Unreadable arguments for {call.name}. {fault} Received: {text[:300]}"
    )


def content_without_calls(raw: AIMessage, rewritten_ids: set[str | None]) -> str | list[Any]:
    """Blocks stay intact, but for those of rewritten calls: LangChain rebuilds these."""
    if isinstance(raw.content, str):
        return raw.content
    blocks = [
        block
        for block in raw.content
        if isinstance(block, str)
        or block.get("type") not in _CALL_BLOCKS
        or block.get("call_id", block.get("id")) not in rewritten_ids
    ]
    if all(isinstance(block, str) or _is_plain_text(block) for block in blocks):
        return "".join(block if isinstance(block, str) else block["text"] for block in blocks)
    return blocks


def _is_plain_text(block: JsonObject) -> bool:
    return block.get("type") == "text" and block.keys() - {"index"} == {"type", "text"}
