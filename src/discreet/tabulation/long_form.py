"""Refuse a table in which three or more labels of a dimension stand for amounts that follow from each other.

Incurred less paid less fees is the reserve, whether those are columns or rows. Only as columns can it be protected.
"""

from collections.abc import Iterator
from itertools import chain, combinations

import numpy as np
import polars as pl
from scipy.sparse import eye_array

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.conditions import Condition
from discreet.model.errors import InputError
from discreet.model.wording import listed
from discreet.spec.statistics import TableRequest
from discreet.tables.conditions import keep_rows
from discreet.tables.contributions import Contributions
from discreet.tables.recode import recode
from discreet.tables.sample import sample_people, shuffled
from discreet.tabulation.group_fits import Grouping
from discreet.tabulation.group_relations import group_relations
from discreet.tabulation.options import CellRules
from discreet.tabulation.rates import fit_rate, stands_out
from discreet.tabulation.relations import linear_relations, usable
from discreet.tabulation.rules import Contributors, is_dominated, is_few

_SAMPLED_ROWS = 50_000
_FEWEST_LABELS, _MOST_LABELS = 3, 30
"""The difference of two slices is protected where it stands."""
_OFTEN = 0.1
_AMOUNT = "__amount"


def refuse_related_slices(dataset: Dataset, request: TableRequest, column: str, rules: CellRules) -> None:
    """Unless what the relation leaves is safe in every line, or its labels are already related two by two."""
    person, by = dataset.repeated_person, [name for name in request.by if name != column]
    if not (person and by and dataset.table.is_numeric(column)) or person in (column, *by):
        return
    kept = keep_rows(dataset.table, map(Condition.parse, request.where)).select([person, *by, column])
    sample = kept.with_rows(sample_people(kept, _SAMPLED_ROWS, person=person, seed=0))
    rows = recode(sample, dataset.recodings(by)).collect().with_columns(pl.col(by).fill_null(""))
    rows = rows.group_by(person, *by).agg(pl.col(column).cast(pl.Float64).sort().sum().alias(_AMOUNT))
    for name in by:
        owner = [person, *(other for other in by if other != name)]
        several = rows.filter(pl.len().over(owner) >= _FEWEST_LABELS)
        if (
            5 * len(several) < len(rows)
            or not _FEWEST_LABELS <= len(labels := several[name].unique().sort()) <= _MOST_LABELS
        ):
            continue
        amounts = (pl.col(_AMOUNT).filter(pl.col(name) == label).sum() for label in labels)
        wide = several.group_by(owner).agg(each.alias(f"{_AMOUNT}{place}") for place, each in enumerate(amounts))
        wide = shuffled(wide)
        line = wide[owner[1:]].to_struct().rank("dense").to_numpy() - 1 if len(by) > 1 else np.zeros(len(wide), int)
        terms, is_whole = usable(wide.drop(owner).to_numpy()), sample.row_count == kept.row_count
        for is_term, left in chain(_exact_relations(terms), _relations_by_line(terms, line)):
            if not _is_harmless(terms, left, line, rules, is_whole=is_whole):
                raise InputError(
                    f'For many people, the amounts of "{column}" where "{name}" is {listed(labels.filter(is_term))} '
                    "follow from each other. Subtracting them could give a few people's amounts, or a hidden cell.",
                    "Tabulate by wider groups. Or give each of those labels a column of its own, and sum each.",
                    where=name,
                )


def _exact_relations(terms: Floats) -> Iterator[tuple[Flags, Floats]]:
    """The terms of each that needs three or more, and what it leaves in each row."""
    for weights, _, holds in linear_relations(terms):
        if (is_term := weights[:-1] != 0).sum() >= _FEWEST_LABELS and _needs_all(terms[:, is_term], holds):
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
                left = (whole - expected) * ~each.holds(whole, expected)
                yield is_term, left * stands_out(left, each.drift * whole, line)


def _needs_all(terms: Floats, holds: Flags) -> bool:
    """Whether a relation often `holds` where no two of its `terms` follow from each other, as equal months do."""
    for new, old in combinations(terms.T, 2):
        follows = fit_rate(new, old).is_exact(new, old)
        holds = holds & ~(follows & (follows.mean() > 0.5))
    return bool((holds & (np.count_nonzero(terms, axis=1) >= _FEWEST_LABELS)).mean() > _OFTEN)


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
