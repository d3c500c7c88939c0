"""What makes two requests the same question, so that the second gets the answer that is stored for the first."""

import hashlib
import json
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from discreet.dataset.dataset import Dataset
from discreet.dp.editions import key_of_edition
from discreet.dp.mechanism import Mechanism, NoisyAnswer
from discreet.dp.options import StatisticsOptions
from discreet.dp.plan import PrivacyCost
from discreet.model.identity import Stated, identity
from discreet.register.register import Register
from discreet.tables.fingerprint import fingerprint
from discreet.tables.read import open_table
from discreet.tables.table import Table
from discreet.tables.tallies import check_tallies
from discreet.tables.version_1_fingerprint import version_1_fingerprints

_VERSION = 2


class Question(NamedTuple):
    key: str
    cost: PrivacyCost
    is_paid: bool
    stored: NoisyAnswer | None
    table: Table
    """The columns to measure, if no answer is stored."""


def question_key(kind: str, version: int, table: Table, columns: Sequence[str], parts: dict[str, Stated]) -> str:
    """Of the table, only the values in `columns` count: not their order, their file or the other columns."""
    rows = fingerprint(table.select(columns)) if columns else table.row_count
    return f"{version}:{identity(kind, version, {'rows': rows, **parts})}"


def find_question(dataset: Dataset, mechanism: Mechanism, options: StatisticsOptions, register: Register) -> Question:
    """Raises whatever measuring could, so that nothing fails once the budget is charged. It stores nothing."""
    workload, paid = mechanism.workload, register.budgets.paid(options.population)
    table = open_table(dataset.table, workload.columns, numeric=workload.numeric_columns)
    old = _version_1_keys(table, mechanism) if any(":" not in each for each in paid) and not options.edition else {}
    # A charge whose asker died has no answer, and is completed now if it paid for enough delta.
    found = (key for key in old if key in paid and (paid[key][1] or old[key] == mechanism.cost))
    key = next(found, None) or key_of_edition(partial(_key, table, mechanism), options.edition, paid, dataset.table)
    cost, (charged, text) = old.get(key, mechanism.cost), paid.get(key, ("", None))
    if text:
        return Question(key, cost, True, NoisyAnswer.from_text(text, charged), table)
    table = workload.read(dataset)
    check_tallies(table, [measurement.tally for measurement in mechanism.plan.measurements], workload.unit)
    return Question(key, cost, key in paid, None, table)


def _key(table: Table, mechanism: Mechanism, edition: str | None) -> str:
    """Names, order and recipient are left out: they change nothing that is measured."""
    workload, unit = mechanism.workload, mechanism.workload.unit
    parts: dict[str, Stated] = {
        "queries": [query.key for query in workload.queries],
        "unbounded": list(workload.unbounded),
        "unbanded": list(workload.unbanded),
        "unit": [unit.person, workload.max_rows, unit.weight, workload.max_weight],
        "cost": list(map(str, mechanism.cost)),
        "edition": edition,
    }
    return question_key(
        "statistics", _VERSION, table, [*workload.columns, *filter(None, [unit.person, unit.weight])], parts
    )


def _version_1_keys(table: Table, mechanism: Mechanism) -> dict[str, PrivacyCost]:
    """The keys under which version 1 would have stored this request. It charged delta only where it used it."""
    workload, cost = mechanism.workload, mechanism.search.cost
    if workload.unit.weight or workload.unbounded:
        return {}
    asked = [[query.key for query in workload.queries], [workload.unit.person, workload.max_rows or 1]]
    return {
        hashlib.sha256(json.dumps([rows, *asked, list(map(str, each))]).encode()).hexdigest(): each
        for rows in version_1_fingerprints(table)
        for each in (cost, cost._replace(delta=Fraction(0)))
    }
