"""Logs as one JSON object a line, on standard error. They never hold keys or row values."""

import logging
import traceback
from contextvars import ContextVar

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": round(record.created, 3),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            # An exception's message may quote a user's data, so give only its type and place.
            entry["error"] = record.exc_info[0].__qualname__
            entry["stack"] = traceback.format_tb(record.exc_info[2])
        return orjson.dumps(entry, default=str).decode()


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("vicinal").setLevel(level)
    logging.getLogger("dbos").handlers = [handler]
