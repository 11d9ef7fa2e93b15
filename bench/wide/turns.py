"""One turn, through each protocol."""

import uuid
from collections.abc import Callable

from bench.peers.exchanges import TURN_TOKENS
from bench.provider import script
from bench.servers.instance import Instance
from bench.suite import Json
from bench.wide.timing import Call, request, rpc

REPLY = script({"tokens": TURN_TOKENS})
LAST_TOKEN = b"w%d " % (TURN_TOKENS - 1)


def _native(thread_id: str, content: str) -> tuple[str, Json]:
    return f"/threads/{thread_id}/messages", {"content": content}


def _langgraph(thread_id: str, content: str) -> tuple[str, Json]:
    body = {"assistant_id": "shop", "input": {"messages": [content]}}
    return f"/langgraph/threads/{thread_id}/runs/stream", body


def _agui(thread_id: str, content: str) -> tuple[str, Json]:
    message = {"id": str(uuid.uuid4()), "role": "user", "content": content}
    return "/agui/shop", {"threadId": thread_id, "runId": "r", "messages": [message]}


def _a2a(thread_id: str, content: str) -> tuple[str, Json]:
    ids = {"messageId": str(uuid.uuid4()), "contextId": thread_id}
    message = ids | {"role": "ROLE_USER", "parts": [{"text": content}]}
    return rpc("A2A", "SendMessage", {"message": message})


def _mcp(thread_id: str, content: str) -> tuple[str, Json]:
    arguments = {"message": content, "thread_id": thread_id}
    return rpc("MCP", "tools/call", {"name": "shop", "arguments": arguments})


WAYS = {
    "A turn": _native,
    "A turn, LangGraph `values`": _langgraph,
    "A turn, AG-UI": _agui,
    "A turn, A2A": _a2a,
    "A turn, MCP": _mcp,
}


def turns(instance: Instance, thread_id: Callable[[], str], text: str) -> dict[str, Call]:
    content = f"{REPLY} {text}"[: max(len(text), len(REPLY))]

    def through(way: Callable[[str, str], tuple[str, Json]]) -> Call:
        return lambda: request(instance, "POST", *way(thread_id(), content), holds=LAST_TOKEN)

    return {name: through(way) for name, way in WAYS.items()}
