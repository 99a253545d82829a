"""From a request for a plane to the box, and the slice, that it looks at."""

from dataclasses import dataclass, replace

import numpy as np

from vicinal import admission
from vicinal.dataset.table import Column
from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.files.checks import check_limit
from vicinal.files.dates import parse_iso
from vicinal.files.faults import bad_option, show, show_all
from vicinal.knn.compiled import Mask, Matrix, Vector
from vicinal.knn.geometry import diagram
from vicinal.knn.geometry.plane import MIN_SIDE, Plane
from vicinal.knn.geometry.polygons import Box, Polygons
from vicinal.knn.geometry.sampled import TILES_A_SIDE, BentPlane, sampled_cells
from vicinal.knn.progress import Progress
from vicinal.schemas.geometry import VoronoiQuery
from vicinal.settings import Limits
from vicinal.terms import MAX_MAGNITUDE
from vicinal.versions.rule import check_work

# Cells average six corners.
_VALUES_A_POLYGON = 12
_BYTES_A_VALUE, _BYTES_A_SITE, _BYTES_A_POLYGON = 48, 200, 1500
# Leaves room for a margin around any rows.
_MAX_CORNER = 2 * MAX_MAGNITUDE


@dataclass(frozen=True)
class Window:
    """What a request looks at: a box in a plane through a dataset."""

    source: Version
    plane: Plane
    box: Box
    progress: Progress

    @property
    def axis_names(self) -> tuple[str, str]:
        x, y = self.plane.axes
        return self.source.columns[x].name, self.source.columns[y].name

    @property
    def is_slice(self) -> bool:
        return len(self.source.columns) > 2

    @property
    def is_sampled(self) -> bool:
        return isinstance(self.plane, BentPlane)

    def cells(self, limits: Limits, kept: Mask | None = None) -> Polygons:
        """The cells of all rows, or those that the kept rows would have on their own."""
        if (metric := self.source.model.point_metric) != "sqeuclidean":
            raise Invalid(
                f"Cells are polygons only under sqeuclidean, but the metric is {metric}. "
                "decision.svg draws the classes under any metric."
            )
        if self.is_sampled:
            check_work(self.source, TILES_A_SIDE**2, 1, limits)
            index = self.plane.index if kept is None else self.plane.index.where(kept)
            return sampled_cells(replace(self.plane, index=index), self.box)
        among = diagram.contenders(self.plane, self.box, kept)
        check_size(_VALUES_A_POLYGON * len(among.rows), limits)
        admission.need("cells", _BYTES_A_POLYGON * len(among.rows))
        return diagram.cells(among, self.progress)


def window_on(source: Version, query: VoronoiQuery, progress: Progress) -> Window:
    admission.need("sites", _BYTES_A_SITE * len(source))
    axes = _axes(source.columns, query)
    model, along = source.model, list(axes)
    plane = Plane(source.training.index, axes, _through(source, axes, query.at))
    if model.learned or source.space.left_out[along].any():
        sites = np.column_stack([source.segments.column(axis) for axis in axes])
        sites = np.where(np.isnan(sites), np.take(model.fill, along), sites)
        shift = np.zeros(2) if model.learned else np.take(model.shift, along)
        origin = shift if model.metric == "cosine" else None
        plane = BentPlane(plane.index, axes, plane.through, source.distance.prepare, sites, origin)
    return Window(source, plane, _box(plane, query.box), progress)


def check_size(n_values: int, limits: Limits) -> None:
    check_limit(n_values, "values in an answer", limits, "max_answer_values")
    admission.need("answer", _BYTES_A_VALUE * n_values)


def _position(columns: tuple[Column, ...], name: str, parameter: str) -> int:
    names = [column.name for column in columns]
    for known in (names, [str(position) for position in range(len(names))]):
        if name in known:
            return known.index(name)
    detail = f"There is no column {show(name)}. The columns are {show_all(names)}."
    raise bad_option(parameter, detail)


def _axes(columns: tuple[Column, ...], query: VoronoiQuery) -> tuple[int, int]:
    numeric = [position for position, column in enumerate(columns) if column.type == "numeric"]
    if len(numeric) < 2:
        raise Invalid(f"A plane needs two numeric columns, but the dataset has {len(numeric)}.")
    named = {}
    for parameter, name in (("x", query.x), ("y", query.y)):
        if name is not None:
            named[parameter] = _position(columns, name, parameter)
            if (column := columns[named[parameter]]).type != "numeric":
                detail = f"An axis must be numeric, but {show(column.name)} is {column.type}."
                raise bad_option(parameter, detail)
    spare = (position for position in numeric if position not in named.values())
    x, y = (named[parameter] if parameter in named else next(spare) for parameter in "xy")
    if x == y:
        raise bad_option("y", f"The axes must differ, but both are {show(columns[x].name)}.")
    return x, y


def _through(source: Version, axes: tuple[int, int], settings: list[str]) -> Vector:
    is_categorical = [column.type == "categorical" for column in source.columns]
    through = np.where(is_categorical, np.nan, source.model.fill)
    through[list(axes)] = np.nan
    # A query can be halfway between false and true only by leaving the value out.
    is_boolean = np.array([column.type == "boolean" for column in source.columns])
    through[is_boolean & (through % 1 != 0)] = np.nan
    for setting in settings:
        name, text = _split(source.columns, setting)
        position = _position(source.columns, name, "at")
        if position in axes:
            raise bad_option("at", f"at sets the other columns, but {show(name)} is an axis.")
        through[position] = _cell(source.columns[position], text)
    return through


def _split(columns: tuple[Column, ...], setting: str) -> tuple[str, str]:
    """A column's name may itself hold `=`, so the longest name that fits wins."""
    if "=" not in setting:
        raise bad_option("at", f"at is written column=value, but this is {show(setting)}.")
    fitting = (column.name for column in columns if setting.startswith(f"{column.name}="))
    name = max(fitting, key=len, default=setting.partition("=")[0])
    return name, setting[len(name) + 1 :]


def _cell(column: Column, text: str) -> float:
    if column.type == "categorical":
        spellings = [
            category if isinstance(category, str) else str(category).lower()
            for category in column.categories
        ]
        cell = float(spellings.index(text)) if text in spellings else None
        wanted = f"one of {show_all(spellings)}"
    elif column.type == "boolean":
        cell, wanted = {"true": 1.0, "false": 0.0}.get(text), "true or false"
    elif column.type == "date":
        cell, wanted = parse_iso(text), "an ISO 8601 date"
    else:
        cell, wanted = _number(text), f"a number within ±{MAX_MAGNITUDE:g}"
    if cell is None:
        raise bad_option("at", f"Column {show(column.name)} takes {wanted}, not {show(text)}.")
    return cell


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if abs(number) <= MAX_MAGNITUDE else None


def _box(plane: Plane, text: str | None) -> Box:
    box = plane.default_box() if text is None else Box(*map(float, text.split(",")))
    with np.errstate(over="ignore", invalid="ignore"):
        corners: Matrix = np.hstack([box.corners, plane.prepared(box.corners)])
    if not abs(corners).max() <= _MAX_CORNER:
        detail = f"A box must lie within ±{_MAX_CORNER:g}, also once scaled, but it is {list(box)}."
        raise bad_option("box", detail)
    if not (corners[1] - corners[0] >= MIN_SIDE).all():
        detail = (
            f"A box is xmin,ymin,xmax,ymax with each minimum at least {MIN_SIDE:g} below its "
            f"maximum, also once scaled, but it is {list(box)}."
        )
        raise bad_option("box", detail)
    return box
