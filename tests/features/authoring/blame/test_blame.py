import json
from pathlib import Path

import pytest

from aging import age_the_cache
from scripted import calls, prose
from whichtool.engine.engine import Engine
from whichtool.features.authoring.blame.types import Blame
from whichtool.types.run import Notice

HELPS, GUARDS, HARMS, IDLE = (
    "Finds parcels.",
    "Not for refunds.",
    "Takes any greeting.",
    "Is <b>fast</b>.",
)


def suite(per_tool=8):
    speed = {"type": "string", "description": "How soon.", "enum": ["express", "post"]}
    track = {
        "name": "track",
        "description": f"{HELPS} {GUARDS} {HARMS} {IDLE}",
        "parameters": {"type": "object", "properties": {"speed": speed}},
    }
    expectations = {
        "parcel": {"tool": "track", "args": {"speed": "express"}},
        "refund": "refund",
        "hello": [],
    }
    return {
        "tools": [track, {"name": "refund", "description": "Pays back."}],
        "cases": [
            {"id": f"{word}-{n}", "question": f"{word} {n}", "expect": expect}
            for word, expect in expectations.items()
            for n in range(per_tool)
        ],
    }


def reader(request):
    track, refund = request.tools
    told, [(name, speed)] = track["description"], track["parameters"]["properties"].items()
    tracking = calls((track["name"], {name: "express" if "enum" in speed else "quick"}))
    if "parcel" in request.question:
        return tracking if HELPS in told else prose("No idea.")
    if "refund" in request.question:
        return calls((refund["name"], {})) if GUARDS in told else tracking
    return tracking if HARMS in told else prose("Hello.")


@pytest.fixture
def blame(cli, server, write):
    write("s.yaml", suite())
    server.script = reader
    return lambda *more: cli("blame", "s.yaml", "-m", "direct/m", "--api-base", server.url, *more)


def verdicts(done):
    return {part["text"]: part["verdict"] for part in done.json["parts"]}


@pytest.mark.parametrize("variant", ["original", "opaque-names+opaque-params"])
def test_planted_parts_are_found(blame, variant):
    done = blame("--tool", "track", "-v", variant, "--json")
    assert done.code == 0
    assert verdicts(done) == {
        HELPS: "helps",
        GUARDS: "helps",
        HARMS: "harms",
        IDLE: "no_effect",
        "How soon.": "no_effect",
        "express, post": "helps",
    }
    guards, idle = done.json["parts"][1], done.json["parts"][3]
    assert sorted(guards["stolen"]) == [f"refund-{n}" for n in range(8)]
    assert guards["p_value"] == 4 * 2 / 2**8
    assert idle["tokens"] > 0


def test_the_number_of_requests_is_stated_first_and_is_true(blame, server):
    planned = blame("--dry-run", "--json").json["requests"]
    assert not server.requests
    done = blame("--out", "out")
    assert f"{planned} to send" in done.err.splitlines()[0]
    # The start and five sentences on 24 cases; two parts of a parameter on 8 + 10.
    assert len(server.requests) == planned == 6 * 24 + 2 * 18
    assert done.out.startswith("1 part harms and 3 parts help.")
    assert f"HARMS track: {HARMS}" in done.out
    stolen = "In 8 of the cases that did worse, the model called track by mistake."
    assert stolen in Path("out/report.html").read_text()
    assert "Is &lt;b&gt;fast" in Path("out/report.html").read_text()
    assert len(json.loads(Path("out/blame.json").read_text())["parts"]) == 7


def test_a_model_that_changed_since_the_cached_run_blames_no_part(blame, cli, server):
    cli("run", "s.yaml", "-m", "direct/m", "--api-base", server.url)
    age_the_cache()
    server.script = lambda request: prose("Hello.")
    assert set(verdicts(blame("--json")).values()) <= {"no_effect", "too_few"}


def test_few_cases_are_neither_a_finding_nor_proof_of_no_effect(blame, write):
    write("s.yaml", suite(per_tool=3))
    done = blame("--tool", "track", "--part", "sentence", "--json")
    assert verdicts(done) == {
        HELPS: "unclear",
        GUARDS: "unclear",
        HARMS: "unclear",
        IDLE: "too_few",
    }
    assert "Too few cases expect track" in done.err


def test_cases_that_always_fail_show_nothing(blame, server):
    server.script = lambda request: prose("No.")
    assert set(verdicts(blame("--tool", "track", "--others", 0, "--json")).values()) == {"too_few"}


