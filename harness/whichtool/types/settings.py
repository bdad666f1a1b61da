"""How a run is configured."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from whichtool.types.base import Frozen, Json

ScoreName = Literal["passed", "name_ok", "args_ok", "valid", "valid_as_shown"]
SCORES: tuple[ScoreName, ...] = ("passed", "name_ok", "args_ok", "valid", "valid_as_shown")
Share = Annotated[float, Field(ge=0, le=1)]


class Model(Frozen):
    """A model and how to reach it."""

    model: str = Field(min_length=1)
    """A litellm model, `direct/NAME` for an OpenAI-compatible server, or `local/NAME`."""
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

    @property
    def label(self) -> str:
        return self.name or self.model


class Options(Frozen):
    """The options of `whichtool run`. Each one that is set overrides the eval file."""

    models: Sequence[str | Model] = ()
    """Models to ask."""
    variants: Sequence[str] = ()
    """Variants to show: steps joined by `+`, or names from the eval file."""
    repeats: int | None = Field(default=None, ge=1)
    """Times to ask each case."""
    tags: Sequence[str] = ()
    """Keep the cases that have any of these tags."""
    cases: Sequence[str] = ()
    """Keep the cases with these ids."""
    tools: Sequence[str] = ()
    """Sources of tools to use in place of the suite's."""
    only: Sequence[str] = ()
    """Keep the tools whose names match these patterns."""
    exclude: Sequence[str] = ()
    """Leave out the tools whose names match these patterns."""
    headers: Sequence[str] = ()
    """`Name: value` headers for an `mcp:URL` source."""
    distractors: Sequence[str] = ()
    """Sources of the tools that `distractors:N` adds."""
    repair: int | None = Field(default=None, ge=0, le=20)
    """Times that an invalid call gets its error back for another try."""
    seed: int | None = None
    """Seeds `shuffle` and `distractors:N`."""
    min_pass: Share | None = None
    """The lowest acceptable pass rate, for every variant and model."""
    out: Path | str | None = None
    """The run's folder. Defaults to a new one under `reports/`."""
    resume: Path | str | None = None
    """A run to finish."""
    shard: str | None = None
    """`I/N`: run the I-th of N parts, counting from 1."""
    api_base: str | None = None
    """A custom endpoint for the models given as plain names in `models`."""
    api_key_env: str | None = None
    """The environment variable that holds the key for those models."""
    concurrency: int | None = Field(default=None, ge=1, le=1000)
    """Requests in flight per model."""
    rpm: float | None = Field(default=None, gt=0)
    """Requests per minute per model."""
    timeout: float | None = Field(default=None, gt=0)
    """Seconds that one attempt at a request may take."""
    retries: int = Field(default=4, ge=0, le=100)
    """Further attempts after a passing fault."""
    cache: bool = True
    """Whether to read and write the reply cache."""
    max_cost: float | None = Field(default=None, ge=0)
    """US dollars after which no new request is sent."""
    max_requests: int | None = Field(default=None, ge=0)
    """Requests after which no new one is sent. Cached replies are free."""
    progress: bool = False
    """Whether to show progress and warnings on stderr."""
