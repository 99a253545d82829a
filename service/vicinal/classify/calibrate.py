"""The evidence behind a version's label sets, and behind its rejection of strangers."""

from dataclasses import replace
from functools import partial

import numpy as np

from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.knn.calibration import Calibration, Evidence
from vicinal.knn.progress import Progress
from vicinal.knn.vote import VoteRule

_MAX_KEPT = 4


def calibration_of(
    whole: Version, source: Version, rule: VoteRule, progress: Progress
) -> Calibration:
    """`source` is `whole` under any filter, and queries are taken to be like the rows that pass."""
    if origin := source.description.derived_from:
        raise Invalid(
            f"The {origin.kind} job chose these rows by their labels, so they cannot show how "
            "often a vote is right, or how far queries lie. Use its source."
        )
    rule = replace(rule, max_distance=None, min_share=None)
    factors = None if rule.class_weights is None else rule.class_weights.tobytes()
    key, known = (replace(rule, class_weights=None), factors), source.calibrations
    if (calibration := known.get(key)) is None:
        calibration = _calibrate(whole, source, rule, progress)
        if len(known) >= _MAX_KEPT:
            known.clear()
        known[key] = calibration
    return calibration


def _calibrate(whole: Version, source: Version, rule: VoteRule, progress: Progress) -> Calibration:
    """Leaving one out would flatter a learned distance, so that brings evidence of its own."""
    passed = source.training
    if source.allowed is not None:
        passed = passed.take(np.flatnonzero(source.allowed).astype(np.int32))
    calibrated = partial(Calibration.of, training=passed, rule=rule)
    learned = source.model.learned
    if not learned or not (evidence := learned.evidence_in(source.classes)):
        return calibrated(Evidence.leaving_one_out(passed, rule.k, progress))
    if source.allowed is None:
        return calibrated(evidence)
    # That evidence is of all rows, so leaving one out tells what the filter changes.
    if (start := whole.left_out.get(rule.k)) is None:
        start = Evidence.leaving_one_out(whole.training, rule.k, progress)
        whole.left_out.clear()
        whole.left_out[rule.k] = start
    end = Evidence.leaving_one_out(passed, rule.k, progress)
    return calibrated(evidence).moved(calibrated(start.first(end.depth)), calibrated(end))
