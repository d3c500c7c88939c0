import math

import pytest

from discreet import private_statistics
from discreet.register.register import Register


def preview(declared, **options):
    return private_statistics(None, preview=True, **{"epsilon": 0.5} | declared | options)


def test_a_count_has_the_margin_of_laplace_noise_and_nothing_is_read_or_spent(declared, home):
    (forecast,) = preview(declared, count=True, by="sex", size=900, accuracy=3).forecasts
    assert (forecast.group_size, forecast.margin) == (450, pytest.approx(math.log(20) / 0.5))
    assert forecast.epsilon_needed == pytest.approx(math.log(20) / 3)
    assert list(home.iterdir()) == Register().budgets.balances() == []


@pytest.mark.parametrize("delta", [0, 1e-3])
def test_the_epsilon_needed_gives_the_wanted_accuracy(declared, delta):
    tables = [{"mean": "age", "where": f"days > {days}"} for days in range(12)]
    options = {"tables": tables, "size": 5_000, "accuracy": 0.5, "delta": delta}
    first = preview(declared, **options)
    assert first.mechanism == ("Gaussian" if delta else "Laplace")
    second = preview(declared, **options, epsilon=first.forecasts[0].epsilon_needed)
    assert second.forecasts[0].margin == pytest.approx(0.5, rel=1e-3)


def test_margins_are_those_that_a_release_then_has(people, declared):
    options = {"count": True, "sum": "days", "mean": "age", "ratio": "claims/days", "per": 365, "guess": 0.3}
    options |= {"by": "sex", "median": "days"}
    table = private_statistics(people, population="motor", epsilon=0.5, **declared, **options).table.filter(sex="f")
    margins = [forecast.margin for forecast in preview(declared, size=len(people), **options).forecasts]
    margins[3] *= 1.5  # the median's, as the preview says
    assert ((table["high"] - table["low"]) / 2).to_list() == pytest.approx(margins, rel=0.3)


def test_the_chart_is_the_lectures(declared):
    result = preview(declared, mean="age", public_n=487)
    (curves,) = result.curves
    assert curves.margins[100_000] == pytest.approx([math.log(20) * 82 / 100_000 / each for each in curves.epsilons])
    assert "<svg" in result._repr_html_()


def test_undeclared_groups_show_their_threshold(declared):
    assert "noisy count of at least 152" in preview(declared, count=True, by="town", delta=1e-6).method
