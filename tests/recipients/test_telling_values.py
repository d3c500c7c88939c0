"""A recipient reads a secret off one file: from an amount that follows a key, a note, a weight or a blank."""

import datetime
import itertools

import numpy as np
import polars as pl
import pytest
from recipients import attacks, tables
from recipients.scoring import BLIND, assert_learns_little
from recipients.sender import OTHER, QUASI, SENSITIVE, outsider

from discreet import DiscreetError

pytestmark = pytest.mark.slow

TOWN = {"town": QUASI | {"prefix": 6}}
COVER, IS_TOTAL_LOSS = pl.col("cover"), pl.col("is_total_loss")


def towns(rng, count, size):
    return tables.with_secrets(rng, pl.DataFrame({"town": np.repeat(tables.names(count), size)}))


def claims(rng, share_of_total_losses):
    return towns(rng, 100, 60).with_columns(
        cover=rng.lognormal(10, 0.5, 6000).round(),
        claim=rng.lognormal(8, 1.2, 6000).round(2),
        is_total_loss=rng.random(6000) < share_of_total_losses,
    )


@pytest.mark.parametrize(
    ("paid", "share"),
    [
        pytest.param(COVER, 0.005, id="the sum insured"),
        pytest.param(COVER - 250, 0.01, id="less an excess"),
        pytest.param((0.85 * COVER).round(), 0.01, id="a share"),
        pytest.param((0.7 * (COVER - 2500)).round(2), 0.1, id="a share after an excess"),
    ],
)
def test_a_total_loss_does_not_pick_out_its_row(sender, rng, paid, share):
    table = claims(rng, share).with_columns(claim=pl.when(IS_TOTAL_LOSS).then(paid).otherwise("claim"))
    rows = sender.send_by_step(table, ["town", "cover"], ["claim", "diagnosis"], band={"cover": [22_000]}).rows
    targets = table.filter(IS_TOTAL_LOSS)
    guesses = attacks.by_own_row(rows, targets["town", "cover", "claim"], "diagnosis")
    assert_learns_little(guesses, targets["diagnosis"], BLIND)
    assert rows["claim"].n_unique() == 5


def test_one_total_loss_is_enough_to_be_noticed(sender, rng):
    table = claims(rng, 0).with_columns(claim=pl.when(pl.int_range(6000) < 1).then(COVER).otherwise("claim"))
    assert (
        sender.send_by_step(table, ["town", "cover"], "claim", band={"cover": [22_000]}).rows["claim"].n_unique() == 5
    )


def test_a_day_that_follows_a_known_day_is_not_written(sender, rng):
    start, wait = pl.lit(datetime.date(2023, 1, 1)), pl.Series(rng.integers(365, size=6000))
    table = claims(rng, 0.03).with_columns(joined=start + pl.duration(days=wait))
    claimed = pl.when(IS_TOTAL_LOSS).then(wait + 30).otherwise(wait.shuffle(0))
    table = table.with_columns(claimed=start + pl.duration(days=claimed))
    rows = sender.send_by_step(table, ["town", "joined"], "claimed", date={"joined": "year"}).rows
    assert rows["claimed"].n_unique() <= 13


@pytest.mark.parametrize("step", [0.01, 1, 500])
def test_amounts_that_do_not_follow_a_key_stay_exact(sender, rng, step):
    table = claims(rng, 0).with_columns(((pl.col("cover", "claim") / step).ceil() * step).round(2))
    rows = sender.send_by_step(table, ["town", "cover"], ["claim", "diagnosis"], band={"cover": [22_000]}).rows
    assert sorted(rows["claim"].cast(float)) == sorted(table["claim"])


