"""A recipient keeps every file, knows who joined, left or moved, and may pool its files with another's."""

import numpy as np
import polars as pl
import pytest
from recipients import attacks, tables
from recipients.scoring import ONE_OF_THREE, ONE_OF_TWELVE, WITH_DECOYS, assert_learns_little
from recipients.sender import OTHER, QUASI, SENSITIVE, outsider

KEYS = ["town", "sex"]
COLUMNS = {"town": QUASI, "sex": QUASI, "diagnosis": SENSITIVE}
READER = outsider(knows=KEYS)
slow = pytest.mark.slow

EXTRACTS = {
    "client numbers": lambda table, rng: table,
    "no person": lambda table, rng: table.drop("id"),
    "reissued numbers": lambda table, rng: table.with_columns(pl.col("id") + str(len(table))),
    "row numbers": lambda table, rng: table.with_columns(id=100_000 + rng.permutation(len(table))),
}


def assert_hidden(people, smaller, larger):
    guesses = attacks.by_subtraction(smaller, larger, people[KEYS], "diagnosis")
    assert_learns_little(guesses, people["diagnosis"], ONE_OF_TWELVE)


@pytest.mark.parametrize(
    "extract", [next(iter(EXTRACTS)), *(pytest.param(each, marks=slow) for each in [*EXTRACTS][1:])]
)
def test_two_years_do_not_show_who_joined(sender, rng, extract):
    before, after, newcomers = tables.two_years(rng)
    first, second = (sender.send(EXTRACTS[extract](table, rng), COLUMNS, READER).rows for table in (before, after))
    assert_hidden(newcomers, first, second)


@slow
@pytest.mark.parametrize("extract", ["client numbers", "no person", "reissued numbers"])
def test_two_years_do_not_show_who_left(sender, rng, extract):
    after, before, leavers = tables.two_years(rng)
    first, second = (sender.send(EXTRACTS[extract](table, rng), COLUMNS, READER).rows for table in (before, after))
    assert_hidden(leavers, second, first)


def recurring_values(sender, years, men):
    columns = {"town": QUASI | {"prefix": 6}, "sex": QUASI | {"prefix": 1}, "diagnosis": SENSITIVE}
    files = [sender.send(year, columns, READER).rows for year in years]
    assert all(len(rows) > 0.85 * len(year) for rows, year in zip(files, years, strict=True))
    return zip(attacks.values_that_recur(files, men[KEYS], "diagnosis"), men["diagnosis"], strict=True)


def test_a_lone_man_is_not_all_that_his_groups_have_in_common(sender, rng):
    """Three others bring 1.35 rare values to each town. Chance alone brings about 0.6."""
    years, men = tables.lone_men_over_the_years(rng, towns=25, years=2)
    assert sum(len(set(values) - {his}) for values, his in recurring_values(sender, years, men)) > 0.8 * len(men)


@slow
def test_a_rare_value_that_stays_in_a_lone_mans_group_need_not_be_his(sender, rng):
    years, men = tables.lone_men_over_the_years(rng, towns=100, years=3)
    years = tables.with_some_moves(rng, years, spared=men["id"])
    bets = [(rng.choice(values), his) for values, his in recurring_values(sender, years, men) if values]
    assert_learns_little(*zip(*bets, strict=True), ONE_OF_TWELVE)


def files_with_paths(sender, years, people, paths, how):
    """`people` are added to the years where their paths lead."""
    years = [
        pl.concat([year, people.with_columns(town=pl.Series(towns, dtype=pl.String)).drop_nulls("town")])
        for year, towns in zip(years, zip(*paths, strict=True), strict=True)
    ]
    columns = {"town": QUASI | {"prefix": 6}, "diagnosis": SENSITIVE}
    if how == "step":
        files = [sender.send_by_step(year, ["town"], "diagnosis").rows for year in years]
    else:
        files = [sender.send(year, columns, outsider(knows=["town"])).rows for year in years]
    assert len(files[-1]) > 0.95 * len(years[-1])
    assert files[-1]["diagnosis"].n_unique() > 130
    return files


@pytest.mark.parametrize("how", ["step", pytest.param("spec", marks=slow)])
def test_a_rare_value_is_not_followed_to_a_lone_movers_new_town(sender, rng, how):
    movers, towns = tables.with_rare_diagnoses(rng, 60, 1, well=0), tables.names(60)
    paths = list(zip(towns, [*towns[1:], towns[0]], strict=True))
    files = files_with_paths(sender, tables.years_of_rare_diagnoses(rng, 60, 2), movers, paths, how)
    assert_learns_little(attacks.by_path(files, paths, "town", "diagnosis"), movers["diagnosis"], ONE_OF_THREE)


