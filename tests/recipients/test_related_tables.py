"""A recipient of exact tables, who subtracts figures that hold nearly the same people and amounts."""

import numpy as np
import polars as pl
import pytest
from recipients import tables
from recipients.scoring import assert_learns_little
from recipients.sender import QUASI, SENSITIVE, outsider

pytestmark = pytest.mark.slow

TOWNS = tables.names(40)
LONE, BUSY = TOWNS[:20], TOWNS[20:]


@pytest.fixture
def clients(rng):
    """Of 100 in each town, one is `odd` in the first 20 towns, and 25 are in the others."""
    place = np.arange(4000)
    is_odd = (place < 20) | ((place % 40 >= 20) & (place < 1000))
    return pl.DataFrame({"id": rng.permutation(4000) + 10**9, "town": TOWNS * 100, "odd": is_odd, "cost": costs(rng)})


def costs(rng, count=4000):
    return rng.lognormal(6, 0.4, count).round(2)


def send(sender, rows, *asked, sensitive=("cost",)):
    columns = {name: SENSITIVE if name in sensitive else QUASI for name in rows.columns if name not in ("id", "odd")}
    package = sender.send(rows.select("id", *columns), columns, outsider("exact-totals", tables=list(asked)))
    files = sorted(package.folder.glob("[0-9]*.csv"))
    return [pl.read_csv(each, infer_schema=False).cast({"value": float}, strict=False) for each in files]


def by_town(figures, towns=LONE, **labels):
    """NaN where it is hidden."""
    values = dict(figures.filter(True, **labels).select("town", "value").rows())
    return np.array([values[town] for town in towns], float)


def assert_keeps(guesses, clients, column="cost"):
    truth = dict(clients.filter("odd").select("town", column).rows())
    assert_learns_little(np.isclose(guesses, [truth[town] for town in LONE], rtol=0.05), [True] * 20, 0.05)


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
