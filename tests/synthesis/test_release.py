"""Synthetic data in `run`: what is tested, and what the recipient is told."""

import re

import numpy as np
import polars as pl
import pytest
from specs import fix_seeds, recipient

import discreet
from discreet.synthesis.associations import compare_associations
from discreet.synthesis.capacity import smoothing_for
from discreet.synthesis.protected import ProtectedModel
from discreet.techniques.core.synthetic_notes import column_notes


def release(folder, real, source="", **settings):
    folder.mkdir(exist_ok=True)
    real.write_parquet(folder / "real.parquet")
    columns = "".join(f"{name} = {{ role = 'quasi' }}\n" for name in real.columns if name != "w")
    head = f"[data]\npath = 'real.parquet'\npopulation = 'p'\none_row_per_person = true\n{source}\n[columns]\n{columns}"
    asked = recipient("partner", "reinsurer", **{"knows": [], "target": None, "format": "parquet", **settings})
    (folder / "release.toml").write_text(head + asked, "utf-8")
    record = discreet.run(folder / "release.toml", output=folder / "out").records["partner"]
    files = folder / "out" / "partner" / record.files_are_in
    return record, pl.read_parquet(files / "data.parquet"), " ".join((files / "README.txt").read_text("utf-8").split())


@pytest.fixture
def real(monkeypatch):
    fix_seeds(monkeypatch)
    random = np.random.default_rng(0)
    is_rich = random.random(1_500) < 0.5
    income = (np.where(is_rich, 80_000, 20_000) * random.lognormal(0, 0.1, 1_500)).round()
    loss = random.lognormal(6, 1.5, 1_500).round(2)
    return pl.DataFrame({"rich": is_rich, "income": income, "loss": loss, "w": np.where(is_rich, 10.0, 30.0)})


def test_a_weight_is_used_and_the_package_says_what_to_rely_on(tmp_path, real):
    record, made, note = release(tmp_path, real, "weight = 'w'")
    assert record.verdict == "pass"
    assert made.columns == ["rich", "income", "loss"]
    assert made["income"].mean() == pytest.approx(np.average(real["income"], weights=real["w"]), rel=0.05)
    assert "in proportion to the weight w" in note
    assert "strongest first: rich with income." in note
    assert re.search(r"Pareto tail: [^.]*loss above \d+00\.", note)


@pytest.mark.slow
def test_the_size_of_the_file_changes_no_test_and_a_large_one_is_tested_further(tmp_path, real):
    runs = {rows: release(tmp_path / str(rows), real.drop("w", "rich"), rows=rows) for rows in (None, 700, 701, 2_000)}
    tested = {rows: record.measured["evaluation"] for rows, (record, *_) in runs.items()}
    assert tested[700] == tested[701] == tested[None]
    assert (tested[None]["folds"], tested[None]["rows"]["train"]) == (5, 1_500)
    assert tested[2_000]["rows"]["synthetic"] == 6_000
    assert all(made.equals(runs[2_000][1][: len(made)]) for _, made, _ in runs.values())


def test_a_large_model_is_smoothed_and_so_is_each_fold_that_stands_for_it(tmp_path, real, monkeypatch):
    fits, fit = [], ProtectedModel.fit.__func__

    def watched(cls, rows, people, options):
        fits.append((options.smoothing, (model := fit(cls, rows, people, options)).size))
        return model

    monkeypatch.setattr(ProtectedModel, "fit", classmethod(watched))
    monkeypatch.setattr("discreet.techniques.core.trial.smoothing_for", lambda *_: 15)
    record, _, note = release(tmp_path, real.drop("w", "loss"))
    assert [smoothing for smoothing, _ in fits[-7:]] == [0] + [15] * 6
    assert record.measured["synthesis"]["model_size"] == fits[-6][1] <= fits[-7][1]
    assert "strongest first: rich with income." in note


def test_smoothing_spares_small_models_small_tables_and_those_with_a_holdout():
    assert smoothing_for(1_000, 10_000, 1) == 15
    assert smoothing_for(200, 10_000, 1) == smoothing_for(1_000, 2_000, 1) == smoothing_for(1_000, 50_000, 0.2) == 0


def test_a_lost_association_is_named(real):
    real = real.drop("w").with_columns(limit=(pl.col("loss") / 100).round())
    made = real.with_columns(pl.col("limit").shuffle(0))
    for rows in (real, real.shift()):  # in the second, one person is blank throughout
        kept, weakened = compare_associations(rows, made, np.arange(1_500), 1_500)
        assert (kept, weakened) == ([("rich", "income")], [("loss", "limit")])


def test_the_note_does_not_show_that_one_odd_person_is_in_the_table():
    usual = pl.DataFrame({"illness": ["none", "asthma"] * 150, "children": [0, 1, 2] * 100})
    odd = pl.concat([usual, pl.DataFrame({"illness": ["leprosy"], "children": [11]})])
    made = [discreet.synthesise(rows, seed=1, one_row_per_person=True) for rows in (usual, odd)]
    assert made[1].pooled
    assert list(column_notes(made[0], None)) == list(column_notes(made[1], None))
