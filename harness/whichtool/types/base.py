"""The base classes of our pydantic models."""

from typing import Any

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]
"""A JSON object: a schema, a message, a call's arguments."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


class UserInput(Frozen):
    """A model that users fill in. Field docstrings become the help of flags and editor schemas.

    pydantic parses the class's source at import to find them. That is slow, so internal models
    use `Frozen` instead.
    """

    model_config = ConfigDict(use_attribute_docstrings=True)
