"""What a table says of its own columns: Orange's headers, and which column is the output."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from vicinal.files import naming
from vicinal.files.faults import bad_option, show_all
from vicinal.files.grid import Context, FileColumn, Grid, Role
from vicinal.files.text import MISSING_WORDS
from vicinal.terms import ColumnType

_STRING = ("string", "s", "text")
_TYPES: dict[str, ColumnType] = {
    **dict.fromkeys(["continuous", "c", "numeric", "n"], "numeric"),
    **dict.fromkeys(["discrete", "d", "categorical", *_STRING], "categorical"),
    **dict.fromkeys(["time", "t"], "date"),
}
_FLAGS = ("class", "ignore", "meta", "weight")
_FLAG = re.compile(r"class|ignore|meta|weight|[cimw]|.+=.*")
# "C# skills" and "D#4" are names as they stand.
_PREFIX = re.compile(r"(?=[^#])([cimw]?)([CDNST]?)([cimw]?)#([^\s\d].*)")
_ORANGE_MISSING = ["?", "~", "."]


@dataclass(frozen=True)
class Declaration:
    """A column's type, which may be a list of its values, and the first letters of its flags."""

    type: str = ""
    flags: str = ""

    @property
    def is_plain_number(self) -> bool:
        return not self.flags and (not self.type or _TYPES.get(self.type) == "numeric")

    @property
    def role(self) -> Role | None:
        if "i" in self.flags:
            return "ignore"
        if "m" in self.flags or (self.type in _STRING and "c" not in self.flags):
            return "meta"
        return "weight" if "w" in self.flags else None


def from_rows(
    types: list[str], flags: list[str], body: Sequence[list[str]]
) -> list[Declaration] | None:
    """Orange's second and third rows, or None if these two may be rows of data."""
    types, flags = [each.strip() for each in types], [each.strip() for each in flags]
    width = max(len(types), len(flags))
    types, flags = (row + [""] * (width - len(row)) for row in (types, flags))
    words = [_words(cell) for cell in flags]
    if not all(kind in _TYPES or len(_words(kind)) != 1 for kind in types):
        return None
    if not all(_FLAG.fullmatch(word) for cell in words for word in cell):
        return None

    def is_no_value(at: int) -> bool:
        below = {row[at].strip() for row in body if at < len(row)}
        if types[at] in _TYPES:
            return types[at] not in below
        return not types[at] or below <= {*_words(types[at]), *MISSING_WORDS, *_ORANGE_MISSING}

    has_full_flag = any(word in _FLAGS for cell in words for word in cell)
    is_spelled_out = has_full_flag and (any(types) or not all(flags))
    # Single letters are also the categories of many a table.
    is_typed = not all(flags) and any(kind in _TYPES for kind in types)
    if not (is_spelled_out or (is_typed and all(map(is_no_value, range(width))))):
        return None
    return [
        Declaration(kind, "".join(word[0] for word in cell if "=" not in word))
        for kind, cell in zip(types, words, strict=True)
    ]


def from_names(names: list[str]) -> tuple[list[str], list[Declaration]] | None:
    """Orange's one-row form, as in `C#width` or `cD#kind`: the bare names, and what they said."""
    found = [_PREFIX.fullmatch(name) for name in names]
    if not any(found):
        return None
    return (
        [each[4].strip() if each else name for each, name in zip(found, names, strict=True)],
        [
            Declaration(each[2].lower(), each[1] + each[3]) if each else Declaration()
            for each in found
        ],
    )


def declare(grid: Grid, declarations: Sequence[Declaration], context: Context) -> Grid:
    if not declarations:
        return grid
    columns = [
        *map(_declared, grid.columns, declarations, strict=False),
        *grid.columns[len(declarations) :],
    ]
    outputs = [at for at, each in enumerate(declarations) if "c" in each.flags and not each.role]
    return with_outputs(replace(grid, columns=columns), outputs, context)


def with_outputs(grid: Grid, outputs: list[int], context: Context) -> Grid:
    """The grid with the label that the file declares, unless an option or the dataset has one."""
    names = [cells.name for cells in grid.columns]
    ignored = {at for name in context.options.ignore for at in naming.matches(name, names)}
    outputs = [at for at in outputs if at < len(names) and at not in ignored]
    outputs = [at for at in outputs if not context.is_feature(names[at])]
    target_label = context.signature.label_column if context.signature else None
    is_settled = context.label is not None or (target_label and naming.find(target_label, names))
    if len(outputs) == 1 and not is_settled:
        return replace(grid, label=outputs[0])
    if outputs and not (is_settled or context.queries):
        raise bad_option(
            "label",
            f"The file declares several outputs: {show_all(map(grid.title, outputs))}. "
            "Pass label= with the one to predict.",
        )
    columns = [
        replace(cells, role="meta") if at in outputs else cells
        for at, cells in enumerate(grid.columns)
    ]
    return replace(grid, columns=columns)


def _declared(cells: FileColumn, declaration: Declaration) -> FileColumn:
    series, values = cells.series, _words(declaration.type)
    kind = "categorical" if len(values) > 1 else _TYPES.get(declaration.type)
    if series.dtype == pl.String:
        marks = [mark for mark in _ORANGE_MISSING if mark not in values]
        series = series.set(series.str.strip_chars().is_in(marks).fill_null(False), None)
    return replace(cells, series=series, declared=kind, role=declaration.role)


def _words(text: str) -> list[str]:
    return [word.replace("\\ ", " ") for word in re.split(r"(?<!\\) ", text) if word]
