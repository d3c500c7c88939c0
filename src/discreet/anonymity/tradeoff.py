"""What the suppression cost: whom it fell on, how far each key's table moved, and what another k would cost."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from discreet.anonymity.allocation import Grouping
from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.recount import summarise_classes
from discreet.model.arrays import Floats
from discreet.model.errors import InputError
from discreet.model.progress import announce
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME, SUPPRESSED
from discreet.risk.figures import Frequencies, ReidentificationRisk
from discreet.tables.classes import Classes, count_classes
from discreet.tables.suppression import GROUP

_USUAL_KS = (2, 3, 5, 12, 25, 50, 100)
_MOST_SUBGROUPS = 12


@dataclass(frozen=True)
class Subgroup:
    """The rows that have one value of a key. Shares are weighted, if there are weights."""

    label: str | None
    share_before: float
    share_after: float
    """Among the rows that still show the key."""
    rows_with_loss: float
    """The share of its rows that lost any cell."""


@dataclass(frozen=True)
class KeyTable:
    key: str
    shift: float
    """The share of the rows that would have to change value to turn the table after into the table before."""
    subgroups: Sequence[Subgroup]
    """The largest of those that may be named."""


@dataclass(frozen=True)
class CurvePoint:
    k: int
    suppressed_share: float
    global_risk: float


def key_tables(anonymiser: Anonymiser, after: Classes) -> list[KeyTable]:
    before, with_loss = anonymiser.problem.classes, anonymiser.grouping.rows_with_loss
    tables = []
    for index, key in enumerate(anonymiser.keys):
        if key in anonymiser.roles.averaged_keys or key not in anonymiser.shown_keys:
            continue
        labels, codes = before.levels[index], before.codes[:, index]
        left = dict(zip(after.levels[index], _by_level(after, index, anonymiser.roles.weight), strict=True))
        was = _shares(_by_level(before, index, anonymiser.roles.weight))
        now = _shares(np.array([left.get(label, 0) for label in labels if label != SUPPRESSED]))
        touched = np.bincount(codes, with_loss) / np.bincount(codes, before.rows)
        subgroups = [
            Subgroup(labels[i], float(was[i]), float(now[i]), float(touched[i])) for i in _named(anonymiser, index)
        ]
        tables.append(KeyTable(key, float(np.maximum(was - now, 0).sum()), subgroups))
    return tables


def information_kept(anonymiser: Anonymiser) -> float:
    """The bits that the keys' labels carry, over those that their raw values did."""
    classes, sample, raw = anonymiser.problem.classes, anonymiser.sample.collect(), []
    for index, key in enumerate(anonymiser.keys):
        counts = sample[key].unique_counts().to_numpy() if classes.keys[key] else _by_level(classes, index, None)
        shares = _shares(counts)
        raw.append(-shares @ np.log2(shares))
    return float(np.minimum(anonymiser.grouping.bits, raw).sum() / sum(raw)) if sum(raw) else 1.0


def curve_over_k(anonymiser: Anonymiser, chosen: int, solve: Callable[[int], Grouping]) -> list[CurvePoint]:
    """Around the `chosen` k, with the same generalisation. A k that the table cannot meet is left out."""
    points = []
    usual = _USUAL_KS if anonymiser.hierarchies is None else [max(2, chosen // 2)]  # each takes longer
    for k in sorted({*usual, chosen, 2 * chosen}):
        announce(f"Trying k = {k:,}")
        with suppress(InputError):
            done = solve(k)
            points.append(CurvePoint(k, anonymiser.suppressed_share(done), _global_risk(anonymiser, done, k)))
    return points


def _global_risk(anonymiser: Anonymiser, done: Grouping, k: int) -> float:
    """Where a group's rows are all that counts, the solver knows them, and no row need be read."""
    roles, match = anonymiser.roles.without_households, anonymiser.model.match
    if (
        roles.averaged_keys
        or match != "exact"
        or (anonymiser.hierarchies is not None and (roles.person or roles.weight))
    ):
        return summarise_classes(
            anonymiser.owned(done), dict.fromkeys(anonymiser.keys), roles, k, match
        ).risk.global_risk
    if roles.person or roles.weight:  # each group has labels of its own, and its number is quicker to count by
        return summarise_classes(done.grouped(), {GROUP: None}, roles, k, match).risk.global_risk
    sizes = done.sizes[done.sizes > 0]
    return ReidentificationRisk.of(Frequencies(sizes, sizes)).global_risk


def _by_level(classes: Classes, index: int, weight: str | None) -> Floats:
    return np.bincount(classes.codes[:, index], classes.totals[weight] if weight else classes.rows).astype(np.float64)


def _shares(amounts: Floats) -> Floats:
    return amounts / (amounts.sum() or 1)


def _named(anonymiser: Anonymiser, index: int) -> list[int]:
    """Classes do not add up to people when a person has several rows, so those are counted afresh."""
    key, person = anonymiser.roles.keys[index], anonymiser.roles.person
    if person:
        people = count_classes(anonymiser.table, {key: anonymiser.keys[key]}, person=person).people
    else:
        people = _by_level(anonymiser.problem.classes, index, None).astype(np.int64)
    largest = np.argsort(-people, kind="stable")[:_MOST_SUBGROUPS]
    return sorted(largest[people[largest] >= FEWEST_PEOPLE_TO_NAME].tolist())
