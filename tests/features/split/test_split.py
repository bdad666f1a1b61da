"""`whichtool split`: which cases move, and that the files lose nothing."""

import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whichtool
from whichtool.comparison.split import split_cases
from whichtool.features.split.api import split
from whichtool.loading.suites import load_suite
from whichtool.types.settings import Options
from whichtool.types.suite import Case, ExpectedCall
from whichtool.util.document import read_document
from whichtool.util.editing import EditableFile
from whichtool.util.errors import InputError

TYPED = """\
# About the suite.
x-version: &version {v: 1.10, note: "a, b"}
tools:
  - name: pin
    parameters:
      type: object
      properties: {v: {type: string}, note: {type: string}}
  - name: ping
cases:
  # Pinning
  - &base
    id: a
    question: alpha
    expect: {tool: pin, args: *version}

  - <<: *base
    id: b
    question: |
      bravo

        indented
  - id: c  # about charlie
    question: charlie
    expect:
    - tool: pin
      args: *version

  # Pinging
  - {question: delta, expect: ping}
  -
    question: "echo
      again"
    expect: ping
  - question: foxtrot
    expect: []
x-last: true  # the end
"""


def all_cases(path="s.yaml"):
    cases = load_suite(path, options=Options(held_out="include")).cases
    return sorted((case.question, repr(case.expect), case.system) for case in cases)


def plain(words, tool="ping", **keys):
    return [{"question": word, "expect": tool, **keys} for word in words.split()]


def suite(cases):
    return {"tools": [{"name": "ping"}, {"name": "pong"}], "cases": cases}


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("share", [0.3, 0.9])
@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")]
)
def test_cases_comments_and_anchors_survive_a_split_and_a_renewal(write, newline, encoding, share):
    write("s.yaml", TYPED.replace("\n", newline).encode(encoding)).chmod(0o600)
    before = all_cases()
    result = split("s.yaml", "held/h.yaml", share=share)
    assert all_cases() == before
    assert len(load_suite("s.yaml").cases) == result.working_cases == 6 - result.held_out_cases
    text = Path("s.yaml").read_bytes().decode(encoding)
    for kept in ("# About the suite.", "# Pinning", "# Pinging", "# the end", "&base", "&version"):
        assert kept in text
    assert "# about charlie" in text + Path("held/h.yaml").read_text()
    assert Path("held/h.yaml").stat().st_mode & 0o777 == 0o600

    split("s.yaml", "held/h.yaml", renew=write("new.yaml", {"cases": plain("golf hotel")}))
    assert [case for case in all_cases() if case[0] not in ("golf", "hotel")] == before
    assert len(load_suite("s.yaml").cases) == 6
    assert "\n" not in Path("s.yaml").read_bytes().decode(encoding).replace(newline, "")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("name", "held", "text"),
    [
        ("s.json", "h.json", json.dumps(suite(plain("a 😀 c d")), indent="\t")),
        ("s.json", "h.yaml", json.dumps(suite(plain("a 😀 c d")))),
        (
            "s.yaml",
            "h.yaml",
            "tools: [{name: ping}]\ncases: [\n {question: a, expect: ping}, # one\n"
            " {question: b, expect: ping},\n {question: c, expect: []},"
            " {question: d, expect: []},\n]",
        ),
        (
            "s.yaml",
            "h.yaml",
            "tools: [{name: ping}]\ncases:\n"
            + "\n".join(f"- question: {word}\n  expect: ping" for word in "abcd"),
        ),
    ],
)
def test_other_layouts(write, name, held, text, seed):
    before = all_cases(write(name, text))
    assert split(name, held, seed=seed).held_out_cases == 2
    assert all_cases(name) == before
    both = Path(name).read_text() + Path(held).read_text()
    assert both.count("# one") == text.count("# one")


@settings(max_examples=60)
@given(st.lists(st.integers(1, 9), min_size=2, max_size=6), st.floats(0.2, 0.8), st.integers(0, 9))
def test_each_tool_gives_its_share(counts, share, seed):
    cases = [
        Case(id=f"{tool}-{n}", question="q", expect=((ExpectedCall(tool=str(tool)),),))
        for tool, count in enumerate(counts)
        for n in range(count)
    ]
    _, held = split_cases(cases, {case.id: case.id for case in cases}, share, seed)
    by_tool = Counter(case.id.split("-")[0] for case in held)
    assert abs(len(held) - share * len(cases)) <= 1
    assert all(abs(by_tool[str(t)] - share * count) <= 1 for t, count in enumerate(counts))


