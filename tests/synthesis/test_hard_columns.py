"""Clocks, gaps, days against moments, one-hot groups, shares, vast numbers and heavy tails."""

import datetime

import numpy as np
import polars as pl
import pytest
from scipy.stats import genpareto

from discreet import InputError, synthesise
from discreet.synthesis.columns.tails import fit_tail

C = pl.col
ROWS = 3_000


@pytest.fixture
def random():
    return np.random.default_rng(0)


def drawn(real, **options):
    return synthesise(real, seed=0, one_row_per_person=True, **{"rows": 10_000, **options}).table


def days(offsets):
    return pl.Series(offsets, dtype=pl.Int32).cast(pl.Date)


def moments(seconds, zone=None):
    return pl.Series(seconds * 10**6).cast(pl.Datetime("us", zone))


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/New_York", "Australia/Lord_Howe"])
def test_local_midnights_stay_midnights_on_working_days(random, zone):
    dates = pl.Series(np.busday_offset("2024-01-01", random.integers(260, size=ROWS)))
    real = pl.DataFrame({"at": dates.cast(pl.Datetime("us")).dt.replace_time_zone(zone)})
    made = drawn(real)
    assert made.schema == real.schema
    assert set(made["at"].dt.time()) == {datetime.time()}
    assert made["at"].dt.weekday().max() == 5


def test_moments_in_two_zones_keep_their_order_across_summer_time(random):
    start = 1_711_800_000 + random.integers(200_000, size=ROWS)
    end = start + random.integers(600, size=ROWS)
    real = pl.DataFrame({"start": moments(start, "Europe/Paris"), "end": moments(end, "America/New_York")})
    made = drawn(real, rules="end >= start")
    assert made.schema == real.schema
    assert (made["end"].dt.epoch() >= made["start"].dt.epoch()).fill_null(False).all()


@pytest.mark.parametrize("count", [4, 12, 19, 40])
def test_no_date_is_drawn_between_the_real_ends_and_the_open_one(random, count):
    start = random.integers(19_000, 20_000, ROWS)
    end = np.where(np.arange(ROWS) < count, 2_932_896, start + random.integers(400, size=ROWS))
    ends = drawn(pl.DataFrame({"start": days(start), "end": days(end)}))["end"].to_physical()
    assert set(ends.filter(ends > 20_400)) == ({2_932_896} if count >= 20 else set())


@pytest.mark.parametrize(
    "codes", [[999_999] * 12, [-9_999] * 12, [99_999] * 8 + [200_000] * 8, range(90_000, 90_100, 2)]
)
def test_no_number_is_drawn_inside_a_gap(random, codes):
    made = drawn(pl.DataFrame({"x": np.append(random.uniform(0, 1_000, ROWS).round(2), codes)}))["x"]
    assert (made.is_between(0, 1_000) | made.is_between(90_000, 90_100)).all()


def test_two_clusters_stay_apart(random):
    made = drawn(pl.DataFrame({"x": np.append(random.uniform(0, 100, 300), random.lognormal(6, 1, ROWS) + 300)}))["x"]
    assert not made.is_between(100, 300).any()
    assert (made < 100).mean() == pytest.approx(1 / 11, abs=0.015)


@pytest.mark.parametrize("options", [{}, {"rules": "sent <= due"}, {"rules": "due >= sent", "order": "sent"}])
def test_a_date_covers_its_whole_day(random, options):
    day = random.integers(19_000, 19_300, ROWS)
    sent = moments(day * 86_400 + random.integers(8 * 3_600, 18 * 3_600, ROWS))
    real = pl.DataFrame({"sent": sent, "due": days(day + random.geometric(0.5, ROWS) - 1)})
    waits = drawn(real, **options).select((C("due") - C("sent").dt.date()).dt.total_days()).to_series()
    assert waits.min() == 0
    assert (waits == 0).mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(("operator", "dates"), [("<=", {1, 2}), ("<", {1}), ("=", {2}), (">", {3}), (">=", {2, 3})])
def test_so_does_a_date_in_a_rule(random, operator, dates):
    real = pl.DataFrame({"at": moments(random.integers(3 * 86_400, size=ROWS))})
    made = drawn(real, rules=f"at {operator} 1970-01-02")["at"]
    assert set(made.dt.day()) == dates
    assert made.dt.hour().mean() == pytest.approx(11.5, abs=1)


@pytest.mark.parametrize(("dtype", "dropped"), [(pl.Int8, 0), (pl.Boolean, 0), (pl.Int8, 1)])
def test_one_hot_columns_stay_one_hot(random, dtype, dropped):
    level = np.append(random.integers(29, size=ROWS - 5), [29] * 5)
    hot = pl.DataFrame(np.eye(30)[level][:, dropped:]).cast(dtype)
    made = drawn(hot.with_columns(x=level + random.normal(size=ROWS), flag=random.random(ROWS) < 0.1))
    assert set(made.select(hot.columns).sum_horizontal()) == ({0, 1} if dropped else {1})
    assert made.select(hot.columns).mean().row(0) == pytest.approx(hot.mean().row(0), abs=0.012)


