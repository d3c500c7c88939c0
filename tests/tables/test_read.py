import subprocess
import sys
import traceback
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from discreet import InputError, read
from discreet.cli.parsing import Parser
from discreet.cli.reading import add_reading
from discreet.spec.reading import Reading
from discreet.tables.options import ReadOptions
from discreet.tables.read import open_table
from discreet.tables.write import write_table

ROWS = pl.DataFrame({"Name": [f"Secret {number}" for number in range(2000)], "Age": range(2000)})


def test_a_name_with_brackets_is_no_pattern(tmp_path):
    ROWS.write_parquet(tmp_path / "a1.parquet")
    write_table(ROWS.head(1), tmp_path / "a[1].parquet")
    assert read(tmp_path / "a[1].parquet").height == 1


def test_a_parquet_folder_keeps_its_partitions_as_spelt(tmp_path):
    folder = tmp_path / "run=1" / "policies [new]"
    for postcode in ("01234", "75001"):
        (folder / f"Postcode={postcode}" / "Year=2024").mkdir(parents=True)
        pl.DataFrame({"Age": [30]}).write_parquet(folder / f"Postcode={postcode}" / "Year=2024" / "part.parquet")
    (folder / "_SUCCESS").touch()
    (folder / ".part.crc").write_text("x")
    assert read(folder).rows() == [(30, "01234", 2024), (30, "75001", 2024)]
    (folder / "notes.txt").write_text("x")
    with pytest.raises(InputError, match="is a folder"):
        read(folder)


@pytest.mark.parametrize("ending", [".parquet", ".xlsx", ".dta", ".sav"])
def test_a_file_cut_short_is_refused(tmp_path, ending):
    path = tmp_path / f"a{ending}"
    write_table(ROWS, path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        read(path)


@pytest.mark.parametrize(
    "ending", [".parquet", ".xlsx", ".xls", ".dta", ".sav", ".sas7bdat", ".rds", ".rda", ".csv.gz", ".doc"]
)
def test_a_file_of_another_format_is_refused_without_its_contents(tmp_path, ending):
    (tmp_path / f"a{ending}").write_text(ROWS.write_csv())
    with pytest.raises(InputError, match="format") as refusal:
        read(tmp_path / f"a{ending}")
    assert "Secret" not in "".join(traceback.format_exception(refusal.value))


def test_an_error_at_collection_quotes_no_cell():
    with pytest.raises(InputError, match="could not be read") as refusal:
        open_table(ROWS.lazy().cast(pl.Int64)).collect()
    assert "Secret" not in "".join(traceback.format_exception(refusal.value))


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "discreet.tables.formats.r", raising=False)
    monkeypatch.setitem(sys.modules, "rdata", None)
    (tmp_path / "a.rds").write_text("x")
    with pytest.raises(InputError, match=r'pip install "discreet\[r\]"'):
        read(tmp_path / "a.rds")


def test_pandas_names_index_objects_and_categories_are_taken():
    frame = pd.DataFrame(
        {
            0: pd.Categorical([10, None]),
            "Mixed": [1, "a"],
            "Band": pd.cut([1, 9], [0, 5, 10]),
            "Sex": pd.Categorical(["F", None]),
            "Paid": [Decimal("1.5"), None],
            "Gap": [None, None],
            "Huge": [10**30, 1],
        },
        index=pd.Index([7, 8], name="Policy"),
    )
    table = open_table(frame).collect()
    assert table.columns == ["Policy", "0", "Mixed", "Band", "Sex", "Paid", "Gap", "Huge"]
    assert table.rows() == [
        (7, 10, "1", "(0, 5]", "F", 1.5, None, str(10**30)),
        (8, None, "a", "(5, 10]", None, None, None, "1"),
    ]


def test_pandas_dates_mixed_with_moments_keep_their_times():
    cells = [date(2024, 1, 31), datetime(2024, 1, 31, 9), None]
    assert open_table(pd.DataFrame({"Seen": cells})).collect()["Seen"].to_list() == [datetime(2024, 1, 31), *cells[1:]]


