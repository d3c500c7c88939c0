import csv
import itertools
import os
import zipfile
from datetime import date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pyarrow.parquet as pq
import pytest

from discreet import GuaranteeError, InputError, read
from discreet.tables.read import open_table
from discreet.tables.write import check_output, write_table

ENDINGS = [".csv", ".parquet", ".xlsx", ".dta", ".sav"]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "'=1", '=A1&",x"', "{=A1}", "<r><t>x</t></r>"]
AWKWARD = pl.DataFrame(
    {
        "Band": ["up to -30", "over -30 to 10", "*", None],
        "Code": ["1", "01", "1.0", None],
        "Pair": ["1", "1.0", "1", None],
        "Region": ["NA", "North", "None", None],
        "Note": ['a,"b"', "c;d\ne|f", "=1+1", None],
        "Rate": [1.234, 2.345, -3.456, None],
        "Count": [1, -2, 3, None],
        "Start": [date(2024, 1, 2), date(1950, 3, 4), date(2024, 5, 6), None],
        "Seen": [datetime(2024, 1, 2, 3, 4, 5)] * 3 + [None],
    }
)
MANY = pl.DataFrame({"Value": np.random.default_rng(0).random(20_000), "Label": ["a", "b"] * 10_000})


@pytest.mark.parametrize("ending", ENDINGS)
def test_what_is_written_reads_back_the_same(tmp_path, ending):
    path = tmp_path / f"out{ending}"
    for rows in (AWKWARD, *(AWKWARD.select(name).reverse() for name in AWKWARD.columns), AWKWARD.select("Band")):
        write_table(rows, path)
        assert read(path).to_dict(as_series=False) == rows.to_dict(as_series=False)


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_guard_sees_every_label_as_it_was_written(tmp_path, ending):
    random, seen = np.random.default_rng(5), []
    pieces = ["1", "0", ".", ",", ";", '"', "'", "=", "-", "*", "NA", "é", "\n", " x", "Total", "e"]
    rows = pl.DataFrame(
        {
            name: ["".join(random.choice(pieces, random.integers(1, 4))) for _ in range(300)]
            for name in ("=a", "7", "b, c")
        }
    )
    write_table(rows, tmp_path / f"out{ending}", guard=lambda table: seen.append(table.collect()))
    assert seen[0].to_dict(as_series=False) == rows.to_dict(as_series=False)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_long_id_keeps_every_digit(tmp_path, ending):
    write_table(pl.DataFrame({"Policy": [2**53 + 1, 5]}), tmp_path / f"out{ending}")
    assert read(tmp_path / f"out{ending}")["Policy"].cast(pl.Int64).to_list() == [2**53 + 1, 5]


def test_formulas_stay_text_and_negative_numbers_stay_numbers(tmp_path):
    rows = pl.DataFrame({"=Name": FORMULAS, "Key": "-30", "Bonus": -1.5}).cast({"=Name": pl.Categorical})
    write_table(rows, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *lines = csv.reader(file)
    assert not any(line[0].startswith(tuple("=+-@\t")) for line in (header, *lines))
    assert {tuple(line[1:]) for line in lines} == {("-30", "-1.5")}
    write_table(rows, tmp_path / "out.xlsx")
    cells = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.columns)
    assert [(cell.value, cell.data_type) for cell in cells[0]] == [(text, "s") for text in ("=Name", *FORMULAS)]
    assert cells[2][1].value == -1.5
    assert read(tmp_path / "out.csv")["=Name"].to_list() == read(tmp_path / "out.xlsx")["=Name"].to_list() == FORMULAS


@pytest.mark.parametrize("ending", ENDINGS[:3])
def test_the_same_rows_give_the_same_bytes_however_they_arrive(tmp_path, ending):
    rows, contents = MANY.head(500), set()
    for number, given in enumerate((rows, open_table(rows), rows.iter_slices(77))):
        write_table(given, tmp_path / f"{number}{ending}")
        contents.add((tmp_path / f"{number}{ending}").read_bytes())
    assert len(contents) == 1


