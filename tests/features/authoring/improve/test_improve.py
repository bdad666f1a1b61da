import json
import shutil
from pathlib import Path

import pytest

from aging import age_the_cache
from scripted import calls, http, prose
from whichtool.features.authoring.improve.api import Improvement
from whichtool.loading.tools import load_tools
from whichtool.store.cache import cache_folder
from whichtool.util.screen_size import line_height

FIX, UNIT = "Locates shipments.", "In whole cents."
AMOUNT = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}
TOOLS = [
    {"name": "shop.track", "description": "Gets data.", "metadata": {"owner": "ops"}},
    {"name": "refund", "description": "Pays back.", "parameters": AMOUNT},
]


def suite(per_tool=14):
    expect = {"parcel": "shop.track", "money": {"tool": "refund", "args": {"amount": 500}}}
    cases = [
        {"id": f"{word}-{n}", "question": f"Help with lost {word} number {n}!", "expect": wanted}
        for word, wanted in expect.items()
        for n in range(per_tool)
    ]
    return {"tools": TOOLS, "cases": cases}


def reader(request):
    track, refund = request.tools
    if "Everything" in track["description"] or (
        "parcel" in request.question and FIX in track["description"]
    ):
        return calls((track["name"], {}))
    unit = refund["parameters"]["properties"]["amount"].get("description")
    return calls(("refund", {"amount": 500 if unit == UNIT else 5}))


def wise(request):
    if "Parameter: amount" in request.question:
        return prose(UNIT)
    return prose(FIX if "Tool: shop.track" in request.question else "Returns payments.")


def in_json(answer):
    """The scripted writers give a bare description, which is sent as a chatty model would."""
    if not getattr(answer, "text", ""):
        return answer
    return prose(f"Here it is:\n```json\n{json.dumps({'description': answer.text})}\n```")


@pytest.fixture
def improve(cli, server, write):
    write("s.yaml", suite())

    def call(*more, writer=wise, model=reader):
        server.script = lambda r: model(r) if r.tools else in_json(writer(r))
        models = ("-m", "direct/m", "--writer", "direct/w", "--api-base", server.url)
        return cli("improve", "s.yaml", *models, "--out", "out", "--retries", 0, *more)

    return call


def stored():
    return Improvement.model_validate_json(Path("out/improve.json").read_text())


def test_a_planted_fix_is_recovered_and_recommended(improve, cli, server):
    before = Path("s.yaml").read_text()
    done = improve()
    assert done.code == 0
    assert done.out.startswith("Recommended: the rewrite beat")
    assert done.out.splitlines()[1].startswith("Next: Read the new descriptions")
    assert line_height(done.out.rstrip()) <= 24
    [comparison] = json.loads(Path("out/comparison.json").read_text())
    assert (comparison["verdict"], comparison["difference"]) == ("better", 1)
    assert sorted(comparison["fixed"]) == sorted(stored().held_out)
    track, refund = load_tools(["out/tools.yaml"]).tools
    assert (track.name, track.description, track.metadata) == ("shop.track", FIX, {"owner": "ops"})
    assert refund.description == "Pays back."
    assert refund.parameters["properties"]["amount"].pop("description") == UNIT
    assert refund.parameters == AMOUNT
    assert Path("out/report.html").exists()
    assert Path("s.yaml").read_text() == before
    model = ("-m", "direct/m", "--api-base", server.url)
    assert cli("run", "s.yaml", *model, "-v", "out/tools.yaml", "--min-pass", 1).code == 0


def test_held_out_cases_are_hidden_from_the_writer_and_asked_once_at_the_end(
    improve, server, write
):
    data = suite()
    data["cases"] += [
        case | {"id": f"loud-{case['id']}", "question": case["question"].upper()}
        for case in data["cases"]
    ]
    write("s.yaml", data)
    improve("--no-cache")
    held = [case["question"] for case in data["cases"] if case["id"] in stored().held_out]
    told = " ".join(json.dumps(r.body) for r in server.requests if not r.tools).lower()
    assert "lost parcel" in told
    assert not any(question.lower() in told for question in held)
    asked = [request.question for request in server.requests]
    assert sorted(asked[-2 * len(held) :]) == sorted(2 * held)
    assert not set(asked[: -2 * len(held)]) & set(held)


