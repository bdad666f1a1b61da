"""A baseline: how each case did on a good day, and the set-up that it did so under."""

from typing import Literal, Self

from pydantic import Field, model_validator

from whichtool.types.base import Frozen, Json
from whichtool.types.comparison import Span


class ToolPrint(Frozen):
    """Hashes that tell which part of a tool was edited."""

    description: str
    parameters: str


class Prompt(Frozen):
    system: str = ""
    instructions: str = ""


class Prompts(Frozen):
    """What one variant sends as the system message."""

    usual: Prompt = Prompt()
    by_case: dict[str, Prompt] = Field(default_factory=dict)
    """For the cases that are sent something else."""

    def of(self, case_id: str) -> Prompt:
        return self.by_case.get(case_id, self.usual)


class SuiteSetup(Frozen):
    tools: dict[str, ToolPrint]
    """As written, in order."""
    shown: dict[str, dict[str, ToolPrint]] = Field(default_factory=dict)
    """By variant, the tools that it shows, if they are not the tools as written."""
    cases: dict[str, str]
    """By id, the case's fingerprint. In version 1 that covers its system prompt too."""
    own_tools: dict[str, str] = Field(default_factory=dict)
    """A hash for each case that brings its own tools."""
    prompts: dict[str, Prompts] = Field(default_factory=dict)
    """By variant, for those that send any."""


class ModelSetup(Frozen):
    model: str
    endpoint: str | None = None
    params: Json = Field(default_factory=dict)
    versions: tuple[str, ...] = ()
    """What the provider called the model in its replies."""


class Setup(Frozen):
    """Enough of a run to say later what has changed since."""

    models: dict[str, ModelSetup]
    variants: dict[str, str]
    repair: int = 0
    seed: int = 0
    suites: dict[str, SuiteSetup]


class Change(Frozen):
    """One difference between two set-ups."""

    kind: Literal["tools", "prompt", "cases", "settings", "model_version"]
    what: str = ""
    """Such as `description`, `added` or `value`."""
    message: str = ""
    suite: str | None = None
    names: tuple[str, ...] = ()
    """All the tools, cases or settings concerned. The message may name only the first few."""
    model: str | None = None
    """Set when it concerns one model only."""
    variant: str | None = None
    """Set when it concerns one variant only."""
    before: str | None = None
    after: str | None = None
    spans: tuple[Span, ...] = ()
    """The word diff of a prompt."""


class Outcome(Frozen):
    passed: int = Field(ge=0, strict=True)
    """Of the baseline's repeats."""
    did: str
    """The model's commonest answer; a passing one if there was any."""


class Baseline(Frozen):
    """What `whichtool baseline` saves and `whichtool gate` compares with."""

    format: Literal["whichtool baseline"] = "whichtool baseline"
    version: Literal[1, 2] = 2
    name: str
    created: str
    git_commit: str | None = None
    repeats: int = Field(ge=1, strict=True)
    setup: Setup
    results: dict[str, dict[str, dict[str, dict[str, Outcome]]]]
    """By model, variant, suite and case."""

    def outcome(self, suite: str, case_id: str, variant: str, model: str) -> Outcome | None:
        return self.results.get(model, {}).get(variant, {}).get(suite, {}).get(case_id)

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        cells = (cell for variants in self.results.values() for cell in variants.values())
        for suite, outcomes in (entry for cell in cells for entry in cell.items()):
            known = self.setup.suites[suite].cases if suite in self.setup.suites else {}
            for case_id, outcome in outcomes.items():
                if case_id not in known:
                    raise ValueError(f'"{case_id}" has a result but is not among the cases')
                if outcome.passed > self.repeats:
                    raise ValueError(f'"{case_id}" passed {outcome.passed} of {self.repeats}')
        return self
