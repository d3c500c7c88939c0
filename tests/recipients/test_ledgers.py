"""Amounts of several kinds that stand in one column, each kind in a row of its own."""

import numpy as np
import polars as pl
import pytest
from recipients.town_tables import BUSY, LONE, TOWNS, by_town, costs, send, town_clients

pytestmark = pytest.mark.slow

KINDS = ("paid", "fees", "incurred")
BY_KIND = {"by": ["town", "kind"], "sum": "cost"}


def ledger(rng, clients, *, has_paid=True, with_fees=1):
    """An odd client's claim is open. Unless it `has_paid`, it has only the row of what is incurred."""
    rows = clients.with_columns(paid=3 * costs(rng), fees=costs(rng), job=rng.choice(["a", "b"], 4000))
    rows = rows.with_columns(pl.when(pl.Series(rng.random(4000) < with_fees)).then("fees"))
    rows = rows.with_columns(pl.when(~pl.col("odd") | has_paid).then(pl.col("paid", "fees")))
    rows = rows.with_columns(incurred=pl.sum_horizontal("paid", "fees", pl.col("cost") * pl.col("odd")))
    return (
        rows.drop("cost")
        .unpivot(KINDS, index=["id", "town", "job"], variable_name="kind", value_name="cost")
        .drop_nulls()
    )


def of_kind(kind, *by):
    return {"by": ["town", *by], "where": [f"kind = {kind}"], "sum": "cost"}


REQUESTS = {
    "as a dimension": [[BY_KIND]],
    "by conditions": [[of_kind(kind) for kind in KINDS]],
    "by other columns too": [[of_kind("paid", "job"), of_kind("fees"), of_kind("incurred", "job")]],
    "as what a total leaves": [[of_kind("paid"), of_kind("fees"), {"by": ["town"], "sum": "cost"}]],
    "one by one": [[of_kind(kind)] for kind in KINDS],
    "two and one": [[{"by": ["town", "kind"], "where": ["kind != fees"], "sum": "cost"}], [of_kind("fees")]],
}


def sums_by_kind(sender, rows, releases, towns):
    """A row for each kind, as far as any table gives it for these towns. A total gives what the others leave."""
    found = {}
    for asked in releases:
        for request, figures in zip(asked, send(sender, rows, *asked), strict=True):
            figures = figures.filter(job="Total") if "job" in figures else figures
            if "kind" in figures:
                found |= {kind: by_town(figures, towns, kind=kind) for kind in figures["kind"].unique()}
            else:
                found[request.get("where", ["all"])[0].removeprefix("kind = ")] = by_town(figures, towns)
    return found


@pytest.mark.parametrize("has_paid", [True, False])
@pytest.mark.parametrize("asked", REQUESTS)
def test_incurred_less_paid_less_fees_does_not_give_the_one_open_claim(sender, rng, asked, has_paid):
    clients = town_clients(rng)
    found = sums_by_kind(sender, ledger(rng, clients, has_paid=has_paid), REQUESTS[asked], TOWNS)
    paid = found["paid"] + found["fees"]
    reserves = found["all"] - 2 * paid if "all" in found else found["incurred"] - paid
    assert np.isnan(reserves[:20]).all()
    assert np.isfinite(reserves[20:]).sum() >= 15


def reserves(figures, towns=LONE, **labels):
    paid, fees, incurred = (by_town(figures, towns, kind=kind, **labels) for kind in KINDS)
    return incurred - paid - fees


def test_fees_on_few_claims_are_no_cover(sender, rng):
    (figures,) = send(sender, ledger(rng, town_clients(rng), with_fees=0.2), BY_KIND)
    assert np.isnan(reserves(figures)).all()
    assert np.isfinite(reserves(figures, BUSY)).sum() >= 15


def by_heads(rng, rows):
    """Each claim is paid in one of three ways, and has no fees."""
    fees = (pl.col("cost") * (pl.col("kind") == "fees")).sum().over("id")
    rows = rows.with_columns(pl.col("cost") + fees * (pl.col("kind") == "paid")).filter(pl.col("kind") != "fees")
    return rows.with_columns(
        pl.when(kind="paid").then(pl.format("way {}", pl.col("id") % 3)).otherwise("kind").alias("kind")
    )


def beside_premiums(rng, rows):
    others = pl.DataFrame({"id": np.arange(100_000), "town": TOWNS * 2500, "cost": costs(rng, 100_000)})
    return pl.concat([rows, others.with_columns(job=pl.lit("a"), kind=pl.lit("premium"))], how="diagonal")


def by_booking(rng, rows):
    return rows.with_columns(job=rng.choice(list("abcd"), len(rows)))


def in_an_open_book(rng, rows):
    """These claims are those of an old year. Fifteen times as many are new, and open."""
    new = [ledger(rng, town_clients(rng).with_columns(pl.col("id") + 4000 * n, odd=True)) for n in range(1, 16)]
    return pl.concat([rows.with_columns(job=pl.lit("old")), pl.concat(new).with_columns(job=pl.lit("new"))])


