"""If-Match and If-None-Match, as RFC 9110 has them in section 13."""

import re
import zlib
from dataclasses import dataclass

from vicinal.errors import Stale
from vicinal.store.versions import Record


def etag(version: int, fingerprint: str, about: str | None = None) -> str:
    """`about` is a dataset's description. It matters to a cache, and not to a write."""
    note = f"~{zlib.crc32(about.encode()):x}" if about else ""
    return f'"{version}-{fingerprint[:16]}{note}"'


@dataclass(frozen=True)
class Preconditions:
    """The headers' lists. A version goes by its ETag, its number or its fingerprint."""

    if_match: str | None = None
    if_none_match: str | None = None

    def __bool__(self) -> bool:
        return self.if_match is not None or self.if_none_match is not None

    def check(self, subject: str, state: Record | bool | None) -> None:
        """Refuse unless both hold. `state` is the subject's version, or else whether it exists."""
        self.check_match(subject, state)
        if self.is_unmodified(state):
            raise Stale(f"If-None-Match is {self.if_none_match}, but {subject} {_told(state)}.")

    def check_match(self, subject: str, state: Record | bool | None) -> None:
        if self.if_match is not None and not _names(self.if_match, state):
            raise Stale(f"If-Match is {self.if_match}, but {subject} {_told(state)}.")

    def is_unmodified(self, state: Record | bool | None) -> bool:
        """Only If-None-Match takes weak ETags."""
        tags = self.if_none_match
        return tags is not None and _names(tags.replace('W/"', '"'), state)

    def is_cached(self, record: Record, current: str) -> bool:
        """An ETag must be the current one, description and all."""
        tags = self.if_none_match or ""
        return self.is_unmodified(record) and (
            current.strip('"') in re.split('[", ]', tags) or "-" not in tags
        )


def _names(tags: str, state: Record | bool | None) -> bool:
    if not state:
        return False
    listed = {tag.strip() for tag in tags.split(",")}
    if "*" in listed or state is True:
        return "*" in listed
    fingerprint = state.description.fingerprint
    names = {etag(state.number, fingerprint).strip('"'), str(state.number), fingerprint}
    return not names.isdisjoint(tag.strip('"').partition("~")[0] for tag in listed)


def _told(state: Record | bool | None) -> str:
    if isinstance(state, Record):
        return f"is at version {state.number}"
    return "exists, and has no ETag" if state else "does not exist"
