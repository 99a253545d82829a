"""Columns that say which row it is or remark on it, and measure nothing.

This is the one place that decides that a column is no feature for what it holds. A serial number
would outweigh the measurements, and on sorted rows it gives the label away.
"""

from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.dataset.signature import is_vector_head
from vicinal.files import looks, naming, numbers
from vicinal.files.grid import Context, FileColumn, Grid
from vicinal.files.places import Roles
from vicinal.files.text import LOOKS_TYPED, as_text, missing_words
from vicinal.terms import MAX_EXACT_INTEGER

Aside = Literal["serial_number", "name", "free_text", "declared", "weight"]
Numbers = NDArray[np.float64]

_WHY: dict[Aside, str] = {
    "serial_number": "as serial numbers",
    "name": "as names, which differ in nearly every row",
    "free_text": "as free text",
    "declared": "as the file says that they are no features",
    "weight": "as row weights, which are not used",
}
_REMEDY = "(type= keeps a column as a feature)"
_MOSTLY = 0.8
# How many rows it takes to tell: with a name that suggests it, with no name, and with any other.
_MIN_ROWS_IF_HINTED, _MIN_ROWS_IF_UNNAMED, _MIN_ROWS = 3, 10, 20
_MIN_WORDS_OF_SENTENCE = 5
_MIN_LONG_SERIAL = 100_000
_DWARFS = 1000
_MIN_KAPPA = 0.2


def set_aside(roles: Roles, grid: Grid, context: Context, kept: set[int]) -> None:
    """Make metadata of such columns. The first that can be the id becomes it."""
    unwanted = (at for at in roles.features if at not in kept and grid.columns[at].role == "ignore")
    leave_out(roles, grid, dict.fromkeys(unwanted, "declared"))
    if vectors := _vectors(roles, grid, context):
        if looks.is_table(grid):
            others = [at for at in roles.features if at not in kept and at not in vectors]
            roles.keep(others, "beside_vector")
        return
    labels = None if roles.label is None else grid.columns[roles.label]
    judged = (at for at in roles.features if at not in kept)
    found = {at: aside for at in judged if (aside := aside_of(grid, at, context, labels))}
    if len(found) == len(roles.features):
        # With nothing else to measure, numbers that only happen to count are meant.
        found = {
            at: aside
            for at, aside in found.items()
            if aside != "serial_number" or naming.is_serial_name(grid.columns[at].name)
        }
    if roles.id is None:
        names = (at for at, aside in found.items() if aside in ("serial_number", "name"))
        roles.id = next((at for at in names if looks.is_unique(grid.columns[at], context)), None)
        if roles.id is not None:
            why = _WHY[found.pop(roles.take(roles.id))]
            roles.tell(grid, [roles.id], f"{why}, and used as the ids {_REMEDY}")
    for aside, why in _WHY.items():
        positions = [at for at in found if found[at] == aside]
        roles.keep_and_tell(grid, positions, aside, f"{why} {_REMEDY}")


def _vectors(roles: Roles, grid: Grid, context: Context) -> set[int]:
    types = context.types_at([cells.name for cells in grid.columns])

    def is_vector(at: int) -> bool:
        if at in types:
            return types[at] == "vector"
        if at in roles.inherited:
            return is_vector_head(roles.inherited[at])
        return looks.is_vector(grid.columns[at])

    return set(filter(is_vector, roles.features))


def leave_out(roles: Roles, grid: Grid, found: dict[int, Aside]) -> None:
    for aside, why in _WHY.items():
        if positions := [at for at in found if found[at] == aside]:
            roles.ignore(positions, aside)
            roles.tell(grid, positions, f"{why} {_REMEDY}")


def declared_aside(cells: FileColumn) -> Aside | None:
    return None if cells.role is None else "weight" if cells.role == "weight" else "declared"


def aside_of(
    grid: Grid, position: int, context: Context, labels: FileColumn | None
) -> Aside | None:
    cells = grid.columns[position]
    if cells.role or looks.is_settled(cells) or not looks.is_table(grid):
        return declared_aside(cells)
    if cells.declared in ("date", "boolean") or looks.holds_vectors(cells):
        return None
    if _is_serial(grid, position, labels):
        return "serial_number"
    return _text_aside(cells, context) if cells.series.dtype == pl.String else None


