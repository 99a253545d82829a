"""Which of a file's columns hold the labels, the ids, the features and the metadata."""

from collections.abc import Sequence

import polars as pl

from vicinal.dataset.signature import Signature, generated_name
from vicinal.errors import Invalid
from vicinal.files import asides, fitting, looks, naming
from vicinal.files.categories import fold
from vicinal.files.faults import bad_option, show
from vicinal.files.grid import Context, Grid
from vicinal.files.label_choice import find_label
from vicinal.files.places import Roles


def assign_roles(grid: Grid, context: Context, like: Signature | None = None) -> Roles:
    """The features come in the order of the target, or of the version that is replaced."""
    roles = _assign(grid, context, like)
    for role, at in (("label", roles.label), ("id", roles.id)):
        if at is not None and grid.columns[at].series.dtype == pl.Array:
            raise bad_option(role, f"The {role} column {show(grid.title(at))} holds vectors.")
    _name_metadata(roles, grid, context.signature or like, context)
    return roles


def _assign(grid: Grid, context: Context, like: Signature | None) -> Roles:
    names = [cells.name for cells in grid.columns]
    roles = Roles(list(range(len(names))))
    _follow_options(roles, names, context)
    signature, dataset = context.signature, context.signature or like
    kept = set(context.types_at(names))
    _follow_format(roles, grid, context, kept)
    by_name: dict[str, int] = {}
    if dataset and grid.header:
        by_name = fitting.match_names(roles, names, dataset.heads)
        by_name = {} if dataset.unnamed and len(by_name) < len(dataset.heads) else by_name
        kept |= set(by_name.values())
        fitting.follow_names(roles, grid, context, dataset, kept)
    elif dataset:
        fitting.follow_positions(roles, grid, context, dataset)

    kept |= {at for at, cells in enumerate(grid.columns) if looks.is_settled(cells)}
    if grid.header:
        _drop_margins(roles, grid, kept)
        _find_ids(roles, grid, context, kept)
    if roles.label is None:
        find_label(roles, grid, context, set(by_name.values()))
    if signature:
        fitting.fit_target(roles, grid, signature, by_name)
        check_width(len(roles.features), signature)
        return roles

    if not grid.header:
        empty = [at for at in roles.features if not looks.n_filled(grid.columns[at])]
        roles.ignore(empty, "empty")
    if like and grid.header:
        roles.inherited = {by_name[each.name]: each for each in like.heads if each.name in by_name}
    elif like and len(roles.features) == len(like.heads):
        roles.inherited = dict(zip(roles.features, like.heads, strict=True))
    kept |= roles.inherited.keys()
    if like:
        fitting.fit_replaced(roles, grid, context, like, kept)
    asides.set_aside(roles, grid, context, kept)
    if not roles.features:
        codes = ("ignored_columns", "metadata_columns")
        reasons = " ".join(each.message for each in roles.notices if each.code in codes)
        raise Invalid(
            "The file has no feature column besides its labels, ids, metadata and ignored columns. "
            + (reasons or "If its cells were not split, pass separator=.")
        )
    return roles


def _name_metadata(roles: Roles, grid: Grid, dataset: Signature | None, context: Context) -> None:
    """A filter must be able to tell each name from `id`, `label` and the features."""
    if not roles.metadata:
        return
    features = (grid.columns[at].name or generated_name(n) for n, at in enumerate(roles.features))
    taken = {"id", "label", *roles.metadata_names.values()}
    taken.update(it.name for it in (dataset.heads if dataset and context.signature else ()))
    taken.update(() if context.signature else features)
    taken.update(it.title for at, it in roles.inherited.items() if at in roles.features)
    for at in sorted(roles.metadata.keys() - roles.metadata_names.keys()):
        header = grid.columns[at].name
        is_unnamed = not header or (naming.is_unnamed(header) and at not in grid.metadata)
        name = naming.unused(f"column_{at}" if is_unnamed else header, taken)
        taken.add(roles.metadata_names.setdefault(at, name))


def may_need_text(names: Sequence[str], filled: Sequence[int], context: Context) -> set[int]:
    """The columns whose spelling may matter, judged before the body of the file is parsed.

    Any other column that holds only numbers is sure to be a numeric feature, or ignored.
    """
    options, signature = context.options, context.signature
    chosen = [context.label, options.id, *options.ignore, *context.types, *naming.LABEL_NAMES]
    chosen += context.metadata
    if signature:
        if not signature.all_numeric and (signature.unnamed or not any(names)):
            return set(filled)
        chosen += [signature.label_column, signature.id_column, *signature.metadata]
        chosen += [column.name for column in signature.columns if column.type != "numeric"]
    special = {at for name in chosen if name is not None for at in naming.matches(name, names)}
    if any(names):
        for at, name in enumerate(names):
            is_key = naming.is_id_name(name) or naming.is_index_name(name, at)
            if is_key or naming.is_remark_name(name) or naming.is_pinned(name):
                special.add(at)
            elif naming.is_unnamed(name):
                special.add(at - 1)
    elif layout := options.inherited.layout:
        special |= {at for at in (layout.label_index, layout.id_index) if at is not None}
    is_named = any(fold(name) in naming.LABEL_NAMES and fold(name) != "y" for name in names)
    is_settled = is_named and not (options.id or options.ignore or context.types or signature)
    if context.label is None and not context.queries and not is_settled:
        special.update([at for at in filled if at not in special][-1:])
    return special


