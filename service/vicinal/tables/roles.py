"""Which of a file's columns hold the labels, the ids and the features, and which are left out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from vicinal.errors import Invalid
from vicinal.schemas.base import Notice
from vicinal.schemas.reading import IgnoreReason, LabelReason
from vicinal.tables import naming
from vicinal.tables.categories import fold
from vicinal.tables.faults import bad_option, show, show_all
from vicinal.tables.grid import Context, Grid
from vicinal.tables.text import as_text, distinct, looks_typed
from vicinal.target import Target

_FRACTION = r"^\s*[-+]?\d*[.,]\d*[1-9]\d*([eE]-\d+)?\s*$"
_FEW_CLASSES = 30


@dataclass
class Roles:
    """Positions in a grid. Each step of `assign_roles` takes its columns out of `features`."""

    features: list[int]
    label: int | None = None
    label_reason: LabelReason = "option"
    id: int | None = None
    ignored: dict[int, IgnoreReason] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    def take(self, position: int) -> int:
        self.features.remove(position)
        return position

    def ignore(self, positions: Sequence[int], reason: IgnoreReason) -> None:
        self.ignored |= dict.fromkeys(positions, reason)
        self.features = [at for at in self.features if at not in self.ignored]

    def tell(self, grid: Grid, positions: Sequence[int], why: str) -> None:
        if positions:
            message = f"Left out, {why}: {show_all(map(grid.title, positions))}."
            self.notices.append(Notice(code="ignored_columns", message=message))


def assign_roles(grid: Grid, context: Context) -> Roles:
    """With a target, the features come in the order of its columns."""
    names = [cells.name for cells in grid.columns]
    roles = Roles(list(range(len(names))))
    _follow_options(roles, names, context)
    _follow_format(roles, grid)
    target = context.target
    by_name = _match_names(roles, names, target) if target and grid.header else {}
    if target:
        _follow_target(roles, names, target, set(by_name.values()))

    kept = {naming.resolve(column, names, "type") for column in context.types}
    kept |= {*by_name.values(), *(at for at, cells in enumerate(grid.columns) if cells.stored)}
    if grid.header:
        _drop_margins(roles, grid, kept)
        _find_ids(roles, grid, context, kept)
    if roles.label is None:
        _find_label(roles, grid, context, set(by_name.values()))
    if target:
        _fit_target(roles, grid, target, by_name)
    elif not grid.header:
        roles.ignore([at for at in roles.features if not _n_filled(grid, at)], "empty")
    if not roles.features:
        raise Invalid(
            "The file has no feature column besides its labels, ids and ignored columns. "
            "If its cells were not split, pass separator=."
        )
    return roles


def may_need_text(names: Sequence[str], filled: Sequence[int], context: Context) -> set[int]:
    """The columns whose spelling may matter, judged before the body of the file is parsed.

    Any other column that holds only numbers is sure to be a numeric feature, or ignored.
    """
    options, target = context.options, context.target
    chosen = [context.label, options.id, *options.ignore, *context.types, *naming.LABEL_NAMES]
    if target:
        if not target.all_numeric and (target.unnamed or not any(names)):
            return set(filled)
        chosen += [target.label_column, target.id_column]
        chosen += [column.name for column in target.columns if column.type != "numeric"]
    special = {at for name in chosen if name is not None for at in naming.matches(name, names)}
    if any(names):
        for at, name in enumerate(names):
            if naming.is_id_name(name) or naming.is_index_name(name, at):
                special.add(at)
            elif naming.is_unnamed(name):
                special.add(at - 1)
    is_named = any(fold(name) in naming.LABEL_NAMES and fold(name) != "y" for name in names)
    is_settled = is_named and not (options.id or options.ignore or context.types or target)
    if context.label is None and not context.queries and not is_settled:
        special.update([at for at in filled if at not in special][-1:])
    return special


def _follow_options(roles: Roles, names: list[str], context: Context) -> None:
    options = context.options
    roles.ignore([naming.resolve(name, names, "ignore") for name in options.ignore], "option")

    def take(reference: str | None, parameter: str) -> int | None:
        if reference is None:
            return None
        position = naming.resolve(reference, names, parameter)
        if position not in roles.features:
            raise bad_option(parameter, f"`{parameter}`: {show(reference)} has another role too.")
        return roles.take(position)

    roles.label = take(context.label, "label")
    roles.id = take(options.id, "id")


def _follow_format(roles: Roles, grid: Grid) -> None:
    if roles.label is None and grid.label is not None and grid.label in roles.features:
        roles.label, roles.label_reason = roles.take(grid.label), "format"
    if roles.id is None and grid.id is not None and grid.id in roles.features:
        roles.id = roles.take(grid.id)


def _match_names(roles: Roles, names: list[str], target: Target) -> dict[str, int]:
    """The position of each of the target's columns that the file names."""
    exact: dict[str, list[int]] = {}
    folded: dict[str, list[int]] = {}
    for at in roles.features:
        exact.setdefault(names[at], []).append(at)
    own = {column.name for column in target.columns}
    for at in roles.features:
        if names[at] not in own:
            folded.setdefault(fold(names[at]), []).append(at)
    found = {}
    for column in target.columns:
        positions = exact.get(column.name) or folded.pop(fold(column.name), [])
        if len(positions) > 1:
            raise Invalid(
                f"The columns at positions {show_all(positions)} are all named "
                f"{show(column.name)}. Pass ignore= with the positions that are not meant."
            )
        if positions:
            found[column.name] = positions[0]
    return {} if target.unnamed and len(found) < len(target.columns) else found


