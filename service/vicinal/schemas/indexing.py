"""The index that approximate search uses."""

from pydantic import ConfigDict

from vicinal.schemas.base import Answer, Request


class IndexRequest(Request):
    """An index has no settings. It measures itself."""

    model_config = ConfigDict(json_schema_extra={"examples": [{}]})


class RecallPoint(Answer):
    """Measured for 10 neighbors, on rows that had no part in placing the cells."""

    asked: float
    """The `recall` of a request."""
    exact: bool
    """Whether such a request is searched exactly, since the index would not be faster."""
    recall: float
    """The mean share of the true neighbors that was found."""
    label_agreement: float
    """How often their vote gave the label that an exact search gives."""
    speedup: float
    """Over an exact search of the same batch, on the worker that built the index."""


class IndexResult(Answer):
    version: int
    """The one that it was built on."""
    n_rows: int
    n_cells: int
    max_k: int
    """More neighbors than this are searched exactly."""
    curve: list[RecallPoint]
