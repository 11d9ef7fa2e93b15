import json
import re

import httpx
import pytest

from sayso import Agent, Settings
from sayso.domain import events
from sayso.domain.errors import TooLarge
from sayso.domain.text import require_few_values
from tests.support import shop
from tests.support.checks import refused, start
from tests.support.scripts import call, calls, says, script

PUBLIC = {"/health", "/ready"}


@pytest.fixture(scope="module")
def openapi(client):
    return client.request("GET", "/openapi.json").json()


@pytest.fixture
def anonymous(client):
    with httpx.Client(base_url=client.http.base_url) as http:
        yield http


def operations(openapi):
    for path, methods in openapi["paths"].items():
        for method, operation in methods.items():
            yield method, path, operation


@pytest.mark.parametrize(
    "headers",
    [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}, {"x-api-key": b"\xff"}],
)
def test_every_route_but_the_probes_needs_the_token(openapi, anonymous, headers):
    for method, path, operation in operations(openapi):
        response = anonymous.request(
            method, re.sub(r"{\w+}", "x", path), headers=headers, content="{"
        )
        assert response.status_code == (200 if path in PUBLIC else 401), path
        assert ("security" in operation) == (path not in PUBLIC)


def test_the_token_goes_in_either_header(client, anonymous):
    token = client.http.headers["authorization"].split()[1]
    for headers in ({"x-api-key": token}, {"Authorization": f"bearer {token}"}):
        assert anonymous.get("/threads", headers=headers).status_code == 200
    assert anonymous.get("/threads", headers={"Authorization": f"Basic {token}"}).status_code == 401


def test_an_unknown_id_is_404_on_every_route(client, openapi):
    bodies = {
        "messages": {"content": "hi"},
        "outcome": {"happened": True},
        "fork": {},
        "{thread_id}": {},
        "{memory_id}": {"content": "x"},
        "{name}": [],
    }
    for method, path, _ in operations(openapi):
        if "{" in path and method != "put":
            body = bodies.get(path.rpartition("/")[2], {"approved": True})
            response = client.http.request(method, re.sub(r"{\w+}", "x", path), json=body)
            assert response.status_code == 404, path


@pytest.mark.parametrize(
    ("method", "path", "status", "code"),
    [
        ("GET", "/nowhere", 404, "not_found"),
        ("PUT", "/threads", 405, "method_not_allowed"),
        ("GET", "/threads?limit=0", 422, "invalid_request"),
        ("GET", "/approvals?status=waiting", 422, "invalid_request"),
        ("GET", "/threads/a%00b/state", 422, "invalid_text"),
        ("GET", "/threads/x/messages?cursor=-1", 422, "invalid_request"),
    ],
)
def test_errors_are_problems(client, method, path, status, code):
    response = client.http.request(method, path)
    assert response.headers["content-type"] == "application/problem+json"
    assert (response.status_code, response.json()["code"]) == (status, code)


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ('{"content": "hi", "contnet": 1}', 422, "invalid_request"),
        ('{"content": 5}', 422, "invalid_request"),
        ('{"content": " "}', 422, "invalid_request"),
        ('{"content": "a\\u0000"}', 422, "invalid_text"),
        ('{"content": "a\\ud800"}', 422, "invalid_text"),
        ('{"content": "hi", "context": {"\\ud800": 1}}', 422, "invalid_text"),
        (b'{"content": "\xff"}', 422, "invalid_json"),
        ('{"content": "hi", "context": {"a": ' + "[" * 63 + "]" * 63 + "}}", 422, "json_too_deep"),
        ("[" * 90_000, 422, "json_too_deep"),
        ("[" + "{}," * 200_000 + "{}]", 413, "too_many_values"),
        (json.dumps({"content": "x" * 400_001}), 413, "message_too_long"),
        (json.dumps({"context": {"a": "x" * 400_000}, "content": "hi"}), 413, "message_too_long"),
        ("x" * (10 * 2**20 + 1), 413, "body_too_large"),
        (iter([b" " * 2**20] * 11), 413, "body_too_large"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str | bytes | int) else "chunked",
)
def test_a_bad_message_is_refused_before_anything_is_stored(client, thread, body, status, code):
    with refused(status, code):
        client.request("POST", f"{thread.path}/messages", content=body)
    assert thread.state().message_count == 0


def test_input_at_the_limits_is_accepted(thread):
    deep = json.loads('{"a": ' + "[" * 62 + "]" * 62 + "}")
    assert thread.send("é" * 400_000, context=deep).types[-1] == "done"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_values_are_counted_exactly_and_never_inside_strings(encoding):
    seven = {'",[': ["\\", '\\",{', "\u2200,,", [], {}]}
    text = json.dumps(seven, ensure_ascii=False).encode(encoding)
    require_few_values(text, 7)
    with pytest.raises(TooLarge, match="SAYSO_MAX_JSON_VALUES"):
        require_few_values(text, 6)