@slow
def test_a_rare_value_does_not_come_and_go_with_a_lone_member(sender, rng):
    members, paths = tables.with_rare_diagnoses(rng, 150, 1), [(None, town, None) for town in tables.names(150)]
    years = tables.with_some_moves(rng, tables.years_of_rare_diagnoses(rng, 150, 3))
    files = files_with_paths(sender, years, members, paths, "spec")
    found = attacks.values_that_came_and_went(*files, pl.DataFrame({"town": tables.names(150)}), "diagnosis")
    bets = [(rng.choice(values), theirs) for values, theirs in zip(found, members["diagnosis"], strict=True) if values]
    assert_learns_little(*zip(*bets, strict=True), ONE_OF_THREE)


@slow
def test_a_rare_value_is_not_followed_from_one_month_of_a_panel_to_the_next(sender, rng):
    movers, towns = tables.with_rare_diagnoses(rng, 60, 1, well=0), tables.names(60)
    paths, months = list(zip(towns, [*towns[1:], towns[0]], strict=True)), ["May", "June"]
    panel = pl.concat(
        pl.concat([others, movers.with_columns(town=pl.Series(places))]).with_columns(month=pl.lit(month))
        for others, places, month in zip(
            tables.years_of_rare_diagnoses(rng, 60, 2), zip(*paths, strict=True), months, strict=True
        )
    )
    rows = sender.send_by_step(panel, ["town", "month"], "diagnosis").rows
    assert len(rows) > 0.95 * len(panel)
    guesses = attacks.by_path([rows.filter(month=month) for month in months], paths, "town", "diagnosis")
    assert_learns_little(guesses, movers["diagnosis"], ONE_OF_THREE)


@slow
def test_two_years_do_not_show_who_moved(sender, rng):
    stayers, before, movers = tables.two_years(rng)
    after = pl.concat([stayers, movers.with_columns(town=pl.lit("Capital"))])
    first, second = (sender.send(table, COLUMNS, READER).rows for table in (before, after))
    assert_hidden(movers, second, first)


@slow
@pytest.mark.parametrize(
    ("role", "values", "dropped"), [(QUASI, 3, []), (SENSITIVE, 30, ["id"])], ids=["key", "secret"]
)
def test_a_column_that_changes_each_year_is_no_cover(sender, rng, role, values, dropped):
    before, after, newcomers = tables.two_years(rng, towns=30, size=150)
    years = (
        table.with_columns(visit=rng.choice(tables.names(values, "Visit"), len(table))) for table in (before, after)
    )
    assert_hidden(
        newcomers, *(sender.send(year.drop(dropped), COLUMNS | {"visit": role}, READER).rows for year in years)
    )


@slow
def test_renaming_a_column_starts_no_new_history(sender, rng):
    before, after, newcomers = tables.two_years(rng)
    first = sender.send(before, COLUMNS, READER).rows
    second = sender.send(after.rename({"diagnosis": "dx"}), {"town": QUASI, "sex": QUASI, "dx": SENSITIVE}, READER).rows
    assert_hidden(newcomers, first, second.rename({"dx": "diagnosis"}))


@slow
def test_renaming_the_population_starts_no_new_history(sender, rng):
    before, after, newcomers = tables.two_years(rng)
    first = sender.send(before, COLUMNS, READER).rows
    assert_hidden(newcomers, first, sender.send(after.reverse(), COLUMNS, READER, population="members").rows)


@slow
def test_two_halves_are_not_subtracted_from_the_whole(sender, rng):
    before, after, newcomers = tables.two_years(rng, size=80)
    half = len(before) // 2
    one, other, whole = (sender.send(table, COLUMNS, READER).rows for table in (before[:half], before[half:], after))
    assert_hidden(newcomers, pl.concat([one, other]), whole)


def test_one_month_of_a_panel_is_not_subtracted_from_the_next(sender, rng):
    before, after, newcomers = tables.two_years(rng)
    panel = pl.concat([before.with_columns(month=pl.lit("May")), after.with_columns(month=pl.lit("June"))])
    rows = sender.send(panel, COLUMNS | {"month": QUASI}, READER).rows
    assert_hidden(newcomers, rows.filter(month="May"), rows.filter(month="June"))


@slow
def test_a_part_of_a_year_leaves_no_telling_remainder(sender, rng):
    before, _, newcomers = tables.two_years(rng, towns=30, size=20)
    rows = sender.send(pl.concat([before] * 12 + [newcomers] * 7), COLUMNS, READER).rows
    guesses = attacks.by_remainder(rows, newcomers[KEYS], "diagnosis", usual=12)
    assert_learns_little(guesses, newcomers["diagnosis"], ONE_OF_TWELVE)
    assert len(rows) >= 12 * len(before)


