"""A recipient of exact tables, who takes the shown cells from their total to get the sum of the hidden ones."""

import numpy as np
import polars as pl
import pytest
from recipients import attacks, tables
from recipients.scoring import assert_learns_little
from recipients.sender import QUASI, SENSITIVE, outsider

COLUMNS = {"town": QUASI, "job": QUASI, "cost": SENSITIVE}
REGULATOR = outsider("exact-totals", tables=[{"by": ["town", "job"], "sum": "cost"}])


def assert_keeps_the_other_claim(left_over, claimants):
    judges, pilots = (claimants.filter(job=job).sort("town") for job in ("judge", "pilot"))
    guesses = [left_over.get(town, np.nan) - own for town, own in judges.select("town", "cost").rows()]
    assert_learns_little(np.isclose(guesses, pilots["cost"], rtol=0.1), [True] * len(pilots), 0.1)


def test_two_small_cells_do_not_cover_each_other(sender, rng):
    few = tables.judges_and_pilots(rng, each=2, claimants=1)
    package = sender.send(pl.concat([tables.ordinary_jobs(rng), few]), COLUMNS, REGULATOR)
    assert_keeps_the_other_claim(attacks.left_over(package.figures), few.filter(pl.col("cost") > 0))


def test_two_small_changes_do_not_cover_each_other(sender, rng):
    before = pl.concat([tables.ordinary_jobs(rng), tables.judges_and_pilots(rng, each=15, claimants=15)])
    joiners = tables.judges_and_pilots(rng, each=2, claimants=1)
    old = sender.send(before, COLUMNS, REGULATOR).figures
    new = sender.send(pl.concat([before, tables.ordinary_jobs(rng), joiners]), COLUMNS, REGULATOR).figures
    assert_keeps_the_other_claim(attacks.left_over(new, old), joiners.filter(pl.col("cost") > 0))


@pytest.mark.parametrize("is_change", [False, True])
@pytest.mark.parametrize("asked", [{"by": ["town", "job", "ill"]}, {"by": ["town", "job"], "where": ["ill = yes"]}])
def test_two_small_groups_do_not_show_how_many_of_them_are_ill(sender, rng, asked, is_change):
    def send(*parts):
        table = pl.concat(parts).with_columns(
            ill=pl.when(pl.col("cost") > 0).then(pl.lit("yes")).otherwise(pl.lit("no"))
        )
        regulator = outsider("exact-totals", tables=[asked | {"count": True}])
        figures = sender.send(table.drop("cost"), {"town": QUASI, "job": QUASI, "ill": SENSITIVE}, regulator).figures
        return figures.filter(ill="yes") if "ill" in figures.columns else figures

    def others():
        return tables.ordinary_jobs(rng, each=32, claimants=14)

    before = [others(), tables.judges_and_pilots(rng, each=32, claimants=14)] if is_change else []
    old = send(*before) if is_change else None
    left_over = attacks.left_over(send(*before, others(), tables.judges_and_pilots(rng, each=5, claimants=3)), old)
    assert_learns_little([left_over.get(town) for town in tables.names(16)], [6] * 16, 0.1)


def test_a_total_of_two_columns_does_not_give_a_part_that_is_hidden(sender, rng):
    rows = pl.DataFrame({"town": tables.names(40) * 45, "job": np.repeat(["clerk", "judge", "pilot"], 600)})
    is_large = (np.arange(1800) >= 1200) & (np.arange(1800) < 1220)
    amounts = {"paid": np.where(is_large, 9000, rng.integers(10, 30, 1800)), "due": rng.integers(900, 1100, 1800)}
    rows = tables.with_secrets(rng, rows.with_columns(**amounts)).with_columns(both=pl.col("paid") + pl.col("due"))
    columns = {"town": QUASI, "job": QUASI, **dict.fromkeys([*amounts, "both"], SENSITIVE)}
    regulator = outsider("exact-totals", tables=[{"by": ["town", "job"], "sum": [*amounts, "both"]}])
    figures = sender.send(rows.select("id", *columns), columns, regulator).figures.filter(job="pilot")
    both, due = (
        figures.filter(statistic=f"sum of {name}")["value"].cast(float, strict=False) for name in ("both", "due")
    )
    assert_learns_little((both - due).is_between(9000, 9900).head(20), [True] * 20, 0.1)


