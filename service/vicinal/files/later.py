"""Parsing a file with what its dataset remembers of the file before it."""

from dataclasses import replace

from vicinal.dataset.description import Description
from vicinal.dataset.signature import Signature, generated_name
from vicinal.files import looks, naming
from vicinal.files.categories import fold
from vicinal.files.content import Content
from vicinal.files.formats import read_grid
from vicinal.files.grid import Context, Grid
from vicinal.files.text import plain_integer


def signature_of(version: Description) -> Signature:
    """A version without its categories, which a replacement starts afresh."""
    classes = tuple(each.label for each in version.classes)
    return Signature(
        columns=version.features,
        label_column=version.label_column,
        id_column=version.id_column,
        text_labels=isinstance(classes[0], str),
        text_ids=False,
        classes=classes,
        metadata=version.metadata_columns,
    )


def as_laid_out(dataset: Signature, grid: Grid) -> Signature:
    """For a dataset that is one vector, a bare matrix has a column for each coordinate."""
    is_bare = not grid.header or generated_name(1) in (cells.name for cells in grid.columns)
    if dataset.is_one_vector and is_bare and not any(map(looks.holds_vectors, grid.columns)):
        return replace(dataset, spread=True)
    return dataset


def read_later(data: Content, context: Context, dataset: Signature) -> Grid:
    """The readers are told more than the user said, and pass over names that a file lacks."""
    options = context.options
    hints: dict[str, object] = {"ignore": [*options.ignore, *_ignored(context, dataset)]}
    if context.signature is None:
        types = _spelled(context, dataset) | context.types
        hints["type"] = [f"{name}:{kind}" for name, kind in types.items()]
    grid = read_grid(data, replace(context, options=options.model_copy(update=hints)))

    decimal, separator = options.inherited.decimal, grid.detected.get("separator")
    if grid.decimal or decimal is None or separator in (None, decimal):
        return grid
    if decimal == ".":
        return replace(grid, decimal=decimal)  # It was parsed so, for want of a hint.
    options = options.model_copy(update=hints | {"decimal": decimal})
    return read_grid(data, replace(context, options=options))


def _ignored(context: Context, dataset: Signature) -> list[str]:
    """Columns that were left out may hold what no reader takes, such as lists."""
    layout = context.options.inherited.layout
    if layout is None or not layout.ignored_columns:
        return []
    used = [dataset.label_column, dataset.id_column, context.label, context.options.id]
    used += [*context.types, *context.metadata, *(column.name for column in dataset.heads)]
    used += dataset.metadata
    if any(plain_integer(name) is not None for name in filter(None, used)):
        return []  # A position may mean any of them.
    taken = {fold(name) for name in used if name}
    names = (each.name for each in layout.ignored_columns if each.reason == "option")
    return [
        name
        for name in names
        if name
        and fold(name) not in taken
        and plain_integer(name) is None
        and not (context.queries and naming.is_id_name(name))
    ]


def _spelled(context: Context, like: Signature) -> dict[str, str]:
    """The types of a replacement's columns in which 01 must not be parsed as 1."""
    names = [like.label_column, like.id_column]
    if like.unnamed and not like.all_numeric:
        layout = context.options.inherited.layout
        width = (
            len(like.heads) + 2 + len(like.metadata) + len(layout.ignored_columns if layout else ())
        )
        names += map(str, range(width))
    types: dict[str, str] = dict.fromkeys(filter(None, names), "categorical")
    return types | {each.name: each.type for each in like.columns if each.type != "numeric"}
