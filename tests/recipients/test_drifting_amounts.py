"""A recipient of exact tables, who takes off the change that most amounts have had, or divides by a year's months."""

import numpy as np
import polars as pl
import pytest
from recipients.scoring import assert_learns_little
from recipients.town_tables import BUSY, LONE, assert_keeps, by_town, send, town_clients

pytestmark = pytest.mark.slow

CHANGES = {"drift": (1.04, 0.002, 0), "a flat rise": (1, 0, 500), "a share after an excess": (0.8, 0, -60)}


@pytest.fixture
def clients(rng):
    return town_clients(rng)


def may_and_june(rng, rows, rate, drift, rise):
    factor = pl.Series(rate + rng.normal(0, drift, len(rows)))
    return rows.filter(~pl.col("odd")), rows.with_columns((pl.col("cost") * factor + rise).round(2))


def both_months(sender, form, may, june, by, sensitive=("cost",)):
    """Their figures: from one table by month, from two releases, or from two columns."""
    if form == "releases":
        return [send(sender, rows, {"by": by, "sum": "cost"}, sensitive=sensitive)[0] for rows in (may, june)]
    if form == "columns":
        rows = june.join(may.select("id", before="cost"), on="id", how="left").fill_null(0)
        asked = ({"by": by, "sum": name} for name in ("before", "cost"))
        return send(sender, rows, *asked, sensitive=(*sensitive, "before"))
    rows = pl.concat([may.with_columns(month=pl.lit("May")), june.with_columns(month=pl.lit("June"))])
    (figures,) = send(sender, rows, {"by": [*by, "month"], "sum": "cost"}, sensitive=sensitive)
    return [figures.filter(month=month) for month in ("May", "June")]


@pytest.mark.parametrize("form", ["table", "releases", "columns"])
@pytest.mark.parametrize("change", CHANGES)
def test_taking_off_the_usual_change_does_not_give_a_newcomers_amount(sender, rng, clients, form, change):
    rate, _, rise = CHANGES[change]
    rows = may_and_june(rng, clients, *CHANGES[change])
    may, june = both_months(sender, form, *rows, ["town"])
    assert_keeps(by_town(june) - rate * by_town(may) - 99 * rise, rows[1])
    assert np.isfinite(by_town(june, BUSY) - by_town(may, BUSY)).sum() >= 15


@pytest.mark.parametrize("form", ["table", "releases"])
@pytest.mark.parametrize("drift", [0.01, 0.06])
def test_the_sum_that_rose_most_does_not_give_a_newcomers_diagnosis(sender, rng, clients, form, drift):
    clients = clients.with_columns(ill=rng.choice(["yes", "no"], 4000))
    rows = may_and_june(rng, clients, 1.04, drift, 0)
    may, june = both_months(sender, form, *rows, ["town", "ill"], sensitive=("cost", "ill"))
    for ill in ("yes", "no"):
        assert np.isnan(by_town(june, ill=ill) - by_town(may, ill=ill)).all()


@pytest.mark.parametrize("form", ["table", "releases", "columns"])
def test_nothing_is_hidden_where_the_drift_is_larger_than_a_newcomers_amount(sender, rng, clients, form):
    figures = both_months(sender, form, *may_and_june(rng, clients, 1.04, 0.2, 0), ["town"])
    assert [each["value"].null_count() for each in figures] == [0, 0]


@pytest.mark.parametrize("later", [1, 4])
def test_a_total_less_its_first_month_does_not_give_somebody_who_paid_for_part_of_one(sender, clients, later):
    """The newcomers pay half of the second month, and all of the `later` ones."""
    shares = [0, 0.5, *[1] * later]
    earned = ((pl.col("cost") * pl.when("odd").then(share).otherwise(1)).round(2) for share in shares)
    rows = pl.concat(clients.with_columns(cost, month=pl.lit(f"M{place}")) for place, cost in enumerate(earned))
    (figures,) = send(sender, rows.filter(pl.col("cost") > 0), {"by": ["town", "month"], "sum": "cost"})
    for place, share in enumerate(shares):
        left = by_town(figures, month="Total") - len(shares) * by_town(figures, month=f"M{place}")
        assert_keeps(left / (sum(shares) - len(shares) * share), clients)
    assert np.isfinite(by_town(figures, BUSY, month="M0")).sum() >= 15


def earned_premium(rng, clients, months, changing):
    """The share `changing` come or go, each on a day of their own."""
    day, lot = rng.uniform(0, months, len(clients)), rng.random(len(clients))
    start, end = day * (lot < changing / 2), np.where(lot > 1 - changing / 2, day, months)
    parts = ((np.minimum(end, month + 1) - np.maximum(start, month)).clip(0, 1) for month in range(months))
    rows = (
        clients.with_columns((pl.col("cost") * part).round(2), month=pl.lit(f"M{month}"))
        for month, part in enumerate(parts)
    )
    return pl.concat(rows).filter(pl.col("cost") > 0)


def test_earned_premium_by_month_is_shown_whole_where_many_come_and_go(sender, rng, clients):
    rows = earned_premium(rng, clients.with_columns(town=rng.choice(LONE[:2], 4000)), 8, 0.2)
    (figures,) = send(sender, rows, {"by": ["town", "month"], "sum": "cost"})
    assert figures["value"].null_count() == 0


def test_a_first_table_by_month_is_made_coarser_where_few_come_and_go(sender, rng, clients):
    (figures,) = send(sender, earned_premium(rng, clients, 6, 0.1), {"by": ["town", "month"], "sum": "cost"})
    assert figures["town"].str.contains("|", literal=True).any()
    assert figures["value"].null_count() <= len(figures) / 2


@pytest.mark.parametrize("is_condition", [False, True])
def test_member_months_over_twelve_do_not_give_a_part_year_members_diagnosis(sender, rng, clients, is_condition):
    clients = clients.drop("cost").with_columns(ill=rng.choice(["yes", "no"], 4000))
    rows = clients[np.arange(4000).repeat(np.where(clients["odd"], rng.integers(1, 12, 4000), 12))]
    asked = {"by": ["town"], "where": ["ill = yes"]} if is_condition else {"by": ["town", "ill"]}
    (figures,) = send(sender, rows, asked | {"count": True}, sensitive=["ill"])
    ill = figures if is_condition else figures.filter(ill="yes")
    guesses = [None if np.isnan(months) else "yes" if months % 12 else "no" for months in by_town(ill)]
    truth = dict(clients.filter("odd").select("town", "ill").rows())
    assert_learns_little(guesses, map(truth.get, LONE), 0.1)
    assert np.isfinite(by_town(ill, BUSY)).sum() >= 15
