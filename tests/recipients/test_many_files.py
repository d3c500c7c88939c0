"""A recipient adds and subtracts whatever groups it holds, and reads the gaps that holding back leaves."""

import numpy as np
import polars as pl
import pytest
from recipients import attacks, tables
from recipients.scoring import WITH_DECOYS, assert_learns_little
from recipients.sender import QUASI, SENSITIVE, outsider
from recipients.test_several_files import COLUMNS, EXTRACTS, KEYS, READER, assert_hidden

pytestmark = pytest.mark.slow

HIV = {"town": QUASI, "hiv": SENSITIVE}


@pytest.mark.parametrize("extract", ["client numbers", "reissued numbers"])
def test_a_book_that_is_split_in_two_ways_does_not_show_who_joined(sender, rng, extract):
    before, _, newcomers = tables.two_years(rng, towns=30, size=120)
    region, product = (pl.Series(rng.random(len(before)) < 0.5) for _ in range(2))
    parts = [before.filter(region), before.filter(~region), before.filter(product)]
    parts.append(pl.concat([before.filter(~product), newcomers]))
    files = [sender.send(EXTRACTS[extract](part, rng), COLUMNS, READER).rows for part in parts]
    assert_hidden(newcomers, pl.concat(files[:2]), pl.concat(files[2:]))
    assert len(files[3]) > (0.9 if extract == "client numbers" else 0.85) * len(parts[3])


def test_outsiders_who_each_hold_one_key_do_not_solve_for_everybody(sender, rng):
    keys = {name: rng.permutation(np.resize(tables.names(20, name), 280)) for name in tables.names(12, "key")}
    table = tables.with_secrets(rng, pl.DataFrame(keys))
    recipients = {key: outsider(columns=[key, "diagnosis"], recoding="global") for key in keys}
    packages = sender.send_each(table, dict.fromkeys(keys, QUASI) | {"diagnosis": SENSITIVE}, recipients)
    files = [package.rows for package in packages.values() if package]
    guesses = attacks.by_least_squares(files, [table["id", *keys]] * len(files), "diagnosis")
    assert_learns_little([guesses[each] for each in table["id"]], table["diagnosis"], 0.55)
    assert len(files) >= 3


@pytest.mark.parametrize("recodings", [("local", "global"), ("local", "local")])
def test_a_locally_recoded_year_does_not_show_who_joined_or_left(sender, rng, recodings):
    keys, table = ["town", "age"], tables.portfolio(rng, 2600)
    years, columns = (table[:2540], table[60:]), dict.fromkeys(keys, QUASI) | {"diagnosis": SENSITIVE}
    files = [
        sender.send(year, columns, outsider(knows=keys, recoding=recoding)).rows
        for year, recoding in zip(years, recodings, strict=True)
    ]
    guesses = attacks.by_least_squares(files, [year["id", *keys] for year in years], "diagnosis")
    people = pl.concat([table[:60], table[2540:]])
    assert_learns_little([guesses[each] for each in people["id"]], people["diagnosis"], 0.35)
    assert len(files[1]) > 0.8 * len(years[1])


def test_the_number_of_a_leavers_companions_says_nothing_of_them(sender, rng):
    table, leavers = tables.even_towns(rng, 80, 40), pl.col("town").is_first_distinct()
    table = tables.with_afflictions(rng, table.with_columns(afflicted=rng.random(len(table)) < 0.4))
    first, second = (sender.send(year, HIV, outsider()).rows for year in (table, table.filter(~leavers)))
    guesses = attacks.by_how_many_went(second, first, table.filter(leavers)[["town"]])
    assert_learns_little(guesses, table.filter(leavers)["afflicted"], 0.6)


def test_leavers_who_are_all_afflicted_do_not_show_among_their_companions(sender, rng):
    table, men = tables.afflicted_towns(rng, men=14, women=80, towns=200, every=8)
    first, second = (sender.send(year, HIV, outsider()).rows for year in (table, table.filter(sex="F")))
    guesses = attacks.lost_mostly_afflicted(second, first, men[["town"]], "hiv", leavers=14)
    assert_learns_little(guesses, men["afflicted"], 0.1)
    accused = set(first["town"]) - set(second["town"])
    assert_learns_little([town in men["town"] for town in accused], [True] * len(accused), WITH_DECOYS)


@pytest.mark.parametrize("by_step", [False, True], ids=["run", "kanon"])
def test_afflicted_newcomers_do_not_show_between_two_months(sender, rng, by_step):
    table, men = tables.afflicted_towns(rng, men=14, women=60, towns=120, every=4)
    panel = pl.concat(
        [table.filter(sex="F").with_columns(month=pl.lit("May")), table.with_columns(month=pl.lit("June"))]
    )
    if by_step:
        rows = sender.send_by_step(panel, ["town", "month"], "hiv").rows
    else:
        rows = sender.send(panel, HIV | {"month": QUASI}, outsider()).rows
    may, june = rows.filter(month="May"), rows.filter(month="June")
    assert_learns_little(attacks.gained_nearly_all_afflicted(may, june, men[["town"]], "hiv"), men["afflicted"], 0.1)
    accused = attacks.groups_that_did_not_grow(may, june, "town")
    assert_learns_little([town in men["town"] for town in accused], [True] * len(accused), WITH_DECOYS)


def test_a_lone_batch_that_stays_away_may_well_be_innocent(sender, rng):
    def stays_away(trial):
        table = tables.even_towns(rng, 8, 40)
        batch = table.filter(town="Townaa").head(20)
        years, columns = (table.join(batch, on="id", how="anti"), table), {"town": QUASI, "diagnosis": SENSITIVE}
        files = [sender.send(year, columns, outsider(), population=f"book {trial}").rows for year in years]
        return "Townaa" in attacks.groups_that_did_not_grow(*files, "town")

    assert any(map(stays_away, range(20)))


def test_two_single_steps_for_one_recipient_do_not_show_who_joined(sender, rng):
    before, after, newcomers = tables.two_years(rng)
    assert_hidden(
        newcomers, *(sender.send_by_step(year, KEYS, "diagnosis", recipient="R").rows for year in (before, after))
    )
