"""Local recoding: the information kept on Adult, how little its constants matter on any table, and a million rows."""

import argparse
import time
from unittest.mock import patch

import numpy as np
import polars as pl
from harness import DATA, show, timed
from tables import make_table

from discreet import k_anonymise
from discreet.anonymity import local

ADULT = DATA / "adult"
HIERARCHIES = {file.stem: file for file in ADULT.glob("*.csv")}
OTHER_SETTINGS = {
    "_HIERARCHIES_FIRST": (1.0, 1.6),
    "_CLASSES_IN_A_BLOCK": (8, 128),
    "_MOST_TRIES": (1, 8),
    "_JITTER": (0.2, 0.8),
}
ROWS = 15_000


def recoded(rows, k, **options):
    usual = {"recoding": "local", "importance": "equal", "seed": 0, "shared": rows.columns}
    return k_anonymise(rows, rows.columns, k=k, **usual | options)


def on_adult(rows):
    for name, hierarchies in (("With ARX's hierarchies", HIERARCHIES), ("With none", None)):
        for k in (5, 12):
            seconds, result = timed(lambda: recoded(rows, k, hierarchy=hierarchies))  # noqa: B023
            yield name, k, f"{result.information_kept:.3f}", f"{seconds:.2f} s"


def other_tables():
    """Dates and codes have hierarchies of their own."""

    def some(name, columns):
        return pl.read_parquet(DATA / f"{name}.parquet", columns=columns.split()).head(ROWS)

    return {
        "pg15": some("pg15", "Gender Age Occupation Type Category Group1 Bonus SubGroup2"),
        "pg17": some("pg17_policies", "pol_insee_code drv_age1 drv_sex1 vh_age vh_make vh_fuel pol_coverage"),
        "survey": some("survey", "sex age placesize region edu socprof marital"),
        "households": some("households", "urbrur roof walls water electcon relat sex age"),
        "generated": make_table(ROWS, 8, 50).drop("id", "money3", "score7"),
    }


def sensitivity(works):
    """The information kept at k = 5, and its change when one constant is moved."""
    usual = [work().information_kept for work in works]
    yield "As they are", *(f"{each:.3f}" for each in usual)
    for name, values in OTHER_SETTINGS.items():
        for value in values:
            with patch.object(local, name, value):
                changes = np.subtract([work().information_kept for work in works], usual)
            yield f"`{name}` = {value}", *(f"{each:+.3f}" for each in changes)


def at_scale(rows):
    table = make_table(rows, 12, 50).drop("id")
    started, cpu = time.perf_counter(), time.process_time()
    result = recoded(table, 12)
    times = f"{time.perf_counter() - started:.1f} s", f"{time.process_time() - cpu:.1f} s"
    yield f"{rows:,} by 12 keys", f"{result.information_kept:.3f}", *times


def main(rows):
    adult, others = pl.read_parquet(ADULT / "adult.parquet"), other_tables()
    show(["Adult", "k", "Information kept", "Time"], on_adult(adult))
    works = [lambda: recoded(adult, 5, hierarchy=HIERARCHIES), *(lambda t=t: recoded(t, 5) for t in others.values())]
    show(["Constants", "Adult", *others], sensitivity(works))
    show(["Rows", "Information kept", "Time", "CPU time"], at_scale(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    main(**vars(parser.parse_args()))
