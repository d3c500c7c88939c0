"""Bounds, bands and caps: how they are found, and what clamping and capping do to a figure's interval."""

from fractions import Fraction

import numpy as np
import polars as pl
import pytest

from discreet import private_statistics, simulate_dp
from discreet.dataset.unit import PrivacyUnit
from discreet.dp import statistics
from discreet.dp.domain import ExactTotals
from discreet.dp.mechanism import Mechanism
from discreet.dp.noise import simulated_noise
from discreet.dp.options import StatisticsOptions, read_tables
from discreet.dp.ranges import OCTAVES, NoisyHistogram, fit_tails
from discreet.dp.workload import Workload
from discreet.tables.read import open_table


def release(rows, **options):
    options = {
        "population": "motor",
        "epsilon": 1,
        "budget": 100,
        "one_row_per_person": "person" not in options,
    } | options
    return private_statistics(rows, **options)


def figure(rows, **options):
    return release(rows, **options).table.row(0, named=True)


@pytest.fixture(scope="module")
def costs():
    generator, size = np.random.default_rng(0), 40_000
    cost = np.where(generator.random(size) < 0.12, generator.gamma(0.8, 1_000, size), 0)
    return pl.DataFrame({"sex": generator.choice(["f", "m"], size), "cost": cost})


def test_a_loose_bound_is_drawn_in_and_the_interval_still_covers(costs):
    options = {"mean": "cost", "bounds": {"cost": (0, 100_000)}, "by": {"sex": ["f", "m"]}}
    (result,) = simulate_dp(costs, epsilon=1, runs=100, seed=0, one_row_per_person=True, **options).results
    assert result.rmse < result.lecture_rmse / 4
    assert result.coverage >= 0.93


def test_a_mean_far_below_its_clamp_is_not_starved_by_other_tables(costs):
    tables = [{"mean": "cost"}, *({"count": True, "where": f"sex = {sex}"} for sex in "fm")]
    assert release(costs, tables=tables).measured[0].share > 0.8


@pytest.mark.parametrize("scale", [1e-3, 1, 1e6, -1])
def test_undeclared_bounds_are_found_at_any_scale_and_sign(costs, scale):
    rows = costs.with_columns(pl.col("cost") * scale)
    found = figure(rows, mean="cost")
    assert found["usable"]
    assert found["low"] <= rows["cost"].mean() <= found["high"]


def test_no_one_value_shows_in_the_bounds_that_are_found(monkeypatch):
    """With the same noise, neighbours get the same bounds, however extreme the one value."""
    base = np.random.default_rng(0).lognormal(10.3, 0.3, 2_000).clip(max=90_000)
    monkeypatch.setattr(statistics, "add_noise", lambda exact, noise: exact)
    said = {release(pl.DataFrame({"pay": np.append(base, top)}), mean="pay").rules[1] for top in (99_999, 100_001, 1e9)}
    assert len(said) == 1


def test_noise_alone_shows_no_bounds():
    generator = np.random.default_rng(0)
    empty = (NoisyHistogram(OCTAVES, generator.laplace(0, 10, len(OCTAVES)), 10) for _ in range(300))
    assert sum(bool(fit_tails(each)) for each in empty) <= 3


