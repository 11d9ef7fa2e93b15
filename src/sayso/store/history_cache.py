"""Keeps a long thread from being read from its start at every turn.

A delta channel is rebuilt from the writes of all of a checkpoint's ancestors. Those never change,
so a history read earlier stays true, whichever process has written since, and only the
checkpoints in between need reading.
"""

import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cachetools import LRUCache
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, DeltaChannelHistory, PendingWrite

from sayso.store.serializer import Serializer

Histories = Mapping[str, DeltaChannelHistory]

CAPACITY_BYTES = 32 * 1024 * 1024
WORTH_KEEPING_FROM_WRITES = 12
LONGEST_CATCH_UP = 500


class _Known(NamedTuple):
    checkpoint_id: str
    histories: Histories
    size: int


class HistoryCache:
    def __init__(self, serializer: Serializer) -> None:
        self._serializer = serializer
        self._lock = threading.Lock()
        self._known: LRUCache[tuple[str, str], _Known] = LRUCache(CAPACITY_BYTES, _size)

    def read(
        self, saver: BaseCheckpointSaver[str], config: RunnableConfig, channels: Sequence[str]
    ) -> Histories:
        address = config.get("configurable", {})
        key = (address["thread_id"], address.get("checkpoint_ns", ""))
        checkpoint_id = address.get("checkpoint_id")
        with self._lock:
            known = self._known.get(key)

        fits = known and set(known.histories) == set(channels)
        if known and fits and (near := self._from(known, saver, config)):
            histories, size = near
        else:
            histories = saver.get_delta_channel_history(config=config, channels=channels)
            values = [value for each in histories.values() for _, _, value in each["writes"]]
            if not values:
                return _as_pruned(saver, config, histories)
            if len(values) < WORTH_KEEPING_FROM_WRITES:
                return histories
            size = self._measure([*values, *(each.get("seed") for each in histories.values())])

        if checkpoint_id and size <= CAPACITY_BYTES:
            with self._lock:
                self._known[key] = _Known(checkpoint_id, histories, size)
        return histories

    def forget(self, thread_id: str) -> None:
        with self._lock:
            for key in [key for key in self._known if key[0] == thread_id]:
                del self._known[key]

    def _from(
        self, known: _Known, saver: BaseCheckpointSaver[str], config: RunnableConfig
    ) -> tuple[Histories, int] | None:
        """With their size, if the one checkpoint is a near ancestor of the other."""
        address, channels = config.get("configurable", {}), list(known.histories)
        wanted = address.get("checkpoint_id") or known.checkpoint_id
        if is_earlier := wanted < known.checkpoint_id:
            later: RunnableConfig = {
                "configurable": address | {"checkpoint_id": known.checkpoint_id}
            }
            between = _writes_since(saver, later, wanted, channels)
        else:
            between = _writes_since(saver, config, known.checkpoint_id, channels)
        if between is None:
            return None
        histories = {name: each.copy() for name, each in known.histories.items()}
        for name, history in histories.items():
            held, own = history["writes"], [write for write in between if write[1] == name]
            end = len(held) - len(own)
            if is_earlier and held[end:] != own:
                return None
            history["writes"] = held[:end] if is_earlier else held + own
        change = self._measure(value for _, _, value in between)
        return histories, known.size + (-change if is_earlier else change)

    def _measure(self, values: Iterable[object]) -> int:
        return sum(map(self._serializer.size_of, values))


def _size(known: _Known) -> int:
    return known.size


def _as_pruned(
    saver: BaseCheckpointSaver[str], config: RunnableConfig, histories: Histories
) -> Histories:
    """A prune may have folded the ancestors into this checkpoint since the caller read it."""
    own = saver.get_tuple(config)
    folded = own.checkpoint["channel_values"] if own and not own.parent_config else {}
    return {
        name: DeltaChannelHistory(seed=folded[name], writes=[]) if name in folded else history
        for name, history in histories.items()
    }


def _writes_since(
    saver: BaseCheckpointSaver[str],
    config: RunnableConfig,
    ancestor_id: str,
    channels: Sequence[str],
) -> list[PendingWrite] | None:
    """None if that is no near ancestor, or if a snapshot since has replaced the history."""
    writes: list[PendingWrite] = []
    step = saver.get_tuple(config)
    for _ in range(LONGEST_CATCH_UP):
        if step is None or step.checkpoint["id"] < ancestor_id:  # ids are ordered by time
            break
        if step.checkpoint["id"] == ancestor_id:
            return writes
        step = saver.get_tuple(step.parent_config) if step.parent_config else None
        if not step or not step.checkpoint["channel_values"].keys().isdisjoint(channels):
            break
        writes[:0] = [write for write in step.pending_writes or () if write[1] in channels]
    return None
