"""The `audit` job."""

import numpy as np
import polars as pl

from vicinal.knn.assess.audit import NO_CONFLICT, Findings, audit, find_conflicts
from vicinal.knn.assess.noise import MAX_RATE
from vicinal.knn.assess.trial import Trial
from vicinal.knn.progress import Progress
from vicinal.knn.search import Neighbors
from vicinal.schemas.audit import (
    MAX_CONFLICTS,
    MAX_RELABELLINGS,
    MAX_ROWS_OF_CONFLICT,
    AuditRequest,
    AuditResult,
    ConflictingRows,
    LabelledId,
)
from vicinal.schemas.base import Notice
from vicinal.schemas.datasets import Dataset
from vicinal.snapshot import Snapshot
from vicinal.workflows.analyses.base import Analysis, Outcome, TestRows, label_series, row_frame
from vicinal.workflows.analyses.trials import check_leaving_one_out, trial_warnings


def check(request: AuditRequest, dataset: Dataset) -> None:
    check_leaving_one_out(dataset)


def run(
    request: AuditRequest, source: Snapshot, test: TestRows | None, progress: Progress
) -> Outcome:
    findings = audit(Trial.leaving_one_out(source.training), progress)
    rows = _rows(source, findings, request.threshold)
    flagged = rows.filter("flagged").select("id", label="suggested_label")
    conflicting = rows.select("index", "id", "label", "conflict").drop_nulls("conflict")
    result = AuditResult(
        n_flagged=len(flagged),
        n_rows=len(rows),
        noise_rate=findings.noise_rate,
        relabel=_labelled_ids(flagged.head(MAX_RELABELLINGS)),
        n_conflicts=conflicting["conflict"].n_unique(),
        conflicts=_first_conflicts(conflicting),
    )
    return Outcome(result, [*trial_warnings(source.contents, None), *_warnings(result)], rows)


def _rows(source: Snapshot, findings: Findings, threshold: float) -> pl.DataFrame:
    labels = source.training.labels
    # A row that sees no other class has no label to take instead.
    flagged = (findings.doubt > threshold) & (findings.rivals != labels)
    conflicts = pl.Series(find_conflicts(labels, findings.witnesses))
    rows = row_frame(source, np.arange(len(source)))
    return rows.with_columns(
        score=findings.doubt,
        flagged=flagged,
        suggested_label=label_series("", source, np.where(flagged, findings.rivals, labels)),
        neighbors=_witnesses(rows, findings.witnesses),
        conflict=pl.when(conflicts != NO_CONFLICT).then(conflicts),
    ).sort("score", descending=True, maintain_order=True)


def _witnesses(rows: pl.DataFrame, neighbors: Neighbors) -> pl.Series:
    flat = rows[neighbors.indices.ravel()].with_columns(distance=neighbors.distances.ravel())
    return flat.to_struct().reshape(neighbors.indices.shape).arr.to_list()


def _labelled_ids(rows: pl.DataFrame) -> list[LabelledId]:
    return [LabelledId(id=id, label=label) for id, label in rows.select("id", "label").iter_rows()]


def _first_conflicts(conflicting: pl.DataFrame) -> list[ConflictingRows]:
    listed = conflicting["conflict"].unique().sort().head(MAX_CONFLICTS)
    rows = conflicting.filter(pl.col("conflict").is_in(listed.implode())).sort("conflict", "index")
    conflicts = []
    for point in rows.partition_by("conflict"):
        shown = point.sort(~pl.col("label").is_first_distinct(), "index").head(MAX_ROWS_OF_CONFLICT)
        conflicts.append(ConflictingRows(n_rows=len(point), rows=_labelled_ids(shown)))
    return conflicts


def _warnings(result: AuditResult) -> list[Notice]:
    warnings = []
    if result.noise_rate >= MAX_RATE:
        message = (
            "Rows disagree with their neighbors too often for wrong labels to be told from classes "
            "that overlap. Check the metric and the scaling before you trust these scores."
        )
        warnings.append(Notice(code="weak_evidence", message=message))
    if result.n_flagged > len(result.relabel):
        message = (
            f"relabel lists the first {len(result.relabel)} of {result.n_flagged} flagged rows. "
            "The job's rows hold them all."
        )
        warnings.append(Notice(code="relabel_truncated", message=message))
    return warnings


ANALYSIS = Analysis("audit", AuditRequest, check, run)