@pytest.mark.parametrize("share", [0.005, 1])
def test_a_note_that_one_person_alone_has_is_not_written(sender, rng, share):
    table = towns(rng, 20, 60).with_columns(is_own=rng.random(1200) < share, client=pl.int_range(1200))
    own = pl.format("Rang Mrs Okafor-{} about her scan", "client")
    table = table.with_columns(note=pl.when("is_own").then(own).otherwise("diagnosis"))
    package = sender.send_by_step(table, ["town"], "note")
    assert "Okafor" not in package.text
    assert sorted(package.rows.filter(pl.col("note") != "(other)")["note"]) == sorted(
        table.filter(is_own=False)["note"]
    )


def oversampled(rng, weight_if_ill):
    table = towns(rng, 150, 12).with_columns(ill=rng.random(1800) < 0.25)
    table = table.with_columns(design=rng.uniform(80, 160, 1800).round())
    return table.with_columns(weight=pl.when("ill").then(weight_if_ill).otherwise("design"))


def ill_by_mean_weight(rows, known):
    """Tries every way to deal a town's illnesses among its people, and takes the one nearest to its mean weight."""
    named = set()
    for (town,), people in known.group_by("town"):
        group, change = rows.filter(town=town), (people["if_ill"] - people["design"]).to_numpy()
        if len(group) == len(people):
            gap = group["weight"].cast(float).sum() - people["design"].sum()
            ways = list(map(list, itertools.combinations(range(len(people)), (group["ill"] == "true").sum())))
            named.update(people["id"].gather(min(ways, key=lambda way: abs(change[way].sum() - gap))))
    return known.filter(pl.col("id").is_in(named))


@pytest.mark.parametrize(
    "if_ill", [pl.col("design") / 5, pl.col("design") * 0.9, pl.lit(0.0)], ids=["a fifth", "adjusted", "none"]
)
def test_a_mean_weight_does_not_tell_who_was_oversampled(sender, rng, if_ill):
    table = oversampled(rng, if_ill)
    columns = TOWN | {"design": QUASI, "weight": OTHER, "ill": SENSITIVE}
    rows = sender.send(table, columns, outsider(columns=["town", "weight", "ill"]), weight="weight").rows
    accused = ill_by_mean_weight(rows, table.with_columns(if_ill=if_ill))
    assert_learns_little([True] * len(accused), accused["ill"], 0.4)
    assert rows["weight"].cast(float).sum() == pytest.approx(table["weight"].sum(), rel=1e-6)


def test_a_weight_is_noisy_only_if_it_depends_on_a_secret_even_one_that_is_not_released(sender, rng):
    columns, exact = TOWN | {"design": QUASI, "weight": OTHER, "ill": SENSITIVE}, []
    for factor in (1, 0.2):
        table = oversampled(rng, pl.col("design") * factor)
        recipient = outsider(columns=["town", "weight"])
        rows = sender.send(table, columns, recipient, weight="weight", population=f"survey {factor}").rows
        totals = (each.group_by("town").agg(pl.col("weight").cast(float).sum().round(3)) for each in (rows, table))
        exact.append(len(next(totals).join(next(totals), on=["town", "weight"])))
    assert exact == [150, 0]


@pytest.mark.parametrize("by_town", [0, 1], ids=["one slope", "two slopes"])
@pytest.mark.parametrize(("share", "loading"), [(0.15, 0.3), (0.02, 0.3), (0.15, 1), (0.15, 0)])
def test_a_premium_is_left_out_if_its_band_would_show_who_pays_a_loading(sender, rng, share, loading, by_town):
    """Somebody just under a band's edge may be the only one in their group whom the loading could carry over it."""
    table = towns(rng, 6, 1000).with_columns(
        age=rng.integers(18, 80, 6000), cover=rng.lognormal(11, 0.4, 6000).round(), ill=rng.random(6000) < share
    )
    slope = (1 + by_town * (pl.col("town").rank("dense") % 2 - 0.5)) / 40
    tariff, keys = COVER * ((pl.col("age") - 48) * slope).exp() / 500, ["town", "age", "cover"]
    table = table.with_columns(premium=(tariff * (1 + loading * pl.col("ill"))).round(2))
    table = table.with_columns(claims=rng.poisson(table.select(tariff / 600).to_series()))  # risk, but no loading
    columns = dict.fromkeys(keys, QUASI) | dict.fromkeys(["premium", "ill", "claims"], SENSITIVE)
    rows = sender.send(table.drop("diagnosis"), columns, outsider()).rows
    assert ("premium" in rows.columns, "ill" in rows.columns, len(rows)) == (not loading, True, 6000)
    if loading:
        with pytest.raises(DiscreetError, match='"premium" can be worked out from the keys and "ill"'):
            sender.send_by_step(table, keys, ["premium", "ill"], search=None, population="")


