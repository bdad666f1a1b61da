"""A comparison of two sides on the same cases: one entry of `comparison.json`.

Every figure is taken over the paired trials only, so it can differ from a run's own table.
"""

from typing import Literal

from pydantic import Field

from whichtool.types.base import Frozen
from whichtool.types.run import Notice
from whichtool.types.score import Rate, ScoreName
from whichtool.types.settings import Model

Verdict = Literal["better", "worse", "unclear"]
Guard = Literal["errors", "times", "groups"]
"""What can turn a significant difference into `unclear`; see `paired_test`."""
UnpairedReason = Literal[
    "errored", "changed", "unfit", "unreached", "quoted", "only_before", "only_after"
]


MAX_GAP = 3600.0
VISIBLE_GAP = 0.01
"""A mean over groups is labelled as one if it is this far from the change in the pass rate, which
is shown in whole percents."""


def is_same_model(first: Model, second: Model) -> bool:
    """Whether the two get the same requests, whatever their names, prices and limits are."""
    first_url, second_url = ((model.api_base or "").rstrip("/") for model in (first, second))
    return (first.model, first_url, first.params) == (second.model, second_url, second.params)


class Criteria(Frozen):
    """The settings of a comparison. They are stored, so that rescoring uses the same ones."""

    margin: float | None = Field(default=None, gt=0, lt=1)
    """The non-inferiority margin: the loss to rule out, as a fraction."""
    max_gap: float | None = Field(default=MAX_GAP, ge=0)
    """The most seconds allowed between the sides. None in a diff, where time is the subject."""


class Side(Frozen):
    """The figures of one side, over its paired trials."""

    variant: str
    model: str
    run: str | None = None
    """The run's folder, when the sides come from two runs."""
    scores: dict[ScoreName, Rate | None] = Field(default_factory=dict)
    """None where the score applies to no paired trial."""
    prompt_tokens: float | None = None
    """The mean size of a trial's first request. None unless the provider reported every size."""
    trial_tokens: float | None = None
    """The mean prompt tokens of a whole trial, including steps, searches and repairs."""
    model_versions: tuple[str, ...] = ()
    """The model's names, as the provider reported them."""
    replies: int = 0
    cached: int = 0
    """How many of `replies` came from the cache."""
    cache_age: float | None = None
    """Seconds from the oldest cached reply to the start of the run."""
    errors: int = 0
    """Trials of this side that have no score, paired or not."""
    cost: float | None = None
    """The mean cost of a trial in US dollars, at the time when it was first asked."""
    latency: float | None = None
    """The median duration of a trial, in seconds."""
    asked: str | None = None
    """When its last reply arrived: ISO 8601, in UTC."""


class Span(Frozen):
    """Part of a word-level diff. Without the added spans they join to the text before."""

    kind: Literal["same", "removed", "added"]
    text: str


class TextChange(Frozen):
    parameter: str | None = None
    """The parameter's path. None for the tool's own description."""
    spans: tuple[Span, ...]


class ToolChange(Frozen):
    """How one tool differs, as the model saw it."""

    tool: str
    status: Literal["changed", "added", "removed"] = "changed"
    texts: tuple[TextChange, ...] = ()
    structure: tuple[str, ...] = ()
    """A phrase for each change other than wording."""
    fixed: tuple[str, ...] = ()
    """The fixed cases in which this tool was expected or called."""
    broken: tuple[str, ...] = ()


class PromptChange(Frozen):
    """An edit of the system prompt, or of the instructions that come with the tools."""

    part: Literal["system", "instructions"]
    spans: tuple[Span, ...]
    cases: tuple[str, ...]
    """The ids of the cases whose prompt has this edit."""


class Caveat(Frozen):
    """Something to know before attributing a difference to the wording."""

    code: str
    names: tuple[str, ...] = ()
    count: int = 0
    before: str | None = None
    after: str | None = None


class Shift(Frozen):
    """Calls that went to `source` before and go to `target` after. None stands for no call."""

    source: str | None
    target: str | None
    calls: int
    cases: tuple[str, ...]


class CaseChange(Frozen):
    """A case whose pass rate rose or fell."""

    id: str
    """The id as it appears in `Comparison.fixed` and `Comparison.broken`."""
    suite: str
    case_id: str
    question: str
    before: int
    """How many of `repeats` passed."""
    after: int
    repeats: int
    lost: tuple[int, int] = (0, 0)
    """How many of `repeats` have no score, before and after."""
    reason: str
    """The commonest reason for failing on the side that did worse."""
    tools: tuple[str, ...] = ()
    """The tools expected or called."""
    stage: Literal["finding", "choosing"] | None = None
    """With hidden tools: `finding` if the expected ones were shown more or less often."""

    @property
    def answered(self) -> tuple[int, int]:
        return self.repeats - self.lost[0], self.repeats - self.lost[1]

    @property
    def fixed(self) -> bool:
        return self.after * self.answered[0] > self.before * self.answered[1]


class RiskyCase(Frozen):
    """A case that makes more wrong calls to a tool that writes or destroys than it did before."""

    id: str
    suite: str
    case_id: str
    question: str
    tools: tuple[str, ...]
    """The tools that get the risky calls after."""
    before: int
    """How many of the answered trials were risky."""
    after: int
    answered: tuple[int, int]
    reason: str
    reliable: bool
    """Whether chance is ruled out, which makes it a regression."""


