"""The flags that several commands share. They are made from the fields of `Options`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, Literal, TypeVar, dataclass_transform, get_args, get_origin

from cyclopts import Group, Parameter
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from whichtool.types.settings import (
    DesignOptions,
    LimitOptions,
    ModelOptions,
    Options,
    OutputOptions,
    SelectionOptions,
    SourceOptions,
)
from whichtool.util.errors import InputError
from whichtool.util.files import read_dotenv

Switch = Annotated[bool, Parameter(negative="", show_default=False)]
Repeatable = Annotated[tuple[str, ...], Parameter(show_default=False)]
T = TypeVar("T")

# The options whose flag is not simply the field's name.
_FLAG_NAMES = {
    "models": ["--model", "-m"],
    "variants": ["--variant", "-v"],
    "tags": ["--tag"],
    "cases": ["--case"],
    "headers": ["--header"],
}
# The sections of a command's help. Each lists its options, with the placeholder for the value.
_SECTIONS = {
    "Models": {"models": "MODEL", "api_base": "URL", "api_key_env": "NAME"},
    "Cases and variants": {
        "tags": "TAG",
        "cases": "ID",
        "variants": "VARIANT",
        "repeats": "N",
        "distractors": "SOURCE",
        "repair": "N",
        "seed": "N",
    },
    "Tools": {
        "tools": "SOURCE",
        "only": "PATTERN",
        "exclude": "PATTERN",
        "headers": "HEADER",
        "python": "PATH",
    },
    "Limits and cache": {
        "timeout": "SECONDS",
        "concurrency": "N",
        "rpm": "N",
        "retries": "N",
        "cache": "",
        "max_age": "SECONDS",
        "max_cost": "USD",
        "max_requests": "N",
    },
    "Results": {"min_pass": "FRACTION", "out": "DIR", "resume": "DIR", "shard": "I/N"},
}
_HELP_LAYOUT = {
    name: Parameter(group=group, metavar=placeholder)
    for group in map(Group.create_ordered, _SECTIONS)
    for name, placeholder in _SECTIONS[group.name].items()
}


def validate_flags(kind: type[T], **values: Any) -> T:
    """Build an options object from flags. An invalid value is reported under its flag's name."""
    try:
        return kind(**values)
    except ValidationError as error:
        raise InputError(
            *(
                f"--{str(fault['loc'][0]).replace('_', '-')} "
                f"{fault['msg'].removeprefix('Input ')}, not {fault['input']}."
                for fault in error.errors()
            )
        ) from None


@dataclass_transform(frozen_default=True, kw_only_default=True)
def with_option_flags(
    *options: type[BaseModel] | str, **own_help: str | None
) -> Callable[[type[T]], type[T]]:
    """Make a class into a dataclass of flags, with a flag added for each of these options.

    An argument is the name of a field of `Options`, or a class of options for all of its fields.
    A keyword is a field too, with the help to show where the usual text would be wrong. None leaves
    the flag out of the help, for a command that ignores it or refuses it with a reason.
    """
    option_fields: dict[str, FieldInfo] = {}
    for option in (*options, *own_help):
        if isinstance(option, str):
            option_fields[option] = Options.model_fields[option]
        else:
            option_fields |= option.model_fields

    def decorate(flags: type[T]) -> type[T]:
        for name, field in option_fields.items():
            help_text = own_help.get(name, _usual_help(field))
            flags.__annotations__[name] = _flag_annotation(name, field, help_text)
            setattr(flags, name, field.default)
        return Parameter(name="*")(dataclass(frozen=True, kw_only=True)(flags))

    return decorate


def _usual_help(field: FieldInfo) -> str:
    text = " ".join((field.description or "").split())
    return f"{text} May be repeated." if get_origin(field.annotation) is Sequence else text


def _flag_annotation(name: str, field: FieldInfo, help_text: str | None) -> object:
    kind: Any = Path | None if field.annotation == Path | str | None else field.annotation
    if get_origin(kind) is Sequence:
        [item] = get_args(kind)
        kind = GenericAlias(tuple, (item if get_origin(item) is Literal else str, ...))
    show_default = bool(field.default) and field.default is not True
    flag = Parameter(
        name=_FLAG_NAMES.get(name), help=help_text, show=bool(help_text), show_default=show_default
    )
    return Annotated[kind, flag, _HELP_LAYOUT.get(name, Parameter())]


@with_option_flags(SourceOptions)
class SourceFlags:
    json: Switch = False
    """Print the results as JSON."""

    def options(self, **changes: Any) -> Options:
        """The `Options` that these flags stand for. This also loads the `.env` file."""
        read_dotenv()
        given = {
            flag.name: getattr(self, flag.name)
            for flag in fields(self)
            if flag.name in Options.model_fields
        }
        return validate_flags(Options, **{"progress": True, **given, **changes})


@with_option_flags("api_base", "api_key_env", LimitOptions)
class RequestFlags(SourceFlags):
    dry_run: Switch = False
    """Show the number of requests, the estimated cost and any warnings, and send nothing."""


@with_option_flags(ModelOptions, SelectionOptions, DesignOptions, OutputOptions)
class RunFlags(RequestFlags):
    pass
