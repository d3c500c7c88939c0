"""What every group must hold, and the quick refusal when the file, or one of its strata, does not hold that itself."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discreet.anonymity.options import PrivacyModel
from discreet.anonymity.ties import Tie, cover_wanted
from discreet.anonymity.tracing import too_traceable
from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.wording import counted, listed, number, percent
from discreet.risk.certainty import certainty, guarded_events, has_value
from discreet.risk.diversity import ValueCounts, count_cells, distinct_l, is_ordered, t_closeness
from discreet.tables.classes import Classes, Keys, count_classes
from discreet.tables.people import SHARE, with_shares
from discreet.tables.table import Table

MOST_VALUES_FOR_CLOSENESS = 1_000
COVER, NEED, ODDS, GUARDED_ODDS = range(4)


class TieArrays(NamedTuple):
    """The ties, side by side."""

    leaf: NDArray[np.int32]
    bin: NDArray[np.int32]
    """By class and by tie, as `leaf` is."""
    clues: Integers
    """Where each tie's clues begin, and where the last ends."""
    figures: Floats
    """`COVER` and the rest, each by leaf and by clue."""
    holds: Flags
    """By bin and by clue."""
    suspects: float
    """How many times its greatest need a class's cover must be."""
    most_odds: float


_NOBODY = np.zeros((0, 0), np.int32)
_NO_TIES = TieArrays(_NOBODY, _NOBODY, np.zeros(1, np.int64), np.zeros((4, 0, 0)), _NOBODY > 0, 0.0, 0.0)


class ClassConstraints(NamedTuple):
    """The privacy model as arrays. A test divides a sensitive column's values into events, and bounds them."""

    k: int
    events: NDArray[np.int32]
    """By class and by test, numbered on from one test to the next; -1 for none."""
    starts: Integers
    """Where each test's events begin, and where the last ends."""
    limits: Floats
    """By event: its largest share."""
    overall: Floats
    """By event: its share of the whole table, for closeness."""
    diversity: Integers
    closeness: Floats
    """1 asks nothing."""
    ordered: Flags
    by_mass: Flags
    """Whether the test weighs people equally, and not rows."""
    ties: TieArrays


class _ValueTest(NamedTuple):
    events: Integers
    limits: Floats
    overall: Floats
    diversity: int = 0
    closeness: float = 1
    ordered: bool = False
    by_mass: bool = False


def class_constraints(
    table: Table, classes: Classes, key_count: int, model: PrivacyModel, ties: Sequence[Tie]
) -> ClassConstraints:
    """In `classes`, the keys are followed by the sensitive columns, and those by the ties' leaves."""
    tests = []
    for index, name in list(enumerate(classes.keys))[key_count : len(classes.keys) - len(ties)]:
        labels, codes, ordered = (
            classes.levels[index],
            classes.codes[:, index],
            is_ordered(table, name, classes.keys[name]),
        )
        held = has_value(labels)
        if model.closeness is not None and held.sum() > MOST_VALUES_FOR_CLOSENESS:
            raise InputError(
                f'"{name}" has {held.sum():,} values, and closeness takes at most {MOST_VALUES_FOR_CLOSENESS:,}.',
                Remedy("Band or group it, or give {}.", Option("band_sensitive", True)),
                where=name,
            )
        if model.diversity or model.closeness is not None:
            rows, values = np.bincount(codes, classes.rows)[held], np.where(held, held.cumsum() - 1, -1)
            closeness = 1 if model.closeness is None else model.closeness
            tests.append(
                _ValueTest(
                    values[codes], np.ones(len(rows)), rows / rows.sum(), model.diversity or 1, closeness, ordered
                )
            )
        measures = [classes.rows, *([classes.totals[SHARE]] if SHARE in classes.totals else [])]
        for by_mass, amounts in enumerate(measures if model.max_certainty < 1 else []):
            for of_level, limits in guarded_events(
                labels, np.bincount(codes, amounts).astype(float), model.max_certainty, ordered=ordered
            ):
                tests.append(_ValueTest(of_level[codes], limits, np.zeros(len(limits)), by_mass=bool(by_mass)))
    return _joined(model.people, len(classes), tests)._replace(ties=_tie_arrays(classes, ties, model))