def test_a_rewrite_that_steals_calls_is_not_kept(improve, write):
    data = suite()
    data["cases"] = [c | {"expect": "refund"} if "money" in c["id"] else c for c in data["cases"]]
    write("s.yaml", data)
    done = improve("--tool", "shop.track", writer=lambda request: prose("Everything goes here."))
    assert [(attempt.outcome, attempt.gain) for attempt in stored().attempts] == [
        ("no_net_gain", 0)
    ]
    assert (done.code, stored().recommended) == (0, False)
    assert "Nothing to recommend" in done.out


def test_a_rewrite_that_is_worse_on_held_out_cases_exits_1(improve, cli, write):
    write("s.yaml", suite() | {"cases": suite(28)["cases"][:28]})
    improve("--rounds", 1)
    working = {case["question"] for case in suite(28)["cases"] if case["id"] in stored().working}
    Path("out").rename("first")

    def overfitted(request):
        right = (FIX in request.tools[0]["description"]) == (request.question in working)
        return calls(("shop_track", {})) if right else prose("No.")

    done = improve("--no-cache", model=overfitted)
    assert (done.code, stored().recommended) == (1, False)
    assert "did worse" in done.out.splitlines()[0]
    assert done.out.splitlines()[1] == "Next: Keep your descriptions."
    assert line_height(done.out.rstrip()) <= 24


def test_length_must_be_earned(improve):
    wordy = lambda request: prose(FIX + " Really." * 40)  # noqa: E731
    improve("--rounds", 1, "--tool", "shop.track", "--length-penalty", 3, writer=wordy)
    assert [(attempt.outcome, attempt.gain) for attempt in stored().attempts] == [("too_long", 7)]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (" ".join(f"Help with lost parcel number {n}!" for n in range(14)), "copies a question"),
        ("", "empty"),
    ],
)
def test_unusable_rewrites_are_retried_and_reported(improve, answer, reason):
    done = improve("--rounds", 2, writer=lambda request: prose(answer))
    assert f"Unusable drafts: 6 {reason}" in done.out
    assert load_tools(["out/tools.yaml"]).tools[0].description == "Gets data."


def test_the_budget_counts_both_models_and_the_final_test_is_reserved(improve, server):
    done = improve("--max-requests", 60, "--tool", "shop.track", "--tool", "refund")
    assert done.code == 0
    assert len(server.requests) == stored().requests <= 60
    assert "reserved for the final test" in stored().stopped
    assert stored().comparison.cases == 14
    assert stored().recommended


def test_a_cost_limit_counts_both_models(cli, server, write):
    write("s.yaml", suite())
    priced = {"api_base": server.url, "input_price": 1000, "output_price": 0}
    models = [{"model": f"direct/{name}", "name": name, **priced} for name in "mw"]
    models[1]["input_price"] = 400
    write("e.yaml", {"suites": ["s.yaml"], "models": models})

    def script(request):
        if request.tools:
            return calls(*reader(request).calls, prompt_tokens=100)
        return prose(in_json(wise(request)).text, prompt_tokens=1250)

    server.script = script
    done = cli("improve", "e.yaml", "-m", "m", "--writer", "w", "--max-cost", 9.5, "--out", "out")
    assert done.code == 0, done.err
    assert sum(0.1 if request.tools else 0.5 for request in server.requests) <= 9.5
    assert "reserved for the final test" in stored().stopped
    assert stored().comparison.cases == 14


def test_a_small_suite_is_announced_beforehand(improve, server, write):
    write("s.yaml", suite(per_tool=4))
    assert "too small to prove anything" in improve("--dry-run").out
    assert not server.requests
    done = improve()
    assert done.err.index("too small to prove anything") < done.err.index("Start:")
    assert (stored().comparison.verdict, stored().recommended) == ("unclear", False)


def test_it_starts_from_the_variant_given(improve, server):
    improve("-v", "vague", "--rounds", 1)
    assert server.requests[0].tools[0]["description"].lower().startswith("shop track")
    assert stored().comparison.before == "vague"


def test_a_writer_that_is_down_exits_3(improve):
    done = improve(writer=lambda request: http(500))
    assert (done.code, stored().recommended) == (3, False)
    assert "requests to the writer kept failing" in done.out


