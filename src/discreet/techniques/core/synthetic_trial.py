"""The trial of a generator of one table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.dataset.unit import PrivacyUnit
from discreet.evaluation.cross_fitting import Fold, assign_folds, evaluate_cross_fitted
from discreet.evaluation.evaluate import evaluate
from discreet.evaluation.options import EvaluationOptions
from discreet.evaluation.result import Evaluation
from discreet.model.arrays import Flags, Integers, stable_order, turns
from discreet.model.holders import FEWEST_PEOPLE_TO_NAME
from discreet.model.wording import counted, listed
from discreet.spec.policy import Policy
from discreet.synthesis.associations import ROWS_COMPARED, AssociationsKept, compare_associations
from discreet.synthesis.capacity import count_parameters
from discreet.synthesis.columns.raw import RawColumn
from discreet.synthesis.columns.types import with_common_types
from discreet.synthesis.linked.flat import has_histories
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.people import People
from discreet.synthesis.result import Synthesis
from discreet.synthesis.synthesise import synthesise_dataset
from discreet.tables.fingerprint import fingerprint
from discreet.tables.people import person_codes
from discreet.tables.sample import sample_people
from discreet.tables.split import split_table
from discreet.tables.table import Table
from discreet.tables.write import write_table
from discreet.techniques.core.request import Request
from discreet.techniques.core.synthetic_notes import association_notes
from discreet.techniques.core.treatment import Treatment
from discreet.techniques.core.trial import Files, Trial, has_holdout

MOST_ROWS, MOST_CELLS = 500_000, 20_000_000
"""Of a larger table, a sample of people of about this size is synthesised and tested."""


@dataclass(frozen=True, repr=False, kw_only=True)
class SyntheticTrial(Trial[Synthesis, Table]):
    unit = ("row", "rows")

    train: Dataset
    holdout: Table | None
    """None if every person is held out in turn."""
    member: str | None = None
    """The person's column, if people have several rows and it is their households that are held out."""

    @classmethod
    def plan(cls, dataset: Dataset, columns: Sequence[str], policy: Policy, seed: int) -> Self:
        unit = PrivacyUnit(dataset.sampling_unit, weight=dataset.unit.weight)
        member = dataset.repeated_person if dataset.repeated_person != unit.person else None
        table = dataset.table.select([*unit.columns, *filter(None, [member]), *columns])
        rows = sample_people(table, min(MOST_ROWS, MOST_CELLS // len(table.columns)), person=unit.person, seed=seed)
        if member and not has_histories(person_codes(rows, member), FEWEST_PEOPLE_TO_NAME):
            rows, member = rows.drop(member), None  # or its key in the file would show that somebody has two rows
        typed = with_common_types(rows[list(columns)], table, person_codes(rows, unit.person), FEWEST_PEOPLE_TO_NAME)
        rows, table = rows.with_columns(typed), replace(table, source=None)  # so that no fold guesses them again
        real, holdout = Dataset(table.with_rows(rows), unit), None
        if has_holdout(real.people, policy):
            parts = split_table(real.table, policy.holdout, unit.person, real.people, seed + 1, real.table.columns)
            train, holdout = (table.with_rows(part.collect()) for part in parts)
            real = real.with_table(train)
        return cls(
            policy=policy,
            seed=seed,
            is_sample=len(rows) < dataset.table.row_count,
            people=real.people,
            size=real.table.row_count,
            set_aside=holdout.row_count if holdout else 0,
            width=len(columns),
            train=real,
            holdout=holdout,
            member=member,
        )

    @cached_property
    def parameters(self) -> dict[str, float]:
        real, unit = self.train.table.collect(), self.train.unit
        people = People(person_codes(real, unit.person), np.ones(len(real)), FEWEST_PEOPLE_TO_NAME)
        columns = (RawColumn.of(column, people) for column in real.drop(*unit.columns, *filter(None, [self.member])))
        return {column.name: count_parameters(column, people.fewest) for column in columns}

    @property
    def capped_size(self) -> int:
        return len(self._capped_rows)

    @cached_property
    def _capped_rows(self) -> Integers:
        """The real rows in a random order, but no more of anybody than the twentieth largest person has."""
        person = person_codes(self.train.table.collect(), self.train.unit.person)
        rows = np.random.default_rng(self.seed).permutation(len(person))
        order, most = stable_order(person[rows]), np.sort(np.bincount(person))[-FEWEST_PEOPLE_TO_NAME:][0]
        return rows.take(np.sort(order[turns(person[rows[order]]) < most]))

    def worded(self, size: int) -> str:
        return counted(size, "synthetic record")

    def synthesise(self, options: SynthesisOptions, without: Flags | None = None) -> Synthesis:
        real, unit = self.train, self.train.unit
        if without is not None:
            real = real.with_table(real.table.with_rows(real.table.collect().filter(~without)))
        if self.member:
            real = replace(real, unit=PrivacyUnit(self.member, unit.person, unit.weight))
        return synthesise_dataset(real, options)

    def specimen(self, made: Synthesis) -> dict[str, pl.Series]:
        return next(made.chunks()).to_dict()

    def write(self, made: Synthesis, folder: Path, request: Request, test: Callable[[Table], None]) -> Files:
        files = Files()

        def read_back(written: Table) -> None:
            files[request.data_file] = written.types
            test(written)

        write_table(made.chunks(), folder / request.data_file, guard=read_back, like=made.source)
        return files

    def complete(self, treatment: Treatment, made: Synthesis) -> Treatment:
        drawn = self._drawn(made, ROWS_COMPARED).collect()
        associations = self._associations(made, drawn)
        return replace(
            treatment,
            gets=f"{self.worded(made.rows)} in {counted(len(made.columns), 'column')}.",
            measured={**treatment.measured, "associations": associations},
            # Every row is drawn from the same model and seed, so the first stand for them all.
            rows_hash=f"{fingerprint(self.train.table.with_rows(drawn.head(made.rows)))} {made.rows}",
            note=[
                *treatment.note,
                *association_notes(associations),
                "The number of rows need not be that of the real table.",
                f"Rows that share {listed(made.keys, 'or')} were drawn together. Keys are made for this file."
                if made.keys
                else "Rows are independent: nobody has several.",
            ],
        )

    def _folds(self) -> list[Flags]:
        return assign_folds(self.train.table.collect(), self.train.unit.person, self.seed + 1)

    def _drawn(self, made: Synthesis, size: int) -> Table:
        return replace(made, rows=size).collected()

    def _evaluate(
        self, made: Synthesis, synthetic: Table, folds: Sequence[tuple[Flags, Table]], asked: EvaluationOptions
    ) -> Evaluation:
        train = self.train.with_table(self.train.table.requiring(asked.named))
        if self.holdout:
            return evaluate(train, asked, synthetic=[synthetic], holdout=self.holdout)
        return evaluate_cross_fitted(train, asked, synthetic=[synthetic], folds=[Fold(*each) for each in folds])

    def _associations(self, made: Synthesis, drawn: pl.DataFrame) -> AssociationsKept:
        """Of the generator, whatever the size of the file."""
        real, people, chosen = self.train.table.collect(), self.train.people, self._capped_rows[:ROWS_COMPARED]
        person = person_codes(real, self.train.unit.person)
        if weight := self.train.unit.weight:
            chances = People.capped(person, real[weight].cast(pl.Float64).to_numpy(), made.min_leaf).weight / len(real)
            chosen = np.random.default_rng(self.seed).choice(len(real), ROWS_COMPARED, p=chances)
            people = int(1 / (1 / min(people, 1 / float(chances @ chances)) + 1 / ROWS_COMPARED))
        names = [name for name in made.columns if name not in (*self.train.unit.columns, self.member)]
        real, synthetic = real.select(names)[chosen], drawn.select(names)
        labels = pl.selectors.categorical() | pl.selectors.enum()
        real, synthetic = (each.cast({labels: pl.String}) for each in (real, synthetic))
        return compare_associations(real, synthetic, person[chosen], people)
