import codecs
import json
import runpy
from pathlib import Path

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whichtool
from trains import SUITE, TOOLS
from whichtool.util.document import parse_document, read_document
from whichtool.util.yaml_writer import dump_yaml

pytestmark = pytest.mark.usefixtures("train_files")


def one_case(text):
    return f"tools: tools.yaml\ncases:\n  - question: Hi\n    {text}\n"


def args(text):
    return one_case(f"expect: {{tool: find_trains, args: {text}}}")


def expected_args(write, text):
    return whichtool.load_suite(write("s.yaml", args(text))).cases[0].expect[0][0].args


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        (one_case("expcet: []"), 's.yaml:4: unknown key "expcet". Did you mean "expect"?'),
        (one_case("tags: [a]"), "s.yaml:3: the case has no `expect`."),
        (one_case("expect:"), "s.yaml:4: `expect` is empty. Write `[]` for no call."),
        (one_case("expect: []\n    expect: []"), 's.yaml:5: "expect" is already set on line 4'),
        (one_case("expect: []\n    expect_any: [[]]"), "s.yaml:5: a case cannot have both"),
        (one_case("expect_any: []"), "s.yaml:4: `expect_any` is empty"),
        (
            one_case("expect: find_train"),
            's.yaml:4: no tool "find_train". Did you mean "find_trains"?',
        ),
        (
            one_case("expect:\n      - tool: refund\n        ticket: a"),
            's.yaml:6: unknown key "ticket"',
        ),
        (one_case("expect:\n      - tool: refund\n    args: {}"), 's.yaml:6: unknown key "args"'),
        (one_case("expect:\n      tool: refund\n      args:"), "s.yaml:6: `args` is empty"),
        (
            one_case("expect: []\n    strings: txt"),
            's.yaml:5: "txt" is not allowed here. Did you mean "text"?',
        ),
        (one_case("expect: []\n  - {question: Hi, expect: refund}"), "s.yaml:5: duplicate id"),
        (one_case("expect: []\n  - {question: Hi, you there, expect: []}"), "contains a comma"),
        (one_case("expect: refund\n    forbid: [refund]"), "s.yaml:5: refund is both expected and"),
        (one_case("expect: []\n    allow: {refnd: ok}"), 's.yaml:5: no tool "refnd"'),
        (
            args("{orign: a}"),
            's.yaml:4: find_trains has no argument "orign". Did you mean "origin"?',
        ),
        (args("{origin: York, UK}"), "contains a comma"),
        (args("{origin: {$txt: a}}"), 's.yaml:4: no matcher "$txt". Did you mean "$text"?'),
        (args("{origin: {$regex: '('}}"), "s.yaml:4: $regex is not a regular expression"),
        (args("{guests: {$range: [3, 1]}}"), "s.yaml:4: $range takes [low, high]"),
        (args("{guests: {$tolerance: 1}}"), "s.yaml:4: $tolerance can only be used with $approx"),
        (args("{guests: {$any: false}}"), "s.yaml:4: $any takes `true`"),
        (args("{guests: {$one_of: []}}"), "s.yaml:4: $one_of takes a list"),
        (args("{origin: {$text: a, $regex: b}}"), "s.yaml:4: $text cannot be combined"),
        ("tools: tools.yaml\ncases: []\n", "s.yaml:2: the suite has no cases"),
        ("tools: tools.yaml\ncases:\n", "s.yaml:2: `cases` is empty"),
        ("tools: tools.yaml\ncases: [Hi]\n", "s.yaml:2: this entry must be a mapping"),
        ("cases: [{question: a, expect: []}]\n", "s.yaml:1: the suite has no `tools`"),
        (
            SUITE.replace("tools.yaml", "tool.yaml"),
            's.yaml:1: tool.yaml: no such file. Did you mean "tools.yaml"?',
        ),
        (
            SUITE.replace("tools.yaml", "python:os:getcwd"),
            "s.yaml:1: a suite cannot start a server or run code",
        ),
        (SUITE.replace("tools.yaml", "s.yaml"), "a tool file is needed here"),
        (SUITE + "api_base: x\n", 'unknown key "api_base"'),
        ("version: 2\n" + SUITE, "s.yaml:1: format version 2 is newer"),
        (SUITE + "---\n" + SUITE, "a second document starts here"),
        (SUITE.replace("    tags", "\ttags"), "s.yaml:6: not valid YAML"),
        (SUITE.replace("Thanks,", "Note: thanks"), "s.yaml:17: not valid YAML"),
        (SUITE.replace("Thanks", "Grüße").encode("cp1252"), "s.yaml:17: is not UTF-8"),
        (one_case("expect: !!python/name:os.system x"), "s.yaml:4: the YAML tag"),
        ("", "s.yaml:1: the file is empty"),
        ('{"id": 1}\n{"id": 2}\n', "s.yaml:2: this is JSON Lines"),
        (TOOLS, "has tools but no `cases`"),
        ("a: " + "[" * 50_000, "nested more than 100 levels"),
        ("a: &a [*a]", "has the anchor &a"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            "aliases expanded",
        ),
        (
            "suites: [suite.yaml]\nrepeats: 0\n",
            "s.yaml:2: `repeats` should be greater than or equal to 1",
        ),
        (
            "suites: [suite.yaml]\nvariants:\n  - vague\n  - no-enum\n",
            's.yaml:4: no variant "no-enum" for the suite suite. Did you mean "no-enums"?',
        ),
        (
            "suites: [suite.yaml]\nmodels: [{model: a, api_bse: b}]\n",
            's.yaml:2: unknown key "api_bse". Did you mean "api_base"?',
        ),
        (
            "suites: [suite.yaml]\ntags: [date]\n",
            's.yaml:2: no case has the tag "date". Did you mean "dates"?',
        ),
        ("suites: [suite.yaml]\nfloors: {pased: 0.5}\n", 'Did you mean "passed"?'),
        ("suites: [suite.yaml]\nfloors: {passed: 80}\n", "less than or equal to 1"),
        ("suites: [suite.yaml, suite.yaml]\n", "s.yaml:1: two suites are named"),
        ("suits: [suite.yaml]\n", 's.yaml:1: unknown key "suits". Did you mean "suites"?'),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_bad_file_is_refused_with_its_line_before_any_request(run, server, write, suite, message):
    result = run(file=write("s.yaml", suite))
    assert message in result.err
    assert (result.code, server.requests, Path("reports").exists()) == (2, [], False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "type: integer",
            "type: int",
            "tools.yaml:9: find_trains: invalid schema at properties.guests.type: "
            '"int" is not a JSON Schema type. Did you mean "integer"?',
        ),
        ("{type: integer}", "{type: integer, required: true}", "`required` is a list of names"),
        (
            "{type: integer}",
            "{$ref: 'file:///nowhere.json'}",
            "tools.yaml:9: find_trains: invalid schema at properties.guests.$ref",
        ),
        (
            '"Station name, such as Leeds."',
            "Station name, such as Leeds.",
            'tools.yaml:7: "such as Leeds." has no value',
        ),
        (
            "{type: object, properties: {ticket: {type: string}}, required: [ticket]}",
            "{ticket: {type: string}}",
            "Put the parameters under `properties:`",
        ),
        (
            "name: refund",
            "name: find_trains",
            'tools.yaml:12: another tool is already named "find_trains", at tools.yaml:2',
        ),
        (
            "description: Refund",
            "descripton: Refund",
            'tools.yaml:13: unknown key "descripton". Did you mean "description"?',
        ),
        (
            "tools:",
            "rewrites: {v: {refnd: {description: x}}}\ntools:",
            'tools.yaml:1: no tool "refnd"',
        ),
        (
            "tools:",
            "rewrites: {v: {refund: {parameters: {tickt: {}}}}}\ntools:",
            'no parameter "tickt". Did you mean "ticket"?',
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_tool_file_is_refused_with_its_line(run, write, old, new, message):
    write("tools.yaml", TOOLS.replace(old, new))
    result = run()
    assert result.code == 2
    assert message in result.err


def test_every_problem_is_reported_together(run, write):
    write(
        "tools.yaml",
        TOOLS.replace("type: integer", "type: int").replace("format: date", "format: 3"),
    )
    write(
        "suite.yaml",
        SUITE.replace("system", "sytem").replace("tags", "tgas").replace("ticket", "tick"),
    )
    places = [line.split(": ")[0] for line in run().err.splitlines()]
    assert places == [
        "suite.yaml:2",
        "suite.yaml:6",
        "suite.yaml:15",
        "tools.yaml:8",
        "tools.yaml:9",
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tag", "nope"], 'no case has the tag "nope"'),
        (["--case", "frist"], 'Did you mean "first"?'),
        (["--case", "hull", "--tag", "dates"], "none of the cases selected by id"),
        (["--repeats", "0"], "--repeats should be greater than or equal to 1"),
        (["--repeats", "99999999"], "trials, and the limit is"),
        (["-v", "vage"], 'Did you mean "vague"?'),
        (["-v", "vague+tools.yaml"], "must be the first step"),
        (["-v", "distractors:999"], "pass a larger pool"),
        (["--shard", "0/2"], "--shard must be I/N"),
        (["--shard", "1/5"], "4 cases cannot be split into 5 shards"),
        (["--out", "."], "is not an empty folder"),
        (["--out", "suite.yaml/run"], "cannot be written"),
        (["--repeat-count", "2"], "--repeat-count"),
    ],
)
def test_bad_options_are_refused_before_any_request(run, server, flags, message):
    result = run(*flags)
    assert message in result.err
    assert (result.code, server.requests) == (2, [])


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("{guests: two}", 'the expected guests, "two", is not of type integer'),
        ('{guests: "2"}', 'the expected guests, "2", is not of type integer'),
        ("{seat: {$one_of: [first, 1st]}}", 'the expected seat, "1st", is not in the enum'),
        ("{day: tomorrow}", "does not fit the format date"),
        ("{origin: {$absent: true}}", "origin is required"),
        ("{guests: {$text: two}}", "$text can never match"),
        ("{origin: York #1\n      }", "#1 starts a comment"),
    ],
)
def test_an_expectation_that_cannot_be_met_is_a_warning(run, write, text, warning):
    result = run(file=write("s.yaml", args(text)))
    assert result.code == 0
    assert "warning: s.yaml:4: " in result.err
    assert warning in result.err


