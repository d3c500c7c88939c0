"""A recipient knows who moved or joined, and the sender has no identifier by which to follow anybody."""

import numpy as np
import polars as pl
import pytest
from recipients import attacks, tables
from recipients.scoring import ONE_OF_TWELVE, assert_learns_little
from recipients.sender import QUASI, SENSITIVE, outsider
from recipients.test_several_files import EXTRACTS, KEYS, READER, assert_hidden

slow = pytest.mark.slow
TOWN = {"town": QUASI | {"prefix": 6}}


def years_with_movers(rng, apart, towns=30):
    """One person with a rare diagnosis moves from each town to the next. A tenth of the others change each year."""
    movers, places = tables.with_rare_diagnoses(rng, towns, 1, well=0), tables.names(towns)
    paths = list(zip(places, [*places[1:], places[0]], strict=True))
    others = tables.years_of_rare_diagnoses(rng, towns, apart + 1)[::apart]
    homes = map(pl.Series, zip(*paths, strict=True))
    return [pl.concat([year, movers.with_columns(town=next(homes))]) for year in others], movers, paths


@pytest.mark.parametrize(
    ("extract", "apart"),
    [
        ("no person", 1),
        *(pytest.param(*each, marks=slow) for each in [("no person", 3), ("reissued numbers", 3), ("row numbers", 1)]),
    ],
)
def test_a_rare_value_is_not_followed_to_a_lone_mover(sender, rng, extract, apart):
    years, movers, paths = years_with_movers(rng, apart)
    years[1] = years[1].head(-1)  # so that its numbers are reissued
    columns = TOWN | {"diagnosis": SENSITIVE}
    files = [sender.send(EXTRACTS[extract](year, rng), columns, outsider()).rows for year in years]
    assert_learns_little(attacks.by_path(files, paths, "town", "diagnosis"), movers["diagnosis"], 0.01)
    assert len(files[1]) > 0.8 * len(years[1])
    assert (files[1]["diagnosis"] == "well").mean() == pytest.approx(0.55, abs=0.03)


@slow
@pytest.mark.parametrize("apart", [1, 3])
@pytest.mark.parametrize("secret", ["a flag", "a band", "an amount", "no common value"])
def test_no_kind_of_rare_value_is_followed_and_its_share_is_kept(sender, rng, secret, apart):
    years, movers, paths = years_with_movers(rng, apart)
    people = pl.concat(years).select("id").unique().sort("id")
    is_rare = pl.Series(rng.random(len(people)) < 0.015) | people["id"].is_in(movers["id"].implode())
    values = {
        "a flag": np.where(is_rare, "positive", "negative"),
        "no common value": rng.choice(tables.names(60, "Illness"), len(people)),
    }.get(secret, (rng.uniform(0, 900, len(people)) + 1000 * is_rare.to_numpy()).round(2))
    people = people.with_columns(diagnosis=values)
    years = [year.select("id", "town").join(people, on="id", maintain_order="left").drop("id") for year in years]
    band = {"band": {"diagnosis": [300, 600, 1000]}} if secret == "a band" else {}
    files = [sender.send_by_step(year, ["town"], "diagnosis", person=None, **band).rows for year in years]

    lost, gained = (
        file.group_by(pl.all()).len().join(other.group_by(pl.all()).len(), on=file.columns, how="left").fill_null(0)
        for file, other in (files, files[::-1])
    )
    rare = files[1].filter(pl.len().over("diagnosis") < 0.03 * len(files[1]))["diagnosis"].implode()
    lost, gained = (
        each.filter(pl.col("len") > pl.col("len_right"), pl.col("diagnosis").is_in(rare)) for each in (lost, gained)
    )
    assert lost.join(gained, on="diagnosis", how="semi").is_empty()
    assert len(files[1]) > (0.95 - 0.15 * apart) * len(years[1]) - len(paths) * 8
    if secret == "a flag":
        assert (files[1]["diagnosis"] == "positive").mean() == pytest.approx(is_rare.mean(), rel=0.25)


@slow
def test_a_rare_value_that_is_new_each_year_is_all_released(sender, rng):
    years = [
        year.select("town", claim=np.where(rng.random(len(year)) < 0.02, "large", "none"))
        for year in tables.years_of_rare_diagnoses(rng, 120, 2)
    ]
    files = [sender.send(year, TOWN | {"claim": SENSITIVE}, outsider()).rows for year in years]
    assert len(files[1].filter(claim="large")) > 0.97 * len(years[1].filter(claim="large"))


