import json
from pathlib import Path

import pytest

import whichtool

CLEAN = """\
id,question,expected_tool,arguments,tags
york,"York, for 2?",find_trains,"{""origin"": ""York"", ""guests"": 2}","dates, groups"
007,Refund 02134.,refund,ticket=02134,
thanks,Thanks.,,,
"""
SEMICOLONS = """\
Tests for the train bot;;;;

Tags;ID;User Query;Expected Tools;Args
dates, groups;york;York, for 2?;find_trains;"origin=York; guests=2"
;;;;
;007; Refund 02134. ; refund ;{'ticket': '02134'}
;thanks;Thanks.;;
"""
FLAT = [
    {"id": "york", "prompt": "York, for 2?", "tags": ["dates", "groups"]}
    | {"tool": [{"name": "find_trains", "arguments": {"origin": "York", "guests": 2}}]},
    {"id": "007", "prompt": "Refund 02134.", "tool": "refund", "args": {"ticket": "02134"}},
    {"id": "thanks", "prompt": "Thanks.", "tool": None},
]
TABS = SEMICOLONS.replace(";", "\t").replace("York\t guests", "York, guests")
FORMS = {
    "clean.csv": CLEAN,
    "excel.csv": "\ufeffsep=;\r\n" + SEMICOLONS.replace("\n", "\r\n"),
    "tabs.tsv": TABS,
    "unicode.txt": TABS.encode("utf-16"),
    "flat.jsonl": "\n".join(map(json.dumps, FLAT)),
    "flat.json": FLAT,
}


@pytest.fixture
def load(cli, write, train_files):
    def run(name, content, *flags):
        return cli(
            "import", write(name, content), "--out", "out/s.yaml", "--tools", "tools.yaml", *flags
        )

    return run


def cases():
    return [
        (
            case.id,
            case.question,
            [[(call.tool, call.args) for call in answer] for answer in case.expect],
            case.tags,
        )
        for case in whichtool.load_suite("out/s.yaml").cases
    ]


@pytest.mark.parametrize("name", FORMS)
def test_a_table_reads_the_same_however_it_was_saved(name, load):
    done = load(name, FORMS[name])
    assert "1 row with an empty tool cell" in done.err
    assert "personal" not in done.err
    assert cases() == [
        (
            "york",
            "York, for 2?",
            [[("find_trains", {"origin": "York", "guests": 2})]],
            ("dates", "groups"),
        ),
        ("007", "Refund 02134.", [[("refund", {"ticket": "02134"})]], ()),
        ("thanks", "Thanks.", [[]], ()),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Frage,Werkzeug,tool\nHull?,find_trains,x"),
        ("a.jsonl", '{"Frage": "Hull?", "Werkzeug": "find_trains"}'),
    ],
)
def test_other_headers_are_named_with_column(name, content, load):
    refused = load(name, content)
    assert (refused.code, refused.err.count("\n")) == (2, 1)
    assert '"Frage"' in refused.err
    assert "--column question=" in refused.err
    assert '"Frag"' in load(name, content, "--column", "question=Frag").err
    assert load(name, content, "--column", "question=frage", "--column", "tool=Werkzeug").code == 0
    assert cases()[0][1:3] == ("Hull?", [[("find_trains", None)]])


def test_a_cell_may_hold_several_tools_alternatives_or_none(load):
    load("a.csv", "question,tool\na,refund; find_trains\nb,refund or none\nc,N/A\nd,[]")
    refund, trains = ("refund", None), ("find_trains", None)
    assert [case[2] for case in cases()] == [[[refund, trains]], [[refund], []], [[]], [[]]]


def test_a_bad_row_is_named_and_the_rest_is_kept(load):
    table = [
        ("a,refnd,", 'Did you mean "refund"'),
        (",refund,", "no question"),
        ("b,refund,tickt=1", 'Did you mean "ticket"'),
        ("c,refund,{oops", "cannot be read"),
        ("d,,ticket=1", "pair up"),
        ("Hello, you,refund,ticket=1", "more cells"),
        ("Total: 6", "ends before"),
    ]
    text = "\n".join(["question,tool,args", *(row for row, _ in table), "fine,refund"])
    done = load("a.csv", text, "--json").json
    assert done["count"] == 1
    for number, (told, (_, cause)) in enumerate(zip(done["skipped"], table, strict=True), 2):
        assert told.startswith(f"a.csv:{number}: left out")
        assert cause in told


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", 'question,tool\n"open,refund\nb,refund\n', "a.csv:2: a quote"),
        ("a.csv", "question,tool,tool\na,refund,refund", "two columns"),
        ("a.csv", "question,tool\nCafé,refund".encode("cp1252"), "UTF-8"),
        ("a.csv", "", "is empty"),
        ("a.csv", "question,tool\n", "no case"),
        ("a.xlsx", b"PK", "save it as CSV"),
        ("a.jsonl", '{"a": 1}\n{"b": 2}\n', '"a", "b"'),
        ("a.jsonl", "hello\n", "not JSON"),
        ("a.json", {f"key{n}": n for n in range(199)}, "193 more"),
        ("a.json", [{"name": "Ann", "age": 3, "town": "Hull"}] * 50, '"age"'),
    ],
)
def test_a_file_that_cannot_be_read_gets_one_line_with_the_cause(name, content, cause, load):
    done = load(name, content)
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert cause in done.err
    assert not Path("out/s.yaml").exists()