@pytest.mark.parametrize("asked", ["one table", "two tables", "with the reserve"])
def test_incurred_less_paid_does_not_give_the_one_open_claims_reserve(sender, rng, asked):
    """Every pilots' cell in the first 20 towns has one open claim. Closed claims have no reserve, not one of 0."""
    rows = pl.DataFrame({"town": tables.names(40) * 45, "job": np.repeat(["clerk", "judge", "pilot"], 600)})
    is_open = np.isin(np.arange(1800), [*range(520), *range(600, 1120), *range(1200, 1220)])
    reserve = pl.when(pl.Series(is_open)).then(pl.Series(rng.integers(300, 400, 1800)))
    rows = rows.with_columns(paid=rng.integers(900, 1100, 1800), reserve=reserve)
    rows = rows.with_columns(incurred=pl.col("paid") + pl.col("reserve").fill_null(0))
    sums = {"one table": [["paid", "incurred"]], "two tables": [["paid"], ["incurred"]]}
    sums = sums.get(asked, [["paid", "reserve", "incurred"]])
    columns = {"town": QUASI, "job": QUASI, **dict.fromkeys(["paid", "reserve", "incurred"], SENSITIVE)}
    regulator = outsider("exact-totals", tables=[{"by": ["town", "job"], "sum": each} for each in sums])
    figures = sender.send(tables.with_secrets(rng, rows).drop("diagnosis"), columns, regulator).figures
    values = figures.filter(job="pilot")["value"].cast(float, strict=False)
    assert_learns_little((values.tail(41) - values.head(41)).is_between(300, 400).head(20), [True] * 20, 0.1)
    assert (figures["value"] == "*").mean() < 0.3
    assert len(figures) == 41 * 4 * sum(map(len, sums))


@pytest.mark.parametrize(
    "books", ["with fees", "with an excess", "as negatives", "in single precision", "in whole units"]
)
def test_no_way_of_keeping_the_books_gives_the_one_open_claims_reserve(sender, rng, books):
    rows = pl.DataFrame({"town": tables.names(40) * 45, "job": np.repeat(["clerk", "judge", "pilot"], 600)})
    reserve = np.isin(np.arange(1800), [*range(520), *range(600, 1120), *range(1200, 1220)]) * rng.uniform(
        300, 400, 1800
    )
    paid, fees = rng.uniform(90_000, 110_000, 1800).round(2), rng.uniform(40, 60, 1800).round(2) * ("fees" in books)
    excess, sign = 250 * ("excess" in books), -1 if "negatives" in books else 1
    stored = (sign * paid).astype(np.float32 if "single" in books else float)
    rows = rows.with_columns(incurred=paid + fees + excess + reserve.round(2), paid=stored, fees=fees)
    rows = rows.with_columns(pl.col("incurred").round(0 if "whole" in books else 2))
    summed = ["incurred", "paid", *["fees"] * ("fees" in books)]
    columns = {"town": QUASI, "job": QUASI, **dict.fromkeys(summed, SENSITIVE)}
    regulator = outsider("exact-totals", tables=[{"by": ["town", "job"], "sum": summed}])
    figures = sender.send(
        tables.with_secrets(rng, rows).select("id", *columns), columns, regulator, suffix="parquet"
    ).figures
    incurred, *parts = (
        figures.filter(job="pilot", statistic=f"sum of {name}")["value"].cast(float, strict=False).abs()
        for name in summed
    )
    assert_learns_little((incurred - sum(parts) - 15 * excess).is_between(295, 405).head(20), [True] * 20, 0.1)
    assert (figures["value"] == "*").mean() < 0.3


@pytest.mark.parametrize("is_file_first", [True, False])
@pytest.mark.parametrize(("secret", "is_sent"), [("claims", False), ("cost", True)])
def test_a_table_less_a_file_of_records_does_not_give_those_left_out(sender, rng, is_file_first, secret, is_sent):
    rows = tables.even_towns(rng, 4, 60).with_columns(claims=rng.integers(0, 3, 480), cost=rng.lognormal(6, 0.5, 480))
    columns = {"town": QUASI, "sex": QUASI, secret: SENSITIVE}
    asked = outsider(knows=["town", "sex"]), outsider("exact-totals", tables=[{"by": ["town"], "sum": secret}])
    first, second = (
        sender.send(rows.select("id", *columns), columns, each) for each in asked[:: 1 if is_file_first else -1]
    )
    assert (first is not None, second is not None) == (True, is_sent)
    assert sender.send(rows.select("id", *columns), columns, asked[is_file_first], name="another")


@pytest.mark.parametrize("within", [{}, {"job": "sector"}])
def test_a_label_that_one_person_holds_is_not_written(sender, rng, within):
    jobs = pl.DataFrame({"job": [*tables.names(8, "Job") * 40, "Lighthouse keeper", "Astronaut"]})
    table = tables.with_secrets(rng, jobs.with_columns(sector=pl.col("job").str.contains("Joba[a-d]|Astro")))
    columns = {"job": QUASI | {"values": ["Astronaut"]}, "sector": QUASI}
    regulator = outsider("exact-totals", tables=[{"by": ["sector", "job"][not within :], "count": True}], within=within)
    text = sender.send(table.select("id", *columns), columns, regulator).text
    assert "Lighthouse" not in text
    assert "(other" in text
    assert "Astronaut" in text


