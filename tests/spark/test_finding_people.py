import numpy as np
import polars as pl
import pytest

from discreet.dataset.opening import open_dataset
from discreet.dataset.unit import PrivacyUnit
from discreet.model.errors import InputError
from discreet.tables import probing

pytestmark = pytest.mark.slow


def test_a_key_is_followed_grouped_and_completed_on_spark(on_spark, monkeypatch):
    monkeypatch.setattr(probing, "_MOST_ROWS", 2_000)
    monkeypatch.setattr(probing, "_ROWS_COUNTED_WHOLE", 1_000)
    pay = np.random.default_rng(0).lognormal(10, 0.5, 3_000).round(2)
    staff = pl.DataFrame({"mail": [None, *(f"p{n}@example.org" for n in range(2_999))], "pay": pay})
    rows = on_spark(pl.concat(staff.with_columns(year=year) for year in (2024, 2025)))
    with pytest.raises(InputError, match='same "mail"'):
        open_dataset(rows, PrivacyUnit(one_row_per_person=True))
    assert open_dataset(rows, PrivacyUnit(), reading={"empty_person": "separate"}).people == 3_001
    assert open_dataset(rows, PrivacyUnit("mail+pay")).people == 3_000


def test_a_panel_with_no_key_is_found_although_its_first_rows_show_no_sex(spark, monkeypatch):
    monkeypatch.setattr(probing, "_MOST_ROWS", 2_000)
    random = np.random.default_rng(0)
    staff = pl.DataFrame({"sex": ["F", "M"] * 3_000, "pay": random.lognormal(10, 0.5, 6_000).round(2)})
    panel = pl.concat(staff.with_columns(year=year) for year in (2023, 2024, 2025)).sort("year", "sex")
    with pytest.raises(InputError, match='share "sex" and "pay"'):
        open_dataset(spark.createDataFrame(panel.to_arrow()), PrivacyUnit())


def test_one_large_client_is_found_on_spark(on_spark):
    random = np.random.default_rng(0)
    born = pl.Series(random.integers(-9_000, 11_000, 500)).cast(pl.Date)
    rows = pl.DataFrame({"sex": ["F", "M"] * 250, "born": born, "pay": random.lognormal(10, 0.5, 500)})
    with pytest.raises(InputError, match=r'Some rows.*"sex", "born" and "pay"'):
        open_dataset(on_spark(pl.concat([rows, *[rows[0]] * 20])), PrivacyUnit())
