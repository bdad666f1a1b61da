"""The flags that several commands share, and their way into `Options`."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, TypeVar

from cyclopts import Parameter
from pydantic import ValidationError

from whichtool.errors import InputError
from whichtool.files.environment import read_dotenv
from whichtool.types.settings import Options

Switch = Annotated[bool, Parameter(negative="", show_default=False)]
Many = Annotated[tuple[str, ...], Parameter(show_default=False)]


T = TypeVar("T")


def settings(kind: type[T], **given: Any) -> T:
    try:
        return kind(**given)
    except ValidationError as error:
        raise InputError(
            *(
                f"--{str(each['loc'][0]).replace('_', '-')} "
                f"{each['msg'].removeprefix('Input ')}, not {each['input']}."
                for each in error.errors()
            )
        ) from None


@dataclass(frozen=True, kw_only=True)
class _Flags:
    def options(self, **changes: Any) -> Options:
        read_dotenv()
        given = {
            f.name: getattr(self, f.name) for f in fields(self) if f.name in Options.model_fields
        }
        return settings(Options, **{"progress": True, **given, **changes})


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SourceFlags(_Flags):
    only: Many = ()
    """Keep the tools whose names match this pattern. May be repeated."""
    exclude: Many = ()
    """Leave out the tools whose names match this pattern. May be repeated."""
    headers: Annotated[Many, Parameter(name="--header")] = ()
    """'Name: value' for an mcp:URL source. $VARIABLE is read from the environment."""
    timeout: float | None = None
    """Seconds to wait for one answer from a model or an MCP server."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ModelFlags(SourceFlags):
    models: Annotated[Many, Parameter(name=["--model", "-m"])] = ()
    """A litellm model, direct/NAME, local/NAME, or a name from the eval file. May be repeated."""
    api_base: str | None = None
    """A custom endpoint for every model named on the command line."""
    api_key_env: str | None = None
    """The environment variable that holds their key. A custom endpoint gets no other key."""
    concurrency: int | None = None
    """Requests in flight per model; 8 by default."""
    rpm: float | None = None
    """Requests per minute per model."""
    retries: int = 4
    """Further attempts after a passing fault."""
    cache: Annotated[bool, Parameter(show_default=False)] = True
    """Whether to use the reply cache."""
    max_cost: float | None = None
    """Stop, with exit 3, after this many US dollars."""
    max_requests: int | None = None
    """Stop, with exit 3, after this many requests."""
    json: Switch = False
    """Print the results as JSON."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RunFlags(ModelFlags):
    variants: Annotated[Many, Parameter(name=["--variant", "-v"])] = ()
    """Steps joined by +, or a name from the eval file. May be repeated."""
    repeats: int | None = None
    """Times to ask each case."""
    tags: Annotated[Many, Parameter(name="--tag")] = ()
    """Keep the cases with this tag. May be repeated."""
    cases: Annotated[Many, Parameter(name="--case")] = ()
    """Keep the case with this id. May be repeated."""
    tools: Many = ()
    """Tools to use in place of the suite's: a file, mcp:COMMAND, mcp:URL or python:MODULE:NAME."""
    distractors: Many = ()
    """The source of the tools that distractors:N adds."""
    repair: int | None = None
    """Times that an invalid call gets its error back for another try."""
    seed: int | None = None
    """Seeds shuffle and distractors:N."""
    min_pass: float | None = None
    """Exit 1 if a pass rate is below this share, from 0 to 1."""
    out: Path | None = None
    """An empty folder for the run; by default a new one under reports/."""
    resume: Path | None = None
    """Finish the run in this folder, asking only for what is missing."""
    shard: str | None = None
    """I/N: run the I-th of N parts, for `merge` to join."""
    dry_run: Switch = False
    """Show the requests, cost and warnings to expect, and send nothing."""