def test_arrow_dictionaries_and_long_decimals_keep_their_values():
    columns = {
        "Sex": pa.array(["F", None]).dictionary_encode(),
        "Group": pa.array([5, 7]).dictionary_encode(),
        "Policy": pa.array([Decimal(2**53 + 1), None], pa.decimal128(38, 0)),
        "Paid": [float("nan"), 1.0],
    }
    table = open_table(pa.table(columns))
    assert table.collect().rows() == [("F", 5, 2**53 + 1, None), (None, 7, None, 1.0)]
    assert list(table.types.values()) == ["text", "integer", "integer", "decimal"]


@pytest.mark.parametrize("kind", [pl.DataFrame, pd.DataFrame, pa.table])
@pytest.mark.parametrize("cells", [[[1, 2]], [{"a": 1}], [b"\xff"]])
def test_a_nested_or_binary_column_is_refused_only_when_used(kind, cells):
    table = open_table(kind({"Age": [30], "Odd": cells}), ["Age"], missing="x")
    assert table.select(["Age"]).collect().item() == 30
    with pytest.raises(InputError, match='"Odd" holds'):
        table.collect()


@pytest.mark.parametrize("data", [pd.DataFrame([[1, 2]], columns=[1, "1"]), pa.table([[1], [2]], names=["a", "a"])])
def test_repeated_names_are_refused(data):
    with pytest.raises(InputError, match="same name"):
        open_table(data)


def test_options_also_apply_to_typed_tables():
    data = pl.DataFrame({"Income": [-8.0, 5.5], "Job": ["refused", "x"], "Code": [1.0, 2.0], "Start": [20240131, -8]})
    table = open_table(data, missing=[-8, "refused"], as_text="code", date_format={"Start": "%Y%m%d"})
    assert table.collect().rows() == [(None, None, "1", date(2024, 1, 31)), (5.5, "x", "2", None)]


@pytest.mark.parametrize(
    "option", [{"shet": "a"}, {"delimiter": ";;"}, {"encoding": "klingon"}, {"header_row": 0}, {"date_order": "dd"}]
)
def test_a_wrong_option_is_refused(option):
    with pytest.raises(InputError):
        open_table(ROWS, **option)


def test_flags_spec_and_keywords_offer_the_same_options():
    parser = Parser("risk", "")
    add_reading(parser)
    flags = {action.dest for action in parser._actions} - {"help", "json"}
    assert flags == set(Reading.model_fields) == ReadOptions.__optional_keys__
    assert Reading(missing=[-8], sheet="Data").reading == {"missing": (-8,), "sheet": "Data"}


@pytest.mark.parametrize(
    ("spelling", "cells"),
    [
        ("%Y%m%d%H%M%S%f", ["20230405121314123456", "202304051213145", "20230405121314012"]),
        ("%d/%m/%Y %H:%M:%S.%f", ["05/04/2023 12:13:14.5", "05/04/2023 12:13:14.000123"]),
        ("%H:%M:%S,%f %Y-%m-%d", ["12:13:14,120000 2023-04-05"]),
        ("%Y%m%d %X", ["20230405 12:13:14"]),
        ("%d%b%Y:%I%M%p", ["05APR2023:0130PM"]),
    ],
)
def test_a_date_format_means_what_it_does_in_python(spelling, cells):
    table = open_table(pl.DataFrame({"t": cells}), date_format={"t": spelling}).collect()
    assert table["t"].to_list() == [datetime.strptime(cell, spelling) for cell in cells]


def test_a_tilde_is_the_home_folder_or_else_part_of_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    write_table(ROWS, "~$no such user.parquet")
    assert read("~$no such user.parquet").equals(ROWS)
    assert read("~/~$no such user.parquet").equals(ROWS)


@pytest.mark.slow
def test_only_a_figure_needs_matplotlib_and_it_names_the_extra(tmp_path):
    program = """
import sys, pytest
sys.modules.update(matplotlib=None)
import discreet
rows = discreet.simulate_portfolio(300)
hidden = discreet.k_anonymise(rows, ["Gender", "Type"], k=5, output="out.parquet")
hidden.save_report("out.html")
assert len(discreet.read("out.parquet")) == 300
with pytest.raises(discreet.InputError, match=r"discreet.plot"):
    hidden.plot()
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
