import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, field_validator

from sayso.domain.approvals import SendMode
from sayso.domain.policies import Duration, Policy
from sayso.settings.webhooks import Webhooks

SQLITE_PREFIX = "sqlite:///"

_POSTGRES_URL = re.compile(
    r"postgres(?:ql)?(?:\+\w+)?://(?P<rest>(?:[^@/]*@)?(?P<place>[^@?]*)(?:\?.*)?)", re.IGNORECASE
)
_KEYS_OF_A_RUN = ("thread_id", "run_id", "task_id", "graph_version")


def belongs_to_the_run(key: str) -> bool:
    """Of the keys of LangGraph's `configurable`."""
    return key in _KEYS_OF_A_RUN or key.startswith(("__", "checkpoint_", "langgraph_", "sayso_"))


def _fold(value: Any) -> Any:
    return value.strip().lower().replace("-", "_") if isinstance(value, str) else value


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


_AnyCase = BeforeValidator(_fold)
_Count = Annotated[int, Field(gt=0)]
_CountOrZero = Annotated[int, Field(ge=0)]
_Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Settings(BaseModel):
    """Every setting and its default. Building one reads nothing: see `load_settings`."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    agent: str | None = None
    model: str | None = None
    token: SecretStr | None = None
    secret_key: SecretStr | None = None
    database_url: str = Field(default=f"{SQLITE_PREFIX}.sayso/sayso.db", repr=False)
    database_direct_url: str | None = Field(default=None, repr=False)
    database_schema: Annotated[str, Field(pattern=r"^[a-z_][a-z0-9_]{0,49}$")] = "sayso"
    database_connections: _Count = 4
    worker: bool = True
    send_mode: Annotated[SendMode, _AnyCase] = "dry_run"
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _AnyCase] = "info"

    mcp_servers: Path | None = None
    plugins: Path | None = None
    tool_modules: Annotated[tuple[str, ...], BeforeValidator(_split)] = ()

    graph_builder: bool = True
    docs_server: Annotated[str, Field(pattern=r"^(off|https?://[^\s/?#@]+([/?]\S*)?)$")] = (
        "https://docs.langchain.com/mcp"
    )
    docs_search_tool: str = "search_docs_by_lang_chain"
    docs_read_tool: str = "query_docs_filesystem_docs_by_lang_chain"

    jwt_secret: SecretStr | None = None
    jwt_jwks_url: str | None = None
    jwt_issuer: str | None = None
    jwt_audience: str | None = None
    jwt_roles_claim: str = "roles"

    webhooks: Webhooks = ()
    webhook_secret: SecretStr | None = None
    public_url: str | None = None

    policies: dict[str, Policy] = {}
    configurable: dict[str, Any] = Field(default={}, repr=False)
    store_embeddings: str | None = None
    store_fields: Annotated[tuple[str, ...], BeforeValidator(_split)] = ()
    cors_origins: Annotated[tuple[str, ...], BeforeValidator(_split)] = ()
    accept_unbound_decisions: bool = False
    rate_limit: _Count | None = None
    retention: Duration | None = None
    prune_after: Duration | None = None

    thread_token_budget: _Count | None = None
    thread_cost_budget: _Dollars | None = None
    user_token_budget: _Count | None = None
    user_cost_budget: _Dollars | None = None
    budget_period: Annotated[Literal["day", "week", "month"], _AnyCase] = "day"
    trace_content: bool = False

    context_window: Annotated[int, Field(ge=1000)] | None = None
    model_retries: _CountOrZero = 2
    model_timeout: _Seconds = 300
    tool_timeout: _Seconds = 300
    drain_timeout: _Seconds = 5
    lease_timeout: Annotated[float, Field(ge=1, le=3600)] = 20
    mcp_start_timeout: _Seconds = 30
    code_timeout: _Seconds = 5

    max_body_bytes: _Count = 10 * 1024 * 1024
    max_mcp_reply_bytes: _Count = 10 * 1024 * 1024
    max_message_chars: _Count = 400_000
    # Checkpoints and responses wrap what they hold, and their encoders stop near 250 levels.
    max_json_depth: Annotated[int, Field(gt=0, le=128)] = 64
    max_json_values: _Count = 200_000
    max_graph_nodes: _Count = 2000
    max_graph_steps: _Count = 10_000
    max_result_chars: Annotated[int, Field(ge=1000)] = 20_000
    max_code_chars: _Count = 400_000
    max_code_bytes: _Count = 128 * 1024 * 1024
    max_model_calls: _Count = 100
    max_rejected_repeats: _CountOrZero = 3
    max_malformed_retries: _CountOrZero = 3
    max_running_runs: _Count = 1000
    max_queued_runs: _CountOrZero = 1000
    max_waiting_messages: _Count = 100
    max_assistants: _CountOrZero = 1000
    max_crons: _CountOrZero = 100
    max_background_tasks: _CountOrZero = 8
    replayable_runs: _Count = 50

    @field_validator("database_url")
    @classmethod
    def _names_a_database(cls, url: str) -> str:
        if url.lower().startswith("postgres"):
            return _as_postgres_url(url)
        path = url.removeprefix(SQLITE_PREFIX)
        if path in (url, "", ":memory:") or "?" in path:
            raise ValueError(
                "use sqlite:///relative/file.db, sqlite:////absolute/file.db or postgresql://..."
            )
        return url

    @field_validator("database_direct_url")
    @classmethod
    def _names_a_postgres_database(cls, url: str | None) -> str | None:
        return url and _as_postgres_url(url)

    @field_validator("configurable")
    @classmethod
    def _leaves_the_run_alone(cls, table: dict[str, Any]) -> dict[str, Any]:
        for key in table:
            if belongs_to_the_run(key):
                raise ValueError(f"{key} belongs to the run itself; remove it")
        return table

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        text = "unset" if token is None else token.get_secret_value()
        if not text or not all("!" <= character <= "~" for character in text):
            raise ValueError("use printable ASCII without spaces")
        return token

    @property
    def has_budget(self) -> bool:
        per_thread = self.thread_token_budget or self.thread_cost_budget
        return bool(per_thread or self.user_token_budget or self.user_cost_budget)

    @property
    def database_path(self) -> Path | None:
        """None on PostgreSQL."""
        path = self.database_url.removeprefix(SQLITE_PREFIX)
        return None if path == self.database_url else Path(path).expanduser()

    @property
    def database_name(self) -> str:
        """Where the database is, without credentials."""
        url = _POSTGRES_URL.fullmatch(self.database_url)
        return f"postgresql://{url['place']}" if url else str(self.database_path)


def _as_postgres_url(url: str) -> str:
    """A bare @ or / in a password would make part of it the host, which errors show."""
    if (parts := _POSTGRES_URL.fullmatch(url)) is None:
        raise ValueError(
            "use postgresql://user:password@host/database, with @ in a password as %40, / as %2F"
        )
    return f"postgresql://{parts['rest']}"