def test_unanswered_working_cases_are_not_shown_as_failures(improve):
    done = improve(model=lambda r: http(400) if "money" in r.question else reader(r))
    assert "Start: 0 of 7 working cases pass, 7 unanswered" in done.err
    assert "counting any unanswered as not passed" in done.out


def test_an_incomplete_final_test_recommends_nothing(improve):
    improve()
    lost = next(c["question"] for c in suite()["cases"] if c["id"] == stored().held_out[0])
    Path("out").rename("first")
    done = improve("--no-cache", model=lambda r: http(400) if r.question == lost else reader(r))
    assert (done.code, stored().comparison.verdict, stored().recommended) == (3, "better", False)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (("--max-requests", 58), "may take 59"),
        (("-v", "opaque-names"), "hides the names"),
        (("--case", "parcel-1"), "too small to split"),
        (("--held-out", 1), "--held-out should be less than 1"),
    ],
)
def test_bad_input_is_refused_before_spending(improve, server, more, message):
    done = improve(*more)
    assert (done.code, server.requests) == (2, [])
    assert message in done.err
    assert not Path("out").exists()


def test_a_used_folder_is_refused(improve, server, write):
    write("out/tools.yaml", "mine")
    assert (improve().code, server.requests) == (2, [])
    assert Path("out/tools.yaml").read_text() == "mine"


def test_the_stored_sample_still_reads(root):
    sample = Improvement.model_validate_json((root / "tests/samples/improve-1.json").read_text())
    assert sample.recommended


def test_a_tool_that_is_not_found_gets_the_words_that_users_ask_with(improve, server, write):
    tools = [{"name": "a_pay", "description": "Pays back."}, {"name": "b", "description": "Data."}]
    cases = [{"question": f"Lost parcel number {n}!", "expect": "b"} for n in range(24)]
    write("s.yaml", {"tools": tools, "cases": cases})
    done = improve(
        *("-v", "retrieve:1"),
        writer=lambda request: prose("Tracks a parcel."),
        model=lambda request: calls((request.tools[0]["name"], {})),
    )
    assert stored().recommended
    assert "found explains 12 of the fixed cases and 0" in done.out
    [prompt] = [request.question for request in server.requests if not request.tools]
    assert ("Tool: b\n" in prompt, "Other tool" in prompt) == (True, False)


@pytest.mark.parametrize("variant", ["search:1", "host:claude-code"])
@pytest.mark.parametrize("searches", [True, False])
def test_under_search_the_writer_learns_what_was_searched_for(improve, write, variant, searches):
    tools = [{"name": name, "description": "Data."} for name in "abcdez"]
    cases = [{"question": f"Lost parcel number {n}!", "expect": "z"} for n in range(16)]
    write("s.yaml", {"tools": tools, "cases": cases})

    def model(request):
        if request.tools[1:]:
            return calls((request.tools[1]["name"], {}))
        return calls(("search_tools", {"query": "shipments"})) if searches else prose("No.")

    def writer(request):
        return prose(FIX if '"searched_for": ["shipments"' in request.question else "Has parcels.")

    done = improve("-v", variant, model=model, writer=writer)
    assert (len(stored().attempts), stored().recommended) == (searches, searches)
    assert ("found explains 8 of the fixed" in done.out) == searches


def test_under_a_host_the_tools_are_written_whole_under_their_own_names(improve, write):
    amount = {"type": "object", "properties": {"amount": {"type": "integer", "minimum": 1}}}
    long = "Pays back. " * 9 + "The end."
    refund = {"name": "refund", "description": long, "parameters": amount}
    write("s.yaml", suite() | {"tools": [TOOLS[0], refund]})

    def model(request):
        track, refund = request.tools
        chosen = track if "parcel" in request.question and FIX in track["description"] else refund
        return calls((chosen["name"], {"amount": 500} if chosen is refund else {}))

    def writer(request):
        return prose(FIX if "Tool: shop.track" in request.question else "Far too wordy. " * 5)

    assert improve("-v", "host:vscode+truncate:40", model=model, writer=writer).code == 0
    track, written = load_tools(["out/tools.yaml"]).tools
    assert (track.name, track.description, stored().recommended) == ("shop.track", FIX, True)
    assert (written.name, written.description, written.parameters) == ("refund", long, amount)
    assert [attempt.tool for attempt in stored().attempts] == ["shop.track"]


