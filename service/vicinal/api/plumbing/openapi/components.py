"""The JSON schemas of bodies and answers, as pydantic writes them."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from vicinal.api.plumbing.operation import Operation
from vicinal.schemas.problem import Problem

Json = dict[str, Any]

FILE = {"type": "string", "format": "binary"}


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
    def __init__(self, operations: Sequence[Operation]) -> None:
        models = dict.fromkeys(_models(operations))
        self._references, written = models_json_schema(
            [(model, "validation") for model in models],
            ref_template="#/components/schemas/{model}",
            schema_generator=SchemaWriter,
        )
        self.schemas = {name: schema | {"title": name} for name, schema in written["$defs"].items()}

    def reference(self, model: type[BaseModel]) -> Json:
        return self._references[model, "validation"]


def _models(operations: Sequence[Operation]) -> Iterator[type[BaseModel]]:
    yield Problem
    for operation in operations:
        for model in (operation.takes.get("body"), operation.answer):
            if isinstance(model, type) and issubclass(model, BaseModel):
                yield model
