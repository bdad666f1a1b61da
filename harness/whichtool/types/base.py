"""The base of every model."""

from typing import Any

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]
"""A JSON object: a schema, a message, a call's arguments."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


class Written(Frozen):
    """What users write. Its fields' docstrings become the help of flags and of editor schemas.

    Reading them parses the class's source at import, so other models go without.
    """

    model_config = ConfigDict(use_attribute_docstrings=True)
