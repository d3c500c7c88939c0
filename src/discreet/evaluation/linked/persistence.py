"""Whether one parent's rows go together as real ones do: what stays the same, and what one row says of a later one."""

from collections.abc import Iterator

import numpy as np

from discreet.dataset.linked_rows import LinkedRows
from discreet.evaluation.columns import MISSING, Array
from discreet.evaluation.intervals import error_by_person, normal_bounds, ranks_of
from discreet.evaluation.judging import MeasuredGap, Test
from discreet.evaluation.linked.tokens import stack_tables
from discreet.evaluation.options import EvaluationOptions
from discreet.model.arrays import Integers, turns
from discreet.model.checks import Claim
from discreet.model.holders import FEWEST_PEOPLE_TO_NAME

_LAGS = (1, 3)
"""A generator that remembers only last year passes the first, and not the second."""
_FEWEST_PEOPLE = 30


def measure_persistence(real: LinkedRows, synthetic: LinkedRows, options: EvaluationOptions) -> Test:
    return Test(
        "Persistence",
        "fidelity",
        list(_gaps(real, synthetic, options)),
        claim=Claim(
            "a person's rows follow on from each other as real ones do",
            "a person's rows do not follow on from each other as real ones do",
        ),
        sentence="Within one parent, {subject} is {value}, and {reference} in the real rows.",
        remedy="Use a generator that draws {columns} from a person's earlier rows.",
        if_empty="Too few people have two rows in one table.",
    )


def _gaps(real: LinkedRows, synthetic: LinkedRows, options: EvaluationOptions) -> Iterator[MeasuredGap]:
    limits, tables = options.limits, stack_tables([real], synthetic)
    for name, link in list(real.links.items())[1:]:
        parent = np.concatenate([real.parents[name], synthetic.parents[name] + real.size(link.parent or name)])
        person = np.concatenate([real.person(name), synthetic.person(name) + real.people])
        order = np.arange(len(parent)) if link.time else np.lexsort((options.rng(name).random(len(parent)), parent))
        for lag in _LAGS if link.time else _LAGS[:1]:
            starts = np.flatnonzero(parent[:-lag] == parent[lag:])
            pairs = np.bincount(person[starts], minlength=real.people)
            if np.count_nonzero(pairs[: real.people]) < _FEWEST_PEOPLE or not pairs[real.people :].any():
                continue
            # No generator may copy the few largest people, so their rows must not set the figure that it is held to.
            starts = starts[turns(person[starts]) < np.sort(pairs[: real.people])[-FEWEST_PEOPLE_TO_NAME]]
            before, after, whose = order[starts], order[starts + lag], person[starts]
            sides = whose < real.people, whose >= real.people
            apart = "the next row" if lag == 1 else f"{lag} rows later"
            for label, column in tables[name].columns.items():
                values = column.values()
                figures = {"share": _same}
                if column.kind != "category" and label != link.time:
                    figures["score"] = _correlation
                for unit, figure in figures.items():
                    (reference, one), (value, other) = (
                        figure(values[before[s]], values[after[s]], whose[s]) for s in sides
                    )
                    is_share = unit == "share"
                    yield MeasuredGap(
                        f"the {'share unchanged' if is_share else 'correlation'} of {label} with {apart}",
                        value,
                        reference,
                        normal_bounds(value - reference, float(np.hypot(one, other))),
                        (limits.table_error_tolerance, limits.table_error_ceiling)
                        if is_share
                        else (limits.association_tolerance, limits.association_ceiling),
                        columns=[label],
                        unit="share" if is_share else "score",
                        subgroup=True,
                    )


def _same(before: Array, after: Array, person: Integers) -> tuple[float, float]:
    """The figure and its standard error."""
    is_same = before == after
    return float(is_same.mean()), error_by_person((is_same - is_same.mean()) / len(is_same), person)


def _correlation(before: Array, after: Array, person: Integers) -> tuple[float, float]:
    is_known = (before != MISSING) & (after != MISSING)
    if is_known.sum() < _FEWEST_PEOPLE:
        return 0, 1
    ranks = [ranks_of(each[is_known]) for each in (before, after)]
    if min(each.std() for each in ranks) == 0:
        return 0, 1
    x, y = ((each - each.mean()) / each.std() for each in ranks)
    correlation = float((x * y).mean())
    return correlation, error_by_person((x * y - correlation * (x**2 + y**2) / 2) / len(x), person[is_known])
