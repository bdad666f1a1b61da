import json
import re
from datetime import date
from pathlib import Path

import pytest

from scripted import calls, http, prose
from whichtool.loading.suites import load_suite

TOOLS = """
tools:
  - name: find_trains
    description: List the trains that leave one station on one day.
    parameters:
      type: object
      properties:
        origin: {type: string, description: The station.}
        day: {type: string, format: date, description: The day of travel.}
      required: [origin, day]
  - name: book_train
    description: Book a seat on one of the trains that leave a station.
    parameters:
      type: object
      properties:
        train_id: {type: string, description: The train to book.}
        seat: {type: string, enum: [standard, sleeper], description: The class.}
        note: {type: string, description: A note for the crew.}
      required: [train_id, seat, note]
"""


ARGUMENTS = {
    "find_trains": lambda n: {"origin": f"Halt {n}", "day": "2027-03-05"},
    "book_train": lambda n: {"train_id": f"T{n}", "seat": "sleeper", "note": "Wake me up at six."},
}
WORDS = ("amber", "blue", "coral", "dusty", "emerald", "fawn", "grey", "hazel", "ivory", "jade")


def proposals(request):
    """The cases that were asked for, each with a question and a scenario of its own."""
    task = request.question.splitlines()[0]
    tool = next((name for name in ARGUMENTS if name in task), None)
    kinds = [
        kind for count, kind in re.findall(r"(\d+) ([a-z-]+)", task) for _ in range(int(count))
    ]
    return [
        {
            "kind": kind,
            "scenario": WORDS[n],
            "question": f"{(tool or 'chat')[:4]} {kind} {WORDS[n]} {n}",
            "call": {"tool": tool, "arguments": ARGUMENTS[tool](n)} if has_call(kind) else None,
        }
        for n, kind in enumerate(kinds, request.question.count('"question"'))
    ]


def has_call(kind):
    return kind in ("direct", "near-miss")


def solve(request):
    start, kind, *_, n = request.question.split()
    tool = next((name for name in ARGUMENTS if name.startswith(start)), None)
    return calls((tool, ARGUMENTS[tool](n))) if has_call(kind) else prose("Which one?")


def writer(change=lambda case: case, check=solve):
    """Applies `change` to the cases for book_train, and wraps its answer as chat models do."""

    def script(request):
        if request.tools:
            return check(request)
        cases = proposals(request)
        cases = list(map(change, cases)) if "book_train:" in request.question else cases
        return prose(f"Here you are:\n```json\n{json.dumps(cases)}\n```\nAnything else?")

    return script


def cases():
    return {case.id: case for case in load_suite("suites/s.yaml").cases}


faithful = writer()
ONE_EACH = ("--per-tool", 1, "--near-misses", 0, "--missing", 0, "--no-call", 0)


@pytest.fixture
def generate(cli, server, write):
    write("defs/tools.yaml", TOOLS)
    server.script = faithful
    model = ("--writer", "direct/w", "--api-base", server.url, "--retries", 0)
    return lambda *more, out="suites/s.yaml": cli(
        "generate", "defs/tools.yaml", *model, "--out", out, *more
    )


def test_the_suite_has_every_kind_of_case_and_passes_lint(generate, cli):
    done = generate("--json")
    assert done.code == 0
    assert done.json["cases"] == {"direct": 6, "near-miss": 2, "missing-info": 2, "no-call": 2}
    suite = load_suite("suites/s.yaml")
    assert not suite.warnings
    assert "model-labelled" in suite.labelled_by
    assert "direct/w" in suite.labelled_by
    assert "tools: ../defs/tools.yaml" in Path("suites/s.yaml").read_text()
    for case in suite.cases:
        assert (() in case.expect) == (case.tags[0] in ("no-call", "missing-info"))
        assert (len(case.tags), case.group) == (1, None)
    assert cli("lint", "suites/s.yaml").code == 0


