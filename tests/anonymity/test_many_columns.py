"""What `run` keeps where there are more columns than k leaves room for."""

import numpy as np
import polars as pl
import pytest

from discreet.anonymity.anonymise import anonymise
from discreet.anonymity.options import AnonymityOptions, ColumnRoles, PrivacyModel
from discreet.dataset.dataset import Dataset
from discreet.tables.table import Table

MINOR = [f"other{each}" for each in "ABCDEFG"]


def anonymised(sensitive=(), **options):
    """A claim depends on the first key, on otherA as a stand-in for it, and on otherF."""
    generator = np.random.default_rng(0)
    rows = pl.DataFrame({name: generator.choice(list("abcd"), 1500) for name in ["main", *MINOR]})
    rows = rows.with_columns(otherA=pl.when(pl.col("otherB") == "a").then("otherA").otherwise("main"))
    chance = 0.15 + 0.2 * (rows["main"] == "a") + 0.15 * (rows["otherF"] < "c")
    rows = rows.with_columns(claim=pl.Series(generator.random(1500)) < chance)
    roles = ColumnRoles(["main", *MINOR], sensitive=sensitive, minor=MINOR)
    return anonymise(Dataset(Table(None).with_rows(rows)), AnonymityOptions(PrivacyModel(12), roles, 0, **options))


def test_the_minor_key_that_adds_most_about_the_sensitive_column_comes_first():
    result = anonymised(["claim"], aim=0.1, search=True)
    assert list(result.suppressed) == ["main", "otherF", *(key for key in MINOR if key != "otherF")]
    assert result.table["otherF"].n_unique() > result.table["otherE"].n_unique()


@pytest.mark.parametrize("limit", [0.02, 0.1])
def test_local_recoding_gives_up_minor_keys_to_meet_its_aim(limit):
    free, limited = anonymised(recoding="local"), anonymised(recoding="local", aim=limit)
    assert free.suppressed_share > limit >= limited.suppressed_share
    assert {"main", "otherA"} < set(limited.anonymiser.shown_keys)
    assert limited.information_kept > 0.8 * free.information_kept
