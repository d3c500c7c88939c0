import numpy as np
import polars as pl
import pytest

from discreet import k_anonymise
from discreet.model.errors import InputError
from discreet.model.recodings import Bands
from discreet.risk import proxies
from discreet.risk.proxies import ProxySample, find_proxies
from discreet.tables.read import open_table

AGES = Bands((25, 35, 45, 65))


def portfolio(count, seed=0):
    random = np.random.default_rng(seed)
    days, town = random.integers(18 * 365, 80 * 365, count), random.integers(min(count // 8, 400), size=count)
    return pl.DataFrame(
        {
            "age": days // 365,
            "age_again": days // 365,
            "log_age": -np.log(days // 365),
            "born": pl.Series(20_000 - days, dtype=pl.Int32).cast(pl.Date),
            "town": [f"town {each}" for each in town],
            "postcode": [f"P{(3 * each + random.integers(2)) * 7919 % 10007}" for each in town],
            "density": random.random(400)[town],
            "rare": random.random(count) < 0.02,
            "claim": random.exponential(size=count) * (random.random(count) < 0.2),
            "premium": days / 365 + random.normal(0, 12, count),
            "reference": [f"R{each}" for each in random.permutation(count)],
            "constant": 1,
            "empty": pl.Series([None] * count, dtype=pl.String),
        }
    )


def pairs(rows, keys, **options):
    others = [column for column in rows.columns if column not in keys]
    return {(proxy.column, proxy.key) for proxy in find_proxies(open_table(rows), keys, others, **options)}


@pytest.mark.parametrize("count", [40, 300, 30_000])
@pytest.mark.parametrize("recoding", [AGES, None])
def test_proxies_are_found_and_unique_columns_are_not(count, recoding):
    found = pairs(portfolio(count).sort("age"), {"age": recoding, "town": None, "rare": None})
    assert found == {(column, "age") for column in ("age_again", "log_age", "born")} | {
        (column, "town") for column in ("postcode", "density")
    }


def test_a_column_that_nearly_determines_a_key_is_found():
    rows = portfolio(3000).select("town", "postcode")
    rows = rows.with_columns(pl.when(pl.int_range(pl.len()) < 90).then(pl.col("town").reverse()).otherwise("town"))
    (proxy,) = find_proxies(open_table(rows), {"town": None}, ["postcode"])
    assert 0.9 < proxy.strength < 1


def test_suppressing_the_key_does_not_hide_its_proxy():
    rows = portfolio(500).select("town", "postcode")
    rows = rows.with_columns(town=pl.when(pl.int_range(pl.len()) % 2 == 0).then("town").otherwise(pl.lit("*")))
    assert pairs(rows, {"town": None}) == {("postcode", "town")}


def test_a_persons_own_rows_do_not_vouch_for_each_other():
    rows = pl.concat([portfolio(300).select("town", "premium").with_row_index("client")] * 3)
    assert pairs(rows, {"town": None}, person="client") == set()


def test_a_candidate_is_judged_as_it_will_be_released():
    table = open_table(portfolio(500))
    assert not find_proxies(table, {"age": AGES}, {"age_again": Bands((45,))})
    assert find_proxies(table, {"age": AGES}, {"age_again": AGES})[0].strength == 1


@pytest.mark.parametrize(("towns", "each"), [(2, 6), (3, 4), (4, 3), (5, 2), (2, 3)])
def test_a_code_for_a_key_is_found_in_a_tiny_table(towns, each):
    rows = pl.DataFrame({"town": list("abcde")[:towns] * each, "code": list("zyxwv")[:towns] * each})
    assert pairs(rows, {"town": None}) == {("code", "town")}


@pytest.mark.parametrize("count", [6, 12, 30, 200])
def test_noise_is_not_called_a_proxy(count):
    random = np.random.default_rng(count)
    noise = {f"noise{index}": random.random(count) for index in range(40)}
    rows = pl.DataFrame({"sex": np.arange(count) % 2, "age": random.integers(18, 80, count), **noise})
    assert pairs(rows, {"sex": None, "age": None}) == set()


def test_a_few_repeated_records_make_no_proxy():
    rows = portfolio(2000).select("reference", "premium", "town")
    assert pairs(pl.concat([rows, rows.head(20)]), {"reference": None, "town": None}) == set()


def test_a_code_that_few_of_the_sample_share_is_found(monkeypatch):
    monkeypatch.setattr(proxies, "SAMPLE_ROWS", 1_000)
    random = np.random.default_rng(0)
    site = random.integers(20_000, size=60_000)
    rows = pl.DataFrame({"site": site, "town": random.integers(50, size=20_000)[site], "pay": random.random(60_000)})
    assert pairs(rows, {"town": None}) == {("site", "town")}


def two_that_tell(kind, count):
    """Neither of `one` and `other` says much about `key`."""
    random = np.random.default_rng(0)
    key, one = random.integers(20, 80, count), random.integers(20, size=count)
    if kind == "labels":
        key, one, other = (
            pl.Series(each % 6).replace_strict(dict(enumerate("abcdef"))) for each in (key, one, key + one)
        )
    elif kind == "sum":
        one = (key * random.random(count)).astype(int)
        other = key - one
    else:
        one = random.lognormal(0, 0.5, count)
        other = key * one
    return pl.DataFrame({"key": key, "one": one, "other": other, "sex": random.choice(["F", "M"], count)})


@pytest.mark.parametrize(
    ("kind", "count", "role"),
    [("labels", 300, "sensitive"), ("sum", 1_000, "keep"), ("sum", 30_000, "keep"), ("product", 10_000, "keep")],
)
def test_two_columns_that_give_back_a_key_do_not_both_travel(kind, count, role):
    rows, band = two_that_tell(kind, count), {} if kind == "labels" else {"key": [40, 60]}
    options = {"keys": ["sex", "key"], "k": 25, "band": band, "search": False, role: ["one", "other"]}
    with pytest.raises(InputError, match='"other" is a proxy for the key "key": together with "one"'):
        k_anonymise(rows, **options)
    assert k_anonymise(rows, **options, withhold_proxies=True).columns == ["key", "one", "sex"]


def test_a_pair_may_give_back_a_key_that_is_shown_in_full():
    result = k_anonymise(two_that_tell("labels", 300), ["sex", "key"], k=5, search=False, keep=["one", "other"])
    assert (result.suppressed_cells, len(result.columns)) == (0, 4)


def test_a_column_can_give_back_one_key_beside_another():
    sample, keys = ProxySample(open_table(two_that_tell("labels", 300)), None), {"key": None, "one": None}
    assert [(each.column, each.beside) for each in sample.find_pairs(keys, {"other": None}, keys)] == [("other", "key")]
    assert not sample.find_pairs(keys, {"other": None}, {})


@pytest.mark.parametrize("count", [12, 40, 300, 5_000])
def test_unrelated_columns_make_no_pair(count):
    rows, keys = portfolio(count), {"age": AGES, "town": None, "postcode": None, "rare": None}
    others = dict.fromkeys(["claim", "premium", "reference", "constant", "empty"])
    assert not ProxySample(open_table(rows), None).find_pairs(keys, others, keys)
