import math
from collections import Counter

import numpy as np
import polars as pl
import pytest

from discreet.model.conditions import Condition
from discreet.model.tallies import Amount, Axis, ContributionBound, Tally
from discreet.tables import capping, tallies
from discreet.tables.histograms import label_weights
from discreet.tables.read import open_table
from discreet.tables.tallies import take_tallies

KIND, BAND = Axis("kind", ("a", "b")), Axis("x", edges=(0.0, 5.0))
X = Amount("x", -2.0, 8.0)
UNITS = [ContributionBound(), ContributionBound("who", 1), ContributionBound("who", 3)]


@pytest.fixture(scope="module")
def rows():
    generator = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "who": [None if each == 0 else int(each) for each in generator.integers(60, size=300)],
            "kind": generator.choice(["a", "b", "c", ""], 300),
            "x": generator.choice([-9, -2, 0, 0.25, 5, 7, 99, math.nan, math.inf], 300),
        }
    )


def row_by_row(rows, unit):
    kept = [row for row in rows.rows() if row[1] not in ("c", "") and (row[0] is not None or not unit.person)]
    held, sums = Counter(row[0] for row in kept), np.zeros((3, 4, 5), int)
    for who, kind, x in kept:
        weight = min(2520, 2520 * unit.max_rows // held[who]) if unit.person else 1
        if math.isnan(x):
            sums["ab".index(kind), 3] += [weight, 0, 0, 0, 0]
        else:
            sums["ab".index(kind), (x > 0) + (x > 5)] += weight * np.array(
                [1, 1, (x + 2) * 1e5 if -2 <= x <= 8 else 0, x > 8, x < -2], int
            )
    return sums


@pytest.mark.parametrize("unit", UNITS)
def test_sums_are_those_taken_row_by_row_in_any_order(rows, unit):
    tally = Tally((Condition.parse("kind != c"),), (KIND, BAND), (X,))
    for each in (rows, rows.sample(fraction=1, shuffle=True, seed=1)):
        assert take_tallies(open_table(each), [tally], unit)[0].tolist() == row_by_row(rows, unit).tolist()


@pytest.mark.parametrize("last", [299, 0, None], ids=["one row each", "one repeat", "one row of nobody"])
def test_the_cap_is_skipped_only_where_every_row_has_a_person_of_its_own(rows, last):
    rows = rows.with_columns(who=pl.Series([*range(299), last]), kind=pl.lit("a"))
    table, unit = open_table(rows), ContributionBound("who", 1)
    assert capping.fitted_to(table, unit).may_repeat == (last != 299)
    assert take_tallies(table, [Tally((), (KIND, BAND), (X,))], unit)[0].tolist() == row_by_row(rows, unit).tolist()


@pytest.mark.parametrize("unit", UNITS)
def test_sharing_a_pass_or_taking_people_in_portions_changes_nothing(rows, unit, monkeypatch):
    table = open_table(rows)
    asked = [Tally(axes=(BAND, KIND)), Tally(amounts=(X,)), Tally(axes=(KIND, BAND), amounts=(Amount("x", 0, 1), X))]
    shared, labels = take_tallies(table, asked, unit), label_weights(table, "kind", unit.person, 5)
    monkeypatch.setattr(tallies, "_MOST_SUMS_A_PASS", 0)
    monkeypatch.setattr(capping, "_BYTES_AT_ONCE", 10_000)
    assert [each.tolist() for each in take_tallies(table, asked, unit)] == [each.tolist() for each in shared]
    assert label_weights(table, "kind", unit.person, 5) == labels
    assert list(labels) == ["a", "b", "c"]


def test_a_person_counts_once_in_each_group_and_at_most_the_cap_in_all():
    table = open_table(pl.DataFrame({"who": [1, 1, 1, 2, 2], "kind": ["a", "a", "b", "a", "a"]}))
    people = [Tally(axes=(KIND,), people=True)]
    assert (take_tallies(table, people, ContributionBound("who", 2))[0].ravel() / 2520).tolist() == [2, 1, 0]
    assert (take_tallies(table, people, ContributionBound("who", 1))[0].ravel() / 2520).tolist() == [1.5, 0.5, 0]
