"""Pool the lasting labels that are rare enough to trace, where paths are nearly all unique, or are not known."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.hierarchies import sensitive_bands
from discreet.dataset.dataset import Dataset
from discreet.history.alignment import FilePair
from discreet.history.arrivals import arrivals
from discreet.history.contents import Contents
from discreet.history.paths import HOLDERS_AMONG_K
from discreet.history.periods import Periods
from discreet.history.recurring import recurring_values
from discreet.model.recodings import POOLED, Bands, Groups, Recoding
from discreet.tables.classes import count_classes

_MARGIN = 1.2
"""So that a label stays common when a few people are held back."""


def columns_to_pool(pairs: Sequence[FilePair], later: Contents, k: int) -> set[str]:
    """Those that last or recur in a table of events, and those that are followed on unknown paths."""
    panel = Periods.of(later)
    over_events = panel.lasting if panel and not panel.follows_people else []
    if later.people < len(later) and not panel:
        over_events = [name for pair in pairs if pair.follows_people for name in pair.lasting]
    recurring = (each.column for each in recurring_values(pairs, later))
    return {*over_events, *recurring, *(name for each in arrivals(pairs, later, k) for name in each.columns)}


def common_recodings(dataset: Dataset, solved: Anonymiser, columns: Collection[str]) -> dict[str, Recoding]:
    """For each of the `columns`, in lower case, that has rare labels and would keep more than one without them."""
    fewest_rows = math.ceil(_MARGIN * HOLDERS_AMONG_K / solved.model.k * dataset.rows)
    found = {
        name: _common_bands(solved, name, fewest_rows)
        if solved.table.is_numeric(name) and not isinstance(recoding, Groups)
        else _common_groups(dataset, name, fewest_rows)
        for name, recoding in solved.sensitive.items()
        if name.casefold() in columns and name not in solved.roles.microaggregate
    }
    return {name: recoding for name, recoding in found.items() if recoding}


def _common_bands(solved: Anonymiser, name: str, fewest_rows: int) -> Bands | None:
    """From the top down, a band that has too few rows joins the one below it. Exact amounts are banded first."""
    bands: Recoding | None = solved.sensitive[name]
    if not isinstance(bands, Bands):
        bands = sensitive_bands(solved.sample, name, solved.roles.person, solved.model.k, is_whole=False)
    if bands is None:
        return None
    classes = count_classes(solved.table, {name: bands})
    rows = dict(zip(classes.levels[0], classes.rows.tolist(), strict=True))
    *below, ceiling = np.cumsum([rows.get(label, 0) for label in bands.labels]).tolist()
    edges: list[float] = []
    for edge, under in zip(reversed(bands.edges), reversed(below), strict=True):
        if min(under, ceiling - under) >= fewest_rows:
            edges, ceiling = [edge, *edges], under
    return merged if edges and (merged := Bands(tuple(edges))) != solved.sensitive[name] else None


def _common_groups(dataset: Dataset, name: str, fewest_rows: int) -> Groups | None:
    """The rarest labels join one pool, until it and every other label have enough rows. None if all would."""
    before = dataset.columns[name].recoding
    if not (isinstance(before, Groups) or (before is None and dataset.table.types[name] == "text")):
        return None
    classes = count_classes(dataset.table, {name: before})
    rows = {label: count for label, count in zip(classes.levels[0], classes.rows.tolist(), strict=True) if label}
    rarest_first = sorted(rows, key=lambda label: (label != POOLED, rows[label]))
    if min(rows.values(), default=fewest_rows) >= fewest_rows:
        return None
    rare = sum(count < fewest_rows or label == POOLED for label, count in rows.items())
    filled = int(np.searchsorted(np.cumsum([rows[label] for label in rarest_first]), fewest_rows)) + 1
    if not (common := set(rarest_first[max(rare, filled) :])):
        return None
    label_of = before.label_of if before else {label: label for label in rows}
    return Groups.pooling_the_rest({value: label for value, label in label_of.items() if label in common})
