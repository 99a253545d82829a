"""An answer that is plain values and arrays, as JSON."""

from typing import Any

import orjson
from pydantic import BaseModel


def to_json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY, default=_plain)


def _plain(value: Any) -> Any:
    """What orjson leaves over: models, and arrays that are not contiguous."""
    return value.model_dump(mode="json") if isinstance(value, BaseModel) else value.tolist()
