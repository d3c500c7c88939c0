"""A recipient holds files that have some claims in common, and knows from their numbers which came and which went."""

from collections import Counter
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from recipients import tables
from recipients.scoring import assert_learns_little
from recipients.sender import QUASI, SENSITIVE, outsider
from recipients.test_telling_rows import TOWN, towns

slow = pytest.mark.slow

CODES, QUARTER = tables.names(5, "Code"), pl.col("quarter")
IS_ODD = pl.col("is_odd")


def book(rng, count=40, quarters=8):
    """Each town has 80 people, with a claim a quarter on average. One claim in its fourth quarter is the odd one."""
    people = towns(rng, count, 80)
    claims = people[rng.integers(len(people), size=quarters * len(people))]
    claims = claims.with_columns(
        quarter=rng.integers(quarters, size=len(claims)), diagnosis=rng.choice(CODES, len(claims))
    )
    is_odd = (QUARTER == 3) & pl.struct("town", "quarter").is_first_distinct()
    return claims.with_columns(period=pl.format("Q{}", "quarter"), is_odd=is_odd)


def sent(sender, claims, *keys, least=0.8):
    columns = TOWN | dict.fromkeys(keys, QUASI) | {"diagnosis": SENSITIVE}
    rows = sender.send(claims.select("id", *columns), columns, outsider()).rows
    assert len(rows) >= least * len(claims)
    return rows.with_columns(pl.col("diagnosis").str.to_titlecase())


def assert_hidden(targets, added, taken):
    """In each target's town, the reader bets on the value that has gained most, if at most two have gained."""
    gains = Counter(pl.concat(each["town", "diagnosis"] for each in added).iter_rows())
    gains -= Counter(pl.concat(each["town", "diagnosis"] for each in taken).iter_rows())
    by_town = {town: Counter() for town in targets["town"]}
    for (town, value), gain in gains.items():
        by_town.get(town, Counter())[value] = gain
    guesses = [each.most_common(1)[0][0] if 0 < len(each := by_town[town]) < 3 else None for town in targets["town"]]
    assert_learns_little(guesses, targets["diagnosis"], 0.2)


@slow
@pytest.mark.parametrize("in_capitals", [False, True])
def test_a_claim_that_replaces_one_of_the_same_person_does_not_show(sender, rng, in_capitals):
    first = book(rng)
    other_code = pl.col("diagnosis").replace(CODES, np.roll(CODES, 1))
    second = first.with_columns(pl.when(IS_ODD).then(other_code).otherwise("diagnosis").alias("diagnosis"))
    written = second.with_columns(pl.col("diagnosis").str.to_uppercase()) if in_capitals else second
    files = sent(sender, first.filter(QUARTER < 4), "period"), sent(sender, written.filter(QUARTER > 2), "period")
    before, after = (each.filter(period="Q3") for each in files)
    assert_hidden(second.filter(IS_ODD), [after], [before])


@slow
@pytest.mark.parametrize("change", ["codes in capitals", "codes and periods in capitals", "new numbers"])
def test_a_late_claim_does_not_show_after_a_change_of_system(sender, rng, change):
    claims = book(rng)
    changed = {
        "codes in capitals": pl.col("diagnosis").str.to_uppercase(),
        "codes and periods in capitals": pl.col("diagnosis", "period").str.replace("Q", "TERM").str.to_uppercase(),
        "new numbers": pl.col("id").str.reverse(),
    }[change]
    before = sent(sender, claims.filter(QUARTER < 4, ~IS_ODD), "period").filter(period="Q3")
    after = sent(sender, claims.filter(QUARTER > 2).with_columns(changed), "period", least=0.6)
    assert_hidden(claims.filter(IS_ODD), [after.filter(pl.col("period").str.ends_with("3"))], [before])


