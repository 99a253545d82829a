"""The cells, boundary and regions in a plane, as JSON."""

from io import BytesIO
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from vicinal.dataset.frames import label_series, row_frame
from vicinal.dataset.version import Version
from vicinal.files.json_rows import to_json_rows
from vicinal.geometry.window import Window, check_size, window_on
from vicinal.knn.compiled import Vector
from vicinal.knn.geometry import diagram
from vicinal.knn.geometry.polygons import Polygons, Positions
from vicinal.knn.geometry.sampled import TILES_A_SIDE
from vicinal.knn.progress import Progress, stage, unwatched
from vicinal.schemas.geometry import VoronoiQuery
from vicinal.settings import Limits

# Its index, id, label, site and area.
_VALUES_A_ROW = 6
_SAMPLED = {
    "code": "sampled",
    "message": (
        f"Under this model the cells come from a grid of {TILES_A_SIDE} by {TILES_A_SIDE} tiles. "
        "A polygon is its cell's largest piece, and need not be convex."
    ),
}


def voronoi(
    source: Version, query: VoronoiQuery, limits: Limits, progress: Progress = unwatched
) -> dict[str, Any]:
    """The fields of `Voronoi`, but for `dataset` and `version`."""
    check_size(_VALUES_A_ROW * len(source), limits)
    window = window_on(source, query, stage(progress, 0, 0.5))
    cells, labels = window.cells(limits), source.training.labels
    progress(0.5)
    areas = cells.areas(len(source))
    edges = diagram.decision_boundary(cells, labels)
    n_points = len(cells.points) + int(cells.borders(labels).sum())
    check_size(_VALUES_A_ROW * len(source) + 2 * n_points + 6 * len(edges), limits)
    progress(0.6)
    of_cells = _json(_cell_frame(window, cells.simple(areas), areas))
    progress(0.8)
    boundary = _json(_boundary_frame(cells, edges))
    progress(0.9)
    return {
        "box": list(window.box),
        "axes": dict(zip("xy", window.axis_names, strict=True)),
        "through": to_json_rows(source.columns, window.plane.through[None])[0],
        "cells": of_cells,
        "boundary": boundary,
        "regions": _json(_region_frame(source, cells, areas)),
        "warnings": [_slice_warning(window, areas)] * window.is_slice
        + [_SAMPLED] * window.is_sampled,
    }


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


def _region_frame(source: Version, cells: Polygons, areas: Vector) -> pl.DataFrame:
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


def _json(frame: pl.DataFrame) -> bytes:
    frame.write_json(text := BytesIO())
    return text.getvalue()