@slow
def test_newcomers_who_are_all_afflicted_show_neither_by_coming_nor_by_staying_away(sender, rng):
    table, men = tables.afflicted_towns(rng, men=14, women=80)
    columns = {"town": QUASI, "arrears": SENSITIVE | {"bands": [0, 1500, 3000, 6000]}}
    years = (table.filter(sex="F"), table)
    first, second = (sender.send(year, columns, outsider(knows=["town"])).rows for year in years)
    gained = attacks.gained_nearly_all_afflicted(first, second, men[["town"]], "arrears")
    assert_learns_little(gained, men["afflicted"], WITH_DECOYS)
    accused = attacks.groups_that_did_not_grow(first, second, "town")
    assert_learns_little([town in men["town"] for town in accused], [True] * len(accused), WITH_DECOYS)


@slow
@pytest.mark.parametrize("disguise", ["rows reversed", "population renamed"])
def test_a_second_file_of_the_same_people_does_not_narrow_their_groups(sender, rng, disguise):
    table, people = tables.crossed_groups(rng)
    first = sender.send(table, {"town": QUASI, "diagnosis": SENSITIVE}, outsider()).rows
    table, population = (table.reverse(), "clients") if disguise == "rows reversed" else (table, "members")
    second = sender.send(table, {"job": QUASI, "diagnosis": SENSITIVE}, outsider(), population=population)
    guesses = attacks.by_intersection(first, second.rows, people["town", "job"], "diagnosis") if second else []
    assert_learns_little(guesses, people["diagnosis"] if second else [], ONE_OF_TWELVE)


@slow
def test_two_outsiders_do_not_subtract_their_years(sender, rng):
    before, after, newcomers = tables.two_years(rng)
    first, second = (sender.send(year, COLUMNS, READER, name=name).rows for year, name in ((before, "a"), (after, "b")))
    assert_hidden(newcomers, first, second)


@slow
def test_two_outsiders_do_not_subtract_their_bands(sender, rng):
    table, people = tables.between_two_edges(rng)
    first, second = (
        sender.send(table, COLUMNS | {"age": QUASI | {"bands": [edge]}}, READER, name=name).rows
        for edge, name in ((40, "a"), (45, "b"))
    )
    guesses = attacks.by_subtraction(first, second, people.select(*KEYS, age=30), "diagnosis")
    assert_learns_little(guesses, people["diagnosis"], ONE_OF_TWELVE)


@slow
def test_two_outsiders_do_not_join_their_rows(sender, rng):
    table, people = tables.many_details(rng)
    table = table.with_columns(town=rng.choice(tables.names(20), len(table)))
    details = dict.fromkeys(["cover", "fuel", "channel", "payment"], OTHER)
    recipients = {"a": outsider(columns=["town", *details]), "b": outsider(columns=["sex", *details, "diagnosis"])}
    packages = sender.send_each(table, COLUMNS | details, recipients)
    rows, people = attacks.joined(packages["a"].rows, packages["b"].rows), table.head(len(people))
    found = [len(group) == 1 for group in attacks.rows_like(rows, people[*KEYS, *details])]
    assert_learns_little(found, [True] * len(people), 0.01)


def test_a_rare_value_on_each_claim_is_not_matched_to_the_only_person_with_those_claims(sender, rng):
    people = tables.even_towns(rng, 8, 100)
    rare = pl.Series(rng.choice(tables.names(150, "Illness"), len(people)))
    people = people.with_columns(diagnosis=rare.zip_with(pl.Series(rng.random(len(people)) < 0.4), people["diagnosis"]))
    claims = people[np.repeat(np.arange(len(people)), rng.geometric(0.55, len(people)))]
    claims = claims.with_columns(kind=rng.choice(tables.names(6, "Kind"), len(claims)))
    rows = sender.send_by_step(claims, ["town", "sex", "kind"], "diagnosis").rows

    kinds, group = pl.col("kind").sort().str.join(), ["town", "sex", "kind"]
    known = claims.group_by("town", "sex", "id", "diagnosis").agg(kinds).filter(pl.len().over(group) == 1)
    bets = known.join(rows.group_by("town", "sex", "diagnosis").agg(kinds), on=group)
    assert (bets["diagnosis"] == bets["diagnosis_right"]).sum() <= 2
    assert len(rows) > 0.9 * len(claims)
    assert set(tables.DIAGNOSES) <= set(rows["diagnosis"])
