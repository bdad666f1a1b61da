"""A comparison of two sides on the same cases: one entry of `comparison.json`.

Every figure is taken over the paired trials only, so it can differ from a run's own table.
"""

from typing import Literal

from pydantic import Field

from whichtool.types.base import Frozen
from whichtool.types.run import Notice
from whichtool.types.score import Rate, ScoreName

Verdict = Literal["better", "worse", "unclear"]
Why = Literal["errored", "changed", "unfit", "only_before", "only_after"]


class Side(Frozen):
    variant: str
    model: str
    run: str | None = None
    """The run's folder, when the sides come from two runs."""
    scores: dict[ScoreName, Rate | None] = Field(default_factory=dict)
    """None where the score applies to no paired trial."""
    prompt_tokens: float | None = None
    """The mean of a trial's first request. None when the provider did not report them all."""
    model_versions: tuple[str, ...] = ()
    """As the provider reported them."""
    replies: int = 0
    cached: int = 0
    """How many of `replies` came from the cache."""
    cache_age: float | None = None
    """Seconds from the oldest cached reply to the start of the run."""
    errors: int = 0
    """Trials of this side that have no score, paired or not."""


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
