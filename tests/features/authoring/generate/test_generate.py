import re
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


def details(request):
    return dict(re.findall(r"^- (.+?): (.+)$", request.question, re.MULTILINE))


def faithful(request):
    """States every detail, and ends on a word of its own so that no two answers are the same."""
    if "wants this done" not in request.question:
        return prose("Thanks, that's all." if "thanks" in request.question else "Hello there!")
    ending = "z" * (1 + len(request.question) % 23)
    return prose(f'"I need {" and ".join(details(request).values())} {ending}"')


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
    assert cli("lint", "suites/s.yaml").code == 0


@pytest.mark.parametrize(("note", "passes"), [("Note: {}!", True), ("Something else", False)])
def test_free_text_is_matched_leniently(generate, cli, server, note, passes):
    generate("--per-tool", 1, "--tool", "book_train")
    told = next(details(r) for r in server.requests if "wants this done: Book" in r.question
                and "instead" not in r.question and "forget" not in r.question)  # fmt: skip
    text = note.format(told["note"].strip('"').upper())
    arguments = {"train_id": told["train id"], "seat": told["seat"], "note": text}
    server.script = lambda request: calls(("book_train", arguments))
    model = ("-m", "direct/m", "--api-base", server.url)
    ran = cli("run", "suites/s.yaml", *model, "--case", "book-train-1", "--min-pass", 1)
    assert ran.code == (0 if passes else 1)


def test_a_second_run_is_free_and_the_same(generate, server):
    generate()
    sent = len(server.requests)
    generate(out="suites/again.yaml")
    assert len(server.requests) == sent
    assert Path("suites/again.yaml").read_text() == Path("suites/s.yaml").read_text()


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda text: "", "empty"),
        (lambda text: '{"question": ', "malformed"),
        (lambda text: f"Use book_train: {text}", "names the tool"),
        (lambda text: "Get me a seat", "does not state its arguments"),
    ],
)
def test_bad_answers_are_retried_then_reported(generate, server, spoil, reason):
    def script(request):
        answer = faithful(request)
        return prose(spoil(answer.text)) if "wants this done: Book" in request.question else answer

    server.script = script
    done = generate("--per-tool", 1, "--near-misses", 0, "--missing", 0)
    assert done.code == 0
    assert len({r.question for r in server.requests if "wants this done: Book" in r.question}) == 3
    assert f"Dropped 3: 3 {reason}" in done.out
    assert f"book_train: its questions were dropped, most often as: {reason}" in done.out
    assert not any("book_train" in c.expected_tools() for c in load_suite("suites/s.yaml").cases)


def test_a_retry_can_succeed(generate, server):
    server.script = lambda r: faithful(r) if "Important" in r.question else prose("")
    done = generate("--per-tool", 1, "--near-misses", 0, "--missing", 0, "--no-call", 0, "--json")
    assert done.json["cases"] == {"direct": 2}
    assert [answer["reason"] for answer in done.json["writer"]["rejected"]] == ["empty"] * 2


def test_duplicates_are_dropped(generate, server):
    server.script = lambda r: faithful(r) if "wants this done" in r.question else prose("Hello!")
    done = generate("--no-call", 3, "--json")
    assert done.json["cases"]["no-call"] == 1
    assert "duplicate" in {answer["reason"] for answer in done.json["writer"]["rejected"]}


def test_a_spent_budget_keeps_what_was_made_and_covers_tools_first(generate, server):
    done = generate("--max-requests", 2, "--concurrency", 1)
    assert (done.code, len(server.requests)) == (3, 2)
    assert [c.id for c in load_suite("suites/s.yaml").cases] == ["find-trains-1", "book-train-1"]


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
    assert not any("one station" in request.question for request in server.requests)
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


@pytest.mark.parametrize("kind", ["date", "date-time"])
def test_a_suite_with_dates_says_what_day_it_is(generate, write, kind):
    write("defs/tools.yaml", TOOLS.replace("format: date,", f"format: {kind},"))
    assert generate().code == 0
    assert load_suite("suites/s.yaml").cases[0].system.startswith("Today is ")
