"""A recipient of exact tables, who knows each town's own rate or fixed amount, and takes that off."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from recipients.town_tables import BUSY, LONE, TOWNS, assert_keeps, by_town, costs, send, town_clients

pytestmark = pytest.mark.slow

# For each formula: the range of the towns' rates for `gross` and for `fees`, of their fixed amounts, and the drift.
FORMULAS = {
    "a tax": ((1.02, 1.25), (0, 0), (0, 0), 0),
    "a share": ((0.05, 0.95), (0, 0), (0, 0), 0),
    "a fund": ((0.3, 2), (0, 0), (0, 0), 0.002),
    "an excess": ((1, 1), (0, 0), (-90, 2000), 0),
    "a flat fee": ((0, 0), (0, 0), (50, 2000), 0),
    "a rate and a fee": ((0.2, 3), (0, 0), (50, 2000), 0),
    "two rates": ((0.1, 0.9), (0.2, 2), (0, 0), 0),
}


def tariff(rng, formula):
    gross, fees, fixed, _ = FORMULAS[formula]
    rates = {"rate": rng.uniform(*gross, 40).round(3), "fee_rate": rng.uniform(*fees, 40).round(3)}
    return pl.DataFrame({"town": TOWNS, **rates, "fixed": rng.uniform(*fixed, 40).round()})


def charged(rng, clients, terms, drift):
    """`net` follows each town's `terms`, but the odd clients have their `cost` on top."""
    rows = clients.with_columns(gross=costs(rng), fees=costs(rng)).join(terms, on="town", maintain_order="left")
    usual = pl.col("rate") * pl.col("gross") + pl.col("fee_rate") * pl.col("fees") + pl.col("fixed")
    net = usual * pl.Series(rng.normal(1, drift, len(rows))) + pl.col("cost") * pl.col("odd")
    return rows.select("id", "town", "gross", "fees", net=net.round(2))


def left_over(terms, figures, towns=LONE):
    rate, fee_rate, fixed = terms.filter(pl.col("town").is_in(towns)).drop("town").to_numpy().T
    net, *parts = (by_town(each, towns) for each in figures)
    return net - 100 * fixed - sum(np.where(r, r * part, 0) for r, part in zip((rate, fee_rate), parts, strict=False))


CASES = [*product(FORMULAS, ["columns", "releases", "restated", "table"])]
CASES.remove(("two rates", "table"))


@pytest.mark.parametrize(("formula", "form"), CASES)
def test_a_towns_own_terms_do_not_give_the_amount_of_one_who_has_more(sender, rng, formula, form):
    clients, terms = town_clients(rng), tariff(rng, formula)
    rows, names = charged(rng, clients, terms, FORMULAS[formula][-1]), ["net", "gross", "fees"]
    names = names[: 2 + (formula == "two rates")]
    if form == "columns":
        figures = send(sender, rows, *({"by": ["town"], "sum": name} for name in names), sensitive=names)
    elif form == "table":
        long = rows.unpivot(names, index=["id", "town"], variable_name="kind", value_name="cost")
        (table,) = send(sender, long, {"by": ["town", "kind"], "sum": "cost"})
        figures = [table.filter(kind=name) for name in names]
    else:
        asked = [("cost" if form == "restated" else name, name) for name in reversed(names)]
        files = [rows.select("id", "town", pl.col(name).alias(new)) for new, name in asked]
        figures = [
            send(sender, each, {"by": ["town"], "sum": new}, sensitive=[new])[0]
            for each, (new, _) in zip(files, asked, strict=True)
        ][::-1]
    assert_keeps(left_over(terms, figures), clients)
    assert np.isfinite(left_over(terms, figures, BUSY)).sum() >= 15


@pytest.mark.parametrize("releases", [1, 2])
def test_a_town_with_another_rate_and_no_odd_client_is_no_cover(sender, rng, releases):
    """Only the first town has one odd client, and the smallest ones have none. The recipient works from the total."""
    clients = town_clients(rng).with_columns(pl.col("odd") & pl.col("town").is_in([LONE[0], *BUSY]))
    terms = tariff(rng, "a tax").with_columns(rate=pl.Series([1.1] + [1.2] * 19 + [1.1] * 20))
    rows = charged(rng, clients, terms, 0).filter(pl.col("town").is_in([LONE[0], *BUSY]) | (pl.col("id") % 4 > 0))
    asked = [{"by": ["town"], "sum": name} for name in ("gross", "net")]
    batches = [asked] if releases == 1 else [[each] for each in asked]
    gross, net = (f for each in batches for f in send(sender, rows, *each, sensitive=("gross", "net")))
    is_hidden = np.isnan(by_town(net, TOWNS) - by_town(gross, TOWNS))
    assert is_hidden[0]
    assert is_hidden[20:].any()
    assert is_hidden.sum() <= 8


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("drift", [0, 0.003])
def test_a_towns_own_rise_does_not_give_the_one_who_came_or_went(sender, rng, step, drift):
    clients, rates = town_clients(rng), rng.uniform(0.4, 2.5, 40).round(2)
    factor = pl.Series(np.tile(rates, 100) * rng.normal(1, drift, 4000))
    others = clients.with_columns((pl.col("cost") * factor).round(2)).filter(~pl.col("odd"))
    asked = {"by": ["town"], "sum": "cost"}
    whole, less = [send(sender, rows, asked)[0] for rows in (clients, others)[::step]][::step]
    assert_keeps(by_town(whole) - by_town(less) / rates[:20], clients)
    assert np.isfinite(by_town(whole, BUSY) - by_town(less, BUSY)).sum() >= 15


