import json
import re
from random import Random

import jsonschema_rs
import pytest

from judging import score_case
from whichtool.features.authoring.generate.briefs import Brief
from whichtool.features.authoring.generate.checks import unstated_values
from whichtool.features.authoring.generate.prompts import detail_line
from whichtool.features.authoring.generate.suite_file import case_entries, suite_text
from whichtool.loading.suites import load_suite
from whichtool.loading.tools import load_tools
from whichtool.schemas.sample_values import string_matching
from whichtool.schemas.sampling import sample_arguments
from whichtool.types.tool import Tool
from whichtool.types.trial import Call, Reply
from whichtool.variants.apply import build_view


def tool(**declared):
    schema = {"type": "object", "properties": declared, "required": list(declared)}
    return Tool(name="t", parameters=schema)


def is_valid(schema, arguments):
    return jsonschema_rs.validator_for(schema, validate_formats=True).is_valid(arguments)


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "integer", "minimum": 1000, "maximum": 1002},
        {"type": "integer", "maximum": -5},
        {"type": "integer", "multipleOf": 25},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "string", "minLength": 40},
        {"type": "string", "maxLength": 2},
        {"type": "string", "pattern": r"^[A-Z]{2}-\d{4}(x|y)?$"},
        {"type": "string", "pattern": "^[0-9]+$", "description": "Such as Leeds."},
        *(
            {"type": "string", "format": form}
            for form in ("date", "date-time", "time", "email", "uri", "uuid", "ipv4", "hostname")
        ),
        {"type": ["null", "boolean"]},
        {"enum": [None, 3, 5]},
        {"const": "only"},
        {"anyOf": [{"type": "null"}, {"type": "integer"}]},
        {"allOf": [{"type": "integer"}, {"minimum": 70}]},
        {"type": "array", "items": {"enum": ["a", "b", "c"]}, "minItems": 3, "uniqueItems": True},
        {"type": "array", "prefixItems": [{"type": "integer"}, {"type": "string"}]},
        {"type": "object", "properties": {"again": {"$ref": "#"}, "city": {"type": "string"}}},
    ],
    ids=str,
)
def test_samples_are_valid(schema):
    made = tool(value=schema)
    for seed in range(10):
        assert is_valid(made.parameters, sample_arguments(made, Random(seed), 1).arguments)


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "integer", "minimum": 5, "maximum": 4},
        {"$ref": "#"},
        {"type": "array", "minItems": 10**9},
        False,
    ],
    ids=str,
)
def test_a_schema_that_cannot_be_met_gives_no_sample(schema):
    assert sample_arguments(tool(value=schema), Random(0)) is None


@pytest.mark.parametrize(
    ("name", "schema", "looks"),
    [
        ("customer_email", {}, r"\w+@example\.\w+"),
        ("orderId", {}, r"ORD-\d{4}"),
        ("order_id", {"description": "The order, such as A-1234."}, r"A-\d{4}"),
        ("period", {"description": "One of: 1d, 5d or 1mo."}, "1d|5d|1mo"),
        ("colour", {"examples": ["teal"]}, "teal"),
        ("currency", {"pattern": "^[A-Z]{3}$"}, "EUR|USD|JPY|GBP|CHF|CAD"),
        ("month", {"pattern": r"^\d{4}-\d{2}$"}, r"2026-(0\d|1[012])"),
        ("file_path", {"description": "An Excel workbook."}, r"/.*\.xlsx"),
        ("country", {"description": "Two-letter ISO code."}, "PT|KE|JP|CL|NO"),
        ("country", {"description": "In English."}, "[A-Z][a-z]+"),
        ("language_code", {}, "fr|de|es|ko"),
        ("origin", {"description": "An IATA code."}, "LHR|JFK|NRT|CDG|SYD"),
        ("fillColor", {"description": "In rgb format."}, r"rgb\(\d+,\d+,\d+\)"),
        ("since", {"format": "date"}, r"2027-02-\d\d"),
        ("date_of_birth", {"format": "date"}, r"1992-03-\d\d"),
    ],
)
def test_values_are_plausible(name, schema, looks):
    drawn = sample_arguments(tool(**{name: {"type": "string", **schema}}), Random(1))
    assert re.fullmatch(looks, drawn.arguments[name])


