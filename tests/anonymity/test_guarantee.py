"""Whatever is asked for, the rows that come out keep the promise. Each check here is written from its definition."""

import itertools
import random
import secrets
from collections import Counter

import numpy as np
import polars as pl
import pytest
from keyed import covers

from discreet import GuaranteeError, InputError, k_anonymise
from discreet.anonymity import anonymiser, suppress
from discreet.anonymity.exact import Flows, FlowSolution
from discreet.anonymity.patterns import PatternRules


def random_table(generator, rows, key_count):
    """Skewed keys with gaps, people with several rows, and households that share the first key."""
    homes = np.sort(generator.integers(0, rows // 2, rows))
    columns = {f"key {i}": generator.zipf(1.8, rows).clip(max=generator.integers(2, 9)) for i in range(key_count)}
    columns["key 0"] = columns["key 0"][homes]
    table = pl.DataFrame(columns).with_columns(pl.all().replace(5, None))
    return table.with_columns(
        row=np.arange(rows),
        home=homes,
        who=homes * 3 + generator.integers(0, 2, rows),
        illness=pl.Series(generator.choice(list("aaaabbcd"), rows)).replace("d", None),
        grade=generator.integers(0, 4, rows),
        amount=generator.exponential(100, rows).round(),
    )


def distance(values, everyone, ordered):
    levels = sorted(set(everyone))
    own, overall = Counter(values), Counter(everyone)
    gaps = [own[level] / len(values) - overall[level] / len(everyone) for level in levels]
    if ordered:
        return sum(map(abs, itertools.accumulate(gaps))) / max(len(levels) - 1, 1)
    return sum(map(abs, gaps)) / 2


@pytest.mark.parametrize("seed", range(40))
def test_every_class_keeps_every_promise(seed, monkeypatch):
    monkeypatch.setattr(secrets, "randbits", random.Random(seed).getrandbits)  # who is held back is a secret draw
    generator = np.random.default_rng(seed)
    keys = [f"key {i}" for i in generator.permutation(generator.integers(2, 6))]
    table = random_table(generator, int(generator.integers(80, 900)), len(keys))
    table = table.with_columns(row=generator.permutation(len(table)))
    sometimes = {
        "person": "who",
        "household": "home",
        "diversity": 2,
        "closeness": 0.3,
        "linked": keys[-2:],
        "microaggregate": "amount",
    }
    options = {name: value for name, value in sometimes.items() if generator.random() < 0.35}
    k, importance = int(generator.integers(2, 12)), ["ordered", "equal"][seed % 2]
    named = [*keys, "amount"] if "microaggregate" in options else keys
    options |= {"recoding": "local"} if seed % 3 == 0 else {"search": False}
    result = k_anonymise(
        table, named, k=k, keep="row", sensitive=["illness", "grade"], importance=importance, **options
    )

    out = result.table.join(
        table.select("row", "who", "home", *(pl.col(key).alias(f"{key} was") for key in keys)), on="row"
    )
    assert len(out) == len(table) or ("person" in options and result.held_back)  # several rows each make a panel
    table = table.join(out, on="row", how="semi")
    for key in keys:
        assert all(covers(*pair) for pair in out.select(key, f"{key} was").unique().rows())
    for _, members in out.group_by(named):
        assert members["who" if "person" in options else "row"].n_unique() >= k
        for name in ("illness", "grade"):
            values = members[name].drop_nulls().to_list()
            assert len(set(values)) >= options.get("diversity", 0)
            everyone = Counter(table[name].drop_nulls())
            for value, holders in Counter(values).items():
                assert holders <= 0.7 * len(values) + 1e-9 or everyone[value] > everyone.total() / 2
            if "closeness" in options:
                assert distance(values, table[name].drop_nulls().to_list(), name == "grade") <= 0.3 + 1e-9
    lost = out.with_columns(pl.col(named).eq_missing("*"))
    if "linked" in options:
        assert lost[keys[-1]].equals(lost[keys[-2]])
    if "household" in options:
        assert lost.group_by("home").agg(pl.col("key 0").n_unique())["key 0"].max() == 1
    assert result.suppressed_cells == sum(lost[key].sum() for key in named)
    assert result.lower_bound <= result.suppressed_cells or result.held_back


@pytest.mark.parametrize("seed", range(10))
def test_wildcard_touches_the_small_classes_and_no_others(seed):
    generator = np.random.default_rng(seed)
    keys, k = ["key 0", "key 1", "key 2", "key 3"], int(generator.integers(2, 20))
    table = random_table(generator, 200, 4).with_columns(row=generator.permutation(200))
    importance = ["ordered", "equal"][seed % 2]
    out = k_anonymise(table, keys, k=k, keep="row", match="wildcard", importance=importance, search=False).table

    def crowds(rows):
        cells = rows.sort("row").select(pl.col(keys).cast(str).fill_null("*")).to_numpy()
        return ((cells[:, None] == cells) | (cells[:, None] == "*") | (cells == "*")).all(axis=2).sum(axis=1)

    touched = out.sort("row").select(pl.any_horizontal(pl.col(keys).eq_missing("*"))).to_series().to_numpy()
    assert crowds(out).min() >= k
    assert touched.tolist() == (crowds(table) < k).tolist()


@pytest.mark.parametrize("household", [None, "home"])
def test_wildcard_counts_a_person_once(household):
    table = random_table(np.random.default_rng(1), 300, 3).sample(fraction=1, shuffle=True, seed=0)
    table = table.with_columns(owner=pl.col("who").hash(), row=pl.int_range(300))
    keys = ["key 0", "key 1", "key 2"]
    options = {"person": "who", "household": household, "match": "wildcard", "search": False}
    out = k_anonymise(table, keys, k=9, keep="owner", **options).table
    cells = out.select(pl.col(keys).fill_null("*")).to_numpy()
    matches = ((cells[:, None] == cells) | (cells[:, None] == "*") | (cells == "*")).all(axis=2)
    assert min(out["owner"].filter(row).n_unique() for row in matches) >= 9


def suppress_nothing(problem, goal):
    size = len(problem.classes)
    return FlowSolution(Flows(np.arange(size), np.zeros(size, np.int64), problem.classes.rows), 0)


@pytest.mark.parametrize("output", [None, "out.csv", "out.parquet"])
def test_recount_catches_a_solver_that_leaves_a_small_class(output, tmp_path, monkeypatch):
    monkeypatch.setattr(suppress, "_solve_by_class", suppress_nothing)
    with pytest.raises(GuaranteeError, match="1 row in classes of fewer than 2 people"):
        k_anonymise(pl.DataFrame({"a": list("aabbc")}), "a", k=2, output=output and tmp_path / output)
    assert not list(tmp_path.iterdir())


def test_recount_catches_a_solver_that_counts_rows_for_people(tmp_path, monkeypatch):
    monkeypatch.setattr(suppress, "_solve_by_member", lambda *given: (suppress_nothing(*given), None))
    table = pl.DataFrame({"a": list("aaabbb"), "who": [1, 1, 1, 2, 3, 4]})
    with pytest.raises(GuaranteeError, match="3 rows in classes of fewer than 2 people"):
        k_anonymise(table, "a", k=2, person="who", output=tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("promise", "fault"), [({"diversity": 2}, "too few values"), ({}, "near certain"), ({"closeness": 0.1}, "distance")]
)
def test_recount_catches_a_solver_that_forgets_the_sensitive_column(promise, fault, monkeypatch):
    monkeypatch.setattr(suppress, "_solve_by_class", suppress_nothing)
    with pytest.raises(GuaranteeError, match=fault):
        k_anonymise(pl.DataFrame({"a": list("aabbb"), "s": list("yyxxx")}), "a", k=2, sensitive="s", **promise)


def test_recount_catches_a_solver_that_forgets_a_link(monkeypatch):
    monkeypatch.setattr(anonymiser, "rules_for", lambda *_: PatternRules.of(2))
    table = pl.DataFrame({"a": list("xxxx"), "b": list("aabc")})
    with pytest.raises(GuaranteeError, match='"a" is shown where "b" is suppressed'):
        k_anonymise(table, ["a", "b"], k=2, linked=["a", "b"])


def test_recount_catches_a_solver_that_splits_a_household(monkeypatch):
    monkeypatch.setattr(anonymiser, "rules_for", lambda *_: PatternRules.of(2))
    table = pl.DataFrame({"sex": list("mmmff"), "roof": list("aaaab"), "home": [1, 2, 3, 1, 4]})
    with pytest.raises(GuaranteeError, match="household show roof"):
        k_anonymise(table, ["sex", "roof"], k=2, household="home")


def test_a_goal_that_no_suppression_can_meet_is_refused():
    table = pl.DataFrame({"region": list("nnnnss"), "a": list("abcdef"), "s": list("xyxyxx")})
    with pytest.raises(InputError, match="only 1 different value in a stratum of region"):
        k_anonymise(table, "a", k=2, strata="region", sensitive="s", diversity=2)
    with pytest.raises(InputError, match="no suppression can bring under"):
        k_anonymise(table, "a", k=2, strata="region", sensitive="s", closeness=0.1)