@pytest.mark.parametrize("seed", range(4))
def test_groups_move_whole_and_no_tools_are_needed(write, seed):
    worded = [
        {"question": f"Open file {n}", "expect": {"tool": "open", "args": {"n": n}}} for n in (1, 2)
    ]
    write("s.yaml", {"cases": [*worded, *plain("a b", "open", group="g"), *plain("c d", "open")]})
    split("s.yaml", "h.yaml", seed=seed)
    held = {case["question"] for case in read_document("h.yaml").data["cases"]}
    assert ("a" in held) == ("b" in held)
    assert ("Open file 1" in held) == ("Open file 2" in held)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"held_out": "s.yaml"}, "already exists"),
        ({"held_out": "h.json"}, "a name that ends in .yaml"),
        ({"held_out": "h.yaml", "share": 50}, "--share must be between 0 and 1"),
        ({"held_out": "h.yaml", "renew": "s.yaml"}, "remove --renew"),
    ],
)
def test_a_refusal_changes_nothing(write, arguments, message):
    write("s.yaml", TYPED)
    before = snapshot()
    with pytest.raises(InputError, match=message):
        split("s.yaml", **arguments)
    assert snapshot() == before


def test_a_failed_save_changes_nothing(write, monkeypatch):
    write("s.yaml", TYPED)
    write(".gitattributes", "*.png binary")
    before, save = snapshot(), EditableFile.save

    def fail_on_the_suite(file, text):
        if file.path.name == "s.yaml":
            raise OSError("disk full")
        return save(file, text)

    monkeypatch.setattr(EditableFile, "save", fail_on_the_suite)
    with pytest.raises(OSError, match="disk full"):
        split("s.yaml", "h.yaml")
    assert snapshot() == before


def test_renewing_takes_only_cases_that_nobody_has_seen(write):
    write("s.yaml", suite([case | {"id": case["question"]} for case in plain("a b c d")]))
    split("s.yaml", "h.yaml")
    with pytest.raises(InputError, match="add --renew"):
        split("s.yaml", "other.yaml")
    with pytest.raises(InputError, match="has no new case"):
        split("s.yaml", "h.yaml", renew=write("new.yaml", {"cases": plain("A B! c d", group="x")}))
    write("new.yaml", {"cases": [*plain("a b c d"), *plain("e", id="a")]})
    result = split("s.yaml", "h.yaml", renew="new.yaml")
    assert (result.working_cases, result.held_out_cases) == (4, 1)
    assert read_document("h.yaml").data["cases"] == plain("e", id="a-2")


def test_the_command(write, cli):
    write("s.yaml", suite(plain("a b c d") + plain("e f", "pong")))
    result = cli("split", "s.yaml", "--held-out", "h.yaml", "--json").json
    assert (result["version"], result["working_cases"], result["held_out_cases"]) == (1, 3, 3)
    assert result["files"] == ["s.yaml", "h.yaml", "h.tries.jsonl", ".gitattributes"]
    assert "at least 6 are needed" in result["warnings"][0]
    assert len(whichtool.load_suite("s.yaml").cases) == 3
    assert "holds held-out cases" in cli("run", "h.yaml", "-m", "direct/x").err


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "layout",
    [
        "  # This one is about\n  # the word {0}.\n  - {{question: {0} it, expect: ping}}\n",
        "  - question: {0} it\n    expect: ping\n    # or else {0}\n",
        "  # {0}.jsonl:12\n  - {{question: {0} it, expect: ping}}\n",
        "  - # on {0}\n    question: {0} it\n    expect: ping\n",
        "  - {{question: {0} it, expect: ping}}\n\n# Users say '{0} it'.\n\n",
        " {{question: {0} it, expect: ping}}, # on {0}\n",
    ],
)
def test_a_comment_on_a_held_out_case_moves_with_it(write, layout, newline, seed):
    names, is_block = ["alpha", "bravo", "charlie", "delta"], layout.startswith("  ")
    cases = "".join(map(layout.format, names))
    text = "tools: [{name: ping}]\ncases:" + (f"\n{cases}" if is_block else f" [\n{cases} ]\n")
    write("s.yaml", text.replace("\n", newline).encode())
    split("s.yaml", "h.yaml", seed=seed)
    working, held = Path("s.yaml").read_text(), Path("h.yaml").read_text()
    counts = sorted((working.count(name), held.count(name)) for name in names)
    assert counts == [(0, 2), (0, 2), (2, 0), (2, 0)]