@pytest.mark.parametrize(
    "typed",
    [
        "NO",
        "on",
        "12:30",
        "02134",
        "2027-03-02",
        "1.10",
        "12345",
        "1e3",
        "true",
        "null",
        "0x1F",
        "1_000",
    ],
)
def test_an_unquoted_scalar_for_a_string_is_its_text_as_typed(write, typed):
    assert expected_args(write, f"{{origin: {typed}}}") == {"origin": typed}
    nested = expected_args(write, f"{{origin: {{$optional: {{$one_of: [{typed}]}}}}}}")
    assert nested == {"origin": {"$optional": {"$one_of": [typed]}}}


def test_text_fields_and_string_enums_are_text_as_typed(write):
    write(
        "tools.yaml", TOOLS.replace("[standard, first], default: standard", "[1.10, 2], default: 2")
    )
    suite = whichtool.load_suite(
        write(
            "s.yaml", "tools: tools.yaml\ncases: [{id: 1.10, question: 42, tags: 2027, expect: []}]"
        )
    )
    assert (suite.cases[0].id, suite.cases[0].question, suite.cases[0].tags) == (
        "1.10",
        "42",
        ("2027",),
    )
    assert suite.tools[0].parameters["properties"]["seat"] == {
        "type": "string",
        "enum": ["1.10", "2"],
        "default": "2",
    }