@pytest.mark.parametrize(
    ("declared", "answer", "passes"),
    [
        ({"since": {"description": "After this time (ISO 8601)."}}, "{}T00:00:00Z".format, True),
        ({"since": {"description": "After this time (ISO 8601)."}}, "{}1".format, False),
        ({"day": {"description": "As YYYY-MM-DD."}}, "{}T00:00:00Z".format, False),
        ({"timestamp": {}}, lambda drawn: drawn.replace(" ", "T") + ":00", True),
        ({"ids": {"items": {"type": "integer"}, "minItems": 2}}, lambda drawn: drawn[::-1], True),
    ],
)
def test_an_expectation_takes_every_right_form(write, declared, answer, passes):
    made = tool(**declared)
    drawn = sample_arguments(made, Random(0))
    entries = case_entries([(Brief("direct", 0, made, drawn), "Do it.")], [made])
    suite = load_suite(write("s.yaml", {"tools": [made.model_dump()], "cases": entries}))
    arguments = {name: answer(value) for name, value in drawn.arguments.items()}
    reply = Reply(calls=(Call("t", json.dumps(arguments)),))
    view = build_view([made], suite="s", variant="v")
    assert score_case(suite.cases[0], [made], view, [reply]).passed == passes


def test_a_date_of_another_year_must_be_stated_with_it():
    [born] = sample_arguments(tool(birth_date={"format": "date"}), Random(0)).values
    day = f"March {int(born.value[-2:])}"
    assert unstated_values(f"I was born on {day}.", [born]) == [born]
    assert unstated_values(f"I was born on {day}, 1992.", [born]) == []


def test_values_differ_from_each_other_and_from_defaults():
    text, day = {"type": "string"}, {"type": "string", "format": "date"}
    seat = {"enum": ["standard", "first"], "default": "standard"}
    made = tool(origin=text, destination=text, seat=seat, start_date=day, end_date=day)
    for seed in range(30):
        arguments = sample_arguments(made, Random(seed)).arguments
        assert arguments["origin"] != arguments["destination"]
        assert arguments["seat"] == "first"
        assert arguments["start_date"] < arguments["end_date"]


def test_the_seed_decides_the_sample():
    made = tool(order_id={"type": "string"})
    drawn = [sample_arguments(made, Random(seed)).arguments for seed in (1, 1, 2)]
    assert drawn[0] == drawn[1] != drawn[2]


@pytest.mark.parametrize(
    "pattern", [r"^AS\d+$", r"^[^a-z\s]{3}\.\w{2,}$", "^[가-힣]+$", "^(a|bc)*$"]
)
def test_a_string_is_found_for_a_pattern(pattern):
    assert re.search(pattern, string_matching(pattern, Random(0)))


@pytest.mark.parametrize("pattern", [r"^.+$", r"^\S{3,}$", r"^[^/]+$", r"^(?=.{1,9}$)\w+$"])
def test_the_string_is_short_and_readable(pattern):
    assert all(
        re.fullmatch("[A-Za-z0-9]{2,5}", string_matching(pattern, Random(n))) for n in range(20)
    )


def test_the_string_does_not_depend_on_the_order_of_a_set():
    assert string_matching(r"[^a-z]{6}\W", Random(1)) == "6ZPXU3>"


@pytest.mark.parametrize(
    "pattern",
    ["((a{1000}){1000}){1000}", "(a)" + "".join(rf"(\{n}\{n})" for n in range(1, 60)), r"\p{L}"],
    ids=["repeats", "back-references", "unknown syntax"],
)
def test_a_huge_or_unreadable_pattern_gives_no_string(pattern):
    assert string_matching(pattern, Random(0)) is None


@pytest.mark.parametrize(
    "file",
    ["mcp_github_new_2026-08.json", "mcp_chart.json", "openapi_petstore.yaml", "mcp_git.json"],
)
def test_real_tools_get_valid_arguments_that_pass_their_own_case(shared, write, file):
    source = str(shared / "data" / "tools" / file)
    tools = load_tools([source]).tools
    drafted = []
    for real in tools:
        for optional in (0, 2):
            drawn = sample_arguments(real, Random(optional), optional)
            assert is_valid(real.parameters, drawn.arguments), real.name
            question = f"Case {len(drafted)} " + " ".join(map(detail_line, drawn.values))
            assert not unstated_values(question, drawn.values), question
            drafted.append((Brief("direct", optional, real, drawn), question))
    text = suite_text(case_entries(drafted, tools), {"tools": source}, "w", 0, False)
    suite, view = load_suite(write("s.yaml", text)), build_view(tools, suite="s", variant="v")
    for case, (brief, _) in zip(suite.cases, drafted, strict=True):
        reply = Reply(calls=(Call(brief.tool.name, json.dumps(brief.sample.arguments)),))
        assert score_case(case, tools, view, [reply]).faults == ()
