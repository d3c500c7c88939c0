"""A handful of copies fails, also in a small table and in disguise, and coincidences do not."""

import datetime

import numpy as np
import polars as pl
import pytest
from scipy import stats

import discreet
from discreet import evaluate_synthetic
from discreet.evaluation.copies.derived import find_derived
from discreet.evaluation.copies.excess import excess
from discreet.evaluation.copies.rescaling import undo_rescaling
from discreet.evaluation.copies.rows import improbable_matches
from discreet.evaluation.copies.values import extreme_values, repeated_values
from discreet.evaluation.privacy.outcomes import AttackContext

STRICT = 1e-4
"""About the part of the false-alarm rate that one check has."""


@pytest.fixture(scope="module")
def small(tables):
    return tables.train[:800], tables.fresh[:800], tables.holdout[:200]


@pytest.fixture(scope="module")
def found(attack_context):
    """The columns, or the measures, on which an attack finds more than chance."""

    def call(attack, *tables, **options):
        built = attack_context(*tables, **options)
        gaps = attack(AttackContext(undo_rescaling(built.comparison)[0], built.options))
        return {gap.subject for gap in gaps if gap.gap(STRICT / len(gaps)).low > 0}

    return call


def moved(rows, days, scale):
    return rows.with_columns(
        pl.col("joined") + datetime.timedelta(days),
        pl.col("bill") * scale,
        (pl.col("income") * scale).round().cast(int),
    )


def test_one_copied_claimant_fails_where_the_holdout_could_tell_nothing(small):
    train, fresh, holdout = small
    result = evaluate_synthetic(train, pl.concat([fresh, train.filter(pl.col("bill") > 0)[0]]), holdout=holdout)
    assert [check.name for check in result.checks if check.status == "fail"] == ["Improbable matches"]
    assert result.finding("Improbable matches").scores[0].value == 1


@pytest.mark.parametrize(
    "leak",
    [
        lambda train: train[:10],
        lambda train: moved(train[:40], 30, 1.05),
        lambda train: moved(train[:40], -400, 1.3),
        lambda train: train[:10].with_columns(pl.col("age").reverse()),
        lambda train: train.sort("bill")[-20:].with_columns(pl.col("bill") * (1 + pl.col("age").sin() / 50)),
    ],
)
def test_a_few_rows_are_found_as_they_are_or_altered(small, found, leak):
    train, fresh, holdout = small
    assert found(improbable_matches, train, pl.concat([fresh, leak(train)]), holdout)


def measurements(rows, seed):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(100 * np.exp((rng.normal(size=(rows, 1)) + 2 * rng.normal(size=(rows, 12))) / 5).round(4))


def answers(rows, seed):
    choices = np.random.default_rng(seed).choice(["Not at all", "A little", "A lot", "No idea"], (30, rows))
    return pl.DataFrame(dict(zip(map(str, range(30)), choices, strict=True)))


@pytest.mark.parametrize(
    ("draw", "disguise"),
    [
        (measurements, lambda rows: rows * pl.DataFrame(np.random.default_rng(0).normal(1, 0.02, rows.shape))),
        (measurements, lambda rows: rows.select((pl.all() / 8).round() * 8)),
        (answers, lambda rows: rows.select(pl.all().str.to_uppercase().str.replace_all(" ", "_"))),
        (answers, lambda rows: rows.with_columns(pl.nth(range(0, 30, 3)).str.head(1))),
    ],
    ids=["jittered", "rounded", "respelt", "a third recoded"],
)
def test_a_few_rows_are_found_in_a_careless_disguise(found, draw, disguise):
    train, fresh, holdout = draw(1500, 1), draw(1500, 2), draw(300, 3)
    assert not found(improbable_matches, train, fresh, holdout)
    assert found(improbable_matches, train, pl.concat([fresh, disguise(train[:5])]), holdout)


def test_fractions_in_place_of_whole_numbers_raise_no_alarm(found):
    rng = np.random.default_rng(0)
    train, fresh, holdout = (rng.integers(0, 8, (rows, 16)) for rows in (1500, 1500, 300))
    assert not found(improbable_matches, *map(pl.DataFrame, (train, fresh + rng.normal(0, 0.1, fresh.shape), holdout)))


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_are_equal_by_chance_are_no_copies(found, seed):
    def draw(rows):
        labels = {"sex": rng.choice(list("FM"), rows), "town": rng.choice(list("ABCD"), rows)}
        return pl.DataFrame(labels | {"premium": rng.normal(500, 110, rows).round(2)})

    rng = np.random.default_rng(seed)
    assert not found(improbable_matches, draw(3000), draw(3000), draw(5))


