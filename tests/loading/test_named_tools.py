"""What the user names is what every case is shown."""

import subprocess
from pathlib import Path

import pytest

import whichtool
from whichtool.loading.experiments import load_experiment
from whichtool.loading.fit import why_unfit
from whichtool.types.experiment import Experiment
from whichtool.types.settings import Options
from whichtool.types.suite import Case, ExpectedCall
from whichtool.types.tool import Tool
from whichtool.util.errors import InputError


def tools(names, description="old"):
    return [{"name": name, "description": description} for name in names]


def suite(**keys):
    cases = [
        {"id": "all", "question": "1", "expect": "a"},
        {"id": "some", "question": "2", "expect": "a", "offer": ["b", "a"]},
        {"id": "own", "question": "3", "expect": "a", "tools": tools("ac", "own")},
        {"id": "none", "question": "4", "expect": [], "offer": []},
    ]
    return {"tools": tools("abc"), "cases": cases} | keys


def shown(experiment, variant=None):
    variant = variant or next(iter(experiment.variants))
    return {
        key.case_id: [
            (tool.name, tool.description) for tool in experiment.view(*key, variant).tools
        ]
        for key in experiment.cases
    }


def names(experiment, variant=None):
    return {id: "".join(name for name, _ in got) for id, got in shown(experiment, variant).items()}


def commit(*branches):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    steps = [["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "x"]]
    for step in (*steps, *(["branch", name] for name in branches)):
        subprocess.run([*git, *step], check=True, capture_output=True)


def load(source="s.yaml", variant="original", **options):
    return load_experiment(source, Options(variants=[variant], **options))


NAMING = {
    "flag": lambda: load(tools=["new.yaml"]),
    "eval": lambda: load("e.yaml"),
    "python": lambda: load(whichtool.load_suite("s.yaml", tools="new.yaml")),
    "variant": lambda: load(variant="new.yaml"),
}


@pytest.mark.parametrize("way", NAMING)
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("abc", {"all": "abc", "some": "ba", "own": "ac", "none": ""}),
        ("abcd", {"all": "abcd", "some": "bad", "own": "acd", "none": ""}),  # added
        ("ac", {"all": "ac", "some": "a", "own": "ac", "none": ""}),  # removed
        ("axc", {"all": "axc", "some": "ax", "own": "acx", "none": ""}),  # renamed
    ],
)
def test_named_tools_reach_every_case(write, way, source, expected):
    write("s.yaml", suite())
    write("new.yaml", tools(source, "new"))
    write("e.yaml", {"suites": "s.yaml", "tools": "new.yaml"})
    experiment = NAMING[way]()
    assert names(experiment) == expected
    assert {text for got in shown(experiment).values() for _, text in got} == {"new"}
    assert shown(Experiment.model_validate_json(experiment.model_dump_json())) == shown(experiment)


@pytest.mark.parametrize("way", NAMING)
def test_named_tools_that_cannot_replace_a_cases_own_are_refused(write, way):
    write("s.yaml", {"cases": [{"question": "q", "expect": [], "tools": tools("z")}]})
    write("new.yaml", tools("ab"))
    write("e.yaml", {"suites": "s.yaml", "tools": "new.yaml"})
    assert list(names(load()).values()) == ["z"]
    with pytest.raises(InputError, match="no tool name is in both"):
        NAMING[way]()


def test_an_offer_follows_rewrites_filters_and_distractors(write):
    write("s.yaml", suite(rewrites={"r": {"b": {"name": "B", "description": "edited"}}}))
    assert shown(load(variant="r"))["some"] == [("B", "edited"), ("a", "old")]
    assert names(load(exclude=["b"]))["some"] == "a"
    crowded = [name for name, _ in shown(load(variant="distractors:5"))["some"]]
    assert len(crowded) == 7
    assert [name for name in crowded if len(name) == 1] == ["b", "a"]


def test_offers_add_no_stored_views(write):
    cases = [{"question": n, "expect": n, "offer": [n]} for n in "abc"]
    write("s.yaml", suite(cases=cases))
    assert len(load().views) == 1


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"offer": ["a", "x"]}, 'no tool "x"'),
        ({"offer": ["b"]}, "expects a, but does not offer it"),
        ({"offer": ["a"], "tools": tools("a")}, "cannot have both"),
    ],
)
def test_a_wrong_offer_is_refused(write, case, message):
    write("s.yaml", suite(cases=[{"question": "q", "expect": "a"} | case]))
    with pytest.raises(InputError, match=message):
        load()


