"""What the plain install can do, with none of the libraries that only the extras bring."""

import subprocess
import sys

SCRIPT = """
import sqlite3, sys
sys.modules.update(dict.fromkeys(["pandas", "pyarrow"]))
from pathlib import Path
import polars as pl, discreet
from discreet.tables.engines.digest import row_hashes
from discreet.tables.write import write_table

rows = pl.DataFrame({"Town": ["Bern", "A name of over twelve bytes"], "Age": [30, 41]})
for path in map(Path, ["out.csv", "out.xlsx", "out.parquet"]):
    write_table(rows.cast({"Town": pl.Enum(rows["Town"])}), path, compact=["Town"])
    assert discreet.read(path).equals(rows)
sqlite3.connect("book.db").executescript("CREATE TABLE t AS SELECT 'Bern' AS Town, 30 AS Age")
assert discreet.read("sqlite:///book.db?table=t").equals(rows.head(1))
assert row_hashes(rows.get_columns()).n_unique() == 2
"""


def test_files_and_sqlite_need_neither_pandas_nor_pyarrow(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
