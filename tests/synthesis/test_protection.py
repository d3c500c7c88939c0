"""Nothing in the output rests on a few people, by its presence or by its absence."""

import numpy as np
import polars as pl
import pytest

from discreet import synthesise
from discreet.tables.write import write_table


@pytest.fixture
def random():
    return np.random.default_rng(0)


def share_found(values, synthetic):
    return np.isin(values, synthetic).mean()


@pytest.mark.parametrize("decimals", [0, 1, 2])
def test_rare_amounts_of_members_appear_no_more_and_no_less_than_those_of_others(random, decimals):
    members, others = random.lognormal(8, 1, (2, 10_000)).round(decimals)
    synthetic = synthesise(pl.DataFrame({"x": members}), seed=0).table["x"]
    assert share_found(members, synthetic) == pytest.approx(share_found(others, synthetic), abs=0.02)
    assert share_found(members, synthetic) > 0


def test_the_donor_method_copies_rare_amounts(random):
    members = random.lognormal(8, 1, 2_000)
    assert share_found(members, synthesise(pl.DataFrame({"x": members}), seed=0, method="donor").table["x"]) > 0.5


def test_rare_amounts_are_not_nudged(random):
    members, others = random.lognormal(8, 1, (2, 5_000))
    synthetic = synthesise(pl.DataFrame({"x": members}), seed=0).table["x"].to_numpy()
    gaps = [np.median(np.abs(values[:1500, None] - synthetic).min(axis=1)) for values in (members, others)]
    assert gaps[0] == pytest.approx(gaps[1], rel=0.2)


@pytest.mark.parametrize("sign", [1, -1])
def test_one_person_s_extreme_changes_nothing(random, sign):
    amounts = random.lognormal(6, 1, 2_000).round(2)
    tables = [pl.DataFrame({"x": np.append(amounts, sign * extreme)}) for extreme in (1e5, 1e9)]
    mild, wild = (synthesise(table, seed=0, rows=50_000).table for table in tables)
    assert mild.equals(wild)
    assert amounts.min() < wild["x"].min() < wild["x"].max() < 2 * amounts.max()
    assert not np.isin([wild["x"].min(), wild["x"].max()], amounts).any()


def test_a_column_s_top_does_not_give_away_one_of_the_highest_people(random):
    salaries, tops = np.sort(random.lognormal(10.6, 0.2, 1_500).round()), set()
    for fifth in np.linspace(salaries[-6] + 1, salaries[-4] - 1, 6).round():
        salaries[-5] = fifth
        last = salaries - random.integers(300, size=1_500)  # drawn as a distance from this, rows pile up on the limit
        made = synthesise(pl.DataFrame({"last": last, "now": salaries}), seed=0, order=["last"], rows=50_000).table
        tops.add(made["now"].max())
    assert len(tops) <= 2
    assert salaries[-20] < min(tops) <= max(tops) < salaries[-3]


def test_one_person_s_many_rows_make_nothing_common(random):
    others = pl.DataFrame({"who": np.arange(1_000), "x": random.lognormal(6, 1, 1_000).round(2), "kind": "car"})
    fleet = pl.DataFrame({"who": [-1] * 500, "x": [987_654.32] * 500, "kind": "tractor"})
    synthetic = synthesise(pl.concat([others, fleet]), person="who", seed=0).table
    assert synthetic.columns == ["x", "kind"]
    assert synthetic["x"].max() < 2 * others["x"].max()
    assert synthetic["x"].mean() < 1.1 * others["x"].mean()
    assert set(synthetic["kind"]) == {"car"}


def test_repeated_rows_are_not_taken_for_evidence(random):
    people = pl.DataFrame(random.integers(4, size=(300, 10))).with_row_index("who")
    synthetic = synthesise(pl.concat([people] * 30), person="who", seed=0, rows=30_000).table
    upper = np.triu_indices(10, 1)
    luck, kept = (np.corrcoef(table.to_numpy().T)[upper] for table in (people.drop("who"), synthetic))
    assert luck @ kept / (luck @ luck) < 0.3


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, "enum"])
def test_rare_labels_are_pooled_and_named_nowhere(dtype):
    labels = ["common"] * 500 + [f"secret{n // 10}" for n in range(50)]
    column = pl.Series(labels, dtype=pl.Enum(sorted(set(labels))) if dtype == "enum" else dtype)
    result = synthesise(pl.DataFrame({"x": column}), seed=0)
    assert set(result.table["x"]) == {"common", "(other)"}
    assert result.to_dict()["pooled"] == [{"column": "x", "categories": 5, "rows": 50, "is_pooled": True}]
    shown = [result.to_json(), result.page(), result.table.schema, result.table.to_pandas()["x"].dtype.__repr__()]
    assert "secret" not in str([*shown, result.table.to_arrow()])


def test_a_stata_file_does_not_list_the_rare_labels(tmp_path):
    pytest.importorskip("pyreadstat")
    write_table(pl.DataFrame({"x": ["common"] * 99 + ["secret"]}), tmp_path / "real.dta")
    synthesise(tmp_path / "real.dta", output=tmp_path / "out.dta")
    assert b"common" in (tmp_path / "out.dta").read_bytes()
    assert b"secret" not in (tmp_path / "out.dta").read_bytes()


def test_rare_labels_too_few_to_pool_are_left_out():
    synthetic = synthesise(pl.DataFrame({"x": ["a", "b"] * 100 + ["secret"] * 19}), seed=0, rows=5_000).table
    assert set(synthetic["x"]) == {"a", "b"}


