"""Exact tables: cells hidden and CPU seconds, audit included, beside those recorded for GaussSuppression 1.2.3.

python benchmarks/tabulation.py [FOLDER]     the tables are kept in FOLDER, if one is given
"""

import sys
import tempfile
import time
from pathlib import Path

from harness import BANDS, DATA, show

import discreet

FOUR = ["Group2", "Age", "Occupation", "Type"]
TOWNS = {"by": ["Group2", "SubGroup2", "Age", "Gender"], "within": {"SubGroup2": "Group2"}}

# Each with the peer's cells hidden besides, and its CPU seconds on two cores. It prevents only exact recovery.
TABLES = {
    "counts": ({"by": FOUR, "count": True}, 231, 2.4),
    "counts-by-town": ({**TOWNS, "count": True}, 1165, 13),
    "costs": ({"by": FOUR, "sum": "Indtppd", "where": "Indtppd > 0", "k": 1}, 385, 20),
    "counts-by-category": ({"by": [*FOUR, "Category"], "count": True}, 1307, 39),
}


def measured(folder):
    rows = discreet.read(DATA / "pg15.parquet")
    common = {"band": {"Age": BANDS["Age"]}, "person": "PolNum"}
    with tempfile.TemporaryDirectory() as scratch:
        discreet.tabulate(rows.head(900), FOUR[1:], sum="Value", home=scratch, **common)
        for name, (options, peer_cells, peer_seconds) in TABLES.items():
            output, started = Path(folder or scratch, f"{name}.csv"), time.process_time()
            result = discreet.tabulate(rows, output=output, home=Path(scratch, name), **options, **common)
            seconds, besides = round(time.process_time() - started, 1), result.hidden - result.unsafe
            yield name, result.cells, result.unsafe, besides, peer_cells, seconds, peer_seconds


if __name__ == "__main__":
    header = ("Table", "Cells", "Unsafe", "Hidden besides", "Peer", "CPU seconds", "Peer")
    show(header, measured(next(iter(sys.argv[1:]), None)))