def _follow_options(roles: Roles, names: list[str], context: Context) -> None:
    options = context.options
    roles.ignore([naming.resolve(name, names, "ignore") for name in options.ignore], "option")

    def take(reference: str, parameter: str) -> int:
        position = naming.resolve(reference, names, parameter)
        if position not in roles.features:
            raise bad_option(parameter, f"`{parameter}`: {show(reference)} has another role too.")
        return roles.take(position)

    roles.label = None if context.label is None else take(context.label, "label")
    roles.id = None if options.id is None else take(options.id, "id")
    for reference in dict.fromkeys(context.metadata):
        roles.keep([take(reference, "metadata")], "option")


def _follow_format(roles: Roles, grid: Grid, context: Context, kept: set[int]) -> None:
    free = (at for at in grid.metadata if at in roles.features and at not in kept)
    roles.keep([at for at in free if not context.is_feature(grid.columns[at].name)], "declared")
    if roles.label is None and grid.label is not None and grid.label in roles.features:
        roles.label, roles.label_reason = roles.take(grid.label), "format"
    if roles.id is None and grid.id is not None and grid.id in roles.features:
        roles.id = roles.take(grid.id)


def _drop_margins(roles: Roles, grid: Grid, kept: set[int]) -> None:
    """Leave out empty unnamed columns, and the sparse notes that a spreadsheet has beyond them."""
    empty: list[int] = []
    notes: list[int] = []
    in_table = False
    for at, cells in enumerate(grid.columns):
        if naming.is_unnamed(cells.name) and not looks.n_filled(cells):
            empty.append(at)
        elif (
            in_table and at - 1 in empty[-1:] + notes[-1:] and looks.n_filled(cells) < len(grid) / 2
        ):
            notes.append(at)
        else:
            in_table = True
    free = set(roles.features) - kept
    notes = [at for at in notes if at in free]
    roles.ignore([at for at in empty if at in free], "empty")
    roles.ignore(notes, "notes")
    roles.tell(grid, notes, "as notes beside the table (type= keeps a column)")


def _find_ids(roles: Roles, grid: Grid, context: Context, kept: set[int]) -> None:
    free = {
        at: grid.columns[at].name
        for at in roles.features
        if at not in kept
        and grid.columns[at].role in (None, "meta")
        and grid.columns[at].series.dtype != pl.Array
    }
    named = [at for at, name in free.items() if naming.is_id_name(name)]
    indices = [
        at
        for at, name in free.items()
        if naming.is_index_name(name, at) and not looks.has_fractions(grid.columns[at])
    ]
    candidates = sorted(named, key=lambda at: fold(free[at]) != "id") + indices
    if roles.id is None:
        usable = (at for at in candidates if looks.is_unique(grid.columns[at], context))
        roles.id = next(map(roles.take, usable), None)
    others = [at for at in candidates if at != roles.id]
    why = "that repeat or have gaps" if roles.id is None else "besides the one in use"
    why = f"as ids {why} (type= keeps a column as a feature)"
    # A row index says nothing about its row, and a later file adds no metadata unasked.
    useful = [] if context.signature else [at for at in others if at in named]
    roles.keep_and_tell(grid, useful, "id", why)
    useless = [at for at in others if at not in useful]
    roles.ignore(useless, "id")
    roles.tell(grid, useless, why)
    if context.queries and roles.id is None:
        # Ids that did not suit the rows may still name the queries.
        spare = (at for at in roles.metadata if naming.is_id_name(grid.columns[at].name))
        roles.id = next((at for at in spare if looks.is_unique(grid.columns[at], context)), None)


def check_width(n_columns: int, signature: Signature) -> None:
    if n_columns == (wanted := len(signature.heads)):
        return
    has = f"{wanted} feature columns"
    if signature.is_one_vector or signature.spread:
        has = f"one vector of {(wanted := len(signature.columns))} numbers"
    advice = " Pass ignore= or id= with the position of any other column."
    raise Invalid(
        f"The dataset has {has}, but the file has {n_columns}." + advice * (n_columns > wanted)
    )
