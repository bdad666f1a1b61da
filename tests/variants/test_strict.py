"""The step `strict`: each provider's form, and how a reply under it is scored."""

import json

import pytest

import whichtool
from judging import case_of, reply, score_case, tool
from scripted import calls
from whichtool.loading.tools import load_tools
from whichtool.schemas.validate import schema_faults
from whichtool.schemas.walk import subschemas
from whichtool.types.settings import Model
from whichtool.types.tool import Tool
from whichtool.util.errors import InputError
from whichtool.variants.apply import build_view
from whichtool.variants.steps import parse_variant
from whichtool.variants.strict import as_sent, strict_faults

GPT, CLAUDE = Model(model="openai/x"), Model(model="bedrock/anthropic.claude-x")
SEAT = {"type": "object", "properties": {"row": {"type": "integer"}, "side": {"enum": ["l", "r"]}}}
BOOK = tool(
    "book",
    ["guests"],
    guests={"type": "integer", "minimum": 1},
    meal={"type": "string", "enum": ["veg", "fish"], "default": "veg"},
    note={"type": ["string", "null"]},
    seats={"type": "array", "items": SEAT},
)


def strict(*tools, steps="strict"):
    return build_view(tools, suite="s", variant="v", steps=parse_variant(steps))


def test_openais_form_requires_everything_and_lets_optional_arguments_be_null():
    schema = as_sent(strict(BOOK), GPT).tools[0].parameters
    assert (schema["required"], schema["additionalProperties"]) == ([*schema["properties"]], False)
    assert schema["properties"]["guests"] == {"type": "integer", "minimum": 1}
    assert schema["properties"]["meal"]["type"] == ["string", "null"]
    assert schema["properties"]["meal"]["enum"] == ["veg", "fish", None]
    assert schema["properties"]["seats"]["items"]["required"] == ["row", "side"]


def test_anthropics_form_keeps_optional_arguments_and_moves_bounds_into_words():
    schema = as_sent(strict(BOOK), CLAUDE).tools[0].parameters
    assert (schema["required"], schema["additionalProperties"]) == (["guests"], False)
    assert schema["properties"]["guests"] == {"type": "integer", "description": "(minimum: 1)"}


@pytest.mark.parametrize(
    ("keyword", "value", "kept_for"),
    [
        ("format", "date", [GPT, CLAUDE]),
        ("format", "uri", [CLAUDE]),
        ("format", "phone", []),
        ("uniqueItems", True, []),
        ("pattern", "^[a-z]+$", [GPT, CLAUDE]),
        ("pattern", "^(?!x).+$", []),
    ],
)
def test_a_constraint_that_the_provider_rejects_moves_into_words(keyword, value, kept_for):
    view = strict(tool("f", ["a"], a={"type": "string", keyword: value}))
    for model in (GPT, CLAUDE):
        rest = {keyword: value} if model in kept_for else {"description": f"({keyword}: {value})"}
        assert as_sent(view, model).tools[0].parameters["properties"]["a"] == {
            "type": "string",
            **rest,
        }


@pytest.mark.parametrize(
    ("model", "want", "got", "failure"),
    [
        (GPT, {"meal": "veg", "note": {"$absent": True}}, {"meal": None, "note": None}, None),
        (GPT, {"note": None}, {"note": None}, None),
        (GPT, {"seats": [{"row": 2}]}, {"seats": [{"row": 2, "side": None}]}, None),
        (GPT, {"meal": "fish"}, {"meal": None}, "missing_argument"),
        (GPT, {}, {"guests": None}, "wrong_type"),
        (CLAUDE, {}, {"meal": None}, "wrong_type"),
        (CLAUDE, {}, {"guests": 0}, "wrong_value"),
    ],
)
def test_null_counts_as_omitted_only_where_the_form_forces_it(model, want, got, failure):
    case = case_of([("book", want)], extra_args="allow")
    answer = reply(("book", {"guests": 2} | got))
    assert score_case(case, [BOOK], strict(BOOK), [answer], model).failure == failure