def test_a_workbook_holds_no_time_of_writing(tmp_path):
    write_table(AWKWARD, tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        assert {part.date_time[0] for part in book.infolist()} == {1980}
        assert str(date.today()).encode() not in book.read("docProps/core.xml")


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("stop", [KeyboardInterrupt, GuaranteeError])
def test_a_write_that_is_stopped_leaves_only_the_old_file(tmp_path, ending, stop):
    def interrupted():
        yield AWKWARD
        raise stop("Stopped.")

    def refuse(table):
        raise stop("Stopped.")

    path = tmp_path / f"out{ending}"
    path.write_text("old")
    for rows, guard in ((interrupted(), None), (AWKWARD, refuse)):
        with pytest.raises(stop):
            write_table(rows, path, guard=guard)
        assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_disk_that_fills_gets_one_message_and_no_file(tmp_path, ending):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    check_output(tmp_path / f"out{ending}")
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(InputError, match="Cannot write"):
            write_table(MANY, tmp_path / f"out{ending}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_a_file_that_excel_holds_gets_a_clear_message(tmp_path, monkeypatch):
    def locked(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(InputError, match="open in a program such as Excel"):
        write_table(AWKWARD, tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_overwritten(tmp_path):
    (tmp_path / "parts").mkdir()
    write_table(AWKWARD, tmp_path / "parts" / "a.parquet")
    os.link(tmp_path / "parts" / "a.parquet", tmp_path / "link.parquet")
    for source, output in (("parts/a.parquet", "link.parquet"), ("parts", "parts/b.parquet")):
        with pytest.raises(InputError, match="would change the input"):
            check_output(tmp_path / output, open_table(tmp_path / source))


def test_a_formats_limits_are_refused_before_writing(tmp_path):
    with pytest.raises(InputError, match="too many for Stata"):
        check_output(tmp_path / "out.dta", columns=40_000)
    endless = itertools.repeat(pl.DataFrame({"Age": np.zeros(600_000)}))
    with pytest.raises(InputError, match="too many for Excel"):
        write_table(endless, tmp_path / "out.xlsx")
    with pytest.raises(InputError, match="too long for Excel in row 1"):
        write_table(pl.DataFrame({"Note": ["x" * 40_000]}), tmp_path / "out.xlsx")


def test_a_compact_column_is_plain_text_to_any_reader(tmp_path):
    rows = pl.DataFrame({"Town": pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"])), "Day": date(2024, 1, 2)})
    write_table(rows, tmp_path / "out.parquet", compact=["Town"])
    assert pq.read_schema(tmp_path / "out.parquet").types == ["large_string", "date32"]
    assert pl.read_parquet(tmp_path / "out.parquet").schema == {"Town": pl.String, "Day": pl.Date}


def test_a_level_that_no_row_holds_is_not_written(tmp_path):
    write_table(pl.DataFrame({"Job": pl.Series(["Nurse"], dtype=pl.Enum(["Nurse", "Bishop"]))}), tmp_path / "a.parquet")
    assert pl.read_parquet_schema(tmp_path / "a.parquet") == {"Job": pl.String}
    assert b"Bishop" not in (tmp_path / "a.parquet").read_bytes()


def test_a_csv_with_other_delimiters_in_its_text_needs_no_option_to_read_back(tmp_path):
    random = np.random.default_rng(2)
    for _ in range(30):
        names = random.choice(["a", "b;c", "d, e", "f|g"], random.integers(1, 4), replace=False)
        cells = ["x;y;z", "x|y", 'x, "y"', "x\ty", "it's", "'x'", "x\\", "", None]
        rows = pl.DataFrame({str(name): [cells[n] for n in random.integers(0, 9, 6)] + ["x"] for name in names})
        write_table(rows, tmp_path / "a.csv")
        assert read(tmp_path / "a.csv").equals(rows.select(pl.all().replace("", None)))


def test_the_guard_sees_a_csv_file_as_written(tmp_path):
    moment = pl.datetime(2024, 3, 31, 1, 30, 0, 5)
    rows = pl.DataFrame({'n,\n"': range(6), "text": ["=1", "'=1", "NA", "007", 'a\n"b"', None]}).with_columns(
        x=0.1, yes=True, day=moment.dt.date(), time=moment.dt.time(), at=moment.dt.replace_time_zone("Asia/Tokyo")
    )
    rows, seen = pl.concat([rows, rows.clear(1)]), []
    write_table(rows, tmp_path / "out.csv", guard=lambda written: seen.append(written.collect()))
    assert seen[0].equals(rows)
    assert seen[0].schema == rows.schema


@pytest.mark.parametrize("ending", [".dta", ".sav"])
def test_the_ends_of_every_type_of_number_are_kept(tmp_path, ending):
    kinds = ["int8", "int16", "int32", "uint8", "uint16", "uint32"]
    ends = {f"a_{kind}": np.array([np.iinfo(kind).min, np.iinfo(kind).max], kind) for kind in kinds}
    rows = pl.DataFrame(ends | {"b": [0, 2**31 - 2], "c": np.array([0.5, np.finfo("float32").max], "float32")})
    write_table(rows, tmp_path / f"out{ending}")
    assert read(tmp_path / f"out{ending}").rows() == rows.rows()


def test_a_number_that_stata_would_take_for_missing_is_refused(tmp_path):
    with pytest.raises(InputError, match="too large for Stata"):
        write_table(pl.DataFrame({"a": [1.0, 1.7e308]}), tmp_path / "out.dta")
