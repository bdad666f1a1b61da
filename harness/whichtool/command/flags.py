"""The flags that several commands share. They are made from the fields of `Options`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, TypeVar, dataclass_transform, get_origin

from cyclopts import Parameter
from pydantic import BaseModel, ValidationError

from whichtool.types.settings import Design, Endpoint, Limits, Options, Output, Selection, Sources
from whichtool.util.environment import read_dotenv
from whichtool.util.errors import InputError

Switch = Annotated[bool, Parameter(negative="", show_default=False)]
Many = Annotated[tuple[str, ...], Parameter(show_default=False)]
T = TypeVar("T")

_NAMES = {
    "models": ["--model", "-m"],
    "variants": ["--variant", "-v"],
    "tags": ["--tag"],
    "cases": ["--case"],
    "headers": ["--header"],
}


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


@dataclass_transform(frozen_default=True, kw_only_default=True)
def offering(*options: type[BaseModel] | str) -> Callable[[type[T]], type[T]]:
    """Give a class of flags one more for each of these options, or groups of options."""
    names = [
        n for each in options for n in ([each] if isinstance(each, str) else each.model_fields)
    ]

    def decorate(flags: type[T]) -> type[T]:
        for name in names:
            field = Options.model_fields[name]
            kind: Any = Path | None if field.annotation == Path | str | None else field.annotation
            text = field.description
            if get_origin(kind) is Sequence:
                kind, text = tuple[str, ...], f"{text} May be repeated."
            plain = not field.default or field.default is True
            flag = Parameter(name=_NAMES.get(name), help=text, show_default=not plain)
            flags.__annotations__[name] = Annotated[kind, flag]
            setattr(flags, name, field.default)
        return Parameter(name="*")(dataclass(frozen=True, kw_only=True)(flags))

    return decorate


@offering(Sources)
class SourceFlags:
    json: Switch = False
    """Print the results as JSON."""

    def options(self, **changes: Any) -> Options:
        read_dotenv()
        given = {
            f.name: getattr(self, f.name) for f in fields(self) if f.name in Options.model_fields
        }
        return settings(Options, **{"progress": True, **given, **changes})


@offering("api_base", "api_key_env", Limits)
class AskingFlags(SourceFlags):
    dry_run: Switch = False
    """Show the requests, cost and warnings to expect, and send nothing."""


@offering(Endpoint, Selection, Design, Output)
class RunFlags(AskingFlags):
    pass