def test_the_writer_sees_all_tools_and_the_date_and_the_check_no_label(generate, server):
    generate(*ONE_EACH, "--tool", "book_train")
    drafting, check = server.requests
    today = date.today().isoformat()
    assert all(text in drafting.body["messages"][0]["content"] for text in ("one station", today))
    system = cases()["book-train-1"].system
    assert today in system
    assert [turn["content"] for turn in check.body["messages"]] == [system, "book direct amber 0"]
    assert [tool["name"] for tool in check.tools] == ["find_trains", "book_train"]


def test_prose_matches_anything_and_other_values_do_not(generate):
    generate(*ONE_EACH)
    assert [case.expect[0][0].args for case in cases().values()] == [
        {"origin": {"$text": "Halt 0"}, "day": "2027-03-05"},
        {"train_id": "T0", "seat": "sleeper", "note": {"$any": True}},
    ]


@pytest.mark.parametrize(
    ("answer", "code", "why"),
    [
        (calls(("book_train", ARGUMENTS["book_train"](9))), 0, "T9"),
        (prose("No."), 0, "book_train"),
        (http(500), 3, "the request that checks it failed"),
    ],
)
def test_a_label_that_is_not_confirmed_is_kept_and_tagged(generate, server, answer, code, why):
    server.script = writer(check=lambda r: answer if "book" in r.question else solve(r))
    done = generate(*ONE_EACH)
    assert done.code == code
    assert why in done.out.partition("book-train-1: ")[2]
    assert [case.tags for case in cases().values()] == [("direct",), ("direct", "unreviewed")]
    assert cases()["book-train-1"].expect[0][0].args["train_id"] == "T0"


def test_a_tool_that_could_find_the_missing_value_is_accepted(generate, server):
    server.script = writer(lambda case: case | {"lookups": ["find_trains"]})
    generate()
    answers = cases()["book-train-missing-info-1"].expect
    assert [[call.tool for call in answer] for answer in answers] == [[], ["find_trains"]]
    assert len(cases()["book-train-1"].expect) == 1


def test_variations_of_one_request_share_a_group_with_the_cases_worded_like_them(generate, server):
    changes = {
        "amber": {"scenario": "Night trip", "question": "Book T0."},
        "blue": {"scenario": "night  trip"},
        "coral": {"question": "Book T2."},
        "fawn": {"call": {"tool": "book_train", "arguments": ARGUMENTS["book_train"](4)}},
    }
    server.script = writer(lambda c: c | changes.get(c["scenario"], {}), lambda r: prose("No."))
    generate("--per-tool", 6, "--near-misses", 0, "--missing", 0)
    assert {id: case.group for id, case in cases().items() if case.group} == {
        **{f"book-train-{n}": "book-train-1" for n in (1, 2, 3)},
        **{f"book-train-{n}": "book-train-5" for n in (5, 6)},
    }


def test_many_cases_take_several_requests_within_the_number_announced(generate, server):
    announced = generate("--per-tool", 8, "--dry-run", "--json").json["requests"]
    assert generate("--per-tool", 8, "--json").json["cases"]["direct"] == 16
    assert len(server.requests) == 5 + 22 <= announced


def test_another_seed_is_another_prompt(generate, server):
    generate(*ONE_EACH)
    generate(*ONE_EACH, "--seed", 1, out="suites/again.yaml")
    assert len({request.question for request in server.requests if not request.tools}) == 4


def test_a_second_run_is_free_and_the_same(generate, server):
    generate()
    sent = len(server.requests)
    generate(out="suites/again.yaml")
    assert len(server.requests) == sent
    assert Path("suites/again.yaml").read_text() == Path("suites/s.yaml").read_text()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"question": "?"}, "empty"),
        ({"question": ["Hi"]}, "malformed"),
        ({"call": {"tool": "book_train", "arguments": "seat=1"}}, "malformed"),
        ({"question": "Use book_train."}, "names the tool"),
        ({"question": "FIND direct amber 0!"}, "duplicate"),
        ({"kind": "no-call"}, "not asked for"),
        ({"call": None}, "does not ask for the tool"),
        ({"call": {"tool": "find_trains"}}, "does not ask for the tool"),
        ({"call": {"tool": "book_train", "arguments": {"seat": "roof"}}}, "invalid call"),
    ],
)
def test_bad_cases_are_retried_then_reported(generate, server, change, reason):
    server.script = writer(lambda case: case | change)
    done = generate(*ONE_EACH)
    assert done.code == 0
    assert f"Unusable drafts: 3 {reason}" in done.out
    assert f"book_train: its drafts were unusable (most common reason: {reason})" in done.out
    assert list(cases()) == ["find-trains-1"]


