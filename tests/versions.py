"""Versions and finished jobs, without a server."""

import numpy as np

from vicinal.dataset.description import Origin
from vicinal.dataset.fitting import fit_model
from vicinal.dataset.table import Column, Labels, Table
from vicinal.dataset.version import Version
from vicinal.jobs.kinds import KINDS
from vicinal.knn.progress import unwatched
from vicinal.settings import Limits
from vicinal.versions.plan import plan_whole

LIMITS = Limits()


def version_of(rows, labels, columns=None, metric="sqeuclidean", scaling="none", ids=None):
    values = np.array(rows, float)
    columns = columns or tuple(Column(f"x{position}") for position in range(values.shape[1]))
    table = Table(
        columns, values, Labels.of(labels), np.arange(len(values)) if ids is None else ids
    )
    model = fit_model(columns, values, metric, scaling)
    return Version.of(plan_whole(table, model, Origin(), "create").record.description, table, model)


def outcome_of(source, kind, test=None, progress=unwatched, **options):
    request = KINDS[kind].request(**options)
    KINDS[kind].check(request, source.description, LIMITS)
    return KINDS[kind].run(request, source, test, LIMITS, progress)
