"""How often `improve` and `blame` find what was planted, and how often they find noise.

    python benchmarks/improve_simulation.py [RUNS]

The real runner, split, search, scorer and tests run against a backend of simulated models.
"""

import json
import sys
from contextlib import contextmanager
from functools import partial
from random import Random
from unittest.mock import patch

from whichtool.backends.base import Backend, Profile
from whichtool.engine import configured_model
from whichtool.engine.engine import Engine
from whichtool.features.authoring.blame.ablations import plan_ablations
from whichtool.features.authoring.blame.api import BlamePlan
from whichtool.features.authoring.improve.api import ImprovePlan
from whichtool.features.authoring.improve.budget import SearchBudget
from whichtool.features.authoring.options import BlameOptions, ImproveOptions
from whichtool.features.authoring.starting_point import starting_point
from whichtool.features.authoring.writer import Writer
from whichtool.scoring.rates import wilson
from whichtool.types.experiment import Experiment
from whichtool.types.settings import Model, Options
from whichtool.types.suite import Case, ExpectedCall, Suite
from whichtool.types.tool import Tool
from whichtool.types.trial import Call, Reply
from whichtool.variants.apply import build_view

NAMES = ("alpha", "beta", "gamma", "delta")
KEY = "Covers the key topic."
FILLER = "Does a job. Works every day. Returns data."
OPTIONS = Options(cache=False)


class Simulated(Backend):
    """A reply depends on the request alone, as a cached one does."""

    concurrency, in_process = 1, True

    def __init__(self, seed, chance, model):
        self.seed, self.chance, self.model = seed, chance, model

    def profile(self):
        return Profile(provider="simulated", params={})

    def open(self, profile, timeout):
        pass

    async def send(self, outgoing, profile):
        text = outgoing.messages[-1]["content"]
        tools = (tool["function"] for tool in json.loads(outgoing.tools or "[]"))
        shown = {tool["name"]: tool.get("description", "") for tool in tools}
        rng = Random(f"{self.seed} {text} {json.dumps(shown)}")
        if not shown:
            # The writer hits on the words that matter half of the time.
            rewrite = f"{KEY if rng.random() < 0.5 else 'Is handy.'} Take {rng.random():.4f}."
            return Reply(json.dumps({"description": rewrite}))
        right = text.split()[0]
        wrong = rng.choice([name for name in NAMES if name != right])
        picked = right if rng.random() < self.chance(right, shown) else wrong
        return Reply(calls=(Call(picked, "{}"),))


@contextmanager
def simulated_engine(seed, chance):
    backend = partial(Simulated, seed, chance)
    with patch.object(configured_model, "backend_for", backend), Engine(OPTIONS) as engine:
        yield engine


def simulated_start(cases, seed, first=FILLER):
    tools = tuple(
        Tool(name=name, description=first if name == "alpha" else FILLER) for name in NAMES
    )
    suite_cases = tuple(
        Case(id=str(n), question=f"{name} request {n}", expect=((ExpectedCall(tool=name),),))
        for n in range(cases)
        for name in [NAMES[n % len(NAMES)]]
    )
    experiment = Experiment(
        name="simulated",
        suites=(Suite(name="s", tools=tools, cases=suite_cases),),
        variants={"original": "original"},
        views=(build_view(tools, suite="s", variant="original"),),
        models=(Model(model="simulated"),),
        seed=seed,
    )
    return starting_point(experiment, "simulation")


def simulate_improve(seed, cases, chance, rounds=12):
    start, writer = simulated_start(cases, seed), Model(model="writer")
    plan = ImprovePlan(start, writer, OPTIONS, ImproveOptions(rounds=rounds))
    with simulated_engine(seed, chance) as engine:
        budget = SearchBudget(start, engine, Writer(engine, writer), 0, 0, 0)
        return plan.search_and_test(budget, None)[0]


def simulate_blame(seed, cases, chance):
    """The parts that `blame` says help or harm."""
    start = simulated_start(cases, seed, f"{FILLER} {KEY}")
    with simulated_engine(seed, chance) as engine:
        found = BlamePlan(start, plan_ablations(start, BlameOptions()), OPTIONS).ask_and_judge(
            engine
        )[0]
    return [part.text for part in found.parts if part.verdict in ("helps", "harms")]


def noise(rate):
    return lambda right, shown: rate


def needs_key_sentence(right, shown):
    return 0.95 if KEY in shown[right] else 0.3


def one_tool_needs_key_sentence(right, shown):
    return 0.05 if right == "alpha" and KEY not in shown[right] else 0.99


def share(outcomes):
    outcomes = list(outcomes)
    value = sum(outcomes) / len(outcomes)
    low, high = wilson(value, len(outcomes))
    return f"{value:6.1%} ({low:.1%} to {high:.1%})"


def main(runs):
    seeds = range(runs)
    print(f"{runs} seeded runs a row, with 95% intervals")
    for cases, rate in ((40, 0.5), (120, 0.5), (120, 0.85)):
        found = [simulate_improve(seed, cases, noise(rate)) for seed in seeds]
        rose = share(result.working_passed[1] > result.working_passed[0] for result in found)
        print(f"improve, noise at {rate:.0%}, {cases} cases: working cases rose in {rose}")
        print(f"  recommended in {share(result.recommended for result in found)}")
    for cases in (40, 120):
        wins = share(
            simulate_improve(seed, cases, needs_key_sentence).recommended for seed in seeds
        )
        print(f"improve, planted fix, {cases} cases: recommended in {wins}")
    for cases, rate in ((40, 0.5), (40, 0.85), (120, 0.5)):
        false = share(bool(simulate_blame(seed, cases, noise(rate))) for seed in seeds)
        print(f"blame, noise at {rate:.0%}, {cases} cases: any finding in {false}")
    for cases in (24, 40):
        hits = share(
            simulate_blame(seed, cases, one_tool_needs_key_sentence) == [KEY] for seed in seeds
        )
        print(f"blame, planted sentence, {cases} cases: it alone found in {hits}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
