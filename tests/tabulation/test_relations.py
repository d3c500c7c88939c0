"""Relations that were planted among columns, and columns that have none."""

import numpy as np
import polars as pl
import pytest

import discreet
from discreet.tabulation.fitting.linear import linear_relations

ROWS = 3000


def amounts(draws, share=1.0, size=7):
    return draws.lognormal(size, 1.2, ROWS).round(2) * (draws.random(ROWS) < share)


def weights(columns):
    found = [each.weights for each in linear_relations(np.array(columns, float).T)]
    return [(each / each[each != 0][0]).round(3).tolist() for each in found]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 20))])
@pytest.mark.parametrize("share", [0.22, 0.95])
def test_a_planted_relation_is_found_with_no_other_column_in_it(seed, share):
    draws = np.random.default_rng(seed)
    paid, fees, recovered, *others = (amounts(draws, each) for each in (1, 1, 0.1, 1, 0.3, 1))
    whole = (1.12 * paid + fees - recovered + 250 + amounts(draws, 1 - share)).round(2)
    assert weights([whole, paid, fees, recovered, *others]) == [[1, -1.12, -1, 1, 0, 0, 0, -250]]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_relation_is_found_that_holds_only_for_small_claims_or_only_for_large(sign):
    draws = np.random.default_rng(1)
    paid, fees = amounts(draws), amounts(draws, size=4)
    risk = sign * np.log(paid) + draws.normal(size=ROWS)
    assert weights([paid + fees + amounts(draws) * (risk > np.quantile(risk, 0.25)), paid, fees]) == [[1, -1, -1, 0]]


@pytest.mark.parametrize(("unit", "digits"), [(100, 0), (1000, 1)])
def test_a_relation_is_found_among_amounts_in_hundreds_or_thousands(unit, digits):
    draws = np.random.default_rng(0)
    paid, fees = amounts(draws) / unit, amounts(draws) / unit
    (found,) = weights(np.round([1.12 * paid + fees + amounts(draws, 0.1, 9) / unit, paid, fees], digits))
    assert found == pytest.approx([1, -1.12, -1, 0], abs=0.005)


def test_each_rate_of_tax_is_found():
    draws = np.random.default_rng(0)
    net = amounts(draws)
    rates = [1.25, 1.2, 1.19, 1.12, 1.05, 1.025]
    found = weights([(net * draws.choice(rates, ROWS, p=[0.4, 0.3, 0.1, 0.1, 0.07, 0.03])).round(2), net])
    assert sorted(found) == [[1, -rate, 0] for rate in rates]


def test_each_excess_is_found():
    draws = np.random.default_rng(0)
    paid = amounts(draws)
    found = weights([paid + draws.choice([250, 500], ROWS) + amounts(draws, 0.1), paid])
    assert sorted(found) == [[1, -1, -500], [1, -1, -250]]


def test_a_relation_that_holds_only_in_the_rows_of_a_condition_is_protected():
    draws = np.random.default_rng(0)
    place, gross = np.arange(ROWS), draws.uniform(900, 1100, ROWS).round(2)
    net = np.where(place < 120, 0.7 * gross - 200 * ((place == 0) | (place < 30) & (place % 3 > 0)), amounts(draws))
    rows = pl.DataFrame({"id": place, "town": place % 3, "is_ceded": place < 120, "gross": gross, "net": net})
    table = discreet.tabulate(rows, "town", sum=["gross", "net"], where="is_ceded = true", person="id").table
    assert "*" in table.filter(town="0")["value"]


def test_running_totals_leave_only_their_steps():
    draws = np.random.default_rng(0)
    last = draws.integers(0, 7, ROWS)
    totals = np.cumsum([amounts(draws) * (last >= step) for step in range(7)], axis=0)[::-1]
    assert weights(totals) == (np.eye(6, 8) - np.eye(6, 8, 1)).tolist()


@pytest.mark.parametrize("rows", [12, 60, ROWS])
def test_unrelated_columns_have_none(rows):
    draws = np.random.default_rng(rows)
    columns = [amounts(draws, share).round(digits) for share in (1, 0.3, 0.05, 0) for digits in (0, 2)]
    assert weights([each[:rows] for each in (*columns, columns[0] * draws.lognormal(0, 0.1, ROWS))]) == []


