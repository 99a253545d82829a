"""Where a version's rows came from."""

from typing import Any

from vicinal.schemas.base import Answer


class Derivation(Answer):
    """The job that made a dataset out of another."""

    dataset: str
    version: int
    fingerprint: str
    kind: str
    parameters: dict[str, Any]
