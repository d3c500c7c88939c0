"""A recipient compares two files whose columns, or whose keys, do not line up as they seem to."""

import polars as pl
import pytest
from recipients import attacks, tables
from recipients.scoring import ONE_OF_THREE, ONE_OF_TWELVE, assert_learns_little
from recipients.sender import QUASI, SENSITIVE, outsider
from recipients.test_several_files import EXTRACTS, KEYS, assert_hidden
from recipients.test_unknown_paths import TOWN, years_with_movers

pytestmark = pytest.mark.slow

WITH_AND_WITHOUT_A_KEY = pytest.mark.parametrize("extract", ["client numbers", "no person"])


def sent(sender, table, keys, secrets):
    columns = dict.fromkeys(keys, QUASI) | dict.fromkeys(secrets, SENSITIVE)
    return sender.send(table.select(pl.col("^id$"), *columns), columns, outsider(knows=keys)).rows


def years_with_a_mover_from_each_town(rng, secrets, towns=60):
    """Each town also loses and gains fifteen others."""
    years, places = tables.years_of_rare_diagnoses(rng, towns, 2), tables.names(towns)
    movers = tables.with_rare_diagnoses(rng, towns, 1).with_columns(pl.col("id") + "M")
    people = pl.concat([*years, movers]).select("id").unique().sort("id")
    people = people.with_columns(**{name: draw(len(people)) for name, draw in secrets.items()})
    moves = list(zip(places, [*places[1:], places[0]], strict=True))
    homes = map(pl.Series, zip(*moves, strict=True))
    years = [pl.concat([year, movers.with_columns(town=next(homes))]).select("id", "town") for year in years]
    return [each.join(people, on="id", maintain_order="left") for each in (*years, movers.select("id"))], moves


@WITH_AND_WITHOUT_A_KEY
def test_a_combination_of_common_values_is_not_followed_to_a_lone_mover(sender, rng, extract):
    secrets = dict.fromkeys(tables.names(5, "secret"), lambda count: rng.choice(tables.DIAGNOSES, count))
    (*years, movers), moves = years_with_a_mover_from_each_town(rng, secrets)
    columns = TOWN | dict.fromkeys(secrets, SENSITIVE)
    files = [sender.send(EXTRACTS[extract](year, rng), columns, outsider()).rows for year in years]
    assert_learns_little(attacks.by_rows_that_moved(*files, moves, "town"), movers[list(secrets)].rows(), 0.1)
    assert len(files[1]) > 0.8 * len(years[1])


def test_a_mover_who_gets_a_new_key_is_not_followed_by_a_rare_value(sender, rng):
    secrets = {"illness": lambda count: rng.choice(["well", "ill"], count, p=[0.7, 0.3])}
    (*years, movers), moves = years_with_a_mover_from_each_town(rng, secrets)
    rare, is_mover = tables.names(60, "Rare"), pl.col("id").str.ends_with("M")
    stayers = years[0].filter(~is_mover).join(years[1], on="id", how="semi")["id"].sample(60 * 12, seed=0)
    holders = dict(zip([*movers["id"], *stayers], rare * 13, strict=True))
    years = [year.with_columns(illness=pl.col("id").replace_strict(holders, default="illness")) for year in years]
    years[1] = years[1].with_columns(pl.col("id").str.replace("M$", "N"))
    files = [sender.send(year, TOWN | {"illness": SENSITIVE}, outsider()).rows for year in years]
    assert_learns_little(attacks.by_path(files, moves, "town", "illness"), rare, ONE_OF_THREE)
    assert len(files[1]) > 0.9 * len(years[1])


@pytest.mark.parametrize("keys", [["town"], ["town", "cover"]], ids=["one key", "another that people change"])
def test_movers_with_new_keys_are_not_followed_where_many_newcomers_hold_rare_values(sender, rng, keys):
    years, movers, moves = years_with_movers(rng, 1, towns=100)
    if "cover" in keys:  # as many others have the second cover, and those of one town change it
        others = [year.with_columns(cover=pl.lit("Half")) for year in tables.years_of_rare_diagnoses(rng, 100, 2)]
        others[1] = others[1].with_columns(cover=pl.when(town="Townaa").then(pl.lit("Full")).otherwise("cover"))
        years = [
            pl.concat([year.with_columns(cover=pl.lit("Full")), rest]) for year, rest in zip(years, others, strict=True)
        ]
    years[1] = years[1].with_columns(pl.col("id").replace({key: key + "N" for key in movers["id"]}))
    columns = dict.fromkeys(keys, QUASI) | TOWN | {"diagnosis": SENSITIVE}
    files = [sender.send(year, columns, outsider()).rows for year in years]
    assert len(files[1]) > 0.87 * len(years[1])
    assert files[1]["diagnosis"].n_unique() > 130
    files = [file.filter(cover="Full") if "cover" in keys else file for file in files]
    assert_learns_little(attacks.by_path(files, moves, "town", "diagnosis"), movers["diagnosis"], ONE_OF_THREE)


@WITH_AND_WITHOUT_A_KEY
def test_last_years_claims_are_not_subtracted_from_the_claims_of_last_year(sender, rng, extract):
    after, before, leavers = tables.two_years(rng)
    before = before.with_columns(claims="diagnosis", last_year=rng.choice(tables.DIAGNOSES, len(before)))
    after = after.with_columns(last_year="diagnosis", claims=rng.choice(tables.DIAGNOSES, len(after)))
    first, second = (
        sent(sender, EXTRACTS[extract](year, rng), KEYS, ["claims", "last_year"]) for year in (before, after)
    )
    assert_hidden(leavers, second.rename({"last_year": "diagnosis"}), first.rename({"claims": "diagnosis"}))


@WITH_AND_WITHOUT_A_KEY
@pytest.mark.parametrize("names", [("chronic", "diagnosis"), ("diagnosis", "chronic")], ids=["finer", "coarser"])
def test_a_column_that_is_replaced_does_not_show_who_joined(sender, rng, extract, names):
    chronic = pl.when(pl.col("diagnosis").is_in(tables.DIAGNOSES[:2])).then(pl.lit("yes")).otherwise(pl.lit("no"))
    *years, newcomers = (each.with_columns(chronic=chronic) for each in tables.two_years(rng, towns=120))
    files = [sent(sender, EXTRACTS[extract](year, rng), KEYS, [name]) for year, name in zip(years, names, strict=True)]
    files = [file if "chronic" in file else file.with_columns(chronic=chronic) for file in files]
    assert_learns_little(attacks.by_subtraction(*files, newcomers[KEYS], "chronic"), newcomers["chronic"], 0.6)


def test_keys_that_count_the_years_do_not_hide_that_a_value_lasts(sender, rng):
    ages, keys = tables.names(10, "Age"), ["car", "policy"]
    table = tables.with_secrets(rng, pl.DataFrame({key: rng.integers(9, size=5000) for key in keys}))
    leavers = table.unique(keys, maintain_order=True)

    def after(years, rows):
        return rows.with_columns(pl.col(keys).replace_strict(range(9), ages[years:][:9]))

    first = sent(sender, after(0, table).drop("id"), keys, ["diagnosis"])
    second = sent(sender, after(1, table.join(leavers, on="id", how="anti")).drop("id"), keys, ["diagnosis"])
    shifted = first.with_columns(pl.col(keys).replace(ages[:-1], ages[1:]))
    guesses = attacks.by_subtraction(second, shifted, after(1, leavers)[keys], "diagnosis")
    assert_learns_little(guesses, leavers["diagnosis"], ONE_OF_TWELVE)
