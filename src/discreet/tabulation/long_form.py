"""Refuse tables in which three or more slices stand for amounts that follow from each other.

Incurred less paid less fees is the reserve, whether those are columns or rows. Only as columns can it be protected.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, compress

import numpy as np
from scipy.sparse import eye_array

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.conditions import Condition
from discreet.model.errors import InputError
from discreet.model.wording import listed
from discreet.spec.statistics import TableRequest
from discreet.tables.contributions import MOST_LISTED, Contributions
from discreet.tabulation.group_fits import Grouping, GroupSample, fit_groups
from discreet.tabulation.group_relations import group_relations
from discreet.tabulation.options import CellRules
from discreet.tabulation.rates import fit_rate, stands_out
from discreet.tabulation.relations import linear_relations
from discreet.tabulation.rules import Contributors, is_dominated, is_few
from discreet.tabulation.slicings import FEWEST_SLICES, SlicedAmounts, slicings

_SAMPLED_ROWS = 50_000
_OFTEN = 0.1


def refuse_related_slices(
    dataset: Dataset, summed: str, asked: Sequence[TableRequest], earlier: Sequence[TableRequest], rules: CellRules
) -> None:
    """Unless what the relation leaves is safe in every line, or its slices are already related two by two.

    The `earlier` tables count as far as today's input has their columns.
    """
    if not (person := dataset.repeated_person) or person == summed or not dataset.table.is_numeric(summed):
        return
    columns = set(dataset.table.columns)
    earlier = [each for each in earlier if columns.issuperset(Condition.parse(text).column for text in each.where)]
    for slicing in slicings(asked, earlier):
        if {person, summed} & {slicing.column, *slicing.lines}:
            continue
        sliced = slicing.amounts(dataset, person, summed, _SAMPLED_ROWS)
        if (names := _harmful_relation(sliced, rules)) and sliced and not sliced.is_whole:
            # A sample has fewer people in each line than the table has.
            names = _harmful_relation(slicing.amounts(dataset, person, summed, MOST_LISTED), rules)
        if names:
            slices = f'"{slicing.column}" is ' * slicing.is_dimension + listed(each or "otherwise" for each in names)
            raise InputError(
                f'For many people, the amounts of "{summed}" where {slices} follow from each other. '
                "Subtracting them could give a few people's amounts, or a hidden cell.",
                "Tabulate by wider groups. Or give each of those amounts a column of its own, and sum each.",
                where=slicing.column,
            )


def _harmful_relation(sliced: SlicedAmounts | None, rules: CellRules) -> list[str]:
    """The slices of the first, if there is one."""
    if sliced:
        names, terms, line, is_whole = sliced
        for is_term, left in chain(_exact_relations(terms, line), _relations_by_line(terms, line)):
            if not _is_harmless(terms, left, line, rules, is_whole=is_whole):
                return list(compress(names, is_term))
    return []


def _exact_relations(terms: Floats, line: Integers) -> Iterator[tuple[Flags, Floats]]:
    """The terms of each that needs three or more, and what it leaves in each row."""
    for weights, _, holds in linear_relations(terms):
        if (is_term := weights[:-1] != 0).sum() >= FEWEST_SLICES and _needs_all(terms, is_term, holds, line):
            yield is_term, (terms @ weights[:-1] + weights[-1]) * ~holds


def _relations_by_line(terms: Floats, line: Integers) -> Iterator[tuple[Flags, Floats]]:
    """The same for those that nearly hold, or whose weights are each `line`'s own.

    Not if each term follows from the first anyway, as a later month does.
    """
    columns, groupings = list(terms.T), [Grouping.of(0 * line), Grouping.of(line)]
    for place, whole in enumerate(columns[:-2]):
        for each in group_relations(whole, columns[place + 1 :], groupings, []):
            places = [place, *(place + 1 + part for part in each.parts)]
            is_term, parts = np.isin(np.arange(len(columns)), places), [columns[at] for at in places[1:]]
            if len(parts) > 1 and not all(fit_rate(whole, part).following.item() for part in parts):
                expected = each.expected([whole, *parts], groupings[each.grouping].group)
                if _needs_all(terms, is_term, holds := each.holds(whole, expected), line):
                    left = (whole - expected) * ~holds
                    yield is_term, left * stands_out(left, each.drift * whole, line)


def _needs_all(terms: Floats, is_term: Flags, holds: Flags, line: Integers) -> bool:
    """Whether a relation often `holds` where one of its terms follows from no single other, as equal months do."""
    own, lines = terms[:, is_term].T, Grouping.of(line)
    follows = np.zeros(own.shape, np.bool_)
    for pair in combinations(range(len(own)), 2):
        new, old = own[list(pair)]
        overall = fit_rate(new, old).is_exact(new, old)
        by_line = fit_groups(new, [old], GroupSample.of(lines, new * old != 0)).exact().is_sure
        follows[list(pair)] |= (overall & (2 * (overall & (new != 0)).sum() > np.count_nonzero(new * old))) | by_line[
            line
        ]
    is_needed = holds & ~follows.all(axis=0) & (np.count_nonzero(own, axis=0) >= FEWEST_SLICES)
    return bool(is_needed.sum() > _OFTEN * (np.count_nonzero(terms, axis=1) >= FEWEST_SLICES).sum())


def _is_harmless(terms: Floats, left: Floats, line: Integers, rules: CellRules, *, is_whole: bool) -> bool:
    """Whether what a relation has `left` is safe in each `line` of the table.

    Where it leaves nothing, it would give a hidden cell. So all must be safe then, which a sample cannot show.
    """

    def people_if_safe(amounts: Floats) -> Integers:
        """For each line, and -1 if it is unsafe."""
        rows, lines = np.flatnonzero(amounts), int(line.max()) + 1
        entries = Contributions(rows, rows[:0], line[rows], amounts[rows], np.ones_like(rows))
        people = Contributors.of(entries, lines, rules.largest, is_count=False)
        facts = people.facts(eye_array(lines, format="csr"), rules.largest)
        return np.where(is_few(facts, rules) | is_dominated(facts, rules), -1, facts.people)

    fewest = people_if_safe(left).min()
    return bool(fewest > 0 or (fewest == 0 and is_whole and all(people_if_safe(each).min() >= 0 for each in terms.T)))