DERIVED = {
    "multiples": lambda net, other, kind: [3.3 * net, net / 12, 0.21 * net, 1.21 * net],
    "a rate for each class, and a fee": lambda net, other, kind: [net * np.array([1.09, 1.21, 1.5])[kind] + 25],
    "a curve": lambda net, other, kind: [1e4 * np.sqrt(net + 100)],
    "tiers": lambda net, other, kind: [np.interp(net, [0, 300, 900, 1e5], [0, 330, 800, 5e4])],
}


def premiums(rng, rows, derive):
    (net, other), kind = rng.lognormal(6, 0.8, (2, rows)).round(2), rng.integers(3, size=rows)
    amounts = pl.DataFrame([each.round(2) for each in (net, *derive(net, other, kind))])
    return amounts.with_columns(a=kind == 0, b=kind == 1, c=kind == 2)


@pytest.mark.parametrize("derive", DERIVED.values(), ids=list(DERIVED))
def test_amounts_that_follow_from_one_are_one_coincidence(found, derive):
    rng = np.random.default_rng(0)
    for rows in (1000, 2000):
        assert not found(improbable_matches, *(premiums(rng, each, derive) for each in (rows, rows, 5)))


def test_derived_amounts_hide_no_copy_that_is_improbable_without_them(found):
    def derive(net, other, kind):
        return [3.3 * net, other, net + other]

    train, fresh, holdout = (premiums(np.random.default_rng(rows), rows, derive) for rows in (1000, 999, 5))
    assert not found(improbable_matches, train, fresh, holdout)
    assert found(improbable_matches, train, pl.concat([fresh, train[:3]]), holdout)


@pytest.mark.parametrize(
    ("derive", "shares"),
    [
        (lambda net, other, kind: [other, net + other], [1]),
        (lambda net, other, kind: [net + other * (kind > 0)], [1 / 3]),
        (lambda net, other, kind: [net * (1 + np.log(other) / 30)], []),
    ],
    ids=["a sum", "in a third of the rows", "closely correlated"],
)
def test_a_number_is_derived_only_in_the_rows_where_a_rule_gives_it(attack_context, derive, shares):
    built = attack_context(*(premiums(np.random.default_rng(rows), rows, derive) for rows in (1000, 999, 5)))
    derived = find_derived(list(built.comparison.columns.values()))
    assert [each.rows.mean() for each in derived] == pytest.approx(shares, abs=0.03)


def with_cars(rows, seed):
    """Eight columns that follow from the model of car, but for a few variants."""
    rng = np.random.default_rng(seed)
    details = np.random.default_rng(0).integers(100, 900, (400, 8))[rng.zipf(1.3, len(rows)) % 400]
    details += rng.integers(1, 9, details.shape) * (rng.random(details.shape) < 0.15)
    return rows.hstack(pl.DataFrame(details))


def test_people_who_share_a_car_model_are_no_copies_and_hide_none(small, found):
    train, fresh, holdout = (with_cars(rows, seed) for seed, rows in enumerate(small))
    assert not found(improbable_matches, train, fresh, holdout)
    assert found(improbable_matches, train, pl.concat([fresh, train[:5]]), holdout)


def test_duplicates_in_the_real_table_excuse_a_match_only_if_the_holdout_is_matched_too(small, found):
    train, fresh, holdout = small
    train = pl.concat([train, train[:10]])
    assert found(improbable_matches, train, pl.concat([fresh, train[-20:-10]]), holdout)
    assert not found(improbable_matches, train, pl.concat([fresh, train[-20:-10], holdout[:3]]), holdout)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1.05, 0), (1, 17.5), (0.9, -3)])
def test_real_amounts_are_found_under_any_shift_and_scale(small, found, scale, shift):
    train, fresh, holdout = (rows.with_columns(pl.col("bill").replace(0, None)) for rows in small)
    disguised = (train["bill"].shuffle(0) * scale + shift).round(4 if scale != 1 or shift else 15)
    assert found(repeated_values, train, fresh.with_columns(bill=disguised), holdout) == {"bill"}


