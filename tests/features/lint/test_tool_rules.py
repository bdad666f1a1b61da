"""Each rule on tools, with inputs that must trip it and near misses that must not."""

import itertools
import random

import pytest

from whichtool.features.lint import descriptions
from whichtool.features.lint.descriptions import name_stems, stems
from whichtool.features.lint.lines import LineFinder
from whichtool.features.lint.tools import tool_findings
from whichtool.types.tool import Tool

GOOD = "List the trains that run between two stations."


def codes(*tools):
    return [finding.code for finding in tool_findings(tools, LineFinder({}))]


def with_parameter(name, schema, required=True, **root):
    parameters = {"type": "object", "properties": {name: schema}, **root}
    parameters.setdefault("required", [name] if required else [])
    return Tool(name="find_trains", description=GOOD, parameters=parameters)


def text(description, **more):
    return {"type": "string", "description": description, **more}


@pytest.mark.parametrize(
    ("name", "description", "expected"),
    [
        ("find_trains", GOOD, []),
        ("find_trains", " \n", ["no-description"]),
        ("get_weather", "Gets the weather.", ["weak-description"]),
        ("getWeather", "A tool to fetch weather information", ["weak-description"]),
        ("get_weather", "get_weather", ["weak-description"]),
        ("get_weather", "TODO", ["weak-description"]),
        ("get_weather", "Gets the weather in a city right now.", []),
        ("get_weather", "天气工具", ["weak-description"]),
        ("get_weather", "날씨 도구입니다", ["weak-description"]),
        ("get_weather", "查询指定城市的实时天气", []),
        ("get_weather", "도시의 현재 날씨를 조회한다", []),
        ("get_weather", "Погода в городе сейчас", []),
        ("run", GOOD, ["generic-name"]),
        ("tool_1", GOOD, ["generic-name"]),
        ("processData", GOOD, ["generic-name"]),
        ("search", GOOD, ["generic-name"]),
        ("search", "useful for searching", ["weak-description", "generic-name"]),
        ("run_tests", GOOD, []),
        ("trains.find", GOOD, ["illegal-name"]),
        ("查询火车", GOOD, ["illegal-name"]),
        ("x" * 65, GOOD, ["illegal-name"]),
        ("3d-print", GOOD, ["unportable-name"]),
        ("find_trains", GOOD * 30, ["long-description"]),
        ("find_trains", f"{GOOD} For buses use the `find_buses` tool.", ["stale-reference"]),
    ],
)
def test_names_and_descriptions(name, description, expected):
    assert codes(Tool(name=name, description=description)) == expected


def test_pointing_to_an_offered_tool_is_fine():
    trains = Tool(name="find_trains", description=f"{GOOD} For buses use find_buses instead.")
    assert codes(trains, Tool(name="find_buses", description="List coaches by route.")) == []


@pytest.mark.parametrize(
    ("name", "schema", "expected"),
    [
        ("origin", text("A station."), []),
        ("origin", {"description": "A station."}, ["untyped-parameter"]),
        ("origin", True, ["untyped-parameter", "undescribed-parameter"]),
        ("origin", {"enum": ["a", "b"], "description": "A station."}, []),
        (
            "stops",
            {"type": "array", "description": "Stations."},
            ["unportable-schema", "untyped-parameter"],
        ),
        ("origin", {"type": "string", "title": "Origin"}, ["undescribed-parameter"]),
        ("tool_input", {"type": "string"}, ["wrapper-argument"]),
        ("__arg1", text("The input."), ["wrapper-argument"]),
        ("input", {"type": "string"}, ["wrapper-argument"]),
        ("input", text("The sentence to translate."), []),
        ("seat", text("One of: standard, first, sleeper."), ["enum-in-prose"]),
        ("level", text("How urgent: low, medium, high"), ["enum-in-prose"]),
        ("unit", text("The scale, celsius or fahrenheit."), ["enum-in-prose"]),
        ("sort", text("排序方式，默认为空，即不排序。"), []),
        ("odd", text("可选值：" + "或者" * 5000 + "!"), ["cut-by-host"]),
        ("place", text("City or region"), []),
        ("seat", text("Either standard or first"), ["enum-in-prose"]),
        ("seat", text("Must be 'standard' or 'first'."), ["enum-in-prose"]),
        ("unit", text("The scale (celsius or fahrenheit)"), ["enum-in-prose"]),
        ("seat", text("Options are:\n- 'first' - wide\n- 'second' - narrow"), ["enum-in-prose"]),
        ("seat", text("座位类型，可选值：一等座、二等座、商务座"), ["enum-in-prose"]),
        ("seat", text("좌석 등급. 일반실, 특실 중 하나"), ["enum-in-prose"]),
        ("seat", text("One of: standard, first.", enum=["standard", "first"]), []),
        ("origin", text("A station, such as 'Leeds' or 'York'."), []),
        ("origin", text("车站，例如：北京或上海"), []),
        ("owner", text("The owner (username or organization)"), []),
        ("code", text("As returned by 'list_stations' or 'find_station'."), []),
        ("start_date", text("When to begin."), ["date-without-format"]),
        ("since", text("An ISO 8601 timestamp."), ["date-without-format"]),
        ("when", text("出发日期"), ["date-without-format"]),
        ("when", text("출발 날짜"), ["date-without-format"]),
        ("start_date", text("When to begin.", format="date"), []),
        ("start_date", {"type": "integer", "description": "Seconds since 1970."}, []),
        ("candidate", text("Who to update."), []),
        ("date_format", text("How to print a day."), []),
        ("strict", {"type": "boolean", "description": "Exact matches."}, ["unportable-name"]),
        ("max-stops", {"type": "integer", "description": "Changes."}, ["unportable-name"]),
        ("at", {"oneOf": [{"type": "string"}], "description": "A stop."}, ["unportable-schema"]),
        ("seat", text("The class.", enum=["", "first"]), ["unportable-schema"]),
        ("seat", text("The class.", default="first"), ["required-with-default"]),
        ("enum", text("A parameter named like a keyword."), []),
        ("required", text("A parameter named like a keyword."), []),
    ],
)
def test_required_parameters(name, schema, expected):
    assert codes(with_parameter(name, schema)) == expected


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (text("The class."), ["unexplained-optional"]),
        (text("The class (optional)."), ["unexplained-optional"]),
        (text("좌석 등급"), ["unexplained-optional"]),
        (text("The class.", type=["string", "null"], default=None), ["unexplained-optional"]),
        (text("The class.", default="first"), []),
        (text("The class. Omit for any."), []),
        (text("The class. If not given, the cheapest."), []),
        (text("Filter by class."), []),
        (text("좌석 등급. 생략하면 일반실"), []),
        (text("座位类型，默认二等座"), []),
        (text("The class.", enum=["first"], default="second"), ["bad-default"]),
        (text("The class.", type="integer", default="2"), ["bad-default"]),
        (text("The class.", type="integer", minimum=1, default=0), ["bad-default"]),
        (text("The class.", type="integer", default=0), []),
        (text("The class. Omit for any.", default=None), ["null-default"]),
    ],
)
def test_optional_parameters(schema, expected):
    assert codes(with_parameter("seat", schema, required=False)) == expected


