"""The client that users hold."""

from collections.abc import Sequence
from typing import Any, Self

from vicinal.client import classifying
from vicinal.client.accounts import AccountCalls
from vicinal.client.bodies import Progress, given, json_body
from vicinal.client.calls import VersionName
from vicinal.client.connection import RETRIES, TIMEOUT_SECONDS, Connection, route
from vicinal.client.datasets import DatasetCalls
from vicinal.client.jobs import JobCalls
from vicinal.errors import Invalid, Stale
from vicinal.schemas.bounds import Bounds
from vicinal.schemas.classifying import (
    Classification,
    Include,
    NeighborLists,
    Probabilities,
    Trace,
    Verdict,
)
from vicinal.schemas.datasets import Dataset
from vicinal.schemas.geometry import Voronoi
from vicinal.schemas.jobs import AuditJob


class Client(DatasetCalls, JobCalls, AccountCalls):
    """Calls the server at `url` or VICINAL_URL, with `api_key` or VICINAL_API_KEY.

    Threads may share one. Options that a method does not list go to the API under their own names.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = TIMEOUT_SECONDS,
        retries: int = RETRIES,
    ) -> None:
        self.connection = Connection(url, api_key, timeout, retries)

    def __repr__(self) -> str:
        return f"Client({self.connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __sklearn_clone__(self) -> Self:
        """The clones of an estimator share its connections."""
        return self

    def close(self) -> None:
        self.connection.close()

    def classify(
        self,
        dataset: str,
        queries: Any,
        k: int | None = None,
        *,
        version: VersionName = None,
        include: Sequence[Include] = (),
        progress: Progress | None = None,
        **options: Any,
    ) -> Classification:
        """Classify an array, a frame, a path, a file's bytes, a list of rows, or one row.

        A batch past the server's limits goes in pieces, which are all answered by one version.
        """
        options |= {"k": k, "version": version, "include": include}
        return _trusted(classifying.classify(self.connection, dataset, queries, options, progress))

    def trace(self, dataset: str, query: Any, k: int | None = None, **options: Any) -> Trace:
        """How one query gets its label, in four steps that can be checked by hand."""
        traces = self.classify(dataset, query, k, include=["trace"], **options).traces or []
        if len(traces) != 1:
            raise Invalid(f"trace takes one query, not {len(traces)}. classify can trace many.")
        return traces[0]

    def verify(self, dataset: str, trace: Trace) -> Verdict:
        """Have the server make a trace again, and list what differs."""
        path = route("datasets", dataset, "verify")
        body = json_body({"trace": trace.model_dump(exclude_unset=True)})
        return Verdict.model_validate(self.connection.call("POST", path, {}, body))

    def relabel(self, audit: AuditJob | str, min_score: float = 0) -> Dataset:
        """Give the rows that an audit flagged their suggested labels, as one new version.

        Raises `Stale` if the dataset has changed since the audit.
        """
        job = self.wait(audit)
        if not isinstance(job, AuditJob):
            raise Invalid(f"Only an audit suggests labels, and job {job.id} is {job.kind}.")
        rows = self.job_rows(job, where=["flagged=true", f"score>={min_score}"])
        labels = {row.id: row.suggested_label for row in rows}
        if not labels:
            return self.dataset(job.dataset, job.version)
        try:
            return self.change(job.dataset, relabel=labels, if_match=job.version)
        except Stale:
            raise Stale(
                f"The audit is of version {job.version} of {job.dataset}, which has changed since. "
                "Audit it again."
            ) from None

    def voronoi(self, dataset: str, **options: Any) -> Voronoi:
        """The cells, the class regions and the decision boundary in the plane of two columns."""
        answer = self.connection.call("GET", route("datasets", dataset, "voronoi"), options)
        return Voronoi.model_validate(answer)

    def plot(self, dataset: str, k: int | None = None, **options: Any) -> str:
        """An SVG picture of the Voronoi cells or, given `k`, of the label of each point."""
        path = route("datasets", dataset, "voronoi.svg" if k is None else "decision.svg")
        return b"".join(self.connection.download(path, {"k": k, **options})).decode()

    def bounds(self, classes: int = 2, **error: float) -> Bounds:
        """The Cover–Hart bounds that follow from a `bayes_error` or from an `nn_error`."""
        answer = self.connection.call("GET", route("bounds"), {"classes": classes, **error})
        return Bounds.model_validate(answer)


def _trusted(answer: classifying.Answer) -> Classification:
    """The long lists are taken as they come: checking them would copy them, value by value."""
    names = ("labels", "vote_tied", "ids", "label_sets")
    long = given({name: answer.pop(name, None) for name in names})
    for name, model in (("neighbors", NeighborLists), ("probabilities", Probabilities)):
        if lists := answer.pop(name, None):
            long[name] = model.model_construct(**lists)
    checked = Classification.model_validate(answer | {"labels": [], "vote_tied": []})
    return checked.model_copy(update=long)
