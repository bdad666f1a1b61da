"""A comparison of two sides on the same cases: one entry of `comparison.json`.

Every figure is taken over the paired trials only, so it can differ from a run's own table.
"""

from typing import Literal

from pydantic import Field

from whichtool.types.base import Frozen
from whichtool.types.run import Notice, Sent
from whichtool.types.score import Rate, ScoreName
from whichtool.types.settings import Model

Verdict = Literal["better", "worse", "unclear"]
Why = Literal["errored", "changed", "unfit", "only_before", "only_after"]


MAX_GAP = 3600.0


def is_steady(model: Model, sent: Sent) -> bool:
    """Whether it cannot matter when the model is asked: it runs here, and does not sample."""
    # Runs stored before `in_process` was recorded have only the name to go by.
    runs_here = sent.in_process or model.model.startswith("local/")
    return runs_here and not (sent.params | model.params).get("temperature")


class Criteria(Frozen):
    """What was asked of a comparison. It is stored, so that rescoring asks the same."""

    margin: float | None = Field(default=None, gt=0, lt=1)
    """The loss to rule out, as a fraction."""
    max_gap: float | None = Field(default=MAX_GAP, ge=0)
    """Seconds that may lie between the sides. None in a diff, which compares times on purpose."""


class Side(Frozen):
    variant: str
    model: str
    run: str | None = None
    """The run's folder, when the sides come from two runs."""
    scores: dict[ScoreName, Rate | None] = Field(default_factory=dict)
    """None where the score applies to no paired trial."""
    prompt_tokens: float | None = None
    """The mean of a trial's first request. None when the provider did not report them all."""
    trial_tokens: float | None = None
    """The same for all of a trial's requests together: with steps, searches and repairs."""
    model_versions: tuple[str, ...] = ()
    """As the provider reported them."""
    replies: int = 0
    cached: int = 0
    """How many of `replies` came from the cache."""
    cache_age: float | None = None
    """Seconds from the oldest cached reply to the start of the run."""
    errors: int = 0
    """Trials of this side that have no score, paired or not."""
    cost: float | None = None
    """The mean US dollars of a trial, when it was first asked."""
    latency: float | None = None
    """The median seconds of a trial."""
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
    """Changes other than wording, a phrase each."""
    fixed: tuple[str, ...] = ()
    """The fixed cases in which this tool was expected or called."""
    broken: tuple[str, ...] = ()


class PromptChange(Frozen):
    """An edit of the system prompt, or of the instructions that come with the tools."""

    part: Literal["system", "instructions"]
    spans: tuple[Span, ...]
    cases: tuple[str, ...]
    """Those that were sent it."""


class Caveat(Frozen):
    """Something to know before putting a difference down to the wording."""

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
    """A case whose mean rose or fell."""

    id: str
    """As in `fixed` and `broken`."""
    suite: str
    case_id: str
    question: str
    before: int
    """How many of `repeats` passed."""
    after: int
    repeats: int
    reason: str
    """The commonest reason for failing on the side that did worse."""
    tools: tuple[str, ...] = ()
    """The tools expected or called."""
    stage: Literal["finding", "choosing"] | None = None
    """Where a side hides tools: whether the expected ones were shown more or less often."""

    @property
    def fixed(self) -> bool:
        return self.after > self.before


class Unpaired(Frozen):
    id: str
    suite: str
    case_id: str
    why: Why
    detail: str
    """The same in words."""


class Power(Frozen):
    """What an `unclear` comparison could have seen, four times in five."""

    detectable: float | None
    """The smallest such difference. None when the cases are too few for any."""
    target: float
    """The difference that `cases_needed` is for: the observed one, unless that is next to none."""
    cases_needed: int


class Harm(Frozen):
    """A tool that clearly got worse, or that the side after lacks."""

    tool: str
    why: Literal["worse", "lacking"]
    cases: tuple[str, ...] = ()
    """For `worse`: the paired cases that expect it, and their pass rates."""
    before: Rate | None = None
    after: Rate | None = None
    p_value: float | None = None
    """One-sided, and corrected for the number of tools."""


class Comparison(Frozen):
    version: Literal[1] = 1
    model: str
    """The model, or `A -> B` when the sides have different ones."""
    before: str
    """The variant; the model where only that differs; the run's folder where neither does."""
    after: str
    verdict: Verdict
    difference: float | None
    """After minus before in `passed`, a fraction. None when no case could be paired."""
    interval: tuple[float, float] | None
    """95%. It leaves out zero exactly when the verdict is not `unclear`."""
    p_value: float | None
    """Two-sided, Holm-adjusted."""
    fixed: tuple[str, ...] = ()
    """Ids of the cases whose mean rose; `suite/id` where two suites share the id."""
    broken: tuple[str, ...] = ()
    harmed: tuple[str, ...] = ()
    """The tools that clearly got worse or that the side after lacks, whatever the verdict."""
    no_worse: bool | None = None
    """Whether a loss of `criteria.margin` is ruled out. None without a margin."""
    margin_cases: int | None = None
    """When it is not: about how many cases would, four times in five. None if none would."""
    harms: tuple[Harm, ...] = ()
    merged: int = 0
    """How many of `cases` are copies, which count together with the case that they copy."""
    withheld: Literal["errors", "times"] | None = None
    """Why a difference that looks clear has no verdict."""
    criteria: Criteria = Criteria()
    p_unadjusted: float | None = None
    comparisons: int = 1
    """How many comparisons Holm's correction covers."""
    cases: int = 0
    """How many were paired."""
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
    def token_change(self) -> float | None:
        """After minus before, in prompt tokens a request."""
        before, after = (side.prompt_tokens for side in self.sides)
        return None if before is None or after is None else after - before

    @property
    def trial_token_change(self) -> float | None:
        """The same for whole trials. None unless some took several requests."""
        before, after = (side.trial_tokens for side in self.sides)
        if before is None or after is None or all(s.replies <= self.trials for s in self.sides):
            return None
        return after - before


class Prompt(Frozen):
    system: str = ""
    instructions: str = ""
