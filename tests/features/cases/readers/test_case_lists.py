import json
from pathlib import Path

import pytest
import yaml

import whichtool

WATER = {
    "name": "water",
    "description": "Water a bed.",
    "parameters": {
        "type": "object",
        "properties": {
            "bed": {"type": "string"},
            "litres": {"type": "number"},
            "slowly": {"type": "boolean"},
            "plants": {"type": "array", "items": {"type": "string"}},
            "hours": {"type": "array", "items": {"type": "integer"}},
        },
    },
}
WEED = {"name": "weed", "description": "Weed a bed."}
ROWS = [
    {"query": "Water it.", "expectedTools": ["water"]},
    {"query": "Thank you.", "expectedTools": []},
]
PLAIN = [("Water it.", [("water", None)]), ("Thank you.", [])]


@pytest.fixture
def load(cli, write):
    def run(name, content, *flags, tools=("--tools", "tools.json")):
        write("tools.json", json.dumps([WATER, WEED]))
        if not isinstance(content, str):
            dump = yaml.safe_dump if name.endswith("yaml") else json.dumps
            content = dump(content, indent=2, sort_keys=False)
        return cli("import", write(name, content), "--out", "s.yaml", *tools, *flags)

    return run


def suite_cases():
    return whichtool.load_suite("s.yaml").cases


def cases():
    return [
        (case.question, [(call.tool, call.args) for call in case.expect[0]])
        for case in suite_cases()
    ]


@pytest.mark.parametrize("name", ["a.json", "a.yaml"])
@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        {"version": "1", "testCases": ROWS},
        {"cases": ROWS},
        {"prompt": "v2", "data": {"tests": ROWS}},
        {"easy": ROWS[:1], "hard": ROWS[1:]},
        [{"name": "garden", "tests": ROWS}],
        {"first": ROWS[0], "second": ROWS[1]},
        [
            {"input": {"query": row["query"]}, "expected": {"tools": row["expectedTools"]}}
            for row in ROWS
        ],
        {"water": ["Water it."], "none": ["Thank you."]},
        {"version": 1, "by_tool": {"water": [{"query": "Water it."}], "no_tool": ["Thank you."]}},
        [
            {"tool": "water", "questions": ["Water it."]},
            {"tool": "none", "questions": ["Thank you."]},
        ],
        {"Water it.": "water", "Thank you.": "none"},
    ],
)
def test_cases_are_found_wherever_the_file_keeps_them(name, content, load):
    done = load(name, content)
    assert (done.code, "left out" in done.out) == (0, False), done.err
    assert cases() == PLAIN


def test_the_first_cases_are_printed_with_their_lines(load):
    out = load("a.yaml", {"tests": ROWS}).out
    assert 'a.yaml:2: "Water it." expects water\n' in out
    assert 'a.yaml:5: "Thank you." expects no call\n' in out


def test_other_keys_are_listed_and_can_be_named(load):
    content = {"items": [{"Frage": "Water it.", "Werkzeug": "water"}]}
    assert '"Frage", "Werkzeug"' in load("a.yaml", content).err
    load("a.yaml", content, "--column", "question=Frage", "--column", "tool=Werkzeug")
    assert cases() == PLAIN[:1]


@pytest.mark.parametrize("shared", [True, False])
def test_tools_in_the_file_need_no_option(shared, load):
    rows = [{"question": "Water it.", "expected_tool": "water", "args": "litres=2"}]
    setup = {"system_prompt": "Be brief.", "tools": [WATER, WEED]}
    load("a.json", setup | {"tests": rows} if shared else [rows[0] | setup], tools=())
    assert cases() == [("Water it.", [("water", {"litres": 2})])]
    suite = whichtool.load_suite("s.yaml")
    assert ([tool.name for tool in suite.tools], suite.cases[0].system) == (
        ["water", "weed"],
        "Be brief.",
    )


def test_offered_and_forbidden_tools_and_the_group_are_kept(load):
    table = "question,tool,forbidden tools,available tools,group\nA,water,weed,,g\nB,water,,water,g"
    load("a.csv", table)
    found = [(case.forbid, case.offer, case.group) for case in suite_cases()]
    assert found == [(("weed",), None, "g"), ((), ("water",), "g")]