@pytest.mark.parametrize(
    ("book", "job"), [(by_heads, "Total"), (beside_premiums, "Total"), (by_booking, "Total"), (in_an_open_book, "old")]
)
def test_no_shape_of_ledger_gives_the_one_open_claim(sender, rng, book, job):
    rows = book(rng, ledger(rng, town_clients(rng)))
    (figures,) = send(sender, rows, {"by": ["town", "job", "kind"], "sum": "cost"})
    kinds = rows.filter(pl.col("kind") != "premium")["kind"].unique()

    def left(towns, job):
        return sum(by_town(figures, towns, job=job, kind=kind) for kind in kinds)

    assert np.isnan(left(LONE, job)).all()
    assert np.isnan(sum(left(LONE, each) for each in rows["job"].unique())).all()
    assert np.isfinite(left(BUSY, job)).sum() >= 15


def test_a_kind_that_two_columns_tell_does_not_give_the_one_open_claim(sender, rng):
    rows = ledger(rng, town_clients(rng)).with_columns(
        pl.col("kind").replace("fees", "paid"), job=pl.when(kind="fees").then(pl.lit("b")).otherwise(pl.lit("a"))
    )
    heads = (of_kind("paid") | {"where": ["kind = paid", f"job = {head}"]} for head in "ab")
    left = sum(by_town(each, TOWNS) for each in send(sender, rows, of_kind("incurred"), *heads))
    assert np.isnan(left[:20]).all()
    assert np.isfinite(left[20:]).sum() >= 15


@pytest.mark.parametrize("releases", [1, 2, -2])
def test_fees_in_a_column_of_their_own_do_not_give_the_one_open_claim(sender, rng, releases):
    rows = ledger(rng, town_clients(rng))
    fees = rows.filter(kind="fees").select("id", fees="cost", kind=pl.lit("paid"))
    rows = rows.filter(pl.col("kind") != "fees").join(fees, on=["id", "kind"], how="left", maintain_order="left")
    asked, step = [BY_KIND, {"by": ["town"], "sum": "fees"}], np.sign(releases)
    batches = [asked] if releases == 1 else [[each] for each in asked[::step]]
    kinds, fees = [f for each in batches for f in send(sender, rows, *each, sensitive=("cost", "fees"))][::step]
    left = by_town(kinds, TOWNS, kind="incurred") - by_town(kinds, TOWNS, kind="paid") - by_town(fees, TOWNS)
    assert np.isnan(left[:20]).all()
    assert np.isfinite(left[20:]).sum() >= 15


def test_a_stray_row_of_another_kind_costs_only_its_total(sender, rng):
    rows = ledger(rng, town_clients(rng).with_columns(odd=rng.random(4000) < 0.4))
    strays = rows.head(40).with_columns(kind=pl.lit("levy"))
    (figures,) = send(sender, pl.concat([rows, strays]), BY_KIND)
    assert np.isfinite(reserves(figures, TOWNS)).all()


def test_a_later_ledger_does_not_give_the_one_reserve_that_rose(sender, rng):
    clients = town_clients(rng)
    raised = clients.filter("odd")["id"].implode()
    rows = ledger(rng, clients.with_columns(odd=pl.col("odd") | pl.Series(rng.random(4000) < 0.4)))
    closed = ledger(rng, clients.with_columns(pl.col("id") + 4000, odd=False))
    later = rows.with_columns(pl.col("cost") + 500 * (pl.col("id").is_in(raised) & (pl.col("kind") == "incurred")))
    (before,), (after,) = (send(sender, each, BY_KIND) for each in (rows, pl.concat([later, closed])))
    assert np.isfinite(reserves(before)).all()
    assert np.isnan(reserves(after)).all()
    assert np.isfinite(reserves(after, BUSY)).sum() >= 15


@pytest.mark.parametrize("asked", ["as a difference", "by year or for one"])
def test_tables_of_unlike_shapes_do_not_give_an_old_years_one_open_claim(sender, rng, asked):
    clients = town_clients(rng)
    new = clients.with_columns(pl.col("id") + 4000, odd=pl.Series(rng.random(4000) < 0.4))
    rows = pl.concat(ledger(rng, each).with_columns(year=year) for year, each in ((1, clients), (2, new)))
    if asked == "as a difference":
        both, later = send(sender, rows, BY_KIND, BY_KIND | {"where": ["year = 2"]})
        left = reserves(both, TOWNS) - reserves(later, TOWNS)
    else:
        of_year = of_kind("fees") | {"where": ["kind = fees", "year = 1"]}
        paid, incurred, fees = send(sender, rows, of_kind("paid", "year"), of_kind("incurred", "year"), of_year)
        left = by_town(incurred, TOWNS, year="1") - by_town(paid, TOWNS, year="1") - by_town(fees, TOWNS)
    assert np.isnan(left[:20]).all()
    assert np.isfinite(left[20:]).sum() >= 15


