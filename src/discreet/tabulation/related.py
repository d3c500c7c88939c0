"""Things added up that follow from each other, as a total does from its parts, or a flat fee from a count."""

from collections.abc import Mapping

import numpy as np

from discreet.model.arrays import Flags
from discreet.tables.differences import ColumnDifference
from discreet.tabulation.measures import Measure
from discreet.tabulation.rules import row_hashes

_CLOSE = 1e-3
"""Allows for amounts that were rounded, and for a few rows that break the relation."""


class RelatedMeasures:
    """Those whose atoms are a linear combination of the others'. A cell hidden in one must be hidden in each."""

    def __init__(self, measures: Mapping[str | None, Measure], differences: Mapping[str, ColumnDifference]) -> None:
        known = {column for name, each in differences.items() for column in (name, *each.signs)}
        values = np.stack([each.atom_values for each in measures.values()], axis=1)
        values /= np.linalg.norm(values, axis=0).clip(min=np.finfo(float).tiny)
        self._cells = {}
        for (column, measure), own in zip(measures.items(), values.T, strict=True):
            others = values[:, [each != column for each in measures]]
            if column in known or (
                own.any() and np.linalg.norm(own - others @ np.linalg.lstsq(others, own)[0]) < _CLOSE
            ):
                self._cells[column] = row_hashes(measure.extents) @ np.array([1, 1j])

    def alike(self, hidden: Mapping[str | None, Flags]) -> dict[str | None, Flags]:
        """The pattern of each, with the cells that the others hide. Empty cells have nothing in common."""
        anywhere = [each for column, cells in self._cells.items() for each in cells[hidden[column]] if each]
        return {column: hidden[column] | np.isin(cells, anywhere) for column, cells in self._cells.items()}