def test_a_tool_that_no_case_offers_is_named(write):
    write("s.yaml", suite(cases=[{"question": "q", "expect": "a", "offer": ["a", "b"]}]))
    assert "no case offers c" in str(load().suites[0].warnings[0])


CODE = 'def a(city: str) -> str:\n    """{}"""\n'


def test_a_suite_does_not_test_the_copy_that_init_made(cli, write):
    write("code.py", CODE.format("Old."))
    assert cli("init", "python:code.py:a").code == 0
    write("code.py", CODE.format("Newer."))
    done = cli("run", "suites/starter.yaml", "--dry-run", "-m", "direct/m")
    assert done.code == 2
    assert "copy of python:code.py:a" in done.err
    with pytest.raises(InputError, match="a copy of"):
        load(whichtool.load_suite("suites/starter.yaml"))
    assert shown(load("evals/starter.yaml"))["no-call"] == [("a", "Newer.")]
    on_purpose = load("suites/starter.yaml", tools=["tool_defs/starter.yaml"])
    assert shown(on_purpose)["no-call"] == [("a", "Old.")]


def test_a_copy_without_the_key_is_known_by_its_comment(write):
    comment = "# A copy of the tools in mcp:node x.js\n# Only the suite by itself reads it. More.\n"
    write("t.yaml", comment + "tools: [{name: a}, {name: b}]")
    write("s.yaml", suite(tools="t.yaml"))
    with pytest.raises(InputError, match=r"a copy of mcp:node x\.js"):
        load()


def test_a_suite_does_not_test_the_copy_that_import_made(cli, write):
    write("code.py", CODE.format("Old."))
    write("q.csv", "question,tool\nHello,a\n")
    assert cli("import", "q.csv", "--tools", "python:code.py:a", "--out", "s.yaml").code == 0
    with pytest.raises(InputError, match="a copy of"):
        load()
    assert list(names(load(tools=["python:code.py:a"])).values()) == ["a"]


def write_project(write, age, **eval_keys):
    rewrites = {"r": {"a": {"description": f"{age} rewrite"}}}
    write("t.yaml", {"tools": tools("abc", age), "rewrites": rewrites})
    write("pool.yaml", tools("p", age))
    write("prompt.txt", f"{age} prompt")
    write("s.yaml", {"tools": "t.yaml", "cases": [{"id": "x", "question": "q", "expect": "a"}]})
    write("e.yaml", {"suites": "s.yaml", "distractors": "pool.yaml"} | eval_keys)


def test_a_git_side_comes_whole_from_its_commit(write):
    agent = {"name": "agent", "model": "python:old.py:f"}
    write_project(write, "old", exclude="b", variants={"prod": "r+distractors:1"}, models=[agent])
    commit("c++", "v1+build")
    agent = {"name": "agent", "model": "python:new.py:f"}
    write_project(write, "new", exclude="c", variants={"prod": "vague"}, models=[agent])
    assert names(load("e.yaml")) == {"x": "ab"}
    for ref in ("main", "c++", "v1+build"):
        assert shown(load("e.yaml", f"git:{ref}")) == {"x": [("a", "old"), ("c", "old")]}
        production = sorted(shown(load("e.yaml", f"git:{ref}+prod"))["x"])
        assert production == [("a", "old rewrite"), ("c", "old"), ("p", "old")]
    assert load("e.yaml", "git:main+system:prompt.txt").views[0].system == "old prompt"
    assert names(load("e.yaml", "git:main", exclude=["c"])) == {"x": "ab"}
    model = load("e.yaml", "git:main").model_for_variant("agent", "git:main")
    assert (model.model, model.commit) == ("python:old.py:f", "main")


@pytest.mark.parametrize("selection", [{"only": "a"}, {"exclude": ["b", "c"]}])
def test_an_eval_file_that_is_newer_than_the_commit_selects_on_both_sides(write, selection):
    write_project(write, "old")
    commit()
    write_project(write, "new")
    write("later.yaml", {"suites": "s.yaml"} | selection)
    experiment = load("later.yaml", "git:main")
    assert shown(experiment) == {"x": [("a", "old")]}
    assert "both sides use today's" in experiment.suites[0].warnings[0].message