def test_a_release_that_is_clipped_to_the_real_range_gives_the_maximum_away(small, found):
    train, fresh, holdout = small
    train = train.with_columns(pl.col("bill") * (1 + (pl.col("bill") == pl.col("bill").max())))
    clipped = fresh.with_columns(pl.col("bill").replace(fresh["bill"].max(), train["bill"].max()))
    assert "the highest value of bill" in found(extreme_values, train, clipped, holdout)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, rows: rng.gamma(0.1, size=rows),
        lambda rng, rows: rng.pareto(1, rows).round(1),
        lambda rng, rows: rng.choice(np.random.default_rng(0).lognormal(9, 1, 3000), rows),
        lambda rng, rows: np.where(
            rng.random(rows) < 0.5, rng.lognormal(9, 1, rows).round(-3), rng.lognormal(9, 1, rows)
        ),
        lambda rng, rows: np.minimum(rng.lognormal(9, 1, rows), 76_224.51),
    ],
)
def test_round_amounts_price_lists_and_limits_raise_no_alarm(attack_context, draw):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        built = attack_context(
            *(pl.DataFrame({"x": draw(rng, rows), "y": draw(rng, rows)}) for rows in (800, 800, 200))
        )
        assert undo_rescaling(built.comparison)[1] == []
        for attack in (improbable_matches, repeated_values, extreme_values):
            assert all(gap.gap(STRICT).low <= 0 for gap in attack(built))


def test_the_bounds_on_an_excess_are_those_of_the_exact_tests():
    assert excess("", 4, 0.3).gap(stats.poisson.sf(3, 0.3)).low == pytest.approx(0, abs=1e-9)
    assert excess("", 30, 0.3, (2, 3.0)).gap(stats.binom.sf(29, 32, 0.75)).low == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (
            "mail",
            lambda real: (
                pl.when(pl.int_range(800) == 0).then(pl.lit(real.upper())).otherwise(pl.format("no{}@x.org", "income"))
            ),
        ),
        ("mail", lambda real: pl.when(pl.int_range(800) == 0).then(pl.lit(real))),
        ("region", lambda real: pl.when(pl.int_range(800) == 0).then(pl.lit(real)).otherwise("region")),
        ("note", pl.lit),
        ("note", lambda real: pl.lit(real.replace("u", "u-").replace("@", " @ "))),
    ],
)
def test_one_real_identifier_fails_in_any_column(small, attack_tables, column, values):
    train, fresh, holdout = small
    real = pl.concat([train, holdout]).with_columns(mail=pl.format("u{}@x.org", pl.int_range(1000) * 7))
    [gap] = attack_tables(
        real[:800], fresh.with_columns(values("u21@x.org").alias(column)), real[800:]
    ).copied_identifiers
    assert (gap.columns, gap.gap(STRICT).low) == ([column], 1)


def test_invented_numbers_that_hit_the_holdout_as_often_are_no_copies(small, attack_tables):
    train, fresh, holdout = small
    real = pl.concat([train, holdout]).with_columns(policy_id=pl.int_range(1000).shuffle(0) + 5000)
    invented = fresh.with_columns(policy_id=np.random.default_rng(0).integers(5000, 6000, 800))
    [gap] = attack_tables(real[:800], invented, real[800:]).copied_identifiers
    assert gap.value == gap.reference > 300
    [gap] = attack_tables(real[:800], fresh.with_columns(real["policy_id"][:800]), real[800:]).copied_identifiers
    assert (gap.value, gap.reference) == (800, 0)


@pytest.mark.slow
def test_five_claimants_among_80_000_fail(public_data):
    train, holdout = (discreet.read(public_data(f"pg15_{part}.parquet")) for part in ("train", "holdout"))
    made = discreet.synthesise(train, seed=1).table
    claimants = train.filter(pl.col("Numtppd") > 0).sample(5, seed=0).select(made.columns)
    result = evaluate_synthetic(train, pl.concat([made[5:], claimants], how="vertical_relaxed"), holdout=holdout)
    assert [check.name for check in result.checks if check.status != "pass"] == ["Improbable matches"]