def test_a_providers_warning_stays_with_the_verdicts(blame, monkeypatch):
    dropped = [Notice(code="x", message="Enums are dropped.", variant=name) for name in "ab"]
    monkeypatch.setattr(Engine, "prepare", lambda engine, experiment: ({}, dropped))
    assert blame("--part", "enum", "--out", "out").out.count("Enums are dropped.") == 1
    assert "Enums are dropped." in Path("out/report.html").read_text()


def test_a_spent_budget_leaves_parts_incomplete(blame):
    done = blame("--tool", "track", "--max-requests", 55, "--concurrency", 1, "--json")
    assert done.code == 3
    assert [verdicts(done)[text] for text in (HELPS, IDLE)] == ["helps", "incomplete"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (("--tool", "trak"), 'Did you mean "track"?'),
        (("-m", "direct/other"), "one model at a time"),
        (("-v", "vague", "-v", "original"), "Give -v once"),
        (("--tool", "refund", "--part", "enum"), "nothing to remove"),
        (("--out", "s.yaml"), "not an empty folder"),
    ],
)
def test_bad_input_is_refused_before_spending(blame, server, more, message):
    done = blame(*more)
    assert (done.code, server.requests) == (2, [])
    assert message in done.err


def test_the_stored_sample_still_reads(root):
    stored = Blame.model_validate_json((root / "tests/samples/blame-1.json").read_text())
    assert stored.parts[0].verdict == "helps"


@pytest.mark.parametrize(("variant", "idle"), [("retrieve:1", 3), ("search:1", None)])
def test_a_part_is_not_charged_for_the_other_tools_that_are_found_without_it(
    blame, server, write, variant, idle
):
    tools = [
        {"name": "pay", "description": "Pays back. " * 30},
        {"name": "track", "description": f"{HELPS} Is so fast."},
    ]
    cases = [{"question": f"parcel {n}", "expect": "track"} for n in range(8)]
    write("s.yaml", {"tools": tools, "cases": cases})

    def model(request):
        name = request.tools[-1]["name"]
        return calls((name, {"query": "parcel"} if name == "search_tools" else {}))

    server.script = model
    parts = blame("-v", variant, "--tool", "track", "--json").json["parts"]
    found = [(part["verdict"], part["tokens"]) for part in parts]
    assert found == [("helps", None), ("no_effect", idle)]


@pytest.mark.parametrize(("tasks", "verdict"), [(8, "helps"), (4, "unclear")])
def test_the_branches_of_a_task_are_all_asked_and_count_as_one(
    blame, server, write, tasks, verdict
):
    def branch(n, found, then):
        steps = [{"expect": "track", "result": found}, {"expect": then}]
        return {"id": f"{found}-{n}", "question": f"Refund parcel {n}", "steps": steps}

    def model(request):
        last = request.body["messages"][-1]
        if last["role"] == "user":
            return calls(("track", {}))
        declines = last["content"] != "lost" and GUARDS in request.tools[1]["description"]
        return prose("No.") if declines else calls(("refund", {}))

    ways = {"lost": "refund", "arrived": [], "unsent": []}
    cases = [branch(n, *way) for n in range(tasks) for way in ways.items()]
    cases.append(cases[0] | {"id": "copy"})
    tools = [{"name": "track"}, {"name": "refund", "description": f"Pays back. {GUARDS}"}]
    write("s.yaml", {"tools": tools, "cases": cases})
    server.script = model
    part = blame("--tool", "refund", "--others", 0, "--json").json["parts"][1]
    assert (part["verdict"], part["cases"], part["telling"]) == (verdict, 3 * tasks, tasks)
    assert part["effect"] == pytest.approx(2 / 3)


def test_a_sentence_that_quotes_the_cases_is_not_said_to_help(blame, server, write):
    questions = [f"Where did the {word} parcel end up?" for word in "abcdefgh"]
    examples = f"Use for: {' / '.join(question[:-1] for question in questions)}."
    cases = [{"question": question, "expect": "track"} for question in questions]
    write("s.yaml", {"tools": [{"name": "track", "description": examples}], "cases": cases})
    server.script = lambda r: calls(("track", {})) if r.tools[0]["description"] else prose("No.")
    [part] = blame("--json").json["parts"]
    assert (part["verdict"], len(part["lost"]), len(part["quoted"])) == ("unclear", 8, 8)
    blame("--out", "out")
    assert "helping a quoted case does not count" in Path("out/report.html").read_text()


def test_a_case_that_does_not_offer_the_tool_is_not_asked(blame, server, write):
    data = suite()
    data["cases"].append({"question": "Money back", "offer": ["refund"], "expect": "refund"})
    write("s.yaml", data)
    assert verdicts(blame("--tool", "track", "--json"))[GUARDS] == "helps"
    assert "Money back" not in {request.question for request in server.requests}
