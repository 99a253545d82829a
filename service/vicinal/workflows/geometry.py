"""From a request for a plane to the cells in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import polars as pl
import pyarrow as pa

from vicinal.errors import Invalid
from vicinal.knn.compiled import Mask, Matrix, Vector
from vicinal.knn.geometry import diagram
from vicinal.knn.geometry.plane import MIN_SIDE, Plane
from vicinal.knn.geometry.polygons import Box, Polygons, Positions
from vicinal.schemas.geometry import VoronoiQuery
from vicinal.settings import Limits
from vicinal.snapshot import Snapshot
from vicinal.table import Column
from vicinal.tables.checks import check_limit
from vicinal.tables.dates import parse_iso
from vicinal.tables.faults import bad_option, show, show_all
from vicinal.tables.json_rows import to_json_rows
from vicinal.terms import MAX_MAGNITUDE
from vicinal.workflows.analyses.base import label_series, row_frame

# Its index, id, label, site and area.
_VALUES_A_ROW = 6
# Cells average six corners.
_VALUES_A_POLYGON = 12
# Leaves room for a margin around any rows.
_MAX_CORNER = 2 * MAX_MAGNITUDE


@dataclass(frozen=True)
class Window:
    """What a request looks at: a box in a plane through a dataset."""

    source: Snapshot
    plane: Plane
    box: Box

    @property
    def axis_names(self) -> tuple[str, str]:
        x, y = self.plane.axes
        return self.source.columns[x].name, self.source.columns[y].name

    @property
    def is_slice(self) -> bool:
        return len(self.source.columns) > 2

    def cells(self, limits: Limits, kept: Mask | None = None) -> Polygons:
        """The cells of all rows, or those that the kept rows would have on their own."""
        if (metric := self.source.preparation.metric) != "sqeuclidean":
            raise Invalid(
                f"Cells are polygons only under sqeuclidean, but the metric is {metric}. "
                "decision.svg draws the classes under any metric."
            )
        among = diagram.contenders(self.plane, self.box, kept)
        _check_size(_VALUES_A_POLYGON * len(among.rows), limits)
        return diagram.cells(among)


def window_on(source: Snapshot, query: VoronoiQuery) -> Window:
    axes = _axes(source.columns, query)
    plane = Plane(source.training.index, axes, _through(source, axes, query.at))
    return Window(source, plane, _box(plane, query.box))


def voronoi(source: Snapshot, query: VoronoiQuery, limits: Limits) -> dict[str, Any]:
    """The fields of `Voronoi`, but for `dataset` and `version`."""
    _check_size(_VALUES_A_ROW * len(source), limits)
    window = window_on(source, query)
    cells, labels = window.cells(limits), source.training.labels
    areas = cells.areas(len(source))
    edges = diagram.decision_boundary(cells, labels)
    n_points = len(cells.points) + int(cells.borders(labels).sum())
    _check_size(_VALUES_A_ROW * len(source) + 2 * n_points + 6 * len(edges), limits)
    return {
        "box": list(window.box),
        "axes": dict(zip("xy", window.axis_names, strict=True)),
        "through": to_json_rows(source.columns, window.plane.through[None])[0],
        "cells": _json(_cell_frame(window, cells.only(areas[cells.owners] > 0), areas)),
        "boundary": _json(_boundary_frame(cells, edges)),
        "regions": _json(_region_frame(source, cells, areas)),
        "warnings": [_slice_warning(window, areas)] if window.is_slice else [],
    }


def _check_size(n_values: int, limits: Limits) -> None:
    check_limit(n_values, "values in an answer", limits, "max_answer_values")


def _slice_warning(window: Window, areas: Vector) -> dict[str, str]:
    message = (
        f"This is one slice of {len(window.source.columns)} columns, which meets the cells of "
        f"{np.count_nonzero(areas):,} of the {len(areas):,} rows. Move it with at=column=value."
    )
    return {"code": "slice", "message": message}


def _cell_frame(window: Window, cells: Polygons, areas: Vector) -> pl.DataFrame:
    return row_frame(window.source, np.arange(len(areas))).with_columns(
        site=pl.Series(window.plane.positions),
        polygon=_grouped(pl.Series(cells.points), cells.owners, len(areas)),
        area=areas,
    )


def _boundary_frame(cells: Polygons, edges: Positions) -> pl.DataFrame:
    ends = pl.Series(cells.segments(edges).reshape(-1, 2))
    return pl.DataFrame(
        {
            "a": cells.owners[edges],
            "b": cells.owners[cells.twins[edges]],
            "segment": _grouped(ends, np.arange(len(ends)) // 2, len(edges)),
        }
    )


def _region_frame(source: Snapshot, cells: Polygons, areas: Vector) -> pl.DataFrame:
    labels, n_classes = source.training.labels, len(source.classes)
    outlines, of_outlines = cells.merged(labels)
    rings = _grouped(pl.Series(outlines.points), outlines.owners, len(of_outlines))
    return pl.DataFrame(
        {
            "label": label_series("label", source, np.arange(n_classes, dtype=np.int32)),
            "area": np.bincount(labels, areas, n_classes),
            "rings": _grouped(rings, of_outlines, n_classes),
        }
    )


def _grouped(items: pl.Series, groups: Positions, n_groups: int) -> pl.Series:
    """A list for each group, of items that are sorted by group."""
    offsets = np.append(0, np.bincount(groups, minlength=n_groups).cumsum())
    return pl.Series(pa.LargeListArray.from_arrays(offsets, items.to_arrow()))


def _json(frame: pl.DataFrame) -> orjson.Fragment:
    return orjson.Fragment(frame.write_json())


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


def _through(source: Snapshot, axes: tuple[int, int], settings: list[str]) -> Vector:
    space = source.training.space
    through = np.where(space.categorical, np.nan, space.fill)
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
