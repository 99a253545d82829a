from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from tests.plots.scenes import LIMITS, blobs, picture_of_job, version_of
from vicinal.dataset.table import Column
from vicinal.errors import Invalid, TooLarge
from vicinal.geometry.pictures import cells_picture, decision_picture
from vicinal.geometry.voronoi import voronoi
from vicinal.jobs.pictures import job_picture
from vicinal.knn.geometry.polygons import Box
from vicinal.plots.figure import Axis
from vicinal.plots.maps import map_frame
from vicinal.plots.palette import COLOURS, ERROR_SHADES, Palette, tint
from vicinal.schemas.cells import CellErrorsResult
from vicinal.schemas.geometry import DecisionQuery, JobPictureQuery, VoronoiQuery
from vicinal.settings import Limits

SVG = "{http://www.w3.org/2000/svg}"
HARMLESS = {"svg", "title", "desc", "defs", "pattern", "g", "rect", "path", "text"}


def parsed(picture):
    """Every picture is inert, self-contained, titled and finite."""
    root = ElementTree.fromstring(picture)
    assert {node.tag.removeprefix(SVG) for node in root.iter()} <= HARMLESS
    ids = {f"url(#{node.get('id')})" for node in root.iter()}
    for node in root.iter():
        for name, value in node.items():
            assert name not in ("style", "href") and not name.startswith("on")
            assert "url(" not in value or value in ids
            assert "nan" not in value.lower() and "inf" not in value
    assert root.find(f"{SVG}title").text
    return root


def texts(picture):
    return [node.text for node in parsed(picture).iter(f"{SVG}text")]


def plotted(picture, fill):
    """The path data of one fill inside the plotting area."""
    area = parsed(picture).find(f".//{SVG}svg")
    return "".join(node.get("d") for node in area.iter(f"{SVG}path") if node.get("fill") == fill)


def painted_share(picture, fill):
    area, total = parsed(picture).find(f".//{SVG}svg"), 0
    for ring in plotted(picture, fill).split("M")[1:]:
        x, y = np.array([point.split(",") for point in ring.split()], float).T
        total += (y @ np.roll(x, -1) - x @ np.roll(y, -1)) / 2
    return total / float(area.get("width")) / float(area.get("height"))


def every_picture(source):
    yield cells_picture("set", source, VoronoiQuery(), LIMITS)
    yield decision_picture("set", source, DecisionQuery(resolution=16), LIMITS)
    yield picture_of_job(source, "cell-errors")
    yield picture_of_job(source, "condense")
    yield picture_of_job(source, "edit", {"k": 1, "protect": [source.classes[0]]})


def test_regions_are_painted_where_the_classes_win():
    source, box = version_of([(1, 1), (3, 1), (7, 1)], ["a", "b", "b"]), "0,0,8,4"
    for picture in (
        cells_picture("line", source, VoronoiQuery(box=box), LIMITS),
        decision_picture("line", source, DecisionQuery(box=box), LIMITS),
    ):
        assert painted_share(picture, tint(COLOURS[0])) == pytest.approx(0.25)
        assert painted_share(picture, tint(COLOURS[1])) == pytest.approx(0.75)
        assert {"x0", "x1", "a", "b", "decision boundary"} <= set(texts(picture))
    outvoted = decision_picture("line", source, DecisionQuery(box=box, k=3), LIMITS)
    assert painted_share(outvoted, tint(COLOURS[1])) == pytest.approx(1)


def test_abstentions_are_left_blank():
    query = DecisionQuery(box="-2,-2,2,2", max_distance=1)
    picture = decision_picture("one", version_of([(0, 0)], [7]), query, LIMITS)
    assert painted_share(picture, tint(COLOURS[0])) == pytest.approx(np.pi / 16, rel=0.01)
    assert "no answer" in texts(picture)


def test_users_text_stays_text():
    labels = ["<script>alert(1)</script>", 'a"&\x01\u202e\uffff', "W" * 10_000, "]]>"]
    columns = (Column("<b>"), Column("\x0b" * 500), Column("&"))
    rows = np.random.default_rng(0).random((40, 3))
    for picture in every_picture(version_of(rows, labels * 10, columns)):
        assert "<b>" in texts(picture)
        assert max(map(len, texts(picture))) < 200
    shown = texts(
        cells_picture("set", version_of(rows[:2], ["<script>", "&"]), VoronoiQuery(), LIMITS)
    )
    assert {"<script>", "&"} <= set(shown)


@pytest.mark.parametrize(
    "rows",
    [
        [(0, 0), (0, 0)],
        [(1, 5), (2, 5), (3, 5)],
        [(1.8e9, 0), (1.8e9 + 1e-6, 1e-9)],
        [(-1e150, 1e150), (1e150, 0)],
        [(1e150, 0), (1e150, 1e-140)],
        [(0, 0), (1e-200, 1e-200)],
        [(np.nan, 0), (np.nan, 1)],
    ],
)
def test_any_rows_can_be_drawn(rows):
    for picture in every_picture(version_of(rows, list(range(len(rows))))):
        assert {"x0", "x1"} <= {text.split()[0] for text in texts(picture)}


