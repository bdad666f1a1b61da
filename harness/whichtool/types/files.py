"""Tool, suite and eval files as users write them. The published JSON Schemas come from here."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from whichtool.types.base import Json, UserInput
from whichtool.types.score import ScoreName
from whichtool.types.settings import Model, Share
from whichtool.types.suite import ExpectedCall, ExtraArgs, Strings
from whichtool.types.tool import Rewrite, Tool


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) or value is None else [value]


def _answer(value: Any) -> Any:
    if value is None:
        return None
    return [call if isinstance(call, dict) else {"tool": call} for call in _as_list(value)]


def _models(value: Any) -> Any:
    return [
        model if isinstance(model, dict) else {"model": model} for model in _as_list(value) or []
    ]


def _variants(value: Any) -> Any:
    if isinstance(value, dict) or value is None:
        return value
    return {str(steps): steps for steps in _as_list(value)}


Names = Annotated[list[str], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
Answer = Annotated[
    list[ExpectedCall],
    BeforeValidator(_answer, json_schema_input_type=str | ExpectedCall | list[str | ExpectedCall]),
]
ToolSources = Annotated[
    Any, BeforeValidator(lambda v: v, json_schema_input_type=str | Json | list[str | Tool | Json])
]


class File(UserInput):
    model_config = ConfigDict(json_schema_extra={"patternProperties": {"^(x-|\\$schema$)": {}}})

    version: Literal[1] = 1
    """The version of the file format."""


class ToolFile(File):
    """Tools, and rewrites of their wording."""

    tools: list[Tool]
    """The tools as your code accepts them."""
    instructions: str = ""
    """Text that comes with the tools. It is sent in the system message, after the suite's."""
    copy_of: str = ""
    """The source that these tools were copied from. A suite does not test such a copy unasked."""
    rewrites: dict[str, dict[str, Rewrite]] = Field(default_factory=dict)
    """Named overlays, usable as variants: by name, then by tool."""


class Turn(UserInput):
    """One earlier message: `user`, `assistant` and/or `calls`, or `tool`."""

    user: str | None = None
    """What the user said."""
    assistant: str | None = None
    """What the assistant said."""
    calls: Answer = Field(default_factory=list)
    """The calls that the assistant made, with literal arguments."""
    tool: Any = None
    """The result, as text or data, of the oldest call that has none yet."""


class ApiMessage(UserInput):
    """One earlier message, as a provider's API takes it."""

    model_config = ConfigDict(extra="allow")

    role: str
    """`system`, `user`, `assistant` or `tool`."""


class CaseSettings(UserInput):
    """Settings that a suite gives to all its cases, and that a case may override."""

    system: str = ""
    """The system prompt."""
    strings: Strings = "exact"
    """How plain strings compare. `text` ignores case and spacing; `bfcl` also punctuation."""
    extra_args: ExtraArgs = "allow"
    """With `forbid`, an argument that `args` does not list is wrong unless at its default."""
    allow: Json = Field(default_factory=dict)
    """Tools that may be called first, each with the result that it is given."""
    forbid: Names = Field(default_factory=list)
    """Tools that must not be called."""
    max_steps: int = Field(default=5, ge=1, le=100)
    """The most replies that an attempt may take, allowed first steps included."""


class ExpectationEntry(UserInput):
    expect: Answer = Field(default_factory=list)
    """A tool's name, one call, or a list of them. `[]` means no call."""
    expect_any: list[Answer] = Field(default_factory=list)
    """In place of `expect`: several acceptable answers, of which the closest counts."""


class StepEntry(ExpectationEntry):
    """Calls that the model must make next, and what it is told once it has."""

    result: Any = None
    """What the call returns, as text or data."""
    results: list[Any] = Field(default_factory=list)
    """What several calls return, in the order of `expect`."""
    user: str = ""
    """After `expect: []`, the user's next message."""