_WIDE = SUITE.replace("Thanks", "ありがとう 🚆 شكرا")
_DATA = parse_document(_WIDE, "s").data
_MERGED = "x-base: &base {tool: refund, args: {}}\n" + _WIDE.replace(
    "{tool: refund, args", "{<<: *base, args"
)


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + _WIDE.encode(),
        _WIDE.replace("\n", "\r\n"),
        _WIDE.encode("utf-16"),
        "---\n# A comment\n" + _WIDE.replace("[dates]", "[dates]  # more") + "...\n",
        _MERGED,
        json.dumps(_DATA),
        json.dumps(_DATA, indent="\t", ensure_ascii=False),
    ],
    ids=["bom", "crlf", "utf-16", "comments", "merge keys", "json", "json with tabs"],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(write, saved):
    lines = {"cases": {"__all__": {"line"}}}
    clean = whichtool.load_suite(write("s.yaml", _WIDE)).model_dump(exclude=lines)
    suite = whichtool.load_suite(write("s.yaml", saved))
    assert (suite.model_dump(exclude=lines), suite.warnings) == (clean, ())


def test_a_derived_id_holds_when_the_case_moves_or_its_expectation_changes(write):
    def ids(*cases):
        suite = whichtool.load_suite(write("s.yaml", {"tools": "tools.yaml", "cases": list(cases)}))
        return [case.id for case in suite.cases]

    one, two = {"question": "Any trains?", "expect": []}, {"question": "Any trains!", "expect": []}
    assert ids(one, two) == ids(two, one | {"expect": "refund"})[::-1]
    assert ids(one) == ["any-trains-08bf71"]