@pytest.mark.parametrize(("ill", "loading"), [(120, 0.02), (4, 0.1), (120, 0)])
def test_a_small_or_rare_loading_is_found_in_an_exact_tariff(sender, rng, ill, loading):
    table = towns(rng, 6, 1000).with_columns(
        age=rng.integers(18, 80, 6000), cover=rng.lognormal(11, 0.4, 6000).round(), ill=rng.permutation(6000) < ill
    )
    tariff = COVER * (pl.col("age") / 40).exp() * (1 + pl.col("town").rank("dense") / 10) / 500
    table = table.with_columns(premium=(tariff * (1 + loading * pl.col("ill"))).round(2))
    table = table.with_columns(claims=rng.poisson(table.select(tariff / 2000).to_series())).drop("diagnosis")
    columns = dict.fromkeys(["town", "age", "cover"], QUASI) | dict.fromkeys(["premium", "ill", "claims"], SENSITIVE)
    package = sender.send(table, columns, outsider(columns=["town", "age", "cover", "premium", "claims"]))
    assert ("premium" in package.rows.columns) == (not loading)


@pytest.mark.parametrize("asked", ["without the illness", "exact", "for an optional cover"])
def test_a_loaded_premium_is_left_out_however_it_is_asked_for(sender, rng, asked):
    table = towns(rng, 3, 1000).with_columns(age=rng.integers(18, 80, 3000), ill=rng.random(3000) < 0.15)
    table = table.with_columns(cover=rng.lognormal(11, 0.4, 3000).round()).drop("diagnosis")
    table = table.with_columns(premium=(COVER * (pl.col("age") / 40).exp() * (1 + 0.3 * pl.col("ill"))).round(2))
    table = table.with_columns(
        premium=pl.when((pl.col("town") == "Townaa") | ("optional" not in asked)).then("premium")
    )
    keys = dict.fromkeys(["town", "age", "cover"], QUASI)
    role, recipient = {
        "without the illness": (SENSITIVE, outsider(columns=[*keys, "premium"])),
        "exact": (OTHER, outsider(cannot_know={"premium": "Our own tariff"})),
        "for an optional cover": (SENSITIVE, outsider()),
    }[asked]
    assert "premium" not in sender.send(table, keys | {"premium": role, "ill": SENSITIVE}, recipient).rows.columns


def test_a_premium_is_released_without_the_commission_that_follows_it(sender, rng):
    table = towns(rng, 3, 1000).with_columns(cover=rng.lognormal(11, 0.4, 3000).round()).drop("diagnosis")
    table = table.with_columns(premium=COVER * pl.Series(rng.lognormal(-5, 0.1, 3000)))
    columns = {"town": QUASI, "cover": QUASI, "premium": SENSITIVE, "commission": SENSITIVE}
    recipient = outsider(columns=["town", "cover", "premium"])
    assert "premium" in sender.send(table.with_columns(commission=pl.col("premium") / 10), columns, recipient).rows


def test_a_cost_that_follows_the_number_of_claims_is_released(sender, rng):
    table = towns(rng, 3, 2000).with_columns(cover=rng.lognormal(11, 0.8, 6000).round(), claims=rng.poisson(0.5, 6000))
    table = table.with_columns(cost=(COVER * pl.col("claims") * pl.Series(rng.lognormal(-3, 0.35, 6000))).round(2))
    columns = {"town": QUASI, "cover": QUASI, "claims": SENSITIVE, "cost": SENSITIVE}
    assert "cost" in sender.send(table.drop("diagnosis"), columns, outsider()).rows.columns


