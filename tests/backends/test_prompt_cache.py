"""Providers' prompt caches, against a server that bills by the published rules."""

import pytest

from billing import Billing, prompt_blocks
from scripted import http, prose
from whichtool import Options, run
from whichtool.backends.litellm.state import using_litellm
from whichtool.command.plan import plan_run

CLAUDE = "anthropic/claude-sonnet-5"
TOOLS = [{"name": f"tool_{n}", "description": f"Report {n}. " * 100} for n in range(8)]


@pytest.fixture
def suite(write):
    def make(count=12, **fields):
        cases = [{"question": f"Question {n}", "expect": []} for n in range(count)]
        return write("s.json", {"system": "Be brief.", "tools": TOOLS, "cases": cases, **fields})

    return make


@pytest.mark.parametrize(
    ("route", "name", "automatic"),
    [
        ("anthropic", CLAUDE, False),
        ("chat", "openai/gpt-5.6", False),
        ("responses", "openai/responses/gpt-5.6", False),
        ("chat", "openai/gpt-5.4-mini", True),
        ("gemini", "gemini/gemini-3.5-flash-lite", True),
    ],
)
def test_a_prefix_is_paid_for_once(route, name, automatic, server, model, suite):
    with using_litellm() as litellm:  # its prices differ from one version to the next
        price = litellm.model_cost[name.rpartition("/")[2]]["input_cost_per_token"]
    server.script = bill = Billing(1024, automatic)
    result = run(suite(), Options(models=[model(route, model=name)]))
    assert bill.share < 0.22
    assert sum(result.column("cost")) == pytest.approx(bill.share * bill.tokens * price)


@pytest.mark.parametrize("name", ["backoffice", "shop", "support", "tasks", "travel"])
def test_a_shipped_suites_input_costs_at_most_a_quarter(name, server, model, root):
    server.script = bill = Billing(512)
    claude = model("anthropic", model="anthropic/claude-sonnet-5-5")
    run(root / f"suites/{name}.yaml", Options(models=[claude]))
    assert bill.share <= 0.25


@pytest.mark.parametrize(("route", "name"), [("anthropic", CLAUDE), ("chat", "openai/gpt-5.6")])
def test_what_is_not_shared_is_not_written(route, name, server, model, suite):
    server.script = bill = Billing(1024)
    models = [model(route, model=name)]
    run(
        suite(3, tools=[TOOLS[0] | {"description": "Long. " * 900}, TOOLS[1]]),
        Options(models=models, variants=["shuffle"], repeats=2),
    )
    run(suite(1), Options(models=models))
    assert (len(server.requests), bill.written) == (7, 0)


def test_tools_are_cached_without_a_prompt_and_across_prompts(server, model, suite):
    server.script = bill = Billing(1024)
    options = Options(models=[model("anthropic", model=CLAUDE)], variants=["no-system", "original"])
    run(suite(6), options)
    assert bill.written < 1.1 * bill.tokens / 12


def test_tools_that_cannot_be_marked_cost_the_plain_price_as_estimated(server, model, suite):
    server.script = bill = Billing(1024)
    options = Options(models=[model("chat", model="openai/gpt-5.6")], variants=["no-system"])
    estimated = plan_run(suite(6), options).estimate().cost
    assert sum(run(suite(6), options).column("cost")) == pytest.approx(estimated, rel=0.3)
    assert bill.share == 1


def test_marks_change_neither_the_text_nor_the_cached_replies(server, model, suite):
    options = Options(models=[model("anthropic", model=CLAUDE)], concurrency=1)
    run(suite(1), options)
    run(suite(3), options)
    alone, shared, _ = (prompt_blocks(request.body) for request in server.requests)
    assert [text for text, _ in alone[:-1]] == [text for text, _ in shared[:-1]]
    assert [sum(marked for _, marked in blocks) for blocks in (alone, shared)] == [0, 2]


def test_the_estimate_and_a_users_prices_include_the_cache(server, model, suite):
    server.script = bill = Billing(1024)
    unlisted = model("anthropic", model="anthropic/claude-next", input_price=1e6, output_price=0)
    estimated = plan_run(suite(), Options(models=[unlisted])).estimate().cost
    cost = sum(run(suite(), Options(models=[unlisted])).column("cost"))
    assert cost == pytest.approx(bill.share * bill.tokens) == pytest.approx(estimated, rel=0.1)


@pytest.mark.parametrize(
    ("route", "name", "params", "marks"),
    [
        (
            "anthropic",
            CLAUDE,
            {"cache_control_injection_points": [{"location": "message", "role": "system"}]},
            1,
        ),
        ("anthropic", CLAUDE, {"cache_control_injection_points": None}, 0),
        ("chat", "openai/gpt-5.6", {"prompt_cache_options": {"mode": "implicit"}}, 0),
    ],
)
def test_a_users_own_settings_are_sent_alone(route, name, params, marks, server, model, suite):
    result = run(suite(2), Options(models=[model(route, model=name, params=params)]))
    body = server.requests[0].body
    assert sum(marked for _, marked in prompt_blocks(body)) == marks
    assert body.get("prompt_cache_options") == params.get("prompt_cache_options")
    assert {notice.code for notice in result.manifest.notices} <= {"temperature"}


def test_marks_that_a_gateway_refuses_are_left_out(server, model, suite):
    refusal = http(400, {"error": {"message": "cache_control: Extra inputs are not permitted"}})
    server.script = lambda r: refusal if "cache_control" in str(r.body) else prose("Hi")
    result = run(suite(4), Options(models=[model("anthropic", model=CLAUDE)]))
    assert (result.errors, len(server.requests)) == (0, 5)
