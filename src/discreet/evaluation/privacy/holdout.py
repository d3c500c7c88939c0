"""Every attack compares members with the holdout, so the holdout must be large enough, and like them."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, ndtri

from discreet.evaluation.columns import Array
from discreet.evaluation.comparison import Comparison, indices
from discreet.model.checks import Check, Claim
from discreet.model.wording import counted, listed
from discreet.spec.limits import EvaluationLimits

NAME = "Fair holdout"

_BINS = 10
_LARGEST_USEFUL_MARGIN = 0.75
_COMFORTABLE_MARGIN = 0.4
_FEWEST_IN_A_BIN = 5
_SMALLEST_DRIFT = 0.02
_FAIR = Claim(
    "enough people were left out of the data, at random, to test the attacks on", "the attacks cannot be tested"
)


def check_holdout(folds: Sequence[Comparison], limits: EvaluationLimits) -> Check:
    """Of a single holdout, or of the folds of a cross-fitting."""
    members, others = (folds[0].count_people(rows) for rows in (folds[0].train, folds[0].holdout))
    sizes = f"{counted(others, 'person', 'people')} held out and {members:,} trained on"
    scarcest, where = min(members, others), "each of the holdout and the training table"
    if len(folds) > 1:
        scarcest, where = members + others, "all"
        sizes = f"{scarcest:,} people, each held out in one of {len(folds)} folds"
    alpha = limits.false_alarm_rate / 10 / len(folds)
    if drifted := list(dict.fromkeys(name for fold in folds for name in _drifted(fold, alpha))):
        return _FAIR.check(
            NAME,
            "inconclusive",
            f"The holdout differs from the training table in {listed(drifted)}, which attacks would take for a leak.",
            "Draw the holdout at random from the same table, before synthesis.",
        )
    # Ranks have a variance of 1/12.
    margin = ndtri((1 + limits.confidence) / 2) * math.sqrt((1 / members + 1 / others) / 12 / len(folds))
    finding = f"With {sizes}, an attack's AUC is known to within {margin:.3f}"
    if margin < _LARGEST_USEFUL_MARGIN * limits.membership_ceiling:
        return _FAIR.check(NAME, "pass", f"{finding}. The two groups look alike.")
    needed = math.ceil((margin / _COMFORTABLE_MARGIN / limits.membership_ceiling) ** 2 * scarcest / 100)
    return _FAIR.check(
        NAME,
        "inconclusive",
        f"{finding}: too loosely for the ceiling of {limits.membership_ceiling:.3f}.",
        f"Use at least {100 * needed:,} people in {where}.",
    )


def _drifted(comparison: Comparison, alpha: float) -> list[str]:
    rows = indices(comparison.sampled(comparison.train), comparison.sampled(comparison.holdout))
    one_a_person = rows[np.diff(comparison.people[rows], prepend=-1) > 0]
    is_member = one_a_person < comparison.train.stop
    return [
        name
        for name, column in comparison.columns.items()
        if _chance_of_difference(column.bins(_BINS, one_a_person), is_member) < alpha / len(comparison.columns)
    ]


def _chance_of_difference(bins: Array, is_member: Array) -> float:
    """Pearson's test, on a difference that is large enough to matter."""
    totals = np.bincount(bins)
    share = is_member.mean()
    kept = totals * min(share, 1 - share) >= _FEWEST_IN_A_BIN
    excess = (np.bincount(bins, is_member) - share * totals)[kept]
    if kept.sum() < 2 or np.abs(excess).sum() / (2 * len(bins) * share * (1 - share)) < _SMALLEST_DRIFT:
        return 1
    return float(chdtrc(kept.sum() - 1, (excess**2 / totals[kept]).sum() / (share * (1 - share))))
