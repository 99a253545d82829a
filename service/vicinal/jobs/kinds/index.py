"""The `index` job, as far as it can be checked. `jobs/indexing.py` carries it out."""

from vicinal.accounts import permissions
from vicinal.dataset.description import Description
from vicinal.jobs.kinds.base import Footprint, JobKind
from vicinal.schemas.indexing import IndexRequest
from vicinal.settings import Limits
from vicinal.versions.indexes import refusal_of


def check(request: IndexRequest, dataset: Description, limits: Limits) -> None:
    if refusal := refusal_of(dataset):
        raise refusal


KIND = JobKind(
    "index",
    IndexRequest,
    check,
    None,
    "Build and store the index that `recall` uses.",
    permit=lambda service, access, request: permissions.require_writer(access),
    footprint=Footprint(copies=3),
)
