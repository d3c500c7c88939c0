"""From the user's three tables to a `Comparison`, refusing tables that could not give a fair test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.evaluation.alignment import align
from discreet.evaluation.columns import EVERY_ROW, MISSING, AlignedColumn, Array
from discreet.evaluation.comparison import Comparison, is_among, size, stacked
from discreet.evaluation.copies.identifiers import copied_identifiers
from discreet.evaluation.judging import MeasuredGap
from discreet.evaluation.options import EvaluationOptions
from discreet.evaluation.real_tables import RealTables
from discreet.evaluation.released import read_copies, says_nothing
from discreet.model.arrays import Flags
from discreet.model.errors import InputError
from discreet.model.kernels import in_threads
from discreet.model.wording import counted
from discreet.tables.identifiers import find_identifiers
from discreet.tables.options import shared_columns
from discreet.tables.people import person_codes
from discreet.tables.table import Table


class Fold(NamedTuple):
    """One round of cross-fitting."""

    held_out: Flags
    """For each real row, whether this round's generator never saw it."""
    synthetic: Table
    """Drawn from a generator that learnt from all the other rows."""


class LoadedTables(NamedTuple):
    comparison: Comparison
    """The real rows and the release."""
    folds: list[Comparison]
    """Each has a holdout, and synthetic rows made without it. With a single holdout, that is `comparison`."""
    options: EvaluationOptions
    """Without the columns that were not released."""
    columns_left_out: dict[str, str]
    untested: list[str]
    """Released columns that might hold anything."""
    copied_identifiers: list[MeasuredGap]


def load(
    dataset: Dataset, holdout: Table | Sequence[Fold], copies: Sequence[Table], options: EvaluationOptions
) -> LoadedTables:
    """Align the tables. With folds in place of a holdout, `dataset` is everybody."""
    train, person, weight = dataset.table, dataset.unit.household or dataset.unit.person, dataset.unit.weight
    folds = [] if isinstance(holdout, Table) else holdout
    made = read_copies([*copies, *(fold.synthetic for fold in folds)], train, options)
    shared = [name for name in train.columns if name in made[0]]
    extra = [name for name in made[0].columns if name not in train.types]
    real, sample = RealTables.open(dataset, holdout if isinstance(holdout, Table) else None, shared, options.seed)
    hidden = _identifiers(dataset, sample, options)
    members, others = real.read([*filter(None, [person, weight])] or shared[:1])
    if person:
        _refuse_shared_people(members[person], others[person])
    copied = _search_for_identifiers(list(hidden), real, person, made, folds)
    weights = _weights(weight, members, others, made) if weight else None
    if weight in shared and all(copy[weight].n_unique() == 1 for copy in made):
        hidden[weight] = "the synthetic rows all have the same weight"
    hidden = {name: hidden[name] for name in shared if name in hidden}
    if len(hidden) == len(shared):
        raise InputError("The tables share only identifiers, so there is nothing to compare.")

    order, people = _shuffle_people([[members], [others], made], person, options)
    untested = [name for name in extra if not says_nothing(name, made)]
    traceable = [name for name in hidden if not says_nothing(name, made)]
    tables, sizes = stacked(len(members), len(others), sum(map(len, made))), [len(copy) for copy in made]
    # Each column is let go once it is aligned, so that a large release is never held twice.
    waiting = {name: [copy[name] for copy in made] for name in shared}
    del sample, members, others, made

    def aligned(names: list[str]) -> dict[str, AlignedColumn]:
        columns = []
        for group in real.groups(names):
            parts = zip(*real.read(group), map(waiting.pop, group), strict=True)
            columns += in_threads(lambda p: align([p[0], p[1], *p[2]], order, as_labels=p[0].name in hidden), parts)
        return dict(zip(names, columns, strict=True))

    columns = aligned([name for name in shared if name not in hidden])
    everything = Comparison(
        columns, aligned(traceable), people, *tables, weights=None if weights is None else weights[order]
    )
    if folds:
        release, *by_fold = _split(everything, order, folds, sizes)
    else:
        _refuse_shared_rows(everything)
        release, by_fold = everything, [everything]
    left_out = {name: "the synthetic table lacks it" for name in train.columns if name not in shared}
    left_out |= dict.fromkeys(extra, "the training table lacks it") | hidden
    return LoadedTables(release, by_fold, _keeping(options, columns), left_out, untested, copied)


def _identifiers(dataset: Dataset, members: pl.DataFrame, options: EvaluationOptions) -> dict[str, str]:
    """Those declared and those found, each with the reason."""
    person = dataset.unit.household or dataset.unit.person
    declared = {name: "it is an identifier" for name in dataset.with_role("identifier") if name in members}
    found = find_identifiers(members, person=person, shared=shared_columns(dataset.table.reading, members.columns))
    reasons = declared | {name: why.reason for name, why in found.items()}
    return {name: why for name, why in reasons.items() if name not in (*options.outcomes, dataset.unit.weight)}


