"""The `audit` job."""

import numpy as np
import polars as pl

from vicinal.dataset.description import Description
from vicinal.dataset.frames import label_series, row_frame
from vicinal.dataset.version import Version
from vicinal.jobs.kinds.base import Footprint, JobKind, Outcome
from vicinal.jobs.kinds.holdout import Holdout
from vicinal.jobs.kinds.scoring import check_fair_sample, check_leaving_one_out
from vicinal.knn.assess.audit import NO_CONFLICT, Findings, Verdicts, audit, find_conflicts
from vicinal.knn.progress import Progress
from vicinal.knn.search import Neighbors
from vicinal.schemas.audit import (
    MAX_AMBIGUOUS_CLASSES,
    MAX_CONFLICTS,
    MAX_RELABELLINGS,
    MAX_ROWS_OF_CONFLICT,
    AmbiguousClass,
    AuditRequest,
    AuditResult,
    ConflictingRows,
    LabelledId,
)
from vicinal.schemas.base import Notice
from vicinal.settings import Limits
from vicinal.terms import Label

_MAX_REASONS = 3


def check(request: AuditRequest, dataset: Description, limits: Limits) -> None:
    check_leaving_one_out(dataset)
    # Editing keeps whole regions, so the rows that are left still have their own kind around them.
    if dataset.derived_from and dataset.derived_from.kind != "edit":
        check_fair_sample(dataset, "Audit its source.")


def run(
    request: AuditRequest, source: Version, test: Holdout | None, limits: Limits, progress: Progress
) -> Outcome:
    findings = audit(source.training, progress)
    verdicts = findings.verdicts
    rows = _rows(source, findings, request.threshold)
    flagged = rows.filter("flagged").select("id", label="suggested_label")
    conflicting = rows.select("index", "id", "label", "conflict").drop_nulls("conflict")
    result = AuditResult(
        n_flagged=len(flagged),
        n_rows=len(rows),
        noise_rate=verdicts.noise_rate,
        relabel=_labelled_ids(flagged.head(MAX_RELABELLINGS)),
        n_conflicts=conflicting["conflict"].n_unique(),
        conflicts=_first_conflicts(conflicting),
        n_ambiguous_classes=int(np.count_nonzero(verdicts.overlapping | verdicts.scattered)),
        ambiguous_classes=_ambiguous_classes(source, verdicts),
    )
    return Outcome(result, _warnings(source.description, result), rows)


def _rows(source: Version, findings: Findings, threshold: float) -> pl.DataFrame:
    labels, verdicts = source.training.labels, findings.verdicts
    flagged = verdicts.flagged(labels, threshold)
    conflicts = pl.Series(find_conflicts(labels, findings.nearest))
    rows = row_frame(source, np.arange(len(source)))
    return rows.with_columns(
        score=verdicts.scores,
        flagged=flagged,
        suggested_label=label_series("", source, np.where(flagged, verdicts.alternatives, labels)),
        neighbors=_neighbor_lists(rows, findings.nearest),
        conflict=pl.when(conflicts != NO_CONFLICT).then(conflicts),
    ).sort("score", descending=True, maintain_order=True)


def _neighbor_lists(rows: pl.DataFrame, neighbors: Neighbors) -> pl.Series:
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


def _ambiguous_classes(source: Version, verdicts: Verdicts) -> list[AmbiguousClass]:
    labels = source.training.labels
    codes = np.flatnonzero(verdicts.overlapping | verdicts.scattered)
    sizes = np.bincount(labels, minlength=len(source.classes))
    listed = codes[np.argsort(-sizes[codes], kind="stable")][:MAX_AMBIGUOUS_CLASSES]
    rows = pl.DataFrame({"label": labels, "other": verdicts.alternatives, "score": verdicts.scores})
    partners = (
        rows.filter(verdicts.undecided & (verdicts.alternatives != labels))
        .group_by("label", "other")
        .agg(pl.sum("score"))
        .sort("score", "other")
    )
    likeliest = {code: source.classes[other] for code, other, _ in partners.iter_rows()}
    return [
        AmbiguousClass(
            label=source.classes[code],
            cause="scattered" if verdicts.scattered[code] else "overlap",
            confused_with=likeliest.get(code),
        )
        for code in listed
    ]


def _ambiguity_message(result: AuditResult) -> str:
    reasons: dict[frozenset[Label | None], str] = {}  # Two classes that overlap are named once.
    for it in result.ambiguous_classes:
        other = "other classes" if it.confused_with is None else repr(it.confused_with)
        if it.cause == "overlap":
            pair, reason = {it.label, it.confused_with}, f"{it.label!r} overlaps with {other}"
        else:
            pair, reason = {it.label}, f"much of {it.label!r} lies among {other}"
        reasons.setdefault(frozenset(pair), reason)
    named = "; ".join(list(reasons.values())[:_MAX_REASONS])
    if len(reasons) > _MAX_REASONS:
        named += f"; and so on, for {result.n_ambiguous_classes} classes in all"
    outcome = (
        "Between those classes, rows are flagged only as far as the noise among others explains."
        if result.n_flagged
        else "Their rows are ranked, but none is flagged."
    )
    return (
        f"Wrong labels cannot be told from overlap: {named}. {outcome} Check the top of the "
        "ranking against its source, or set the classes apart with another scaling, metric or "
        "columns."
    )


def _warnings(dataset: Description, result: AuditResult) -> list[Notice]:
    warnings = []
    if origin := dataset.derived_from:
        message = (
            "Editing removed the rows that their neighbors outvote, so few wrong labels can stand "
            f"out. Audit {origin.dataset!r} to find them."
        )
        warnings.append(Notice(code="reduced_dataset", message=message))
    if result.ambiguous_classes:
        warnings.append(Notice(code="weak_evidence", message=_ambiguity_message(result)))
    if result.n_flagged > len(result.relabel):
        message = (
            f"relabel lists the first {len(result.relabel)} of {result.n_flagged} flagged rows. "
            "The job's rows hold them all."
        )
        warnings.append(Notice(code="relabel_truncated", message=message))
    return warnings


KIND = JobKind(
    "audit",
    AuditRequest,
    check,
    run,
    "Rank the rows by how likely their label is wrong.",
    footprint=Footprint(1100, k=33),
)
