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
    """Tool definitions, and optional rewrites of their descriptions."""

    tools: list[Tool]
    """The tools, with the names and parameters that your code accepts."""
    instructions: str = ""
    """Instructions that come with the tools, such as those of an MCP server. They are sent in
    the system message, after the suite's system prompt."""
    copy_of: str = ""
    """The source that these tools were copied from. Because a copy can be out of date, a suite
    tests it only if you ask for it explicitly."""
    rewrites: dict[str, dict[str, Rewrite]] = Field(default_factory=dict)
    """Alternative wordings of the tools, keyed by the name of the rewrite and then by tool name.
    The name of a rewrite can be used as a variant."""


class Turn(UserInput):
    """One earlier message in the conversation. It has `user`, or `tool`, or one or both of
    `assistant` and `calls`."""

    user: str | None = None
    """What the user said."""
    assistant: str | None = None
    """What the assistant said."""
    calls: Answer = Field(default_factory=list)
    """The tool calls that the assistant made. Their arguments are literal values, not matchers."""
    tool: Any = None
    """A tool's result, as text or data. It answers the earliest call that has no result yet."""


class ApiMessage(UserInput):
    """One earlier message in the conversation, in the format of a provider's API."""

    model_config = ConfigDict(extra="allow")

    role: str
    """`system`, `user`, `assistant` or `tool`."""


class CaseSettings(UserInput):
    """Settings that a suite gives to all its cases, and that a case may override."""

    system: str = ""
    """The system prompt."""
    strings: Strings = "exact"
    """How expected strings are compared. `exact` requires an exact match, `text` ignores case
    and spacing, and `bfcl` also ignores punctuation."""
    extra_args: ExtraArgs = "allow"
    """Whether a call may have arguments that `args` does not list. With `forbid`, such an
    argument fails the case unless it has its default value."""
    allow: Json = Field(default_factory=dict)
    """Tools that the model may call before the expected call, each with the result to return."""
    forbid: Names = Field(default_factory=list)
    """Tools that must not be called."""
    max_steps: int = Field(default=5, ge=1, le=100)
    """The maximum number of model replies in one trial, including calls of tools in `allow`."""


class ExpectationEntry(UserInput):
    expect: Answer = Field(default_factory=list)
    """The expected calls: a tool name, one call, or a list of them. `[]` expects no call."""
    expect_any: list[Answer] = Field(default_factory=list)
    """Several acceptable answers, instead of `expect`. The one that scores best is used."""


class StepEntry(ExpectationEntry):
    """One step of a task: the calls that the model must make next, and the response it gets."""

    result: Any = None
    """The result that the call returns, as text or data."""
    results: list[Any] = Field(default_factory=list)
    """The results of several calls, in the same order as `expect`."""
    user: str = ""
    """The user's next message, for a step with `expect: []`."""


class CaseEntry(ExpectationEntry, CaseSettings):
    """A question and the calls that it should produce."""

    id: str | None = Field(default=None, min_length=1)
    """An id that is unique in the suite. By default it is derived from the question."""
    question: str = ""
    """The user's message. It may be left out when `history` ends with a tool's result."""
    steps: list[StepEntry] = Field(default_factory=list)
    """A sequence of steps that the model must complete in order, instead of `expect`."""
    ordered: bool = False
    """Whether the calls must come in the order given."""
    extra_calls: ExtraArgs = "forbid"
    """With `allow`, calls of tools that the case neither expects nor forbids are ignored. With
    `forbid`, they fail the case."""
    tags: Names = Field(default_factory=list)
    """Labels for selecting cases with `--tag` and for grouping them in reports."""
    group: str | None = Field(default=None, min_length=1)
    """A name shared by related cases, such as paraphrases. Significance tests and confidence
    intervals treat a group as one observation."""
    xfail: str | None = Field(default=None, min_length=1)
    """Marks the case as a known failure, and gives the reason. The case still counts in pass
    rates, but it does not fail the gate or pytest."""
    history: Annotated[
        list[Turn],
        BeforeValidator(lambda v: v, json_schema_input_type=list[Turn] | list[ApiMessage]),
    ] = Field(default_factory=list)
    """The conversation before the question."""
    offer: Names | None = None
    """The names of the suite's tools to show the model for this case, in order. Default: all."""
    tools: ToolSources = None
    """Tools for this case only, instead of the suite's."""