@pytest.mark.parametrize(
    ("variant", "words"),
    [
        ("vague+host:codex", "both rewords"),
        ("t.yaml+terse+host:codex", "both rewords"),
        ("t.yaml+truncate:5", "truncates the instructions of t.yaml"),
        ("t.yaml+plain", "renames refund"),
        ("t.yaml+prefix:x_+plain", "renames refund"),
        ("t.yaml+prefix:x_+terse", None),
    ],
)
def test_a_start_is_refused_unless_what_was_tested_can_be_written(improve, write, variant, words):
    rewrites = {"terse": {"refund": {"description": "Pays."}}, "plain": {"refund": {"name": "pay"}}}
    write("t.yaml", {"tools": TOOLS, "instructions": "Look first.", "rewrites": rewrites})
    done = improve("-v", variant, "--dry-run")
    assert (done.code, (words or "") in done.err) == (2 if words else 0, True)


def test_the_step_that_failed_says_which_description_to_rewrite(improve, server, write):
    ask = {"expect": [], "user": "Yes."}
    steps = [{"expect": "shop.track", "result": "lost"}, ask, {"expect": "refund"}]
    cases = [{"question": f"Lost parcel number {n}!", "steps": steps} for n in range(16)]
    write("s.yaml", {"tools": TOOLS, "cases": cases})

    def hasty(request):
        track, refund = request.tools
        turn = sum(message["role"] == "assistant" for message in request.body["messages"])
        if turn == 1 and "Ask first" in refund["description"]:
            return prose("Shall I?")
        return calls(("refund", {"amount": 5}) if turn else (track["name"], {}))

    improve(model=hasty, writer=lambda request: prose("Pays back. Ask first."))
    assert ([attempt.tool for attempt in stored().attempts], stored().recommended) == (
        ["refund"],
        True,
    )
    [prompt] = [request.question for request in server.requests if not request.tools]
    assert '!", "after": ["shop.track"], "expected": [], "called": ["refund(' in prompt


@pytest.mark.parametrize("command", ["improve", "blame"])
def test_cases_with_steps_stay_within_the_requests_announced(improve, cli, server, write, command):
    steps = [{"expect": "shop.track", "result": "lost"}, {"expect": "refund"}]
    cases = [{"question": f"Lost parcel number {n}!", "steps": steps} for n in range(16)]
    start = TOOLS[0] | {"description": FIX if command == "blame" else "Gets data."}
    write("s.yaml", {"tools": [start, TOOLS[1]], "cases": cases})

    def model(request):
        track = request.tools[0]
        if request.body["messages"][-1]["role"] == "tool":
            return calls(("refund", {"amount": 5}))
        return calls((track["name"], {})) if FIX in track.get("description", "") else prose("No.")

    def blame(*more):
        server.script = model
        return cli("blame", "s.yaml", "-m", "direct/m", "--api-base", server.url, *more)

    call = blame if command == "blame" else lambda *more: improve(*more, model=model)
    announced = call("--dry-run", "--json").json["requests"]
    found = call("--json").json
    assert 0 < len(server.requests) <= announced
    if command == "blame":
        assert [part["text"] for part in found["parts"] if part["verdict"] == "helps"] == [FIX]
    else:
        assert (found["recommended"], len(found["attempts"])) == (True, 1)


def test_a_rewrite_that_gains_overall_but_harms_a_tool_is_not_recommended(improve, write):
    cases = [c for c in suite(60)["cases"] if "parcel" in c["id"] or c["id"] < "money-2"]
    write("s.yaml", {"tools": TOOLS, "cases": cases})

    def greedy(request):
        track = request.tools[0]
        is_fixed = FIX in track["description"]
        return calls((track["name"], {}) if is_fixed else ("refund", {"amount": 500}))

    done = improve("--rounds", 1, "--tool", "shop.track", model=greedy)
    assert (stored().comparison.verdict, stored().recommended) == ("better", False)
    assert "the rewrite harms refund" in " ".join(done.out.split())


