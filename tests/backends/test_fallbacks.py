"""If a server rejects one of our defaults, every trial goes without it. A user's value stays."""

import json
import os
from pathlib import Path

import pytest

from scripted import http, prose
from whichtool import Options, run
from whichtool.command.plan import plan_run


def refuse(message, status=400, **fields):
    return http(status, {"error": {"message": message, **fields}})


def size(request):
    return 1000 + len(request.question)


def no_temperature(request):
    if "temperature" in request.body:
        return refuse("`temperature` is deprecated for this model.")
    return None


def free_plan(request):
    if (asked := size(request) + 3000 + request.body["max_tokens"]) > 8000:
        message = (
            "Request too large for model `x` on tokens per minute (TPM): Limit 8000, Requested"
        )
        return refuse(f"{message} {asked}, please reduce your message size.", 413)
    return None


def small_context(request):
    if size(request) + request.body.get("max_tokens", 0) > 4096:
        return refuse(f"This model's maximum context length is 4096 tokens ({size(request)} in).")
    return None


def other_name(request):
    if "max_tokens" in request.body:
        return refuse("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    return None


def capped(request):
    if request.body["max_tokens"] > 2000:
        return refuse("max_tokens: 4096 > 2000, which is the maximum for claude-x-1022")
    return None


@pytest.fixture
def ask(server, write):
    """Runs some questions against a server with these rules."""

    def call(model, *rules, questions="abcdefghij", tokens=12, history=(), **options):
        cases = [{"id": q[0], "question": q, "expect": [], "history": history} for q in questions]
        write("s.json", {"tools": [{"name": "find"}], "cases": cases})
        call.accepted = []

        def script(request):
            if refusal := next(filter(None, (rule(request) for rule in rules)), None):
                return refusal
            call.accepted.append(request)
            return prose("Hi", completion_tokens=tokens if request.question == "a" else 12)

        server.script = script
        return run("s.json", Options(models=[model], **options))

    return call


def params_of(request):
    names = ("temperature", "max_tokens", "max_completion_tokens")
    return {name: request.body[name] for name in names if name in request.body}


@pytest.mark.parametrize(
    ("route", "rules", "sent"),
    [
        ("direct", [no_temperature], {"max_tokens": 4096}),
        ("chat", [no_temperature, other_name], {"max_completion_tokens": 4096}),
        ("direct", [other_name], {"temperature": 0, "max_completion_tokens": 4096}),
        ("groq", [free_plan], {"temperature": 0, "max_tokens": 1024}),
        ("direct", [small_context], {"temperature": 0}),
        ("anthropic", [capped, no_temperature], {"max_tokens": 2000}),
    ],
)
def test_a_refused_default_is_changed_and_is_remembered(route, rules, sent, server, model, ask):
    configured = model(route, name="m")
    result = ask(configured, *rules, retries=0, max_requests=10)
    assert (result.errors, result.manifest.sent["m"].params) == (0, sent)
    assert [params_of(request) for request in ask.accepted] == [sent] * 10
    assert json.loads((result.path / "run.json").read_text())["sent"]["m"]["params"] == sent
    asked = len(server.requests)
    again = ask(configured, *rules, questions="abcdefghijk")
    assert (again.manifest.sent, len(server.requests)) == (result.manifest.sent, asked + 1)
    assert again.manifest.notices == result.manifest.notices != ()
    assert plan_run("s.json", Options(models=[configured])).estimate().sent == result.manifest.sent


@pytest.mark.parametrize(
    ("rule", "params"),
    [
        (no_temperature, {"temperature": 0}),
        (free_plan, {"max_tokens": 4096}),
        (other_name, {"max_tokens": 9}),
    ],
)
def test_a_users_value_is_never_changed(rule, params, server, model, ask):
    assert ask(model(params=params), rule).errors == 10
    assert all(request.body.items() >= params.items() for request in server.requests)


def test_a_variants_value_stays_while_the_default_is_changed(model, ask):
    result = ask(model(name="m"), small_context, variants=["original", "param:max_tokens=500"])
    sent = result.manifest.sent["m"]
    assert (result.errors, sent.params) == (0, {"temperature": 0})
    assert sent.variants["param:max_tokens=500"]["max_tokens"] == 500


def test_a_change_that_does_not_help_is_not_kept(model, ask):
    def rule(request):
        if request.question == "a":
            return refuse("The tool's temperature is beyond the context length.")
        return None

    result = ask(model(name="m"), rule, concurrency=1)
    assert (result.errors, result.manifest.notices) == (1, ())
    assert result.manifest.sent["m"].params == {"temperature": 0, "max_tokens": 4096}


def test_cached_replies_from_before_a_refusal_are_asked_again(model, ask):
    ask(model(), questions="ab")
    result = ask(model(), no_temperature, questions="abc", concurrency=1)
    assert [request.question for request in ask.accepted] == ["c", "a", "b"]
    assert result.column("cached") == [False] * 3


def test_a_limit_lowered_late_costs_only_the_replies_that_were_longer(model, ask):
    questions = ["a", "b", "c" * 3000]
    result = ask(
        model(),
        lambda r: r.question[0] == "c" and free_plan(r),
        questions=questions,
        tokens=3000,
        concurrency=1,
    )
    assert [request.question[0] for request in ask.accepted] == ["a", "b", "c", "a"]
    assert len(Path(result.path, "trials.jsonl").read_text().splitlines()) == 3


def test_a_limit_fitted_to_a_long_prompt_does_not_cut_a_later_run_short(server, model, write):
    def thinks(request):
        limit = request.body["max_tokens"]
        cut = prose("", truncated=True, completion_tokens=limit)
        return free_plan(request) or (prose("Hi", completion_tokens=400) if limit > 400 else cut)

    def passed(*questions):
        cases = [{"question": question, "expect": []} for question in questions]
        write("s.json", {"tools": [{"name": "find"}], "cases": cases})
        result = run("s.json", Options(models=[model(name="m")]))
        return sum(result.column("passed")), result.manifest.sent["m"].params["max_tokens"]

    server.script = thinks
    assert passed(*"abc") == (3, 1024)
    assert passed(*"abc", "d" * 3400) == (0, 256)
    assert passed(*"abc") == (3, 1024)
    assert passed(*"abc", "d" * 3400) == (0, 256)


def test_a_temperature_refused_beside_one_step_comes_back_without_it(model, ask):
    def while_reasoning(request):
        return "reasoning_effort" in request.body and no_temperature(request)

    both = ["original", "param:reasoning_effort=high"]
    ask(model(name="m"), while_reasoning, variants=both)
    assert all(ask(model(name="m"), while_reasoning, variants=both).column("cached"))
    result = ask(model(name="m"), while_reasoning)
    assert (result.manifest.sent["m"].params["temperature"], result.manifest.notices) == (0, ())
    assert [request.body["temperature"] for request in ask.accepted] == [0] * 10


def test_a_resumed_run_keeps_its_settings_without_the_cache(server, model, ask, tmp_path):
    first = ask(model(), no_temperature, other_name, max_requests=4)
    os.environ["WHICHTOOL_CACHE"] = str(tmp_path / "elsewhere")
    result = ask(model(), resume=first.path)
    assert [params_of(request) for request in ask.accepted] == [{"max_completion_tokens": 4096}] * 6
    assert (result.errors, result.manifest.sent) == (0, first.manifest.sent)


def wants_reasoning(request):
    turns = [turn for turn in request.body["messages"] if turn["role"] == "assistant"]
    if not all(turn.get("reasoning_content") for turn in turns):
        return refuse(
            "The `reasoning_content` in the thinking mode must be passed back to the API."
        )
    return None


def wants_a_turn(request):
    if "tool user" in " ".join(turn["role"] for turn in request.body["messages"]):
        return http(400, {"object": "error", "message": "Unexpected role 'user' after role 'tool'"})
    return None


def knows_no_strict(request):
    if "strict" in request.body["tools"][0]["function"]:
        return refuse("tools.0.function.strict: Extra inputs are not permitted", 422)
    return None


@pytest.mark.parametrize(
    ("name", "rule"),
    [("deepseek/x", wants_reasoning), ("mistral/x", wants_a_turn), ("direct/x", knows_no_strict)],
)
def test_a_request_that_a_server_wants_in_another_form_is_adapted(name, rule, model, ask):
    history = [{"user": "Find it."}, {"calls": [{"tool": "find"}]}, {"tool": "Found."}]
    result = ask(model(model=name), rule, history=history, questions="ab")
    assert (result.errors, [n.code for n in result.manifest.notices]) == (0, ["request_adapted"])


@pytest.mark.parametrize(
    "message", ["Bad for strict mode: spend_limit", "reasoning_content is odd"]
)
def test_a_request_that_nothing_would_change_is_sent_once(message, server, model, ask):
    ask(
        model(), lambda request: refuse(message), questions="ab", variants=["strict"], concurrency=1
    )
    assert [request.question for request in server.requests] == ["a", "b"]


@pytest.mark.parametrize("quoted", [json.dumps, repr])
@pytest.mark.parametrize(
    ("rule", "sent"),
    [
        (knows_no_strict, {"temperature": 0, "max_tokens": 4096}),
        (other_name, {"temperature": 0, "max_completion_tokens": 4096}),
        (no_temperature, {"max_tokens": 4096}),
    ],
)
def test_what_an_error_only_quotes_is_not_changed(rule, sent, quoted, model, ask):
    def echoing(request):
        if refusal := rule(request):
            message = refusal.body["error"]["message"]
            return refuse(f"get_temperature: {message} Input: {quoted(request.body)}")
        return None

    result = ask(model(name="m"), echoing, questions="ab")
    assert (result.errors, result.manifest.sent["m"].params) == (0, sent)
    assert len(result.manifest.notices) == 1


@pytest.mark.parametrize(
    ("message", "limit"),
    [
        ("Error code: 400 - max_tokens is too large", {}),
        ("Error code: 422 - Use max_completion_tokens", {"max_completion_tokens": 4096}),
        ("400 Bad Request: max_tokens must be at most 512", {"max_tokens": 512}),
        ("max_tokens of 4,096 exceeds 2,300", {"max_tokens": 2300}),
    ],
)
def test_only_a_maximum_is_read_as_the_maximum(message, limit, model, ask):
    result = ask(model(name="m"), lambda r: r.body.get("max_tokens", 0) > 2300 and refuse(message))
    assert (result.errors, result.manifest.sent["m"].params) == (0, {"temperature": 0, **limit})


@pytest.mark.parametrize(("rule", "codes"), [(free_plan, ["max_tokens", "cut_short"]), (None, [])])
def test_replies_cut_off_by_a_forced_limit_are_warned_of(rule, codes, server, model, write):
    cases = [{"question": f"Find {n}.", "expect": "find"} for n in range(10)]
    write("s.json", {"tools": [{"name": "find"}], "cases": cases})
    server.script = lambda request: (rule and rule(request)) or prose("Hm", truncated=True)
    result = run("s.json", Options(models=[model()]))
    assert [notice.code for notice in result.manifest.notices] == codes
