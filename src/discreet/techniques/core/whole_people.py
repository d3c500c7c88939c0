"""The trial of a generator of whole people in linked tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.dataset.linked_rows import Columns, LinkedRows
from discreet.dataset.links import LinkedTables
from discreet.evaluation.cross_fitting import assign_folds
from discreet.evaluation.linked.attacks import Round
from discreet.evaluation.linked.evaluate import evaluate_people
from discreet.evaluation.linked.reading import read_released
from discreet.evaluation.options import EvaluationOptions
from discreet.evaluation.result import Evaluation
from discreet.model.arrays import Flags
from discreet.model.holders import FEWEST_PEOPLE_TO_NAME
from discreet.model.wording import counted
from discreet.spec.policy import Policy
from discreet.synthesis.linked.result import LinkedSynthesis
from discreet.synthesis.linked.synthesise import count_all_parameters, read_people, synthesise_people, write_people
from discreet.synthesis.options import SynthesisOptions
from discreet.tables.fingerprint import fingerprint
from discreet.tables.table import Table
from discreet.techniques.core.request import Request
from discreet.techniques.core.treatment import Treatment
from discreet.techniques.core.trial import Files, Trial, has_holdout

_Tables = dict[str, pl.DataFrame]
_NOTES = (
    "Each synthetic person is drawn whole, with their rows in every table. Keys are running numbers, made for these "
    "files. The number of people need not be that of the real tables.",
    "Nobody has as many rows as the very largest real people do. Any row that had no parent was left out.",
)


@dataclass(frozen=True, repr=False, kw_only=True)
class WholePeople(Trial[LinkedSynthesis, _Tables]):
    unit = ("person", "people")

    linked: LinkedTables
    weight: str | None
    train: LinkedRows
    holdout: LinkedRows

    @classmethod
    def plan(cls, dataset: Dataset, columns: Sequence[str], policy: Policy, seed: int) -> Self:
        linked = dataset.select(columns).linked
        assert linked
        real = read_people(linked, FEWEST_PEOPLE_TO_NAME, seed)
        train, holdout = real.split(policy.holdout * has_holdout(real.people, policy), seed + 1)
        return cls(
            policy=policy,
            seed=seed,
            is_sample=real.people < linked.sizes[linked.links.top],
            people=train.people,
            size=train.people,
            set_aside=holdout.people,
            width=sum(real.size(name) * len(table.columns) for name, table in linked.tables.items()) / real.people,
            linked=linked,
            weight=dataset.unit.weight,
            train=train,
            holdout=holdout,
        )

    @cached_property
    def parameters(self) -> dict[str, float]:
        return count_all_parameters(self.train.without([self.weight or ""]), FEWEST_PEOPLE_TO_NAME)

    def worded(self, size: int) -> str:
        return f"{self.counted(size, 'synthetic')} in {counted(len(self.linked.tables), 'linked table')}"

    def synthesise(self, options: SynthesisOptions, without: Flags | None = None) -> LinkedSynthesis:
        real = self.train if without is None else self.train.take(self.linked.links.top, ~without)
        return synthesise_people(self.linked, real, options, self.weight)

    def specimen(self, made: LinkedSynthesis) -> Columns:
        return {
            label: column
            for name, rows in next(made.chunks()).items()
            for column in rows
            if (label := self.linked.headers[name][column.name]) in self.linked.own(name)
        }

    def write(self, made: LinkedSynthesis, folder: Path, request: Request, test: Callable[[_Tables], None]) -> Files:
        written, files = _Tables(), Files()

        def read_back(name: str, table: Table) -> None:
            written[name], files[f"{name}.{request.recipient.format}"] = table.collect(), table.types

        write_people(made, folder, request.recipient.format, read_back)
        test(written)
        return files

    def complete(self, treatment: Treatment, made: LinkedSynthesis) -> Treatment:
        hashes = (fingerprint(self.linked.tables[name].with_rows(rows)) for name, rows in next(made.chunks()).items())
        return replace(
            treatment,
            gets=f"{self.worded(made.rows)}.",
            rows_hash=f"{' '.join(hashes)} {made.rows}",
            note=[*treatment.note, *_NOTES],
        )

    def _folds(self) -> list[Flags]:
        return assign_folds(pl.DataFrame([np.arange(self.people)]), None, self.seed + 1)

    def _drawn(self, made: LinkedSynthesis, size: int) -> _Tables:
        return replace(made, rows=size).collected()

    def _evaluate(
        self,
        made: LinkedSynthesis,
        synthetic: _Tables,
        folds: Sequence[tuple[Flags, _Tables]],
        asked: EvaluationOptions,
    ) -> Evaluation:
        members, others = (rows.without(set(made.left_out) - {self.weight}) for rows in (self.train, self.holdout))
        released, conditions = read_released(self.linked, members, synthetic)
        refitted = [(held, read_released(self.linked, members, tables)[0]) for held, tables in folds]
        return evaluate_people(Round(members, others, released), asked, conditions, self.weight, refitted)
