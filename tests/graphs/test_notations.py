import json
import re
import textwrap

import pytest

from sayso.presets.ops_copilot import TOOLS
from tests.graphs.making import (
    END,
    SAMPLES,
    START,
    choice,
    code,
    compiled,
    faults,
    graph,
    llm,
    tool_node,
)


def edges(text, **options):
    return compiled(text, mock=True, **options).definition.as_json()["edges"]


def plain(*pairs):
    return [{"from": source, "to": target} for source, target in pairs]


@pytest.mark.parametrize(
    ("entry", "state_class"),
    [
        ("START -> a", "MyAgentState"),
        ("START(S) => a", "S"),
        ("START:S → a", "S"),
        ("S -> a", "S"),
        ("start -> a\nSTATE: start", "start"),
        ("Start -> a", "MyAgentState"),
        ("START(S)\n  => a", "S"),
    ],
)
def test_each_way_to_write_the_entry(entry, state_class):
    definition = compiled(entry, name="my_agent", mock=True).definition
    assert [node.name for node in definition.nodes] == ["a"]
    assert definition.state_class == state_class


def one_test(source, function, target, **default):
    return {
        "from": source,
        "conditional": True,
        "tests": [{"function": function, "to": target}],
        **default,
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a -> b, c -> d", plain(("a", "b"), ("a", "c"), ("b", "d"), ("c", "d"))),
        ("a->b\na=>c # and -> d\nb,c→END", plain(("a", "b"), ("a", "c"), ("b", END), ("c", END))),
        ("a -> ok ? b : END", [one_test("a", "ok", "b", default=END)]),
        ("a -> pick(b, END)", [choice("a", {"b": "b", "END": END}, function="pick")]),
        ("a\n  ok => b, c", [one_test("a", "ok", ["b", "c"])]),
        ("a\n\tok -> b\n\n\t=> c", [one_test("a", "ok", "b", default="c")]),
        ("a\n  => b -> c", plain(("a", "b"), ("b", "c"))),
        *(
            (
                f"a -> {form} -> b",
                [{"from": "a", "to": "w", "for_each": "items"}, *plain(("w", "b"))],
            )
            for form in ("w(S.items)", "items | w", "S.items|w", "w(items)")
        ),
    ],
)
def test_each_form_of_edge(text, expected):
    assert edges(f"START -> a\n{text}")[1:] == expected


def test_a_state_block_declares_fields():
    text = """
        STATE: S
          a: List[str]
          # a comment
          b: Optional[int]

          c: Annotated[list, replace]
          d: Annotated[list[AnyMessage], add_messages]
          e: Document
        START:S -> x
    """
    definition = compiled(text, mock=True).definition.as_json()
    assert definition["state"] == {
        "a": "list",
        "b": "int",
        "c": {"type": "list", "reducer": "replace"},
        "d": "messages",
        "e": "any",
    }
    assert "open_state" not in definition


def test_a_name_that_is_a_tool_takes_its_arguments_from_the_state():
    graph = compiled("STATE: S\namount: int\npay: str\nSTART -> pay")
    [node] = graph.definition.nodes
    assert (node.args_from_state, node.output_field, graph.effects) == (
        {"amount": "amount"},
        "pay",
        ["pay"],
    )


