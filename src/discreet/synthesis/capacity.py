"""How much a model may learn from its people, worked out before any attack is run.

Whatever is learnt fits the people in the table a little better than others. A membership attack's AUC exceeds a half by
about sqrt(parameters / people).
"""

import math
from collections.abc import Collection, Mapping

from discreet.spec.limits import EvaluationLimits
from discreet.synthesis.columns.raw import RawColumn
from discreet.synthesis.people import caution_for

_ADVANTAGE = 0.055
"""The density-ratio attack's AUC, less a half, over sqrt(parameters / people), as measured on public surveys."""
_SMALL_TABLE_POWER = 0.4
"""Of `caution`. In a small table the choice of parameters fits luck too: the ratio is 0.07 at 2,000 people."""
_STANDARD_ERROR = 0.26
"""Of a cross-fitted AUC, times the root of the people."""
_SAFE_SIZE, _SIZE_A_NAT, _MOST_SMOOTHING = 250, 10, 15
"""On public tables, a model of 280 passed and those past 400 often failed. Past 15 nats, more hides little."""
_FEWEST_SMOOTHED, _PEOPLE_A_NAT = 2_000, 200
"""A small table pays a high price already, and would lose associations that matter."""


def count_parameters(column: RawColumn, fewest: int) -> float:
    """Roughly: two for its ties to others, four for a smooth density, and fewer than one for each common value."""
    is_common = column.holders >= fewest
    has_spans = column.kind != "category" and column.holders[~is_common].sum() >= fewest
    return 2 + 4 * bool(has_spans) + math.pow(min(is_common.sum(), 60), 0.75)


def affordable_parameters(people: int, limits: EvaluationLimits) -> float:
    """So many leave the AUC a margin short of being shown past the tolerance, or of not clearing the ceiling."""
    error = _STANDARD_ERROR / math.sqrt(people)
    advantage = min(limits.membership_tolerance + 3 * error, limits.membership_ceiling - 2.5 * error)
    return people * (max(advantage, 0) / (_ADVANTAGE * math.pow(caution_for(people), _SMALL_TABLE_POWER))) ** 2


def smoothing_for(model_size: int, people: int, tested_share: float) -> float:
    """For a model that had so many splits and effects with none. `tested_share` of the people are ever held out.

    An attack's advantage and its error both fall as the root of the people. So whether the attack can show what a model
    knows of them depends on the model's size, and not on the table's.
    """
    wanted = (model_size * tested_share - _SAFE_SIZE) / _SIZE_A_NAT
    return max(min(wanted, (people - _FEWEST_SMOOTHED) / _PEOPLE_A_NAT, _MOST_SMOOTHING), 0.0)


def releasable_columns(parameters: Mapping[str, float], most: float, needed: Collection[str] = ()) -> list[str]:
    """The `needed` columns, and as many others as can join them within `most` parameters, in the table's order."""
    chosen, spent = set(), 0.0
    for name in sorted(parameters, key=lambda name: (name not in needed, parameters[name])):
        spent += parameters[name]
        if name in needed or spent <= most:
            chosen.add(name)
    return [name for name in parameters if name in chosen]
