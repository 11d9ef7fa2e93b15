import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx
import pytest
from fastapi.testclient import TestClient

from sayso import Settings, create_app
from sayso.domain.errors import ConfigError
from tests.conftest import LIVE
from tests.identity.support import SECRET, decide, holding, new_token, refusal, signed, waiting
from tests.support import shop
from tests.support.commands import sayso
from tests.support.stacks import stored_bytes


def test_a_token_works_and_ends_at_once_on_a_running_server(admin, at_the_server, database_url):
    command = [sys.executable, "-m", "sayso", "tokens", "create", "finance-1"]
    printed = subprocess.check_output([*command, "--role", "auditor", "--role", "x"], text=True)
    assert re.fullmatch(r"sayso_[\w-]{43}\n", printed)
    token = printed.strip()
    holder = holding(admin, token)
    assert holder.new_thread().state().owner == "finance-1"
    by_key = httpx.get(f"{admin.http.base_url}/audit", headers={"x-api-key": token})
    assert by_key.status_code == 200
    assert token.encode() not in stored_bytes(database_url)

    assert sayso("tokens", "revoke", "finance-1")[0] == 0
    assert refusal(holder.http.get("/threads")) == (401, "unauthenticated")
    entries = admin.request("GET", "/audit?actor=admin&limit=1000").json()["items"]
    assert [(each["action"], each["detail"]) for each in entries[-2:]] == [
        ("token_created", {"name": "finance-1", "roles": ["auditor", "x"]}),
        ("token_revoked", {"name": "finance-1"}),
    ]


def test_a_name_used_again_is_the_same_user_and_has_one_vote(admin, at_the_server):
    first = holding(admin, new_token("finance-2", "auditor"))
    thread, approval = waiting(first, "wire")
    assert decide(first, approval).json()["status"] == "pending"
    code, printed = sayso("tokens", "create", "finance-2")
    assert (code, "has a token" in printed) == (1, True)

    sayso("tokens", "revoke", "finance-2")
    _, printed = sayso("tokens", "create", "finance-2")
    assert "the same user" in printed
    second = holding(admin, printed.split()[0])
    assert second.http.get(thread.path).status_code == 200
    assert refusal(second.http.get("/audit")) == (403, "role_required")
    assert refusal(first.http.get(thread.path)) == (401, "unauthenticated")
    for same in (second, holding(admin, signed(sub="finance-2"))):
        assert refusal(decide(same, approval)) == (409, "already_voted")


def test_a_revocation_ends_an_open_feed(admin, at_the_server):
    watcher = holding(admin, new_token("watcher-1", "approver"))
    with watcher.stream("GET", "/approvals/events") as frames:
        sayso("tokens", "revoke", "watcher-1")
        waiting(admin)
        assert [(event.type, event.code) for _, event in frames] == [("error", "unauthenticated")]


def test_a_revocation_ends_the_stream_of_a_threads_runs(admin, at_the_server):
    token = new_token("owner-1", "approver")
    thread_id = holding(admin, token).new_thread().thread_id
    path, headers = f"/langgraph/threads/{thread_id}/stream", {"Authorization": f"Bearer {token}"}
    with admin.http.stream("GET", path, headers=headers) as following:
        sayso("tokens", "revoke", "owner-1")
        admin.request("POST", f"/threads/{thread_id}/messages", json={"content": "Hi"})
        told = following.read().decode()
    assert re.findall(r"event: (\w+)", told) == ["error"]
    assert "unauthenticated" in told


def test_the_list_has_names_and_roles_but_no_secret(project):
    new_token("bot-1", "agent")
    new_token("finance-1", "finance", "approver")
    sayso("tokens", "revoke", "bot-1")
    bot, finance = json.loads(sayso("tokens", "list", "--json")[1])["items"]
    assert set(bot) == {"name", "roles", "created_at", "revoked_at"}
    assert (finance["roles"], finance["revoked_at"]) == (["approver", "finance"], None)
    assert re.fullmatch(
        r"bot-1  agent  created \S+  revoked \S+\nfinance-1  approver,finance  created \S+\n",
        sayso("tokens", "list")[1],
    )
    assert sayso("tokens", "revoke", "bot-1") == (1, "sayso: bot-1 has no token in use.\n")
    assert "Did you mean 'finance-1'?" in sayso("tokens", "revoke", "Finance-1")[1]


def test_no_token_changes_without_its_audit_entry(project):
    new_token("finance-1")
    with closing(sqlite3.connect(".sayso/sayso.db")) as database:
        database.execute("ALTER TABLE audit RENAME TO elsewhere")
    assert sayso("tokens", "create", "finance-2")[0] == 1
    assert sayso("tokens", "revoke", "finance-1")[0] == 1
    assert re.fullmatch(r"finance-1  -  created \S+\n", sayso("tokens", "list")[1])


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["admin"], "Sayso's own"),
        (["Sayso"], "Sayso's own"),
        (["Finance-1"], "lower-case"),
        (["finance-1\n"], "not a name"),
        (["f\u0456nance"], "not a name"),
        ([""], "not a name"),
        (["bot-1", "--role", "Agent"], "as agent"),
        (["bot-1", "--role", "agent,approver"], "its own --role"),
        (["bot-1", "--role", ""], "not a role"),
    ],
)
def test_a_name_or_role_that_could_mislead_is_refused(project, arguments, told):
    code, printed = sayso("tokens", "create", *arguments)
    assert (code, told in printed) == (1, True)
    assert not list(project.iterdir())


def test_a_server_starts_with_any_one_way_to_authenticate(project):
    def statuses(*tokens, **settings):
        with TestClient(create_app(shop.agent, settings=Settings(**LIVE, **settings))) as http:
            return [http.get("/threads", headers={"x-api-key": t}).status_code for t in tokens]

    assert statuses(signed(), "", jwt_secret=SECRET) == [200, 401]
    assert statuses(new_token("finance-1"), "", "sayso_", signed()) == [200, 401, 401, 401]
    sayso("tokens", "revoke", "finance-1")
    with pytest.raises(ConfigError, match="needs a way to authenticate"):
        statuses()