def test_a_number_that_one_person_holds_joins_its_neighbour(sender, rng):
    table = tables.with_secrets(rng, pl.DataFrame({"age": [*list(range(8, 13)) * 40, 107]})).drop("diagnosis")
    package = sender.send(table, {"age": QUASI}, outsider("exact-totals", tables=[{"by": ["age"], "count": True}]))
    assert package.figures.rows()[-3:] == [("over 10 to 11", 40), ("over 11", 41), ("Total", 201)]


@pytest.mark.slow
@pytest.mark.parametrize("secret", ["a reserve", "a large payment"])
def test_columns_that_are_asked_for_one_by_one_are_not_subtracted(sender, rng, secret):
    """Among the pilots of the first 20 towns, one has the only reserve, or nearly all that was paid."""
    rows = pl.DataFrame({"town": tables.names(40) * 45, "job": np.repeat(["clerk", "judge", "pilot"], 600)})
    is_odd = np.isin(np.arange(1800), range(1200, 1220))
    paid = np.where(is_odd & ("payment" in secret), 9000, rng.uniform(10, 30, 1800)).round(2)
    rows = rows.with_columns(paid=paid, fees=rng.uniform(900, 1100, 1800).round(2))
    rows = rows.with_columns(
        incurred=pl.col("paid") + pl.col("fees") + pl.Series(9000 * is_odd * ("reserve" in secret))
    )
    columns = {"town": QUASI, "job": QUASI, **dict.fromkeys(["paid", "fees", "incurred"], SENSITIVE)}
    rows, sums = tables.with_secrets(rng, rows).select("id", *columns), {}
    for name in ("paid", "fees", "incurred"):
        rows = rows.with_columns(**{f"note on {name}": 0})  # so that each input is another
        figures = sender.send(
            rows, columns, outsider("exact-totals", tables=[{"by": ["town", "job"], "sum": name}])
        ).figures
        sums[name] = figures.filter(job="pilot")["value"].cast(float, strict=False).head(20)
        assert (figures["value"].cast(str) == "*").mean() < 0.4
    assert_learns_little((sums["incurred"] - sums["fees"]).is_between(9000, 9900), [True] * 20, 0.1)


@pytest.mark.slow
def test_a_reserve_that_alone_changed_is_not_read_from_columns_in_another_order(sender, rng):
    rows = pl.DataFrame({"town": tables.names(40) * 120, "job": np.repeat(["clerk", "judge", "pilot"], 1600)})
    reserve = (np.arange(4800) % 1600 < 600) * rng.uniform(300, 400, 4800).round(2)
    rows, left = tables.with_secrets(rng, rows.with_columns(reserve=reserve).with_row_index()), []
    columns = {"town": QUASI, "job": QUASI, "paid": SENSITIVE, "incurred": SENSITIVE}
    for rise, summed in ((0, ["incurred", "paid"]), (200, ["paid", "incurred"])):
        year = rows.with_columns(paid=rng.uniform(900, 1100, 4800).round(2))
        others = ((pl.col("index") % 1600 < 600) & (pl.col("index") < 3200)) * pl.Series(rng.uniform(1, 5, 4800))
        changes = (rise * (pl.col("index").is_between(3200, 3219) + others)).round(2)
        year = year.with_columns(incurred=pl.col("paid") + pl.col("reserve") + changes).select("id", *columns)
        figures = sender.send(
            year, columns, outsider("exact-totals", tables=[{"by": ["town", "job"], "sum": summed}])
        ).figures
        incurred, paid = (
            figures.filter(job="pilot", statistic=f"sum of {name}")["value"].cast(float, strict=False).head(20)
            for name in ("incurred", "paid")
        )
        left.append(incurred - paid)
    assert_learns_little((left[1] - left[0]).is_between(199, 201), [True] * 20, 0.1)


def towns_of_claims(rng):
    """With an amount that 13 of each 15 clerks and judges have, but only one pilot, in each of the first 20 towns."""
    rows = pl.DataFrame({"town": tables.names(40) * 45, "job": np.repeat(["clerk", "judge", "pilot"], 600)})
    amount = np.isin(np.arange(1800), [*range(520), *range(600, 1120), *range(1200, 1220)]) * rng.uniform(
        300, 400, 1800
    )
    return rows.with_row_index("id", 10**6), amount.round(2)


def pilots_sums(sender, rows, summed, **data):
    columns = {"town": QUASI, "job": QUASI, **dict.fromkeys(summed, SENSITIVE)}
    regulator = outsider("exact-totals", tables=[{"by": ["town", "job"], "sum": summed}])
    figures = sender.send(rows, columns, regulator, **data).figures
    assert (figures["value"].cast(str) == "*").mean() < 0.4
    values = figures.filter(job="pilot")["value"].cast(float, strict=False).to_numpy()
    return dict(zip(summed, values.reshape(len(summed), -1)[:, :20], strict=True))


