"""Datasets and finished jobs to draw, without a server."""

import numpy as np

from vicinal.knn.progress import unwatched
from vicinal.schemas.datasets import ClassCount, Contents
from vicinal.schemas.geometry import JobPictureQuery
from vicinal.settings import Limits
from vicinal.snapshot import Snapshot
from vicinal.table import Column, Labels, Table
from vicinal.workflows.analyses import cell_errors, condense, edit, evaluate
from vicinal.workflows.pictures import job_picture
from vicinal.workflows.preparing import fit_preparation

LIMITS = Limits()
ANALYSES = {m.ANALYSIS.kind: m.ANALYSIS for m in (cell_errors, condense, edit, evaluate)}


def snapshot_of(rows, labels, columns=None, metric="sqeuclidean", scaling="none"):
    values = np.array(rows, float)
    columns = columns or tuple(Column(f"x{position}") for position in range(values.shape[1]))
    table = Table(columns, values, Labels.of(labels), np.arange(len(values)))
    counts = zip(table.labels.classes, table.labels.counts(), strict=True)
    classes = [ClassCount(label=label, count=count) for label, count in counts]
    contents = Contents.model_construct(
        n_rows=len(values), classes=classes, metric=metric, scaling=scaling, derived_from=None
    )
    return Snapshot.build(contents, table, fit_preparation(columns, values, metric, scaling))


def blobs(n_rows=300, n_classes=3, n_columns=2, spread=0.5, **options):
    rng = np.random.default_rng(n_classes)
    codes = np.arange(n_rows) % n_classes
    centres = rng.normal(size=(n_classes, n_columns))
    rows = centres[codes] + rng.normal(0, spread, (n_rows, n_columns))
    return snapshot_of(rows, [f"class {code}" for code in codes], **options)


def picture_of_job(source, kind, request=None, **query):
    analysis = ANALYSES[kind]
    outcome = analysis.run(analysis.request.model_validate(request or {}), source, None, unwatched)
    result = outcome.result.model_dump(mode="json")
    return job_picture("set", source, kind, result, outcome.rows, JobPictureQuery(**query), LIMITS)