def test_2000_turns_with_a_call_each_fit_as_a_langgraph_client_got_them(client, thread):
    thread.send(script(calls(call("look")), says("Seen.")))
    state = client.request("GET", f"/langgraph/threads/{thread.thread_id}/state").json()
    require_few_values(json.dumps(state["values"]["messages"] * 2000), Settings().max_json_values)


def test_a_body_may_have_a_bom_and_any_content_type(client, thread):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    client.request(
        "POST", f"{thread.path}/messages", content='\ufeff{"content": "hi"}\r\n', headers=form
    )
    assert thread.state().message_count == 2


def test_secrets_are_refused_without_a_key_to_store_them_under(serve):
    with refused(422, "secret_key_missing"):
        serve().new_thread().send("hi", secrets={"a": "b"})


def test_a_frame_is_an_id_a_name_and_one_line_of_json(client, thread):
    text = "two\nlines\r\n\ndata: and \u2028 more"
    response = client.request(
        "POST", f"{thread.path}/messages", json={"content": script(says(text))}
    )
    assert response.headers["content-type"].startswith("text/event-stream")
    frames = re.findall(r"id: (\d+)\nevent: (\w+)\ndata: ([^\n\r]*)\n\n", response.text)
    assert [(number, name, json.loads(data)["type"]) for number, name, data in frames] == [
        ("1", "token", "token"),
        ("2", "usage", "usage"),
        ("3", "done", "done"),
    ]
    assert json.loads(frames[0][2])["content"] == text


def test_a_client_can_wait_for_json_or_not_wait_at_all(client, thread):
    body = {"content": script(calls(call("pay", amount=5)), says("Paid."))}
    wait = {"Accept": "application/json"}
    state = client.request("POST", f"{thread.path}/messages", json=body, headers=wait).json()
    assert (state["status"], len(state["pending"])) == ("awaiting_approval", 1)
    accepted = start(thread, "approve", approved=True)
    assert accepted["run_id"]
    assert thread.events(after=accepted["last_event_id"]).types[0] == "approval"


def test_threads_and_transcripts_come_in_pages(serve):
    client = serve()
    made = [client.new_thread(metadata={"n": n}) for n in range(3)]
    first = client.request("GET", "/threads?limit=2").json()
    rest = client.request("GET", "/threads", params={"cursor": first["next"]}).json()
    assert [each["metadata"]["n"] for each in first["items"] + rest["items"]] == [2, 1, 0]
    assert rest["next"] is None

    made[0].send("hi")
    first = client.request("GET", f"{made[0].path}/messages?limit=1").json()
    rest = client.request("GET", f"{made[0].path}/messages?cursor={first['next']}").json()
    assert [each["content"] for each in first["items"] + rest["items"]] == ["hi", "ok"]


def test_a_thread_names_its_agent_when_there_are_several(serve_agent):
    client = serve_agent(shop.agent, Agent(name="other"), model="openai:mock")
    assert client.request("GET", "/agents").json()["items"][0]["tools"]["pay"] == "effect"
    assert client.new_thread(agent="other").state().agent == "other"
    with refused(422, "agent_required"):
        client.new_thread()
    with refused(404, "agent_not_found"):
        client.new_thread(agent="shopp")


def test_openapi_describes_every_event_and_has_no_dangling_reference(openapi):
    schemas = openapi["components"]["schemas"]
    described = schemas["AnyEvent"]["discriminator"]["mapping"]
    assert {name for name in vars(events) if re.fullmatch(r"(?!Any)\w+Event", name)} == {
        reference.rpartition("/")[2] for reference in described.values()
    }
    assert set(re.findall(r'#/components/schemas/([^"]+)', json.dumps(openapi))) <= schemas.keys()
    sent = openapi["paths"]["/threads/{thread_id}/messages"]["post"]["responses"]["200"]
    assert set(sent["content"]) == {"text/event-stream", "application/json"}
    assert "proposing_task" not in schemas["Approval"]["properties"]


@pytest.mark.stacks("sqlite", "postgres")
def test_log_lines_are_json_with_request_thread_and_run_ids(process):
    server = process().start()
    thread = server.client.new_thread()
    response = server.client.request(
        "POST",
        f"{thread.path}/messages",
        json={"content": "private"},
        headers={"X-Request-ID": "r-1"},
    )
    server.terminate()
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    [done] = [line for line in lines if line["event"] == "run_done"]
    assert done["request_id"] == response.headers["x-request-id"] == "r-1"
    assert (done["thread_id"], len(done["run_id"])) == (thread.thread_id, 36)
    assert "private" not in str(lines)


def test_a_page_of_large_records_ends_early(serve):
    client = serve()
    for _ in range(3):
        client.new_thread(metadata={"filler": "x" * 3_000_000})
    first = client.request("GET", "/threads").json()
    rest = client.request("GET", "/threads", params={"cursor": first["next"]}).json()
    assert (len(first["items"]), len(rest["items"])) == (2, 1)
