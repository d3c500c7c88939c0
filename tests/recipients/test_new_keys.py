"""A recipient knows who moved. Half of the movers keep their number, and the others get a new one."""

import numpy as np
import polars as pl
import pytest
from recipients import attacks, tables
from recipients.scoring import assert_learns_little
from recipients.sender import QUASI, outsider
from recipients.test_telling_rows import SECRET, TOWN

pytestmark = pytest.mark.slow

TOWNS = tables.names(4)


def clients(rng, size):
    diagnoses = np.where(rng.random(size) < 0.3, rng.choice(tables.names(150, "Rare"), size), "well")
    keys = {"town": rng.choice(TOWNS, size), "job": rng.choice(tables.names(25, "Job"), size)}
    return pl.DataFrame({"id": rng.integers(10**14, 10**15, size), **keys, "diagnosis": diagnoses})


def test_a_mover_with_a_new_key_is_not_followed_although_others_keep_theirs(sender, rng):
    columns, size = TOWN | {"job": QUASI} | SECRET, 20_000
    first = clients(rng, size)
    moved = first.head(600).with_columns(
        pl.col("town").replace(TOWNS, np.roll(TOWNS, 1)), pl.col("id") + pl.int_range(pl.len()) // 300
    )
    second = pl.concat([moved, first[600:-2000], clients(rng, 2000)])
    third = pl.concat([second[:600], second[600:].sample(fraction=0.9, seed=0), clients(rng, 1940)])
    group = pl.concat_str("town", "job").alias("group")
    files = [sender.send(year, columns, outsider()).rows.with_columns(group) for year in (first, second, third)]

    old, new = (each[300:600].with_columns(group).filter(pl.col("diagnosis") != "well") for each in (first, moved))
    paths = list(zip(old["group"], new["group"], strict=True))
    for later, least in zip(files[1:], (0.96, 0.9), strict=True):
        assert_learns_little(attacks.by_path([files[0], later], paths, "group", "diagnosis"), new["diagnosis"], 0.03)
        assert len(later) > least * size
