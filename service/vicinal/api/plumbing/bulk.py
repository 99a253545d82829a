"""Parsing a large JSON body a piece at a time.

pydantic holds the GIL while it parses, which for a whole body would stall every other request. So
each long list of rows, labels or ids is cut out, leaving a skeleton with its first item. Each piece
is validated in its place in that skeleton, and so by the same rules and with the same messages.
"""

import gc
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import reduce
from threading import Lock
from typing import Annotated, Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel

from vicinal import admission
from vicinal.errors import Invalid, TooLarge, Unreadable
from vicinal.knn.compiled import Longs, Out, kernel
from vicinal.knn.progress import Progress

Bytes = Annotated[NDArray[np.uint8], "uint8", 1]
Path = tuple[str, ...]
# Takes a document, and the list in it that lacks so many items at its start.
Validate = Callable[[bytes, Path, int], BaseModel]

# Fields that are lists of any length, and fields that hold such fields.
_LISTS = {"queries", "rows", "labels", "ids", "metadata", "delete", "relabel", "annotate"}
_LISTS |= {"nearest", "contributions", "votes"}
_HOLDERS = {"append", "trace"}
_PIECE_VALUES, _MAX_VALUES, _FEW_VALUES, _MAX_FIELDS = 30_000, 250_000, 100, 64
_BYTES_A_VALUE, _BYTES_A_CONTAINER = 48, 160
_SPACE = re.compile(rb"[ \t\r\n]*+")
_NAME = re.compile(rb'[ \t\r\n]*+("(?:[^"\\]++|\\.)*+")[ \t\r\n]*+:[ \t\r\n]*+')
_QUOTE, _BACKSLASH, _COMMA, _OPEN_OBJECT, _CLOSE_OBJECT = b'"\\,{}'
_NEVER = 2**30


@kernel
def _skip(text: Bytes, start: int, n_values: int, counts: Out[Longs]) -> int:
    """Pass whole items until `n_values` are behind. Returns the place of a comma or the closer."""
    at, depth, n_commas, n_containers = start, 0, 0, 0
    while at < len(text):
        byte = text[at]
        if byte == _QUOTE:
            at += 1
            while at < len(text) and text[at] != _QUOTE:
                at += 2 if text[at] == _BACKSLASH else 1
        elif byte == _COMMA:
            if depth == 0 and n_commas + n_containers >= n_values:
                break
            n_commas += 1
        elif byte | 32 == _OPEN_OBJECT:  # A bracket differs from its brace in that bit.
            depth, n_containers = depth + 1, n_containers + 1
        elif byte | 32 == _CLOSE_OBJECT:
            if depth == 0:
                break
            depth -= 1
        at += 1
    counts[0], counts[1] = n_commas + n_containers, n_containers
    return min(at, len(text))


class _List(NamedTuple):
    path: Path
    start: int  # just inside its brackets
    stop: int
    first: bytes


