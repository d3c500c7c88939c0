"""A recipient of exact tables, who subtracts figures that hold nearly the same people and amounts."""

import numpy as np
import polars as pl
import pytest
from recipients.town_tables import BUSY, LONE, assert_keeps, by_town, costs, send, town_clients
from scipy.sparse import csr_array

from discreet.tabulation.solver.elimination import hidden_by_elimination

pytestmark = pytest.mark.slow


@pytest.fixture
def clients(rng):
    return town_clients(rng)


@pytest.mark.parametrize(("periods", "share", "rows_each"), [(2, 1, 1), (4, 1, 1), (2, 0.4, 1), (2, 1, 2)])
def test_a_year_to_date_less_its_periods_does_not_give_a_late_clients_amount(
    sender, rng, clients, periods, share, rows_each
):
    asked, known = {"by": ["town"], "sum": "cost"}, pl.concat([clients.filter(~pl.col("odd"))] * rows_each)
    parts = [
        known.with_columns(cost=costs(rng, len(known))).filter(rng.random(len(known)) < share) for _ in range(periods)
    ]
    year = pl.concat([*parts, clients.filter("odd")]).group_by("id", "town").agg(pl.col("cost").sum().round(2))
    *earlier, last = (send(sender, rows, asked)[0] for rows in [*parts, year.sort("id")])
    assert_keeps(by_town(last) - sum(map(by_town, earlier)), clients)
    assert np.isfinite(by_town(last, BUSY)).sum() >= 15


@pytest.mark.parametrize("excess", [0, 50])
def test_a_ledgers_incurred_less_paid_does_not_give_the_one_open_reserve(sender, rng, clients, excess):
    claims = clients.with_columns(paid=costs(rng), estimate=costs(rng).round(-1))
    incurred = pl.col("paid") + pl.col("cost") * pl.col("odd") + excess
    entries = [(0.0, pl.col("estimate")), (pl.col("paid"), 0.0), (0.0, (incurred - pl.col("estimate")).round(2))]
    ledger = pl.concat(claims.select("id", "town", paid=paid, incurred=change) for paid, change in entries)
    asked = ({"by": ["town"], "sum": name} for name in ("incurred", "paid"))
    whole, paid = send(sender, ledger, *asked, sensitive=("incurred", "paid"))
    assert_keeps(by_town(whole) - by_town(paid) - 100 * excess, clients)
    assert np.isfinite(by_town(whole, BUSY) - by_town(paid, BUSY)).sum() >= 15


def panel(clients, months=("May", "June")):
    """The `odd` clients come in the last month."""
    rows = (
        clients.filter(~pl.col("odd") | (month == months[-1])).with_columns(month=pl.lit(month)) for month in months
    )
    return pl.concat(rows)


@pytest.mark.parametrize("months", [("May", "June"), ("March", "April", "May", "June")])
def test_one_month_less_another_does_not_give_a_newcomers_amount(sender, clients, months):
    """The recipient knows that nobody came before June, so any one of those months stands for all."""
    (figures,) = send(sender, panel(clients, months), {"by": ["town", "month"], "sum": "cost"})
    *before, june, total = (by_town(figures, month=month) for month in (*months, "Total"))
    usual = np.fmax.reduce([*before, (total - june) / len(before)])
    assert_keeps(np.fmax(june - usual, total - len(months) * usual), clients)
    assert np.isfinite(by_town(figures, BUSY, month="June") - by_town(figures, BUSY, month="May")).sum() >= 15


def test_two_conditions_on_the_month_do_not_give_a_newcomers_amount(sender, clients):
    asked = ({"by": ["town"], "sum": "cost", "where": [f"month = {month}"]} for month in ("June", "May"))
    june, may = send(sender, panel(clients), *asked)
    assert_keeps(by_town(june) - by_town(may), clients)


def test_a_town_without_a_newcomer_does_not_cover_one_that_has_one(sender, clients):
    clients = clients.filter(~pl.col("odd") | pl.col("town").is_in([LONE[0], *BUSY]))
    (figures,) = send(sender, panel(clients), {"by": ["town", "month"], "sum": "cost"})
    may, june, both = (by_town(figures, [LONE[0], *BUSY, "Total"], month=each) for each in ("May", "June", "Total"))
    own, *others, total = np.fmax.reduce([june - may, both - 2 * may, 2 * june - both])
    assert np.isnan(own)
    assert np.isnan(total - sum(others))


def test_a_later_table_does_not_give_the_month_that_was_hidden(sender, clients):
    (first,) = send(sender, panel(clients), {"by": ["town", "month"], "sum": "cost"})
    (second,) = send(sender, panel(clients), {"by": ["town"], "sum": "cost"})
    may, june, both = by_town(first, month="May"), by_town(first, month="June"), by_town(second)
    assert_keeps(np.fmax(both - 2 * may, 2 * june - both), clients)