def _search_for_identifiers(
    names: list[str], real: RealTables, person: str | None, made: Sequence[pl.DataFrame], folds: Sequence[Fold]
) -> list[MeasuredGap]:
    if not names:
        return []
    people = person_codes(real.column(person or names[0]).to_frame(), person)
    is_held_out = np.arange(len(people)) >= real.tables[0].row_count
    held_out = [is_held_out] * (len(made) - len(folds)) + [fold.held_out for fold in folds]
    return copied_identifiers(real, people, names, list(zip(made, held_out, strict=True)))


def _weights(name: str, members: pl.DataFrame, others: pl.DataFrame, made: Sequence[pl.DataFrame]) -> Array:
    """Every row's weight, with a mean of 1 for the real rows and for each copy. A copy may have none."""
    weights = []
    for rows in (pl.concat([rows.select(pl.col(name).cast(pl.Float64)) for rows in (members, others)]), *made):
        given = rows[name].cast(pl.Float64, strict=False).to_numpy() if name in rows else np.ones(len(rows))
        if not (np.isfinite(given).all() and given.min() >= 0 and given.any()):
            raise InputError(
                f'In one of the tables the weight "{name}" is empty, negative or infinite in a row, or always zero.',
                "Correct it, or drop it from the synthetic table.",
                where=name,
            )
        weights.append(given / given.mean())
    return np.concatenate(weights)


def _split(everything: Comparison, order: Array, folds: Sequence[Fold], sizes: Sequence[int]) -> Iterator[Comparison]:
    """The release against everybody, and then each fold. `sizes` are of the release's copies, then of each fold's."""
    real, synthetic = everything.train, everything.synthetic
    source = np.searchsorted(np.cumsum(sizes), order[synthetic] - real.stop, side="right") - (len(sizes) - len(folds))
    yield everything.take(real, everything.holdout, real.stop + np.flatnonzero(source < 0))
    for place, fold in enumerate(folds):
        is_held = fold.held_out[order[real]]
        yield everything.take(
            np.flatnonzero(~is_held), np.flatnonzero(is_held), real.stop + np.flatnonzero(source == place)
        )


def _keeping(options: EvaluationOptions, columns: dict[str, AlignedColumn]) -> EvaluationOptions:
    def kept(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in dict.fromkeys(names) if name in columns)

    return replace(
        options,
        knows=kept(options.knows),
        sensitive=kept(options.sensitive),
        features=kept(options.features),
        distance_columns=kept(options.distance_columns),
    )


def _shuffle_people(
    tables: Sequence[Sequence[pl.DataFrame]], person: str | None, options: EvaluationOptions
) -> tuple[Array, Array]:
    """An order of all the rows that shuffles people within each table, and each row's person in that order."""
    rng = options.rng("order")
    people: list[Array] = []
    start = 0
    for parts in tables:
        codes = [_people_of(part, person, is_real=parts is not tables[-1]) for part in parts]
        ends = np.cumsum([0, *(part.max(initial=-1) + 1 for part in codes)])
        numbered = np.concatenate([part + offset for part, offset in zip(codes, ends, strict=False)])
        people.append(start + rng.permutation(ends[-1])[numbered])
        start += ends[-1]
    everyone = np.concatenate(people)
    mixed = rng.permutation(len(everyone))
    order = mixed[np.argsort(everyone[mixed], kind="stable")]
    return order, everyone[order]


def _people_of(rows: pl.DataFrame, person: str | None, *, is_real: bool) -> Array:
    """A generator need not say whose each row is."""
    says_whose = person is not None and (is_real or (person in rows and not rows[person].null_count()))
    return person_codes(rows, person if says_whose else None)


def _refuse_shared_people(train: pl.Series, holdout: pl.Series) -> None:
    if train.dtype == holdout.dtype:
        both = holdout.filter(holdout.is_in(train.implode())).n_unique()
    else:
        ids = align([train, holdout, holdout], EVERY_ROW, as_labels=True).values()
        both = len(np.setdiff1d(np.intersect1d(ids[: len(train)], ids[len(train) :]), [MISSING]))
    if both:
        raise InputError(
            f'{counted(both, "person is", "people are")} in both the training table and holdout, by "{train.name}".',
            "Set the holdout aside by person before synthesis, as discreet.split does.",
            where=train.name,
        )


def _refuse_shared_rows(comparison: Comparison) -> None:
    """A holdout taken from the training rows would hide every leak, and no person column need show it."""
    keys = comparison.keys
    train, holdout = comparison.train, comparison.holdout
    across = is_among(keys[holdout], keys[train]).mean()
    within = (comparison.holders(keys[train], train) > 1).mean()
    share = (across + within) / 2
    noise = np.sqrt(share * (1 - share) * (1 / size(holdout) + 2 / size(train)))
    if across - within > 0.02 + 5 * noise:
        raise InputError(
            f"{across:.0%} of the holdout's rows are also training rows, far more than chance explains.",
            "The holdout must be real people whom the generator never saw: set it aside first, as discreet.split does.",
        )
