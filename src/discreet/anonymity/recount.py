"""Count the output afresh, and refuse it if it breaks a promise. Nothing here knows how the output was made."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from discreet.anonymity.constraints import too_certain
from discreet.anonymity.options import ColumnRoles, PrivacyModel
from discreet.anonymity.ties import Tie
from discreet.anonymity.tracing import too_traceable
from discreet.model.arguments import as_names
from discreet.model.arrays import Flags
from discreet.model.errors import GuaranteeError
from discreet.model.recodings import SUPPRESSED, Groups
from discreet.model.wording import counted, listed
from discreet.risk.diversity import Diversity, ValueCounts, count_cells, distinct_l, is_ordered, t_closeness
from discreet.risk.figures import RiskFigures, class_frequencies, risk_figures
from discreet.risk.household import HouseholdRisk, household_risk
from discreet.risk.options import Match
from discreet.tables.classes import Classes, Keys, count_classes
from discreet.tables.households import partly_suppressed, people_in_unique_households
from discreet.tables.people import SHARE, people_alone, with_shares
from discreet.tables.table import Table


class Guarantees(NamedTuple):
    roles: ColumnRoles
    """Its `person` is None unless somebody has several rows."""
    model: PrivacyModel
    rows: int
    sensitive: Keys
    """With their recodings, which order their labels."""
    entailed: Sequence[tuple[str, str]]
    """Whoever lost the first key lost the second."""
    household_keys: Sequence[str]
    ties: Sequence[Tie]


class ClassSummary(NamedTuple):
    classes: Classes
    risk: RiskFigures
    household: HouseholdRisk | None


class Recount(NamedTuple):
    summary: ClassSummary
    identical_k: int
    """The fewest people with identical keys, whatever the way of matching."""
    cells: dict[str, int]
    rows_with_loss: int
    diversity: list[Diversity]
    singled_out: int
    unique_on_all_columns: int
    unique_with_weight: int | None


def summarise_classes(table: Table, keys: Keys, roles: ColumnRoles, k: int, match: Match) -> ClassSummary:
    shared = roles.person if match == "wildcard" else None
    totals = [*as_names(roles.weight), *([SHARE] if shared else [])]
    classes = count_classes(with_shares(table, shared) if shared else table, keys, person=roles.person, totals=totals)
    frequencies = class_frequencies(classes, weight=roles.weight, match=match, shares=classes.totals.get(SHARE))
    return ClassSummary(
        classes,
        risk_figures(frequencies, k),
        household_risk(table, classes, frequencies, roles.household, roles.person),
    )


def recount(written: Table, owned: Table | None, guarantees: Guarantees) -> Recount:
    """`owned` is the same rows with the columns that are not written. The file must agree with it."""
    roles, model = guarantees.roles, guarantees.model
    keys = dict.fromkeys(roles.keys)
    summary = summarise_classes(owned or written, keys, roles, model.k, model.match)
    in_file = count_classes(written, keys) if owned else summary.classes
    if in_file.rows.sum() != guarantees.rows or sorted(in_file.rows) != sorted(summary.classes.rows):
        _refuse("it does not hold the rows that were meant for it")
    if summary.risk.rows_below_k:
        _refuse(f"it has {counted(summary.risk.rows_below_k, 'row')} in classes of fewer than {model.k:,} people")
    lost = {
        key: np.array([label == SUPPRESSED for label in labels])[codes]
        for key, labels, codes in zip(keys, in_file.levels, in_file.codes.T, strict=True)
    }
    for first, second in guarantees.entailed:
        if (lost[first] & ~lost[second]).any():
            _refuse(f'"{second}" is shown where "{first}" is suppressed')
    shared = guarantees.household_keys
    if roles.household and shared and (broken := partly_suppressed(owned or written, shared, roles.household)):
        _refuse(f"some members of a household show {listed(broken)}, which others have lost")

    for name, traced in _traceable(owned or written, keys, guarantees):
        if traced.any():
            _refuse(f'"{name}" points to particular people in {counted(int(traced.sum()), "class", "classes")}')

    weight = roles.averaged_weight if model.match == "exact" else None
    if weight and count_classes(owned or written, {**keys, weight: None}, person=roles.person).people.min() < model.k:
        _refuse(f'"{weight}" tells the people of a class apart')

    def alone(beside: Sequence[str]) -> int:
        if not beside and summary.classes.people.min() > 1:
            return 0
        columns = [name for name in (*keys, *beside) if name != roles.household]
        if roles.household and roles.household in beside:
            return people_in_unique_households(owned or written, columns, roles.household, roles.person)
        return people_alone(owned or written, columns, roles.person)

    singled_out = alone(roles.keep)
    return Recount(
        singled_out=singled_out,
        unique_on_all_columns=alone([*roles.keep, *roles.sensitive]) if roles.sensitive else singled_out,
        unique_with_weight=alone([roles.weight] if roles.weight in roles.keep else []) if roles.weight else None,
        summary=summary,
        identical_k=int(summary.classes.people.min()),
        cells={key: int(in_file.rows @ is_lost) for key, is_lost in lost.items()},
        rows_with_loss=int(in_file.rows @ np.any(list(lost.values()), axis=0)),
        diversity=[_diversity(written, owned, in_file, name, guarantees) for name in guarantees.sensitive],
    )


def unsafe_classes(owned: Table, keys: Keys, guarantees: Guarantees) -> tuple[Classes, Flags]:
    """The classes of published rows, and which of them break the privacy model."""
    classes = count_classes(owned, keys, person=guarantees.roles.person)
    unsafe = classes.people < guarantees.model.people
    for name in guarantees.sensitive:
        for failing in _faults(owned, _cells(owned, keys, name, guarantees), guarantees).values():
            unsafe |= failing
    for _, traced in _traceable(owned, keys, guarantees):
        unsafe |= traced
    return classes, unsafe


def _traceable(owned: Table, keys: Keys, guarantees: Guarantees) -> Iterator[tuple[str, Flags]]:
    for tie in guarantees.ties:
        sensitive = _as_published(guarantees.sensitive)
        yield tie.column, too_traceable(owned, keys, tie, sensitive, guarantees.roles.person, guarantees.model)


def _diversity(written: Table, owned: Table | None, classes: Classes, name: str, guarantees: Guarantees) -> Diversity:
    """In rows, as a recipient would count."""
    cells = _cells(written, classes.keys, name, guarantees)
    if owned and sorted(cells.rows) != sorted(_cells(owned, classes.keys, name, guarantees).rows):
        _refuse(f'it does not hold the values of "{name}" that were meant for it')
    found = Diversity.of(name, cells, classes, ordered=is_ordered(written, name, cells.keys[name]))
    for fault, failing in _faults(owned or written, cells, guarantees).items():
        if failing.any():
            _refuse(f'"{name}" has {fault} in {counted(int(failing.sum()), "class", "classes")}')
    return found


def _cells(rows: Table, keys: Keys, name: str, guarantees: Guarantees) -> Classes:
    return count_cells(rows, keys, name, _as_published(guarantees.sensitive)[name])


def _as_published(sensitive: Keys) -> Keys:
    """Labels are not grouped again. Other recodings leave their labels as they are, and give them their order."""
    return {name: None if isinstance(recoding, Groups) else recoding for name, recoding in sensitive.items()}


def _faults(owned: Table, cells: Classes, guarantees: Guarantees) -> dict[str, Flags]:
    model, (*_, (name, recoding)) = guarantees.model, cells.keys.items()
    counts = ValueCounts.of_cells(cells, ordered=is_ordered(owned, name, recoding))
    return {
        "too few values": distinct_l(counts) < (model.diversity or 0),
        "too large a distance": t_closeness(counts) > (1 if model.closeness is None else model.closeness) + 1e-8,
        "a minority value that is near certain": too_certain(owned, cells, guarantees.roles.person, model),
    }


def _refuse(fault: str) -> NoReturn:
    raise GuaranteeError(f"The output failed its recount: {fault}.", "Nothing was written. Please report this fault.")
