"""Values that go with the keys. tests/recipients/ has the reader who exploits them."""

import itertools

import numpy as np
import polars as pl
import pytest

from discreet import GuaranteeError, InputError, k_anonymise
from discreet.anonymity import allocation
from discreet.anonymity.constraints import TieArrays, size_constraint
from discreet.anonymity.judging import CONSPICUOUS, EXPOSED, SAFE, judge_each
from discreet.anonymity.tie_tree import TreeGrower
from discreet.anonymity.units import Units
from discreet.tables.leaves import attribute_values, with_leaves
from discreet.tables.table import Table

KEYS = ["town", "sex"]
ROW = pl.int_range(pl.len())
IS_MAN, IN_D = pl.col("sex") == "M", pl.col("town") == "D"


def towns(men_in_d=1):
    """A quarter of the men have an illness that no woman has."""
    places = [(town, sex) for town in "ABCD" for sex in "FM" for _ in range(men_in_d if town + sex == "DM" else 100)]
    return pl.DataFrame(places, schema=KEYS, orient="row").with_columns(ill=IS_MAN & (ROW % 4 == 0))


def anonymised(table, keys=KEYS, **options):
    usual = {"k": 12, "seed": 0, "one_row_per_person": True, "search": False, "sensitive": "ill"}
    return k_anonymise(table, keys, **usual | options)


def blanked(result):
    return result.table.filter(pl.any_horizontal(pl.col(KEYS) == "*")).select(KEYS).rows()


@pytest.mark.parametrize("is_ill", [True, False])
@pytest.mark.parametrize("men", [1, 3])
def test_a_man_in_a_town_of_women_hides_among_men_whether_he_is_ill_or_not(men, is_ill):
    table = towns(men).with_columns(ill=pl.when(IS_MAN & IN_D).then(is_ill).otherwise("ill"))
    result = anonymised(table)
    assert (blanked(result), result.tied_columns) == ([("*", "M")] * 12, ["ill"])


def test_a_column_that_has_nothing_to_do_with_the_keys_costs_nothing():
    result = anonymised(towns().with_columns(ill=ROW % 4 == 0))
    assert (blanked(result), result.tied_columns) == ([("D", "*")] * 12, [])


def test_a_kept_column_does_not_point_out_a_row():
    table = towns().with_columns(bearded=pl.col("ill"), ill=ROW % 3 == 0)
    assert blanked(anonymised(table, keep="bearded")) == [("*", "M")] * 12


def test_people_whose_values_are_predictable_hide_nobody():
    """In town D, a reader would subtract the ill miners and the healthy clerks, and be left with the one farmer."""
    jobs = {"miner": 100, "clerk": 100, "farmer": 200}
    places = [(town, job) for town in "ABC" for job, size in jobs.items() for _ in range(size)]
    table = pl.DataFrame(
        [*places, *[("D", "miner"), ("D", "clerk")] * 15, ("D", "farmer")], ["town", "job"], orient="row"
    )
    table = table.with_columns(ill=(pl.col("job") == "miner") | ((pl.col("job") == "farmer") & (ROW % 2 == 0)))
    rows = anonymised(table, ["town", "job"], group={"job": {"any": list(jobs)}}).table
    assert len(rows.filter(town="D")) == 30


def test_the_men_of_a_class_are_not_all_ill_although_most_of_it_are_women():
    table = towns(10).with_columns(ill=pl.col("ill") | (IS_MAN & IN_D))
    assert "D" not in anonymised(table, group={"sex": {"any": ["F", "M"]}}).table["town"]


def test_a_stratum_in_which_one_person_stands_out_is_refused():
    with pytest.raises(InputError, match='In a stratum of town, "ill" would point to'):
        anonymised(towns(), strata="town")


@pytest.mark.parametrize("men", [1, 10], ids=["no cover", "all ill"])
def test_the_recount_refuses_a_file_from_a_solver_that_ignores_the_ties(men, monkeypatch, tmp_path):
    honest, none = allocation.class_constraints, size_constraint(1, 0).ties
    monkeypatch.setattr(allocation, "class_constraints", lambda *given: honest(*given)._replace(ties=none))
    table = towns(men).with_columns(ill=pl.when(IS_MAN & IN_D).then(men > 1).otherwise("ill"))
    with pytest.raises(GuaranteeError, match='"ill" points to particular people in 1 class'):
        anonymised(table, group={"sex": {"any": ["F", "M"]}}, output=tmp_path / "out.csv")
    assert not list(tmp_path.glob("*.csv"))


