import json
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judging import reply, score, tool
from whichtool.schemas.validate import schema_faults, violations
from whichtool.types.tool import Tool
from whichtool.util.text import first_sentence, name_in_words
from whichtool.variants.apply import build_view
from whichtool.variants.draft import StepInputs
from whichtool.variants.steps import STEPS, parse_variant

BUILT_IN = [
    "original",
    *(n for n, kind in STEPS.items() if not kind.argument and n not in ("strict", "list-names")),
]

pytestmark = pytest.mark.usefixtures("train_files")

TRAINS = Tool(
    name="findTrains",
    description="List trains, e.g. to York. For refunds use get_refund.",
    parameters={
        "type": "object",
        "properties": {
            "day": {"type": "string", "format": "date", "description": "The day. Not the past."},
            "legs": {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/leg"}},
        },
        "required": ["day"],
        "$defs": {
            "leg": {
                "type": "object",
                "properties": {
                    "seat": {"type": "string", "enum": ["a", "b"], "description": "Class"}
                },
            }
        },
    },
)


def shown(tools, *steps, **inputs):
    steps = parse_variant("+".join(steps) or "original", inputs.get("rewrites", ()))
    return build_view(tools, suite="s", variant="v", steps=steps, inputs=StepInputs(**inputs)).tools


def parts(*steps):
    (changed,) = shown([TRAINS], *steps)
    schema = changed.parameters
    return (
        changed.description,
        schema["properties"]["day"],
        schema["$defs"]["leg"]["properties"]["seat"],
    )


DAY = {"type": "string", "format": "date"}
SEAT = {"type": "string", "enum": ["a", "b"]}
FULL_DAY = DAY | {"description": "The day. Not the past."}
FULL_SEAT = SEAT | {"description": "Class"}
TEXT = TRAINS.description


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("original", (TEXT, FULL_DAY, FULL_SEAT)),
        ("vague", ("find trains", DAY, SEAT)),
        (
            "first-sentence",
            ("List trains, e.g. to York.", DAY | {"description": "The day."}, FULL_SEAT),
        ),
        ("no-descriptions", ("", DAY, SEAT)),
        ("no-param-descriptions", (TEXT, DAY, SEAT)),
        ("no-enums", (TEXT, FULL_DAY, {"type": "string", "description": "Class"})),
        (
            "enums-in-prose",
            (TEXT, FULL_DAY, {"type": "string", "description": 'Class. One of: "a", "b".'}),
        ),
        (
            "no-formats",
            (TEXT, {"type": "string", "description": FULL_DAY["description"]}, FULL_SEAT),
        ),
        ("untyped", (TEXT, {}, {})),
        (
            "vague+enums-in-prose",
            ("find trains", DAY, {"type": "string", "description": 'One of: "a", "b".'}),
        ),
        ("enums-in-prose+vague", ("find trains", DAY, {"type": "string"})),
    ],
)
def test_what_each_step_shows_at_every_depth(steps, expected):
    assert parts(*steps.split("+")) == expected


@pytest.mark.parametrize("step", [step for step in BUILT_IN if step != "opaque-params"])
def test_a_parameter_named_like_a_keyword_survives(step):
    names = ["enum", "type", "format", "description", "properties", "required", "title", "pattern"]
    default = {"enum": [1], "description": "data"}
    inner = {"type": "object", "properties": {name: {"type": "string"} for name in names}}
    (changed,) = shown(
        [tool("f", box=inner | {"default": default}, **dict.fromkeys(names[:5], "string"))], step
    )
    box = changed.parameters["properties"]["box"]
    assert list(changed.parameters["properties"]) == ["box", *names[:5]]
    assert list(box["properties"]) == names
    assert step == "untyped" or box["default"] == default


def test_opaque_params_hide_names_at_every_depth_and_map_back():
    (changed,) = shown([TRAINS], "opaque-params")
    assert changed.parameters["required"] == ["arg_1"]
    assert not any(
        f'"{name}"' in json.dumps(changed.parameters) for name in ("day", "legs", "seat")
    )
    call = reply(("findTrains", {"arg_1": "2027-03-02", "arg_2": [{"arg_3": "b"}]}))
    assert score(
        [TRAINS], [("findTrains", {"legs": [{"seat": "b"}]})], call, steps=["opaque-params"]
    ).passed


def test_opaque_params_follow_references_into_properties():
    tree = tool("f", node={"properties": {"kids": {"items": {"$ref": "#/properties/node"}}}})
    (changed,) = shown([tree], "opaque-params")
    assert changed.parameters["properties"]["arg_1"]["properties"]["arg_2"]["items"] == {
        "$ref": "#/properties/arg_1"
    }