def test_a_fee_that_nearly_everybody_pays_does_not_give_the_few_others(sender, rng):
    """The column has too few values to look like an amount."""
    clients = town_clients(rng).with_columns(cost=pl.Series(rng.choice(costs(rng, 12), 4000)))
    rows = clients.with_columns(fee=250 + pl.col("cost") * pl.col("odd")).drop("cost")
    (figures,) = send(sender, rows, {"by": ["town"], "sum": "fee"}, sensitive=("fee",))
    assert_keeps(by_town(figures) - 25_000, clients)
    assert np.isfinite(by_town(figures, BUSY)).sum() >= 15


PLANS = {"a": 1.03, "b": 1.3, "c": 0.7, "d": 2.1}
BY_TOWN, BY_PLAN = {"by": ["town"]}, {"by": ["town", "plan"]}


def by_plans_terms(parts, totals):
    """Each town's sum of its parts, each at its plan's rate. A lone hidden part is worked out from the `totals`."""
    cells = np.array([by_town(parts, TOWNS, plan=plan) for plan in PLANS])
    is_lone = np.isnan(cells) & (np.isnan(cells).sum(axis=0) == 1)
    return list(PLANS.values()) @ np.where(is_lone, by_town(totals, TOWNS) - np.nansum(cells, axis=0), cells)


@pytest.mark.parametrize("order", ["parts first", "parts last", "parts after their totals"])
@pytest.mark.parametrize("form", ["counts", "restated", "kinds"])
def test_a_plans_terms_do_not_give_an_amount_from_a_finer_table_of_another_release(sender, rng, form, order):
    clients = town_clients(rng).with_columns(plan=rng.choice(list(PLANS), 4000))
    unit = 400 if form == "counts" else 1
    rows = clients.with_columns(gross=pl.lit(400.0) if form == "counts" else pl.Series(costs(rng)))
    net = pl.col("plan").replace_strict(PLANS) * pl.col("gross") + pl.col("cost") * pl.col("odd")
    rows = rows.select("id", "town", "plan", "gross", net=net.round(2))
    ledger = rows.unpivot(["gross", "net"], index=["id", "town", "plan"], variable_name="kind", value_name="cost")

    def sent(name, cells):
        if form == "kinds":
            return send(sender, ledger, cells | {"sum": "cost", "where": [f"kind = {name}"]})[0]
        if (form, name) == ("counts", "gross"):
            return send(sender, rows.drop("gross", "net"), cells | {"count": True})[0]
        return send(sender, rows.select("id", *cells["by"], cost=name), cells | {"sum": "cost"})[0]

    parts = sent("gross", BY_PLAN) if order == "parts first" else None
    whole, totals = sent("net", BY_TOWN), sent("gross", BY_TOWN) if order == "parts after their totals" else None
    parts = sent("gross", BY_PLAN) if parts is None else parts
    left = by_town(whole, TOWNS) - unit * by_plans_terms(
        parts, parts.filter(plan="Total") if totals is None else totals
    )
    assert_keeps(left[:20], clients)
    assert np.isfinite(left[20:]).sum() >= 15


def test_a_plans_rate_does_not_give_an_amount_from_a_finer_table_of_another_kind(sender, rng):
    clients = town_clients(rng).with_columns(plan=rng.choice(list(PLANS), 4000), gross=costs(rng))
    net = pl.col("plan").replace_strict(PLANS) * pl.col("gross") + pl.col("cost") * pl.col("odd")
    rows = clients.select("id", "town", "plan", "gross", net=net.round(2))
    ledger = rows.unpivot(["gross", "net"], index=["id", "town", "plan"], variable_name="kind", value_name="cost")
    asked = ((BY_PLAN, "gross"), (BY_TOWN, "net"))
    parts, whole = send(sender, ledger, *(by | {"sum": "cost", "where": [f"kind = {kind}"]} for by, kind in asked))
    left = by_town(whole, TOWNS) - by_plans_terms(parts, parts.filter(plan="Total"))
    assert_keeps(left[:20], clients)
    assert np.isfinite(left[20:]).sum() >= 15
