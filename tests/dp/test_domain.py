from fractions import Fraction

import numpy as np
import polars as pl
import pytest

from discreet import private_statistics
from discreet.dp import domain, statistics
from discreet.dp.noise import add_noise
from discreet.dp.partitions import PartitionSelection
from discreet.dp.plan import PrivacyCost


def release(rows, **options):
    options = {"epsilon": 1, "delta": 1e-6, "count": True, "by": "town", "person": "who"} | options
    return private_statistics(rows, population="motor", **options)


def towns(sizes):
    return pl.DataFrame({"town": [town for town, size in sizes.items() for _ in range(size)]}).with_row_index("who")


def test_common_labels_are_found_in_their_natural_order_and_delta_is_charged():
    result = release(towns({10: 500, 9: 400, None: 300, 7: 1}))
    assert result.table["town"].to_list() == ["9", "10"]
    assert result.table["estimate"].to_list() == pytest.approx([400, 500], abs=15)
    assert (result.spent, result.delta_spent) == (1, 1e-6)
    assert release(towns({10: 500, 9: 400, None: 300, 7: 1})).table.equals(result.table)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (pl.Series([True, False]), ["false", "true"]),
        (pl.Series([0.1, float("inf")], dtype=pl.Float32), ["0.1"]),
        (pl.Series([1, 0]).cast(pl.Date), ["1970-01-01", "1970-01-02"]),
    ],
)
def test_labels_of_any_type_find_their_rows(values, labels):
    table = release(pl.DataFrame({"town": pl.concat([values] * 300)}).with_row_index("who")).table
    assert table["town"].to_list() == labels
    assert table["estimate"].to_list() == pytest.approx([300] * len(labels), abs=15)


def test_a_rare_label_is_never_released_however_lucky_its_noise_or_many_its_rows(monkeypatch):
    monkeypatch.setattr(statistics, "add_noise", lambda exact, noise: exact + 10**9)
    loner = pl.DataFrame({"who": [999] * 5_000, "town": "Lonely"}, schema_overrides={"who": pl.UInt32})
    result = release(pl.concat([towns({"Busy": 20, "Quiet": 19}), loner]), max_rows=100)
    assert result.table["town"].to_list() == ["Busy"]
    assert "Lonely" not in result.to_json() + result._repr_html_()


def test_finding_no_group_is_an_empty_table_and_no_error(tmp_path):
    options = {"mean": "who", "median": "who", "bounds": {"who": (0, 9)}, "output": tmp_path / "out.csv"}
    result = release(towns({1: 1, 2: 2}), **options)
    assert result.table.is_empty()
    assert (tmp_path / "out.csv").read_text().startswith("town,estimate,low,high")
    assert "No group had enough people" in result._repr_html_()


def test_where_there_are_too_many_labels_the_commonest_stay(monkeypatch):
    monkeypatch.setattr(domain, "MOST_NUMBERS", 3)
    assert release(towns({"a": 300, "b": 900, "c": 200, "d": 600})).table["town"].to_list() == ["b", "d"]


def test_the_label_that_one_person_brings_in_passes_no_more_often_than_delta():
    selection = PartitionSelection.costing(None, PrivacyCost(Fraction(1), Fraction(4, 100)))
    noisy = add_noise(np.full(20_000, selection.least), selection.noise)
    assert (noisy >= selection.threshold).mean() < 0.045
    assert (noisy >= selection.threshold - 1).mean() > 0.08


def test_the_threshold_is_fourteen_above_the_least_at_epsilon_one_and_delta_a_millionth():
    selection = PartitionSelection.costing(None, PrivacyCost(Fraction(1), Fraction(1, 10**6)))
    assert (selection.least, selection.threshold) == (20, 34)


def test_finding_groups_and_measuring_them_together_cost_epsilon(monkeypatch):
    calls = []
    monkeypatch.setattr(statistics, "add_noise", lambda exact, noise: calls.append((exact, noise)) or exact)
    rows = towns({"a": 500, "b": 500}).with_columns(kind=pl.lit("x"))
    for each in (rows, rows.head(-1)):
        release(each, by=["town", "kind"], budget=2)
    pairs = zip(calls[:4], calls[4:], strict=True)
    assert sum(np.abs(new - old).sum() / noise.scale for (new, noise), (old, _) in pairs) == pytest.approx(1)
