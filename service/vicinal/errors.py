"""Every way in which a request can fail. The server raises these, and so does the client."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import ClassVar

MAX_FAULTS = 20


@dataclass(frozen=True)
class Fault:
    """One place where the input is wrong: a JSON pointer, a parameter, or a cell of a file."""

    detail: str
    pointer: str | None = None
    parameter: str | None = None
    line: int | None = None
    column: str | None = None


class VicinalError(Exception):
    """A failure that the caller is told about. `detail` gives the rule and what broke it."""

    status: ClassVar[int] = 500
    code: ClassVar[str] = "internal"
    title: ClassVar[str] = "Internal error"

    def __init__(
        self, detail: str, faults: Iterable[Fault] = (), retry_after: int | None = None
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.faults = list(islice(faults, MAX_FAULTS))
        self.retry_after = retry_after


class Unreadable(VicinalError):
    status, code, title = 400, "unreadable", "The request cannot be read"


class Unauthenticated(VicinalError):
    status, code, title = 401, "unauthenticated", "A valid API key is needed"


class Forbidden(VicinalError):
    status, code, title = 403, "forbidden", "This key may not do that"


class NotFound(VicinalError):
    status, code, title = 404, "not-found", "Not found"


class MethodNotAllowed(VicinalError):
    status, code, title = 405, "method-not-allowed", "Method not allowed"


class Conflict(VicinalError):
    status, code, title = 409, "conflict", "The request conflicts with what is stored"


class Stale(VicinalError):
    status, code, title = 412, "stale", "The dataset has changed"


class TooLarge(VicinalError):
    status, code, title = 413, "too-large", "Past a size limit"


class Invalid(VicinalError):
    status, code, title = 422, "invalid", "The request is invalid"


class Throttled(VicinalError):
    status, code, title = 429, "throttled", "Past a quota"


class Corrupted(VicinalError):
    status, code, title = 500, "corrupted", "Stored data is damaged"


class Unavailable(VicinalError):
    status, code, title = 503, "unavailable", "Try again later"


class StorageFull(VicinalError):
    status, code, title = 507, "storage-full", "The database has no room left"


_KINDS: list[type[VicinalError]] = [VicinalError, *VicinalError.__subclasses__()]
ERRORS = {kind.code: kind for kind in _KINDS}


def pointer_step(key: str) -> str:
    """A key as a step of a JSON pointer (RFC 6901)."""
    return key.replace("~", "~0").replace("/", "~1").encode(errors="replace").decode()


@contextmanager
def repointed(old: str, new: str) -> Iterator[None]:
    """Move faults at or under `old` to `new`, for a request that holds the same input elsewhere."""

    def moved(fault: Fault) -> Fault:
        if fault.pointer and f"{fault.pointer}/".startswith(f"{old}/"):
            return replace(fault, pointer=new + fault.pointer.removeprefix(old))
        return fault

    try:
        yield
    except Invalid as error:
        faults = [moved(fault) for fault in error.faults]
        # A detail may open with the pointer of its first fault.
        if faults[:1] != error.faults[:1] and error.detail.startswith(old):
            raise Invalid(new + error.detail.removeprefix(old), faults) from None
        raise Invalid(error.detail, faults) from None