class Unpaired(Frozen):
    """A case that was left out of the comparison."""

    id: str
    suite: str
    case_id: str
    why: UnpairedReason
    detail: str
    """The reason in words."""
    passed: int = 0
    answered: int = 0
    """For a new or changed case, its scored trials after, of which `passed` passed."""
    risky_tools: tuple[str, ...] = ()
    """For a new or changed case, the tools that got risky calls after."""


class Power(Frozen):
    """What an `unclear` comparison could have detected with 80% power."""

    detectable: float | None
    """The minimum detectable effect. None when the cases are too few for any."""
    target: float
    """The difference that `cases_needed` is for: the observed one, unless that is near zero."""
    cases_needed: int


class Harm(Frozen):
    """A tool that gets new risky calls, got worse, no longer fits, or is expected and missing."""

    tool: str
    why: Literal["risky", "worse", "lacking", "unfit"]
    cases: tuple[str, ...] = ()
    """For `worse`: the paired cases that expect it, and their pass rates. For `unfit`: those that
    passed before, and that its parameters can no longer express. For `risky`: those that
    reliably became so."""
    before: Rate | None = None
    after: Rate | None = None
    p_value: float | None = None
    """The one-sided sign-flip p-value, with Tarone's correction for the number of tools."""


class Comparison(Frozen):
    version: Literal[1] = 1
    model: str
    """The model, or `A -> B` when the sides have different ones."""
    before: str
    """The variant. If the variants are equal it is the model, or else the run's folder."""
    after: str
    verdict: Verdict
    difference: float | None
    """After minus before in `passed`, averaged over groups. None when no case could be paired."""
    interval: tuple[float, float] | None
    """The 95% confidence interval. It excludes zero unless the verdict is `unclear`."""
    p_value: float | None
    """The two-sided p-value of the sign-flip permutation test, Holm-adjusted."""
    fixed: tuple[str, ...] = ()
    """Ids of the cases that pass more often, however their unanswered trials would have gone.
    An id is `suite/id` where two suites share it."""
    broken: tuple[str, ...] = ()
    risky: tuple[RiskyCase, ...] = ()
    """The cases that became risky, whether or not they passed before. Reliable ones come first."""
    quoted: tuple[str, ...] = ()
    """Ids of the cases whose question the edit copies. They are paired only if they got worse."""
    harmed: tuple[str, ...] = ()
    """The tools in `harms`, whatever the verdict is."""
    no_worse: bool | None = None
    """Whether a loss of `criteria.margin` is ruled out. None without a margin."""
    margin_cases: int | None = None
    """If not `no_worse`: about how many cases would show it with 80% power, if any would."""
    harms: tuple[Harm, ...] = ()
    merged: int = 0
    """`cases` minus `groups`."""
    groups: int | None = None
    """How many independent groups the paired cases form. None in files of earlier releases."""
    withheld: Guard | Literal["risky"] | None = None
    """The guard that turned a significant difference into `unclear`, if one did."""
    criteria: Criteria = Criteria()
    p_unadjusted: float | None = None
    comparisons: int = 1
    """How many comparisons Holm's correction covers."""
    cases: int = 0
    """The number of paired cases."""
    trials: int = 0
    """Paired trials on each side."""
    identical: bool = False
    """Both sides are the same model with the same settings, sent the same requests."""
    sides: tuple[Side, Side]
    """Before, then after."""
    power: Power | None = None
    """Set when the verdict is `unclear` and cases were paired."""
    changed_cases: tuple[CaseChange, ...] = ()
    """Broken cases first, then the largest changes."""
    changed_tools: tuple[ToolChange, ...] = ()
    """Those with the most fixed and broken cases first."""
    changed_prompts: tuple[PromptChange, ...] = ()
    """Those sent to the most cases first."""
    shifts: tuple[Shift, ...] = ()
    """The largest first."""
    unpaired: tuple[Unpaired, ...] = ()
    caveats: tuple[Caveat, ...] = ()
    warnings: tuple[Notice, ...] = ()
    """The caveats in words, then the runs' own notices."""

    @property
    def is_riskier(self) -> bool:
        """Whether some case reliably became risky. That is a regression, whatever else improved."""
        return any(harm.why == "risky" for harm in self.harms)

    @property
    def rate_change(self) -> float | None:
        """After minus before in the pass rate. Unlike `difference`, it weights cases equally."""
        before, after = (side.scores.get("passed") for side in self.sides)
        return after.value - before.value if before and after else None

    @property
    def has_errors(self) -> bool:
        """Whether a trial that would have been compared has no score."""
        lost_repeats = any(caveat.code == "lost_repeats" for caveat in self.caveats)
        return lost_repeats or any(case.why == "errored" for case in self.unpaired)

    @property
    def token_change(self) -> float | None:
        """After minus before, in prompt tokens per request."""
        before, after = (side.prompt_tokens for side in self.sides)
        return None if before is None or after is None else after - before

    @property
    def trial_token_change(self) -> float | None:
        """After minus before, in prompt tokens per trial. None if each took one request."""
        before, after = (side.trial_tokens for side in self.sides)
        if before is None or after is None or all(s.replies <= self.trials for s in self.sides):
            return None
        return after - before


class Prompt(Frozen):
    system: str = ""
    instructions: str = ""
