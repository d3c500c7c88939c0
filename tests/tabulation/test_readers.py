"""Readers who know more than the tables. Each is a linear or integer programme, and shares no logic with the audit."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

import discreet
from discreet.tabulation.audit import small_sums

BY = ["a", "b"]


def seeds(quick, slow):
    return [quick, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(slow) if seed != quick)]


def random_people(seed, rows, **sizes):
    draws = np.random.default_rng(seed)
    labels = {
        name: draws.choice([f"{name}{each}" for each in range(size)], rows, p=draws.dirichlet([4] * size))
        for name, size in sizes.items()
    }
    return pl.DataFrame({"id": range(rows), **labels, "cost": draws.lognormal(5, 2, rows).round(2)})


def tabulate(rows, by=BY, **options):
    return discreet.tabulate(rows, by, person="id", **options).table


def fewest_people_in_a_known_sum(table, rows, by):
    """Of all sets of inner cells whose sum is a combination of shown cells."""
    cells = rows.group_by(by).len()
    lines = table.filter(pl.col("value") != "*").select(by).to_numpy()[None]
    holds = ((lines == cells.select(by).to_numpy()[:, None]) | (lines == "Total")).all(axis=2)
    count, people = len(cells), np.r_[cells["len"], np.zeros(holds.shape[1])]
    is_set = np.arange(len(people)) < count
    ties = [LinearConstraint(np.c_[-np.eye(count), holds], 0, 0), LinearConstraint(people, 1)]
    bounds = Bounds(np.where(is_set, 0, -np.inf), np.where(is_set, 1, np.inf))
    return round(milp(people, constraints=ties, integrality=is_set, bounds=bounds).fun)


def test_the_largest_contributor_to_a_covering_cell_cannot_bound_a_dominant_amount(people, reader):
    rows = people({"N": 400, "S": 300, "X": [50_000, *[10] * 12], "Z": [4000, *[100] * 12]}, ["a"])
    high = reader([tabulate(rows, "a", sum="cost")], {"a": "X"}, own=[{"a": "Z", "value": 4000}])[1]
    assert high >= 55_000


def test_the_largest_contributor_cannot_bound_the_second_through_another_cell_of_theirs(people, reader):
    rows = people({"N": 400, "S": 300, "X": [10_000, 5000, *[1] * 10], "Z": [1500, *[14] * 12]}, ["a"])
    rows = rows.with_columns(id=pl.when(pl.col("cost").is_in([10_000.0, 1500.0])).then(-1).otherwise("id"))
    high = reader([tabulate(rows, "a", sum="cost")], {"a": "X"}, own=[{"a": "Z", "value": 1500}])[1]
    assert high - 10_000 >= 5500


@pytest.mark.parametrize("seed", seeds(1, 4))
def test_no_contributor_bounds_another_to_within_p_percent(seed, reader):
    rows = random_people(seed, 130, a=5, b=4)
    table = tabulate(rows, sum="cost", k=3)
    leaders = rows.group_by(BY).agg(value=pl.col("cost").max()).join(table.filter(value="*").select(BY), on=BY)
    assert len(leaders) > 3
    for cell in leaders.to_dicts():
        for other in (each for each in leaders.to_dicts() if each != cell):
            assert reader([table], cell, own=[other])[1] >= 1.0999 * cell["value"]


@pytest.mark.parametrize("seed", seeds(0, 8))
def test_the_sizes_of_groups_fix_no_small_sensitive_count(seed, reader):
    rows, by = random_people(seed, 110, a=4, b=3, ill=2), [*BY, "ill"]
    table = tabulate(rows, by, count=True, sensitive="ill", k=4)
    sizes = rows.group_by(BY).agg(value=pl.len()).to_dicts()
    small = rows.group_by(by).len().filter(pl.col("len") < 4).drop("len").to_dicts()
    assert small
    for cell in small:
        low, high = reader([table], cell, sizes)
        assert high - low > 0.999


@pytest.mark.parametrize("where", ["ill = yes", "ill = no"])
def test_the_pattern_does_not_tell_whether_a_lone_person_meets_a_sensitive_condition(people, where):
    def hidden(lone):
        cells = {(a, b, ill): n for a in "NSE" for b in "xyz" for ill, n in (("yes", 14), ("no", 40))}
        cells = {cell: n for cell, n in cells.items() if cell[:2] != ("N", "x")} | {("N", "x", lone): 1}
        table = tabulate(people(cells, [*BY, "ill"]), count=True, where=where, sensitive="ill")
        return table.filter(value="*").rows()

    assert hidden("yes") == hidden("no")


def test_the_choice_of_a_covering_cell_does_not_bound_its_amount(people):
    for small in "NS":
        rows = people({"N": 20, "S": 21, "X": 1}, ["a"])
        rows = rows.with_columns(cost=pl.col("cost") * pl.when(a=small).then(0.5).otherwise(1))
        assert tabulate(rows, "a", sum="cost", public_labels="a").filter(value="*")["a"].to_list() == ["N", "X"]


def test_whether_a_second_cell_covers_does_not_tell_how_large_the_first_is(people):
    """With no margin, S would be hidden just when N is under a tenth of X."""

    def hidden(share, other):
        cells = {"N": [share * 5000] * 20, "S": [3000] * 21, "E": [9000 + other] * 30, "X": [100_000, *[1] * 12]}
        return "".join(tabulate(people(cells, ["a"]), "a", sum="cost").filter(value="*")["a"])

    found = [hidden(0.16, other) for other in range(8)]
    assert set(found) == {"NX", "NSX"}
    assert [hidden(0.16, found.index(each)) for each in ("NX", "NSX")] == ["NX", "NSX"]
    assert (hidden(0.099, 0), hidden(0.24, 0)) == ("NSX", "NX")


def test_a_margin_does_not_hide_a_total_that_the_rules_would_show(people):
    for other in range(4):
        cells = {"N": [18_000, *range(490, 510)], "S": [*range(290 + other, 311 + other)], "X": [100_000, *[1] * 12]}
        assert tabulate(people(cells, ["a"]), "a", sum="cost")["value"][-1] != "*"


def test_a_count_does_not_show_the_few_who_fail_a_sensitive_condition(people, reader):
    cells = {(a, "no"): 50 for a in "NSE"} | {("N", "yes"): 2, ("S", "yes"): 20, ("E", "yes"): 20}
    table = tabulate(people(cells, ["a", "ill"]), "a", count=True, where="ill = no", sensitive="ill")
    low, high = reader([table], {"a": "N"})
    assert high - low >= 1


@pytest.mark.parametrize("seed", seeds(3, 8))
@pytest.mark.parametrize("figure", [{"count": True}, {"sum": "cost"}])
def test_no_sum_of_fewer_than_k_people_can_be_worked_out(seed, figure):
    rows, by = random_people(seed, 420, a=4, b=3, c=3).with_columns(cost=pl.col("id") % 9 + 20), [*BY, "c"]
    assert fewest_people_in_a_known_sum(tabulate(rows, by, k=8, **figure), rows, by) >= 8


def test_a_search_that_is_cut_short_hides_more(monkeypatch):
    rows, by = random_people(3, 900, a=5, b=4, c=3).with_columns(pl.col("id") % 40), [*BY, "c"]
    hidden = discreet.tabulate(rows, by, person="id", count=True).hidden
    monkeypatch.setattr(small_sums, "_MOST_BRANCHES", 0)
    assert discreet.tabulate(rows, by, person="id", count=True).hidden > hidden


@pytest.mark.parametrize(
    ("rest", "figure"), [(1, {"count": True}), (3, {"sum": "cost"}), ([9000, *[5] * 14], {"sum": "cost"})]
)
def test_three_tables_do_not_set_a_few_people_apart(people, reader, tmp_path, rest, figure):
    cells = {(a, b): 150 for a in "NSE" for b in "xyz"} | {("N", "z"): rest}
    rows, tables = people(cells, BY), []
    for b in ("x", "y", "Total"):
        options = {"where": f"b = {b}"} if b != "Total" else {}
        table = tabulate(rows, "a", recipient="regulator", output=tmp_path / f"{b}.csv", **options, **figure)
        tables.append(table.with_columns(b=pl.lit(b)))
    low, high = reader([*tables, pl.DataFrame({"a": "N", "b": "z", "value": "*"})], {"a": "N", "b": "z"})
    assert high - low >= (1 if "count" in figure else 0.1 * rows.filter(a="N", b="z")["cost"].max())
    assert tables[-1].filter(a="Total")["value"][0] != "*"


def test_a_count_beside_a_mean_does_not_show_the_few_who_lack_an_amount(people, figures):
    rows = people(dict.fromkeys("NSE", 60), ["a"])
    rows = rows.with_columns(cost=pl.when(~pl.col("id").is_in([0, *range(100, 140)])).then("cost"))
    found = figures(tabulate(rows, "a", count=True, sum="cost", mean="cost"))
    assert "*" in (found["N", "count"], found["N", "mean of cost"])


@pytest.mark.parametrize(("options", "rare"), [({}, "Zzyzx"), ({"prefix": {"a": 2}}, "Zz")])
def test_a_label_that_few_people_hold_is_written_only_if_it_is_public(people, options, rare):
    rows = people({"North": 40, "South": 50, "East": 60, "Zzyzx": 1}, ["a"])
    result = discreet.tabulate(rows, "a", count=True, person="id", **options)
    assert (rare in result.table["a"], "(other)" in result.table["a"], result.pooled) == (False, True, ["a"])
    assert rare in tabulate(rows, "a", count=True, public_labels="a", **options)["a"]
