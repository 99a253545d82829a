"""Voronoi cells, pictures and bounds."""

from typing import Any

from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.replies import SVG, Reply, picture
from vicinal.api.plumbing.route import route
from vicinal.geometry import pictures
from vicinal.geometry.voronoi import voronoi
from vicinal.knn.assess.bounds import bayes_error_bounds, nn_error_bounds
from vicinal.schemas.bounds import Bounds, BoundsQuery
from vicinal.schemas.geometry import DecisionQuery, Voronoi, VoronoiQuery
from vicinal.schemas.queries import VersionQuery
from vicinal.store.access import Access
from vicinal.versions.load import load_indexed


class _PlaneOfVersion(VersionQuery, VoronoiQuery):
    pass


class _DecisionOfVersion(VersionQuery, DecisionQuery):
    pass


@route("GET", "/v1/datasets/{name}/voronoi", Voronoi)
def get_voronoi(call: Call, access: Access, query: _PlaneOfVersion) -> dict[str, Any]:
    """Get every Voronoi cell in a box, the class regions and the decision boundary."""
    diagram = voronoi(
        load_indexed(call.service, access), query, call.service.settings, call.progress
    )
    return {"dataset": access.reference, "version": access.version, **diagram}


@route("GET", "/v1/datasets/{name}/voronoi.svg", (SVG,))
def draw_voronoi(call: Call, access: Access, query: _PlaneOfVersion) -> Reply:
    """Draw the Voronoi cells by class."""
    source, limits = load_indexed(call.service, access), call.service.settings
    return picture(pictures.cells_picture(access.reference, source, query, limits, call.progress))


@route("GET", "/v1/datasets/{name}/decision.svg", (SVG,))
def draw_decisions(call: Call, access: Access, query: _DecisionOfVersion) -> Reply:
    """Draw the label that each point of a box gets, for any k."""
    source, limits = load_indexed(call.service, access), call.service.settings
    return picture(
        pictures.decision_picture(access.reference, source, query, limits, call.progress)
    )


@route("GET", "/v1/bounds", Bounds)
async def get_bounds(call: Call, query: BoundsQuery) -> Bounds:
    """Bound the 1-NN error by the Bayes error, or the other way round (Cover and Hart, 1967)."""
    if query.bayes_error is not None:
        lower, upper = nn_error_bounds(query.bayes_error, query.classes)
        return Bounds(lower=lower, upper=upper, of="nn_error")
    lower, upper = bayes_error_bounds(query.nn_error or 0, query.classes)
    return Bounds(lower=lower, upper=upper, of="bayes_error")
