"""Atoms: the finest groups of rows that any of the tables tells apart. Every cell is a sum of atoms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Flags, Integers
from discreet.model.conditions import Condition
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.recodings import ONE_LABEL, SUPPRESSED
from discreet.model.wording import counted
from discreet.tables.classes import Classes, count_classes
from discreet.tables.contributions import with_tests
from discreet.tables.table import Table
from discreet.tabulation.options import TabulationOptions, summands_of

TOTAL, MISSING = "Total", "(missing)"
MOST_CELLS = 250_000
"""For the cells of a table, and for atoms. Past it, the linear programmes would take hours."""
_FEW_LABELS = 20


@dataclass(frozen=True, repr=False, eq=False)
class TableAtoms:
    """The first are the `classes`. Any others are empty, and give a group the sensitive values that it lacks."""

    table: Table
    """With a column for each condition."""
    classes: Classes
    labels: Mapping[str, Sequence[str]]
    codes: Mapping[str, Integers]
    """For each column, each atom's index into its labels."""
    tests: Mapping[Condition, Flags]
    group: Integers
    """Equal for atoms that differ only in sensitive values."""
    count: int

    @classmethod
    def of(cls, dataset: Dataset, options: TabulationOptions) -> Self:
        conditions = dict.fromkeys(each for t in options.tables for part in summands_of(t) for each in part.where)
        tested = {f"__test{index}": condition for index, condition in enumerate(conditions)}
        keys = dataset.recodings(options.by) | dict.fromkeys(tested)
        keys = keys or {dataset.table.columns[0]: ONE_LABEL}
        table = with_tests(dataset.table, tested)
        classes = count_classes(table, keys)
        levels, codes = dict(zip(keys, classes.levels, strict=True)), classes.codes.copy()
        refuse_size(len(codes))
        for place, name in enumerate(options.by):
            if new := options.relabelled.get(name):
                labels = [new.get(label or MISSING, label) for label in levels[name]]
                number = {label: code for code, label in enumerate(dict.fromkeys(labels))}
                levels[name], codes[:, place] = (
                    tuple(number),
                    np.array([number[each] for each in labels])[codes[:, place]],
                )
            _check_labels(name, levels[name], np.bincount(codes[: len(classes), place], classes.rows))
        of_key, is_open = [*options.by, *(each.column for each in conditions)], np.ones(len(keys), np.bool_)
        for columns in _sensitive_columns(dataset, options):
            places = [place for place, name in enumerate(of_key) if name in columns]
            codes, is_open[places] = _completed(codes, places), False
        of = dict(zip(keys, codes.T, strict=True))
        return cls(
            table=table,
            classes=classes,
            labels={name: [label or MISSING for label in levels[name]] for name in options.by},
            codes={name: of[name] for name in options.by},
            tests={each: (np.array(levels[name]) == "true")[of[name]] for name, each in tested.items()},
            group=np.arange(len(codes))
            if is_open.all()
            else np.unique(codes * is_open, axis=0, return_inverse=True)[1],
            count=len(codes),
        )

    def meeting(self, conditions: Iterable[Condition]) -> Flags:
        return np.asarray(np.all([np.ones(self.count, np.bool_), *(self.tests[each] for each in conditions)], axis=0))


def refuse_size(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(
            f"The tables cut the rows into {counted(cells, 'cell')}, and at most {MOST_CELLS:,} can be protected.",
            "Tabulate by fewer columns, or by wider bands.",
        )


def _check_labels(name: str, labels: Sequence[str | None], rows: Integers) -> None:
    if any(label in (TOTAL, SUPPRESSED, MISSING) for label in labels):
        raise InputError(
            f'"{name}" holds "{TOTAL}", "{SUPPRESSED}" or "{MISSING}", which a table keeps for its own use.',
            "Remove any rows of totals from the data, or rename the value.",
            where=name,
        )
    if len(labels) > _FEW_LABELS and (rows == 1).mean() > 0.5:
        raise InputError(
            f'Most values of "{name}" stand in one row only, so the labels would themselves tell of people.',
            Remedy("Make it coarser, as with {}.", Option("quantiles", 5, name)),
            where=name,
        )


def _sensitive_columns(dataset: Dataset, options: TabulationOptions) -> list[tuple[str, ...]]:
    """The dimensions that have a sensitive column, and each other such column that a table has a condition on."""
    chains = [tuple(each) for table in options.tables for each in options.hierarchies(table)]
    chains += [(Condition.parse(each).column,) for table in options.tables for each in table.where]
    chains = [each for each in dict.fromkeys(chains) if any(dataset.columns[name].is_sensitive for name in each)]
    return [each for each in chains if not any(set(each) < set(other) for other in chains)]


def _completed(codes: Integers, places: Sequence[int]) -> Integers:
    """`codes`, followed by the rows that differ from one of them only in holding another's values at `places`."""
    values, value = np.unique(codes[:, places], axis=0, return_inverse=True)
    groups = codes.copy()
    groups[:, places] = 0
    groups, group = np.unique(groups, axis=0, return_inverse=True)
    refuse_size(len(groups) * len(values))
    lacking = np.ones((len(groups), len(values)), np.bool_)
    lacking[group, value] = False
    where, lacked = np.nonzero(lacking)
    added = groups[where]
    added[:, places] = values[lacked]
    return np.concatenate([codes, added])