def test_a_pair_that_few_people_hold_is_not_shown(random):
    town = random.integers(40, size=4_000)
    county = town % 8
    county[np.flatnonzero(town == 0)[:3]] = 1
    synthetic = synthesise(pl.DataFrame({"town": town.astype(str), "county": county}), seed=0, rows=50_000).table
    assert set(synthetic.filter(town="0")["county"]) == {0}


def test_a_rare_level_does_not_give_away_the_number_that_it_determines(random):
    town = (random.random(4_000) ** 3 * 400).astype(int)
    density = random.lognormal(4, 1, 400)
    synthetic = synthesise(pl.DataFrame({"town": town.astype(str), "density": density[town]}), seed=0).table
    is_common = np.bincount(town, minlength=400) >= 20
    assert share_found(density[~is_common], synthetic["density"]) == 0
    named = synthetic.filter(pl.col("town") != "(other)")
    assert (named["density"].to_numpy() == density[named["town"].cast(int)]).all()


def test_the_luck_of_a_count_is_not_copied_but_a_heap_is(random):
    ages = np.append(random.integers(20, 80, 6_000), [50] * 300)
    synthetic = synthesise(pl.DataFrame({"age": ages}), seed=0, rows=len(ages) * 30).table["age"].to_numpy()
    real, kept = np.bincount(ages)[20:], np.bincount(synthetic)[20:] / 30
    assert kept[30] == pytest.approx(real[30], rel=0.05)
    assert np.delete(kept, 30).std() < np.delete(real, 30).std() / 2


@pytest.mark.parametrize("kind", ["label", "number"])
@pytest.mark.parametrize("usual", [12, 22, 90])
def test_that_a_value_is_shown_says_little_of_who_holds_it(random, usual, kind):
    values = random.lognormal(4, 1, 300).round(6) if kind == "number" else np.array([f"v{n}" for n in range(300)])
    members = random.choice(values, 300 * usual)
    made = synthesise(pl.DataFrame({"x": members}), seed=0, rows=30_000).table["x"].to_numpy()
    shown = list(set(made) & set(values))
    assert share_found(members, shown) - share_found(values, shown) < 0.02
    assert (len(shown) == 300) == (usual == 90)


def test_rows_are_drawn_independently_and_not_to_quotas():
    result = synthesise(pl.DataFrame({"x": [True, False] * 200}), seed=0, copies=60)
    assert np.std([table["x"].sum() for table in result.tables]) == pytest.approx(10, rel=0.3)


@pytest.mark.parametrize("rows", [500, 1_000, 2_000])
def test_on_the_columns_that_a_small_table_can_release_members_are_no_closer_than_others(random, rows):
    def draw(count):
        values = (random.normal(size=(count, 1)) + random.normal(size=(count, 25))).round()
        return np.where(random.random(values.shape) < 0.1, 9, values)

    members, others = draw(rows), draw(rows)
    real, chances = pl.DataFrame(members, list(map(str, range(25)))), {}
    for method in ("protected", "donor"):
        kept = list(map(int, synthesise(real, seed=0, method=method).releasable or real.columns))
        synthetic = synthesise(real[:, kept], seed=0, method=method).table.to_numpy()
        sides = members[:, kept], others[:, kept]
        near, far = (np.array([(row != synthetic).sum(axis=1).min() for row in side]) for side in sides)
        chances[method] = (1 + np.sign(far - near[:, None]).mean()) / 2
    assert chances["protected"] < 0.5 + 1.2 / rows**0.5 < chances["donor"]


@pytest.mark.parametrize(("rows", "is_too_small"), [(500, True), (5_000, False)])
def test_a_table_too_small_for_its_columns_names_those_that_fit(random, rows, is_too_small):
    real = pl.DataFrame(random.integers(0, 12, (rows, 20))).with_columns(flag=random.random(rows) < 0.5)
    result = synthesise(real, seed=0)
    cautions = [block.text for block in result.page().sections[0].blocks if getattr(block, "tone", "") == "caution"]
    assert len(cautions) == is_too_small == (result.releasable is not None)
    if is_too_small:
        assert "flag" in result.releasable
        assert 2 < len(result.releasable) < 15
        assert synthesise(real.select(result.releasable), seed=0).releasable is None


def test_a_small_wide_table_keeps_its_strong_associations_and_little_luck(random):
    values = random.normal(size=(400, 30))
    values[:, 1::10] = 0.6 * values[:, ::10] + 0.8 * values[:, 1::10]
    real, upper = pl.DataFrame(values.round(2)), np.triu_indices(30, 1)
    found, kept = (
        np.corrcoef(each.to_numpy().T)[upper] for each in (real, synthesise(real, seed=0, rows=10_000).table)
    )
    is_true = found > 0.4
    assert is_true.sum() == 3
    assert (kept[is_true] > 0.85 * found[is_true]).all()
    assert found[~is_true] @ kept[~is_true] < 0.15 * found[~is_true] @ found[~is_true]


def test_the_result_says_what_the_tail_lost(random):
    amounts = random.lognormal(6, 1, 5_000)
    plain, extreme = (synthesise(pl.DataFrame({"x": np.append(amounts, x)}), seed=0).tails[0] for x in (500, 1e6))
    assert abs(plain.tail_change) < 0.1
    assert extreme.tail_change < -0.7
    assert extreme.rows_beyond_limits > 0
