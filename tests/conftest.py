import asyncio
import gc
import os
import re
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import certifi
import pytest
import structlog
from aiohttp import web
from hypothesis import settings

from sayso.cli import YOUNG_OBJECTS
from sayso.testing import server, serving
from tests.support import postgres, shop, stacks
from tests.support.mock_provider import Provider
from tests.support.processes import ServerProcess

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

FOREIGN = re.compile(
    r"(SAYSO|OPENAI|ANTHROPIC|GOOGLE|GEMINI|XAI|DEEPSEEK|AWS|SMTP|LANGSMITH|LANGCHAIN|OTEL)_|.*_PROXY$",
    re.IGNORECASE,
)
LIVE = {"model": "openai:mock", "send_mode": "live"}


def pytest_addoption(parser):
    choices = "; ".join(f"{name}: {meaning}" for name, meaning in stacks.STACKS.items())
    parser.addoption("--stack", choices=stacks.STACKS, default="sqlite", help=choices)


def _only_trouble(_, level, line):
    if level in ("debug", "info"):
        raise structlog.DropEvent
    return line


def pytest_configure(config):
    gc.set_threshold(YOUNG_OBJECTS)
    # Past sys.stdout, which a command under test may be using while a server's thread logs.
    structlog.configure(
        processors=[
            _only_trouble,
            structlog.processors.format_exc_info,
            structlog.processors.KeyValueRenderer(),
        ],
        logger_factory=structlog.WriteLoggerFactory(sys.__stderr__),
    )
    config.addinivalue_line("markers", "stacks(*names): the only stacks that a test is about")


def pytest_collection_modifyitems(config, items):
    def applies(item):
        mark = item.get_closest_marker("stacks")
        return mark is None or config.getoption("stack") in mark.args

    items[:] = filter(applies, items)
    gc.freeze()  # the libraries are loaded: spare the collector from walking them


@pytest.fixture(scope="session")
def needs_postgres():
    if postgres.programs() is None:
        if os.getenv("CI"):
            pytest.fail("CI must have PostgreSQL")
        pytest.skip("PostgreSQL is not installed")


@pytest.fixture(scope="session")
def cluster(needs_postgres):
    with postgres.Cluster() as started:
        yield started


@pytest.fixture(scope="session")
def postgres_databases(cluster):
    return stacks.PostgresDatabases(cluster)


@pytest.fixture
def postgres_url(postgres_databases):
    """Whatever the stack."""
    return postgres_databases.new()


@pytest.fixture(scope="session")
def databases(request, tmp_path_factory):
    if request.config.getoption("stack") == "sqlite":
        return stacks.SqliteDatabases(tmp_path_factory)
    return request.getfixturevalue("postgres_databases")


@pytest.fixture(scope="session")
def stack(request, databases):
    chosen = os.environ["TEST_STACK"] = request.config.getoption("stack")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(server, "throwaway_database", databases.throwaway)
        patch.setattr(server, "create_app", stacks.app_for_stack)
        yield chosen


@pytest.fixture(scope="session")
def new_database(databases):
    return databases.new


@pytest.fixture
def database_url(new_database):
    """For a test that shares a database between servers, or looks into it."""
    return new_database()


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory, stack):
    """The developer's own keys are hidden, and every provider's address is the mock's."""
    loop = asyncio.new_event_loop()
    runner = web.AppRunner(Provider().application(), handler_cancellation=True, access_log=None)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
    threading.Thread(target=loop.run_forever, daemon=True).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    empty = tmp_path_factory.mktemp("empty")

    # No test speaks TLS, and each HTTP client would spend 20 ms on loading all the certificates.
    first, end, _ = Path(certifi.where()).read_text().partition("-----END CERTIFICATE-----")
    certificate = tmp_path_factory.mktemp("tls") / "one.pem"
    certificate.write_text(first + end)

    for name in list(filter(FOREIGN.match, os.environ)):
        del os.environ[name]
    os.environ.update(
        MOCK_PROVIDER_URL=url,
        OPENAI_BASE_URL=f"{url}/v1",
        XAI_API_BASE=f"{url}/v1",
        DEEPSEEK_API_BASE=f"{url}/v1",
        ANTHROPIC_BASE_URL=url,
        OPENAI_API_KEY="openai-test-key",
        ANTHROPIC_API_KEY="anthropic-test-key",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=str(empty / "aws"),
        AWS_SHARED_CREDENTIALS_FILE=str(empty / "aws"),
        XDG_CONFIG_HOME=str(empty),
        SSL_CERT_FILE=str(certificate),
        SHOP_RECORDS=str(tmp_path_factory.mktemp("records")),
    )


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty current folder. Whatever a `.env` adds to the environment is undone afterwards."""
    before = dict(os.environ)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(scope="session")
def client(environment):
    """One live server, for the tests that need no settings of their own."""
    with serving(shop.agent, secret_key="test-secret-key", **LIVE) as shared:
        yield shared


@pytest.fixture
def thread(client):
    return client.new_thread()


@pytest.fixture
def serve(serve_agent):
    return lambda agent=shop.agent, **changes: serve_agent(agent, **LIVE | changes)


@pytest.fixture
def process(tmp_path, database_url):
    """Makes server processes that share one database."""
    with ExitStack() as stack:

        def make(**changes):
            made = ServerProcess(tmp_path, **{"database_url": database_url} | changes)
            stack.callback(made.close)
            return made

        yield make