def test_a_table_needs_tools_and_never_replaces_them(cli, write, train_files):
    write("a.csv", CLEAN)
    assert "--tools" in cli("import", "a.csv", "--out", "s.yaml").err
    assert (
        cli("import", "a.csv", "--out", "tools.yaml", "--tools", "tools.yaml", "--force").code == 2
    )
    assert cli("import", "a.csv", "--out", "s.yaml", "--tools", "suite.yaml").code == 0
    assert len(whichtool.load_suite("s.yaml").tools) == 2


def test_a_question_may_be_a_list_of_messages(load):
    said = [("system", "Be brief."), ("user", "Hi."), ("assistant", "Hello."), ("user", "Hull?")]
    messages = [{"role": role, "content": text} for role, text in said]
    load("a.jsonl", json.dumps({"messages": messages, "expected_tool": "find_trains"}))
    (case,) = whichtool.load_suite("out/s.yaml").cases
    assert (case.system, len(case.history), case.question) == ("Be brief.", 2, "Hull?")


def test_pairs_that_run_together_are_refused_and_a_last_comma_is_no_value(load):
    cells = ["origin=York guests=2", "origin:York,guests:2", "origin=York,", "origin='A guests=2'"]
    rows = [f'q{number},find_trains,"{cell}"' for number, cell in enumerate(cells)]
    done = load("t.csv", "\n".join(["question,tool,args", *rows]))
    assert "t.csv:2: left out: the value of origin holds the argument guests" in done.err
    assert "The same applies to 1 more, the next on line 3." in done.err
    found = [case.expect[0][0].args for case in whichtool.load_suite("out/s.yaml").cases]
    assert found == [{"origin": "York"}, {"origin": "A guests=2"}]


def test_a_record_that_spells_its_key_otherwise_is_not_read_as_no_call(load):
    rows = [{"expected_tool": "refund"}, {"expectedTool": "refund"}, {}]
    lines = [json.dumps({"question": f"q{number}"} | row) for number, row in enumerate(rows)]
    done = load("t.jsonl", "\n".join(lines))
    assert 't.jsonl:2: left out: it has "expectedTool" and no "expected_tool"' in done.err
    assert 't.jsonl:3: left out: it has no "expected_tool"' in done.err
    assert [case.question for case in whichtool.load_suite("out/s.yaml").cases] == ["q0"]


def test_repeated_rows_join_their_tags(load):
    load("t.csv", "question,tool,tags\na,refund or none,smoke\na,none or refund,critical;smoke")
    assert [case[3] for case in cases()] == [("smoke", "critical")]


def test_a_sample_counts_a_row_with_alternatives_under_its_first_tool(load):
    kinds = {"r": "refund or none", "f": "find_trains or refund", "n": "none"}
    sizes = {"r": 5, "f": 5, "n": 90}
    rows = [f"{kind}{n},{cell}" for kind, cell in kinds.items() for n in range(sizes[kind])]
    load("t.csv", "\n".join(["question,tool", *rows]), "--sample", 15)
    assert "".join(case[1][0] for case in cases()) == "rrrrrfffffnnnnn"


ASKED = [{"role": "user", "content": "Hull?"}]
REFUNDED = {"tool_calls": [{"name": "refund", "arguments": {"ticket": "1"}}]}


@pytest.mark.parametrize(
    "row",
    [
        {"input": "Hull?", "model": "m", "output": "At nine.", "tool": "find_trains"},
        {"messages": ASKED, "response": REFUNDED, "correct_tool": "find_trains"},
        {"messages": ASKED, "tools": [{"name": "refund"}], "output": "No.", "tool": "find_trains"},
    ],
)
def test_a_tool_column_beside_a_response_is_what_is_expected(row, load):
    load("t.jsonl", json.dumps(row) + "\n" + json.dumps(row))
    assert [case[1:] for case in cases()] == [("Hull?", [[("find_trains", None)]], ())]


def test_a_log_of_calls_says_that_its_tool_column_is_not_read(load):
    row = json.dumps({"messages": ASKED, "response": REFUNDED, "tool": "find_trains"})
    assert "--column tool=tool" in load("t.jsonl", row).err
    assert cases()[0][2] == [[("refund", {"ticket": "1"})]]
    load("t.jsonl", row, "--column", "tool=tool", "--force")
    assert cases()[0][2] == [[("find_trains", None)]]


def test_between_tabs_a_cell_may_start_with_a_quote_of_its_own(load):
    asked = ['"Big" trains?', '"Open quote', '"Two\r\nlines, ""quoted"""', "Café"]
    load(
        "t.tsv",
        "\r\n".join(["question\ttool", *(f"{question}\trefund" for question in asked)]).encode(),
    )
    assert [case[1] for case in cases()] == [*asked[:2], 'Two\nlines, "quoted"', "Café"]
    assert "# t.tsv:6\n" in Path("out/s.yaml").read_text("utf-8")


@pytest.mark.parametrize("number", ["1,000", "2,5", "1,200.50"])
def test_a_number_with_a_comma_is_not_read_as_a_list(number, load):
    rows = f'question,tool,args\na,find_trains,"origin=York; guests={number}"\nb,refund,'
    assert f"t.csv:2: left out: the value of guests, {number}, has a" in load("t.csv", rows).err
    assert [case[1] for case in cases()] == ["b"]