@pytest.mark.parametrize(("parts", "units", "step"), [(4, 100, 1), (12, 100, 1), (3, 10, 10), (5, 10_000, 0.01)])
def test_shares_add_up_to_100_in_every_row(random, parts, units, step):
    shares = (random.multinomial(units, random.dirichlet([0.7] * parts, ROWS)) * step).round(2)
    made = drawn(pl.DataFrame(shares)).to_numpy()
    assert np.abs(made.sum(axis=1) - 100).max() < 1e-9
    assert made.min() >= 0
    assert made.mean(axis=0) == pytest.approx(shares.mean(axis=0), abs=1.5)


@pytest.mark.parametrize("size", [1.7e308, 1e-300])
def test_numbers_past_what_arithmetic_holds_are_refused(random, size):
    with pytest.raises(InputError, match=r'"x".*Rescale'):
        drawn(pl.DataFrame({"x": random.uniform(-1, 1, 500) * size}))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [1e-90, 1e18, 1e25, 1e90])
def test_numbers_short_of_that_are_kept(random, size):
    values = np.append(random.uniform(1, 2, 500) * size, np.finfo(float).max)
    made = drawn(pl.DataFrame({"x": values}))["x"] / size
    assert [made.quantile(each) for each in (0, 0.5, 1)] == pytest.approx([1, 1.5, 2], abs=0.1)


@pytest.mark.parametrize("shape", [0.1, 0.4, 0.7])
def test_the_tail_s_shape_and_scale_are_recovered(shape):
    fits = []
    for seed in range(20):
        places = genpareto.rvs(shape, scale=1e4, size=5_000, random_state=seed).round()
        start = np.sort(places)[-30]
        tail = fit_tail(places, np.arange(5_000), start, 20)
        fits.append((tail.shape, tail.scale / (1e4 + shape * start)))
    assert np.median(fits, axis=0) == pytest.approx((shape, 1), abs=0.15)


@pytest.mark.parametrize("sign", [1, -1])
def test_high_layers_keep_their_price(sign):
    kept = []
    for seed in range(9):
        losses = np.sort(genpareto.rvs(0.5, scale=1_000, size=ROWS, random_state=seed).round(2))
        made = sign * drawn(pl.DataFrame({"x": sign * losses}), rows=60_000)["x"].to_numpy()
        kept.append([(made - at).clip(0).mean() / (losses - at).clip(0).mean() for at in losses[[-100, -20, -8]]])
    assert (np.abs(np.median(kept, axis=0) - 1) < [0.1, 0.2, 0.35]).all()


def test_a_high_layer_s_price_varies_less_than_independent_draws_would_make_it(random):
    losses = np.sort(random.lognormal(7, 1.5, ROWS).round(2))
    copies = synthesise(pl.DataFrame({"x": losses}), seed=0, rows=2_500, copies=40).tables
    excess = np.array([(copy["x"].to_numpy() - losses[-8]).clip(0) for copy in copies])
    assert excess.sum(axis=1).std() < 0.8 * excess.std() * 2_500**0.5


def test_no_one_person_moves_the_tail_s_shape_much():
    places = np.sort(genpareto.rvs(0.5, scale=1e4, size=5_000, random_state=0).round())
    tables = [places, np.append(places, 1e12), *(np.delete(places, -rank) for rank in range(1, 12))]
    shapes = [fit_tail(each, np.arange(len(each)), places[-30], 20).shape for each in tables]
    assert np.abs(np.array(shapes) - shapes[0]).max() < 0.12


@pytest.mark.parametrize("capped", [8, 60])
def test_a_tail_stops_at_a_limit_of_cover(random, capped):
    amounts = random.lognormal(7, 1.5, ROWS).round(2)
    limit = np.sort(amounts)[-capped]
    assert drawn(pl.DataFrame({"x": amounts.clip(max=limit)}))["x"].max() <= limit


@pytest.mark.parametrize("unknown", [0, 9_999])
def test_a_code_for_unknown_does_not_blur_the_other_values(random, unknown):
    size = random.normal(size=2_000)
    weight = np.where(random.random(2_000) < 0.06, unknown, 1_200 + 150 * (size + random.normal(0, 0.2, 2_000)))
    real = pl.DataFrame(random.normal(size=(2_000, 24)).round(2)).with_columns(
        size=size.round(2), weight=weight.round()
    )
    for order in (["size", "weight"], ["weight", "size"]):
        made = synthesise(real, seed=0, order=order).table.filter(pl.col("weight") != unknown)
        assert made.select(pl.corr("size", "weight")).item() > 0.93


def test_ages_and_percentages_get_no_heavy_tail(random):
    real = pl.DataFrame(
        {"age": random.normal(50, 12, ROWS).round(), "share": (100 * random.beta(0.5, 3, ROWS)).round(2)}
    )
    made = drawn(real, rows=100_000)
    assert made["age"].max() <= real["age"].max()
    assert made["share"].max() <= 100
