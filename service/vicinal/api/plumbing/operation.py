"""Declaring a route."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel

from vicinal.errors import VicinalError
from vicinal.schemas.base import NAME_PATTERN
from vicinal.schemas.datasets import TAG_PATTERN

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
Header = Literal["If-Match", "If-None-Match", "Idempotency-Key"]
Handler = Callable[..., Any]

# An operation with these checks them itself, in the transaction that they guard.
CONDITIONAL: tuple[Header, ...] = ("If-Match", "If-None-Match")

_ID = "[0-9a-f]{32}"
# The pattern, meaning and example of each parameter that a path may have.
PATH_PARAMETERS = {
    "name": (f"({NAME_PATTERN}:)?{NAME_PATTERN}", "Your dataset, or `owner:name`.", "six"),
    "account": (NAME_PATTERN, "An account's name.", "research"),
    "tag": (TAG_PATTERN, "A name for a version. It starts with a letter.", "production"),
    "number": ("[1-9][0-9]{0,8}", "A version's number.", "1"),
    "job_id": (_ID, "A job's id.", "3f9c0d1e5a7b4c2d8e6f0a1b2c3d4e5f"),
    "key_id": (_ID, "A key's id.", "8e6f0a1b2c3d4e5f3f9c0d1e5a7b4c2d"),
}


@dataclass(frozen=True)
class Operation:
    """The handler's name is the operation's id, and its docstring is the summary and description.

    It takes `call`, and any of: `access` to the dataset that the path names, `query` and `body`
    as models (or `body` as bytes), and other path parameters. Unless it is async, it runs on a
    thread.
    """

    method: Method
    path: str
    handler: Handler
    answer: type[BaseModel] | tuple[str, ...] | None  # a model, or the media types of a file
    status: int = 200
    errors: tuple[type[VicinalError], ...] = ()  # beside those that any request can meet
    headers: tuple[Header, ...] = ()
    public: bool = False

    @property
    def id(self) -> str:
        return self.handler.__name__

    @cached_property
    def takes(self) -> dict[str, Any]:
        parameters = inspect.signature(self.handler).parameters
        return {name: parameter.annotation for name, parameter in parameters.items()}

    @cached_property
    def path_parameters(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)


def route(
    method: Method, path: str, answer: type[BaseModel] | tuple[str, ...] | None, **options: Any
) -> Callable[[Handler], Operation]:
    return lambda handler: Operation(method, path, handler, answer, **options)
