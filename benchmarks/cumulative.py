"""How many rows a cumulative file of claims holds back, under default settings, on a simulated book.

Each extract adds a year. Some of a year's claims arrive an extract late, and some are void by then.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import show
from history import SPEC, members

import discreet

YEARS = 4


def extracts(people, late, void, seed):
    random, count, shown = np.random.default_rng(seed), 3 * people, []
    claims = members(random, people, 6)[random.integers(people, size=count)].with_columns(
        pl.col("diagnosis").shuffle(seed),
        year=2020 + random.integers(YEARS, size=count),
        is_late=random.random(count) < late,
        is_void=random.random(count) < void,
    )
    text = SPEC.format(secret="diagnosis", whose='person = "id"', bands=", bands = [30, 40, 50, 60, 70]")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DISCREET_HOME"] = str(Path(folder, "register"))
        (spec := Path(folder, "release.toml")).write_text(text.replace("[rec", 'year = { role = "quasi" }\n[rec'))
        for year in range(2021, 2020 + YEARS):
            is_there = pl.when(pl.col("year") == year).then(~pl.col("is_late")).otherwise(~pl.col("is_void"))
            extract = claims.filter(pl.col("year") <= year, is_there).drop("is_late", "is_void")
            extract.write_parquet(Path(folder, "book.parquet"))
            started = time.process_time()
            record = discreet.run(spec, output=Path(folder, str(year))).records["university"]
            found = None if record.unpassed else record.measured["k_anonymity"]
            shown.append(f"{1 - found['rows'] / len(extract):.1%}" if found else record.unpassed[0].finding)
    return [f"{len(extract):,}", f"{late:.1%}", f"{void:.1%}", *shown, f"{time.process_time() - started:.1f} s"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[7000, 70_000])
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    header = ["Claims", "Late", "Void", *(f"Extract {each}" for each in range(1, YEARS)), "Last run's CPU"]
    shares = [(0, 0), (0.015, 0), (0.015, 0.005)]
    show(header, (extracts(people, *each, given.seed) for people in given.people for each in shares))