@pytest.mark.parametrize(("odd", "steps"), [(0, 6), (200, 8)])
def test_every_search_and_the_figures_together_cost_epsilon(monkeypatch, odd, steps):
    """A few `odd` people leave the bounds and the weights' cap in doubt, so both are sought twice."""
    calls = []
    monkeypatch.setattr(statistics, "add_noise", lambda exact, noise: calls.append((exact, noise)) or exact)
    rows = pl.DataFrame({"who": range(9_000), "kind": "a", "age": [30, 50, 70] * 3_000, "cost": 700.0, "w": 8.0})
    rows = rows.with_columns(pl.col("cost", "w") * pl.when(pl.col("who") >= 9_000 - odd).then(64).otherwise(1))
    for each in (rows, rows.head(-1)):
        release(each, person="who", weight="w", by="kind", histogram="age", mean="cost")
    pairs = list(zip(calls[: len(calls) // 2], calls[len(calls) // 2 :], strict=True))
    assert all(noise == same for (_, noise), (_, same) in pairs)
    loss = sum(int(np.abs(new - old).sum()) / Fraction(noise.scale) for (new, noise), (old, _) in pairs)
    assert (len(pairs), 0.99 < loss <= 1) == (steps, True)


@pytest.mark.parametrize(("low", "high"), [(18, 90), (1930, 2005), (-50, 150)])
def test_bands_that_are_found_are_round_and_share_the_people(low, high):
    table = release(pl.DataFrame({"x": np.random.default_rng(0).integers(low, high, 20_000)}), histogram="x").table
    assert len(table) >= 4
    assert table["estimate"].is_between(1_500, 8_000).all()


@pytest.mark.parametrize("asked", ["sum", "mean", "median"])
@pytest.mark.parametrize("bounds", [(18, 40), (70, 100), (-100, 30)])
def test_bounds_that_cut_off_much_make_the_figure_unusable(people, asked, bounds):
    result = release(people, **{asked: "age"}, bounds={"age": bounds})
    assert not result.table["usable"].any()
    if asked != "median":
        assert result.clamped == {"age": pytest.approx((~people["age"].is_between(*bounds)).sum(), abs=20)}


def test_a_few_large_values_in_one_group_are_seen_in_that_group(costs):
    directors = pl.DataFrame({"sex": "x", "cost": [500.0] * 2_970 + [90_000.0] * 25})
    options = {"mean": "cost", "bounds": {"cost": (0, 100_000)}, "by": {"sex": ["f", "x"]}}
    first, second = release(pl.concat([costs, directors]), **options).table.rows(named=True)
    assert first["usable"]
    assert not second["usable"] or second["low"] <= directors["cost"].mean() <= second["high"]


def test_under_a_very_heavy_tail_a_figure_covers_the_truth_or_is_not_usable():
    options = StatisticsOptions(declared=read_tables({"mean": "cost"}), epsilon=1)
    workload = Workload.of(PrivacyUnit(one_row_per_person=True), options)
    generator, mechanism, misleading = np.random.default_rng(0), Mechanism.of(workload, 1, None), 0
    for shape in (1.2, 1.5) * 10:
        costs = 1_000 * generator.pareto(shape, 10_000)
        totals = ExactTotals(open_table(pl.DataFrame({"cost": costs})))
        for _ in range(3):
            (found,) = mechanism.draw(totals, simulated_noise(generator)).answers.figures.values()
            misleading += bool(found.usable and not found.low <= costs.mean() <= found.high)
    assert misleading <= 3


def test_intervals_allow_for_a_tail_that_has_no_variance():
    generator, options = np.random.default_rng(0), {"epsilon": 1, "runs": 3, "mean": "cost", "one_row_per_person": True}
    tables = (pl.DataFrame({"cost": 1_000 * generator.pareto(1.2, 5_000)}) for _ in range(40))
    assert (
        np.mean([simulate_dp(rows, seed=seed, **options).results[0].coverage for seed, rows in enumerate(tables)])
        > 0.93
    )


@pytest.mark.parametrize("usual", [0.0, 50.0])
def test_amounts_that_the_search_for_bounds_misses_leave_the_interval_open(usual):
    """They are spread too thinly to show in its histogram, and lie far beyond any tail that it fits."""
    generator = np.random.default_rng(0)
    cost = np.append(np.full(3_000, usual), 2 ** generator.uniform(10, 30, 1_000))
    rows = pl.DataFrame({"cost": cost, "part": generator.integers(2, size=len(cost))})
    asked = [{"name": "all", "sum": "cost", "mean": "cost", "by": "part"}]
    table = release(rows, epsilon=0.2, tables=asked, values={"part": [0, 1]}).table
    assert table["high"].is_null().all()
    assert table["low"].is_not_null().all()
    assert figure(rows, epsilon=0.2, quantile={"cost": [0.9]})["high"] is None


def test_a_cap_is_found_and_one_that_cuts_off_much_makes_the_count_unusable():
    rows = pl.DataFrame({"who": [*range(9_000), *range(1_000), *range(200)]})
    found, capped = figure(rows, person="who", count=True), release(rows, person="who", max_rows=1, count=True)
    assert found["usable"]
    assert found["low"] <= len(rows) <= found["high"]
    assert (capped.table["usable"][0], capped.capped) == (False, pytest.approx(1_200 / 10_200, abs=0.02))
    assert capped.table["high"][0] >= len(rows)


@pytest.mark.parametrize(
    ("asked", "place"),
    [({"count": True}, -6), ({"count": True, "max_rows": 1}, -6), ({"count": True, "max_rows": 4}, 3)],
)
def test_one_wild_draw_neither_sets_the_cap_nor_spoils_the_figure(monkeypatch, asked, place):
    wild_once(monkeypatch, place)
    result = release(pl.DataFrame({"who": range(3_000)}), person="who", **asked)
    assert result.table.select("estimate", "usable").row(0) == (3_000, True)
    assert "First, 30% of epsilon" in result.method


@pytest.mark.parametrize("place", [5, -5])
def test_one_wild_draw_sets_no_bound(monkeypatch, costs, place):
    wild_once(monkeypatch, place)
    assert figure(costs, mean="cost")["usable"]


def wild_once(monkeypatch, place):
    """No noise, but for twelve scales in one bin of the first histogram."""
    sizes = iter([12])

    def add(exact, noise):
        noisy = exact.copy()
        if size := next(sizes, 0):
            noisy[place] += round(size * noise.scale)
        return noisy

    monkeypatch.setattr(statistics, "add_noise", add)


def test_fleets_that_barely_show_through_the_noise_are_mostly_counted():
    rows = pl.DataFrame({"who": np.repeat(np.arange(5_085), [1] * 5_000 + [100] * 85)})
    (result,) = simulate_dp(rows, epsilon=1, runs=100, seed=0, person="who", count=True).results
    assert result.coverage >= 0.8


@pytest.mark.parametrize("bounds", [{}, {"w": (0, 100)}])
def test_a_weight_is_used(bounds):
    rows = pl.DataFrame({"income": [80_000, 20_000] * 5_000, "w": [10, 90] * 5_000})
    asked = {"count": True, "sum": "income", "mean": "income", "median": "income", "proportion": "income > 50000"}
    table = release(rows, weight="w", bounds={"income": (0, 150_000)} | bounds, **asked).table
    assert table["estimate"].to_list() == pytest.approx([500_000, 1.3e10, 26_000, 20_000, 0.1], rel=0.06)


def test_a_bound_that_cuts_off_the_weights_makes_the_figures_unusable():
    rows = pl.DataFrame({"w": [10, 90] * 5_000})
    assert not figure(rows, weight="w", bounds={"w": (0, 50)}, count=True)["usable"]


def test_an_interval_is_never_a_point_and_is_judged_against_its_figure():
    rows = pl.DataFrame({"group": np.random.default_rng(0).integers(200, size=40_000), "x": 2.0})
    table = release(rows, mean="x", bounds={"x": (0, 400)}, by={"group": range(200)}).table
    assert (table["estimate"] == 0).any()
    assert (table["high"] - table["low"] > 1).all()
    assert not table["usable"].any()


def test_digits_that_are_all_noise_are_dropped(people, declared):
    table = release(people, sum="days", mean="age", count=True, **declared).table
    count, total, mean = table["estimate"]
    assert (count % 1, total % 100, round(mean, 3)) == (0, 0, mean)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statistic", "before"), [({"mean": "Indtppd"}, 11.7), ({"ratio": "Indtppd/Exppdays", "per": 365}, 22.4)]
)
def test_costs_by_the_lectures_age_bands_have_a_quarter_of_the_error_at_the_declared_bound(
    public_data, lecture, statistic, before
):
    options = {"band": {"Age": lecture["band"]["Age"]}, "bounds": {"Indtppd": (0, 100_000), "Exppdays": (0, 366)}}
    data = public_data("pg15.parquet")
    (result,) = simulate_dp(data, epsilon=1, runs=200, seed=0, one_row_per_person=True, **options, **statistic).results
    assert result.rmse <= before / 4
    assert result.coverage >= 0.93


@pytest.mark.parametrize("values", [[None, None], [0.0, 0.0], [-np.inf, 1e300], [5.0, None]])
@pytest.mark.parametrize("where", [None, "who > 9"])
def test_no_data_makes_a_release_fail_once_it_is_charged(values, where):
    rows = pl.DataFrame({"who": [1, 2], "x": pl.Series(values, dtype=float), "y": [1.0, 2.0], "w": [0.0, 3.0]})
    tables = [
        {"name": "all", "sum": "x", "mean": "x", "median": "x", "ratio": "x/y", "count_people": True},
        {"name": "banded", "histogram": "x", "mean": "x"},
        {"name": "grouped", "by": "y", "mean": "x"},
    ]
    result = release(rows, person="who", weight="w", tables=[each | {"where": where or []} for each in tables])
    assert not result.table["usable"].any()
    assert result.to_json()
    assert "Method" in result._repr_html_()
