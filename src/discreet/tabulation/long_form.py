"""Refuse a table in which three or more labels of a dimension stand for amounts that follow from each other.

Incurred less paid less fees is the reserve, whether those are columns or rows. Only as columns can it be protected.
"""

from itertools import combinations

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
from discreet.tables.sample import sample_people
from discreet.tabulation.options import CellRules
from discreet.tabulation.rates import fit_rate
from discreet.tabulation.relations import Relation, linear_relations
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
        wide = wide.sort(owner).sample(fraction=1, shuffle=True, seed=0)
        terms = wide.drop(owner).to_numpy()
        line = wide[owner[1:]].to_struct().rank("dense").to_numpy() - 1 if len(by) > 1 else np.zeros(len(wide), int)
        for relation in linear_relations(terms):
            related = labels.filter(is_term := relation.weights[:-1] != 0)
            is_triple = len(related) >= _FEWEST_LABELS and _needs_all(terms[:, is_term], relation.holds)
            if is_triple and not _is_harmless(
                terms, relation, line, rules, is_whole=sample.row_count == kept.row_count
            ):
                raise InputError(
                    f'For many people, the amounts of "{column}" where "{name}" is {listed(related)} follow from each '
                    "other. Subtracting those cells could give a few people's amounts, or a cell that is hidden.",
                    "Tabulate by wider groups. Or give each of those labels a column of its own, and sum each.",
                    where=name,
                )


def _needs_all(terms: Floats, holds: Flags) -> bool:
    """Whether a relation often `holds` where no two of its `terms` follow from each other, as equal months do."""
    for new, old in combinations(terms.T, 2):
        follows = fit_rate(new, old).is_exact(new, old)
        holds = holds & ~(follows & (follows.mean() > 0.5))
    return bool((holds & (np.count_nonzero(terms, axis=1) >= _FEWEST_LABELS)).mean() > _OFTEN)


def _is_harmless(terms: Floats, relation: Relation, line: Integers, rules: CellRules, *, is_whole: bool) -> bool:
    """Whether what the relation leaves is safe in each `line` of the table.

    Where it leaves nothing, it would give a hidden cell. So all must be safe then, which a sample cannot show.
    """

    def people_if_safe(amounts: Floats) -> Integers:
        """For each line, and -1 if it is unsafe."""
        rows, lines = np.flatnonzero(amounts), int(line.max()) + 1
        entries = Contributions(rows, rows[:0], line[rows], amounts[rows], np.ones_like(rows))
        people = Contributors.of(entries, lines, rules.largest, is_count=False)
        facts = people.facts(eye_array(lines, format="csr"), rules.largest)
        return np.where(is_few(facts, rules) | is_dominated(facts, rules), -1, facts.people)

    fewest = people_if_safe((terms @ relation.weights[:-1] + relation.weights[-1]) * ~relation.holds).min()
    return bool(fewest > 0 or (fewest == 0 and is_whole and all(people_if_safe(each).min() >= 0 for each in terms.T)))