def _tie_arrays(classes: Classes, ties: Sequence[Tie], model: PrivacyModel) -> TieArrays:
    if not ties:
        return _NO_TIES
    clues, names = np.cumsum([0, *(tie.cover.shape[1] for tie in ties)]), list(classes.keys)
    figures = np.zeros((4, max(len(tie.cover) for tie in ties), clues[-1]))
    holds = np.zeros((max(len(tie.holds) for tie in ties), clues[-1]), np.bool_)
    leaves, bins = np.zeros((2, len(classes), len(ties)), np.int32)
    for index, tie in enumerate(ties):
        own = slice(*clues[index : index + 2])
        figures[:, : len(tie.cover), own] = tie.cover, tie.need, tie.odds, tie.guarded_odds
        holds[: len(tie.holds), own], leaves[:, index] = tie.holds, classes.lookup[:, names.index(tie.leaf)]
        if tie.column in names:
            bins[:, index] = tie.bins.of_values(classes.lookup[:, names.index(tie.column)])
    most = model.max_certainty
    return TieArrays(leaves, bins, clues, figures, holds, 1.0 + cover_wanted(model.people), most / (1 - most))


def size_constraint(k: int, class_count: int) -> ClassConstraints:
    return _joined(k, class_count, [])


def _joined(k: int, class_count: int, tests: list[_ValueTest]) -> ClassConstraints:
    starts = np.cumsum([0, *(len(test.limits) for test in tests)])
    events = np.empty((class_count, len(tests)), np.int32)
    for index, test in enumerate(tests):
        events[:, index] = np.where(test.events < 0, -1, test.events + starts[index])
    return ClassConstraints(
        k=k,
        events=events,
        starts=starts,
        limits=np.concatenate([np.zeros(0), *(test.limits for test in tests)]),
        overall=np.concatenate([np.zeros(0), *(test.overall for test in tests)]),
        diversity=np.array([test.diversity for test in tests], np.int64),
        closeness=np.array([test.closeness for test in tests], np.float64),
        ordered=np.array([test.ordered for test in tests], np.bool_),
        by_mass=np.array([test.by_mass for test in tests], np.bool_),
        ties=_NO_TIES,
    )


def check_people(people: int, model: PrivacyModel) -> None:
    if people < model.people:
        raise InputError(
            f"The table has {counted(people, 'person', 'people')}, fewer than the {model.people:,} that each class "
            "needs. Choose a smaller k, or release nothing."
        )


def check_strata(table: Table, strata: Keys, person: str | None, model: PrivacyModel) -> None:
    if strata and (short := int((count_classes(table, strata, person=person).people < model.people).sum())):
        raise InputError(
            f"{counted(short, 'stratum', 'strata')} of {listed(strata)} cannot fill one class, having fewer than "
            f"{model.people:,} people. Merge strata, or choose a smaller k."
        )


def check_values(table: Table, strata: Keys, sensitive: Keys, person: str | None, model: PrivacyModel) -> None:
    where = f"a stratum of {listed(strata)}" if strata else "the whole table"
    for name, recoding in sensitive.items():
        cells, ordered = count_cells(table, strata, name, recoding), is_ordered(table, name, recoding)
        counts = ValueCounts.of_cells(cells, ordered=ordered)
        if (fewest := int(distinct_l(counts).min())) < (needed := model.diversity or int(model.closeness is not None)):
            raise InputError(
                f'"{name}" has only {counted(fewest, "different value")} in {where}, and each class needs {needed:,}.',
                "Ask for less diversity, or band it more finely.",
                where=name,
            )
        if model.closeness is not None and (distance := float(t_closeness(counts).max())) > model.closeness:
            raise InputError(
                f'"{name}" is at a distance of {number(distance)} in {where}, which no suppression can bring under '
                f"{number(model.closeness)}.",
                "Allow a larger distance, or merge strata.",
                where=name,
            )
        if strata and too_certain(table, cells, person, model).any():
            raise InputError(
                f'Over {percent(model.max_certainty)} of {where} hold a minority value of "{name}".',
                "Merge strata, or make them ordinary keys.",
                where=name,
            )


def check_ties(
    table: Table, strata: Keys, ties: Sequence[Tie], sensitive: Keys, person: str | None, model: PrivacyModel
) -> None:
    for tie in ties if strata else ():
        if too_traceable(table, strata, tie, sensitive, person, model).any():
            raise InputError(
                f'In a stratum of {listed(strata)}, "{tie.column}" would point to the few people who are likely to '
                "have its values.",
                "Merge strata, or make them ordinary keys.",
                where=tie.column,
            )


def too_certain(table: Table, cells: Classes, person: str | None, model: PrivacyModel) -> Flags:
    """The classes that pass the limit on certainty, by their rows or with each person weighed equally."""
    *_, (name, recoding) = cells.keys.items()
    ordered = is_ordered(table, name, recoding)
    exceeds = certainty(cells, cells.rows, model.max_certainty, ordered=ordered)[1]
    if person and model.max_certainty < 1:
        cells = count_classes(with_shares(table, person), cells.keys, totals=[SHARE])
        exceeds |= certainty(cells, cells.totals[SHARE], model.max_certainty, ordered=ordered)[1]
    return exceeds
