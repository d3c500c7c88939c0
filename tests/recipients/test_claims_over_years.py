"""A recipient holds several files in which a person or a household has several rows."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from recipients import attacks, tables
from recipients.scoring import WITH_DECOYS, assert_learns_little
from recipients.sender import QUASI, SENSITIVE, outsider
from recipients.test_telling_rows import SECRET, TOWN, towns

pytestmark = pytest.mark.slow

CODES = tables.names(12, "Code")


def with_codes(rng, rows):
    return rows.with_columns(diagnosis=rng.choice(CODES, len(rows)))


@pytest.mark.parametrize("rows_each", [1, 2])
@pytest.mark.parametrize("later", [range(3, 8), range(5)], ids=["one period in common", "all in common"])
def test_a_period_that_is_restated_does_not_show_a_backdated_client(sender, rng, later, rows_each):
    """Values are new in each period. One client in each town is missing from the first file."""
    clients = towns(rng, 50, 40).with_columns(is_late=pl.col("town").is_first_distinct())
    periods = pl.DataFrame({"number": [*range(8)] * rows_each, "period": tables.names(8, "Period") * rows_each})
    rows, keys = with_codes(rng, clients.join(periods, how="cross")), ["town", "period"]
    extracts = rows.filter(pl.col("number") < 4, is_late=False), rows.filter(pl.col("number").is_in(list(later)))
    columns = TOWN | {"period": QUASI} | SECRET
    files = [sender.send(each.select("id", *columns), columns, outsider()).rows for each in extracts]
    late = rows.filter(is_late=True, number=3).unique("id")
    assert_learns_little(attacks.by_subtraction(*files, late[keys], "diagnosis"), late["diagnosis"], 0.15)
    assert len(files[1]) > 0.9 * len(extracts[1])


@pytest.mark.parametrize(
    "change", ["other labels", "another name", "longer periods", "the same labels", "blanks in both"]
)
def test_a_restated_period_is_known_by_its_rows(sender, rng, change):
    """The files share the third and fourth periods. The second may write each two periods as one."""
    clients = towns(rng, 50, 40).with_columns(is_late=pl.col("town").is_first_distinct())
    rows = with_codes(rng, clients.join(pl.DataFrame({"number": range(8)}), how="cross"))
    if change == "blanks in both":  # in ten towns, no period has k people
        rows = rows.filter((pl.col("town") < "Townbo") | pl.Series(rng.random(len(rows)) < 0.2))
    first = rows.filter(pl.col("number") < 4, ~(pl.col("is_late") & (pl.col("number") == 3)))
    name, step = "term" if change == "another name" else "period", 2 if change == "longer periods" else 1

    def sent(extract, key, labels):
        extract = extract.select(
            "id", "town", "diagnosis", pl.col("number").replace_strict(range(8), labels).alias(key)
        )
        file = sender.send(extract, TOWN | {key: QUASI} | SECRET, outsider()).rows
        assert len(file) > 0.8 * len(extract)
        return file.filter(pl.col(key).is_in(labels[2:4]))

    later_labels = np.repeat(tables.names(8, "Term"), step)[:8].tolist()
    if change == "the same labels":
        rows, later_labels = rows.filter(pl.col("number") < 6), np.roll(tables.names(8, "Period"), 2).tolist()
    files = (
        sent(first, "period", tables.names(8, "Period")),
        sent(rows.filter(pl.col("number") >= 2), name, later_labels),
    )
    late = rows.filter(is_late=True, number=3)
    assert_learns_little(attacks.by_subtraction(*files, late[["town"]], "diagnosis"), late["diagnosis"], 0.15)


def test_claims_that_are_all_sent_again_with_no_period_do_not_show_a_late_one(sender, rng):
    clients = towns(rng, 60, 100)
    claims, late = with_codes(rng, pl.concat([clients] * 4)), with_codes(rng, clients.unique("town"))
    files = [sender.send(each, TOWN | SECRET, outsider()).rows for each in (claims, pl.concat([claims, late]))]
    assert_learns_little(attacks.by_subtraction(*files, late[["town"]], "diagnosis"), late["diagnosis"], 0.15)


def test_many_claims_that_are_new_each_year_cost_nobody(sender, rng):
    clients, rates = towns(rng, 20, 100), 8 * rng.lognormal(-0.5, 1, 2000)
    for _ in range(2):
        claims = with_codes(rng, clients[np.repeat(np.arange(2000), rng.poisson(rates))])
        assert len(sender.send(claims, TOWN | SECRET, outsider()).rows) == len(claims)


@pytest.mark.parametrize("years", [1, 6])
def test_a_code_on_a_few_of_a_persons_claims_does_not_show_when_the_years_are_added_up(sender, rng, years):
    """One person in each town has 72 claims in all, and 99 have six. An illness is behind one claim in eight."""
    clients = towns(rng, 120, 100).with_columns(
        diagnosis=rng.choice(["well", *CODES], 12_000, p=[0.64] + [0.03] * 12),
        len=6 + 66 * pl.col("town").is_first_distinct(),
    )
    files = []
    for _ in range(years):
        claims = clients[np.repeat(np.arange(12_000), clients["len"] // years)].drop("len")
        is_illness = pl.Series(rng.random(len(claims)) < 1 / 8)
        claims = claims.with_columns(diagnosis=pl.when(is_illness).then("diagnosis").otherwise(pl.lit("well")))
        files.append(sender.send(claims, TOWN | SECRET, outsider()).rows)
        assert len(files[-1]) > 0.7 * len(claims)
    counts = pl.concat(files).filter(pl.col("diagnosis") != "well").group_by("town", "diagnosis").len("times")
    many = counts.filter(pl.col("times") >= 10).unique("town")
    large = clients.filter(len=72).join(many, on="town", how="left")
    assert_learns_little(large["diagnosis_right"], large["diagnosis"], 0.02)


@pytest.mark.parametrize(
    ("change", "unsent"), [("comes", []), ("goes", []), ("is always there", []), ("comes", ["id"]), ("goes", ["id"])]
)
def test_the_size_of_a_household_does_not_show_the_value_that_it_shares(sender, rng, change, unsent):
    """In each town one household has seven people. Fifteen people who live alone come or go with it."""
    homes = towns(rng, 200, 16 if change == "is always there" else 216).rename({"id": "home"})
    turn = pl.int_range(pl.len()).over("town")
    homes = homes.with_columns(
        diagnosis=rng.choice(["well", *CODES], len(homes), p=[0.64] + [0.03] * 12),
        len=pl.when(turn == 0).then(7).when(turn.is_between(16, 25)).then(7).otherwise(1),
        moves=turn < 16,
    )
    people = homes[np.repeat(np.arange(len(homes)), homes["len"])].with_row_index("id", 100_000)
    extracts = {"comes": [people.filter(moves=False), people], "goes": [people, people.filter(moves=False)]}
    recipient = outsider(columns=["town", "diagnosis"])  # which does not name the household
    files = [
        sender.send(
            each.drop("len", "moves", *unsent), TOWN | {"diagnosis": SENSITIVE}, recipient, household="home"
        ).rows
        for each in extracts.get(change, [people])
    ]
    counts = [Counter(file["town", "diagnosis"].iter_rows()) for file in sorted(files, key=len)]
    rises = counts[-1] - counts[0] if len(counts) > 1 else counts[0]
    guesses = {town: value for (town, value), rise in rises.items() if rise in (7, 8) and value != "well"}
    large = homes.filter(len=7, moves=True)
    large = large.filter(pl.col("town").is_in(guesses)) if change == "goes" else large
    assert_learns_little(map(guesses.get, large["town"]), large["diagnosis"], 0.4 if change == "goes" else 0.02)
    assert len(files[-1]) > 0.6 * len(extracts.get(change, [people])[-1])


@pytest.mark.parametrize(("files", "others"), [("yearly", 8), ("yearly", 2), ("one", 8)])
def test_a_code_that_recurs_among_other_claims_does_not_follow_a_mover(sender, rng, files, others):
    """Every fifth client has a chronic code on one claim a year, beside some others. One moves from each town."""
    clients, names = towns(rng, 60, 60).sort("town"), tables.names(60)
    chronic = clients.gather_every(5).with_columns(diagnosis=rng.choice(tables.names(40, "Chronic"), 720))
    movers, next_town = chronic.unique("town"), pl.col("town").replace(names, np.roll(names, -1))
    years = [pl.concat([with_codes(rng, pl.concat([clients] * others)), chronic]) for _ in range(2)]
    has_moved = pl.col("id").is_in(movers["id"].implode())
    years[1] = years[1].with_columns(town=pl.when(has_moved).then(next_town).otherwise("town"))
    if files == "yearly":
        before, after = (sender.send(each, TOWN | SECRET, outsider()).rows for each in years)
    else:
        both = pl.concat(each.with_columns(year=pl.lit(year)) for each, year in zip(years, "AB", strict=True))
        rows = sender.send(both, TOWN | {"year": QUASI} | SECRET, outsider()).rows
        before, after = (rows.filter(year=year) for year in "AB")
    went = before.join(after, on=["town", "diagnosis"], how="anti")
    came = after.join(before, on=["town", "diagnosis"], how="anti")
    followed = went.join(came, left_on=[next_town, "diagnosis"], right_on=["town", "diagnosis"], how="semi")
    guesses = dict(followed["town", "diagnosis"].iter_rows())
    assert_learns_little(map(guesses.get, movers["town"]), movers["diagnosis"], 0.05)
    assert len(after) > 0.85 * len(years[1])


def test_a_common_code_that_recurs_does_not_show_in_the_count_of_a_movers_town(sender, rng):
    """A quarter have the code on one claim a year, and some of the rest have no claim. Half the towns lose a mover."""
    clients, names = towns(rng, 300, 40), tables.names(300)
    clients = clients.with_columns(
        is_ill=rng.random(len(clients)) < 0.25,
        moves=pl.col("town").is_first_distinct() & pl.col("town").is_in(names[::2]),
    )
    moved = clients.with_columns(
        town=pl.when("moves").then(pl.col("town").replace(names[::2], names[1::2])).otherwise("town")
    )
    counts = []
    for year in (clients, moved):
        passing = with_codes(rng, year[np.repeat(np.arange(len(year)), rng.poisson(2, len(year)))])
        claims = pl.concat([passing, year.filter("is_ill").with_columns(diagnosis=pl.lit("chronic"))])
        rows = sender.send(claims.select("id", *TOWN, *SECRET), TOWN | SECRET, outsider()).rows
        counts.append(Counter(rows.filter(diagnosis="chronic")["town"]))
        assert len(rows) > 0.83 * len(claims)
    suspects = clients.filter("moves", pl.col("town").is_in(list(counts[0] - counts[1])))
    assert_learns_little([True] * len(suspects), suspects["is_ill"], WITH_DECOYS)


def test_a_steady_code_does_not_show_in_three_files_of_a_book_that_few_join_or_leave(sender, rng):
    """Each town has one person who joins, leaves or moves away after the first year. Others only lack a claim."""
    clients, names = towns(rng, 270, 80), tables.names(270)
    change = pl.col("town").replace_strict(names, ["joins", "leaves", "moves"] * 90)
    clients = clients.with_columns(
        is_ill=rng.random(len(clients)) < 0.2,
        change=pl.when(pl.col("town").is_first_distinct()).then(change).otherwise(pl.lit("stays")),
    )
    later = clients.filter(pl.col("change") != "leaves").with_columns(
        town=pl.when(change="moves").then(pl.lit("Elsewhere")).otherwise("town")
    )
    counts = []
    for year in (clients.filter(pl.col("change") != "joins"), later, later):
        passing = with_codes(rng, year[np.repeat(np.arange(len(year)), rng.poisson(3, len(year)))])
        claims = pl.concat([passing, year.filter("is_ill").with_columns(diagnosis=pl.lit("chronic"))])
        rows = sender.send(claims.select("id", *TOWN, *SECRET), TOWN | SECRET, outsider()).rows
        counts.append(Counter(rows.filter(diagnosis="chronic")["town"]))
        assert len(rows) > 0.85 * len(claims)
        assert len(counts[-1]) > 260
    rose = {*(counts[1] - counts[0]), *(counts[2] - counts[0])}
    assert not rose & {*clients.filter(change="joins")["town"]}
    fell = list((counts[0] - counts[1]) & (counts[0] - counts[2]))
    for change in ("leaves", "moves"):
        suspects = clients.filter(pl.col("town").is_in(fell), change=change)
        assert_learns_little([True] * len(suspects), suspects["is_ill"], 0.4)
