"""What the calls on every kind of resource share."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

from vicinal.client.connection import Connection

VersionName = int | str | None
"""A version's number or tag. None is the latest."""

Filter = Mapping[str, Any] | Sequence[str] | None
"""Conditions on rows: `{"year": {"gte": 2020}}`, or `["year>=2020"]`."""

_FIRST_PAGE, PAGE = 100, 1000
PAGE_OF_ROWS = 10_000


class Calls:
    connection: Connection

    def _items(self, path: str, limit: int = PAGE, **query: Any) -> Iterator[Any]:
        """The items of a list, through all its pages. Rows all come from one version.

        The first page is short, for whoever wants only a look.
        """
        for size in chain([min(limit, _FIRST_PAGE)], repeat(limit)):
            page = self.connection.call("GET", path, {**query, "limit": size})
            yield from page["items"]
            if page["next_cursor"] is None:
                return
            query["cursor"] = page["next_cursor"]
            if "version" in page:
                query["version"] = page["version"]
