"""SAS, Stata, SPSS and R."""

from datetime import date, datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import rdata

from discreet import InputError, read
from discreet.model.recodings import Bands
from discreet.tables.classes import count_classes
from discreet.tables.people import count_people
from discreet.tables.read import open_table
from discreet.tables.write import write_table

LABELS = {"Sex": {1: "Male", 2: "Female"}, "Trust": {1: "Not at all", 5: "Fully"}}


@pytest.fixture(params=[".sav", ".dta"])
def survey(request, tmp_path):
    path, refused = tmp_path / f"survey{request.param}", "r" if request.param == ".dta" else -8
    rows = pd.DataFrame(
        {
            "Sex": [2, 1, 2],
            "Trust": [1, 3, refused],
            "Born": [date(1950, 1, 31), None, date(2001, 2, 3)],
            "Code": ["01", "", "NA"],
        }
    )
    described = {"column_labels": {"Sex": "Sex at birth"}, "variable_value_labels": LABELS}
    if request.param == ".dta":
        pyreadstat.write_dta(rows, path, missing_user_values={"Trust": ["r"]}, **described)
    else:
        pyreadstat.write_sav(rows, path, missing_ranges={"Trust": [{"lo": -9, "hi": -1}]}, **described)
    return path


def outside_reading(path, **options):
    return (pyreadstat.read_dta if path.suffix == ".dta" else pyreadstat.read_sav)(
        path, output_format="dict", **options
    )


def test_labels_dates_and_missing_codes_are_read(survey):
    assert read(survey).rows() == [
        ("Female", 1, date(1950, 1, 31), "01"),
        ("Male", 3, None, None),
        ("Female", None, date(2001, 2, 3), "NA"),
    ]


def test_labels_are_kept_and_suppression_is_a_labelled_missing_code(survey):
    table, path = open_table(survey, ["SEX"]), survey.with_stem("release")
    rows = pl.DataFrame({"SEX": ["Female", "*", None], "Trust": [1, 3, 5], "Age": ["34", "*", "1.5"]})
    write_table(table.with_rows(rows), path)
    assert outside_reading(path)[0] == {"SEX": [2, None, None], "Trust": [1, 3, 5], "Age": [34, None, 1.5]}
    values, about = outside_reading(path, user_missing=True)
    assert about.variable_value_labels["SEX"] == {2: "Female", values["SEX"][1]: "*"}
    assert about.variable_value_labels["Trust"] == LABELS["Trust"]
    assert about.column_names_to_labels["SEX"] == "Sex at birth"
    assert read(path).equals(rows)


def test_bands_are_coded_in_their_own_order(tmp_path):
    write_table(pl.DataFrame({"Age": ["over 100", "*", "up to 25", "over 25 to 100"]}), tmp_path / "out.dta")
    assert outside_reading(tmp_path / "out.dta")[0] == {"Age": [3, None, 1, 2]}


@pytest.mark.parametrize("ending", [".sav", ".dta"])
def test_a_name_that_the_format_forbids_becomes_the_label(tmp_path, ending):
    rows, seen = pl.DataFrame({"Sum (€)": [1], "sum [$]": [2], "2nd": [3], "in": [4], "x" * 40: [5]}), []
    write_table(rows, tmp_path / f"out{ending}", guard=lambda table: seen.append(table.collect()))
    assert outside_reading(tmp_path / f"out{ending}")[1].column_labels == rows.columns
    assert seen[0].equals(rows)


def test_a_sas_transport_file_is_read_with_its_dates(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"Age": [30, None], "Start": [date(2024, 1, 31)] * 2}), tmp_path / "a.xpt")
    assert read(tmp_path / "a.xpt").rows() == [(30, date(2024, 1, 31)), (None, date(2024, 1, 31))]


def test_an_r_file_with_several_tables_asks_which(tmp_path):
    rows = pd.DataFrame({"Age": [30, 40]})
    rdata.write_rda(tmp_path / "a.rda", {"policies": rows, "claims": rows.head(1), "note": "x"})
    with pytest.raises(InputError, match=r'"policies" and "claims".*sheet='):
        read(tmp_path / "a.rda")
    assert read(tmp_path / "a.rda", sheet="claims").rows() == [(30,)]


def test_r_dates_factors_labels_and_missing_values_are_read():
    assert read(Path(__file__).with_name("classes.rds")).rows() == [
        (date(2024, 1, 31), datetime(2024, 7, 1, 12), "Female", 1, None, 30, None, "NA", True, 9007199254740993),
        (None, None, None, 3, "Theft", None, 1.5, None, None, None),
    ]


@pytest.mark.slow
def test_the_lectures_r_file_is_read_as_it_is(public_data, lecture):
    table = open_table(public_data("pg15training.rda"))
    keys = {key: Bands.of(key, lecture["band"][key]) if key in lecture["band"] else None for key in lecture["keys"]}
    assert (table.row_count, count_people(table, "PolNum"), len(count_classes(table, keys))) == (100_021, 100_000, 765)


def test_a_stata_float_is_the_number_that_was_typed(tmp_path):
    pd.DataFrame({"Rate": [5.1]}, dtype="float32").to_stata(tmp_path / "a.dta", write_index=False)
    assert read(tmp_path / "a.dta").item() == 5.1


def test_stata_refuses_infinity_by_naming_its_column(tmp_path):
    with pytest.raises(InputError, match='"Ratio" holds a number too large for Stata, or infinity'):
        write_table(open_table(pl.DataFrame({"Ratio": [1.5, float("inf")]})), tmp_path / "out.dta")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("period", "month"), [("tm", 11), ("tq", 10), ("th", 7)])
def test_statas_periods_are_read_as_their_first_days(tmp_path, period, month):
    rows = pd.DataFrame({"Start": pd.to_datetime(["1955-11-20", None, "2024-11-02"])})
    rows.to_stata(tmp_path / "rows.dta", convert_dates={"Start": period})
    assert read(tmp_path / "rows.dta")["Start"].to_list() == [date(1955, month, 1), None, date(2024, month, 1)]
