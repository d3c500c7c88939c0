"""Exact tables of two columns by period, of which one carries the other forward."""

import numpy as np
import polars as pl
import pytest
from recipients.town_tables import BUSY, LONE, TOWNS, by_town, costs, send, town_clients

pytestmark = pytest.mark.slow

QUARTERS = ["Q1", "Q2", "Q3", "Q4"]


def by_quarter(sender, clients, **columns):
    """For each column, of which there is a row of amounts for each quarter: its sums, by quarter and town."""
    rows = pl.concat(
        clients.select("id", "town", quarter=pl.lit(name), **{c: each[at].round(2) for c, each in columns.items()})
        for at, name in enumerate(QUARTERS)
    )
    asked = ({"by": ["town", "quarter"], "sum": name} for name in columns)
    tables = send(sender, rows, *asked, sensitive=columns)
    return [np.array([by_town(each, TOWNS, quarter=name) for name in [*QUARTERS, "Total"]]) for each in tables]


def filled_in(sums):
    """With each cell that is the only hidden one of its town."""
    cells = sums[:-1]
    return np.where(np.isnan(cells) & (np.isnan(cells).sum(axis=0) == 1), sums[-1] - np.nansum(cells, axis=0), cells)


@pytest.mark.parametrize("rate", [1, 1.01])
@pytest.mark.parametrize("when", [1, 2, 3])
def test_two_balances_and_the_premiums_between_do_not_give_the_one_withdrawal(sender, rng, rate, when):
    """Balances fall and rise with the premiums' sign, so that the largest is in the middle."""
    clients = town_clients(rng)
    premiums = 3 * np.array([costs(rng), costs(rng), -costs(rng), -costs(rng) / 2]).round(2)
    balances = [20 * costs(rng)]
    for quarter in (1, 2, 3):
        withdrawn = (clients["cost"] * clients["odd"]).to_numpy() * (quarter == when)
        balances.append((rate * balances[-1] + premiums[quarter] - withdrawn).round(2))
    paid_in, held = map(filled_in, by_quarter(sender, clients, premium=premiums, balance=balances))
    for first in range(when):
        for last in range(when, 4):
            assert np.isnan(held[first] + paid_in[first + 1 : last + 1].sum(axis=0) - held[last])[: len(LONE)].all()
    assert np.isfinite(paid_in + held)[:, len(LONE) :].all(axis=0).sum() >= 0.75 * len(BUSY)


def test_incurred_less_the_payments_so_far_does_not_give_the_one_open_claim(sender, rng):
    clients = town_clients(rng)
    paid = np.array([costs(rng) for _ in QUARTERS])
    is_open = np.r_[rng.random((3, 4000)) < 0.4, [clients["odd"]]]
    incurred = paid.cumsum(axis=0) + is_open * np.array([costs(rng) for _ in QUARTERS])
    payments, to_date = map(filled_in, by_quarter(sender, clients, paid=paid, incurred=incurred))
    reserves = to_date - payments.cumsum(axis=0)
    assert np.isnan(reserves[-1, : len(LONE)]).all()
    assert np.isfinite(reserves[-1, len(LONE) :]).sum() >= 15
    assert np.isfinite(reserves[:-1]).mean() > 0.9


def test_a_year_to_date_gives_nothing_that_its_quarters_hide(sender, rng):
    clients, paid = town_clients(rng), np.array([costs(rng) * (rng.random(4000) < 0.3) for _ in QUARTERS])
    for town, quarter in zip(TOWNS[:6], [0, 1, 2, 3, 1, 2], strict=False):
        paid[quarter] *= ((clients["town"] != town) | clients["odd"]).to_numpy()
    quarters, to_date = by_quarter(sender, clients, paid=paid, to_date=paid.cumsum(axis=0))
    assert np.isnan(to_date[:-1][np.isnan(quarters[:-1].cumsum(axis=0))]).all()
    assert np.isfinite(to_date).mean() > 0.7