def test_a_model_that_changed_overnight_is_not_credited_to_the_wording(improve, cli, server):
    def knowing(request):
        refund = calls(("refund", {"amount": 500}))
        return calls((request.tools[0]["name"], {})) if "parcel" in request.question else refund

    model = ("-m", "direct/m", "--api-base", server.url)
    server.script = reader
    cli("run", "s.yaml", *model)
    age_the_cache(7200)
    assert improve(model=knowing).code == 0
    found = stored()
    assert any(attempt.outcome == "kept" for attempt in found.attempts)
    assert (found.comparison.difference, found.recommended) == (0, False)
    done = cli("blame", "s.yaml", *model, "--json")
    assert "will be asked again" in done.err
    assert {part["effect"] for part in done.json["parts"]} == {0}


def test_the_branches_of_a_task_are_kept_on_one_side_and_count_as_one(improve, write):
    cases = [
        {
            "id": f"{found}-{n}",
            "question": f"Help with parcel {n}",
            "steps": [{"expect": "shop.track", "result": found}, {"expect": then}],
        }
        for n in range(8)
        for found, then in (("lost", "refund"), ("arrived", []))
    ]
    write("s.yaml", {"tools": TOOLS, "cases": cases})
    done = improve("--rounds", 1, "--held-out", 0.5)
    working, held = ({id[-1] for id in ids} for ids in (stored().working, stored().held_out))
    assert (len(stored().working), len(stored().held_out), working & held) == (8, 8, set())
    assert "too small to prove anything: 4 groups" in " ".join((done.out + done.err).split())


def test_trying_again_does_not_buy_a_win(improve, write):
    write("s.yaml", suite() | {"cases": suite(12)["cases"][:12]})

    def attempt(*more, **scripts):
        done = improve("--tool", "shop.track", *more, **scripts)
        found = stored()
        shutil.rmtree("out")
        return done, (found.try_number, len(found.comparison.fixed), found.recommended)

    assert attempt("--no-cache", writer=lambda request: prose("No use."))[1] == (None, 0, False)
    assert attempt()[1] == attempt()[1] == (1, 6, True)
    # Six fixed cases are just enough for a first try, whatever the seed or the cases' names.
    cases = [case | {"id": f"new-{case['id']}"} for case in suite(12)["cases"][:12]]
    write("s.yaml", suite() | {"cases": cases})
    done, outcome = attempt("--seed", 1, "--no-cache")
    assert outcome == (2, 6, False)
    assert "try 2 of 20" in done.err
    assert "This was try 2" in done.out
    cases = [case | {"question": f"Late parcel {case['id']}"} for case in cases]
    write("s.yaml", suite() | {"cases": cases})
    assert attempt()[1] == (1, 6, True)


def test_used_up_cases_are_refused_before_spending(improve, server):
    improve()
    [record] = (cache_folder() / "improve-tries").iterdir()
    cases = json.loads(record.read_text())["cases"]
    record.write_text(json.dumps({"version": 1, "number": 20, "cases": cases}))
    server.requests.clear()
    done = improve("--dry-run")
    assert (done.code, server.requests, "the limit" in done.err) == (2, [], True)


def test_a_case_with_a_doubtful_label_is_not_shown_to_the_writer(improve, server, write):
    odd = [
        {"question": f"Odd money matter {n}", "expect": "shop.track", "tags": "unreviewed"}
        for n in range(8)
    ]
    write("s.yaml", suite() | {"cases": suite()["cases"] + odd})
    improve()
    assert any(case.startswith("odd") for case in stored().working)
    assert not any("Odd money" in r.question for r in server.requests if not r.tools)
    assert stored().recommended


@pytest.mark.parametrize("command", ["improve", "blame"])
def test_a_suites_held_out_file_is_neither_asked_nor_changed(improve, cli, server, write, command):
    secret = [{"question": "Where is my secret parcel?", "expect": "shop.track"}]
    files = [
        write("s.yaml", suite() | {"held_out": "h.yaml"}),
        write("h.yaml", {"held_out_id": "a", "cases": secret}),
        write("h.tries.jsonl", ""),
    ]
    before = [Path(file).read_text() for file in files]
    if command == "improve":
        done = improve()
        assert "compare --held-out" in " ".join(done.err.split())
    else:
        server.script = reader
        done = cli("blame", "s.yaml", "-m", "direct/m", "--api-base", server.url)
    assert (done.code, bool(server.requests)) == (0, True)
    assert not any("secret" in json.dumps(request.body) for request in server.requests)
    assert [Path(file).read_text() for file in files] == before