def _follow_target(roles: Roles, names: list[str], target: Target, matched: set[int]) -> None:
    def take(name: str | None) -> int | None:
        found = naming.find(name, names) if name else []
        free = [at for at in found if at in roles.features and at not in matched]
        return roles.take(free[0]) if free else None

    if roles.label is None:
        roles.label, roles.label_reason = take(target.label_column), "dataset"
    if roles.id is None:
        roles.id = take(target.id_column)


def _drop_margins(roles: Roles, grid: Grid, kept: set[int]) -> None:
    """Leave out empty unnamed columns, and the sparse notes that a spreadsheet has beyond them."""
    empty: list[int] = []
    notes: list[int] = []
    in_table = False
    for at, cells in enumerate(grid.columns):
        if naming.is_unnamed(cells.name) and not _n_filled(grid, at):
            empty.append(at)
        elif in_table and at - 1 in empty[-1:] + notes[-1:] and _n_filled(grid, at) < len(grid) / 2:
            notes.append(at)
        else:
            in_table = True
    free = set(roles.features) - kept
    notes = [at for at in notes if at in free]
    roles.ignore([at for at in empty if at in free], "empty")
    roles.ignore(notes, "notes")
    roles.tell(grid, notes, "as notes beside the table (type= keeps a column)")


def _find_ids(roles: Roles, grid: Grid, context: Context, kept: set[int]) -> None:
    free = {at: grid.columns[at].name for at in roles.features if at not in kept}
    named = [at for at, name in free.items() if naming.is_id_name(name)]
    indices = [
        at
        for at, name in free.items()
        if naming.is_index_name(name, at) and not _has_fractions(grid, at)
    ]
    candidates = sorted(named, key=lambda at: fold(free[at]) != "id") + indices
    if roles.id is None:
        usable = (at for at in candidates if _is_unique(grid, at, context))
        roles.id = next(map(roles.take, usable), None)
    others = [at for at in candidates if at != roles.id]
    roles.ignore(others, "id")
    why = "that repeat or have gaps" if roles.id is None else "besides the one in use"
    roles.tell(grid, others, f"as ids {why} (type= keeps a column)")


