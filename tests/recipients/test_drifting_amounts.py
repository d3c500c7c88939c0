"""A recipient of exact tables, who takes off the change that most amounts have had, or divides by a year's months."""

import numpy as np
import polars as pl
import pytest
from recipients.scoring import assert_learns_little
from recipients.town_tables import BUSY, LONE, assert_keeps, by_town, costs, send, town_clients

pytestmark = pytest.mark.slow

CHANGES = {"drift": (1.04, 0.002, 0), "a flat rise": (1, 0, 500), "an excess": (0.8, 0, -60), "ceded": (-0.15, 0, 0)}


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


@pytest.mark.parametrize("form", ["table", "releases", "columns"])
def test_a_small_withdrawal_is_not_taken_for_drift(sender, rng, clients, form):
    rates, taken = (
        pl.Series(1 + rng.choice([0.01, 0.02, 0.025, 0.03], 4000) / 12),
        0.15 * pl.col("cost") * pl.col("odd"),
    )
    may, june = both_months(
        sender, form, clients, clients.with_columns((pl.col("cost") * rates - taken).round(2)), ["town"]
    )
    assert_keeps((rates.mean() * by_town(may) - by_town(june)) / 0.15, clients)
    assert np.isfinite(by_town(june, BUSY) - by_town(may, BUSY)).sum() >= 15


def rolled_forward(rng, clients):
    rows = clients.with_columns(opening=3 * costs(rng), premium=costs(rng), rate=rng.normal(1.02, 0.0005, 4000))
    closing = pl.col("opening") * pl.col("rate") + pl.col("premium") - pl.col("cost") * pl.col("odd")
    return rows.with_columns(closing=closing.round(2)).drop("rate", "cost")


@pytest.mark.parametrize("releases", [1, 2])
def test_a_reserve_rolled_forward_does_not_give_the_one_withdrawal(sender, rng, clients, releases):
    rows, names = rolled_forward(rng, clients).rename({"closing": "reserve"}), ("opening", "premium", "reserve")
    asked = [{"by": ["town"], "sum": name} for name in names]
    if releases == 1:
        opening, premium, closing = send(sender, rows, *asked, sensitive=names)
    else:
        (opening,) = send(sender, rows.select("id", "town", reserve="opening"), asked[-1], sensitive=names)
        premium, closing = send(sender, rows.drop("opening"), *asked[1:], sensitive=names)
    assert_keeps(1.02 * by_town(opening) + by_town(premium) - by_town(closing), clients)
    assert np.isfinite(by_town(closing, BUSY)).sum() >= 15


def test_two_amounts_that_are_merely_close_are_shown_whole(sender, rng, clients):
    rows = clients.with_columns(technical=(0.8 * pl.col("cost") * np.exp(0.05 * rng.standard_t(4, 4000))).round(2))
    tables = send(sender, rows, *({"by": ["town"], "sum": name} for name in ("cost", "technical")))
    assert [each["value"].null_count() for each in tables] == [0, 0]


def test_counts_of_claims_that_vary_from_year_to_year_are_shown_whole(sender, rng, clients):
    rows = clients[np.arange(4000).repeat(np.where(clients["odd"], 2, 3))]
    (figures,) = send(sender, rows.with_columns(cost=rng.poisson(0.15, len(rows))), {"by": ["town"], "sum": "cost"})
    assert (len(figures), figures["value"].null_count()) == (41, 0)


def test_a_funds_own_rate_is_no_cover(sender, rng, clients):
    rate_of = dict(zip([*LONE, *BUSY], rng.uniform(0.85, 1.2, 40), strict=True))
    june = clients.with_columns((pl.col("cost") * pl.col("town").replace_strict(rate_of)).round(2))
    before, after = both_months(sender, "releases", clients.filter(~pl.col("odd")), june, ["town"])
    assert_keeps(by_town(after) - [rate_of[town] for town in LONE] * by_town(before), june)


def test_a_third_year_at_several_rates_hides_nothing_where_many_come(sender, rng, clients):
    rates, clients = pl.Series(rng.choice([1.01, 1.02, 1.03], 4000)), clients.with_row_index("place")
    for year in range(3):
        rows = clients.with_columns((pl.col("cost") * rates**year).round(2))
        rows = rows.filter(pl.col("place").is_between(200 * year, 2800 + 600 * year)).drop("place")
        (figures,) = send(sender, rows, {"by": ["town"], "sum": "cost"})
        assert (len(figures), figures["value"].null_count()) == (41, 0)


ODD_AMOUNTS = {
    "months": lambda rng: {"total": either(rng.integers(1, 12, 4000), 12)},
    "days": lambda rng: {"total": either(rng.integers(1, 365, 4000), 365)},
    "a second policy": lambda rng: {"total": either(2, 1)},
    "tiers": lambda rng: {"total": either(costs(rng), 120.0 * rng.integers(1, 4, 4000))},
    "reserve": lambda rng: {"total": either(costs(rng), 0)},
    "incurred": lambda rng: {"paid": pl.col("cost"), "total": pl.col("cost") + either(costs(rng), 0)},
}


