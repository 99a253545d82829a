"""The evidence behind a version's label sets, and behind its rejection of strangers."""

from dataclasses import replace

from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.knn.calibration import Calibration, Evidence
from vicinal.knn.progress import Progress
from vicinal.knn.vote import VoteRule


def calibration_of(source: Version, rule: VoteRule, progress: Progress) -> Calibration:
    """Leaving one out would flatter a learned distance, so that brings evidence of its own."""
    if origin := source.description.derived_from:
        raise Invalid(
            f"The {origin.kind} job chose these rows by their labels, so they cannot show how "
            "often a vote is right, or how far queries lie. Use its source."
        )
    rule = replace(rule, max_distance=None, min_share=None)

    def calibrate() -> Calibration:
        learned = source.model.learned
        evidence = learned.evidence_in(source.classes) if learned else None
        evidence = evidence or Evidence.leaving_one_out(source.training, rule.k, progress)
        return Calibration.of(evidence, source.training, rule)

    factors = None if rule.class_weights is None else rule.class_weights.tobytes()
    return source.remembered((replace(rule, class_weights=None), factors), calibrate)