def test_with_no_open_claim_the_others_do_not_give_a_hidden_cell(sender, rng):
    rows = ledger(rng, town_clients(rng).with_columns(odd=False))
    is_large = (pl.col("id") == pl.col("id").first()) & (pl.col("kind") != "paid")
    (figures,) = send(sender, rows.with_columns(pl.col("cost") + 10**6 * is_large), BY_KIND)
    paid, fees, incurred, total = (np.isnan(by_town(figures, TOWNS, kind=kind)) for kind in (*KINDS, "Total"))
    assert fees[0]
    assert (incurred & total)[fees | paid].all()
    assert incurred.sum() <= 3


@pytest.mark.parametrize("closing", ["drifts", "has each town's own rates"])
@pytest.mark.parametrize("towns", [TOWNS, BUSY], ids=["some lone", "none lone"])
def test_a_reserve_rolled_forward_does_not_give_the_one_withdrawal(sender, rng, closing, towns):
    rates = [
        pl.col("town").replace_strict(dict(zip(TOWNS, each, strict=True))) for each in rng.uniform(0.7, 1.3, (2, 40))
    ]
    interest, invested = (pl.Series(rng.normal(1.02, 0.0005, 4000)), 1) if closing == "drifts" else rates
    rows = town_clients(rng).with_columns(opening=3 * costs(rng), premium=costs(rng))
    end = pl.col("opening") * interest + pl.col("premium") * invested - pl.col("cost") * pl.col("odd")
    rows = rows.with_columns(closing=end.round(2)).filter(pl.col("town").is_in(towns)).drop("odd", "cost")
    (figures,) = send(sender, rows.unpivot(index=["id", "town"], variable_name="kind", value_name="cost"), BY_KIND)
    assert np.isnan(sum(by_town(figures, kind=kind) for kind in ("opening", "premium", "closing"))).all()
    assert np.isfinite(by_town(figures, BUSY, kind="closing")).sum() >= (20 if towns == BUSY else 15)


@pytest.mark.parametrize("share_open", [0, 0.5, 1])
def test_nothing_is_hidden_where_no_claim_is_open_or_most_are(sender, rng, share_open):
    clients = town_clients(rng).with_columns(odd=rng.random(4000) < share_open)
    (figures,) = send(sender, ledger(rng, clients), BY_KIND)
    assert (len(figures), figures["value"].null_count()) == (41 * 4, 0)


@pytest.mark.parametrize("asked", REQUESTS)
def test_nothing_is_hidden_where_many_claims_are_open(sender, rng, asked):
    rows = ledger(rng, town_clients(rng)).filter(pl.col("town").is_in(BUSY))
    assert np.isfinite(list(sums_by_kind(sender, rows, REQUESTS[asked], BUSY).values())).all()


@pytest.mark.parametrize("shares", ["the same", "each town's own"])
def test_a_town_with_no_open_claim_is_no_cover(sender, rng, shares):
    clients = town_clients(rng).with_columns(pl.col("odd") & pl.col("town").is_in([LONE[0], *BUSY]))
    share = dict(zip(TOWNS, np.ones(40) if shares == "the same" else rng.uniform(0.97, 1, 40), strict=True))
    scale = pl.when(kind="fees").then(1 / pl.col("town").replace_strict(share)).otherwise(1)
    rows = ledger(rng, clients).with_columns((pl.col("cost") * scale).round(2))
    found = sums_by_kind(sender, rows, REQUESTS["by conditions"], [*TOWNS, "Total"])
    is_hidden = np.isnan([found[kind] for kind in KINDS])
    assert is_hidden[:, 0].any()
    assert is_hidden[:, 20:].any()
    assert is_hidden.any(axis=0).sum() <= 4


def test_small_reserves_are_no_cover_for_a_large_one(sender, rng):
    scale = pl.col("town").replace_strict({LONE[0]: 20, BUSY[-1]: 1}, default=0.01, return_dtype=pl.Float64)
    rows = ledger(rng, town_clients(rng).with_columns(pl.col("cost") * scale)).filter(~pl.col("town").is_in(LONE[1:]))
    found = sums_by_kind(sender, rows, REQUESTS["by conditions"], [BUSY[-1], "Total"])
    assert np.isnan([found[kind] for kind in KINDS]).any()


def test_what_is_hidden_does_not_give_the_diagnosis_of_the_one_open_claim(sender, rng):
    rows = ledger(rng, town_clients(rng)).drop("job").with_columns(ill=pl.col("id") % 2)
    (figures,) = send(sender, rows, {"by": ["town", "ill", "kind"], "sum": "cost"}, sensitive=["ill", "cost"])
    for ill in "01":
        assert np.isnan(sum(by_town(figures, ill=ill, kind=kind) for kind in KINDS)).all()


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


def test_a_large_ledger_loses_nothing_for_the_few_open_claims_of_a_sample(sender, rng):
    rows = ledger(rng, town_clients(rng)).filter(pl.col("town").is_in(BUSY))
    closed = rows.filter(
        (pl.col("cost") * pl.col("kind").replace_strict({"incurred": -1}, default=1)).sum().over("id").abs() < 1
    )
    rows = pl.concat([rows, *(closed.with_columns(pl.col("id") + 4000 * copy) for copy in range(1, 60))])
    (figures,) = send(sender, rows, BY_KIND)
    assert figures["value"].null_count() == 0