def test_every_class_of_thirty_five_looks_different_and_the_smallest_of_more_share():
    labels = np.repeat(np.arange(40), [1] * 5 + [2] * 35)
    palette = Palette.of(range(40), labels)
    assert len({look.fill for look in palette.looks}) == 36
    assert len({(look.colour, look.shape) for look in palette.looks}) == 36
    assert {palette.looks[look].name for look in palette.of_classes[:5]} == {"smaller classes (5)"}
    assert "class 25" in texts(cells_picture("set", blobs(260, 26), VoronoiQuery(), LIMITS))


def test_cells_are_shaded_by_error_and_bad_ones_marked():
    source = version_of([(1, 1), (3, 1), (7, 1)], ["a", "b", "b"])
    rows = pl.DataFrame(
        {"index": [2, 1, 0], "estimated_error": [0.0, 0.0, 0.9], "cause": [None, None, "boundary"]}
    )
    result, query = {"error": 0.2, "threshold": 0.3}, JobPictureQuery(box="0,0,8,4")
    picture = job_picture(
        "set",
        source,
        "cell-errors",
        CellErrorsResult.model_construct(**result),
        rows,
        query,
        LIMITS,
    )
    assert painted_share(picture, ERROR_SHADES[-1]) == pytest.approx(0.25)
    assert painted_share(picture, ERROR_SHADES[0]) == pytest.approx(0.75)
    assert plotted(picture, COLOURS[6]).count("M") == 1


def test_kept_rows_are_solid_and_removed_ones_hollow():
    source = version_of([(x, 0) for x in range(10)], [0] * 5 + [1] * 5)
    picture = picture_of_job(source, "condense", {"method": "boundary"})
    assert plotted(picture, COLOURS[0]).count("M") == 1
    assert plotted(picture, tint(COLOURS[0], 0.05)).count("M") == 4
    assert "2 of 10 rows kept (20.0%)." in texts(picture)


def test_error_against_k_has_a_curve_for_each_comparison():
    request = {"ks": [5, 1, 3], "compare": {"metrics": ["manhattan", "cosine"]}}
    picture = picture_of_job(blobs(), "evaluate", request)
    assert {"as requested", "manhattan", "cosine", "95% interval"} <= set(texts(picture))
    assert [plotted(picture, colour).count("M") for colour in COLOURS[:4]] == [3, 3, 3, 0]


def test_charts_need_no_plane():
    source = blobs(n_columns=1, metric="manhattan")
    assert "best k = 1" in texts(picture_of_job(source, "evaluate", {"ks": [1]}))
    assert "threshold, 30%" in texts(picture_of_job(source, "cell-errors", view="distance"))


def test_what_cannot_be_drawn_names_what_can():
    with pytest.raises(Invalid, match="cells or distance, not k"):
        picture_of_job(blobs(), "cell-errors", view="k")
    with pytest.raises(Invalid, match=r"evaluate, layout jobs have pictures.*audit"):
        job_picture("set", blobs(), "audit", {}, None, JobPictureQuery(), LIMITS)
    with pytest.raises(Invalid, match=r"decision\.svg"):
        cells_picture("set", blobs(metric="cosine"), VoronoiQuery(), LIMITS)
    with pytest.raises(Invalid, match="two classes"):
        picture_of_job(blobs(n_classes=1), "cell-errors", view="distance")
    with pytest.raises(Invalid, match="even k"):
        decision_picture("set", blobs(), DecisionQuery(k=2), LIMITS)
    with pytest.raises(TooLarge, match="MAX_WORK"):
        decision_picture("set", blobs(), DecisionQuery(), Limits(max_work=1000))


def test_cells_past_the_answer_limit_are_refused():
    limits = Limits(max_answer_values=3000)
    with pytest.raises(TooLarge, match="MAX_ANSWER_VALUES"):
        voronoi(blobs(300), VoronoiQuery(), limits)
    with pytest.raises(TooLarge, match="MAX_ANSWER_VALUES"):
        cells_picture("set", blobs(300), VoronoiQuery(), limits)
    assert parsed(cells_picture("set", blobs(300), VoronoiQuery(box="0,0,0.1,0.1"), limits))[0].text


def test_the_size_of_a_picture_is_bounded_by_its_pixels():
    source = version_of(np.random.default_rng(0).normal(0, 1e-3, (20_000, 2)), [0] * 20_000)
    assert len(cells_picture("set", source, VoronoiQuery(box="-1,-1,1,1"), LIMITS)) < 20_000


def test_ticks_are_round_and_short():
    assert Axis("x").ticks(-0.05, 0.32, 300)[2] == ["0", "0.1", "0.2", "0.3"]
    caption, _, labels = Axis("t").ticks(1.8e9 - 0.5, 1.8e9 + 3.2, 300)
    assert (caption, labels) == ("t − 1800000000", ["0", "1", "2", "3"])


def test_a_map_keeps_its_shape_unless_it_is_a_sliver():
    frames = [map_frame(Box(0, 0, 1, 1), "x", "y", aspect) for aspect in (0.5, 2, 1e-6)]
    assert [(frame.width, frame.height) for frame in frames] == [(720, 360), (320, 640), (720, 440)]