def _find_label(roles: Roles, grid: Grid, context: Context, matched: set[int]) -> None:
    free = {at: fold(grid.columns[at].name) for at in roles.features if at not in matched}
    target = context.target
    if target and len(roles.features) <= len(target.columns) and not matched:
        free = {}
    last = next((at for at in reversed(free) if free[at] or _n_filled(grid, at)), None)

    def is_label(at: int) -> bool:
        """Beside an x, a y is usually a coordinate."""
        if free[at] != "y" or target:
            return True
        return (at == last or "x" not in free.values()) and _looks_like_classes(grid, at, context)

    usual = (at for name in naming.LABEL_NAMES for at in free if free[at] == name and is_label(at))
    if (position := next(usual, None)) is not None:
        if last is not None and free[last] == f"{free[position]}_2" and not target:
            # An export names its labels so when a feature has taken their name.
            both = show_all([grid.title(position), grid.title(last)])
            raise bad_option("label", f"Either of {both} may hold the labels. Pass label=.")
        roles.label, roles.label_reason = roles.take(position), "name"
    elif context.queries:
        if (
            target
            and last is not None
            and not matched
            and _is_spare_text(roles, grid, target, last)
        ):
            roles.label = roles.take(last)
    elif target and matched and target.label_column:
        raise bad_option(
            "label",
            f"The file lacks the dataset's label column {show(target.label_column)}. "
            "Pass label= if its labels are in another.",
        )
    elif last is not None and (
        (target and (len(free) == 1 or not matched)) or _looks_like_classes(grid, last, context)
    ):
        roles.label, roles.label_reason = roles.take(last), "last_column"
    else:
        fitting = (grid.title(at) for at in free if _looks_like_classes(grid, at, context))
        raise bad_option(
            "label",
            "No column is named label, class, target or y, and the last one does not look like "
            "classes. Pass label= with a name or a position. "
            f"Columns that look like classes: {show_all(fitting) or 'none'}.",
        )


def _is_spare_text(roles: Roles, grid: Grid, target: Target, position: int) -> bool:
    """Whether the last column of a query file that is one too wide can only be its labels."""
    return (
        len(roles.features) == len(target.columns) + 1
        and target.columns[-1].type != "categorical"
        and not any(map(looks_typed, _sample(grid, position).str.strip_chars()))
    )


def _fit_target(roles: Roles, grid: Grid, target: Target, by_name: dict[str, int]) -> None:
    if grid.header and (by_name or not target.unnamed):
        if absent := [column.name for column in target.columns if column.name not in by_name]:
            raise Invalid(
                f"The file lacks the dataset's columns {show_all(absent)}. It has "
                f"{show_all(cells.name for cells in grid.columns)}. To match columns by "
                "position, pass header=false and skip_rows=1."
            )
        extra = sorted(set(roles.features) - set(by_name.values()))
        roles.ignore(extra, "not_in_dataset")
        roles.tell(grid, extra, "as the dataset has no such column")
        roles.features = list(by_name.values())
        return
    if (n_extra := len(roles.features) - len(target.columns)) > 0:
        roles.ignore([at for at in roles.features if not _n_filled(grid, at)][-n_extra:], "empty")
    check_width(len(roles.features), target)


def check_width(n_columns: int, target: Target) -> None:
    if n_columns != len(target.columns):
        advice = " Pass ignore= or id= with the position of any other column."
        raise Invalid(
            f"The dataset has {len(target.columns)} feature columns, but the file has {n_columns}."
            + advice * (n_columns > len(target.columns))
        )


def _n_filled(grid: Grid, position: int) -> int:
    series = grid.columns[position].series
    return (
        int((series.str.strip_chars() != "").sum()) if series.dtype == pl.String else series.count()
    )


def _sample(grid: Grid, position: int) -> pl.Series:
    return as_text(grid.columns[position].series.head(1000)).drop_nulls()


def _has_fractions(grid: Grid, position: int) -> bool:
    return _sample(grid, position).str.contains(_FRACTION).any()


def _is_unique(grid: Grid, position: int, context: Context) -> bool:
    texts = distinct(grid.columns[position], context.options).texts
    return len(set(texts) - {None}) == len(grid)


def _looks_like_classes(grid: Grid, position: int, context: Context) -> bool:
    if _has_fractions(grid, position):
        return False
    classes = set(filter(None, distinct(grid.columns[position], context.options).texts))
    n_rows = len(grid)
    if all(map(looks_typed, classes)):
        most = max(2.0, min(n_rows / 2, max(_FEW_CLASSES, math.sqrt(n_rows))))
    else:
        most = max(3.0, n_rows / 2, min(n_rows - 1, _FEW_CLASSES))
    return 0 < len(classes) <= most
