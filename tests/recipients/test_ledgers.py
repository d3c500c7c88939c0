"""Amounts of several kinds that stand in one column, each kind in a row of its own."""

import numpy as np
import polars as pl
import pytest
from recipients.sender import QUASI, SENSITIVE, outsider
from recipients.town_tables import BUSY, TOWNS, by_town, costs, send, town_clients

pytestmark = pytest.mark.slow

KINDS = ("paid", "fees", "incurred")
COLUMNS = {"town": QUASI, "job": QUASI, "kind": QUASI, "cost": SENSITIVE}


def ledger(rng, *, has_lone, has_paid=True):
    """An odd client's claim is open. Unless it `has_paid`, it has only the row of what is incurred."""
    rows = town_clients(rng).with_columns(paid=3 * costs(rng), fees=costs(rng), job=rng.choice(["a", "b"], 4000))
    rows = rows.with_columns(pl.when(~pl.col("odd") | has_paid).then(pl.col("paid", "fees")))
    rows = rows.with_columns(incurred=pl.sum_horizontal("paid", "fees", pl.col("cost") * pl.col("odd")))
    rows = rows.filter(pl.col("town").is_in(BUSY) | has_lone).drop("cost")
    return rows.unpivot(KINDS, index=["id", "town", "job"], variable_name="kind", value_name="cost").drop_nulls()


def of_kind(kind, *by):
    return {"by": ["town", *by], "where": [f"kind = {kind}"], "sum": "cost"}


REQUESTS = {
    "as a dimension": [[{"by": ["town", "kind"], "sum": "cost"}]],
    "by conditions": [[of_kind(kind) for kind in KINDS]],
    "by other columns too": [[of_kind("paid", "job"), of_kind("fees"), of_kind("incurred", "job")]],
    "as what a total leaves": [[of_kind("paid"), of_kind("fees"), {"by": ["town"], "sum": "cost"}]],
    "one by one": [[of_kind(kind)] for kind in KINDS],
    "two and one": [[{"by": ["town", "kind"], "where": ["kind != fees"], "sum": "cost"}], [of_kind("fees")]],
}


@pytest.mark.parametrize("has_paid", [True, False])
@pytest.mark.parametrize("has_lone", [True, False])
@pytest.mark.parametrize("asked", REQUESTS)
def test_all_three_are_sent_only_where_many_claims_are_open(sender, rng, asked, has_lone, has_paid):
    rows = ledger(rng, has_lone=has_lone, has_paid=has_paid)
    *first, last = (sender.send(rows, COLUMNS, outsider("exact-totals", tables=each)) for each in REQUESTS[asked])
    assert all(first)
    assert (last is None) == has_lone


def quarters(clients, rise):
    """The odd clients come in the last."""
    parts = (clients.with_columns((pl.col("cost") * rise(at)).round(2), quarter=pl.lit(f"Q{at}")) for at in range(4))
    return pl.concat(parts).filter(~pl.col("odd") | (pl.col("quarter") == "Q3"))


@pytest.mark.parametrize("growth", ["simple", "compound"])
def test_quarters_at_each_towns_own_rate_are_protected_and_not_refused(sender, rng, growth):
    rate = pl.col("town").replace_strict(dict(zip(TOWNS, rng.uniform(0.005, 0.03, 40), strict=True)))
    rows = quarters(town_clients(rng), lambda at: 1 + rate * at if growth == "simple" else (1 + rate) ** at)
    (figures,) = send(sender, rows, {"by": ["town", "quarter"], "sum": "cost"})
    for quarter in ("Q0", "Q1", "Q2"):
        assert np.isnan(by_town(figures, quarter="Q3") - by_town(figures, quarter=quarter)).all()
    assert np.isfinite(by_town(figures, BUSY, quarter="Q3")).sum() >= 15


def test_a_large_ledger_is_not_refused_for_the_few_open_claims_of_a_sample(sender, rng):
    rows = ledger(rng, has_lone=False)
    closed = rows.filter(
        (pl.col("cost") * pl.col("kind").replace_strict({"incurred": -1}, default=1)).sum().over("id").abs() < 1
    )
    rows = pl.concat([rows, *(closed.with_columns(pl.col("id") + 4000 * copy) for copy in range(1, 60))])
    (figures,) = send(sender, rows.drop("job"), {"by": ["town", "kind"], "sum": "cost"})
    assert figures["value"].null_count() == 0
