"""Pool the lasting labels that are rare enough to trace, where paths are nearly all unique, or are not known."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from discreet.dataset.dataset import Dataset
from discreet.history.alignment import with_later_names
from discreet.history.contents import Contents, comparable, follows_people, paired_by_person
from discreet.history.paths import HOLDERS_AMONG_K
from discreet.history.periods import Periods
from discreet.model.recodings import POOLED, Groups
from discreet.tables.classes import count_classes

_FEW_SHARED = 0.1
_MARGIN = 1.2
"""So that a label stays common when a few people are held back."""


def lasting_over_events(file: Contents) -> list[str]:
    """The sensitive columns that a table of events, such as claims, repeats on each of a person's rows."""
    panel = Periods.of(file)
    return panel.lasting if panel and not panel.follows_people else []


def lasting_on_unknown_paths(earlier: Sequence[Contents], later: Contents) -> list[str]:
    """The sensitive columns of files that share next to no identifier, and so may be of people with reissued ones."""
    unknown = (
        with_later_names(file, later)
        for file in earlier
        if follows_people(file, later)
        and len(paired_by_person(file, later).later) < _FEW_SHARED * min(len(file), len(later))
    )
    return [name for file in unknown for name in comparable(file, later, later.sensitive)]


def with_common_labels(dataset: Dataset, columns: Collection[str], k: int) -> Dataset | None:
    """None if there is nothing to pool. `columns` are in lower case."""
    fewest_rows = math.ceil(_MARGIN * HOLDERS_AMONG_K / k * dataset.rows)
    pooled = {
        name: replace(column, recoding=groups)
        for name, column in dataset.columns.items()
        if name.casefold() in columns and (groups := _common_groups(dataset, name, fewest_rows))
    }
    return replace(dataset, columns={**dataset.columns, **pooled}) if pooled else None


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
    return Groups({POOLED: POOLED} | {value: label for value, label in label_of.items() if label in common}, POOLED)
