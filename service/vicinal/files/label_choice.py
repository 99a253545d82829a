"""Finding the labels of a file that does not say where they are."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import polars as pl

from vicinal.dataset.signature import Signature
from vicinal.dataset.table import Labels
from vicinal.files import asides, looks, naming
from vicinal.files.categories import fold
from vicinal.files.faults import bad_option, show, show_all
from vicinal.files.grid import Context, Grid
from vicinal.files.places import Roles
from vicinal.files.text import looks_typed
from vicinal.schemas.base import Notice


def find_label(roles: Roles, grid: Grid, context: Context, matched: set[int]) -> None:
    """`matched` are the columns that the dataset has as features."""
    free = {
        at: fold(grid.columns[at].name)
        for at in roles.features
        if at not in matched and grid.columns[at].role in (None, "meta")
    }
    signature = context.signature
    if signature and len(roles.features) <= len(signature.heads) and not matched:
        free = {}
    last = next((at for at in reversed(free) if _may_be_last(grid, at, context)), None)

    def has_classes(at: int) -> bool:
        return bool(looks.classes_in(grid.read(at), context))

    def is_label(at: int) -> bool:
        """Beside an x, a y is usually a coordinate."""
        if free[at] != "y" or signature:
            return True
        return (at == last or "x" not in free.values()) and has_classes(at)

    usual = (at for name in naming.LABEL_NAMES for at in free if free[at] == name and is_label(at))
    if (
        last is not None
        and grid.detected["format"] == "csv"
        and _is_pinned(grid, last)
        and not signature
    ):
        roles.label, roles.label_reason = roles.take(last), "format"
    elif (position := next(usual, None)) is not None:
        if last is not None and free[last] == f"{free[position]}_2" and not signature:
            # An export names its labels so when a feature has taken their name.
            both = show_all([grid.title(position), grid.title(last)])
            raise bad_option("label", f"Either of {both} may hold the labels. Pass label=.")
        roles.label, roles.label_reason = roles.take(position), "name"
    elif context.queries:
        if (
            signature
            and last is not None
            and not matched
            and is_spare_text(roles, grid, signature, last)
        ):
            roles.label = roles.take(last)
    elif signature and matched and signature.label_column:
        raise bad_option(
            "label",
            f"The file lacks the dataset's label column {show(signature.label_column)}. "
            "Pass label= if its labels are in another.",
        )
    elif last is not None and signature and (len(free) == 1 or not matched):
        roles.label, roles.label_reason = roles.take(last), "last_column"
    elif last is not None and has_classes(last):
        roles.notices += _judge_last(grid, [at for at in free if at != last], last, context)
        roles.label, roles.label_reason = roles.take(last), "last_column"
    else:
        fitting = (grid.title(at) for at in free if has_classes(at))
        raise bad_option(
            "label",
            "No column is named label, class, target or y, and the last one does not look like "
            "classes. Pass label= with a name or a position. "
            f"Columns that look like classes: {show_all(fitting) or 'none'}.",
        )


def _is_pinned(grid: Grid, position: int) -> bool:
    return isinstance(grid.columns[position], looks.Pinned)


def _may_be_last(grid: Grid, position: int, context: Context) -> bool:
    cells = grid.columns[position]
    if looks.is_vector(cells):
        return False
    if naming.is_remark_name(cells.name) and asides.aside_of(grid, position, context, None):
        return False
    if cells.role:
        return bool(looks.classes_in(cells, context))
    return bool(cells.name or looks.n_filled(cells))


def is_spare_text(roles: Roles, grid: Grid, signature: Signature, position: int) -> bool:
    """Whether the last column of a query file that is one too wide can only be its labels."""
    return (
        len(roles.features) == len(signature.heads) + 1
        and signature.heads[-1].type != "categorical"
        and not any(map(looks_typed, looks.sample(grid.columns[position])))
    )


def spread_step(n_rows: int) -> int:
    """Rows are often sorted by class, so classes are sought in every so many, not in the first."""
    return -(-n_rows // looks.SAMPLE_ROWS)


def _judge_last(grid: Grid, others: Sequence[int], last: int, context: Context) -> list[Notice]:
    """Refuse the last column if another is as likely to hold the labels, and say if one might."""
    step = spread_step(len(grid))

    @cache
    def classes(at: int) -> set[str]:
        cells = grid.read(at)
        return looks.classes_in(replace(cells, series=cells.series.gather_every(step)), context)

    def is_text(at: int) -> bool:
        is_string = grid.columns[at].series.dtype == pl.String
        return is_string and not all(map(looks_typed, classes(at)))

    def fits(at: int) -> bool:
        return 2 <= len(classes(at)) <= max(len(grid) // 2, 2 * is_text(at))

    others = [at for at in others if not naming.is_remark_name(grid.columns[at].name)]
    own = classes(last)
    if len(own) == 1:
        own = looks.classes_in(grid.read(last), context)
    if naming.is_outcome_name(grid.columns[last].name) and len(own) != 1:
        return []
    texts = [at for at in others if is_text(at) and fits(at)]
    leading = (at for at in others if not asides.aside_of(grid, at, context, None))
    first = [at for at in [next(leading, None)] if at is not None and fits(at)]
    rivals = [at for at in others if naming.is_outcome_name(grid.columns[at].name) and fits(at)]
    if len(own) == 1:
        rivals += [*first, *texts]
    elif own and not is_text(last):
        # Among several columns of text, two numbers at the end are still the usual place.
        rivals += texts if len(texts) == 1 or (len(own) > 2 and set(first) & set(texts)) else []
    if first and len(others) > 2 and len(own) > 1:
        # The last column carries on a run of like columns, and the first stands apart from it.
        second, before = others[others.index(first[0]) + 1 :][:1], others[-1]
        is_apart = all(classes(first[0]) != classes(at) for at in [*second, last])
        rivals += first if is_apart and own == classes(before) else []
    if rivals:
        titles = show_all(map(grid.title, sorted({*rivals, last})))
        raise bad_option(
            "label",
            f"No column is named label, class, target or y, and any of {titles} may hold the "
            "labels. Pass label= with a name or a position.",
        )
    plainer = (at for at in first if not is_text(last) and len(classes(at)) <= len(own))
    possible = sorted({*plainer, *texts})
    if len(own) == 1:
        doubt = f"all {len(grid):,} rows have {show(min(own))} in it"
    elif possible:
        doubt = f"these look like classes too: {show_all(map(grid.title, possible))}"
    else:
        return []
    message = (
        f"The last column, {show(grid.title(last))}, was taken for the labels, but {doubt}. "
        "Pass label= if they are in another column."
    )
    return [Notice(code="label_guessed", message=message)]


def looks_measured(labels: Labels, only_fractions: bool = False) -> bool:
    """Whether the labels are numbers that hardly make classes, such as a regression's."""
    n_classes, n_rows = len(labels.classes), len(labels.codes)
    first, last = labels.classes[0], labels.classes[-1]
    if isinstance(first, int) and isinstance(last, int):
        # Classes that are numbered leave few numbers out, however many they are.
        is_sparse = last - first + 1 > 1.25 * n_classes
        return not only_fractions and is_sparse and n_classes > max(looks.FEW_CLASSES, n_rows / 4)
    if n_classes <= max(2, min(n_rows / 2, looks.FEW_CLASSES)):
        return False
    text = pl.Series(labels.classes).str.replace(",", ".", literal=True)
    values = text.cast(pl.Float64, strict=False)
    return values.count() >= 0.9 * n_classes and (values != values.floor()).any()


def refuse_measurements(roles: Roles, grid: Grid, labels: Labels) -> None:
    assert roles.label is not None
    cells, title = grid.columns[roles.label], grid.title(roles.label)
    is_meant = looks.is_settled(cells) or cells.declared == "categorical"
    is_named = roles.label_reason == "option" or (roles.label_reason == "dataset" and grid.header)
    if is_named or is_meant:
        return
    if looks_measured(labels, only_fractions=roles.label_reason == "format"):
        raise bad_option(
            "label",
            f"Column {show(title)} looks like a measurement, not like classes: its "
            f"{len(grid):,} rows hold {len(labels.classes):,} different numbers. Pass "
            f"label={title} if each is a class, or label= with the column that holds the classes.",
        )
