"""An input that is too large to list is protected as a small one is."""

import numpy as np
import polars as pl
import pytest

import discreet
from discreet.tables import contributions
from discreet.tabulation import measures

pytestmark = pytest.mark.slow

TOWNS, PEOPLE = 8, 1600


@pytest.fixture
def clients():
    """One is `odd` in each of the first four towns, and 50 are in each of the others."""
    rng, place = np.random.default_rng(0), np.arange(PEOPLE)
    town, cost = place % TOWNS, rng.lognormal(6, 0.4, PEOPLE).round(2)
    odd = (place < 4) | ((town >= 4) & (place < 400))
    rows = pl.DataFrame({"id": place, "town": town, "odd": odd, "cost": cost, "ill": rng.choice(["yes", "no"], PEOPLE)})
    return rows.with_columns(pl.format("Town {}", "town").alias("town"), step=rng.integers(1, 4, PEOPLE))


@pytest.fixture
def both_ways(monkeypatch):
    """The table, once it is seen to be the same whether rows are listed or reduced."""

    def table(rows, by, **options):
        listed = discreet.tabulate(rows, by, person="id", **options).table
        monkeypatch.setattr(measures, "MOST_LISTED", 10)
        assert discreet.tabulate(rows, by, person="id", **options).table.equals(listed)
        return listed

    return table


def hidden_towns(table):
    return {int(town[-1]) for town in table.filter(pl.col("value") == "*", pl.col("town") != "Total")["town"]}


@pytest.mark.parametrize(
    ("odd", "usual"), [(pl.col("step"), 12), (pl.col("cost"), 0), (pl.col("cost"), 120 * pl.col("step"))]
)
def test_the_few_who_differ_are_found(clients, both_ways, odd, usual):
    rows = clients.with_columns(amount=pl.when("odd").then(odd).otherwise(usual))
    assert {0, 1, 2, 3} <= hidden_towns(both_ways(rows, ["town", "ill"], sum="amount", sensitive="ill")) < {*range(8)}


@pytest.mark.parametrize("asked", [{"by": ["town", "ill"], "count": True}, {"by": ["town"], "sum": "flag"}])
def test_a_part_year_member_is_found(clients, both_ways, asked):
    rows = clients[np.arange(PEOPLE).repeat(np.where(clients["odd"], clients["step"], 12))]
    rows = rows.with_columns(flag=(pl.col("ill") == "yes").cast(int))
    secret = "ill" if "count" in asked else "flag"
    assert {0, 1, 2, 3} <= hidden_towns(both_ways(rows, sensitive=secret, **asked)) < {*range(8)}


def test_amounts_that_are_too_many_to_list_hide_nothing(clients, both_ways, monkeypatch):
    monkeypatch.setattr(contributions, "MOST_LISTED", 20 * 2 * TOWNS)
    assert not hidden_towns(both_ways(clients, ["town", "ill"], sum="cost", sensitive="ill"))


def test_a_town_without_claims_is_shown(clients, both_ways):
    rows = clients.with_columns(pl.col("cost") * (pl.col("odd") & (pl.col("town") > "Town 3")))
    assert not hidden_towns(both_ways(rows, ["town"], sum="cost", sensitive="cost"))


@pytest.mark.parametrize(("spread", "towns"), [(0.002, {0, 1, 2, 3}), (0.05, set())])
def test_what_stands_out_from_drift_is_found(clients, both_ways, spread, towns):
    drift = pl.Series(np.exp(spread * np.random.default_rng(1).standard_t(4, PEOPLE)))
    rows = clients.with_columns(closing=(pl.col("cost") * drift * (1 - 0.6 * pl.col("odd"))).round(2))
    assert hidden_towns(both_ways(rows, ["town"], sum=["cost", "closing"])) == towns


@pytest.mark.parametrize("first", ["is too large", "names no person", "names another"])
def test_a_column_that_cannot_be_recalled_must_stay_in_the_input(clients, tmp_path, monkeypatch, first):
    """Its table, taken from the next, would leave the one reserve of a town."""
    rows = clients.with_columns(incurred=pl.col("cost") + 300 * pl.col("odd") * pl.col("step"), number=pl.col("id"))
    whose = {"names no person": {"one_row_per_person": True}, "names another": {"person": "number"}}
    options = {"by": ["town"], "population": "clients", "home": tmp_path}
    with monkeypatch.context() as patched:
        patched.setattr(measures, "MOST_LISTED", 10 if first == "is too large" else 10**6)
        discreet.tabulate(
            rows, sum="cost", output=tmp_path / "paid.csv", **whose.get(first, {"person": "id"}), **options
        )
    with pytest.raises(discreet.InputError, match='adds up "cost", which this input lacks'):
        discreet.tabulate(rows.drop("cost"), sum="incurred", person="id", **options)


def test_what_a_ledger_leaves_is_found(clients, both_ways):
    rows = clients.with_columns(fees=pl.col("cost").reverse())
    rows = rows.with_columns(incurred=pl.col("cost") + pl.col("fees") + 300 * pl.col("odd") * pl.col("step"))
    rows = rows.unpivot(["cost", "fees", "incurred"], index=["id", "town"], variable_name="kind", value_name="amount")
    assert {0, 1, 2, 3} <= hidden_towns(both_ways(rows, ["town", "kind"], sum="amount")) < {*range(8)}
