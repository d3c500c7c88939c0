"""Differential privacy in `run`: the preview, the check of each statistic, and what counts as public."""

import zipfile
from pathlib import Path

import pytest

import discreet
from discreet.register.register import Register

SPEC = """
[data]
path = "rows.parquet"
population = "motor"
one_row_per_person = true
{data}
[columns]
sex = {{ role = "quasi", values = ["f", "m"] }}
age = {{ role = "quasi", bands = [33, 47], bounds = [17, 91], from_data = true }}
region = {{ role = "quasi", values = ["east", "north", "west", "rare"], from_data = true }}
value = {{ role = "sensitive", bounds = [0, 400] }}
"""
RECIPIENT = """
[recipients.{}]
relationship = "external"
needs = "aggregates"
purpose = "Study"
knows = []
epsilon = {}
tables = [{}]
"""
COUNTS = '{ by = "sex", count = true }'


@pytest.fixture
def spec(people, tmp_path):
    people.write_parquet(tmp_path / "rows.parquet")

    def write(*recipients, data=""):
        (tmp_path / "release.toml").write_text(
            SPEC.format(data=data) + "".join(RECIPIENT.format(*each) for each in recipients)
        )
        return tmp_path / "release.toml"

    return write


def outlooks(path):
    return [each.outlook for each in discreet.run(path, preview=True).recipients.values()]


def test_a_preview_follows_the_budget_through_the_recipients_and_spends_nothing(spec, home):
    first, same, refused = outlooks(spec(("a", 0.6, COUNTS), ("b", 0.6, COUNTS), ("c", 0.5, COUNTS)))
    assert [float(each.figures["left"]) for each in (first, same, refused)] == [0.4] * 3
    assert [each.figures["refused"] for each in (first, same, refused)] == [False, False, True]
    assert "would refuse" in refused.warnings[0]
    (forecast,) = first.figures["forecasts"]
    assert (forecast.groups, forecast.margin, forecast.usable) == (2, 5, 1)
    assert list(home.iterdir()) == []


def test_a_stored_answer_is_free_and_dated_but_an_edition_is_charged(spec, tmp_path):
    discreet.run(spec(("a", 0.25, COUNTS)), output=tmp_path / "out")
    (again,), (fresh,) = (outlooks(spec(("a", 0.25, COUNTS), data=each)) for each in ("", 'edition = "June"'))
    assert [(each.figures["stored"], each.figures["left"]) for each in (again, fresh)] == [(True, 0.75), (False, 0.5)]
    assert "The noise was drawn on 2" in (tmp_path / "out/a/package/README.txt").read_text()
    assert len(Register().budgets.charges()) == 1


def test_good_counts_do_not_carry_an_unusable_statistic_and_the_preview_says_so(spec, tmp_path):
    path = spec(("a", 1, '{ by = "region", count = true }, { mean = "value" }'))
    assert "mean of value" in outlooks(path)[0].warnings[0]
    (check,) = discreet.run(path, output=tmp_path / "out").records["a"].unpassed
    assert "mean of value" in check.finding


def test_nothing_that_a_draft_took_from_the_data_reaches_the_package(spec, tmp_path):
    path = spec(("a", 1, '{ by = "age", count = true }, { by = "region", count = true, mean = "age" }'))
    assert discreet.run(path, output=tmp_path / "out").exit_status == 0
    package = " ".join(" ".join(file.read_text().split()) for file in (tmp_path / "out/a/package").iterdir())
    assert "east" in package
    assert not [each for each in ("rare", "up to 33", "over 47", "from 17") if each in package]


def test_an_answer_of_version_1_keeps_its_date_and_says_what_it_did_not_measure(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "stored/version-1.zip") as files:
        files.extractall(tmp_path)
    (charge,) = Register(tmp_path / "register").budgets.charges()
    asked = [{"by": "Gender", "count": True}, {"by": "Age", "count": True}, {"by": "Value", "count": True}]
    groups = {
        "values": {"Gender": ["Female", "Male"]},
        "band": {"Age": [25, 35, 45, 55, 65], "Value": [5e3, 15e3, 3e4]},
    }
    options = {"population": "motor", "person": "PolNum", "epsilon": 0.5, "home": tmp_path / "register"}
    result = discreet.private_statistics(tmp_path / "case/policies.parquet", tables=asked, **groups, **options)
    assert (result.charged, result.drawn_on) == (0, charge.when[:10])
    assert "noise alone" in result.rules[-1]
