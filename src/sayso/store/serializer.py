"""Checkpoint bytes: LangGraph's MessagePack, compressed, importing only known types."""

import sys
from copy import copy
from dataclasses import dataclass, is_dataclass
from enum import Enum
from typing import Any, cast

from langgraph.checkpoint.serde.jsonplus import (
    JsonPlusSerializer,
    _create_msgpack_ext_hook,  # pyright: ignore[reportPrivateUsage]
)
from pydantic import BaseModel

from sayso.store.compression import compress, decompress

COMPRESSED = "+zlib"
COMPRESS_FROM_BYTES = 128


@dataclass(frozen=True, slots=True)
class Boxed:
    """Is stored as its value, where a saver would keep that value from the serializer."""

    value: Any


class _LoadedDataTypes:
    """An allow-list of the classes of plain data that this process has imported by itself."""

    def __contains__(self, key: tuple[str, str]) -> bool:
        module = sys.modules.get(key[0])
        found: Any = vars(module).get(key[1]) if module else None
        is_record = hasattr(found, "_fields") or is_dataclass(found)
        return isinstance(found, type) and (is_record or issubclass(found, BaseModel | Enum))


class Serializer(JsonPlusSerializer):
    def __init__(self) -> None:
        # None is the strict setting: LangGraph's own list of safe types, and nothing else.
        super().__init__(allowed_msgpack_modules=None)

    def admit_loaded_types(self) -> None:
        """For users' graphs, whose state holds their own types. Stored bytes import nothing."""
        self._unpack_ext_hook = _create_msgpack_ext_hook(cast("Any", _LoadedDataTypes()))

    def skimming(self) -> "Serializer":
        """One that builds only LangGraph's own objects, such as `Send`. All others are None."""
        skimmer, build = copy(self), self._unpack_ext_hook

        def skim(code: int, data: bytes) -> Any:
            return build(code, data) if b"langgraph.types" in data[:20] else None

        skimmer._unpack_ext_hook = skim
        return skimmer

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        kind, data = super().dumps_typed(obj.value if isinstance(obj, Boxed) else obj)
        if len(data) < COMPRESS_FROM_BYTES:
            return kind, data
        return kind + COMPRESSED, compress(data)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, payload = data
        if kind.endswith(COMPRESSED):
            kind, payload = kind.removesuffix(COMPRESSED), decompress(payload)
        return super().loads_typed((kind, payload))

    def size_of(self, value: Any) -> int:
        return len(super().dumps_typed(value)[1])
