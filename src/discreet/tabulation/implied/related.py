"""Things added up that follow from each other, as a total does from its parts, or a flat fee from a count."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discreet.model.arrays import Flags
from discreet.model.conditions import Condition
from discreet.tables.contributions import root_sums_of_squares
from discreet.tabulation.atoms import TableAtoms
from discreet.tabulation.layout import CrossTable
from discreet.tabulation.measures import Measure
from discreet.tabulation.options import RelatedSlices, TabulationOptions
from discreet.tabulation.rules import row_hashes

_CLOSE = 1e-3
"""Allows for amounts that were rounded, and for a few rows that break the relation."""


class _KeyedCells(NamedTuple):
    column: str | None
    keys: NDArray[np.complex128]
    """Equal for cells of the same people. 0 for each that is empty, or not meant."""


class RelatedMeasures:
    """A cell that is hidden in a part is hidden in the whole; and the other way, if a whole is unsafe where no part is.

    Those `asked` for whose atoms are a linear combination of the others' all count as parts of each other.
    """

    def __init__(
        self,
        measures: Mapping[str | None, Measure],
        asked: Collection[str | None],
        options: TabulationOptions,
        atoms: TableAtoms,
    ) -> None:
        self._measures = measures
        self._cells = {column: _KeyedCells(column, row_hashes(each.extents)) for column, each in measures.items()}
        values = np.stack([measures[column].atom_values for column in asked], axis=1)
        values /= np.linalg.norm(values, axis=0).clip(min=np.finfo(float).tiny)
        bound = []
        for column, own in zip(asked, values.T, strict=True):
            others = values[:, [each != column for each in asked]]
            if own.any() and np.linalg.norm(own - others @ np.linalg.lstsq(others, own)[0]) < _CLOSE:
                bound.append(self._cells[column])
        self._links = [(part, whole) for part in bound for whole in bound]
        for column in options.parts.keys() & asked:
            parts = [self._cells[each] for each in measures.keys() & options.parts[column]]
            self._links += self._both_ways(self._cells[column], parts, [each for each in parts if each.column in asked])

        @cache
        def has_amount(name: str) -> Flags:
            """For each atom."""
            beyond = 0, atoms.count - len(atoms.classes)
            return np.pad(root_sums_of_squares(atoms.table, atoms.classes, [name]), beyond) > 0

        for each in options.sliced:
            keys = {column: _line_keys(measures[column], each.by, options, atoms) for column in each.terms}
            self._link_slices(each, keys, has_amount)

    def alike(self, hidden: Mapping[str | None, Flags]) -> dict[str | None, Flags]:
        """The pattern of each, with the cells that its parts hide."""
        found = dict(hidden)
        for part, whole in self._links:
            keys = part.keys[hidden[part.column]]
            found[whole.column] = found[whole.column] | np.isin(whole.keys, keys[keys != 0])
        return found if all((found[each] == hidden[each]).all() for each in found) else self.alike(found)

    def _both_ways(
        self, whole: _KeyedCells, parts: list[_KeyedCells], written: list[_KeyedCells]
    ) -> Iterator[tuple[_KeyedCells, _KeyedCells]]:
        """Pairs in which the second hides what the first does."""
        own, *theirs = (set(each.keys[self._measures[each.column].problem.unsafe]) for each in (whole, *parts))
        yield from ((part, whole) for part in parts)
        if own.difference({0}, *theirs):  # as where its parts cancel
            yield from ((whole, part) for part in written)

    def _link_slices(
        self, sliced: RelatedSlices, lines: Mapping[str, NDArray[np.complex128]], has_amount: Callable[[str], Flags]
    ) -> None:
        """Within each of the `lines`, the lead and its totals hide what the other terms and the remainder do."""
        summed, measure = sliced.summed, self._measures[sliced.summed]
        keys, cells, is_lead = lines[summed], measure.cells, has_amount(sliced.lead)
        atoms = has_amount(sliced.terms[summed]), is_lead, has_amount(summed) & ~is_lead
        has_term, has_lead, has_more = (cells @ each > 0 for each in atoms)
        for own in measure.places.values():  # a line that lacks the lead must hide the others
            has_lead[own] |= has_lead[own].any() & has_term[own] & ~np.isin(keys[own], keys[own][has_lead[own]])

        terms = [_KeyedCells(summed, keys * (has_term & ~has_lead))]
        for column in (each for each in sliced.terms if each != summed):
            theirs, is_term = self._measures[column].cells, has_amount(sliced.terms[column])
            has_only_terms = (theirs @ is_term > 0) & (theirs @ (has_amount(column) & ~is_term) == 0)
            terms.append(_KeyedCells(column, lines[column] * has_only_terms))
        parts = [*terms, *(self._cells[name] for name in sliced.parts)]
        self._links += self._both_ways(_KeyedCells(summed, keys * has_lead), parts, terms)

        # Terms can be worked out from each other, so they are no cover for another slice in their line's total.
        totals = _KeyedCells(summed, keys * (has_lead & has_more))
        self._links += [(_KeyedCells(summed, keys * each), totals) for each in (has_lead & ~has_more, ~has_term)]


def _line_keys(
    measure: Measure, by: Collection[str], options: TabulationOptions, atoms: TableAtoms
) -> NDArray[np.complex128]:
    """Equal for cells that differ only in the columns `by`."""
    keys = np.zeros(measure.extents.shape[0], np.complex128)
    for (index, _), cells in measure.places.items():
        request, hierarchies = options.tables[index], options.hierarchies(options.tables[index])
        table, is_line = CrossTable.of(atoms, hierarchies), [each[0] not in by for each in hierarchies]
        lines = CrossTable([each for each, kept in zip(table.dimensions, is_line, strict=True) if kept])
        where = (each for each in map(Condition.parse, request.where) if each.column not in by)
        shape = np.where(is_line, table.shape, 1).astype(np.int64)
        keys[cells] = np.broadcast_to(row_hashes(lines.sums(atoms.meeting(where))).reshape(shape), table.shape).ravel()
    return keys