def either(if_odd, usual):
    return pl.when("odd").then(if_odd).otherwise(usual)


@pytest.mark.parametrize("amounts", ODD_AMOUNTS)
def test_the_one_odd_amount_of_a_town_does_not_give_its_holders_diagnosis(sender, rng, clients, amounts):
    """Nor does the choice of hidden cells: each of the town's diagnoses is hidden in one table or the other."""
    rows, columns = clients.with_columns(ill=rng.choice(["yes", "no"], 4000)), ODD_AMOUNTS[amounts](rng)
    asked = ({"by": ["town", "ill"], "sum": name} for name in columns)
    rows = rows.with_columns(**columns).drop("cost")
    # With two more towns, well under half of the cells need be hidden.
    more = rows.filter(pl.col("town").is_in(BUSY[:2])).with_columns(pl.col("id") + 4000, pl.col("town") + " East")
    tables = send(sender, pl.concat([rows, more]), *asked, sensitive=["ill"])
    for ill in ("yes", "no"):
        assert np.isnan(sum(by_town(each, ill=ill) for each in tables)).all()
        assert np.isfinite(sum(by_town(each, BUSY, ill=ill) for each in tables)).sum() >= 12


def test_the_sum_of_a_flag_by_month_is_hidden_whatever_a_newcomer_has(sender, rng, clients):
    clients = clients.with_columns(cost=(rng.random(4000) < 0.4) * 1)
    may, june = both_months(sender, "table", clients.filter(~pl.col("odd")), clients, ["town"])
    assert np.isnan(by_town(june) - by_town(may)).all()


def test_the_sum_of_a_flag_over_member_months_does_not_give_a_part_year_members(sender, rng, clients):
    clients = clients.with_columns(cost=(rng.random(4000) < 0.4) * 1)
    rows = clients[np.arange(4000).repeat(np.where(clients["odd"], rng.integers(1, 12, 4000), 12))]
    (figures,) = send(sender, rows, {"by": ["town"], "sum": "cost"})
    assert np.isnan(by_town(figures)).all()
    assert np.isfinite(by_town(figures, BUSY)).sum() >= 15


@pytest.mark.parametrize("form", ["table", "releases"])
def test_a_closed_book_whose_drift_has_a_long_tail_is_shown_whole(sender, rng, clients, form):
    june = clients.with_columns((pl.col("cost") * np.exp(0.03 * rng.standard_t(5, 4000))).round(2))
    assert [each["value"].null_count() for each in both_months(sender, form, clients, june, ["town"])] == [0, 0]


@pytest.mark.parametrize("asked", [{"by": ["town"], "where": ["line = Savings"]}, {"by": ["town", "line"]}])
def test_columns_that_drift_in_one_line_of_business_do_not_give_a_newcomers_amount(sender, rng, clients, asked):
    opening = (pl.col("cost") / pl.Series(rng.normal(1.03, 0.002, 4000))).round(2) * ~pl.col("odd")
    savings = clients.with_columns(line=pl.lit("Savings"), opening=opening)
    motor = [savings.with_columns(pl.col("id") + 4000 * n, line=pl.lit("Motor"), opening=costs(rng)) for n in (1, 2)]
    tables = send(sender, pl.concat([savings, *motor]), *(asked | {"sum": name} for name in ("opening", "cost")))
    before, after = (each.filter(line="Savings") if "line" in each else each for each in tables)
    assert_keeps(by_town(after) - 1.03 * by_town(before), clients)


def test_ages_that_all_rise_by_one_are_shown_by_year(sender, rng, clients):
    born, moves = pl.Series(rng.integers(1940, 1990, 4000)), pl.col("odd") & (pl.col("town") == LONE[0])
    years = (
        clients.with_columns(
            cost=year - born, year=year, town=pl.when(moves & (year > 2022)).then(pl.lit(LONE[1])).otherwise("town")
        )
        for year in range(2020, 2025)
    )
    (figures,) = send(sender, pl.concat(years), {"by": ["town", "year"], "sum": "cost"})
    assert 0 < figures["value"].null_count() < len(figures) / 2


@pytest.mark.parametrize("form", ["table", "releases", "columns"])
@pytest.mark.parametrize(("drift", "reserve"), [(0, 1800), (0, 700), (0.01, 1800), (0.01, 700), (0, 400), (0.01, 400)])
def test_a_few_small_reserves_do_not_make_drift_of_many_large_ones(sender, rng, form, drift, reserve):
    paid, is_open = rng.lognormal(7, 0.6, 12_000).round(2), rng.random(12_000) < 0.3
    incurred = paid * rng.normal(1, drift, 12_000) + reserve * rng.lognormal(0, 0.6, 12_000) * is_open
    rows = pl.DataFrame({"id": range(12_000), "town": LONE * 600, "ill": rng.choice(["yes", "no"], 12_000)})
    months = (rows.with_columns(cost=each.round(2)) for each in (paid, incurred))
    figures = both_months(sender, form, *months, ["town", "ill"], sensitive=("cost", "ill"))
    assert [(len(each), each["value"].null_count()) for each in figures] == [(63, 0)] * 2
