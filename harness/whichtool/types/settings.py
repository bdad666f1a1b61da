"""How a run is configured."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_serializer
from pydantic.json_schema import SkipJsonSchema

from whichtool.types.base import Json, UserInput
from whichtool.util.redaction import redact_url

Share = Annotated[float, Field(ge=0, le=1)]


class Model(UserInput):
    """A model, and how to connect to it."""

    model: str = Field(min_length=1)
    """A litellm model name, `direct/NAME` for an OpenAI-compatible server, `local/NAME` for a
    local model, or `python:FILE.py:NAME` for your own function."""
    name: str | None = None
    """The name that results show for this model. Default: the value of `model`."""
    api_base: str | None = None
    """The URL of a custom endpoint."""
    api_key_env: str | None = None
    """The environment variable that holds the API key. No other key is sent to a custom
    endpoint."""
    params: Json = Field(default_factory=dict)
    """Request parameters, such as `temperature` or `max_tokens`. One set to null is not sent."""
    concurrency: int | None = Field(default=None, ge=1, le=1000)
    """The maximum number of simultaneous requests to this model. Default: 8."""
    rpm: float | None = Field(default=None, gt=0)
    """The maximum number of requests per minute to this model, including retries."""
    input_price: float | None = Field(default=None, ge=0)
    """The price in US dollars per million prompt tokens. Default: litellm's price."""
    output_price: float | None = Field(default=None, ge=0)
    """The price in US dollars per million completion tokens. Default: litellm's price."""
    python: SkipJsonSchema[Path | str | None] = Field(default=None, exclude=True)
    """The interpreter of a `python:` model, which the loader takes from the options."""

    def __init__(self, model: str | None = None, **settings: Any) -> None:
        super().__init__(**({} if model is None else {"model": model}), **settings)

    @field_serializer("api_base", when_used="json-unless-none")
    def _stored_api_base(self, url: str) -> str:
        return redact_url(url)

    @property
    def label(self) -> str:
        return self.name or self.model


# Each field below is also a flag, and its docstring is the flag's help.


class SourceOptions(UserInput):
    """How tools are read."""

    only: Sequence[str] = ()
    """Use only the tools whose names match this name or pattern, such as 'admin_*'."""
    exclude: Sequence[str] = ()
    """Leave out the tools whose names match this name or pattern."""
    headers: Sequence[str] = ()
    """An HTTP header for an mcp:URL source, as 'Name: value'. $VARIABLE in the value is read
    from the environment."""
    timeout: float | None = Field(default=None, gt=0)
    """How long to wait. Default: 120 for one request to a model (1,800 if it is local), 30 for an
    MCP server to start and list its tools, and 60 (never under 20) for your Python code to load."""
    python: Path | str | None = None
    """The Python interpreter that runs your code. Default: the one in the active virtual
    environment, or else the one in .venv."""


class SelectionOptions(SourceOptions):
    """Which cases are run, and with which tools."""

    tags: Sequence[str] = ()
    """Use only the cases that have any of the given tags."""
    cases: Sequence[str] = ()
    """Use only the cases with this id, which may be a pattern such as 'refund-*'. If --tag is
    also given, a case must match both."""
    tools: Sequence[str] = ()
    """Use these tools instead of the suite's: a tool file, or a skills:, mcp:, mcp-config: or
    python: source."""


class DesignOptions(UserInput):
    """How each case is run."""

    variants: Sequence[str] = ()
    """A version of the tools to show the model: a built-in step such as no-enums, a rewrite, a
    tool file, git:REF, or a name from the eval file. Join several steps with +. Default: the
    eval file's variants, or else original."""
    repeats: int | None = Field(default=None, ge=1)
    """How many times to run each case. Default: the eval file's value, or else 1."""
    distractors: Sequence[str] = ()
    """Where the variant distractors:N takes its extra tools from. Default: a built-in pool."""
    repair: int | None = Field(default=None, ge=0, le=20)
    """After an invalid call, send the model the validation error and let it try again, up to
    this many times. Default: the eval file's value, or else 0."""
    seed: int | None = None
    """The seed for random choices, such as those of shuffle and distractors:N. Default: the eval
    file's value, or else 0."""


class ModelOptions(UserInput):
    """Which models are used, and at which endpoint."""

    models: Sequence[str | Model] = ()
    """The model: a litellm name such as anthropic/claude-haiku-4-5, direct/NAME for an
    OpenAI-compatible server, local/NAME, python:FILE.py:NAME, or a name from the eval file."""
    api_base: str | None = None
    """The URL of a custom endpoint for the models given on the command line."""
    api_key_env: str | None = None
    """The environment variable that holds the API key for the models given on the command line.
    No other key is sent to a custom endpoint."""


class LimitOptions(UserInput):
    """How fast requests are sent, and how many."""

    concurrency: int | None = Field(default=None, ge=1, le=1000)
    """The maximum number of simultaneous requests to each model. Default: 8."""
    rpm: float | None = Field(default=None, gt=0)
    """The maximum number of requests per minute to each model, including retries. Default: no
    limit."""
    timeout: float | None = Field(default=None, gt=0)
    """How long to wait. Default: 120 for one request to a model (1,800 if it is local), 30 for an
    MCP server to start and list its tools, and 60 (never under 20) for your Python code to load."""
    retries: int = Field(default=4, ge=0, le=100)
    """How many times to retry a request after a temporary error."""
    cache: bool = True
    """Whether to read and write the cache of model replies. Default: on."""
    max_age: float | None = Field(default=None, ge=0)
    """Do not reuse cached replies that are older than this. Default: 12 hours when the replies
    decide the exit code (as with compare, improve or --min-pass), otherwise 7 days."""
    max_cost: float | None = Field(default=None, ge=0)
    """Stop sending requests once this many US dollars are spent, and exit with 3. Every model
    must have a known price. Default: no limit."""
    max_requests: int | None = Field(default=None, ge=0)
    """Stop after this many requests, and exit with 3. Retries and cached replies do not count.
    Default: no limit."""


class OutputOptions(UserInput):
    """Where a run is stored, and which pass rate it must reach."""

    min_pass: Share | None = None
    """Exit with 1 if a pass rate is below this fraction, from 0 to 1."""
    out: Path | str | None = None
    """An empty folder for the results. Default: a new folder under reports/."""
    resume: Path | str | None = None
    """Finish the incomplete run in this folder, sending only the requests that are missing."""
    shard: str | None = None
    """Split the run into N parts and run only part I, such as 2/4. Join the parts with
    `whichtool merge`."""


class Options(OutputOptions, LimitOptions, ModelOptions, DesignOptions, SelectionOptions):
    """The options of `whichtool run`. Each one that is set overrides the eval file."""

    progress: bool = False
    """Whether to show progress and warnings on stderr."""
    held_out: Literal["exclude", "include", "only"] = "exclude"
    """Whether to load held-out cases. `compare`, `baseline` and `gate` set this themselves."""


DEFAULT_OPTIONS = Options()
