"""A recipient of exact tables by illness, who knows which members were covered for only part of the year."""

from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from recipients.town_tables import BUSY, LONE, TOWNS, by_town, send, town_clients

pytestmark = pytest.mark.slow

ILLNESSES = {"asthma": 0.25, "diabetes": 0.15, "none": 0.6}
C = pl.col


def members(rng, count, towns):
    illness = rng.choice(list(ILLNESSES), count, p=list(ILLNESSES.values()))
    return pl.DataFrame({"id": range(count), "town": towns * (count // len(towns)), "illness": illness})


def covered(rng, is_odd, full):
    return np.where(is_odd, rng.integers(1, full, len(is_odd)), full)


def sets_that_fit(short, total):
    """How many sets of the part-year members fall `short` by this `total`. Small sets are enough to count."""
    return sum(Counter(map(sum, combinations(short, size)))[total] for size in range(1, 9))


@pytest.mark.parametrize("form", ["sum", "condition", "rows", "flag"])
def test_no_shown_cell_fits_only_a_few_sets_of_part_year_members(sender, rng, form):
    towns, full = TOWNS[:20], 365 if form in ("sum", "condition") else 52
    rows = members(rng, 2400, towns).with_columns(days=covered(rng, np.arange(2400) < 300, full))
    each_row = rows[np.arange(2400).repeat(rows["days"])].drop("days")
    if form == "sum":
        (table,) = send(sender, rows, {"by": ["town", "illness"], "sum": "days"}, sensitive=["illness"])
    elif form == "condition":
        asked = {"by": ["town"], "sum": "days", "where": ["illness = diabetes"]}
        (table,) = send(sender, rows, asked, sensitive=["illness"])
    elif form == "rows":
        (table,) = send(sender, each_row, {"by": ["town", "illness"], "count": True}, sensitive=["illness"])
    else:
        flags = each_row.select("id", "town", cost=(C("illness") == "diabetes").cast(int))
        (table,) = send(sender, flags, {"by": ["town"], "sum": "cost"})
    shown = by_town(table.filter(illness="diabetes") if "illness" in table else table, towns)
    for town in np.array(towns)[np.isfinite(shown)]:
        odd = rows.filter(C("days") < full, town=town).with_columns(short=full - C("days"))
        total = odd.filter(illness="diabetes")["short"].sum()
        assert total == 0 or sets_that_fit(odd["short"], total) >= 6


@pytest.mark.parametrize("full", [12, 365])
def test_a_large_table_of_exposure_is_shown_whole(sender, rng, full):
    rows = members(rng, 20_000, TOWNS[:20]).with_columns(days=covered(rng, rng.random(20_000) < 0.1, full))
    (table,) = send(sender, rows, {"by": ["town", "illness"], "count": True, "sum": "days"}, sensitive=["illness"])
    assert (len(table), table["value"].null_count()) == (168, 0)


@pytest.mark.parametrize("form", ["tables", "narrower later", "wider later", "periods"])
@pytest.mark.parametrize("is_sensitive", [False, True])
def test_a_difference_does_not_give_the_illness_of_its_one_part_year_member(sender, rng, form, is_sensitive):
    """Each town has 100 pensioners and 200 others. Of the others, 40 are part-year members."""
    old = town_clients(rng).select("id", "town", "odd", age=70)
    young = members(rng, 8000, TOWNS).select("id", "town", odd=C("id") < 1600, age=40).cast(old.schema)
    rows = pl.concat([old, young]).with_columns(ill=rng.choice(["yes", "no"], 12_000))
    rows = rows.with_columns(months=covered(rng, rows["odd"].to_numpy(), 12))
    asked, secret = {"by": ["town", "ill"], "sum": "months"}, ["ill", *["months"] * is_sensitive]
    if form == "tables":
        tables = send(sender, rows, asked, asked | {"where": ["age < 65"]}, sensitive=secret)
    elif form == "periods":
        years = pl.concat([rows.filter(age=40).with_columns(year=pl.lit("A")), rows.with_columns(year=pl.lit("B"))])
        (table,) = send(sender, years, asked | {"by": ["town", "ill", "year"]}, sensitive=secret)
        tables = [table.filter(year=year) for year in "AB"]
    else:
        files = [rows, rows.filter(age=40)][:: 1 if form == "narrower later" else -1]
        tables = [send(sender, each, asked, sensitive=secret)[0] for each in files]
    for ill in ("yes", "no"):
        assert np.isnan(sum(by_town(each, LONE, ill=ill) for each in tables)).all()
        assert np.isfinite(sum(by_town(each, BUSY, ill=ill) for each in tables)).sum() >= 15
