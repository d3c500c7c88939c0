import datetime
import itertools
import tomllib

import numpy as np
import polars as pl
import pytest
from keyed import as_keywords

from discreet import InputError, k_anonymise
from discreet.anonymity.estimate import SuppressionEstimator
from discreet.anonymity.hierarchies import hierarchy_of
from discreet.anonymity.options import PrivacyModel
from discreet.anonymity.search import LatticeSearch
from discreet.model.recodings import Bands, Groups, Period, Prefix
from discreet.spec.generalisation import Generalisation
from discreet.tables.read import open_table


@pytest.fixture(scope="module")
def people():
    generator, rows = np.random.default_rng(0), 4000
    claims = generator.random(rows) < 0.2
    return pl.DataFrame(
        {
            "age": generator.integers(18, 90, rows),
            "value": generator.lognormal(9, 1, rows).round(),
            "postcode": [f"{code:04}" for code in generator.integers(0, 3000, rows)],
            "start": [datetime.date(2020, 1, 1) + datetime.timedelta(int(d)) for d in generator.integers(0, 700, rows)],
            "make": [f"make {'abcdefghijklmnopqrstuvwxyz'[each % 26]}" for each in generator.zipf(2, rows)],
            "sex": generator.choice(["f", "m"], rows),
            "amount": claims * generator.exponential(900, rows).round(2),
            "who": np.arange(rows) // 2,
        }
    )


def test_the_search_generalises_each_kind_of_column_and_its_lines_repeat_it(people, tmp_path):
    keys = ["age", "postcode", "start", "make"]
    found = k_anonymise(people, keys, k=10, seed=1, max_suppression=0.05)
    assert [type(found.recodings[key]) for key in keys] == [Bands, Prefix, Period, Groups]
    assert 0 < found.suppressed_share <= 0.05

    lines = tomllib.loads("\n".join(found.spec_lines))
    columns = {name: Generalisation(**{k: v for k, v in line.items() if k != "role"}) for name, line in lines.items()}
    assert k_anonymise(people, keys, k=10, seed=1, **as_keywords(columns, tmp_path)).table.equals(found.table)


def test_the_search_runs_only_when_nothing_is_declared_unless_told(people):
    options = {"keys": ["age", "value"], "k": 10, "band": {"age": [40]}}
    assert k_anonymise(people, **options).recodings["value"] is None
    searched = k_anonymise(people, **options, search=True)
    assert searched.recodings["age"] == Bands((40,))
    assert all(edge % 10 == 0 for edge in searched.recodings["value"].edges)


def test_keys_that_need_no_generalisation_get_none(people):
    assert k_anonymise(people, ["sex", "age"], k=5).recodings == {"sex": None, "age": None}


def test_the_limit_holds_with_people_and_diversity(people):
    options = {"person": "who", "sensitive": "amount", "band_sensitive": True, "diversity": 3}
    result = k_anonymise(people, ["age", "value", "sex"], k=5, max_suppression=0.02, **options)
    assert result.suppressed_share <= 0.02
    assert result.diversity[0].distinct_l >= 3


def test_a_key_with_no_coarse_form_may_be_given_up_whole(people):
    born = pl.Series(np.random.default_rng(1).integers(-20_000, 10_000, len(people))).cast(pl.Date)
    result = k_anonymise(people.with_columns(born=born), ["sex", "born"], k=200)
    assert (result.table["born"].unique().to_list(), result.suppressed_cells) == (["(any)"], 0)
    with pytest.raises(InputError, match='"day" is a proxy for the key "born"'):
        k_anonymise(people.with_columns(born=born, day=born.cast(int)), ["sex", "born"], k=200, keep="day")


@pytest.mark.parametrize("importance", ["ordered", "equal"])
def test_the_search_finds_the_best_node_of_a_small_lattice(people, importance):
    sample, keys = open_table(people), dict.fromkeys(["age", "value", "make"])
    hierarchies = {key: hierarchy_of(sample, key, None, None) for key in keys}
    search = LatticeSearch(
        hierarchies,
        SuppressionEstimator(sample, PrivacyModel(10, None, None, importance, "exact"), len(people), None, {}),
    )
    chosen, _ = search.best(0.03)
    nodes = itertools.product(*(range(len(levels)) for levels in hierarchies.values()))
    best = min((node for node in nodes if search.score(node).suppressed <= 0.03), key=search.score)
    assert list(chosen.values()) == [
        levels[level].recoding for levels, level in zip(hierarchies.values(), best, strict=True)
    ]


def test_default_sensitive_bands_split_the_claims_that_are_not_zero(people):
    amounts = k_anonymise(people, "sex", k=5, sensitive="amount", band_sensitive=True).table["amount"]
    sizes = dict(amounts.value_counts().rows())
    assert sizes.pop("0") == (people["amount"] == 0).sum()
    assert len(sizes) >= 3
    assert min(sizes.values()) >= 20


def test_microaggregated_keys_keep_their_means_and_cost_no_cells(people):
    keys = ["sex", "age", "value"]
    result = k_anonymise(people, keys, k=5, microaggregate=["age", "value"])
    rows = result.table.cast({"age": pl.Float64, "value": pl.Float64})
    sizes = rows.group_by(keys).len()["len"]
    assert (result.suppressed_cells, sizes.min()) == (0, 5)
    assert sizes.mean() < 7
    for name in ("age", "value"):
        assert rows.filter(sex="f")[name].mean() == pytest.approx(people.filter(sex="f")[name].mean(), rel=1e-6)
        assert rows[name].var() > 0.85 * people[name].var()


def test_a_rare_gap_in_a_microaggregated_key_is_hidden():
    table = pl.DataFrame({"value": [None, *range(20)]})
    values = k_anonymise(table, "value", k=4, microaggregate="value").table["value"]
    assert (values.null_count(), (values == "*").sum(), values.value_counts()["count"].min()) == (0, 4, 4)


def test_each_microaggregated_sensitive_number_is_shared_by_k_people(people):
    table = people.with_columns(owner=pl.col("who").hash(), amount=pl.when(pl.col("who") > 0).then("amount"))
    rows = k_anonymise(table, "sex", k=6, person="who", keep="owner", sensitive="amount", microaggregate="amount").table
    assert rows["amount"].null_count() == 2
    assert rows["amount"].sum() == pytest.approx(table["amount"].sum(), rel=1e-6)
    assert rows.drop_nulls().group_by("amount").agg(pl.col("owner").n_unique())["owner"].min() >= 6
    assert rows["amount"].n_unique() > 50


def test_an_infinite_number_cannot_be_averaged():
    with pytest.raises(InputError, match="infinite"):
        k_anonymise(pl.DataFrame({"value": [1, 2, np.inf]}, strict=False), "value", k=2, microaggregate="value")
