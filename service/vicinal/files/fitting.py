"""Matching a file's columns with those of the dataset that it queries, extends or replaces."""

from collections.abc import Sequence

import polars as pl

from vicinal.dataset.signature import Signature
from vicinal.dataset.table import Column
from vicinal.errors import Invalid
from vicinal.files import asides, looks, naming
from vicinal.files.categories import Vocabulary, fold
from vicinal.files.faults import show, show_all
from vicinal.files.grid import Context, Grid
from vicinal.files.label_choice import is_spare_text
from vicinal.files.places import Roles
from vicinal.schemas.reading import FileLayout

_MIN_DIGITS_OF_SERIAL = 5


def match_names(roles: Roles, names: list[str], columns: Sequence[Column]) -> dict[str, int]:
    """The position of each of these columns that the file names."""
    exact: dict[str, list[int]] = {}
    folded: dict[str, list[int]] = {}
    for at in roles.features:
        exact.setdefault(names[at], []).append(at)
    own = {column.name for column in columns}
    for at in roles.features:
        if names[at] not in own:
            folded.setdefault(fold(names[at]), []).append(at)
    found = {}
    for column in columns:
        positions = exact.get(column.name) or folded.pop(fold(column.name), [])
        if len(positions) > 1:
            raise Invalid(
                f"The columns at positions {show_all(positions)} are all named "
                f"{show(column.name)}. Pass ignore= with the positions that are not meant."
            )
        if positions:
            found[column.name] = positions[0]
    return found


def follow_names(
    roles: Roles, grid: Grid, context: Context, dataset: Signature, kept: set[int]
) -> None:
    """Give columns the roles that their names had in the dataset's own file."""
    names = [cells.name for cells in grid.columns]

    def free(name: str | None) -> list[int]:
        found = naming.find(name, names) if name else []
        return [at for at in found if at in roles.features and at not in kept]

    if roles.label is None and (found := free(dataset.label_column)):
        roles.label, roles.label_reason = roles.take(found[0]), "dataset"
    if roles.id is None and (found := free(dataset.id_column)):
        _take_id(roles, grid, context, found[0])
    layout = context.options.inherited.layout
    headers = {each.name: each.header for each in layout.metadata_columns} if layout else {}
    for name in sorted(dataset.metadata, key=lambda name: name not in names):
        found = naming.find(name, names) + naming.find(headers.get(name) or name, names)
        for at in found:
            if at not in roles.metadata_names and at not in kept and _claim(roles, at, name):
                break
    for column in layout.ignored_columns if layout else ():
        # Ids that did not suit the rows may still name the queries.
        if not (context.queries and naming.is_id_name(column.name or "")):
            roles.ignore(free(column.name), column.reason)


def _claim(roles: Roles, position: int, name: str) -> bool:
    """Make a column the dataset's metadata of that name, unless it has another role."""
    if position in roles.features:
        roles.keep([position], "dataset")
    if position in roles.metadata:
        roles.metadata_names[position] = name
    return position in roles.metadata


def follow_positions(roles: Roles, grid: Grid, context: Context, dataset: Signature) -> None:
    """Give the columns of a file without a header their roles, if it is like the dataset's own.

    That is so if it is as wide, or if it holds queries and lacks only the labels.
    """
    layout = context.options.inherited.layout
    if layout is None or not looks.is_table(grid):
        return
    others = {column.index: column.reason for column in layout.ignored_columns}
    about = {column.index: column.name for column in layout.metadata_columns}
    width = len(dataset.heads) + len(others) + len(about) + 1 + (layout.id_index is not None)
    if context.queries and width == len(dataset.heads) + 1:
        return  # One number too many in a query is as likely a mistake as a label.
    places = list(range(width))
    if context.queries and len(grid.columns) == width - 1:
        places.remove(layout.label_index)
    if len(grid.columns) != len(places) or _may_end_in_labels(roles, grid, dataset, layout):
        return
    position = {place: at for at, place in enumerate(places)}
    label = position.get(layout.label_index)
    id = None if layout.id_index is None else position[layout.id_index]
    ignored = {position[place]: reason for place, reason in others.items()}
    named = {position[place]: name for place, name in about.items()}
    told = set(range(len(places))) - set(roles.features)
    if roles.label not in (None, label) or not told <= {label, id, *ignored, *named}:
        return  # The options describe another layout.
    typed = {at for name in context.types for at in naming.matches(name, [""] * len(places))}
    free = set(roles.features) - typed
    if label is not None and label in free:
        roles.label, roles.label_reason = roles.take(label), "dataset"
    if id is not None and id in free and roles.id is None:
        _take_id(roles, grid, context, id)
    for at in free & ignored.keys():
        roles.ignore([at], ignored[at])
    for at in named.keys() - typed:
        _claim(roles, at, named[at])


