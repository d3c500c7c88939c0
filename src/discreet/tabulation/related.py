"""Things added up that follow from each other, as a total does from its parts, or a flat fee from a count."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from discreet.model.arrays import Flags
from discreet.tabulation.measures import Measure
from discreet.tabulation.rules import row_hashes

_CLOSE = 1e-3
"""Allows for amounts that were rounded, and for a few rows that break the relation."""


class RelatedMeasures:
    """A cell that is hidden in a part is hidden in the whole; and the other way, if a whole is unsafe where no part is.

    Those `asked` for whose atoms are a linear combination of the others' all count as parts of each other.
    """

    def __init__(
        self,
        measures: Mapping[str | None, Measure],
        asked: Collection[str | None],
        parts: Mapping[str, Sequence[str | None]],
    ) -> None:
        values = np.stack([measures[column].atom_values for column in asked], axis=1)
        values /= np.linalg.norm(values, axis=0).clip(min=np.finfo(float).tiny)
        bound = []
        for column, own in zip(asked, values.T, strict=True):
            others = values[:, [each != column for each in asked]]
            if own.any() and np.linalg.norm(own - others @ np.linalg.lstsq(others, own)[0]) < _CLOSE:
                bound.append(column)
        self._cells = {column: row_hashes(each.extents) @ np.array([1, 1j]) for column, each in measures.items()}
        self._parts = {
            column: measures.keys() & {*parts.get(column or "", ()), *bound * (column in bound)} for column in asked
        }
        unsafe = {column: set(self._cells[column][each.problem.unsafe]) for column, each in measures.items()}
        for whole in parts.keys() & asked:
            own = measures.keys() & parts[whole]
            if unsafe[whole].difference(*(unsafe[part] for part in own)):  # as where its parts cancel
                for part in own & self._parts.keys():
                    self._parts[part].add(whole)

    def alike(self, hidden: Mapping[str | None, Flags]) -> dict[str | None, Flags]:
        """The pattern of each, with the cells that its parts hide. Empty cells have nothing in common."""
        found = dict(hidden)
        for column, parts in self._parts.items():
            cells = np.concatenate([[], *(self._cells[part][hidden[part]] for part in parts)])
            found[column] = hidden[column] | np.isin(self._cells[column], cells[cells != 0])
        return found if all((found[each] == hidden[each]).all() for each in found) else self.alike(found)
