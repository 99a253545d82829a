"""Datasets and finished jobs to draw, without a server."""

import numpy as np

from tests.versions import LIMITS, outcome_of, version_of
from vicinal.jobs.pictures import job_picture
from vicinal.schemas.geometry import JobPictureQuery


def blobs(n_rows=300, n_classes=3, n_columns=2, spread=0.5, **options):
    rng = np.random.default_rng(n_classes)
    codes = np.arange(n_rows) % n_classes
    centres = rng.normal(size=(n_classes, n_columns))
    rows = centres[codes] + rng.normal(0, spread, (n_rows, n_columns))
    return version_of(rows, [f"class {code}" for code in codes], **options)


def picture_of_job(source, kind, request=None, **query):
    outcome, query = outcome_of(source, kind, **request or {}), JobPictureQuery(**query)
    return job_picture("set", source, kind, outcome.result, outcome.rows, query, LIMITS)
