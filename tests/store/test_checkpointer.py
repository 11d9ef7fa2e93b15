import math
import random
import zlib
from dataclasses import dataclass
from enum import StrEnum

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.types import Send

from sayso import Settings
from sayso.store.serializer import Serializer
from sayso.store.storage import open_storage


async def test_it_passes_langgraphs_conformance_suite(new_database):
    @checkpointer_test(name="sayso")
    async def checkpointer():
        settings = Settings(database_url=new_database())
        async with open_storage(settings) as storage:
            yield storage.checkpointer

    report = await validate(checkpointer)
    assert report.passed_all_base(), report.to_dict()


@dataclass
class Unlisted:
    text: str


def test_a_checkpoint_cannot_make_the_server_build_an_unlisted_type():
    serializer = Serializer()
    stored = serializer.dumps_typed(Unlisted("x" * 1000))
    assert len(stored[1]) < 200
    assert serializer.loads_typed(stored) == {"text": "x" * 1000}


def test_skimming_builds_the_next_steps_and_no_message():
    serializer = Serializer()
    stored = serializer.dumps_typed([HumanMessage("Hi"), Send("pay", 5)])
    assert serializer.skimming().loads_typed(stored) == [None, Send("pay", 5)]
    assert serializer.loads_typed(stored)[0].content == "Hi"


class Colour(StrEnum):
    RED = "red"


async def test_plain_values_come_back_exactly(database_url):
    values = {
        "nul": "a\0b",
        "huge": 1e20,
        "infinite": math.inf,
        "back\\slash": 1,
        "kind": Colour.RED,
    }
    versions = dict.fromkeys(values, "1")
    checkpoint = empty_checkpoint() | {"channel_values": values, "channel_versions": versions}
    address = {"configurable": {"thread_id": "t", "checkpoint_ns": ""}}
    async with open_storage(Settings(database_url=database_url)) as storage:
        storage.checkpointer.serializer.admit_loaded_types()
        await storage.checkpointer.aput(address, checkpoint, {}, versions)
        found = (await storage.checkpointer.aget(address))["channel_values"]
    assert repr(sorted(found.items())) == repr(sorted(values.items()))


def test_a_value_that_was_cut_short_is_never_read_as_a_shorter_one():
    serializer = Serializer()
    kind, stored = serializer.dumps_typed(random.Random(1).randbytes(1000))
    with pytest.raises(zlib.error, match="cut short"):
        serializer.loads_typed((kind, stored[:500]))
