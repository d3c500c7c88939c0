"""Whether some units are safe as a class. Units stand in the order of their person's draw."""

import numpy as np

from discreet.anonymity.constraints import COVER, GUARDED_ODDS, NEED, ODDS, ClassConstraints, TieArrays
from discreet.anonymity.units import Units
from discreet.model.arrays import Floats, Integers
from discreet.model.kernels import kernel, step
from discreet.risk.certainty import ROUNDING

SAFE, TOO_SMALL, CONSPICUOUS, TOO_UNIFORM, EXPOSED = range(5)
"""The second and third depend on the keys alone."""


@step
def count_people(members: Integers, units: Units) -> int:
    people, last = 0, -1
    for unit in members:
        people += units.people[unit] * (units.person[unit] != last)
        last = units.person[unit]
    return people


@step
def judge(members: Integers, units: Units, constraints: ClassConstraints, held: Floats) -> int:
    """`SAFE`, or why not. `held` is zero for each event, before and after."""
    if count_people(members, units) < constraints.k:
        return TOO_SMALL
    if constraints.ties.clues[-1]:
        if lacking_cover(members, units, constraints.ties)[0].max() > 0:
            return CONSPICUOUS
        if _is_traced(members, units, constraints.ties):
            return EXPOSED
    verdict = SAFE
    for test in range(len(constraints.diversity)):
        total, distinct, worst = 0.0, 0, 0.0
        for unit in members:
            event = constraints.events[units.source[unit], test]
            if event >= 0:
                amount = units.mass[unit] if constraints.by_mass[test] else float(units.rows[unit])
                distinct += held[event] == 0
                held[event] += amount
                total += amount
                if constraints.limits[event] < 1:
                    worst = max(worst, held[event] / (constraints.limits[event] + ROUNDING))
        first, end = constraints.starts[test], constraints.starts[test + 1]
        gap, distance = 0.0, 0.0
        if constraints.closeness[test] < 1 and total:
            for value in range(first, end):
                gap = gap * constraints.ordered[test] + held[value] / total - constraints.overall[value]
                distance += abs(gap) / (max(end - first - 1, 1) if constraints.ordered[test] else 2)
        if end - first < len(members):
            for value in range(first, end):
                held[value] = 0
        else:
            for unit in members:
                held[max(constraints.events[units.source[unit], test], 0)] = 0
        if worst > total or distance > constraints.closeness[test] + ROUNDING:
            return EXPOSED
        if distinct < constraints.diversity[test]:
            verdict = TOO_UNIFORM
    return verdict


@step
def lacking_cover(members: Integers, units: Units, ties: TieArrays) -> tuple[Floats, Floats]:
    """By clue: the cover that is lacking, if it is above 0, and the greatest need. A person counts once."""
    lacking, most = np.zeros(ties.clues[-1]), np.zeros(ties.clues[-1])
    people, start = np.zeros((ties.leaf.shape[1], ties.figures.shape[1])), 0
    while start < len(members):
        end, rows = start, 0
        while end < len(members) and units.person[members[end]] == units.person[members[start]]:
            end, rows = end + 1, rows + units.rows[members[end]]
        for place in range(start, end):
            unit = members[place]
            for tie in range(len(people)):  # the rest of a large class counts as nobody, but has its needs
                people[tie, ties.leaf[units.source[unit], tie]] += units.people[unit] * units.rows[unit] / rows + 1e-30
        start = end
    for tie in range(len(people)):
        for leaf in range(people.shape[1]):
            for clue in range(ties.clues[tie], ties.clues[tie + 1] if people[tie, leaf] else 0):
                lacking[clue] -= people[tie, leaf] * ties.figures[COVER, leaf, clue]
                most[clue] = max(most[clue], ties.figures[NEED, leaf, clue])
    for clue in range(len(most)):
        lacking[clue] += ties.suspects * most[clue] * (1 - ROUNDING)
    return lacking, most


@step
def _is_traced(members: Integers, units: Units, ties: TieArrays) -> bool:
    """Whether a count makes some guarded person too likely to hold a clue.

    The count multiplies everybody's odds by one factor. So it is too high if it passes the count that is expected at
    the factor which brings the likeliest of those people to the limit.
    """
    for tie in range(ties.leaf.shape[1]):
        by_leaf, by_bin = np.zeros(ties.figures.shape[1]), np.zeros(len(ties.holds))
        for unit in members:
            by_leaf[ties.leaf[units.source[unit], tie]] += units.mass[unit]
            by_bin[ties.bin[units.source[unit], tie]] += units.mass[unit]
        leaves, bins = by_leaf.nonzero()[0], by_bin.nonzero()[0]
        for clue in range(ties.clues[tie], ties.clues[tie + 1]):
            excess, likeliest = 0.0, 0.0
            for each in bins:
                excess += by_bin[each] * ties.holds[each, clue]
            for leaf in leaves:
                likeliest = max(likeliest, ties.figures[GUARDED_ODDS, leaf, clue])
            if excess and likeliest:
                for leaf in leaves:
                    odds = ties.figures[ODDS, leaf, clue] * ties.most_odds / likeliest
                    excess -= by_leaf[leaf] * (odds / (1 + odds) + ROUNDING)
                if excess > 0:
                    return True
    return False


@kernel
def judge_each(order: Integers, starts: Integers, units: Units, constraints: ClassConstraints) -> Integers:
    held, verdicts = np.zeros(len(constraints.limits) + 1), np.zeros(len(starts) - 1, np.int64)
    for group in range(len(verdicts)):
        verdicts[group] = judge(order[starts[group] : starts[group + 1]], units, constraints, held)
    return verdicts