def test_references_are_followed():
    definitions = {"$defs": {"Seat": text("The class.", enum=["first", "second"])}}
    for default, expected in (("first", []), ("third", ["bad-default"])):
        seat = {"$ref": "#/$defs/Seat", "default": default}
        assert codes(with_parameter("seat", seat, required=False, **definitions)) == expected


def test_a_recursive_schema_ends():
    child = {"type": "array", "items": {"$ref": "#"}, "description": "Branches."}
    assert codes(with_parameter("children", child)) == []


def test_nested_parameters_are_checked_and_named_by_path():
    item = {"type": "object", "properties": {"sku": {"type": "string"}}, "required": ["skuu"]}
    tool = with_parameter("items", {"type": "array", "items": item, "description": "Lines."})
    assert [finding.message for finding in tool_findings([tool], LineFinder({}))] == [
        'parameter "items[].skuu" is required but not declared. Did you mean "sku"?',
        'parameter "items[].sku" has no description',
    ]


def test_an_alternative_may_require_what_its_parent_declares():
    who = {"type": "object", "properties": {"id": text("Its key."), "name": text("Its label.")}}
    who["anyOf"] = [{"required": ["id"]}, {"required": ["name"]}]
    assert codes(with_parameter("who", who)) == []


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("search_docs: Search the knowledge base.", "search_kb: Search the knowledge base.", True),
        ("get_user: Fetch a user's profile.", "load_user: Retrieve the profile of a user.", True),
        ("find_a: 도시의 현재 날씨를 조회한다", "find_b: 도시의 현재 날씨를 조회한다.", True),
        ("find_a: 查询指定城市的实时天气情况", "find_b: 查询指定城市的实时天气", True),
        ("find_a: 查询指定城市的实时天气", "find_b: 查询指定城市的酒店价格", False),
        ("list_tags: List tags in a git repo.", "list_refs: List refs in a git repo.", False),
        ("pin_post: Pin a forum post on top.", "unpin_post: Unpin a forum post on top.", False),
        (
            "search_docs: Search the company knowledge base articles.",
            "search_kb: Search the company knowledge base articles. Prefer search_docs.",
            False,
        ),
    ],
)
def test_similar_tools(first, second, alike):
    tools = [Tool(name=n, description=d) for n, d in (t.split(": ") for t in (first, second))]
    assert ("similar-tools" in codes(*tools)) == alike


def test_the_index_finds_the_pairs_that_trying_all_would():
    rng = random.Random(5)
    vocabulary = ["".join(pair) + "x" for pair in itertools.product("bcdf", "aio")]
    tools = [
        Tool(name=f"t{n}", description=" ".join(rng.sample(vocabulary, rng.randint(1, 9))))
        for n in range(150)
    ]
    texts = [descriptions._ToolStems(t, name_stems(t.name), stems(t.description)) for t in tools]
    expected = {}
    for earlier, later in itertools.combinations(texts, 2):
        if descriptions._confusable(later, earlier):
            expected.setdefault(later.tool.name, earlier.tool.name)
    assert len(expected) > 20
    assert {a.name: b.name for a, b in descriptions.similar_pairs(tools)} == expected


@pytest.mark.parametrize(("count", "findings"), [(128, 0), (129, 1)])
def test_too_many_tools(count, findings):
    tools = [Tool(name=f"ring_{n}", description=f"Sound bell{n}.") for n in range(count)]
    assert codes(*tools) == ["too-many-tools"] * findings
