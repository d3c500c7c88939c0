"""Pool the lasting labels that are rare enough to trace, where nearly every path is one person's own."""

import math
from dataclasses import replace

import numpy as np

from discreet.dataset.dataset import Dataset
from discreet.history.contents import Contents
from discreet.history.paths import HOLDERS_AMONG_K
from discreet.history.periods import Periods
from discreet.model.recodings import POOLED, Groups
from discreet.tables.classes import count_classes

_MARGIN = 1.2
"""So that a label stays common when a few people are held back."""


def with_common_labels(dataset: Dataset, file: Contents, k: int) -> Dataset | None:
    """For a table of events, such as claims. None for any other, or if there is nothing to pool."""
    panel = Periods.of(file)
    if panel is None or panel.follows_people:
        return None
    fewest_rows = math.ceil(_MARGIN * HOLDERS_AMONG_K / k * len(file))
    pooled = {
        name: replace(dataset.columns[name], recoding=groups)
        for name in panel.lasting
        if (groups := _common_groups(dataset, name, fewest_rows))
    }
    return replace(dataset, columns={**dataset.columns, **pooled}) if pooled else None


def _common_groups(dataset: Dataset, name: str, fewest_rows: int) -> Groups | None:
    """The rarest labels join one pool, until it and every other label have enough rows."""
    before = dataset.columns[name].recoding
    if not (isinstance(before, Groups) or (before is None and dataset.table.types[name] == "text")):
        return None
    classes = count_classes(dataset.table, {name: before})
    rows = {label: count for label, count in zip(classes.levels[0], classes.rows.tolist(), strict=True) if label}
    rarest_first = sorted(rows, key=lambda label: (label != POOLED, rows[label]))
    if not (rare := sum(count < fewest_rows or label == POOLED for label, count in rows.items())):
        return None
    filled = int(np.searchsorted(np.cumsum([rows[label] for label in rarest_first]), fewest_rows)) + 1
    common = set(rarest_first[max(rare, filled) :])
    label_of = before.label_of if before else {label: label for label in rows}
    return Groups({POOLED: POOLED} | {value: label for value, label in label_of.items() if label in common}, POOLED)
