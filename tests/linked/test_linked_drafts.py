import tomllib

import polars as pl
import pytest
import xlsxwriter
from linked_tables import BOOK, book, fleets, write_linked

import discreet
from discreet import InputError


def drafted(data, tmp_path):
    tables = tomllib.loads(discreet.draft_spec(data, output=tmp_path / "release.toml").text)["tables"]
    return {name: {key: value for key, value in lines.items() if key != "path"} for name, lines in tables.items()}


@pytest.mark.slow
def test_keys_links_and_times_are_found_in_any_order_of_files_and_the_draft_runs(tmp_path):
    write_linked(tmp_path, book(600), BOOK)
    assert drafted([tmp_path / f"{name}.parquet" for name in reversed(BOOK)], tmp_path) == BOOK
    preview = discreet.run(tmp_path / "release.toml", preview=True).recipients
    assert "4 linked tables" in preview["partner"].outlook.gets
    assert "4 linked tables" in preview["analysts"].outlook.gets


def test_a_link_under_another_name_is_found_and_two_columns_called_id_are_none(tmp_path):
    found = drafted(fleets(300), tmp_path)
    assert {name: (lines.get("parent"), lines.get("on")) for name, lines in found.items()} == {
        "firms": (None, None),
        "covers": ("firms", "firm"),
        "losses": ("covers", "cover"),
        "drivers": ("firms", "firm"),
    }


def test_the_time_is_the_start_and_not_the_end(tmp_path):
    years = book(300)["years"].select("policy", ends=pl.col("ends"), begins=pl.col("begins"))
    assert drafted({"policies": book(300)["policies"], "years": years}, tmp_path)["years"]["time"] == "begins"


def test_the_sheets_of_a_workbook_are_linked_and_one_of_notes_is_left_out(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        pl.DataFrame({"topic": ["Source"], "text": ["An extract"]}).write_excel(workbook, "Notes")
        for name in ("clients", "policies"):
            book(300)[name].write_excel(workbook, name)
    assert drafted(tmp_path / "book.xlsx", tmp_path) == {
        "clients": {"sheet": "clients", "key": "client"},
        "policies": {"sheet": "policies", "key": "policy", "parent": "clients"},
    }


def test_a_repeated_key_is_reported_and_tables_with_no_link_are_refused(tmp_path):
    clients, policies = book(300)["clients"], book(300)["policies"]
    with pytest.raises(InputError, match='"client" repeats'):
        drafted({"clients": pl.concat([clients, clients.head(1)]), "policies": policies}, tmp_path)
    with pytest.raises(InputError, match="could not all be linked"):
        drafted({"clients": clients, "policies": policies.drop("client")}, tmp_path)
