"""From the options of a request to the rule that votes."""

from vicinal.errors import Fault, Invalid
from vicinal.terms import TieBreak, Weights


def tie_break_for(k: int, weights: Weights, named: TieBreak | None) -> TieBreak:
    """An even k invites ties, so the caller must have chosen how they are broken."""
    if named is None and k % 2 == 0 and weights == "uniform":
        detail = (
            f"k is {k}, and an even k invites tied votes. Use an odd k, or name a tie_break: "
            "nearest, lowest_label or abstain."
        )
        raise Invalid(detail, [Fault(detail, pointer="/k")])
    return named or "nearest"
