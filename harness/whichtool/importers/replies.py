"""A JSON Lines file of replies that were recorded elsewhere.

A line that cannot be understood is an error in the file. A call that is botched inside a
readable line is what the model did, and fails that trial only.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from whichtool.errors import InputError, Problem
from whichtool.files.reading import read_text
from whichtool.text import literal, storable
from whichtool.types.trial import Reply
from whichtool.wire.errors import ProviderError
from whichtool.wire.recorded import UnknownForm, read_recorded

MAX_BYTES = 500_000_000


@dataclass(frozen=True, slots=True)
class Recorded:
    line: int
    case_id: str
    model: str | None
    repeat: int | None
    reply: Reply | None
    error: str | None
    """The provider's error, which a line may hold in place of a reply."""


def read_replies(path: Path | str) -> tuple[list[Recorded], list[Problem]]:
    found, problems = [], []
    # Not splitlines(), which also splits at characters that JSON allows inside a string.
    for line, text in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        if text.strip():
            try:
                found.append(_recorded(line, text))
            except UnknownForm as error:
                problems.append(Problem(str(error), str(path), line))
    if not found and not problems:
        raise InputError(Problem("holds no replies. Write one JSON object a line.", str(path)))
    return found, problems


def _recorded(line: int, text: str) -> Recorded:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at column {error.colno}"
        raise UnknownForm(f"not JSON ({cause}). Write one JSON object a line.") from None
    except (ValueError, RecursionError):
        raise UnknownForm("nests too deeply, or holds too long a number. Remove it.") from None
    if not isinstance(data, dict):
        raise UnknownForm("not a JSON object. Write one JSON object a line.")
    case_id, model, repeat = data.get("case_id"), data.get("model"), data.get("repeat")
    if type(case_id) not in (str, int):
        raise UnknownForm("has no `case_id`. Give the id of the case that it answers.")
    if model is not None and not (isinstance(model, str) and model.strip()):
        raise UnknownForm(f"`model` is {literal(model, 60)}. Give a name, or leave it out.")
    if repeat is not None and not (type(repeat) is int and 0 <= repeat < 2**63):
        raise UnknownForm(f"`repeat` is {literal(repeat, 60)}. Give a whole number from 0.")
    head = line, str(case_id), model and storable(model), repeat
    try:
        return Recorded(*head, read_recorded(data), None)
    except ProviderError as error:
        return Recorded(*head, None, str(error))
    except RecursionError:
        return Recorded(*head, None, "the response is nested too deeply to read")
