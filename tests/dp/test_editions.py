"""Identical figures for a new extract would show that nobody joined or left."""

import datetime
import os

import numpy as np
import polars as pl
import pytest

import discreet
from discreet.register import budget_ledger

ROWS = pl.DataFrame({"cost": np.random.default_rng(0).uniform(0, 100, 300).round(2)})
THEN = datetime.datetime(2025, 3, 31, 12).astimezone()
ASKED = {"one_row_per_person": True, "population": "motor", "epsilon": 1, "budget": 10}


def statistics(data, **more):
    return discreet.private_statistics(data, mean="cost", bounds={"cost": (0, 100)}, **ASKED, **more).charged


def synthesis(data, **more):
    return discreet.synthesise(data, columns={"cost": {"role": "other", "bounds": [0, 100]}}, **ASKED, **more).charged


@pytest.mark.parametrize("charged", [statistics, pytest.param(synthesis, marks=pytest.mark.slow)])
def test_a_later_extract_of_the_same_rows_never_gets_the_old_figures_unasked(tmp_path, monkeypatch, charged):
    march, april = tmp_path / "march.csv", tmp_path / "april.csv"
    ROWS.write_csv(march)
    ROWS.write_csv(april)
    os.utime(march, (THEN.timestamp(),) * 2)
    with monkeypatch.context() as earlier:
        earlier.setattr(budget_ledger, "timestamp", THEN.isoformat)
        assert charged(march) == 1
    assert charged(march) == 0
    for extract in (april, ROWS):
        with pytest.raises(discreet.InputError, match="2025-03-31"):
            charged(extract)
    assert (charged(april, edition="2025-03-31"), charged(april, edition="April")) == (0, 1)