@pytest.mark.parametrize("key", ["input_parameters", "inputParameters"])
def test_a_deepeval_golden_keeps_its_arguments_and_needs_a_label(key, load):
    golden = {"context": ["A fact."], "tools_called": [{"name": "weed"}]}
    call = {"name": "water", "type": "FUNCTION", key: {"bed": "north"}}
    rows = [{"input": "A", "expected_tools": [call]}, {"input": "B", "expected_tools": None}]
    assert "DeepEval" in load("a.json", [golden | row for row in rows]).err
    assert cases() == [("A", [("water", {"bed": "north"})])]


@pytest.mark.parametrize(
    ("cell", "args"),
    [
        ("plants=rose; slowly=yes", {"plants": ["rose"], "slowly": True}),
        ("plants=[rose, 7]; slowly=No", {"plants": ["rose", "7"], "slowly": False}),
        ("hours=7; litres=1.5; bed=7", {"hours": [7], "litres": 1.5, "bed": "7"}),
        ({"bed": None}, {"bed": {"$absent": True}}),
        ("hours=7,19", {"hours": [7, 19]}),
        ({"litres": "2", "hours": ["7"]}, {"litres": 2, "hours": [7]}),
        ({"litres": {"$any": True}}, {"litres": {"$any": True}}),
    ],
)
def test_values_take_their_type_from_the_schema(cell, args, load):
    load("a.json", [{"question": "A", "tool": "water", "args": cell}])
    assert cases() == [("A", [("water", args)])]


def test_a_yaml_number_that_the_schema_wants_as_text_stays_as_typed(load):
    load("a.yaml", "- {question: 1.10, tool: water, args: {bed: 2.10, litres: 2.10}}")
    assert cases() == [("1.10", [("water", {"bed": "2.10", "litres": 2.1})])]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"expected_tool": "water", "args": "slowly=maybe"}, "type boolean"),
        ({"expected_tool": "water", "args": "plants=Paris, France"}, "one item or several"),
        ({"expected_tool": {"name": "water", "with": {"bed": "a"}}}, '"with"'),
        ({"expected_tool": [WATER]}, "a tool's definition"),
        ({"expected_tool": None, "forbidden_tools": ["weed"]}, "does not say what is expected"),
        ({"expected_tool": "water", "context": "It failed before."}, "--column history="),
        ({}, 'it has no "expected_tool"'),
    ],
)
def test_an_uncertain_row_is_left_out_with_its_cause(row, cause, load):
    rows = [{"question": "Water it.", "expected_tool": "water"}, {"question": "B"} | row]
    (skipped,) = load("a.json", {"tests": rows}, "--json").json["skipped"]
    assert cause in skipped
    assert cases() == PLAIN[:1]


def test_context_is_history_if_it_is_messages_and_can_be_ignored(load):
    history = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    rows = [ROWS[0] | {"context": history}, ROWS[1] | {"context": "A note."}]
    load("a.json", rows)
    assert [len(case.history) for case in suite_cases()] == [2]
    load("a.json", rows, "--column", "history=", "--force")
    assert [len(case.history) for case in suite_cases()] == [0, 0]


def test_a_later_turn_is_not_imported_without_the_earlier_ones(load):
    assert "later turn" in load("a.yaml", {"scenarios": [{"turns": ROWS}]}).err
    assert cases() == PLAIN[:1]


def test_no_case_says_why_and_what_to_try(load):
    done = load("a.json", [{"question": f"Q{n}", "tool": "sow"} for n in range(30)])
    summary, cause = done.err.splitlines()
    assert '"sow"' in cause
    assert "30 entries were left out" in summary
    assert "--tools" in summary
    assert not Path("s.yaml").exists()


def test_a_map_from_names_to_descriptions_is_a_tool_source(load):
    load("a.json", {"water": "Water a bed.", "weed": "Weed a bed."}, tools=())
    written = yaml.safe_load(Path("s.yaml").read_text("utf-8"))["tools"]
    assert [(tool["name"], tool["description"]) for tool in written] == [
        ("water", "Water a bed."),
        ("weed", "Weed a bed."),
    ]


def test_a_tool_file_with_examples_is_still_a_tool_file(load):
    tool = {"name": "water", "input_schema": WATER["parameters"], "examples": ROWS}
    assert load("a.json", {"tools": [tool]}, "--json", tools=()).json["kind"] == "tools"