def test_tools_may_be_paths_inline_or_a_cases_own(write):
    write("defs/more.yaml", {"tools": [{"name": "more"}]})
    cases = [
        {"question": "a", "expect": ["more", "inline", "refund"]},
        {"question": "b", "tools": [{"name": "own"}], "expect": "own"},
    ]
    tools = ["../tools.yaml", "../defs/more.yaml", {"name": "inline"}]
    suite = whichtool.load_suite(write("suites/s.yaml", {"tools": tools, "cases": cases}))
    names = [[tool.name for tool in suite.tools_for(case)] for case in suite.cases]
    assert names == [["find_trains", "refund", "more", "inline"], ["own"]]


@given(
    st.recursive(
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.text()
        | st.sampled_from(["1e3", "NO", "<<", "-0", "02134", "a #b", "~", "x\n"]),
        lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.just("<<"), inner),
        max_leaves=8,
    )
)
def test_what_is_written_as_yaml_or_json_reads_back(data):
    for text in (
        dump_yaml({"k": data}),
        json.dumps({"k": data}),
        json.dumps({"k": data}, ensure_ascii=False),
    ):
        assert parse_document(text, "f").data == {"k": data}


def test_the_derived_files_are_up_to_date(root):
    for path, content in runpy.run_path(root / "tools/generate.py")["derived"]().items():
        assert json.loads(path.read_bytes()) == content, "run tools/generate.py"


@pytest.mark.parametrize(
    ("kind", "folder"), [("tools", "tool_defs"), ("suite", "suites"), ("eval", "evals")]
)
def test_the_editor_schemas_take_the_shipped_files_and_catch_a_typo(root, kind, folder):
    schema = json.loads((root / "schemas" / f"{kind}.schema.json").read_bytes())
    files = [read_document(path).data for path in (root / folder).glob("*.yaml")]
    for data in files:
        jsonschema_rs.validate(schema, data)
    assert not jsonschema_rs.is_valid(schema, files[0] | {"tpyo": 1})
