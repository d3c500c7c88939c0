import polars as pl
import pytest
from specs import portfolio, recipient, record_in, write_spec

import discreet
from discreet.model.checks import Check
from discreet.model.errors import InputError
from discreet.techniques.synthetic import with_private_offer

COLUMNS = """
[columns]
PolNum = { role = "identifier" }
Gender = { role = "quasi", values = ["Female", "Male"] }
Age = { role = "quasi", bands = [25.5, 35.5], from_data = true }
Category = { role = "other" }
"""
PUBLIC = recipient("everybody", "reinsurer", relationship="public", knows=None, max_rows=1)

pytestmark = pytest.mark.usefixtures("seeded")


@pytest.mark.slow
def test_the_public_gets_private_rows_a_note_and_the_same_file_again(tmp_path):
    spec = write_spec(tmp_path, PUBLIC, columns=COLUMNS, data=portfolio(3001))
    outlook = discreet.run(spec, preview=True).recipients["everybody"].outlook
    assert (outlook.cost, outlook.warnings) == ("Epsilon 1 and delta 1e-06, for good. Epsilon 0 would be left.", [])
    released = discreet.run(spec, output=tmp_path / "out").recipients["everybody"]
    assert (released.technique, released.verdict) == ("private-synthetic", "pass")
    package = released.folder / "package"
    note, rows = " ".join((package / "README.txt").read_text().split()), pl.read_csv(package / "data.csv")
    assert rows.columns == ["Gender", "Category", "Age"]
    assert "are too small" in note
    assert "Any other association is only what those imply" in note
    assert "The domain of Age and Category was found with noise" in note
    assert "3,001" not in note
    assert record_in(released.folder)["measured"]["evaluation"]["folds"] == 3
    flags = {"population": "motor", "person": "PolNum", "max_rows": 1, "columns": spec}
    again = discreet.synthesise(tmp_path / "policies.parquet", epsilon=1, **flags)
    assert again.charged == 0
    assert again.table.equals(rows)


@pytest.mark.parametrize(("rows", "verdict"), [(3000, "pass"), (150, "fail")])
def test_only_the_noise_decides_whether_it_is_released(tmp_path, monkeypatch, rows, verdict):
    def refuse(*_):
        raise InputError("These rows cannot be evaluated.")

    monkeypatch.setattr("discreet.techniques.private_synthetic.assign_folds", refuse)
    spec = write_spec(tmp_path, PUBLIC, columns=COLUMNS, data=portfolio(rows))
    warnings = discreet.run(spec, preview=True).recipients["everybody"].outlook.warnings
    assert any("likely to fail" in each for each in warnings) == (verdict == "fail")
    released = discreet.run(spec, output=tmp_path / "out").recipients["everybody"]
    assert [(check.name, check.status) for check in released.checks] == [
        ("Privacy budget", "pass"),
        ("Usable columns", verdict),
    ]
    controls = record_in(released.folder)["controls"]
    assert [controls[stage][0]["basis"] for stage in ("Collection", "Sharing")] == ["missing", "declared"]


def test_it_is_offered_once_where_tested_synthesis_is_inconclusive():
    checks = [Check(status, status, "", "Add rows.") for status in ("pass", "fail", "inconclusive", "inconclusive")]
    assert ["private-synthetic" in each.remedy for each in with_private_offer(checks)] == [False, False, True, False]
