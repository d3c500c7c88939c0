"""How the cells of a text file become a typed column."""

from datetime import UTC, date, datetime, time

import numpy as np
import polars as pl
import pytest

from discreet import InputError, read
from discreet.tables.cells import numbers
from discreet.tables.read import open_table
from discreet.tables.row_by_row import read_row_by_row
from discreet.tables.sample import sample_people


@pytest.fixture
def saved(tmp_path):
    """A file with semicolons, which implies no decimal mark, whose column "Value" holds the cells."""

    def save(cells):
        path = tmp_path / "cells.csv"
        path.write_text("Row;Value\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells)), encoding="utf-8")
        return path

    return save


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12", " -3 ", "+4", ""], [12, -3, 4, None]),
        (["12.0", "7.00"], [12, 7]),
        (["0.0", "-0.0", "-0.1"], [0.0, 0.0, -0.1]),
        (["1,5", "1.234,25", "1\u00a0234,5"], [1.5, 1234.25, 1234.5]),
        (["1,234.5", "1'000.25", "2e-3"], [1234.5, 1000.25, 0.002]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["(5)", "6-", "−7"], [-5, -6, -7]),
        (["€ 1.200,50", "-€3"], [1200.5, -3.0]),
        (["1", "NA", "n/a", "NULL", "-", "#DIV/0!", ".", "NaN"], [1, *[None] * 7]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["31/01/2024", "1/2/2024"], [date(2024, 1, 31), date(2024, 2, 1)]),
        (["01/31/2024", "1/2/2024"], [date(2024, 1, 31), date(2024, 1, 2)]),
        (["31.01.2024", "2024-02-01"], [date(2024, 1, 31), date(2024, 2, 1)]),
        (["31JAN2024", "31 January 2024", "Jan 31, 2024", "31-Jan-24", "2024/1/31"], [date(2024, 1, 31)] * 5),
        (["01/01/2024", "02/02/2024"], [date(2024, 1, 1), date(2024, 2, 2)]),
        (["2024-01-31 00:00:00"], [date(2024, 1, 31)]),
        (
            ["2024-01-31T10:20:30.5", "1/31/2024 1:05 PM"],
            [datetime(2024, 1, 31, 10, 20, 30, 500000), datetime(2024, 1, 31, 13, 5)],
        ),
        (["2024-01-31T10:00:00-01:30", "2024-01-31T11:30:00Z"], [datetime(2024, 1, 31, 11, 30, tzinfo=UTC)] * 2),
        (["(5 %)", "6%-", "% 7", "\ufeff8%"], [-5, -6, 7, 8]),
        (["\uff11\uff12\uff0e\uff15", "3"], [12.5, 3.0]),
        (["10:20:30"], [time(10, 20, 30)]),
        (["Ford ", "N/A", "NA", "Zu\u0308rich"], ["Ford", None, None, "Zürich"]),
    ],
)
def test_each_spelling_gives_its_value(saved, cells, expected):
    values = read(saved(cells))["Value"].to_list()
    assert [(type(value), value) for value in values] == [(type(value), value) for value in expected]


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "75001"],
        ["12345678901234567890123", "1"],
        ["+33123456789", "+33123456780"],
        ["1E5", "12E3"],
        ["12€50", "3€20"],
        ["1.1", "1.10", "1.2"],
        ["DE", "NA", "ZA", "Other"],
        ["None", "Basic", "Null", "-"],
        ["1", "2", "*"],
        ["up to 18", "19", "20", "from 21"],
        ["12-34-56", "65-43-21"],
        ["1.2.3", "1.4.2"],
        ["€5", "$6"],
    ],
)
def test_codes_and_categories_stay_as_spelt(saved, cells):
    assert read(saved(cells))["Value"].to_list() == cells


@pytest.mark.parametrize(
    ("cell", "flag", "option", "expected"),
    [
        ("1.234", "decimal_mark=", {"decimal_mark": ","}, 1234),
        ("1.234", "decimal_mark=", {"decimal_mark": "."}, 1.234),
        ("1,234", "decimal_mark=", {"decimal_mark": "."}, 1234),
        ("01/02/2024", "date_order=", {"date_order": "dmy"}, date(2024, 2, 1)),
        ("01/02/2024", "date_order=", {"date_order": "mdy"}, date(2024, 1, 2)),
        ("01/02/03", "date_order=", {"date_order": "ymd"}, date(2001, 2, 3)),
        ("01/02/2024", "date_order=", {"date_format": {"value": "%m/%d/%Y"}}, date(2024, 1, 2)),
        ("01/02/2024", "date_order=", {"as_text": "Value"}, "01/02/2024"),
    ],
)
def test_two_readings_stop_until_an_option_settles_them(saved, cell, flag, option, expected):
    path = saved(["", cell])
    with pytest.raises(InputError, match=f'"Value".* row 2 .*{flag}') as refusal:
        read(path)
    assert cell not in str(refusal.value)
    assert read(path, **option)["Value"].to_list() == [None, expected]


def test_a_column_in_doubt_is_harmless_until_it_is_used(saved):
    table = open_table(saved(["01/02/2024"] * 50), ["row"])
    assert table.select(["row"]).collect().height == 50
    for use in (
        table.collect,
        lambda: table.requiring(["VALUE"]),
        lambda: sample_people(table, 10, person=None, seed=0),
    ):
        with pytest.raises(InputError, match="date_order="):
            use()


