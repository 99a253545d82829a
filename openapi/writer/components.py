"""The JSON schemas of bodies and answers, as pydantic writes them."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from vicinal.api.plumbing.route import route
from vicinal.api.routes import ROUTES
from vicinal.schemas.problem import Problem

Json = dict[str, Any]

FILE = {"type": "string", "format": "binary"}


def path_parameters(operation: route) -> list[str]:
    return re.findall(r"{(\w+)}", operation.path)


class SchemaWriter(GenerateJsonSchema):
    def generate_inner(self, schema: Any) -> Json:
        """pydantic leaves its own name on a bound that follows a validator, as a `Whole`'s do."""
        written = super().generate_inner(schema)
        for name, keyword in self.ValidationsMapping.numeric.items():
            if name in written:
                written[keyword] = written.pop(name)
        return written

    def field_title_should_be_set(self, schema: Any) -> bool:
        """SDK generators turn a field's title into a type's name, and those names collide."""
        return False

    def normalize_name(self, name: str) -> str:
        """`Page[Row]` becomes `RowPage`."""
        outer, _, inner = name.rstrip("]").partition("[")
        return super().normalize_name(inner + outer)


class Components:
    def __init__(self) -> None:
        models = dict.fromkeys(_models())
        self._references, written = models_json_schema(
            [(model, "validation") for model in models],
            ref_template="#/components/schemas/{model}",
            schema_generator=SchemaWriter,
        )
        self.schemas = {name: schema | {"title": name} for name, schema in written["$defs"].items()}

    def reference(self, model: type[BaseModel]) -> Json:
        return self._references[model, "validation"]


def _models() -> Iterator[type[BaseModel]]:
    yield Problem
    for operation in ROUTES:
        for model in (operation.takes.get("body"), operation.answer):
            if isinstance(model, type) and issubclass(model, BaseModel):
                yield model
