"""The `erase` job, as far as it can be checked. `jobs/erasing.py` carries it out."""

from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.jobs.kinds.base import JobKind
from vicinal.schemas.erasing import EraseRequest
from vicinal.versions.erasure import Choice


def check(request: EraseRequest, source: Version) -> None:
    is_text = source.signature.text_ids
    if odd := [id_ for id_ in request.ids or () if isinstance(id_, str) != is_text]:
        raise Invalid(f"The ids are {'text' if is_text else 'integers'}, but one is {odd[0]!r}.")
    if Choice(request.ids, request.where).among(source).all():
        raise Invalid("That would leave no rows. Append one first, or delete the dataset instead.")


KIND = JobKind(
    "erase",
    EraseRequest,
    lambda *_: None,
    None,
    "Remove rows for good, from every version and subset.",
)