class Bulk:
    """Until it is freed, the collector makes no full pass, which would walk every row."""

    _lock, _n_alive, _thresholds = Lock(), 0, gc.get_threshold()

    def __init__(self, body: bytes, model: type[BaseModel]) -> None:
        self._body, self._fields = body, model.model_fields
        self._text, self._counts = np.frombuffer(body, np.uint8), np.zeros(2, np.int64)
        self._n_outside = 0  # values of the skeleton
        self._is_whole = True  # False once something that cannot be right has been left out
        self._pieces: list[list[Any]] = []
        self._count_alive(1)

    def _count_alive(self, more: int) -> None:
        with Bulk._lock:
            Bulk._n_alive += more
            young, middle, old = Bulk._thresholds
            gc.set_threshold(young, middle, _NEVER if Bulk._n_alive else old)

    def free(self) -> None:
        """Once the request is gone, the pieces are the last to hold its rows."""
        while self._pieces:
            self._pieces.pop()
        self._count_alive(-1)

    def parse(self, validate: Validate, progress: Progress) -> BaseModel:
        skeleton = self._skeleton()

        def document(filled: _List | None = None, piece: bytes = b"") -> bytes:
            parts = (
                piece if it is filled else it.first if isinstance(it, _List) else it
                for it in skeleton
            )
            return b"".join(parts)

        request = validate(document(), (), 0)
        if not self._is_whole:
            raise Invalid("The body does not have the fields that this route takes.")
        self._skip(0, len(self._body))
        n_values, n_containers = self._counts.tolist()
        n_bytes = len(self._body) + _BYTES_A_VALUE * n_values + _BYTES_A_CONTAINER * n_containers
        admission.need("parsed", n_bytes)
        for listed in (it for it in skeleton if isinstance(it, _List)):
            (items := _field(request, listed.path)).clear()
            for piece in self._cut(listed):
                progress(0)
                found = validate(document(listed, piece), listed.path, len(items))
                self._pieces.append(_field(found, listed.path))
                items += self._pieces[-1]
        return request

    def _skip(self, start: int, n_values: int = 0) -> int:
        return _skip(self._text, start, n_values, self._counts)

    def _past_space(self, start: int) -> int:
        return _SPACE.match(self._body, start).end()  # type: ignore[union-attr]

    def _skeleton(self) -> list[bytes | _List]:
        start, stop = self._past_space(0), self._skip(0)
        if stop < len(self._body):
            raise _malformed(stop)
        if self._body[start : start + 1] == b"{":
            return list(self._object(start, stop, ()))
        return [self._emptied(start) if self._counts[0] > _FEW_VALUES else self._body]

    def _object(self, start: int, stop: int, path: Path) -> Iterator[bytes | _List]:
        """Up to `stop`, so with any space or stray text that follows it."""
        body, at, names = self._body, start, set[str]()
        while body[at : at + 1] in (b"{", b",") and (found := _NAME.match(body, at + 1)):
            if (name := _decoded(found)) in names:
                raise Unreadable(f"The body gives the field {name[:60]!r} twice.")
            names.add(name)
            if len(names) > _MAX_FIELDS:
                self._is_whole = False
                yield b"}"
                return
            yield body[at : found.end()]
            yield from self._value(found.end(), at := self._skip(found.end()), (*path, name))
        if not re.fullmatch(rb"(\{\s*+)?\}\s*+", body[at:stop]):
            raise _malformed(at)
        yield body[at:stop]

    def _value(self, start: int, stop: int, path: Path) -> Iterator[bytes | _List]:
        n_values, opener = int(self._counts[0]), self._body[start : start + 1]
        is_long = n_values > _FEW_VALUES
        if is_long and path[0] in self._fields and path[-1] in _LISTS and opener == b"[":
            first = self._body[start + 1 : self._checked(self._skip(start + 1), _MAX_VALUES)]
            self._n_outside += int(self._counts[0])
            closer = self._skip(start + 1, len(self._body))
            yield from (opener, _List(path, start + 1, closer, first), self._body[closer:stop])
        elif is_long and len(path) == 1 and path[0] in _HOLDERS and opener == b"{":
            yield from self._object(start, stop, path)
        elif is_long and (path[0] not in self._fields or path[-1] in _LISTS | _HOLDERS):
            yield self._emptied(start)
        else:
            self._n_outside += n_values
            self._counts[0] = self._n_outside
            yield self._body[start : self._checked(stop, _MAX_VALUES)]

    def _emptied(self, start: int) -> bytes:
        self._is_whole = False
        return b"[]" if self._body[start : start + 1] == b"[" else b"{}"

    def _cut(self, listed: _List) -> Iterator[bytes]:
        at, size = listed.start - 1, max(_PIECE_VALUES, self._n_outside)
        while at < listed.stop:
            start, at = at + 1, self._checked(self._skip(at + 1, size), size + _MAX_VALUES)
            if self._past_space(start) == at:
                raise _malformed(at)
            yield self._body[start:at]

    def _checked(self, stop: int, most: int) -> int:
        if self._counts[0] > most:
            raise TooLarge(
                f"The body has more than {_MAX_VALUES:,} values in one row, or outside its lists "
                f"of rows, before byte {stop:,}."
            )
        return stop


def _field(request: BaseModel, path: Path) -> Any:
    return reduce(getattr, path, request)


def _decoded(name: re.Match[bytes]) -> str:
    with suppress(orjson.JSONDecodeError):
        return str(orjson.loads(name[1]))
    raise _malformed(name.start(1))


def _malformed(at: int) -> Unreadable:
    return Unreadable(f"The body is not JSON. It goes wrong near byte {at:,}.")
