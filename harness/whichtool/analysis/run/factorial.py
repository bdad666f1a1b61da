"""What descriptions and enums each contributed, when the variants cross the two.

The design is read from the variants' steps: two or more wordings, each shown with and without
a step that removes the enums. A main effect is a case's difference in `passed`, averaged over
the levels of the other factor, and is tested like any comparison. Only cases that were answered
equally often under every variant of the design count, because the test needs equal repeats.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Literal

from whichtool.analysis.run.rates import Rate, by_case, by_cell, rate_of
from whichtool.stats import paired
from whichtool.types.comparison import Verdict
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run

_ENUM_STEPS = ("no-enums", "enums-in-prose")
_WORDING_STEPS = {"vague", "first-sentence", "no-descriptions", "no-param-descriptions"}


@dataclass(frozen=True)
class Effect:
    """The pass rate with a thing, minus the rate without it."""

    factor: Literal["descriptions", "enums"]
    having: tuple[str, ...]
    lacking: tuple[str, ...]
    """The variants on each side."""
    difference: float
    interval: tuple[float, float]
    p_value: float
    """Holm-adjusted over the run's effects."""
    verdict: Verdict


@dataclass(frozen=True)
class Design:
    step: str
    rows: tuple[tuple[str, str], ...]
    """For each wording, its variant with enums and without. The first is the reference."""

    @property
    def variants(self) -> list[str]:
        return [variant for row in self.rows for variant in row]

    def contrasts(
        self,
    ) -> Iterator[tuple[Literal["descriptions", "enums"], tuple[str, ...], tuple[str, ...]]]:
        for row in self.rows[1:]:
            yield "descriptions", self.rows[0], row
        yield "enums", tuple(row[0] for row in self.rows), tuple(row[1] for row in self.rows)


@dataclass(frozen=True)
class Factorial:
    model: str
    design: Design
    rates: dict[str, Rate | None]
    """By variant, over the cases that count."""
    cases: int
    left_out: int
    effects: list[Effect]


def steps_of(steps: str) -> frozenset[str]:
    """The steps without their order, except where a later one may undo `enums-in-prose`."""
    listed = [step for step in map(str.strip, steps.split("+")) if step != "original"]
    if "enums-in-prose" in listed:
        at = listed.index("enums-in-prose")
        later = [step for step in listed[at:] if not step.startswith(("shuffle", "distractors:"))]
        listed = [step for step in listed if step not in later] + ["+".join(later)]
    return frozenset(listed)


def designs(experiment: Experiment) -> list[Design]:
    named: dict[frozenset[str], str] = {}
    for name, written in experiment.variants.items():
        named.setdefault(steps_of(written), name)
    found = []
    for step in _ENUM_STEPS:
        crossed = [steps for steps in named if step not in steps and steps | {step} in named]
        if not crossed:
            continue
        first = min(crossed, key=len)
        others = [
            steps
            for steps in crossed
            if steps != first
            and (
                steps ^ first <= _WORDING_STEPS or _reworded(experiment, named[first], named[steps])
            )
        ]
        if others:
            rows = tuple((named[steps], named[steps | {step}]) for steps in (first, *others))
            found.append(Design(step, rows))
    return found


def factorials(run: Run) -> list[Factorial]:
    """One for each design and model that has a case to judge by."""
    if not (crossed := designs(run.experiment)):
        return []
    groups = by_cell(run)
    asked = len({result.trial.key[:2] for result in run.results})  # in a shard, not all cases
    found, tests = [], []
    for model, design in product(run.experiment.models, crossed):
        outcomes = {v: by_case(groups[v, model.label], "passed") for v in design.variants}
        keys = [key for key in run.experiment.cases if _comparable(run.experiment, key, outcomes)]
        if not keys:
            continue
        rates = {v: rate_of(outcomes[v][key] for key in keys) for v in outcomes}
        left_out = asked - len(keys)
        found.append(Factorial(model.label, design, rates, len(keys), left_out, []))
        for factor, having, lacking in design.contrasts():
            differences = [
                Fraction(
                    sum(sum(outcomes[v][key]) for v in having)
                    - sum(sum(outcomes[v][key]) for v in lacking),
                    sum(len(outcomes[v][key]) for v in having),
                )
                for key in keys
            ]
            tests.append((found[-1], factor, having, lacking, differences))

    raw = [paired.sign_flip(paired.whole_numbers(test[-1])) for test in tests]
    for test, p_value, adjusted in zip(tests, raw, paired.holm(raw), strict=True):
        owner, factor, having, lacking, differences = test
        mean = float(sum(differences) / len(differences))
        interval = paired.interval([float(each) for each in differences], p_value, adjusted)
        owner.effects.append(
            Effect(
                factor, having, lacking, mean, interval, adjusted, paired.verdict(mean, adjusted)
            )
        )
    return found


def _comparable(
    experiment: Experiment,
    key: tuple[str, str],
    outcomes: dict[str, dict[tuple[str, str], list[bool]]],
) -> bool:
    answered = {len(cases.get(key, ())) for cases in outcomes.values()}
    unfit = any(key[1] in experiment.view(*key, variant).unfit for variant in outcomes)
    return len(answered) == 1 and answered != {0} and not unfit


def _reworded(experiment: Experiment, one: str, other: str) -> bool:
    """Whether two variants differ in nothing but descriptions."""
    first, second = (
        [
            (view.shuffled, [(tool.name, _wordless(tool.parameters)) for tool in view.tools])
            for view in experiment.views
            if view.variant == variant
        ]
        for variant in (one, other)
    )
    return first == second


def _wordless(value: object) -> object:
    # A parameter that is called `description` holds a schema, not text, and so stays.
    if isinstance(value, dict):
        return {
            key: _wordless(part)
            for key, part in value.items()
            if not (key == "description" and isinstance(part, str))
        }
    return [_wordless(part) for part in value] if isinstance(value, list) else value
