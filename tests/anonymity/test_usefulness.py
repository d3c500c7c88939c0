"""A file should lose no more than its safety needs, and say what a large loss is for."""

import numpy as np
import polars as pl
import pytest

from discreet import InputError, k_anonymise
from discreet.anonymity.anonymise import anonymise
from discreet.anonymity.options import AnonymityOptions, ColumnRoles, PrivacyModel
from discreet.dataset.dataset import Dataset
from discreet.tables.table import Table

BY_AGE = {"keys": ["sex", "age"], "k": 12, "sensitive": ["claim", "malus"], "seed": 0}
BANDS = {"band": {"age": [30, 45, 60]}}


@pytest.fixture(scope="module")
def drivers():
    """Nearly all of the young have a malus, and few of the others."""
    generator, rows = np.random.default_rng(0), 3000
    age = generator.integers(24, 76, rows)
    return pl.DataFrame(
        {
            "sex": generator.choice(["f", "m"], rows),
            "age": age,
            "claim": generator.random(rows) < 0.2,
            "malus": generator.random(rows) < np.where(age <= 30, 0.98, 0.1),
        }
    )


def test_a_band_that_would_expose_a_value_is_merged_and_not_blanked(drivers):
    result = k_anonymise(drivers, **BY_AGE, **BANDS)
    assert (result.recoding, result.suppressed_cells) == ("local", 0)
    assert set(result.table["age"]) == {"up to 45", "over 45 to 60", "over 60"}
    assert result.table.group_by("sex", "age").agg(pl.col("malus").cast(bool).mean())["malus"].max() <= 0.7
    assert "guarding malus would blank" in str(result.page())


def test_local_recoding_that_was_not_asked_for_is_no_finer_than_a_hierarchy(drivers, tmp_path):
    levels = [
        (age, "young" if age <= 30 else f"in {age // 20 * 20}s", "under 60" if age < 60 else "old") for age in range(76)
    ]
    pl.DataFrame(levels, ["age", "near", "far"], orient="row").write_csv(tmp_path / "ages.csv")
    result = k_anonymise(drivers, **BY_AGE, hierarchy={"age": tmp_path / "ages.csv"})
    assert result.recoding == "local"
    assert not result.table["age"].str.contains(r"^\d").any()


@pytest.mark.parametrize("asked", [{"recoding": "global"}, {"search": False}])
def test_the_sensitive_column_that_costs_a_key_is_named(drivers, asked):
    result = k_anonymise(drivers, **BY_AGE, **BANDS, **asked)
    cost = result.sensitive_cost
    assert (result.recoding, cost.column, cost.key, cost.share_for_k) == ("global", "malus", "age", 0)
    assert cost.share == pytest.approx((result.table["age"] == "*").mean())
    assert "Guarding malus blanks" in str(result.page())
    with pytest.raises(InputError, match="Guarding malus blanks"):
        k_anonymise(drivers, **BY_AGE, **BANDS, **asked, max_suppression=0.05)


def test_a_loss_that_k_alone_would_cause_is_not_blamed_on_a_sensitive_column(drivers):
    result = k_anonymise(drivers.with_row_index("code"), ["sex", "code"], k=12, sensitive="claim", search=False, seed=0)
    assert (result.sensitive_cost, result.generalisation["code"]) == (None, "blank in every row")


def test_a_key_of_few_numbers_can_be_cut_in_the_middle():
    """Each year's amounts stand out, except in halves; and the median falls just inside the third year."""
    year = np.repeat([1, 2, 3, 4], [490, 500, 510, 500])
    table = pl.DataFrame({"year": year, "amount": 100 * year + np.random.default_rng(0).random(len(year)) * 100})
    result = k_anonymise(table, "year", k=12, sensitive="amount", recoding="global", seed=0)
    assert (result.generalisation["year"], result.suppressed_cells) == ("banded at 2", 0)


def test_a_fine_key_is_coarsened_before_a_later_one_is_blanked_pooled_or_given_up():
    generator, rows = np.random.default_rng(0), 40_000
    table = pl.DataFrame(
        {
            "first": generator.integers(18, 78, rows),
            "second": generator.choice(list("abcdef"), rows, p=[0.3, 0.2, 0.15, 0.15, 0.1, 0.1]),
            "third": generator.integers(0, 20, rows),
            "last": np.minimum(generator.integers(90, 1100, rows), 365),
        }
    )
    options = AnonymityOptions(PrivacyModel(12), ColumnRoles(table.columns, minor=["last"]), 0, aim=0.1)
    result = anonymise(Dataset(Table(None).with_rows(table)), options)
    assert result.anonymiser.shown_keys == table.columns
    assert result.generalisation["second"] == "as it is"
    assert max(result.suppressed.values()) < 0.1 * rows


def test_pooled_values_are_counted_and_not_called_rare():
    table = pl.DataFrame({"job": ["a", "b"] * 30 + [f"rare {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]})
    assert k_anonymise(table, "job", k=12).generalisation["job"] == "with all but 2 values pooled as (other)"


@pytest.mark.slow
@pytest.mark.parametrize(("k", "least"), [(5, 0.68), (12, 0.61)])
def test_the_search_among_equal_keys_keeps_more_of_adult_than_bands_picked_by_hand(public_data, k, least):
    rows = pl.read_parquet(public_data("adult/adult.parquet"))
    result = k_anonymise(rows, rows.columns, k=k, importance="equal", seed=0, shared=rows.columns)
    assert result.information_kept >= least
