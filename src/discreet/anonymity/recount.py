"""Count the output afresh, and refuse it if it breaks a promise. Nothing here knows how the output was made."""

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from discreet.anonymity.request import Goal, Roles
from discreet.model.arguments import as_names
from discreet.model.errors import GuaranteeError
from discreet.model.recodings import SUPPRESSED, Groups
from discreet.model.wording import counted, listed, number
from discreet.risk.diversity import Diversity, count_holdings
from discreet.risk.figures import Match, RiskFigures, crowd_figures, crowds_of
from discreet.risk.household import HouseholdRisk, household_risk
from discreet.tables.classes import Classes, Keys, count_classes
from discreet.tables.households import partly_suppressed
from discreet.tables.people import SHARE, people_alone, with_shares
from discreet.tables.table import Table


class Promises(NamedTuple):
    roles: Roles
    """Its `person` is None unless somebody has several rows."""
    goal: Goal
    rows: int
    sensitive: Keys
    """With their recodings, which order their labels."""
    entailed: Sequence[tuple[str, str]]
    """Whoever lost the first key lost the second."""
    household_keys: Sequence[str]


class Census(NamedTuple):
    classes: Classes
    risk: RiskFigures
    household: HouseholdRisk | None


class Recount(NamedTuple):
    census: Census
    identical_k: int
    """The fewest people with identical keys, whatever the way of matching."""
    cells: dict[str, int]
    rows_with_loss: int
    diversity: list[Diversity]
    unique_on_all_columns: int
    unique_with_weight: int | None


def take_census(table: Table, keys: Keys, roles: Roles, k: int, match: Match) -> Census:
    shared = roles.person if match == "wildcard" else None
    totals = [*as_names(roles.weight), *([SHARE] if shared else [])]
    classes = count_classes(with_shares(table, shared) if shared else table, keys, person=roles.person, totals=totals)
    crowds = crowds_of(classes, weight=roles.weight, match=match, shares=classes.totals.get(SHARE))
    return Census(
        classes, crowd_figures(crowds, k), household_risk(table, classes, crowds, roles.household, roles.person)
    )


def recount(written: Table, owned: Table | None, promises: Promises) -> Recount:
    """`owned` is the same rows with their person, which is never written. The file must agree with it."""
    roles, goal = promises.roles, promises.goal
    keys = dict.fromkeys(roles.keys)
    census = take_census(owned or written, keys, roles, goal.k, goal.match)
    in_file = count_classes(written, keys) if owned else census.classes
    if in_file.rows.sum() != promises.rows or sorted(in_file.rows) != sorted(census.classes.rows):
        _refuse("it does not hold the rows that were meant for it")
    if census.risk.rows_below_k:
        _refuse(f"it has {counted(census.risk.rows_below_k, 'row')} in classes of fewer than {goal.k:,} people")
    lost = {
        key: np.array([label == SUPPRESSED for label in labels])[codes]
        for key, labels, codes in zip(keys, in_file.levels, in_file.codes.T, strict=True)
    }
    for first, second in promises.entailed:
        if (lost[first] & ~lost[second]).any():
            _refuse(f'"{second}" is shown where "{first}" is suppressed')
    shared = promises.household_keys
    if roles.household and shared and (broken := partly_suppressed(written, shared, roles.household)):
        _refuse(f"some members of a household show {listed(broken)}, which others have lost")

    def alone(beside: list[str]) -> int:
        if not beside and census.classes.people.min() > 1:
            return 0
        return people_alone(owned or written, [*keys, *beside], roles.person)

    return Recount(
        unique_on_all_columns=alone([name for name in roles.written if name not in (*keys, roles.household)]),
        unique_with_weight=alone([roles.weight]) if roles.weight else None,
        census=census,
        identical_k=int(census.classes.people.min()),
        cells={key: int(in_file.rows @ is_lost) for key, is_lost in lost.items()},
        rows_with_loss=int(in_file.rows @ np.any(list(lost.values()), axis=0)),
        diversity=[_diversity(written, in_file, name, promises) for name in promises.sensitive],
    )


def _diversity(written: Table, classes: Classes, name: str, promises: Promises) -> Diversity:
    """In rows, as a recipient would count."""
    recoding = promises.sensitive[name]
    holdings = count_holdings(written, classes.keys, name, None if isinstance(recoding, Groups) else recoding)
    found, goal = Diversity.of(name, holdings, classes), promises.goal
    if found.distinct_l < (goal.diversity or 0):
        _refuse(f'a class holds only {counted(found.distinct_l, "value")} of "{name}"')
    if goal.closeness is not None and found.t_closeness > goal.closeness + 1e-8:
        _refuse(f'"{name}" is at a distance of {number(found.t_closeness)} in one class')
    return found


def _refuse(fault: str) -> NoReturn:
    raise GuaranteeError(f"The output failed its recount: {fault}. Nothing was written. Please report this fault.")