@pytest.mark.parametrize("is_condition", [False, True])
def test_counts_by_month_do_not_give_a_newcomers_diagnosis(sender, rng, clients, is_condition):
    clients = clients.drop("cost").with_columns(ill=rng.choice(["yes", "no"], 4000))
    asked = {"by": ["town", "month"], "where": ["ill = yes"]} if is_condition else {"by": ["town", "month", "ill"]}
    (figures,) = send(sender, panel(clients), asked | {"count": True}, sensitive=["ill"])
    for ill in [figures] if is_condition else [figures.filter(ill=each) for each in ("yes", "no")]:
        may, june, both = (by_town(ill, month=each) for each in ("May", "June", "Total"))
        assert np.isnan(june - may).all()
        assert np.isnan(both).all()  # or it would be odd for the newcomer's value
        assert np.isfinite(by_town(ill, BUSY, month="June") - by_town(ill, BUSY, month="May")).sum() >= 12


def test_amounts_by_kind_do_not_give_the_one_open_reserve(sender, rng, clients):
    claims = clients.with_columns(paid=costs(rng)).with_columns(
        incurred=pl.col("paid") + pl.col("cost") * pl.col("odd")
    )
    rows = claims.drop("cost").unpivot(
        ["paid", "incurred"], index=["id", "town"], variable_name="kind", value_name="cost"
    )
    (figures,) = send(sender, rows, {"by": ["town", "kind"], "sum": "cost"})
    paid, incurred, both = (by_town(figures, kind=each) for each in ("paid", "incurred", "Total"))
    assert_keeps(np.fmax.reduce([incurred - paid, both - 2 * paid, 2 * incurred - both]), clients)


def test_amounts_that_are_new_each_month_are_all_shown(sender, rng, clients):
    rows = panel(clients)
    (figures,) = send(sender, rows.with_columns(cost=costs(rng, len(rows))), {"by": ["town", "month"], "sum": "cost"})
    assert figures["value"].null_count() == 0


def test_the_hidden_sums_do_not_show_a_newcomers_diagnosis(sender, rng, clients):
    rows, asked = panel(clients.with_columns(ill=rng.choice(["yes", "no"], 4000))), ["town", "month", "ill"]
    (figures,) = send(sender, rows, {"by": asked, "sum": "cost"}, sensitive=["ill", "cost"])
    for ill in ("yes", "no"):
        assert np.isnan(by_town(figures, month="June", ill=ill) - by_town(figures, month="May", ill=ill)).all()


@pytest.mark.parametrize("digits", [2, 0])
def test_months_of_different_lengths_do_not_give_a_newcomers_amount(sender, clients, digits):
    days = {"February": 28, "March": 31, "April": 30}
    earned = pl.col("cost") * pl.col("month").replace_strict(days) / 30
    rows = panel(clients, list(days)).with_columns(cost=earned.round(digits))
    (figures,) = send(sender, rows, {"by": ["town", "month"], "sum": "cost"})
    february, march, april, total = (by_town(figures, month=month) for month in (*days, "Total"))
    daily = np.fmax.reduce([february / 28, march / 31, (total - april) / 59])
    assert_keeps(np.fmax(april - 30 * daily, total - 89 * daily), clients)


def test_a_known_difference_is_not_taken_for_a_sum():
    """April is May, so with April shown, the total of the three months would give June."""
    cells, june = csr_array([[1.0, -1, 0], [1, 0, 0], [0, 1, 0], [1, 1, 1]]), csr_array([[0.0, -1, 1]])
    nobody = np.array([-1]), np.array([False])
    assert hidden_by_elimination(cells, 1, june, *nobody).tolist() == [False, False, False, True]
    assert not hidden_by_elimination(cells[[0, 3]], 1, june, *nobody).any()
    assert hidden_by_elimination(cells[[0, 3]], 1, csr_array([[2.0, 0, 1]]), *nobody).tolist() == [False, True]


def test_a_cumulative_return_of_mostly_whole_years_hides_nothing(sender, rng, clients):
    """The usual exposure is found anew in each extract, and must come out the same."""
    years = []
    for year in range(3):
        days = np.where(rng.random(4000) < 0.6, rng.choice([365, 366], 4000), rng.integers(1, 365, 4000))
        years.append(clients.with_columns(cost=days / 366, year=pl.lit(f"Y{year}")))
        (figures,) = send(sender, pl.concat(years), {"by": ["town", "year"], "sum": "cost"})
        assert (len(figures), figures["value"].null_count()) == (41 * (year + 2), 0)
