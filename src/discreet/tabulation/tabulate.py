"""Reduce the rows, find the unsafe cells, hide others to cover them, and audit the tables until nothing is exposed."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import vstack

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Flags, Floats
from discreet.model.errors import GuaranteeError, InputError
from discreet.model.identity import Stated
from discreet.model.progress import announce
from discreet.model.recodings import SUPPRESSED, Bands, content_of
from discreet.model.wording import counted, listed
from discreet.tables.cross_table import CrossLayout, write_cross_table
from discreet.tables.write import write_table
from discreet.tabulation.atoms import TOTAL
from discreet.tabulation.audit.audit import TableAudit
from discreet.tabulation.audit.reading import read_cells
from discreet.tabulation.earlier import Published
from discreet.tabulation.figures import CellValues, cell_values, table_rows
from discreet.tabulation.history import IF_UNSENT, TableHistory
from discreet.tabulation.implied.columns import with_implied_tables
from discreet.tabulation.implied.long_form import with_related_slices
from discreet.tabulation.implied.related import RelatedMeasures
from discreet.tabulation.measures import Measure, reduce_rows
from discreet.tabulation.merging import with_merged_bands
from discreet.tabulation.options import (
    STATISTIC,
    VALUE,
    Summand,
    TabulationOptions,
    statistics_of,
    summands_of,
    title_of,
)
from discreet.tabulation.problem import REASONS
from discreet.tabulation.result import LEGEND, ExactTable, ExactTables
from discreet.tabulation.shortfall import Exposed
from discreet.tabulation.solver.pattern import Suppression

MOST_TANGLE = 20_000_000
"""Unsafe cells times the cells in one slice of a table: the size of the matrix that the audit may have to work on."""


def tabulation_identity(dataset: Dataset, options: TabulationOptions) -> dict[str, Stated]:
    """All that changes the tables, beside the rows and the earlier releases."""
    columns, rules = {name: dataset.columns[name] for name in options.columns}, options.rules
    return {
        "tables": [table.model_dump(mode="json", exclude_defaults=True, exclude={"name"}) for table in options.tables],
        "recodings": {name: content_of(each) for name in options.by if (each := columns[name].recoding)},
        "sensitive": tuple(sorted(name for name, column in columns.items() if column.is_sensitive)),
        "rules": [rules.k, float(rules.p_percent), *map(float, rules.dominance or ())],
        "within": dict(options.within),
        "merge_bands": list(options.merge_bands),
        "relabelled": {name: dict(labels) for name, labels in options.relabelled.items()},
        "person": dataset.unit.person,
        "weight": dataset.unit.weight,
    }


def _refuse_tangle(measure: Measure) -> None:
    """A slice is across the longest dimension. In two dimensions the audit's matrix is sparse, so any size will do."""
    slices = [table.size // max(table.shape) for table in measure.tables if len(table.shape) > 2]
    unsafe, most = int(measure.problem.unsafe.sum()), MOST_TANGLE // max(slices, default=1)
    if unsafe > most:
        raise InputError(
            f"{counted(unsafe, 'cell')} are unsafe, and in a table of this shape at most {most:,} can be protected.",
            "Tabulate by fewer columns, or by wider bands.",
        )


class Tabulator:
    """Making one protects the tables. It writes and stores nothing."""

    def __init__(self, dataset: Dataset, options: TabulationOptions, history: TableHistory) -> None:
        announce("Adding up the cells")
        self._asked, (wider, self._options) = len(options.tables), with_implied_tables(dataset, options, history)
        wider, self._options = with_related_slices(wider, self._options, options.tables, history)
        wider = with_merged_bands(wider, self._options, history)
        self.dataset = wider.with_table(dataset.table)
        self._atoms, self._tables, self._measures = reduce_rows(wider, self._options, history)
        for each in self._measures.values():
            _refuse_tangle(each)
        announce("Choosing the cells to hide")
        self._written = dict.fromkeys(part.column for request in options.tables for part in summands_of(request))
        related = RelatedMeasures(self._measures, self._written, self._options, self._atoms)
        due = related.alike({column: each.problem.unsafe for column, each in self._measures.items()})
        self._audits, self._patterns = dict[str | None, list[TableAudit]](), dict[str | None, Suppression]()
        for column, each in self._measures.items():
            problems = each.problem.by_reader()
            stored = history.hidden_before(each.extract.measure, len(each.problem.size))
            self._audits[column] = list(map(TableAudit, problems))
            self._patterns[column] = Suppression(problems, each.tables, due[column], stored)
        announce("Auditing the tables")
        while True:
            self._hide_alike(related)
            if not (exposed := self._exposed(rows := self._rows())):
                break
            before = self._hidden
            for column, found in exposed.items():
                self._patterns[column].widen(found)
            if all((each == before[column]).all() for column, each in self._hidden.items()):
                raise GuaranteeError("The audit can still bound an unsafe cell closely, so nothing was written.")
        rows, self._implied = rows[: self._asked], rows[self._asked :]
        self.result = self._result(rows)
        if not any((each[VALUE].cast(pl.Float64, strict=False) != 0).any() for each in rows) and self.result.hidden:
            raise self._nothing_left()

    def write(self, index: int, path: Path) -> None:
        """Write one table, whole or not at all. The audit reads it back from disk, beside the others."""
        rows, request = [*(each.rows for each in self.result.tables), *self._implied], self._options.tables[index]

        def guard(written: pl.DataFrame) -> None:
            if len(written) != len(rows[index]) or self._exposed([*rows[:index], written, *rows[index + 1 :]]):
                raise GuaranteeError("The table as written does not pass the audit, so it was not kept.")

        if path.suffix.lower() == ".xlsx":
            dimensions, lines = self._options.hierarchies(request), rows[index]
            flat = [chain[0] for chain in dimensions if len(chain) == 1 and len(dimensions) > 1]
            if not flat and STATISTIC not in lines.columns:
                lines = lines.with_columns(pl.lit(next(statistics_of(request)).name).alias(STATISTIC))
            layout = CrossLayout(title_of(request), flat[-1] if flat else STATISTIC, VALUE, STATISTIC, TOTAL, LEGEND)
            write_cross_table(lines, path, layout, guard)
        else:
            write_table(rows[index], path, guard=lambda written: guard(written.collect()))

    def published(self) -> list[Published]:
        """Not a column that is here only as a part of another. A later table of it has that other as a part."""
        kept = (column for column in self._measures if column in self._written or column in self._options.differences)
        return [self._measures[column].published(self._hidden[column], self._options.tables) for column in kept]

    @property
    def _hidden(self) -> dict[str | None, Flags]:
        return {column: pattern.hidden for column, pattern in self._patterns.items()}

    def _hide_alike(self, related: RelatedMeasures) -> None:
        alike = related.alike(self._hidden)
        for column, cells in alike.items():
            self._patterns[column].hide(cells)
        if any((alike[column] != each).any() for column, each in self._hidden.items()):
            self._hide_alike(related)

    def _rows(self) -> list[pl.DataFrame]:
        rows = []
        for index, (request, table) in enumerate(zip(self._options.tables, self._tables, strict=True)):
            sums = {
                part: CellValues(
                    cell_values(table.sums(self._atoms.meeting(part.where)), self._truth(part)),
                    self._at(self._hidden, index, part),
                )
                for part in summands_of(request)
            }
            rows.append(table_rows(request, table, sums))
        return rows

    def _exposed(self, rows: Sequence[pl.DataFrame]) -> dict[str | None, Exposed]:
        """The audit is told what the rows say, and nothing of the pattern that they were made from."""
        tables = zip(rows, self._options.tables, strict=True)
        read = [
            pair for each, request in tables for pair in read_cells(each, request, self._atoms, self._truth).items()
        ]
        found = {}
        for column, measure in self._measures.items():
            sums, shown = zip(*(cells for part, cells in read if part.column == column), strict=True)
            cells = vstack(sums, format="csr") @ measure.problem.of_today
            findings = (audit.exposed(cells, np.concatenate(shown)) for audit in reversed(self._audits[column]))
            if first := next(filter(None, findings), None):
                found[column] = first
        return found

    def _truth(self, part: Summand) -> Floats:
        return self._measures[part.column].atom_values

    def _at(self, flags: Mapping[str | None, Flags], index: int, part: Summand) -> Flags:
        return flags[part.column][self._measures[part.column].places[index, part]]

    def _result(self, rows: Sequence[pl.DataFrame]) -> ExactTables:
        problems, tables = {column: each.problem for column, each in self._measures.items()}, []
        for index, (request, written) in enumerate(zip(self._options.tables[: self._asked], rows, strict=True)):
            unsafe, reasons = np.zeros(len(written), np.bool_), {}
            for reason in REASONS:
                flags = {column: problem.reasons[reason] for column, problem in problems.items()}
                parts = (filter(None, (each.top, each.bottom)) for each in statistics_of(request))
                found = np.concatenate([np.any([self._at(flags, index, p) for p in each], axis=0) for each in parts])
                reasons[reason], unsafe = int((found & ~unsafe).sum()), unsafe | found
            hidden = int((written[VALUE] == SUPPRESSED).sum())
            count = int(unsafe.sum())
            tables.append(ExactTable(title_of(request), len(written), count, hidden - count, reasons, written))
        recodings = self.dataset.recodings(self._options.by)
        bands = {name: each.edges for name, each in recodings.items() if isinstance(each, Bands)}
        return ExactTables(
            tables=tables,
            rules=self._options.rules,
            people=self.dataset.people,
            audited=sum(len(problem.owner) for problem in problems.values()),
            bounded_anyway=sum(len(audits[0].ranges.bounded_anyway) for audits in self._audits.values()),
            ranges=pl.concat(self._ranges(), how="diagonal"),
            earlier=list(dict.fromkeys(name for each in self._measures.values() for name in each.earlier)),
            bands=bands,
            source=self.dataset.table,
            merged=list(self._options.merge_bands),
            noise=max(problem.largest_over_typical for problem in problems.values()),
        )

    def _ranges(self) -> Iterator[pl.DataFrame]:
        for column, measure in self._measures.items():
            unsafe, audit = measure.problem.unsafe, self._audits[column][0].ranges
            value, place = measure.problem.cells @ measure.problem.contributors.value, np.cumsum(unsafe) - 1
            for (index, _), cells in (each for each in measure.places.items() if each[0][0] < self._asked):
                own, true = place[cells][unsafe[cells]], value[cells][unsafe[cells]]
                labels = pl.DataFrame([each.filter(unsafe[cells]) for each in self._tables[index].labels()])
                ends = pl.DataFrame({"low": true + audit.lowest[own], "high": true + audit.highest[own]})
                name = pl.Series([f"sum of {column}" if column else "count"] * len(own), dtype=pl.String)
                yield pl.DataFrame({**labels.to_dict(), STATISTIC: name, VALUE: ends.to_struct()})

    def _nothing_left(self) -> InputError:
        if earlier := self.result.earlier:
            return InputError(
                f"Every figure would have to be hidden, since too few people set this apart from {listed(earlier)}.",
                f"Send that table again, or wait until more people have come or gone. {IF_UNSENT}",
            )
        people = counted(self.result.people, "person", "people")
        return InputError(
            f"Every figure would have to be hidden. The table has {people}.", self._options.rules.in_words()
        )
