"""A policyholder who holds exact tables, and takes their own claim from what the totals leave over."""

import numpy as np
import polars as pl
from recipients import attacks, tables
from recipients.scoring import assert_learns_little
from recipients.sender import QUASI, SENSITIVE, outsider

COLUMNS = {"town": QUASI, "job": QUASI, "cost": SENSITIVE}
REGULATOR = outsider("exact-totals", tables=[{"by": ["town", "job"], "sum": "cost"}])


def assert_keeps_the_other_claim(left_over, claimants):
    judges, pilots = (claimants.filter(job=job).sort("town") for job in ("judge", "pilot"))
    guesses = [left_over.get(town, np.nan) - own for town, own in judges.select("town", "cost").rows()]
    assert_learns_little(np.isclose(guesses, pilots["cost"], rtol=0.1), [True] * len(pilots), 0.1)


def test_two_small_cells_do_not_cover_each_other(sender, rng):
    few = tables.judges_and_pilots(rng, each=2, claimants=1)
    package = sender.send(pl.concat([tables.ordinary_jobs(rng), few]), COLUMNS, REGULATOR)
    assert_keeps_the_other_claim(attacks.left_over(package.figures), few.filter(pl.col("cost") > 0))


def test_two_small_changes_do_not_cover_each_other(sender, rng):
    before = pl.concat([tables.ordinary_jobs(rng), tables.judges_and_pilots(rng, each=15, claimants=15)])
    joiners = tables.judges_and_pilots(rng, each=2, claimants=1)
    old = sender.send(before, COLUMNS, REGULATOR).figures
    new = sender.send(pl.concat([before, tables.ordinary_jobs(rng), joiners]), COLUMNS, REGULATOR).figures
    assert_keeps_the_other_claim(attacks.left_over(new, old), joiners.filter(pl.col("cost") > 0))
