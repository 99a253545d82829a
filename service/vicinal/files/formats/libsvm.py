"""The sparse text of LIBSVM and SVMlight: a label, then index:value for each value but 0."""

import re
from array import array
from typing import Any

import numpy as np
import polars as pl

from vicinal import scratch
from vicinal.errors import Fault
from vicinal.files import checks
from vicinal.files.faults import bad_line, show
from vicinal.files.formats.arrays import columns_of
from vicinal.files.formats.lines import numbered_lines, skipped_by_option
from vicinal.files.grid import Context, FileColumn, Grid, no_rows
from vicinal.schemas.base import Notice
from vicinal.terms import MAX_EXACT_INTEGER

_ENTRY = re.compile(
    r"([0-9]{1,18}):([-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?|(?i:nan|[-+]?inf))"
)
_RULE = "A libsvm line is a label and then index:value pairs, each index at most once."


def is_libsvm(head: bytes) -> bool:
    lines = [_tokens(line) for line in head.decode(errors="replace").splitlines()[:20]]
    # The last token may be cut off, and one broken line should be reported as such.
    rows = [tokens[1:50] for tokens in lines if len(tokens) > 1]
    n_fitting = sum(all(map(_ENTRY.fullmatch, tokens[:-1] or tokens)) for tokens in rows)
    in_cells = any(re.search("[,;]", tokens[0]) for tokens in lines if tokens)
    return 2 * n_fitting >= len(rows) > 0 and not in_cells


def read(data: bytes, context: Context) -> Grid:
    labels: list[str | None] = []
    lines, rows, indices, values = array("q"), array("q"), array("q"), array("d")
    for number, line in numbered_lines(data, context):
        if tokens := _tokens(line):
            labelled = ":" not in tokens[0]
            entries = _entries(number, tokens[labelled:])
            rows.extend([len(labels)] * len(entries))
            indices.extend(entries.keys())
            values.extend(entries.values())
            labels.append(tokens[0] if labelled else None)
            lines.append(number)
            context.check_size(len(labels), len(values) // len(labels))
    if not labels:
        raise no_rows()

    positions, width, notices = _positions(np.asarray(indices), context)
    checks.check_shape(len(labels), width, context.limits, context.queries)
    dense = scratch.zeros((len(labels), width))
    dense[np.asarray(rows), positions] = values
    columns, matrix = columns_of(dense, context) if width else ([], None)
    columns.insert(0, FileColumn(pl.Series(labels, dtype=pl.String)))
    about: dict[str, Any] = {"skipped": skipped_by_option(context), "notices": notices}
    return Grid(columns, False, np.asarray(lines), label=0, matrix=matrix, **about)


def _tokens(line: str) -> list[str]:
    return [token for token in line.partition("#")[0].split() if not token.startswith("qid:")]


def _entries(line: int, tokens: list[str]) -> dict[int, float]:
    entries: dict[int, float] = {}
    for token in tokens:
        found = _ENTRY.fullmatch(token)
        if not found or int(found[1]) in entries:
            raise bad_line(line, f"{show(token)} does not belong here", _RULE)
        value = entries[int(found[1])] = float(found[2])
        if abs(value) >= MAX_EXACT_INTEGER and re.fullmatch("[-+]?[0-9]{1,200}", found[2]):
            checks.check_numbers([(0, int(found[2]))], lambda _, detail: Fault(detail, line=line))
    return entries


def _positions(indices: np.ndarray, context: Context) -> tuple[np.ndarray, int, tuple[Notice, ...]]:
    """Each entry's 0-based column, and the number of columns."""
    given, uses_zero = context.options.first_index, bool((indices == 0).any())
    positions = indices - (0 if uses_zero or given == 0 else 1)
    width = int(positions.max(initial=-1)) + 1
    n_wanted = len(context.signature.columns) if context.signature else 0
    if width >= n_wanted or uses_zero or given is not None:
        return positions, max(width, n_wanted), ()
    message = "Indices are taken to start at 1. Pass first_index=0 if they start at 0."
    return positions, n_wanted, (Notice(code="first_index_guessed", message=message),)
