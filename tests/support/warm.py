"""Imported by the fork server, so that each child finds the lazy work of a start done."""

import contextlib
import gc
import inspect
from importlib import import_module

import genai_prices
from langchain_openai import ChatOpenAI

from sayso import Settings, create_app
from sayso.cli import YOUNG_OBJECTS
from sayso.models.openai_stream import http_client

for name in (
    "alembic.context",
    "anyio._backends._asyncio",
    "uvicorn.protocols.http.auto",
    "uvloop",
):
    import_module(name)
ChatOpenAI(api_key="unused", http_async_client=http_client(), http_socket_options=())
create_app(settings=Settings())
with contextlib.suppress(LookupError):
    genai_prices.calc_price(genai_prices.Usage(input_tokens=1), "mock", provider_id="openai")
inspect.stack()  # coverage does, and the first call looks up the file of every module

# Or each child would copy all of its parent's memory, by walking it.
gc.freeze()
gc.set_threshold(YOUNG_OBJECTS)