@pytest.mark.parametrize(
    ("source", "variant", "message"),
    [
        ("e.yaml", "git:main+system:later.txt", "later.txt does not exist at main"),
        ("e.yaml", "git:main+later", '"later" is not defined at main'),
        ("e.yaml", "git:main+prod", '"prod" is not defined at main'),
        ("later-suite.yaml", "git:main", "system prompts"),
    ],
)
def test_what_a_commit_lacks_is_refused(write, source, variant, message):
    write_project(write, "old")
    commit()
    write_project(write, "new", variants={"prod": "vague"})
    write("t.yaml", {"tools": tools("abc"), "rewrites": {"later": {"a": {"description": "x"}}}})
    write("later.txt", "prompt")
    write("later-suite.yaml", Path("s.yaml").read_text() + "system: Be brief.\n")
    with pytest.raises(InputError, match=message):
        load(source, variant)


def test_a_git_side_has_its_commits_offers(write):
    write("s.yaml", suite())
    commit()
    edited = suite(tools=tools("abcd", "new"))
    edited["cases"][1]["offer"] = ["a", "d"]
    edited["cases"][2] = {"id": "own", "question": "3", "expect": "a", "offer": ["a"]}
    write("s.yaml", edited)
    before = load(variant="git:main")
    assert names(before) == {"all": "abc", "some": "ba", "own": "ac", "none": ""}
    assert shown(before)["own"][0] == ("a", "own")


STRING, NUMBER = {"type": "string"}, {"type": "number"}
COLOURS = STRING | {"enum": ["red", "blue"]}


@pytest.mark.parametrize(
    ("expected", "schema", "required", "fits"),
    [
        ("green", COLOURS, False, False),
        ("red", COLOURS, False, True),
        ({"$text": "GREEN"}, COLOURS, False, False),
        ({"$text": "RED"}, COLOURS, False, True),
        ({"$regex": "g.*"}, COLOURS, False, False),
        ({"$text": "green"}, {"anyOf": [COLOURS, {"type": "null"}]}, False, False),
        ({"$text": "green"}, {"anyOf": [COLOURS, STRING]}, False, True),
        ({"$one_of": ["green", "red"]}, COLOURS, False, True),
        ({"$one_of": ["green", "pink"]}, COLOURS, False, False),
        ({"$optional": "green"}, COLOURS, False, True),
        ({"$optional": "green"}, COLOURS, True, False),
        ({"$unordered": ["green"]}, {"type": "array", "items": COLOURS}, False, False),
        ({"$contains": ["green"]}, {"type": "array", "items": COLOURS}, False, False),
        ({"k": {"$text": "green"}}, {"type": "object", "properties": {"k": COLOURS}}, False, False),
        ({"k": 1}, {"type": "object", "required": ["k", "more"]}, False, False),
        ("5", NUMBER, False, False),
        ({"$text": "5"}, NUMBER, False, False),
        (50, NUMBER | {"maximum": 10}, False, False),
        ({"$approx": 50, "$tolerance": 1}, NUMBER | {"maximum": 10}, False, False),
        ({"$range": [20, None]}, NUMBER | {"exclusiveMaximum": 20}, False, False),
        ({"$range": [5, 50]}, NUMBER | {"maximum": 10}, False, True),
        ({"$absent": True}, STRING, True, False),
        ({"$absent": True}, None, False, True),
        ({"$any": True}, None, False, False),
        ({"$check": "mine"}, COLOURS, False, True),
        ("red", None, False, False),
    ],
)
def test_a_case_is_unfit_when_no_expected_call_is_valid(expected, schema, required, fits):
    def tool(schema, required):
        properties = {} if schema is None else {"x": schema}
        parameters = {"type": "object", "properties": properties, "required": ["x"] * required}
        return [Tool(name="t", parameters=parameters)]

    case = Case(id="c", question="q", expect=((ExpectedCall(tool="t", args={"x": expected}),),))
    assert (why_unfit(case, tool({}, False), tool(schema, required)) is None) == fits


def test_one_answer_that_can_be_given_keeps_a_case_fit():
    a, b = Tool(name="a"), Tool(name="b")
    case = Case(id="c", question="q", expect=((ExpectedCall(tool="a"),), (ExpectedCall(tool="b"),)))
    assert why_unfit(case, [a, b], [b]) is None
    assert why_unfit(case, [a, b], []) == "there is no tool a"


def test_a_new_required_argument_is_unfit_only_where_others_are_forbidden():
    old, new = Tool(name="a"), Tool(name="a", parameters={"type": "object", "required": ["x"]})
    case = Case(id="c", question="q", expect=((ExpectedCall(tool="a", args={}),),))
    assert why_unfit(case, [old], [new]) is None
    assert "x is required" in why_unfit(
        case.model_copy(update={"extra_args": "forbid"}), [old], [new]
    )
