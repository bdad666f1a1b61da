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
    """A model and how to reach it."""

    model: str = Field(min_length=1)
    """A litellm model, `direct/NAME` for an OpenAI-compatible server, `local/NAME`, or a function
    of yours as `python:FILE.py:NAME`."""
    name: str | None = None
    """What results call it. Defaults to `model`."""
    api_base: str | None = None
    """The URL of a custom endpoint."""
    api_key_env: str | None = None
    """The environment variable that holds the key. A custom endpoint gets no other key."""
    params: Json = Field(default_factory=dict)
    """Request parameters, such as `temperature` or `max_tokens`. Null leaves one unsent."""
    concurrency: int | None = Field(default=None, ge=1, le=1000)
    """Requests in flight to this model."""
    rpm: float | None = Field(default=None, gt=0)
    """Requests per minute to this model."""
    input_price: float | None = Field(default=None, ge=0)
    """US dollars per million prompt tokens, for a model that litellm has no price for."""
    output_price: float | None = Field(default=None, ge=0)
    """US dollars per million completion tokens."""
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
    """Keep the tools whose names match this pattern."""
    exclude: Sequence[str] = ()
    """Leave out the tools whose names match this pattern."""
    headers: Sequence[str] = ()
    """'Name: value' for an mcp:URL source. $VARIABLE is read from the environment."""
    timeout: float | None = Field(default=None, gt=0)
    """Seconds to wait for one answer from a model or an MCP server."""
    python: Path | str | None = None
    """The Python that runs your code; by default the active virtual environment's, else .venv's."""


class SelectionOptions(SourceOptions):
    """Which cases are asked, and with which tools."""

    tags: Sequence[str] = ()
    """Keep the cases with this tag."""
    cases: Sequence[str] = ()
    """Keep the cases whose id is this, or matches this pattern."""
    tools: Sequence[str] = ()
    """Tools to use in place of the suite's: a file, or an mcp:, mcp-config: or python: source."""


class DesignOptions(UserInput):
    """How each case is asked."""

    variants: Sequence[str] = ()
    """Steps joined by +, or a name from the eval file."""
    repeats: int | None = Field(default=None, ge=1)
    """Times to ask each case."""
    distractors: Sequence[str] = ()
    """The source of the tools that distractors:N adds."""
    repair: int | None = Field(default=None, ge=0, le=20)
    """Times that an invalid call gets its error back for another try."""
    seed: int | None = None
    """Seeds every random choice, such as shuffle and distractors:N."""


class ModelOptions(UserInput):
    """Which models are asked, and at which endpoint."""

    models: Sequence[str | Model] = ()
    """A litellm model, direct/NAME, local/NAME, python:FILE.py:NAME, or a name in the eval."""
    api_base: str | None = None
    """A custom endpoint for every model that is given by its name."""
    api_key_env: str | None = None
    """The environment variable that holds their key. A custom endpoint gets no other key."""


class LimitOptions(UserInput):
    """How fast requests are sent, and how many."""

    concurrency: int | None = Field(default=None, ge=1, le=1000)
    """Requests in flight per model; 8 by default."""
    rpm: float | None = Field(default=None, gt=0)
    """Requests per minute per model."""
    timeout: float | None = Field(default=None, gt=0)
    """Seconds to wait for one answer from a model or an MCP server."""
    retries: int = Field(default=4, ge=0, le=100)
    """Retries after a transient error."""
    cache: bool = True
    """Whether to use the reply cache."""
    max_age: float | None = Field(default=None, ge=0)
    """The oldest reply to reuse, in seconds; 12 hours if it decides the exit code, else 7 days."""
    max_cost: float | None = Field(default=None, ge=0)
    """Stop, with exit 3, after this many US dollars."""
    max_requests: int | None = Field(default=None, ge=0)
    """Stop, with exit 3, after this many requests. Cached replies are free."""


class OutputOptions(UserInput):
    """Where a run goes, and what it must reach."""

    min_pass: Share | None = None
    """Exit 1 if a pass rate is below this share, from 0 to 1."""
    out: Path | str | None = None
    """An empty folder for the results; by default a new one under reports/."""
    resume: Path | str | None = None
    """Finish the run in this folder, asking only for what is missing."""
    shard: str | None = None
    """I/N: run the I-th of N parts, for `merge` to join."""


class Options(OutputOptions, LimitOptions, ModelOptions, DesignOptions, SelectionOptions):
    """The options of `whichtool run`. Each one that is set overrides the eval file."""

    progress: bool = False
    """Whether to show progress and warnings on stderr."""
    held_out: Literal["exclude", "include", "only"] = "exclude"
    """Whether to load held-out cases. `compare`, `baseline` and `gate` set this themselves."""


DEFAULT_OPTIONS = Options()