@pytest.mark.parametrize("seed", range(10))
def test_every_solver_meets_the_recount_on_tables_of_many_shapes(seed):
    generator, count = np.random.default_rng(seed), 700
    age, job, who = generator.integers(18, 90, count), generator.zipf(1.6, count).clip(max=12), np.arange(count)
    columns = {
        "age": age,
        "job": [f"job {'abcdefghijklm'[each]}" for each in job],
        "joined": np.datetime64("2020-01-01") + generator.integers(0, 900, count),
        "ill": generator.random(count) < np.where(age > 75, 0.45, 0.02),
        "pay": generator.lognormal(job % 3, 0.7).round(2),
        "who": generator.integers(0, count // 2, count) if seed % 2 else who,
    }
    table = pl.DataFrame(columns).with_columns(pl.when(ROW % 11 > 0).then("pay"), home=pl.col("who") ** 0.8 // 1)
    ways = [
        {},
        {"importance": "equal"},
        {"recoding": "local"},
        {"microaggregate": "age", "band_sensitive": True},
        {"recoding": "local", "household": "home", "household_keys": "job"},
    ]
    options = {"k": int(generator.choice([2, 3, 5, 12])), "sensitive": ["ill", "pay"], **ways[seed % 5]}
    result = k_anonymise(table, ["job", "age", "joined"], person="who", seed=seed, **options)
    assert "ill" in result.tied_columns
    assert result.information_kept > 0.05


def test_wildcards_leave_no_row_alone_with_its_secret_unless_asked():
    assert anonymised(towns(), match="wildcard").k_identical == 12
    assert anonymised(towns(), match="wildcard", max_certainty=1).k_identical == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_engine_sorts_people_as_the_tree_did(seed):
    generator = np.random.default_rng(seed)
    rows = pl.DataFrame(
        {
            "size": generator.lognormal(0, 1, 3000),
            "job": generator.zipf(1.5, 3000),
            "owns": generator.random(3000) < 0.5,
        }
    ).with_columns(
        pl.when(ROW % 9 > 0).then("size"), pl.when(ROW % 7 > 0).then(pl.format("job {}", "job")).alias("job")
    )
    chance = (pl.col("size") > 4).fill_null(True) * 0.4 + (pl.col("job").str.len_chars() > 5).fill_null(True) * 0.3
    outcomes = (generator.random(3000) < rows.select(chance + 0.2 * pl.col("owns")).to_numpy()[:, 0]).astype(int)
    table, attributes = Table(None).with_rows(rows), [(name, None) for name in rows.columns]
    grower = TreeGrower(attribute_values(table, attributes))
    tree = grower.grow(outcomes, 2)
    leaves = with_leaves(table, "leaf", attributes, tree.root).collect()["leaf"].to_numpy()
    assert len(tree.counts) >= 4
    assert np.bincount(2 * leaves + outcomes, minlength=tree.counts.size).tolist() == tree.counts.ravel().tolist()
    assert grower.grow(generator.permutation(outcomes), 2).root == 0


def test_a_class_is_judged_as_bayes_rule_would_judge_it():
    """Every way to deal the count among eight people is weighed. The solvers' shortcut may err, but only a little."""
    generator, chances = np.random.default_rng(0), np.array([0.01, 0.05, 0.2, 0.4])
    odds, cover, seen = chances / (1 - chances), chances * (1 - chances), set()
    for _ in range(150):
        leaf, holds = generator.integers(0, generator.integers(2, 5), 8), generator.random(8) < generator.random()
        ties = TieArrays(
            *(each[:, None].astype(np.int32) for each in (leaf, holds)),
            np.array([0, 1]),
            np.array([cover, cover, odds, odds])[:, :, None],
            np.array([[False], [True]]),
            4.0,
            0.7 / 0.3,
        )
        units, constraints = Units.of_rows(np.arange(8), np.ones(8, int)), size_constraint(8, 8)._replace(ties=ties)
        (verdict,) = judge_each(np.arange(8), np.array([0, 8]), units, constraints)
        ways = {dealt: odds[leaf[list(dealt)]].prod() for dealt in itertools.combinations(range(8), holds.sum())}
        posterior = sum(weight for dealt, weight in ways.items() if leaf.argmax() in dealt) / sum(ways.values())
        assert (verdict == CONSPICUOUS) == (cover[leaf].sum() < 4 * cover[leaf].max())
        assert {SAFE: posterior < 0.75, EXPOSED: posterior > 0.7}.get(verdict, True)
        seen.add(verdict)
    assert seen == {SAFE, CONSPICUOUS, EXPOSED}