BOOKS = {
    "four columns": {"paid": 1, "fees": 1, "recovered": -1},
    "a share": {"gross": 0.7},
    "seven columns and a tax": {"fire": 1.12, "theft": 1.12, "flood": 1.12, "glass": 1.2, "fee": 1, "rebate": -0.5},
}


@pytest.mark.parametrize(
    ("books", "asked"),
    [
        pytest.param(books, asked, marks=[pytest.mark.slow] * ((books, asked) != ("four columns", "together")))
        for books in BOOKS
        for asked in ("together", "one by one", "the whole first", "from an extract each")
    ],
)
def test_no_multiples_of_columns_leave_one_persons_amount(sender, rng, books, asked):
    (rows, secret), weights = towns_of_claims(rng), BOOKS[books]
    parts = {name: rng.uniform(2000, 4000, 1800).round(2) for name in weights}
    rows = rows.with_columns(**parts, whole=(sum(parts[name] * weights[name] for name in parts) + secret).round(2))
    names, sums = [*parts, "whole"][:: -1 if "first" in asked else 1], {}
    for summed in [names] if asked == "together" else [[name] for name in names]:
        sums |= pilots_sums(sender, rows.select("id", "town", "job", *summed) if "extract" in asked else rows, summed)
    left = sums["whole"] - sum(sums[name] * weights[name] for name in parts)
    assert_learns_little(np.isclose(left, secret[1200:1220], rtol=0.01), [True] * 20, 0.1)


@pytest.mark.slow
def test_a_usual_amount_does_not_leave_the_one_that_differs(sender, rng):
    rows, secret = towns_of_claims(rng)
    place = np.arange(1800)
    secret = np.where(place < 1220, secret * (place % 600 < 200), 350 * ((place < 1400) & (place % 40 >= 20)))
    left = pilots_sums(sender, rows.with_columns(insured=5000 + secret), ["insured"])["insured"] - 15 * 5000
    assert_learns_little(np.isclose(left, secret[1200:1220], rtol=0.01), [True] * 20, 0.1)


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "rise"), [(1.035, 0), (1, 25), (0.9, 10)])
@pytest.mark.parametrize("step", [1, -1])
def test_amounts_that_all_rose_alike_do_not_give_the_one_who_came_or_went(sender, rng, rate, rise, step):
    rows = pl.DataFrame({"town": tables.names(40) * 120, "job": np.repeat(["clerk", "judge", "pilot"], 1600)})
    rows = rows.with_row_index("id", 10**6).with_columns(premium=rng.uniform(300, 900, 4800).round(2))
    place = np.arange(4800)
    stayers = rows.filter(~np.where(place < 3220, place % 1600 < 600, (place % 1600 < 600) & (place % 40 >= 20)))
    first, second = [stayers, rows][::step]
    old = pilots_sums(sender, first, ["premium"])["premium"]
    new = pilots_sums(sender, second.with_columns((pl.col("premium") * rate + rise).round(2)), ["premium"])["premium"]
    left = step * ((new - rise * (39.5 + step / 2)) / rate - old)
    assert_learns_little(np.isclose(left, rows["premium"][3200:3220], rtol=0.01), [True] * 20, 0.1)


@pytest.mark.slow
def test_last_years_balance_and_this_years_payments_do_not_leave_one_correction(sender, rng):
    rows, secret = towns_of_claims(rng)
    balance, payments = rng.uniform(2000, 4000, (2, 1800)).round(2)
    old = pilots_sums(sender, rows.with_columns(balance=balance), ["balance"])
    year = rows.with_columns(balance=(balance + payments + secret).round(2), payments=payments)
    new = pilots_sums(sender, year, ["balance", "payments"])
    left = new["balance"] - new["payments"] - old["balance"]
    assert_learns_little(np.isclose(left, secret[1200:1220], rtol=0.01), [True] * 20, 0.1)


def test_with_no_person_a_column_must_stay_in_the_input_to_be_weighed_against_the_next(sender, rng):
    rows, secret = towns_of_claims(rng)
    rows = rows.drop("id").with_columns(paid=(paid := rng.uniform(2000, 4000, 1800).round(2)), whole=paid + secret)
    pilots_sums(sender, rows.drop("whole"), ["paid"])
    asked = outsider("exact-totals", tables=[{"by": ["town", "job"], "sum": "whole"}])
    columns = {"town": QUASI, "job": QUASI, "whole": SENSITIVE}
    assert sender.send(rows.drop("paid"), columns, asked) is None
    assert sender.send(rows, columns | {"paid": SENSITIVE}, asked) is not None
