"""How a flat table's generator is tested: against a holdout, or for a small table by cross-fitting.

The input alone fixes the folds, the models and the rows that are attacked. A smaller file is the first of those rows,
and a larger one must pass the same tests and then further ones, so no choice of size gets a second chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.dataset.unit import PrivacyUnit
from discreet.evaluation.cross_fitting import FOLDS, Fold, assign_folds, evaluate_cross_fitted
from discreet.evaluation.evaluate import evaluate
from discreet.evaluation.options import EvaluationOptions
from discreet.evaluation.result import Evaluation
from discreet.model.arrays import Flags
from discreet.model.holders import FEWEST_PEOPLE_TO_NAME
from discreet.model.progress import announce
from discreet.model.wording import counted
from discreet.spec.policy import Policy
from discreet.synthesis.associations import ROWS_COMPARED, AssociationsKept, compare_associations
from discreet.synthesis.capacity import affordable_parameters, count_parameters
from discreet.synthesis.columns.raw import RawColumn
from discreet.synthesis.columns.types import with_common_types
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.people import People
from discreet.synthesis.result import Synthesis
from discreet.synthesis.synthesise import synthesise_dataset
from discreet.tables.people import person_codes
from discreet.tables.sample import sample_people
from discreet.tables.split import split_table
from discreet.tables.table import Table

MOST_ROWS, MOST_CELLS = 500_000, 20_000_000
"""Of a larger table, a sample of people of about this size is synthesised and tested."""
_CROWDED = 0.7
_GROWTH = 4
_LARGEST_STEP = 1_000_000
"""A larger file is attacked at its own size."""
_LARGEST_FOLD = 64
"""In real tables. A fold's draw then shows all but 1/65 of what its model knows."""


@dataclass(frozen=True, repr=False)
class SyntheticTrial:
    train: Dataset
    holdout: Table | None
    """None if every person is held out in turn."""
    is_sample: bool
    seed: int
    affordable: float
    """The parameters that its people can stand behind."""
    member: str | None = None
    """The person's column, if people have several rows and it is their households that are held out."""

    @classmethod
    def plan(cls, dataset: Dataset, columns: Sequence[str], policy: Policy, seed: int) -> Self:
        unit = PrivacyUnit(dataset.sampling_unit, weight=dataset.unit.weight)
        member = dataset.repeated_person if dataset.repeated_person != unit.person else None
        table = dataset.table.select([*unit.columns, *filter(None, [member]), *columns])
        rows = sample_people(table, min(MOST_ROWS, MOST_CELLS // len(table.columns)), person=unit.person, seed=seed)
        typed = with_common_types(rows[list(columns)], table, person_codes(rows, unit.person), FEWEST_PEOPLE_TO_NAME)
        rows, table = rows.with_columns(typed), replace(table, source=None)  # so that no fold guesses them again
        real, is_sample = Dataset(table.with_rows(rows), unit), len(rows) < dataset.table.row_count
        affordable = affordable_parameters(real.people, policy.evaluation)
        if policy.holdout * real.people < policy.holdout_people:
            return cls(real, None, is_sample, seed, affordable, member)
        parts = split_table(real.table, policy.holdout, unit.person, real.people, seed + 1, real.table.columns)
        train, holdout = (table.with_rows(part.collect()) for part in parts)
        return cls(real.with_table(train), holdout, is_sample, seed, affordable, member)

    def to_learn(self, real: Dataset) -> Dataset:
        unit = real.unit
        return replace(real, unit=PrivacyUnit(self.member, unit.person, unit.weight)) if self.member else real

    @cached_property
    def parameters(self) -> dict[str, float]:
        """Roughly how many each column will take."""
        real, unit = self.train.table.collect(), self.train.unit
        people = People(person_codes(real, unit.person), np.ones(len(real)), FEWEST_PEOPLE_TO_NAME)
        columns = (RawColumn.of(column, people) for column in real.drop(*unit.columns, *filter(None, [self.member])))
        return {column.name: count_parameters(column, people.fewest) for column in columns}

    @cached_property
    def usual_rows(self) -> int:
        """Rounded, or the size of the file would give away the exact size of the table.

        Fewer rows show less of a model, so a small table that is near what its people can afford gets half as many.
        """
        is_crowded = self.holdout is None and sum(self.parameters.values()) > _CROWDED * self.affordable
        return int(float(f"{self.train.table.row_count / (1 + is_crowded):.2g}"))

    @property
    def design(self) -> str:
        if self.holdout is None:
            return f"Nobody is set aside: {FOLDS} more generators are fitted, and each person is held out of one."
        return f"{counted(self.holdout.row_count, 'row')} are set aside, of people whom it never sees."

    def sizes(self, rows: int) -> list[int]:
        """The numbers of synthetic rows to attack. The last is `rows` or more."""
        sizes = [self.usual_rows]
        while sizes[-1] < rows:
            sizes.append(sizes[-1] * _GROWTH if sizes[-1] * _GROWTH <= _LARGEST_STEP else rows)
        return sizes

    def test(self, made: Synthesis, written: Table, drawing: SynthesisOptions, asked: EvaluationOptions) -> Evaluation:
        """The first evaluation that does not pass, or else that of the largest draw."""
        folds = [] if self.holdout else self._fit_folds(replace(drawing, refit=made.columns))
        train = self.train.with_table(self.train.table.requiring(asked.named))
        for size in self.sizes(made.rows):
            announce(f"Testing {counted(size, 'synthetic row')}")
            synthetic = [written if size == made.rows else _drawn(made, size)]
            if self.holdout:
                evaluation = evaluate(train, asked, synthetic=synthetic, holdout=self.holdout)
            else:
                times = min(size / self.train.table.row_count, _LARGEST_FOLD)
                drawn = [Fold(held, _drawn(fold, round(times * fold.rows))) for held, fold in folds]
                evaluation = evaluate_cross_fitted(train, asked, synthetic=synthetic, folds=drawn)
            if evaluation.verdict != "pass":
                break
        return evaluation

    def associations(self, made: Synthesis) -> AssociationsKept:
        """Of the generator, whatever the size of the file."""
        real, random = self.train.table.collect(), np.random.default_rng(self.seed)
        people, chosen = self.train.people, random.permutation(len(real))[:ROWS_COMPARED]
        if weight := self.train.unit.weight:
            chances = real[weight].cast(pl.Float64).to_numpy() / real[weight].cast(pl.Float64).sum()
            chosen = random.choice(len(real), ROWS_COMPARED, p=chances)
            people = int(1 / (1 / min(people, 1 / (chances @ chances)) + 1 / ROWS_COMPARED))
        names = [name for name in made.columns if name not in (*self.train.unit.columns, self.member)]
        real, synthetic = real.select(names)[chosen], _drawn(made, ROWS_COMPARED).collect().select(names)
        labels = pl.selectors.categorical() | pl.selectors.enum()
        return compare_associations(real.cast({labels: pl.String}), synthetic.cast({labels: pl.String}), people)

    def _fit_folds(self, drawing: SynthesisOptions) -> list[tuple[Flags, Synthesis]]:
        table, folds = self.train.table, []
        rows = table.collect()
        for index, held in enumerate(assign_folds(rows, self.train.unit.person, self.seed + 1)):
            others = self.to_learn(self.train.with_table(table.with_rows(rows.filter(~held))))
            folds.append((held, synthesise_dataset(others, replace(drawing, rows=None, seed=self.seed + 4 + index))))
        return folds


def _drawn(made: Synthesis, rows: int) -> Table:
    return made.source.with_rows(pl.concat(replace(made, rows=rows).chunks(), rechunk=True))