def test_opaque_names_keep_pointers_to_other_tools_true():
    first, second = shown([TRAINS, tool("get_refund")], "opaque-names")
    assert (first.name, second.name) == ("tool_1", "tool_2")
    assert first.description.endswith("For refunds use tool_2.")


def test_refused_names_go_out_legal_and_distinct_and_come_back():
    tools = [tool(name) for name in ("a.b", "a_b", "a/b", "天気", "9lives", "x" * 70, "x" * 71)]
    names = [changed.name for changed in shown(tools)]
    assert names[:5] == ["a_b_2", "a_b", "a_b_3", "tool", "_9lives"]
    assert len(set(names)) == len(tools)
    assert max(map(len, names)) == 64
    assert score(tools, ["a.b"], reply(("a_b_2", {}))).passed


def test_a_rewrite_merges_removes_and_wins_over_a_built_in():
    patch = {
        "description": "Trains.",
        "parameters": {"day": {"format": None, "description": "When."}},
    }
    (changed,) = shown([TRAINS], "vague", rewrites={"vague": {"findTrains": patch}})
    assert changed.description == "Trains."
    assert changed.parameters["properties"]["day"] == {"type": "string", "description": "When."}


@pytest.mark.parametrize("step", ["no-enums", "enums-in-prose", "no-formats", "untyped"])
def test_taking_constraints_away_never_rejects_what_was_valid(step):
    either = {"oneOf": [{"enum": ["a"], "maxLength": 1}, {"enum": ["bb"], "minLength": 2}]}
    picky = tool(
        "f", x=either, y={"$ref": "#/properties/x/oneOf/0"}, z={"not": {"enum": [1], "minimum": 1}}
    )
    (changed,) = shown([picky], step)
    assert violations(changed.parameters, {"x": "a", "y": "a", "z": 2}) == []


def test_more_distractors_add_to_fewer_and_never_share_a_name():
    own, pool = [tool("a_b"), tool("z")], [tool(name) for name in ["aB", "z", *"cdefghij"]]
    few, many = ([t.name for t in shown(own, f"distractors:{n}", pool=pool)] for n in (3, 8))
    assert len(few) == 5
    assert sorted(many) == ["a_b", *"cdefghij", "z"]
    assert [name for name in many if name in few] == few
    assert few.index("a_b") < few.index("z")
    assert [t.name for t in shown(own, "distractors:3", pool=pool, seed=1)] != few


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Costs 1.5 dollars. Cheap.", "Costs 1.5 dollars."),
        ("Files, links, etc. are listed. More.", "Files, links, etc. are listed."),
        ("Lists it (sorted. Mostly) for you. More.", "Lists it (sorted. Mostly) for you."),
        ("\n  Reads a\n  file\n\nArgs: x", "Reads a\n  file"),
        ("查询天气。不用于退款。", "查询天气。"),
        ("No full stop", "No full stop"),
    ],
)
def test_first_sentence(text, first):
    assert first_sentence(text) == first


def test_names_in_words():
    assert {name_in_words(n) for n in ("getHTTPStatus", "get_http-status", "get.http.status")} == {
        "get http status"
    }


_NAMES = st.sampled_from(["a", "b_c", "enum", "type", "description", "arg_1"])
_LEAVES = st.sampled_from(
    [FULL_DAY, FULL_SEAT, {"const": 1}, {"type": "integer", "minimum": 1}, {}]
)
_SCHEMAS = st.recursive(
    _LEAVES,
    lambda inner: st.one_of(
        st.dictionaries(_NAMES, inner, max_size=3).map(
            lambda p: {"properties": p, "required": list(p)}
        ),
        inner.map(lambda items: {"type": "array", "items": items}),
        st.lists(inner, min_size=1, max_size=2).map(lambda options: {"oneOf": options}),
    ),
    max_leaves=5,
)


@settings(max_examples=150)
@given(
    st.dictionaries(_NAMES, _SCHEMAS, max_size=3),
    st.lists(st.sampled_from([*BUILT_IN, "mine"]), max_size=4),
)
def test_no_variant_changes_its_input_or_breaks_a_schema(properties, steps):
    tools = [
        Tool(name="a.b", description="One. Two.", parameters={"properties": deepcopy(properties)})
    ]
    rewrites = {
        "mine": {"a.b": {"parameters": {name: {"description": "x"} for name in properties}}}
    }
    before = deepcopy((tools, rewrites))
    (changed,) = shown(tools, *steps, rewrites=rewrites)
    assert (tools, rewrites) == before
    assert schema_faults(changed.parameters) == []
    assert len(changed.parameters["properties"]) == len(properties)


@pytest.mark.parametrize("steps", [["git:c++"], ["git:c++", "vague"], ["git:main", "vague"]])
def test_a_git_ref_may_end_in_plus_signs(steps):
    assert [step.text for step in parse_variant("+".join(steps))] == steps
