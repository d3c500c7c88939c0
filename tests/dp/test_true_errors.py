import polars as pl
import pytest

from discreet import private_statistics
from discreet.dataset.dataset import Dataset
from discreet.dp.true_errors import true_errors
from discreet.tables.read import open_table


def test_a_figure_is_its_truth_plus_clamping_capping_and_noise():
    rows = pl.DataFrame(
        {"who": [*range(30), 0, 0, 0, 99], "g": ["big"] * 33 + ["small"], "x": [5] * 29 + [110, 5, 5, 5, 7654]}
    )
    options = {"person": "who", "max_rows": 2, "sum": "x", "bounds": {"x": (0, 10)}, "by": {"g": ["big", "small"]}}
    released = private_statistics(rows, population="motor", epsilon=1, **options)
    errors = true_errors(Dataset(open_table(rows)), released)
    big, small = errors.statistics[0].figures
    assert (big.truth, big.clamping, big.capping) == pytest.approx((270, -100, -10))
    assert big.truth + big.clamping + big.capping + big.noise == pytest.approx(released.table["estimate"][0])
    assert (small.group, small.truth, small.clamping, small.noise) == ("small", None, None, None)
    assert "7654" not in errors.to_json()
    assert "Noise against epsilon and group size" in errors._repr_html_()


def test_every_statistic_has_a_truth(people, declared):
    options = {"count": True, "mean": "age", "median": "age", "proportion": "claims > 0", "ratio": "claims/days"}
    released = private_statistics(people, population="motor", epsilon=1, band={"age": [40]}, **declared, **options)
    young = people.filter(pl.col("age") <= 40)
    plain = [len(young), young["age"].mean(), young["age"].median(), (young["claims"] > 0).mean()]
    plain.append(young["claims"].sum() / young["days"].sum())
    statistics = true_errors(Dataset(open_table(people)), released).statistics
    assert [each.figures[0].truth for each in statistics] == pytest.approx(plain)
    assert [each.largest_clamping for each in statistics[:4]] == [0] * 4
