"""What users stored must open whole in every later release. Never make these archives again: add the next beside them.

`version-1.zip` holds a spec, a policy, a simulated table, a register with one grant, and a run in which only `pricing`
is signed. `version-1-techniques.zip` holds two runs on one register, with every technique, a hierarchy, households,
people with several rows, and a population that was spelt in two ways.
"""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from specs import record_in

import discreet

RECIPIENTS = ("pricing", "reinsurer", "university", "vendor")
RUNS = {
    "first": ("version-1.zip", "case/release.toml", "."),
    "motor": ("version-1-techniques.zip", "case/motor.toml", "motor"),
    "homes": ("version-1-techniques.zip", "case/homes.toml", "homes"),
}


def unpacked(archive, folder):
    with zipfile.ZipFile(Path(__file__).with_name(archive)) as files:
        files.extractall(folder)
    return folder


@pytest.fixture
def saved(tmp_path):
    return unpacked("version-1.zip", tmp_path)


def rows_in(release):
    files = (path for path in release.glob("*/*") if path.stem not in ("README", "dictionary"))
    frames = {path.name: pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path) for path in files}
    return {name: frame.sort(frame.columns).to_dicts() for name, frame in frames.items()}


def spent(folder):
    return sum(each.spent for each in discreet.show_register(home=folder / "register").budgets)


def test_the_register_opens_whole(saved):
    ledger = discreet.show_register(home=saved / "register").to_dict()
    assert [(each["population"], each["total"], each["spent"]) for each in ledger["budgets"]] == [("motor", 1.25, 0.5)]
    assert [(each["recipient"], each["epsilon"]) for each in ledger["charges"]] == [("vendor", 0.5)]
    assert [each["reason"] for each in ledger["grants"]] == ["Next year"]
    assert [(each["recipient"], each["state"] == "approved") for each in ledger["releases"]] == [
        (name, name == "pricing") for name in RECIPIENTS
    ]


@pytest.mark.parametrize("name", RECIPIENTS)
def test_each_release_verifies(saved, name):
    verified = discreet.verify(saved / name)
    assert (verified.intact, verified.signed) == (True, name == "pricing")


@pytest.mark.parametrize("name", RECIPIENTS[1:])
def test_signing_a_saved_record_loses_none_of_it(saved, name):
    before = record_in(saved / name)
    discreet.sign(saved / name, refuse=True, name="Privacy lead")
    after = record_in(saved / name)
    # Version 1 said that no identifier was in a package whether or not it had looked. That one fact is reworded.
    for record in (before, after):
        assert record["controls"]["Storage"].pop(0)["label"] == "Direct identifiers"
    after["subject"] = {key: after["subject"][key] for key in before["subject"]}  # it may have gained keys
    assert not any(check.pop("meaning") for check in after["checks"])
    assert {key for key in before if json.dumps(before[key]) != json.dumps(after[key])} == {"status", "approval"}


@pytest.mark.parametrize("run", RUNS)
def test_a_saved_spec_gives_every_recipient_the_same_rows_at_no_cost(tmp_path, run):
    archive, spec, releases = RUNS[run]
    folder = unpacked(archive, tmp_path)
    before = spent(folder)
    again = discreet.run(folder / spec, output=folder / "again")
    assert spent(folder) == before
    changed = [name for name in again.records if rows_in(folder / "again" / name) != rows_in(folder / releases / name)]
    assert {again.records[name].technique for name in changed} <= {"synthetic", "k-anonymity"}  # new methods
    assert all(discreet.verify(folder / releases / name, home=folder / "register").intact for name in again.records)


def test_a_newer_register_is_refused(saved):
    with closing(sqlite3.connect(saved / "register/register.sqlite")) as register:
        register.execute("PRAGMA user_version = 1000")
    with pytest.raises(discreet.InputError, match="newer"):
        discreet.show_register(home=saved / "register")
