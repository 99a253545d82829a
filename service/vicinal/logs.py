"""Logs as one JSON object a line, on standard error. They never hold keys or row values."""

import asyncio
import logging
import sys
import time
import traceback
from contextlib import suppress
from contextvars import ContextVar
from itertools import batched

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_requests = logging.getLogger("vicinal.requests")
_unwritten: list[str] = []
_LINES_A_WRITE = 6


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = dict(getattr(record, "fields", {}))
        if record.exc_info and record.exc_info[0]:
            # An exception's message may quote a user's data, so give only its type and place.
            fields["error"] = record.exc_info[0].__qualname__
            fields["stack"] = traceback.format_tb(record.exc_info[2])
        return _line(record.levelname, record.name, record.getMessage(), fields)


def _line(level: str, logger: str, message: str, fields: dict[str, object]) -> str:
    entry = {"time": round(time.time(), 3), "level": level, "logger": logger, "message": message}
    return orjson.dumps({**entry, "request_id": request_id.get(), **fields}, default=str).decode()


def answered(**fields: object) -> None:
    """The line of every request. Going through `logging` would cost a tenth of a small one.

    The lines of one turn of the event loop are written together.
    """
    if _requests.isEnabledFor(logging.INFO):
        if not _unwritten:
            asyncio.get_running_loop().call_soon(_write_answered)
        _unwritten.append(_line("INFO", _requests.name, "Answered.", fields) + "\n")


def _write_answered() -> None:
    # A pipe keeps several processes' writes apart only up to 4 KiB.
    runs = list(batched(_unwritten, _LINES_A_WRITE))
    _unwritten.clear()
    with suppress(OSError):
        for run in runs:
            sys.stderr.write("".join(run))


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("vicinal").setLevel(level)
    logging.getLogger("dbos").handlers = [handler]
