"""A quick estimate of suppression, for the search: groups are split key by key, as the ordered solver splits them."""

from collections.abc import Sequence

import numpy as np

from discreet.anonymity.hierarchies import Level
from discreet.anonymity.options import ColumnRoles, PrivacyModel
from discreet.model.arrays import Flags, Floats, Integers
from discreet.risk.diversity import ValueCounts, is_ordered, t_closeness
from discreet.tables.classes import Keys
from discreet.tables.levels import codes_under
from discreet.tables.people import person_codes
from discreet.tables.sample import sample_people
from discreet.tables.table import Table

SAMPLE_ROWS = 250_000
_MOST_VALUES = 32
"""A sensitive column with more is taken in this many runs of values."""


def search_sample(table: Table, roles: ColumnRoles) -> Table:
    """Each person's rows stand together."""
    columns = table.select([*roles.written, *roles.unwritten, *roles.background, *roles.unreleased])
    rows = sample_people(columns, SAMPLE_ROWS, person=roles.household or roles.person, seed=0)
    return table.with_rows(rows.sort(roles.person, maintain_order=True) if roles.person else rows)


class SuppressionEstimator:
    def __init__(self, sample: Table, model: PrivacyModel, rows: int, person: str | None, sensitive: Keys) -> None:
        """`sample` stands for a table of `rows` rows."""
        self.model, self.size = model, sample.row_count
        self.k = self.least_pool = max(2.0, model.people * self.size / rows)
        people = person_codes(sample.select([person]).collect(), person) if person else np.zeros(0)
        self.repeats = np.flatnonzero(people[1:] == people[:-1]) + 1
        self.guarded: list[tuple[Integers, bool, Flags]] = []
        for name, recoding in sensitive.items() if model.guards_values else ():
            (codes,) = codes_under(sample, name, [recoding])
            codes = codes + (codes.max() == 1)  # in a flag, missing is the other value
            shares = np.bincount(codes) / self.size
            if shares[1:].max(initial=0) > 0.5 and model.closeness is None and (model.diversity or 1) <= 2:
                codes = np.where(codes > 0, 1 + (codes != shares.argmax()), 0)  # all that matters is who is unusual
                if model.diversity == 2:
                    self.least_pool = max(self.least_pool, 1 / max(float((codes == 2).mean()), 1 / self.size))
            values = -(-codes * min(_MOST_VALUES, codes.max()) // max(codes.max(), 1))  # 0 stays missing
            sizes = np.bincount(values)
            is_minor = (sizes[1:] <= sizes[1:].sum() / 2) & (2 * sizes[0] <= self.size)
            self.guarded.append((values, is_ordered(sample, name, recoding), is_minor))

    def losses(self, keys: Sequence[Level]) -> tuple[Floats, Floats]:
        """The share of its cells that each key loses, and the worth that it keeps, if they are taken in this order."""
        lost, worth = np.zeros((2, len(keys)))
        group, groups = np.zeros(self.size, np.int64), 1
        for index, level in enumerate(keys):
            if level.bits == 0:
                continue
            width = len(level.shares)
            split, names = group * width + level.codes, None
            if groups * width > 4 * self.size:
                names, split = np.unique(split, return_inverse=True)
            rows = np.bincount(split)
            parent, code = np.divmod(np.arange(len(rows)) if names is None else names, width)
            keeps, exposed = self._keeping(split, rows)
            pools, staying = (np.bincount(parent, rows * each, groups) for each in (~keeps, keeps))
            lent = np.maximum(self.least_pool * (pools > 0) - pools, 2 * np.bincount(parent, rows * exposed, groups))
            shown = rows * keeps * (1 - np.minimum(lent, staying) / staying.clip(1))[parent]
            lost[index] = 1 - shown.sum() / self.size
            worth[index] = level.worth(np.bincount(code, shown, width) / self.size, self.model.importance)
            pool_numbers = keeps.sum() + (pools > 0).cumsum() - 1
            group = np.where(keeps, keeps.cumsum() - 1, pool_numbers[parent])[split]
            groups = int(keeps.sum() + (pools > 0).sum())
        return lost, worth

    def _keeping(self, split: Integers, rows: Integers) -> tuple[Flags, Flags]:
        """The parts that can stand alone, and those that would expose a value."""
        again = self.repeats[split[self.repeats] == split[self.repeats - 1]]
        keeps = rows - np.bincount(split[again], minlength=len(rows)) >= self.k
        large, exposed = np.flatnonzero(keeps), np.zeros(len(rows), np.bool_)
        place = np.where(keeps, keeps.cumsum() - 1, len(large))[split] if self.guarded else split
        for values, ordered, is_minor in self.guarded:
            width = len(is_minor) + 1
            cells = np.bincount(place * width + values, minlength=(len(large) + 1) * width).reshape(-1, width)[:, 1:]
            fails = (cells * is_minor).max(axis=1, initial=0) > self.model.max_certainty * cells.sum(axis=1)
            if self.model.closeness is not None:
                fails |= t_closeness(ValueCounts.of(cells, ordered=ordered)) > self.model.closeness
            exposed[large] |= fails[:-1]
            keeps[large] &= np.count_nonzero(cells[:-1], axis=1) >= (self.model.diversity or 0)
        return keeps & ~exposed, exposed