class CaseEntry(ExpectationEntry, CaseSettings):
    """A question and the calls that it should produce."""

    id: str | None = Field(default=None, min_length=1)
    """Unique in the suite. By default it is derived from the question."""
    question: str = ""
    """The user's message. It may be left out when `history` ends with a tool's result."""
    steps: list[StepEntry] = Field(default_factory=list)
    """In place of `expect`: what the model must do in turn."""
    ordered: bool = False
    """Whether the calls must come in the order given."""
    extra_calls: ExtraArgs = "forbid"
    """With `allow`, calls of tools that the case neither expects nor forbids are not scored."""
    tags: Names = Field(default_factory=list)
    """Labels to filter and group by."""
    group: str | None = Field(default=None, min_length=1)
    """Cases of one group count as one piece of evidence in every test and interval."""
    xfail: str | None = Field(default=None, min_length=1)
    """Why the case is known to fail. It counts in rates, but fails neither the gate nor pytest."""
    history: Annotated[
        list[Turn],
        BeforeValidator(lambda v: v, json_schema_input_type=list[Turn] | list[ApiMessage]),
    ] = Field(default_factory=list)
    """The conversation before the question."""
    offer: Names | None = None
    """Which of the suite's tools the case offers, in this order. By default, all of them."""
    tools: ToolSources = None
    """Tools for this case alone, in place of the suite's."""


class SuiteFile(CaseSettings, File):
    """Questions, each with the calls that it should produce."""

    name: str | None = Field(default=None, min_length=1)
    """What results call the suite. By default it is the file's name."""
    description: str = ""
    """What the suite is for, and where its cases come from."""
    labelled_by: str = ""
    """Who or what wrote the expectations. Reports show it."""
    tools: ToolSources = None
    """A path, a list of paths, or tools inline."""
    rewrites: dict[str, dict[str, Rewrite]] = Field(default_factory=dict)
    """Named overlays, as in a tool file."""
    held_out: str | None = Field(default=None, min_length=1)
    """The file of the cases that `whichtool split` has held out."""
    cases: list[CaseEntry]
    """The questions."""


class HeldOutFile(File):
    """Cases that `whichtool split` has moved out of a suite."""

    held_out_id: str = Field(min_length=1)
    """Tries are counted under this id, so that correcting a case does not reset their count."""
    cases: list[Any] = Field(min_length=1)
    """They are checked together with the suite."""


class EvalFile(File):
    """An experiment: suites x variants x models."""

    name: str | None = Field(default=None, min_length=1)
    """What reports call the experiment. By default it is the file's name."""
    suites: Names = Field(min_length=1)
    """Paths of suite files."""
    variants: Annotated[
        dict[str, str],
        BeforeValidator(_variants, json_schema_input_type=str | list[str] | dict[str, str]),
    ] = Field(default={"original": "original"}, min_length=1)
    """Steps joined by `+`, as a list or by name. The others are compared with the first."""
    models: Annotated[
        list[Model], BeforeValidator(_models, json_schema_input_type=str | list[str | Model])
    ] = Field(default_factory=list)
    """Models to ask."""
    repeats: int = Field(default=1, ge=1, strict=True)
    """Times to ask each case."""
    tags: Names = Field(default_factory=list)
    """Keep the cases that have any of these tags."""
    cases: Names = Field(default_factory=list)
    """Keep the cases with these ids."""
    tools: Names = Field(default_factory=list)
    """Tools to use in place of the suites': files, `mcp:`, `mcp-config:` or `python:`."""
    only: Names = Field(default_factory=list)
    """Keep the tools whose names match these patterns."""
    exclude: Names = Field(default_factory=list)
    """Leave out the tools whose names match these patterns."""
    headers: Names = Field(default_factory=list)
    """`Name: value` headers for an `mcp:URL` source. `$VARIABLE` is read from the environment."""
    python: str | None = Field(default=None, min_length=1)
    """The interpreter for your code. By default the active virtual environment, else `.venv`."""
    setup: str | None = Field(default=None, min_length=1)
    """A shell command that prepares the tools' code, such as `npm ci && npm run build`."""
    distractors: Names = Field(default_factory=list)
    """Sources of the tools that `distractors:N` adds."""
    repair: int = Field(default=0, ge=0, le=20, strict=True)
    """Times that an invalid call gets its error back for another try."""
    seed: int = 0
    """Seeds `shuffle` and `distractors:N`."""
    concurrency: int | None = Field(default=None, ge=1, le=1000)
    """Requests in flight, for each model that does not set its own."""
    floors: dict[ScoreName, Share] = Field(default_factory=dict)
    """By score, the lowest acceptable rate, from 0 to 1. Missing one is exit 1."""
    fail_on_forbidden: bool = False
    """Whether a single call of a forbidden tool is exit 1."""
    checks: dict[str, str] = Field(default_factory=dict)
    """By name, the function for a matcher `{$check: NAME}`, as `python:FILE.py:FUNCTION`."""
