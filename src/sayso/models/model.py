"""One model call: by the tuned path where possible, through LangChain's `astream` otherwise."""

import asyncio
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any, cast

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, SystemMessage
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.runnables import Runnable, RunnableBinding, RunnableConfig
from pydantic import SecretStr

from sayso.domain.errors import ConfigError, SaysoError
from sayso.domain.events import DeltaType
from sayso.domain.spending import ModelName
from sayso.domain.text import JsonObject
from sayso.models.call_ids import with_portable_ids
from sayso.models.content import Sink, pieces_of
from sayso.models.failures import TOO_LONG, broke_in_stream, is_bad_request, provider_failure
from sayso.models.schemas import acceptable
from sayso.models.tuned import path_for_model

FIRST_RETRY_SECONDS = 0.25

# Its other models refuse a cache point.
_CACHES_ON_BEDROCK = re.compile(r"amazon\.nova|anthropic\.claude-(?!v2|instant|3-(?!7|5-haiku))")


class Model:
    """A chat model with a set of tools."""

    def __init__(self, chat: BaseChatModel, tools: Sequence[JsonObject]) -> None:
        self.name = ModelName.of(chat._get_ls_params())  # pyright: ignore[reportPrivateUsage]
        self.tools = tools
        self._chat = chat
        self.tools_as_text = str(tools)
        self.window: int | None = (chat.profile or {}).get("max_input_tokens")
        self._runnable = _with_tools(chat, tools)
        bound: Any = self._runnable
        self._options: JsonObject = (
            dict(bound.kwargs) if isinstance(self._runnable, RunnableBinding) else {}
        )
        self._tuned = path_for_model(chat, self._options)
        self._refuses_odd_ids = False

    def preamble(self, stable: str, changing: str) -> list[SystemMessage]:
        """With a mark after the stable part, for the providers that cache only when told."""
        blocks: list[Any] = [{"type": "text", "text": text} for text in (stable, changing) if text]
        provider, model = self.name
        if stable and provider == "anthropic":
            blocks[0]["cache_control"] = {"type": "ephemeral"}
        elif (
            stable
            and type(self._chat).__name__ == "ChatBedrockConverse"
            and _CACHES_ON_BEDROCK.search(model or "")
        ):
            blocks.insert(1, {"cachePoint": {"type": "default"}})
        else:
            return [SystemMessage("\n\n".join(each["text"] for each in blocks))] if blocks else []
        return [SystemMessage(blocks)]

    async def reply(
        self, messages: Sequence[BaseMessage], sink: Sink, config: RunnableConfig, *, retries: int
    ) -> AIMessage:
        """Raises `RunFailed`. A broken stream is retried only while nobody has seen any of it."""
        tries = 0
        has_spoken = False

        def speak(kind: DeltaType, text: str) -> None:
            nonlocal has_spoken
            has_spoken = True
            sink(kind, text)

        sent = with_portable_ids(messages) if self._refuses_odd_ids else messages
        has_swapped_ids = False
        while True:
            chunks: list[AIMessage] = []
            try:
                if self._tuned and not _is_observed(config):
                    reply = await self._tuned.stream(self._chat, sent, self._options, speak)
                else:
                    reply = await self._through_langchain(sent, speak, config, chunks)
                if has_swapped_ids:
                    self._refuses_odd_ids = sent is not messages
                return reply
            except SaysoError:
                raise
            except Exception as error:
                failure = provider_failure(error, secrets=self._secrets(), tools=len(self.tools))
                # Only after a refusal: some endpoints keep a signature in their own long ids.
                if is_bad_request(error, failure) and not (has_spoken or has_swapped_ids):
                    other = with_portable_ids(messages) if sent is messages else messages
                    if other is not sent:
                        sent, has_swapped_ids = other, True
                        continue
                may_pass = (chunks or broke_in_stream(error)) and failure.code != TOO_LONG
                if has_spoken or tries == retries or not may_pass:
                    raise failure from None
            await asyncio.sleep(FIRST_RETRY_SECONDS * 2**tries)
            tries += 1

    async def _through_langchain(
        self,
        messages: Sequence[BaseMessage],
        sink: Sink,
        config: RunnableConfig,
        chunks: list[AIMessage],
    ) -> AIMessage:
        stream = cast("AsyncGenerator[AIMessage]", self._runnable.astream(list(messages), config))
        async with aclosing(stream):
            async for chunk in stream:
                chunks.append(chunk)
                for piece in pieces_of(chunk):
                    sink(*piece)
        if len(chunks) == 1:
            return chunks[0]
        return add_ai_message_chunks(*cast("list[AIMessageChunk]", chunks))

    def _secrets(self) -> list[str]:
        values = vars(self._chat).values()
        return [value.get_secret_value() for value in values if isinstance(value, SecretStr)]


def _with_tools(
    chat: BaseChatModel, tools: Sequence[JsonObject]
) -> Runnable[LanguageModelInput, AIMessage]:
    try:
        return chat.bind_tools(list(map(acceptable, tools))) if tools else chat
    except NotImplementedError:
        raise ConfigError(
            "model_without_tools", f"{type(chat).__name__} cannot call tools. Choose another model."
        ) from None


def _is_observed(config: RunnableConfig) -> bool:
    """Tracers and callbacks expect every chunk, so they get LangChain's own path."""
    callbacks = config.get("callbacks")
    return bool(getattr(callbacks, "handlers", callbacks))