def _may_end_in_labels(roles: Roles, grid: Grid, dataset: Signature, layout: FileLayout) -> bool:
    """Features and their labels are as many columns as a serial number and the features."""
    spares = [] if layout.id_index is None else [layout.id_index]
    spares += [each.index for each in layout.ignored_columns]
    spares += [each.index for each in layout.metadata_columns]
    if not spares or len(grid.columns) != len(dataset.heads) + 1:
        return False
    if is_spare_text(roles, grid, dataset, len(grid.columns) - 1):
        return True
    known = Vocabulary(dataset.classes)
    if any(known.find(text) is None for text in looks.sample(grid.columns[-1])):
        return False
    spare = spares[0]
    text = looks.sample(grid.columns[spare - (spare > layout.label_index)])
    is_number = text.cast(pl.Float64, strict=False).is_not_null()
    is_long = text.str.contains(rf"^\d{{{_MIN_DIGITS_OF_SERIAL},}}$")
    return not (~is_number | is_long).all()


def _take_id(roles: Roles, grid: Grid, context: Context, position: int) -> None:
    if context.queries and not looks.is_unique(grid.columns[position], context):
        roles.ignore([position], "id")
        roles.tell(grid, [position], "as ids that repeat or have gaps")
    else:
        roles.id = roles.take(position)


def fit_target(roles: Roles, grid: Grid, signature: Signature, by_name: dict[str, int]) -> None:
    """Leave the features that the target has, in its order, if they can be told."""
    free = set(roles.features) - set(by_name.values())
    declared = {at: asides.declared_aside(grid.columns[at]) for at in sorted(free)}
    if by_name or len(roles.features) > len(signature.heads):
        asides.leave_out(roles, grid, {at: aside for at, aside in declared.items() if aside})
    if grid.header and (by_name or not signature.unnamed):
        if absent := [column.name for column in signature.heads if column.name not in by_name]:
            raise Invalid(
                f"The file lacks the dataset's columns {show_all(absent)}. It has "
                f"{show_all(cells.name for cells in grid.columns)}. To match columns by "
                "position, pass header=false and skip_rows=1."
            )
        extra = [at for at in roles.features if at in free]
        roles.ignore(extra, "not_in_dataset")
        roles.tell(grid, extra, "as the dataset has no such column")
        roles.features = list(by_name.values())
    elif (n_extra := len(roles.features) - len(signature.heads)) > 0:
        empty = [at for at in roles.features if not looks.n_filled(grid.columns[at])]
        roles.ignore(empty[-n_extra:], "empty")


def fit_replaced(
    roles: Roles, grid: Grid, context: Context, like: Signature, kept: set[int]
) -> None:
    """Put the features that the earlier version had first, and in its order."""
    is_unrecorded = context.options.inherited.layout is None and like.label_column is not None
    if is_unrecorded and grid.header and len(roles.inherited) == len(like.heads):
        # Nothing tells a column that was left out from a new one, and queries hold neither.
        extra = [at for at in roles.features if at not in kept]
        roles.ignore(extra, "not_in_dataset")
        roles.tell(grid, extra, "as the version before has no such column (type= adds one)")
    earlier = [at for at in roles.inherited if at in roles.features]
    roles.features = earlier + [at for at in roles.features if at not in roles.inherited]