@slow
@pytest.mark.parametrize("leaver", [False, True], ids=["alone", "in a leaver's place"])
def test_other_bands_do_not_show_who_joined(sender, rng, leaver):
    before, after, newcomers = (
        table.with_columns(pay=pl.col("diagnosis").replace_strict(tables.DIAGNOSES, [5, 15, 25, 35, 45]))
        for table in tables.two_years(rng)
    )
    after = after.filter(~((pl.col("sex") == "F") & pl.struct(KEYS).is_last_distinct() & leaver))
    files = [
        sender.send(
            year.select(*KEYS, "pay"), dict.fromkeys(KEYS, QUASI) | {"pay": SENSITIVE | {"bands": edges}}, READER
        ).rows
        for year, edges in ((before, [10, 20, 30, 40]), (after, [11, 21, 31, 41]))
    ]
    lowest = pl.col("pay").str.extract(r"over (\d)").fill_null("0").cast(pl.Int32)
    files = [file.with_columns(diagnosis=lowest.replace_strict(range(5), tables.DIAGNOSES)) for file in files]
    assert_hidden(newcomers, *files)


@slow
def test_two_files_of_one_input_do_not_meet_in_one_person(sender, rng):
    table = tables.with_rare_diagnoses(rng, 40, 150).drop("id")
    table = table.with_columns(job=rng.choice(tables.names(40, "Job"), len(table)))
    recipients = {key: outsider(columns=[key, "diagnosis"]) for key in ("town", "job")}
    packages = sender.send_each(table, TOWN | {"job": QUASI, "diagnosis": SENSITIVE}, recipients)
    by_town, by_job = (packages[key].rows.filter(pl.col("diagnosis") != "well").unique() for key in recipients)
    alone = table.filter(pl.struct("town", "job").is_unique(), pl.col("diagnosis") != "well")
    seen = alone.join(by_town, on=by_town.columns, how="semi").join(by_job, on=by_job.columns, how="semi")
    assert len(seen) < 0.6 * len(alone), "their value is in both of their groups only by chance"
    assert len(packages["job"].rows) > 0.8 * len(table)


def test_single_steps_that_name_nobody_do_not_show_who_joined(sender, rng):
    before, after, newcomers = tables.two_years(rng)
    files = [sender.send_by_step(year, KEYS, "diagnosis", population="").rows for year in (before, after)]
    guesses = attacks.by_subtraction(*files, newcomers[KEYS], "diagnosis")
    assert_learns_little(guesses, newcomers["diagnosis"], ONE_OF_TWELVE)


@slow
@pytest.mark.parametrize("extract", ["no person", "reissued numbers"])
@pytest.mark.parametrize(("leave", "join"), [(1, 11), (14, 1)], ids=["a lone leaver", "a lone newcomer"])
def test_the_size_of_a_gap_does_not_show_that_a_lone_mover_is_ill(sender, rng, extract, leave, join):
    towns, size = 260, 120
    turn = pl.int_range(pl.len()).over("town")
    table = tables.with_rare_diagnoses(rng, towns, size + join).with_columns(
        diagnosis=rng.choice(["well", *tables.names(5, "Illness")], towns * (size + join), p=[0.6] + [0.08] * 5)
    )
    busy = pl.col("town").is_in(tables.names(20))  # 30 others leave each, so that the whole file shows nothing
    years = table.filter(turn < size), table.filter(turn >= leave + 30 * busy)
    columns = TOWN | {"diagnosis": SENSITIVE}
    _, later = (sender.send(EXTRACTS[extract](year, rng), columns, outsider()).rows for year in years)
    movers = table.filter(turn == (0 if leave == 1 else size), ~busy).join(later.group_by("town").len(), on="town")
    accused = movers.filter(pl.col("len") < pl.col("len").max())
    assert_learns_little([True] * len(accused), accused["diagnosis"] != "well", 0.5)
    assert len(later) > 0.75 * len(years[1])


@slow
def test_a_gap_does_not_show_that_two_who_changed_places_differ(sender, rng):
    towns, turn = 200, pl.int_range(pl.len()).over("town")
    table = tables.with_rare_diagnoses(rng, towns, 121).select(
        "town", diagnosis=np.where(rng.random(towns * 121) < 0.15, "ill", "well")
    )
    swaps = pl.col("town").is_in(tables.names(130))
    years = table.filter(turn < 120), table.filter(turn != pl.when(swaps).then(0).otherwise(120))
    columns = TOWN | {"diagnosis": SENSITIVE}
    _, later = (sender.send(year.with_columns(note=rng.random(len(year))), columns, outsider()).rows for year in years)
    pairs = table.filter(turn.is_in([0, 120]), swaps).group_by("town").agg(differ=pl.col("diagnosis").n_unique() > 1)
    accused = pairs.join(later.group_by("town").len(), on="town").filter(pl.col("len") < 120)
    assert_learns_little([True] * len(accused), accused["differ"], 0.27)
    assert len(later) > 0.85 * len(years[1])
