import pytest

from discreet.model.wording import exact, listed, number, percent


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (number(12263), "12,263"),
        (number(0.72849), "0.728"),
        (number(float("nan")), "undefined"),
        (percent(0.00765), "0.765%"),
        (percent(0.07), "7%"),
        (percent(0.9962, 2), "99.6%"),
        (percent(0.99998), "99.998%"),
        (percent(1 - 1e-16), "100%"),
        (exact(30000.0), "30000"),
        (exact(1e-7), "0.0000001"),
        (listed(["a", "b", "c"]), "a, b and c"),
    ],
)
def test_numbers_read_as_people_write_them(shown, expected):
    assert shown == expected