def test_a_run_sends_the_flag_whatever_the_order_of_steps_and_rescoring_agrees(run, server):
    server.script = lambda request: calls(
        ("tool_1", {"arg_1": "Hull", "arg_2": None, "arg_3": None, "arg_4": None})
    )
    run("-v", "strict+opaque-names+opaque-params+distractors:3", "--case", "hull", "--out", "out")
    assert [entry["function"]["strict"] for entry in server.requests[0].body["tools"]] == [True] * 5
    stored = whichtool.open_run("out")
    assert stored.column("passed") == stored.column("valid_as_shown") == [True]


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"type": "object", "additionalProperties": {"type": "string"}}, "keys that it does not"),
        ({"type": "object"}, "no `properties`"),
        ({"allOf": [SEAT, {"properties": {"a": {}}}]}, "Merge them"),
        (SEAT | {"allOf": [{"properties": {"a": {}}}]}, "Merge them"),
        (SEAT | {"oneOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]}, "Merge them"),
    ],
)
def test_a_schema_without_a_strict_form_is_refused_with_the_fix(schema, words):
    with pytest.raises(InputError, match=rf"tag\.labels cannot be made strict.*{words}.*--exclude"):
        strict(tool("tag", labels=schema))


TREE = Tool(name="tree", parameters={"type": "object", "properties": {"left": {"$ref": "#"}}})


@pytest.mark.parametrize(
    ("tools", "openai", "anthropic"),
    [
        ([BOOK], None, None),
        ([tool("f", a={"type": "string", "not": {"const": "x"}})], "`not` (f.a)", "`not` (f.a)"),
        ([tool("f", a={"type": "string", "anyOf": [{"const": "x"}]})], None, "beside `type` (f.a)"),
        ([tool("f", a={"enum": [[1], [2]]})], None, "a list in `enum`"),
        ([tool("f", a={})], "no type (f.a)", None),
        ([TREE], None, "a recursive schema (tree)"),
        ([tool(f"f{n}") for n in range(21)], None, "more than 20 tools"),
        ([tool("f", **{f"p{n}": "string" for n in range(25)})], None, "more than 24 optional"),
    ],
)
def test_what_each_provider_would_refuse(tools, openai, anthropic):
    for model, words in ((GPT, openai), (CLAUDE, anthropic)):
        assert [words in fault for fault in strict_faults(strict(*tools), model)] == [True] * bool(
            words
        )


def test_tools_that_say_strict_give_one_warning_that_names_the_step(run, write):
    entries = [{"type": "function", "function": {"name": n, "strict": True}} for n in "abc"]
    write("openai.json", entries)
    cases = [{"question": "a", "expect": []}, {"question": "b", "expect": [], "tools": entries}]
    for name in ("one", "two"):
        write(f"{name}.yaml", {"tools": "openai.json", "cases": cases})
    write("e.yaml", {"suites": ["one.yaml", "two.yaml"]})
    assert run(file="e.yaml").err.count("-v strict") == 1
    assert "-v strict" not in run("-v", "strict", file="e.yaml").err


@pytest.mark.parametrize("file", ["mcp_github_new_2026-08.json", "mcp_chart.json", "mcp_git.json"])
def test_real_tools_come_out_valid_and_closed(shared, file):
    made = 0
    for real_tool in load_tools([str(shared / "data/tools" / file)]).tools:
        try:
            view = strict(real_tool)
        except InputError:
            continue
        made += 1
        for model in (GPT, CLAUDE):
            schema = as_sent(view, model).tools[0].parameters
            assert schema_faults(schema) == [], json.dumps(schema)
            objects = [inner for _, inner in subschemas(schema) if "properties" in inner]
            assert all(inner["additionalProperties"] is False for inner in objects)
    assert made >= 10
