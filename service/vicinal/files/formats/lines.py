"""The lines of a text file."""

import io
from collections.abc import Iterator

from vicinal.files.grid import Context, Skipped


def numbered_lines(data: bytes, context: Context) -> Iterator[tuple[int, str]]:
    """The lines below `skip_rows`, counted from 1. Any kind of line end reads as a newline."""
    n_skipped = context.options.skip_rows or 0
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(data), "utf-8"), 1):
        if number % 65_536 == 0:
            # Blank lines and comments may be as many again as the rows, but not endless.
            context.check_size(number // 2 - 65_536, 0)
        if number > n_skipped:
            yield number, line


def skipped_by_option(context: Context) -> Skipped:
    n_skipped = context.options.skip_rows
    return (("option", range(1, n_skipped + 1)),) if n_skipped else ()