def _text_aside(cells: FileColumn, context: Context) -> Aside | None:
    if (cells.series.str.len_chars() > context.limits.max_text_length).any():
        return "free_text"
    missing = list(missing_words(context.options))
    head = looks.sample(cells)
    head = head.filter(~head.is_in(missing))
    # Numbers and dates differ in every row too, with or without their units.
    is_value = head.str.contains(LOOKS_TYPED) | head.str.contains(numbers.QUANTITY)
    is_hinted = naming.is_serial_name(cells.name) or naming.is_text_name(cells.name)
    if is_value.sum() >= (_MOSTLY if is_hinted else 0.5) * len(head):
        return None
    if naming.is_remark_name(cells.name):
        return "free_text"
    is_prose = 2 * (head.str.count_matches(r"\S+") >= _MIN_WORDS_OF_SENTENCE).sum() > len(head)
    share = 0.5 if is_hinted or is_prose else _MOSTLY
    if head.n_unique() < share * len(head):
        return None
    text = cells.series.str.strip_chars().drop_nulls()
    text = text.filter(~text.is_in(missing))
    n_different = text.n_unique()
    is_enough = n_different >= _MIN_ROWS * _MOSTLY or (
        is_hinted and n_different >= max(_MIN_ROWS_IF_HINTED, _MOSTLY * len(text))
    )
    if not is_enough or n_different < share * len(text):
        return None
    return "free_text" if is_prose else "name"


def _is_serial(grid: Grid, position: int, labels: FileColumn | None) -> bool:
    name, series = grid.columns[position].name, grid.columns[position].series
    is_hinted = naming.is_serial_name(name)
    if not is_hinted and naming.is_measure_name(name):
        return False
    fewest = _MIN_ROWS_IF_HINTED if is_hinted else _MIN_ROWS if name else _MIN_ROWS_IF_UNNAMED
    head = _whole_numbers(series.head(_MIN_ROWS))
    if len(series) < fewest or head is None or 2 * len(np.unique(head)) < len(head):
        return False
    is_leading = position == 0 and not name
    if not (is_hinted or position == 0 or _counts(head)):
        return False
    if (values := _whole_numbers(series)) is None:
        return False
    present = values[~np.isnan(values)]
    if len(present) < max(fewest, _MOSTLY * len(values)):
        return False
    if is_hinted and _counts(present):
        return True  # It may start again in each group of rows.
    n_different = pl.Series(present).n_unique()
    if n_different < _MOSTLY * len(present):
        return False
    if _counts(present):
        return position == 0 or present[0] <= 1
    is_shuffled_count = len(present) >= _MIN_ROWS and np.ptp(present) + 1 == len(present)
    if (is_shuffled_count and n_different == len(present)) or naming.says_serial(name):
        return True
    if len(present) < _MIN_ROWS_IF_UNNAMED or not (
        is_hinted or (is_leading and _dwarfs_the_rest(grid, present))
    ):
        return False
    # Numbers are issued in order, and a table that is sorted by a measurement never steps back.
    is_issued = _MOSTLY <= np.mean(np.diff(present) >= 0) < 1
    return bool(is_issued) or labels is None or not _tells_classes(values, labels)


def _whole_numbers(series: pl.Series) -> Numbers | None:
    """NaN where a cell is no number. None unless most are numbers, all of them whole."""
    text = series.str.strip_chars() if series.dtype == pl.String else series
    values = text.cast(pl.Float64, strict=False).to_numpy()
    present = values[np.isfinite(values)]
    is_whole = 2 * len(present) > len(values) and (present == np.abs(np.floor(present))).all()
    return np.where(values < MAX_EXACT_INTEGER**2.0, values, np.nan) if is_whole else None


def _counts(values: Numbers) -> bool:
    return len(values) > 1 and bool(np.mean(np.diff(values) == 1) >= _MOSTLY)


def _dwarfs_the_rest(grid: Grid, values: Numbers) -> bool:
    """Whether these are long numbers, and unlike prices not round, beside only small ones."""
    typical = float(np.median(values))
    if typical < _MIN_LONG_SERIAL or np.mean(values % 10 == 0) > 0.5:
        return False
    others = (looks.sample(cells).cast(pl.Float64, strict=False) for cells in grid.columns[1:])
    return not any((other.fill_nan(None).abs() * _DWARFS > typical).any() for other in others)


def _tells_classes(values: Numbers, labels: FileColumn) -> bool:
    """Whether rows with neighboring values share their label more often than by chance."""
    _, rows = np.unique(values, return_index=True)
    codes = as_text(labels.series).fill_null("").rank("dense").to_numpy()[rows]
    chance = float(np.sum((np.bincount(codes) / len(codes)) ** 2))
    return bool(np.mean(codes[1:] == codes[:-1]) - chance > _MIN_KAPPA * (1 - chance))