@pytest.mark.parametrize(
    "change", [{"lookups": ["no_such_tool"]}, {"lookups": ["book_train"]}, {"call": {"tool": "x"}}]
)
def test_a_bad_missing_info_case_does_not_spoil_the_suite(generate, server, change):
    server.script = writer(lambda c: c | change if c["kind"] == "missing-info" else c)
    assert generate("--json").json["cases"]["missing-info"] == 1
    assert len(cases()) == 11


def test_only_the_invalid_case_is_asked_for_again_with_its_fault(generate, server):
    def script(request):
        if request.tools or "faults" in request.question:
            return faithful(request)
        return prose(faithful(request).text.replace('"T1", "seat": "sleeper"', '"T1", "seat": "x"'))

    server.script = script
    done = generate("--tool", "book_train", "--no-call", 0, "--json")
    assert (len(cases()), done.json["unreviewed"]) == (5, {})
    retry = server.requests[1].question
    assert retry.startswith("Write these cases for the tool book_train: 1 direct.")
    assert 'seat: got "x"' in retry


def test_a_spent_budget_keeps_what_was_made_and_covers_tools_first(generate, server):
    done = generate("--max-requests", 2, "--concurrency", 1)
    assert (done.code, len(server.requests)) == (3, 2)
    assert {"find-trains-1", "book-train-1"} < cases().keys()
    assert all("unreviewed" in case.tags for case in cases().values())


def test_no_file_is_written_without_a_case(generate, server):
    server.script = lambda request: http(500)
    assert generate().code == 3
    assert not Path("suites/s.yaml").exists()


def test_running_again_is_advised_only_where_it_could_help(generate, server):
    server.script = lambda request: prose("")
    assert "Run it again" not in generate().out
    server.script = lambda request: http(500)
    assert "Run it again" in generate("--no-cache").out


def test_the_writer_can_be_shown_another_wording(generate, server):
    assert generate("-v", "vague", "--per-tool", 1).code == 0
    assert not any("one station" in json.dumps(request.body) for request in server.requests)
    assert "one station" in load_suite("suites/s.yaml").tools[0].description


def test_selected_tools_are_written_into_the_suite(generate):
    generate("--only", "find_*")
    assert [tool.name for tool in load_suite("suites/s.yaml").tools] == ["find_trains"]


@pytest.mark.parametrize(
    ("more", "out", "message"),
    [
        ((), "defs/tools.yaml", "already exists"),
        (("--tool", "find_train"), "s.yaml", 'Did you mean "find_trains"?'),
        (("-v", "vage"), "s.yaml", 'Did you mean "vague"?'),
        (("--per-tool", 0), "s.yaml", "--per-tool should be greater"),
        (("--max-cost", 1), "s.yaml", "price is unknown"),
    ],
)
def test_bad_input_is_refused_before_spending(generate, server, more, out, message):
    done = generate(*more, out=out)
    assert (done.code, server.requests) == (2, [])
    assert message in done.err
    assert Path("defs/tools.yaml").read_text() == TOOLS


def test_a_dry_run_sends_and_writes_nothing(generate, server):
    assert "12 cases planned for 2 tools" in generate("--dry-run").out
    assert not server.requests
    assert not Path("suites").exists()


def test_an_unconfirmed_case_can_be_settled_in_a_review(generate, cli, server):
    other = calls(("book_train", ARGUMENTS["book_train"](9)))
    server.script = writer(check=lambda r: other if "book" in r.question else solve(r))
    generate(*ONE_EACH)
    cli("run", "suites/s.yaml", "-m", "direct/m", "--api-base", server.url, "--out", "run")
    assert cli("review", "run", "--accept", "book-train-1").code == 0
    settled = cases()["book-train-1"]
    assert ("unreviewed" in settled.tags, settled.expect[0][0].args["train_id"]) == (False, "T9")
