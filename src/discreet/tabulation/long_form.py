"""Refuse a table in which three or more labels of a dimension stand for amounts that follow from each other.

Incurred less paid less fees is the reserve, whether those are columns or rows. Only as columns can it be protected.
"""

from itertools import combinations

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Flags, Floats
from discreet.model.conditions import Condition
from discreet.model.errors import InputError
from discreet.model.wording import listed
from discreet.spec.statistics import TableRequest
from discreet.tables.conditions import keep_rows
from discreet.tables.recode import recode
from discreet.tables.sample import sample_people
from discreet.tabulation.rates import fit_rate
from discreet.tabulation.relations import linear_relations

_SAMPLED_ROWS = 50_000
_FEWEST_LABELS, _MOST_LABELS = 3, 30
"""The difference of two slices is protected where it stands."""
_OFTEN = 0.1
_AMOUNT = "__amount"


def refuse_related_slices(dataset: Dataset, request: TableRequest, column: str) -> None:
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
        wide = wide.sort(owner).drop(owner).sample(fraction=1, shuffle=True, seed=0)
        for relation in linear_relations(wide.to_numpy()):
            related = labels.filter(is_term := relation.weights[:-1] != 0)
            if len(related) >= _FEWEST_LABELS and _needs_all(wide.to_numpy()[:, is_term], relation.holds):
                raise InputError(
                    f'For many people, the amounts of "{column}" under {listed(related)} follow from each other. '
                    "What their cells leave when subtracted could be one person's.",
                    f'Give each of those labels of "{name}" a column of its own, and ask for the sum of each.',
                    where=name,
                )


def _needs_all(terms: Floats, holds: Flags) -> bool:
    """Whether a relation often `holds` where no two of its `terms` follow from each other, as equal months do."""
    for new, old in combinations(terms.T, 2):
        follows = fit_rate(new, old).is_exact(new, old)
        holds = holds & ~(follows & (follows.mean() > 0.5))
    return bool((holds & (np.count_nonzero(terms, axis=1) >= _FEWEST_LABELS)).mean() > _OFTEN)
