"""Validating a file's data against a pydantic model, collecting every problem with its line."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from whichtool.util.document import Document, Where
from whichtool.util.errors import InputError, Problem, did_you_mean
from whichtool.util.text import literal

M = TypeVar("M", bound=BaseModel)

CUT_AT_COMMA = "If it is part of a text that contains a comma, put quotes around that text."
_TYPE_NAMES = {
    "string_type": "text (in quotes, if it holds `: ` or starts with a bracket)",
    "list_type": "a list",
    "dict_type": "a mapping of `key: value`",
    "model_type": "a mapping of `key: value`",
}


@dataclass
class Diagnostics:
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def add(self, doc: Document) -> Document:
        self.errors += doc.problems
        self.warnings += doc.warnings
        return doc

    @contextmanager
    def collecting(self, at: Problem | None = None) -> Iterator[None]:
        """Record an InputError and continue. A problem without a line gets the location of `at`."""
        try:
            yield
        except InputError as error:
            self.errors += (
                Problem(str(problem), at.file, at.line) if at and problem.line is None else problem
                for problem in error.problems
            )

    def raise_errors(self) -> None:
        if self.errors:
            raise InputError(*sorted(self.errors, key=lambda p: (p.file or "", p.line or 0)))


def file_body(doc: Document, needs: str) -> dict[str, Any]:
    """The top-level keys, without those that only hold anchors or serve an editor."""
    if not isinstance(doc.data, dict):
        what = "is empty" if doc.data is None else "must be a mapping of `key: value`"
        raise InputError(doc.problem((), f"the file {what}. It needs at least `{needs}:`."))
    version = doc.data.get("version", 1)
    if isinstance(version, int) and version > 1:
        message = (
            f"format version {version} is newer than this whichtool reads (1). Upgrade whichtool."
        )
        raise InputError(doc.problem(["version"], message))
    return {k: v for k, v in doc.data.items() if not k.startswith("x-") and k != "$schema"}


def parse_model(
    model: type[M], data: Any, doc: Document, where: Where, diagnostics: Diagnostics
) -> M | None:
    """Validate the data. Invalid keys are reported and dropped, so that later checks still run."""
    first_pass = True
    while True:
        try:
            return model.model_validate(data)
        except ValidationError as error:
            details = error.errors()
        if first_pass:
            data = deepcopy(data)
        retyped = [detail for detail in details if _restore_text(data, detail, doc, where)]
        if first_pass:
            with_unknown_keys = {
                detail["loc"][:-1] for detail in details if detail["type"] == "extra_forbidden"
            }
            diagnostics.errors += (
                doc.problem([*where, *detail["loc"]], _message(model, detail))
                for detail in details
                # A misspelt key is one fault, not also a missing one.
                if detail not in retyped
                and not (detail["type"] == "missing" and detail["loc"][:-1] in with_unknown_keys)
            )
        dropped = [
            detail for detail in details if detail not in retyped and _drop(data, detail["loc"])
        ]
        if not retyped and not dropped:
            return None
        first_pass = False


def _locate(data: Any, loc: tuple[int | str, ...]) -> tuple[Any, Any]:
    """The container and key of the deepest part of `loc` that the data has."""
    holder, key = None, None
    for step in loc:
        present = data if isinstance(data, dict) else range(len(data)) if type(data) is list else ()
        if step in present:
            holder, key, data = data, step, data[step]
        elif step != 0:
            break
    return holder, key


def _restore_text(data: Any, detail: ErrorDetails, doc: Document, where: Where) -> bool:
    """Where text is wanted, replace `1.10` or `true` by the text typed. Returns whether it did."""
    holder, key = _locate(data, detail["loc"])
    if detail["type"] != "string_type" or holder is None or holder[key] is not detail["input"]:
        return False
    if detail["input"] is None or not (typed := doc.typed([*where, *detail["loc"]])):
        return False
    holder[key] = typed
    return True


def _drop(data: Any, loc: tuple[int | str, ...]) -> bool:
    for length in range(len(loc), 0, -1):
        holder, key = _locate(data, loc[:length])
        if isinstance(holder, dict):
            del holder[key]
            return True
    return False


def _message(model: type[BaseModel], detail: ErrorDetails) -> str:
    loc, kind, value = detail["loc"], detail["type"], detail["input"]
    key = next((step for step in reversed(loc) if isinstance(step, str) and step != "[key]"), None)
    name = f"`{key}`" if key else "this entry"
    if key and kind == "model_type" and isinstance(loc[-1], int):
        name = f"each entry of {name}"
    if kind == "extra_forbidden":
        if value is None and " " in str(key):
            return f"unknown key {literal(key)}. {CUT_AT_COMMA}"
        return f"unknown key {literal(key)}. {did_you_mean(key, _keys_at(model, loc[:-1]))}"
    if kind == "missing":
        return f"{name} is missing. Add it."
    if value is None:
        hint = "Write `[]` for no call." if key == "expect" else "Give it a value, or remove it."
        return f"{name} is empty. {hint}"
    if kind == "literal_error":
        choices = str(detail["ctx"]["expected"]).replace(" or ", ", ").replace("'", "").split(", ")
        return f"{literal(value, 60)} is not allowed here. {did_you_mean(value, choices)}"
    if kind in _TYPE_NAMES:
        return f"{name} must be {_TYPE_NAMES[kind]}, not {literal(value, 60)}."
    if kind in ("too_short", "string_too_short"):
        return f"{name} is empty. Give it a value."
    return f"{name} {detail['msg'].removeprefix('Input ')}, not {literal(value, 60)}."


def _keys_at(model: type[BaseModel], loc: tuple[int | str, ...]) -> list[str]:
    for step in loc:
        if isinstance(step, str) and step in model.model_fields:
            model = _model_in(model.model_fields[step].annotation) or model
    return list(model.model_fields)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