RESAVED = {
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "indented": lambda text: textwrap.indent(text, "    "),
    "tabs": lambda text: text.replace("  ", "\t"),
    "blank lines": lambda text: "\n\n" + text.replace("\n", "  \n\n"),
    "no last newline": str.rstrip,
}


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
@pytest.mark.parametrize("sample", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_a_file_saved_another_way_means_the_same(tmp_path, sample, resave):
    text = sample.read_text(encoding="utf-8")
    changed = (
        resave(text) if sample.suffix == ".txt" else re.sub(r"\\n\t+", r"\\n    ", resave(text))
    )
    (tmp_path / sample.name).write_bytes(changed.encode())
    exports = [
        compiled(path, tools=TOOLS, mock=True).export("python")
        for path in (sample, tmp_path / sample.name)
    ]
    assert exports[0] == exports[1]


def test_json_may_have_comments_and_trailing_commas():
    text = '// mine\n{"system_prompt": "a // b, ]", /* x */ "tools": ["pay",],}'
    assert compiled(text).definition.as_json() == {
        "type": "simple",
        "system_prompt": "a // b, ]",
        "tools": ["pay"],
    }


def test_every_fault_is_reported_at_once_with_its_place_and_a_suggestion():
    definition = graph(
        tool_node("a", "pya"),
        tool_node("b", "pay", {"amont": 1}, args_from_state={"memo": "leter"}, on_rejct="a"),
        llm("c", "{lettr}", output_field="letter"),
        code("c", "{'totl': 1}"),
        {"name": "d", "type": "lmm"},
        edges=[("a", "bb"), ("b", "d")],
        state={"letter": "str", "total": "itn"},
        modle="x",
    )
    assert {(each.code, each.path, each.suggestion) for each in faults(definition)} == {
        ("unknown_key", "$.modle", "model"),
        ("unknown_key", "$.nodes[1].on_rejct", "on_reject"),
        ("invalid_value", "$.nodes[4].type", "llm"),
        ("invalid_value", "$.state.total.type", "int"),
        ("duplicate", "$.nodes[3].name", None),
        ("unknown_tool", "$.nodes[0].tool", "pay"),
        ("unknown_field", "$.nodes[1].args_from_state.memo", "letter"),
        ("unknown_parameter", "$.nodes[1].args.amont", "amount"),
        ("missing_parameter", "$.nodes[1].args", None),
        ("unknown_placeholder", "$.nodes[2].prompt_template", "letter"),
        ("unknown_field", "$.nodes[3].code", "total"),
        ("unknown_node", "$.edges[0].to", "b"),
        ("no_entry", "$.edges", None),
    }


def test_arrow_faults_have_lines_and_columns():
    text = "START -> look\nlook -> ->\nlook -> paay\n  \nlook -> ok ? END\n"
    assert [(each.code, each.line, each.column, each.suggestion) for each in faults(text)] == [
        ("syntax", 2, 9, None),
        ("syntax", 5, 17, None),
        ("unbound_name", 3, 9, "pay"),
    ]


BOTH = [(START, "a"), (START, "b")]


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("a -> b", "no_entry"),
        ("", "no_entry"),
        ("START -> a\na\nok => b", "syntax"),
        ("START -> a\na\n  => b\n  ok => c", "syntax"),
        ("START -> a\nEND -> a", "unknown_node"),
        ("START -> a -> START", "unknown_node"),
        ("STATE: S\nx: lsit\nSTART -> a", "unknown_type"),
        ("STATE: S\nx: int\nx: str\nSTART -> a", "duplicate"),
        ("STATE: S\nx: Annotated[int, max]\nSTART -> a", "unknown_reducer"),
        ("STATE: S\nx: int\nSTART -> pay", "missing_parameter"),
        ("STATE: S\nx: int\nSTART -> w(S.x)", "invalid_value"),
        ("STATE:" + " " * 200_000 + "!", "syntax"),
        ("START -> w(S.a), w(S.b)", "invalid_value"),
        (graph(code("a", "[" + "0," * 300_000 + "]")), "too_large"),
        ("START -> a\0", "invalid_text"),
        ("{'type': 'simple'}", "invalid_json"),
        ('{"tools": [], "tools": ["pay"]}', "invalid_json"),
        ("[" * 90_000, "json_too_deep"),
        pytest.param("[" + "0," * 200_000 + "0]", "too_many_values", id="many values"),
        ("[]", "invalid_value"),
        ({"nodes": [code("a")]}, "unknown_key"),
        ({"model": "gpt"}, "invalid_value"),
        ({"context": {"n": {"type": "int", "default": "1"}}}, "invalid_value"),
        (
            graph(code("a", "{'x': 1}"), code("b", "{'x': 2}"), edges=BOTH, state={"x": "int"}),
            "parallel_write",
        ),
        (graph(code("a"), state={"x": {"type": "str", "reducer": "merge"}}), "invalid_value"),
        (graph(code("a"), state={"sayso_open": "dict"}), "reserved_name"),
        (graph(code("__end__")), "reserved_name"),
        (graph(code("a") | {"name": "b"}), "invalid_code"),
        (graph(code("a", "(")), "invalid_code"),
        (
            graph({"name": "a", "type": "function", "code_file": "/etc/hostname"}),
            "code_file_refused",
        ),
        (graph(tool_node("a", "pay", {"amount": "5"})), "invalid_arguments"),
        (graph(tool_node("a", "look", args_from_context={"size": "n"})), "unknown_field"),
        (graph(llm("a", "")), "missing_key"),
        (graph(code("a"), edges=[(START, "a"), choice("a", {})]), "invalid_value"),
        (graph(code("a"), edges=[(START, "a"), choice("a", {"x": END})]), "unknown_field"),
        (graph(*(code(f"n{n}") for n in range(2001))), "too_large"),
        ("START -> " + " -> ".join(f"n{n}" for n in range(2001)), "too_large"),
        (
            ", ".join(f"a{n}" for n in range(900))
            + " -> "
            + ", ".join(f"b{n}" for n in range(900)),
            "too_large",
        ),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_fault_is_named(source, fault):
    assert fault in [each.code for each in faults(source, mock=True)]


def test_a_name_that_could_be_either_is_an_error():
    assert faults("START -> look", functions={"look": dict})[0].code == "ambiguous_name"


def test_a_tool_cannot_be_called_as_a_function():
    definition = graph({"name": "a", "type": "function", "function": "sneak"})
    assert faults(definition, functions={"sneak": TOOLS[2]})[0].code == "ambiguous_name"


def test_dead_ends_are_warnings():
    warnings = compiled(
        graph(code("a"), code("b"), edges=[(START, "a"), ("a", "a"), ("a", END)])
    ).diagnostics
    assert [(each.severity, each.code, each.path) for each in warnings] == [
        ("warning", "unreachable", "$.nodes[1]"),
        ("warning", "endless_loop", "$.nodes[0]"),
    ]


def test_a_code_file_is_read_from_beside_the_definition_only(tmp_path):
    folder = tmp_path / "mine"
    (folder / "functions").mkdir(parents=True)
    for place in (folder / "functions", tmp_path):
        (place / "a.py").write_bytes(b"\xef\xbb\xbfasync def a(state):\r\n    return {}\r\n")
    path = folder / "definition.json"
    path.write_text(
        json.dumps(graph({"name": "a", "type": "function", "code_file": "functions/a.py"}))
    )
    assert (compiled(path).name, compiled(path).definition.nodes[0].code[:9]) == (
        "mine",
        "async def",
    )
    path.write_text(path.read_text().replace("functions/", "../"))
    assert [each.code for each in faults(path)] == ["unreadable_file"]
