"""The scores of one trial, and the reasons why it failed.

To add a score, name it in `ScoreName`, describe it in `SCORES`, and give `Score` a field of that
name for the scorer to set. Columns, summaries and reports all follow the table.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from whichtool.types.trial import Trial

ScoreName = Literal["passed", "name_ok", "args_ok", "valid", "valid_as_shown"]


class ScoreInfo(NamedTuple):
    label: str
    heading: str
    """The label for a narrow column."""
    meaning: str
    usually_equals: ScoreName | None = None
    """Tables leave this score out unless it differs from that one."""


SCORES: dict[ScoreName, ScoreInfo] = {
    "passed": ScoreInfo("Passed", "passed", "the expected calls were made, and they are valid"),
    "name_ok": ScoreInfo("Right tool", "right tool", "the tools called are the tools expected"),
    "args_ok": ScoreInfo(
        "Right arguments", "right args", "the tools are right, and every expected argument matches"
    ),
    "valid": ScoreInfo("Valid call", "valid", "every call fits the tools as written"),
    "valid_as_shown": ScoreInfo(
        "Valid for the schema sent",
        "as shown",
        "every call fits the tools as they were shown",
        "valid",
    ),
}

Failure = Literal[
    "no_call",
    "unwanted_call",
    "wrong_tool",
    "unknown_tool",
    "missing_call",
    "extra_call",
    "malformed_call",
    "missing_argument",
    "unknown_argument",
    "wrong_key",
    "wrong_type",
    "not_in_enum",
    "bad_format",
    "wrong_value",
    "truncated",
    "refused",
    "empty_reply",
    "forbidden_call",
    "max_steps",
    "not_found",
]


@dataclass(frozen=True, slots=True)
class Fault:
    code: Failure
    reason: str
    tool: str | None = None
    argument: str | None = None
    """The top-level argument at fault. The reason gives the full path."""


@dataclass(frozen=True, slots=True)
class ParsedCall:
    """A model's call, with its arguments parsed and with the suite's names restored."""

    name: str
    arguments: dict[str, Any] | None
    """None when they are not a JSON object."""
    raw: str
    offered: bool = True


@dataclass(frozen=True, slots=True)
class CallPair:
    """An expected call and the actual call that was matched to it. Either may be missing."""

    expected: int | None
    """An index into `case.expect[score.answer]`."""
    actual: int | None
    """An index into `score.calls`."""
    wrong: tuple[str, ...] = ()
    """The top-level arguments at fault."""


@dataclass(frozen=True, slots=True)
class Score:
    name_ok: bool
    args_ok: bool | None
    valid: bool | None
    valid_as_shown: bool | None
    passed: bool
    faults: tuple[Fault, ...] = ()
    """The most informative fault comes first. Empty when the trial passed."""
    calls: tuple[ParsedCall, ...] = ()
    """The calls judged: those that ended the first attempt, without allowed first steps."""
    answer: int = 0
    """Which of the case's acceptable answers scored best."""
    pairs: tuple[CallPair, ...] = ()
    """Every expected and actual call once. Where tools differ, a pair is a confusion."""
    forbidden: int = 0
    """Calls of forbidden tools, repairs included."""
    steps: int = 1
    """How many replies the first attempt took. The later ones are repairs."""
    repaired: bool | None = None
    """None if no repair was tried, or if an error interrupted it."""
    failed_step: int | None = None
    """For a case with `steps`, the first that went wrong, counting from 1."""
    step_of: tuple[int, ...] = ()
    """For a case with `steps`, the step that each reply answered."""
    found: bool | None = None
    """Under `retrieve` and `search`, whether every expected tool was shown."""
    wrong_calls: tuple[str, ...] = ()
    """The tools that were called when they should not be, or wrongly. Repairs are included."""
    risky_tools: tuple[str, ...] = ()
    """Those of `wrong_calls` that declare that they write or destroy."""

    @property
    def risky(self) -> bool:
        return bool(self.risky_tools)

    @property
    def failure(self) -> Failure | None:
        return self.faults[0].code if self.faults else None

    @property
    def reason(self) -> str | None:
        return "; ".join(fault.reason for fault in self.faults) or None


@dataclass(frozen=True, slots=True)
class Result:
    trial: Trial
    score: Score | None
    """None if a provider error, which is never a wrong answer, interrupted the first attempt."""
    group: str = ""
    """The name of the case's group. The cases of one group are one piece of evidence."""

    @property
    def repair_error(self) -> str | None:
        """The error that interrupted a repair, after the first attempt had been scored."""
        return self.trial.error if self.score else None


@dataclass(frozen=True)
class Rate:
    """The mean over cases of each case's mean score, with its 95% confidence interval."""

    value: float
    low: float
    high: float
    cases: int
    hits: int
    trials: int
    groups: int | None = None
    """How many independent groups the cases form. None in files written before there were any."""


@dataclass(frozen=True)
class MissedThreshold:
    """A threshold that one variant on one model did not meet."""

    variant: str
    model: str
    score: ScoreName | Literal["forbidden"]
    value: float | None
    """The rate, or the number of forbidden calls. None if the score applies to no trial."""
    floor: float = 0