@slow
@pytest.mark.parametrize(
    ("taken", "added"),
    [
        pytest.param([[2, 3], [4, 5]], [[2, 3, 4, 5]], id="halves, then the year"),
        pytest.param([[0, 1, 2, 3], [4]], [[0], [1, 2, 3, 4]], id="rolling years and quarters"),
    ],
)
def test_a_late_claim_does_not_show_in_a_sum_of_files_that_name_no_period(sender, rng, taken, added):
    claims = book(rng)
    before = [sent(sender, claims.filter(QUARTER.is_in(each), ~IS_ODD)) for each in taken]
    after = [sent(sender, claims.filter(QUARTER.is_in(each))) for each in added]
    assert_hidden(claims.filter(IS_ODD), after, before)


@slow
def test_a_late_claim_does_not_show_in_a_year_that_straddles_two_files(sender, rng):
    claims = book(rng).with_columns(half=pl.format("H{}", QUARTER // 2), year=pl.format("Y{}", (QUARTER + 2) // 4))
    before = [sent(sender, claims.filter(year == QUARTER // 4, ~IS_ODD), "half") for year in (0, 1)]
    after = sent(sender, claims.filter(QUARTER > 1), "year").filter(year="Y1")
    assert_hidden(claims.filter(IS_ODD), [after], [pl.concat(before).filter(pl.col("half").is_in(["H1", "H2"]))])


@slow
def test_a_late_claim_does_not_show_where_only_some_towns_send_their_year_again(sender, rng):
    claims, is_resent = book(rng, 120), pl.col("town").is_in(tables.names(30))
    before = sent(sender, claims.filter(QUARTER < 4, ~IS_ODD))
    after = sent(sender, claims.filter(is_resent == (QUARTER < 4)))
    assert_hidden(claims.filter(IS_ODD, is_resent), [after], [before])


@slow
def test_a_late_batch_does_not_show_the_value_that_it_shares(sender, rng):
    """Its people have other claims in that period, with other values."""
    claims = book(rng)
    batch = claims.filter(pl.col("town").is_in(tables.names(4)), quarter=3).unique("id").group_by("town").head(20)
    batch = batch.with_columns(diagnosis=pl.col("town").replace(tables.names(4), CODES[:4])).select(claims.columns)
    before = sent(sender, claims.filter(QUARTER < 4), "period").filter(period="Q3")
    after = sent(sender, pl.concat([claims, batch]).filter(QUARTER > 2), "period").filter(period="Q3")
    assert_hidden(batch, [after], [before])


@pytest.mark.parametrize(
    ("odd_ones", "least"),
    [("on time", 1), pytest.param("late", 0.9, marks=slow), pytest.param("void", 0.8, marks=slow)],
)
def test_a_cumulative_file_keeps_its_rows(sender, rng, odd_ones, least):
    """Some towns are so small that cells are blanked."""
    claims = book(rng, 8, 6).filter((pl.col("town") > "Townac") | (pl.col("id").rank("dense") % 8 == 0))
    for quarters in (4, 5, 6) if odd_ones != "on time" else (2, 3):
        is_missing = {"on time": False, "late": quarters == 4, "void": quarters > 4}[odd_ones]
        rows = sent(sender, claims.filter(quarters > QUARTER, ~(IS_ODD & is_missing)), "period", least=least)
        assert "*" in rows["period"] or "*" in rows["town"]


@slow
def test_a_cumulative_file_keeps_the_bands_that_were_chosen_for_the_first(sender, rng):
    claims = book(rng, 8)
    claims = claims.with_columns(cost=pl.Series(rng.lognormal(6, 1, len(claims))) * 1.3**QUARTER)
    columns, extracts = TOWN | {"period": QUASI, "cost": SENSITIVE}, [claims.filter(QUARTER < 4), claims]
    first, second = (sender.send(each.select("id", *columns), columns, outsider()).rows for each in extracts)
    assert (len(second), set(second["cost"])) == (len(claims), set(first["cost"]))


@slow
def test_a_cumulative_file_pools_the_codes_that_the_first_did(sender, rng):
    claims = book(rng, 8)
    claims = claims.with_columns(diagnosis=rng.choice(tables.names(200, "Code"), len(claims)))
    first = sent(sender, claims.filter(QUARTER < 4), "period")
    assert set(sent(sender, claims, "period", least=0.99)["diagnosis"]) == set(first["diagnosis"])


@slow
@pytest.mark.parametrize("course", ["is in the only file", "comes", "goes"])
def test_a_course_of_treatment_does_not_show_its_code(sender, rng, course):
    """One person in each town has eight claims with one code. Most claims have one of twenty, each drawn anew."""
    claims = book(rng, 60, 4)
    claims = claims.with_columns(diagnosis=rng.choice(tables.names(20, "Code"), len(claims)))
    patients = claims.filter(IS_ODD)
    courses, early = pl.concat([patients] * 7), QUARTER < 3
    if course == "is in the only file":
        gains = sent(sender, pl.concat([claims, courses]).filter(~early), least=0.6)
        losses = gains.clear()
    elif course == "comes":
        losses, gains = (sent(sender, each) for each in (claims.filter(early), pl.concat([claims, courses])))
    else:  # the first file's classes are large enough to hide it
        many = pl.concat([claims.with_columns(pl.col("diagnosis").shuffle(seed)) for seed in range(4)])
        gains, losses = (sent(sender, each) for each in (pl.concat([many, courses]), many))
    change = Counter(gains["town", "diagnosis"].iter_rows()) - Counter(losses["town", "diagnosis"].iter_rows())
    guesses = {town: code for (town, code), rows in reversed(change.most_common()) if rows >= 7}
    assert_learns_little(map(guesses.get, patients["town"]), patients["diagnosis"], 0.07)


@slow
def test_a_movers_claim_is_not_followed_by_a_combination_of_common_values(sender, rng):
    """Every claim carries the client's present town. One client moves from each town to the next."""
    claims = book(rng, 40, 3).unique(["id", "quarter"], maintain_order=True)
    claims = claims.with_columns(**{name: rng.choice(CODES, len(claims)) for name in ("care", "drug", "ward")})
    movers = claims.filter(quarter=0).unique("town", maintain_order=True)
    next_town = pl.col("town").replace(tables.names(40), np.roll(tables.names(40), -1))
    moved = claims.with_columns(
        town=pl.when(pl.col("id").is_in(movers["id"].implode())).then(next_town).otherwise("town")
    )
    secrets = ["diagnosis", "care", "drug", "ward"]
    columns = TOWN | {"period": QUASI} | dict.fromkeys(secrets, SENSITIVE)
    before, after = (
        sender.send(each.select("id", *columns), columns, outsider()).rows.filter(pl.col("period").is_in(["Q0", "*"]))
        for each in (claims.filter(QUARTER < 2), moved)
    )
    went, came = (one.join(other, on=["town", *secrets], how="anti") for one, other in permutations([before, after]))
    followed = went.join(came, left_on=[next_town, *secrets], right_on=["town", *secrets], how="semi")
    guesses = dict(followed["town", "diagnosis"].iter_rows())
    assert_learns_little(map(guesses.get, movers["town"]), movers["diagnosis"], 0.1)


@slow
@pytest.mark.parametrize("asked", [{"strata": "period"}, {"linked": ["town", "period"]}, {"weight": "weight"}])
def test_a_cumulative_file_may_be_asked_for_under_other_options(sender, rng, asked):
    claims = book(rng, 8, 6).filter((pl.col("town") > "Townac") | (pl.col("id").rank("dense") % 8 == 0))
    claims = claims.select("id", "town", "period", "diagnosis", weight=pl.col("town").rank("dense") * 1.5)
    sender.send_by_step(claims.filter(pl.col("period") < "Q4"), ["town", "period"], "diagnosis")
    rows = sender.send_by_step(claims, ["town", "period"], "diagnosis", **asked).rows
    assert len(rows) > 0.6 * len(claims)
    assert "*" not in rows["period"] or "strata" not in asked


@slow
def test_quarters_that_were_sent_apart_cost_nothing_when_sent_together(sender, rng):
    claims = book(rng, 30, 4).filter(QUARTER > 0)
    before = [sent(sender, claims.filter(~IS_ODD, quarter=each)) for each in (1, 2, 3)]
    assert_hidden(claims.filter(IS_ODD), [sent(sender, claims, least=0.99)], before)