def test_a_lone_reserve_hides_incurred_cost_and_not_paid_cost():
    draws = np.random.default_rng(0)
    place, paid = np.arange(ROWS), draws.uniform(900, 1100, ROWS).round(2)
    rows = pl.DataFrame({"id": place, "town": place % 6, "paid": paid})
    rows = rows.with_columns(incurred=paid + 350 * ((place == 0) | (place < 300) & (place % 6 > 0)))
    table = discreet.tabulate(rows, "town", sum=["paid", "incurred"], person="id").table
    assert table.filter(value="*")["statistic"].to_list() == ["sum of incurred"] * 2


def test_parts_that_cancel_in_one_cell_do_not_give_the_whole_that_is_hidden_there():
    draws = np.random.default_rng(0)
    place, (paid, fees) = np.arange(ROWS), draws.uniform(900, 1100, (2, ROWS)).round(2)
    is_small = place < 20
    recovered = np.where(is_small, paid + fees - 500 * (place == 0), draws.uniform(0, 200, ROWS)).round(2)
    rows = pl.DataFrame({"id": place, "town": np.where(is_small, 99, place % 30), "paid": paid, "fees": fees})
    rows = rows.with_columns(
        recovered=recovered, net=paid + fees - recovered + 350 * ((place > 2000) & (place % 30 < 10))
    )
    table = discreet.tabulate(rows, "town", sum=["paid", "fees", "recovered", "net"], person="id").table
    assert table.filter(town="99")["value"].to_list().count("*") > 1


def renewals(seed, drift, exposure):
    """Four years' premiums, which drift, and then their exposures. Newcomers have 0 for the years before they came."""
    draws = np.random.default_rng(seed)
    is_held = draws.geometric(0.12, ROWS) > np.arange(4)[:, None]
    premiums = draws.lognormal(6, 0.35, ROWS) / np.cumprod(1.05 * draws.lognormal(0, drift, is_held.shape), axis=0)
    usual = draws.uniform(0.3, 1, ROWS) if exposure == "steady" else 1
    exposures = np.where(draws.random(is_held.shape) < 0.9, usual, draws.integers(1, 365, is_held.shape) / 365)
    return np.r_[premiums.round(2) * is_held, exposures.round(4) * is_held]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("drift", [0.005, 0.03])
@pytest.mark.parametrize("exposure", ["mostly 1", "steady"])
def test_drifting_premiums_are_in_no_relation_with_exposures_that_have_their_own(seed, drift, exposure):
    found = np.array(weights(renewals(seed, drift, exposure)))
    assert found[:, 4:8].any(axis=0).all()
    assert not found[:, :4].any()


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.2, 0.4])
def test_a_term_that_is_mostly_fixed_is_kept_where_the_other_rows_need_it(share):
    draws = np.random.default_rng(0)
    risk, exposure = amounts(draws), np.where(draws.random(ROWS) < share, draws.random(ROWS), 1)
    premium = (risk + 300 * exposure + amounts(draws, 0.3)).round(2)
    assert weights([premium, risk, exposure.round(4)])[0] == [1, -1, -300, 0]


@pytest.mark.slow
def test_a_rare_term_with_a_small_multiple_is_kept():
    draws = np.random.default_rng(0)
    risk, insured = amounts(draws), amounts(draws, 0.03, 12)
    assert weights([(risk + 0.002 * insured + amounts(draws, 0.3)).round(2), risk, insured]) == [[1, -1, -0.002, 0]]


@pytest.mark.slow
def test_no_relation_is_a_sum_of_others_that_hold_in_all_its_rows():
    draws = np.random.default_rng(0)
    net = amounts(draws)
    tax, commission = ((net * draws.choice(rates, ROWS)).round(2) for rates in ([0.2, 0.1], [0.15, 0.05]))
    found = linear_relations(np.c_[net + tax, net - commission, net, tax, commission])
    for place, each in enumerate(found):
        wider = [old.weights for old in found[:place] if old.holds[each.holds].all()]
        assert np.linalg.matrix_rank([*wider, each.weights], 1e-4) == len(wider) + 1
