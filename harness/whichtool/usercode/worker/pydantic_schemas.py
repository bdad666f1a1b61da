"""The JSON Schema of parameters or of a model, as pydantic 2 writes it."""

import math
from typing import Annotated, Any

from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import GenerateJsonSchema

from . import JsonObject


class _SchemaGenerator(GenerateJsonSchema):
    """Keeps keys in their written order, and omits generated titles and non-JSON defaults."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def default_schema(self, schema: Any) -> Any:
        generated = super().default_schema(schema)
        if isinstance(generated.get("default"), float) and not math.isfinite(generated["default"]):
            del generated["default"]
        return generated

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Any, parent_key: str | None = None) -> Any:
        return value


def model_schema(model: type[BaseModel]) -> JsonObject:
    return model.model_json_schema(schema_generator=_SchemaGenerator)


def parameters_schema(parameters: dict[str, tuple[Any, Any]]) -> JsonObject:
    """`parameters` has the hint and the default of each, which is `...` if it is required."""
    # Use an alias, because pydantic refuses field names such as `_id` or `model_config`.
    fields: dict[str, Any] = {
        f"field_{index}": (Annotated[hint, Field(alias=name)], default)
        for index, (name, (hint, default)) in enumerate(parameters.items())
    }
    return model_schema(create_model("Parameters", **fields))
