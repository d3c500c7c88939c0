"""Synthetic people in linked tables: set some real ones aside, learn from the rest, and attack the files as written."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

from discreet.dataset.linked_rows import LinkedRows
from discreet.dataset.links import LinkedTables
from discreet.evaluation.linked.attacks import Round
from discreet.evaluation.linked.evaluate import LinkedEvaluation, evaluate_people
from discreet.evaluation.linked.reading import read_released
from discreet.evaluation.options import EvaluationOptions
from discreet.model.progress import announce
from discreet.model.wording import counted
from discreet.report.blocks import Fact
from discreet.synthesis.linked.model import MOST_HISTORY_CELLS
from discreet.synthesis.linked.result import LinkedSynthesis
from discreet.synthesis.linked.synthesise import synthesise_people, write_people
from discreet.synthesis.options import SynthesisOptions
from discreet.tables.fingerprint import fingerprint
from discreet.tables.table import Table
from discreet.techniques.core.request import Request
from discreet.techniques.core.treatment import Outlook, Treatment

_NOTES = (
    "Each synthetic person is drawn whole, with their rows in every table. Keys are running numbers, made for these "
    "files. The number of people need not be that of the real tables.",
    "Nobody has as many rows as the very largest real people do. Rows that had no parent were left out.",
)


class WrittenPeople(NamedTuple):
    made: LinkedSynthesis
    evaluation: LinkedEvaluation
    files: Mapping[str, Mapping[str, str]]
    rows_hash: str


@dataclass(frozen=True, repr=False)
class WholePeople:
    request: Request
    linked: LinkedTables
    train: LinkedRows
    holdout: LinkedRows

    @classmethod
    def set_aside(cls, request: Request, seed: int) -> Self:
        policy, linked = request.context.policy, request.context.dataset.select(request.attributes).linked
        assert linked
        real = LinkedRows.read(linked, MOST_HISTORY_CELLS, seed)
        share = min(0.5, max(policy.holdout, policy.holdout_people / real.people))
        return cls(request, linked, *real.split(share, seed + 1))

    def outlook(self, people: int | None) -> Outlook:
        return Outlook(
            gets=f"{self._size(self._people(people))}, if they pass the attacks.",
            cost=f"{self.holdout.people:,} people are set aside to test it, and it learns from {self.train.people:,}.",
            columns=self.request.attributes,
        )

    def specimen(self, options: SynthesisOptions) -> dict[str, pl.Series]:
        """Each column by its label, from the table that it belongs to."""
        made = synthesise_people(self.linked, self.train, options, self.request.context.dataset.unit.weight)
        return {
            label: column
            for name, rows in next(made.chunks()).items()
            for column in rows
            if (label := self.linked.headers[name][column.name]) in self.linked.own(name)
        }

    def write(self, options: SynthesisOptions, tests: EvaluationOptions, folder: Path) -> WrittenPeople:
        request, weight = self.request, self.request.context.dataset.unit.weight
        made = synthesise_people(self.linked, self.train, replace(options, rows=self._people(options.rows)), weight)
        written: dict[str, pl.DataFrame] = {}
        files = {}

        def read_back(name: str, table: Table) -> None:
            written[name], files[f"{name}.{request.recipient.format}"] = table.collect(), table.types

        write_people(made, folder, request.recipient.format, read_back)
        hashes = [fingerprint(self.linked.tables[name].with_rows(rows)) for name, rows in next(made.chunks()).items()]
        announce(f"{request.name}: testing the synthetic files")
        real = [rows.without(set(made.left_out) - {weight}) for rows in (self.train, self.holdout)]
        synthetic, conditions = read_released(self.linked, real[0], written)
        evaluation = evaluate_people(Round(real[0], real[1], synthetic), tests, conditions, weight)
        return WrittenPeople(made, evaluation, files, f"{' '.join(hashes)} {made.rows}")

    def complete(self, treatment: Treatment, written: WrittenPeople) -> Treatment:
        """Add what is particular to linked tables to what any synthetic release says."""
        is_whole = self.train.people + self.holdout.people == self.linked.sizes[self.linked.links.top]
        trained = f"{self.train.people:,} people" + ("" if is_whole else ", a sample of them all")
        return replace(
            treatment,
            gets=f"{self._size(written.made.rows)}: {counted(written.evaluation.rows['synthetic'], 'row')} in all.",
            used=dict.fromkeys(written.made.keys, "A fresh key.") | dict.fromkeys(written.made.columns, "Synthetic."),
            method=[
                *treatment.method,
                Fact("Trained on", trained, "measured"),
                Fact("Set aside first", f"{self.holdout.people:,} people, whom it never saw", "measured"),
            ],
            rows_hash=written.rows_hash,
            files=written.files,
            note=[*treatment.note, *_NOTES],
        )

    def _people(self, asked: int | None) -> int:
        """Rounded, or the size of the files would give away the exact number of people."""
        return asked or int(float(f"{self.train.people:.2g}"))

    def _size(self, people: int) -> str:
        tables = counted(len(self.linked.tables), "linked table")
        return f"{counted(people, 'synthetic person', 'synthetic people')} in {tables}"
