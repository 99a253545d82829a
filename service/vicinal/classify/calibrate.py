"""The evidence behind a version's label sets, and behind its rejection of strangers."""

from dataclasses import replace

import numpy as np

from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.knn.calibration import Calibration, Evidence
from vicinal.knn.progress import Progress
from vicinal.knn.vote import VoteRule

_MAX_KEPT = 4


def calibration_of(source: Version, rule: VoteRule, progress: Progress) -> Calibration:
    """Leaving one out would flatter a learned distance, so that brings evidence of its own."""
    if origin := source.description.derived_from:
        raise Invalid(
            f"The {origin.kind} job chose these rows by their labels, so they cannot show how "
            "often a vote is right, or how far queries lie. Use its source."
        )
    rule = replace(rule, max_distance=None, min_share=None)
    factors = None if rule.class_weights is None else rule.class_weights.tobytes()
    key, known = (replace(rule, class_weights=None), factors), source.calibrations
    if (calibration := known.get(key)) is None:
        calibration = Calibration.of(_evidence(source, rule, progress), source.training, rule)
        if len(known) >= _MAX_KEPT:
            known.clear()
        known[key] = calibration
    return calibration


def _evidence(source: Version, rule: VoteRule, progress: Progress) -> Evidence:
    """Under a filter, queries are taken to be like the rows that pass it."""
    if source.allowed is not None:
        passed = source.training.take(np.flatnonzero(source.allowed).astype(np.int32))
        return Evidence.leaving_one_out(passed, rule.k, progress)
    learned = source.model.learned
    evidence = learned.evidence_in(source.classes) if learned else None
    return evidence or Evidence.leaving_one_out(source.training, rule.k, progress)