class SuiteFile(CaseSettings, File):
    """Questions, each with the calls that it should produce."""

    name: str | None = Field(default=None, min_length=1)
    """The name that results show for this suite. Default: the name of the file."""
    description: str = ""
    """What the suite is for, and where its cases come from."""
    labelled_by: str = ""
    """Who or what wrote the expected answers. This is shown in reports."""
    tools: ToolSources = None
    """The tools: a path, `skills:DIR`, inline definitions, or a list of these."""
    known_tools: Names = Field(default_factory=list)
    """The tools that existed when the cases' `offer` lists were written. Any other tool is new, and
    is shown to every case that offers some tools. `whichtool import` sets this."""
    rewrites: dict[str, dict[str, Rewrite]] = Field(default_factory=dict)
    """Alternative wordings of the tools, keyed by the name of the rewrite and then by tool name."""
    held_out: str | None = Field(default=None, min_length=1)
    """The path of the file that contains the held-out cases. `whichtool split` sets it."""
    cases: list[CaseEntry]
    """The test cases."""


class HeldOutFile(File):
    """Cases that `whichtool split` has moved out of a suite."""

    held_out_id: str = Field(min_length=1)
    """Tries are counted under this id, so that correcting a case does not reset their count."""
    cases: list[Any] = Field(min_length=1)
    """The held-out cases. They are validated together with the suite."""


class EvalFile(File):
    """An experiment, which runs every combination of its suites, variants and models."""

    name: str | None = Field(default=None, min_length=1)
    """The name that reports show for this experiment. Default: the name of the file."""
    suites: Names = Field(min_length=1)
    """Paths of suite files."""
    variants: Annotated[
        dict[str, str],
        BeforeValidator(_variants, json_schema_input_type=str | list[str] | dict[str, str]),
    ] = Field(default={"original": "original"}, min_length=1)
    """The versions of the tools to test, as a list or as a mapping from a name to a variant. A
    variant is one or more steps joined by `+`. Each variant is compared with the first."""
    models: Annotated[
        list[Model], BeforeValidator(_models, json_schema_input_type=str | list[str | Model])
    ] = Field(default_factory=list)
    """The models to test, each as a name or with its settings."""
    repeats: int = Field(default=1, ge=1, strict=True)
    """How many times to run each case."""
    tags: Names = Field(default_factory=list)
    """Use only the cases that have any of these tags."""
    cases: Names = Field(default_factory=list)
    """Use only the cases with these ids, which may be patterns such as `refund-*`."""
    tools: Names = Field(default_factory=list)
    """Use these tools instead of each suite's own: tool files, or `skills:`, `mcp:`,
    `mcp-config:` or `python:` sources."""
    only: Names = Field(default_factory=list)
    """Use only the tools whose names match these patterns."""
    exclude: Names = Field(default_factory=list)
    """Leave out the tools whose names match these patterns."""
    headers: Names = Field(default_factory=list)
    """HTTP headers for an `mcp:URL` source, each as `Name: value`. `$VARIABLE` in a value is
    read from the environment."""
    python: str | None = Field(default=None, min_length=1)
    """The Python interpreter that runs your code. Default: the one in the active virtual
    environment, or else the one in `.venv`."""
    setup: str | None = Field(default=None, min_length=1)
    """A shell command that prepares the tools' code, such as `npm ci && npm run build`."""
    distractors: Names = Field(default_factory=list)
    """Where the variant `distractors:N` takes its extra tools from. Default: a built-in pool."""
    repair: int = Field(default=0, ge=0, le=20, strict=True)
    """After an invalid call, send the model the validation error and let it try again, up to
    this many times."""
    seed: int = 0
    """The random seed for the variants `shuffle` and `distractors:N`."""
    concurrency: int | None = Field(default=None, ge=1, le=1000)
    """The maximum number of simultaneous requests to each model that does not set its own."""
    floors: dict[ScoreName, Share] = Field(default_factory=dict)
    """The minimum rate for each score, from 0 to 1. The command exits with 1 if a rate is lower."""
    fail_on_forbidden: bool = False
    """Whether the command exits with 1 if the model calls a forbidden tool even once."""
    checks: dict[str, str] = Field(default_factory=dict)
    """Your own argument checks, as a mapping from a name to `python:FILE.py:FUNCTION`. A case
    uses one with the matcher `{$check: NAME}`."""