def test_one_column_proves_the_decimal_mark_for_the_others(tmp_path):
    path = tmp_path / "marks.csv"
    path.write_text("Rate;Value\n0,5;1.234\n")
    assert read(path).row(0) == (0.5, 1234)
    path.write_text('Rate,Value\n1.234,"1,234"\n')
    assert read(path).row(0) == (1.234, 1234)


def test_a_date_against_the_given_order_is_refused(saved):
    with pytest.raises(InputError, match=r"row 2 .* not in the order dmy"):
        read(saved(["01/02/2024", "01/31/2024"]), date_order="dmy")


def two_digit_years(first, last):
    """Dates from so many years after today to so many, and their spellings."""
    days = [date(date.today().year + ahead, 1, 31) for ahead in range(first, last + 1)]
    return days, [f"{day:%d/%m/%y}" for day in days]


@pytest.mark.parametrize("years", [(-65, -65), (-97, -18), (-105, -18), (-95, 0), (-30, 3), (0, 1), (-17, 18)])
def test_years_of_two_digits_get_their_century_from_the_column(saved, caplog, years):
    days, cells = two_digit_years(*years)
    assert read(saved(cells), date_order="dmy")["Value"].to_list() == days
    assert "two digits" in caplog.text


@pytest.mark.parametrize("years", [(-92, -92), (-97, -65), (1, 35), (-99, 0), (-122, -52)])
def test_years_that_suit_two_centuries_need_the_last_one(saved, years):
    days, cells = two_digit_years(*years)
    with pytest.raises(InputError, match=r"two digits.*last_year="):
        read(saved(cells), date_order="dmy")
    assert read(saved(cells), date_order="dmy", last_year={"value": days[-1].year})["Value"].to_list() == days


@pytest.mark.parametrize("options", [{}, {"date_format": {"Value": "%d/%m/%y"}}])
def test_a_fixed_century_is_refused_where_the_column_speaks_against_it(saved, options):
    days, cells = two_digit_years(-97, -18)

    def labels(**more):
        return read_row_by_row(open_table(saved(cells), **options, **more), [], {"Value": ()}).collect()["Value"]

    with pytest.raises(InputError, match="last_year="):
        labels()
    assert labels(last_year={"Value": days[-1].year}).cast(pl.String).to_list() == list(map(str, days))


def test_a_late_word_among_amounts_is_named_by_its_row(saved):
    path = saved([*range(89_999), "Smith"])
    with pytest.raises(InputError, match=r"row 90,000\..*missing=.*as_text=") as refusal:
        read(path)
    assert "Smith" not in str(refusal.value)
    assert read(path, missing="Smith")["Value"].tail(2).to_list() == [89_998, None]
    assert read(path, as_text="Value")["Value"].tail(2).to_list() == ["89998", "Smith"]


@pytest.mark.parametrize("cells", [[*range(500), "A17"], [*[1, 2] * 250, "other"]])
def test_codes_that_turn_to_text_keep_every_value_with_one_remark(saved, cells, caplog):
    table = open_table(saved(cells), ["Value"])
    assert table.collect()["Value"].to_list() == list(map(str, cells))
    assert caplog.text.count("first in row 501") == 1


@pytest.mark.parametrize("odd", ["MALE", "Male.", "\uff2dale"])
def test_categories_that_look_alike_stay_apart_with_a_remark(saved, odd, caplog):
    assert read(saved(["Male", odd]))["Value"].to_list() == ["Male", odd]
    assert "differ only in" in caplog.text


def test_serial_and_compact_dates_are_read_on_request(saved):
    assert read(saved([45322, "NA"]), date_format={"Value": "excel"})["Value"].to_list() == [date(2024, 1, 31), None]
    assert read(saved([20240131]), date_format={"Value": "%Y%m%d"})["Value"][0] == date(2024, 1, 31)
    with pytest.raises(InputError, match="row 2"):
        read(saved([20240131, 20241301]), date_format={"Value": "%Y%m%d"})


def test_the_quick_way_with_numbers_agrees_with_the_careful_one(saved, monkeypatch):
    random = np.random.default_rng(3)
    columns = [
        random.integers(-(10**17), 10**17, 300),
        random.normal(size=300).round(4),
        10 ** random.normal(-3, 4, 300),
    ]
    spelt = [columns[0], [str(value).replace(".", ",") for value in columns[1]], columns[2]]
    quick = [read(saved(column))["Value"] for column in spelt]
    assert all(numbers.find_plain(pl.Series(each).cast(pl.String), False, []) for each in spelt)
    monkeypatch.setattr(numbers, "_kinds_of", lambda spelling: [])
    for column, cells, values in zip(columns, spelt, quick, strict=True):
        assert read(saved(cells))["Value"].to_list() == values.to_list() == column.tolist()


@pytest.mark.parametrize(("stray", "value"), [("Smith", None), ("007", 7), ("1,5", None), ("*", None)])
def test_in_a_column_named_as_numeric_one_cell_never_changes_the_others(saved, stray, value):
    amounts = [number + 0.25 for number in range(200)]
    table = open_table(saved([*amounts, stray]), ["value"], numeric=["value"])
    assert table.collect()["value"].to_list() == [*amounts, value]


def test_naming_a_column_as_numeric_settles_no_doubt_and_empties_no_text(saved):
    assert open_table(saved(["a", "b", "1"]), numeric=["Value"]).types["Value"] == "text"
    with pytest.raises(InputError, match="decimal_mark="):
        open_table(saved(["1.234"]), ["Value"], numeric=["Value"])