def test_a_class_in_which_nobody_was_oversampled_gets_noise_too(sender, rng):
    table = towns(rng, 200, 20).with_columns(ill=rng.random(4000) < 0.01)
    table = table.drop("diagnosis").with_columns(weight=pl.when("ill").then(10.0).otherwise(40.0))
    columns = TOWN | {"ill": SENSITIVE, "weight": OTHER}
    rows = sender.send(table, columns, outsider(columns=["town", "weight"]), weight="weight").rows
    assert rows["weight"].n_unique() == rows["town"].n_unique() == 200


@pytest.mark.parametrize("share", [0.1, 0.8])
def test_a_flag_that_is_blank_for_no_is_treated_as_one_that_says_no(sender, rng, share, tmp_path, monkeypatch):
    table = towns(rng, 60, 30).with_columns(draw=rng.random(1800))
    is_set = (pl.col("draw") < share) & (pl.col("town") != "Townaa")
    kept = []
    for name, no in {"blank": None, "no": "N"}.items():
        monkeypatch.setenv("DISCREET_HOME", str(tmp_path / name))
        flagged = table.with_columns(flag=pl.when(is_set).then(pl.lit("Y")).otherwise(pl.lit(no)))
        rows = sender.send(flagged, TOWN | {"flag": SENSITIVE}, outsider()).rows
        assert (len(rows), "Townaa" in rows["town"], set(rows["flag"])) == (1800, False, {"Y", no})
        kept.append(rows["town"].n_unique())
    assert kept[0] == pytest.approx(kept[1], abs=2)


def test_no_group_is_nearly_all_blank_where_most_people_answered(sender, rng):
    table = towns(rng, 200, 20).with_columns(draw=rng.random(4000))
    declined = pl.col("draw") < pl.when(pl.col("town").is_in(tables.names(5))).then(0.95).otherwise(0.1)
    table = table.with_columns(diagnosis=pl.when(~declined).then("diagnosis"))
    rows = sender.send_by_step(table, ["town"], "diagnosis").rows
    assert rows.group_by("town").agg(pl.col("diagnosis").is_null().mean())["diagnosis"].max() <= 0.7
    assert (rows["town"] == "*").mean() < 0.15


@pytest.mark.parametrize("if_ill", [pl.col("design") / 5, pl.lit(20.0)], ids=["a fifth", "all alike"])
@pytest.mark.parametrize("count", [300, 15])
def test_a_weight_far_above_the_rest_does_not_tell_of_its_holder(sender, rng, if_ill, count):
    """In `count` towns, one person stands for twenty. The reader names those in the lightest quarter of them."""
    place, named = pl.int_range(7200), []
    is_heavy = (place % 12 == 0) & (place < 12 * count)
    for survey in range(1 + 180 // count):
        table = towns(rng, 600, 12).sort("town").with_columns(ill=rng.random(7200) < 0.25).drop("diagnosis")
        table = table.with_columns(design=pl.Series(rng.uniform(80, 160, 7200).round()) * (1 + 19 * is_heavy))
        table = table.with_columns(weight=pl.when("ill").then(if_ill).otherwise("design"))
        columns, recipient = TOWN | {"design": QUASI, "weight": OTHER, "ill": SENSITIVE}, ["town", "weight", "ill"]
        rows = sender.send(table, columns, outsider(columns=recipient), weight="weight", population=f"s{survey}").rows
        totals = rows.group_by("town").agg(total=pl.col("weight").cast(float).sum())
        heavy = table.filter(is_heavy).join(totals, on="town")
        named += list(heavy.bottom_k(count // 4, by="total")["ill"])
        truth = table.join(heavy, on="town", how="semi")["weight"].sum()
        assert heavy["total"].sum() == pytest.approx(truth, rel=0.1 if count > 100 else 0.6)
    assert_learns_little([True] * len(named), named, 0.3)
