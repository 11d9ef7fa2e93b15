"""Threads, runs, approvals, the audit, and what goes with them."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column(
            "seq",
            sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
            autoincrement=False,
            nullable=False,
        ),
        sa.Column("at", INSTANT, nullable=False),
        sa.Column("action", TEXT, nullable=False),
        sa.Column("actor", TEXT),
        sa.Column("thread_id", TEXT),
        sa.Column("approval_id", TEXT),
        sa.Column("tool_name", TEXT),
        sa.Column("previous_hash", TEXT, nullable=False),
        sa.Column("hash", TEXT, nullable=False),
        sa.Column("detail", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("seq"),
    )
    op.create_index("audit_by_approval", "audit", ["approval_id", "seq"])
    op.create_index("audit_by_thread", "audit", ["thread_id", "seq"])
    op.create_table(
        "graph_versions",
        sa.Column("name", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("origin", TEXT, nullable=False),
        sa.Column("description", TEXT, nullable=False),
        sa.Column("mock", sa.Boolean(), nullable=False),
        sa.Column("effects", sa.JSON(), nullable=False),
        sa.Column("is_deleted", sa.Boolean(), nullable=False),
        sa.Column("created_by", TEXT, nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.Column("source", TEXT),
        sa.PrimaryKeyConstraint("name", "version"),
    )
    op.create_table(
        "leases",
        sa.Column("worker", TEXT, nullable=False),
        sa.Column("expires_at", INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("worker"),
    )
    op.create_table(
        "threads",
        sa.Column("thread_id", TEXT, nullable=False),
        sa.Column("agent", TEXT, nullable=False),
        sa.Column("owner", TEXT, nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("error", sa.JSON()),
        sa.Column("usage", sa.JSON(), nullable=False),
        sa.Column("last_event_id", sa.BigInteger(), nullable=False),
        sa.Column("run_count", sa.Integer(), nullable=False),
        sa.Column("turn", sa.JSON()),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("updated_at", INSTANT, nullable=False),
        sa.Column("title", TEXT),
        sa.Column("mode", TEXT, server_default="ask", nullable=False),
        sa.Column("forked_from", TEXT),
        sa.Column("pruned_at", INSTANT),
        sa.Column("inherited_tokens", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("inherited_usd", sa.Double[float](), server_default="0", nullable=False),
        sa.Column("parent_id", TEXT),
        sa.Column("parent_call_id", TEXT),
        sa.Column("subagent", TEXT),
        sa.Column("is_summarised", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("task_count", sa.Integer(), server_default="0", nullable=False),
        sa.PrimaryKeyConstraint("thread_id"),
    )
    op.create_index(
        "one_task_per_call",
        "threads",
        ["parent_id", "parent_call_id"],
        unique=True,
        sqlite_where=sa.text("parent_id IS NOT NULL"),
        postgresql_where=sa.text("parent_id IS NOT NULL"),
    )
    op.create_index("threads_by_owner", "threads", ["owner", "thread_id"])
    op.create_table(
        "tokens",
        sa.Column("hash", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("roles", sa.JSON(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("revoked_at", INSTANT),
        sa.PrimaryKeyConstraint("hash"),
    )
    op.create_index(
        "one_live_token_per_name",
        "tokens",
        ["name"],
        unique=True,
        sqlite_where=sa.text("revoked_at IS NULL"),
        postgresql_where=sa.text("revoked_at IS NULL"),
    )
    op.create_table(
        "approvals",
        sa.Column("approval_id", TEXT, nullable=False),
        sa.Column("thread_id", TEXT, nullable=False),
        sa.Column("agent", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("tool_call_id", TEXT, nullable=False),
        sa.Column("tool_name", TEXT, nullable=False),
        sa.Column("args", sa.JSON(), nullable=False),
        sa.Column("proposed_args", sa.JSON()),
        sa.Column("args_schema", sa.JSON(), nullable=False),
        sa.Column("draft", TEXT),
        sa.Column("risk", TEXT, nullable=False),
        sa.Column("send_mode", TEXT, nullable=False),
        sa.Column("repeat_of", TEXT),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("requested_by", TEXT, nullable=False),
        sa.Column("votes", sa.JSON(), nullable=False),
        sa.Column("expires_at", INSTANT),
        sa.Column("result", TEXT),
        sa.Column("outcome", sa.JSON()),
        sa.Column("loop", TEXT, server_default="", nullable=False),
        sa.Column("asking", sa.Integer(), nullable=False),
        sa.Column("proposing_task", TEXT, nullable=False),
        sa.Column("executing_task", TEXT),
        sa.Column("starts", sa.Integer(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("updated_at", INSTANT, nullable=False),
        sa.Column("owner", TEXT, server_default="", nullable=False),
        sa.Column("policy", sa.JSON(), server_default="{}", nullable=False),
        sa.Column("required_role", TEXT),
        sa.Column("rule", TEXT),
        sa.Column("target", TEXT, server_default="", nullable=False),
        sa.Column("context", sa.JSON(), server_default="{}", nullable=False),
        sa.Column("question", sa.JSON()),
        sa.Column("answer", sa.JSON()),
        sa.Column("can_dry_run", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.Column("subagent", TEXT),
        sa.Column("delegated_by", sa.JSON(), server_default="[]", nullable=False),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.thread_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("approval_id"),
    )
    op.create_index(
        "approvals_by_expiry",
        "approvals",
        ["expires_at"],
        sqlite_where=sa.text("status = 'pending' AND expires_at IS NOT NULL"),
        postgresql_where=sa.text("status = 'pending' AND expires_at IS NOT NULL"),
    )
    op.create_index(
        "inbox",
        "approvals",
        [
            "status",
            "approval_id",
            "owner",
            "requested_by",
            "risk",
            "tool_name",
            "required_role",
            "agent",
            "kind",
        ],
    )
    op.create_index(
        "inbox_by_owner",
        "approvals",
        [
            "owner",
            "status",
            "approval_id",
            "requested_by",
            "risk",
            "tool_name",
            "required_role",
            "agent",
            "kind",
        ],
    )
    op.create_index(
        "inbox_by_requested_by",
        "approvals",
        [
            "requested_by",
            "status",
            "approval_id",
            "owner",
            "risk",
            "tool_name",
            "required_role",
            "agent",
            "kind",
        ],
    )
    op.create_index(
        "inbox_by_required_role",
        "approvals",
        [
            "required_role",
            "status",
            "approval_id",
            "owner",
            "requested_by",
            "risk",
            "tool_name",
            "agent",
            "kind",
        ],
    )
    op.create_index(
        "inbox_by_risk",
        "approvals",
        [
            "risk",
            "status",
            "approval_id",
            "owner",
            "requested_by",
            "tool_name",
            "required_role",
            "agent",
            "kind",
        ],
    )
    op.create_index(
        "inbox_by_tool_name",
        "approvals",
        [
            "tool_name",
            "status",
            "approval_id",
            "owner",
            "requested_by",
            "risk",
            "required_role",
            "agent",
            "kind",
        ],
    )
    op.create_index(
        "one_approval_per_asking",
        "approvals",
        ["thread_id", "tool_call_id", "loop", "asking"],
        unique=True,
    )
    op.create_table(
        "backlog",
        sa.Column("thread_id", TEXT, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("run_id", TEXT, nullable=False),
        sa.Column("input", sa.JSON(), nullable=False),
        sa.Column("turn", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.thread_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("thread_id", "position"),
    )
    op.create_table(
        "event_batches",
        sa.Column("thread_id", TEXT, nullable=False),
        sa.Column("last_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("after_id", sa.BigInteger(), nullable=False),
        sa.Column("run_number", sa.Integer(), nullable=False),
        sa.Column("frames", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.thread_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("thread_id", "last_id"),
    )
    op.create_table(
        "idempotency_keys",
        sa.Column("thread_id", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("fingerprint", TEXT, nullable=False),
        sa.Column("run_id", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.thread_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("thread_id", "key"),
    )
    op.create_table(
        "outbox",
        sa.Column("notice_id", TEXT, nullable=False),
        sa.Column("thread_id", TEXT, nullable=False),
        sa.Column("destination", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("due_at", INSTANT, nullable=False),
        sa.Column("data", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.thread_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("notice_id"),
    )
    op.create_index("outbox_by_due", "outbox", ["destination", "due_at"])
    op.create_index("outbox_by_thread", "outbox", ["thread_id"])
    op.create_table(
        "result_pages",
        sa.Column("thread_id", TEXT, nullable=False),
        sa.Column("result_id", TEXT, nullable=False),
        sa.Column("page", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("pages", sa.Integer(), nullable=False),
        sa.Column("content", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.thread_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("thread_id", "result_id", "page"),
    )
    op.create_table(
        "runs",
        sa.Column("thread_id", TEXT, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("run_id", TEXT, nullable=False),
        sa.Column("agent", TEXT, nullable=False),
        sa.Column("input", sa.JSON()),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("worker", TEXT),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("after_event_id", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("crashes", sa.Integer(), nullable=False),
        sa.Column("cancel_requested", sa.Boolean(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.thread_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("thread_id", "number"),
    )
    op.create_index(
        "one_active_run_per_thread",
        "runs",
        ["thread_id"],
        unique=True,
        sqlite_where=sa.text("status IN ('queued', 'running')"),
        postgresql_where=sa.text("status IN ('queued', 'running')"),
    )
    op.create_index(
        "forks",
        "threads",
        ["forked_from"],
        sqlite_where=sa.text("forked_from IS NOT NULL"),
        postgresql_where=sa.text("forked_from IS NOT NULL"),
    )
    op.create_table(
        "usage",
        sa.Column("thread_id", TEXT, nullable=False),
        sa.Column("day", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("agent", TEXT, nullable=False),
        sa.Column("model", TEXT, nullable=False),
        sa.Column("lane", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("calls", sa.BigInteger(), nullable=False),
        sa.Column("unreported_calls", sa.BigInteger(), nullable=False),
        sa.Column("unpriced_calls", sa.BigInteger(), nullable=False),
        sa.Column("input_tokens", sa.BigInteger()),
        sa.Column("output_tokens", sa.BigInteger()),
        sa.Column("cache_read_tokens", sa.BigInteger()),
        sa.Column("cache_write_tokens", sa.BigInteger()),
        sa.Column("cost_usd", sa.Double[float]()),
        sa.Column("budget_tokens", sa.BigInteger(), nullable=False),
        sa.Column("budget_usd", sa.Double[float](), nullable=False),
        sa.PrimaryKeyConstraint("thread_id", "day", "user_id", "agent", "model", "lane"),
        sqlite_with_rowid=False,
    )
    op.create_index("usage_by_user", "usage", ["user_id", "thread_id", "day"])
    _make_the_audit_append_only()


def _make_the_audit_append_only() -> None:
    if op.get_bind().dialect.name == "sqlite":
        for change in ("UPDATE", "DELETE"):
            op.execute(
                f"CREATE TRIGGER audit_refuses_{change.lower()} BEFORE {change} ON audit "
                "BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END"
            )
        return
    op.execute(
        "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql "
        "AS $$ BEGIN RAISE 'the audit is append-only'; END $$"
    )
    op.execute(
        "CREATE TRIGGER audit_refuses_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit "
        "EXECUTE FUNCTION refuse_change()"
    )
