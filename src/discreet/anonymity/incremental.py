"""A solution in which some rows have labels that were settled before, and the others form classes among themselves."""

from dataclasses import replace

import numpy as np
import polars as pl

from discreet.anonymity.anonymiser import Anonymiser
from discreet.model.arrays import Flags
from discreet.model.recodings import SUPPRESSED
from discreet.tables.people import count_people
from discreet.tables.recode import recode
from discreet.tables.suppression import GROUP


def solved_around(
    anonymiser: Anonymiser, rows: pl.DataFrame, is_settled: Flags, blanks: pl.DataFrame, k: int
) -> Anonymiser:
    """`rows` are its table's. For each that `is_settled`, `blanks` says by key whether that cell is suppressed.

    Raises if the other rows cannot meet the model by themselves, in classes of k.
    """
    table, keys = anonymiser.table, list(anonymiser.keys)
    unblanked = recode(table.with_rows(rows), anonymiser.keys).select(keys).collect()
    labels = unblanked.filter(is_settled)
    labels = labels.select(pl.when(blanks[key]).then(pl.lit(SUPPRESSED)).otherwise(key).alias(key) for key in keys)
    rest, rows = table.with_rows(rows.filter(~is_settled)), rows.filter(is_settled)
    if rest.row_count:
        done = replace(anonymiser, table=rest, people=count_people(rest, anonymiser.roles.person)).solve(k)
        solved = done.grouped().collect()
        rows, labels = pl.concat([rows, solved[rows.columns]]), pl.concat([labels, done.labels[solved[GROUP], keys]])
    groups = labels.unique().sort(keys).with_row_index(GROUP).cast({GROUP: pl.Int32})
    rows = rows.with_columns(labels.join(groups, on=keys, nulls_equal=True, maintain_order="left")[GROUP])
    done = replace(
        anonymiser.grouping,
        labels=groups.drop(GROUP),
        sizes=np.bincount(rows[GROUP]),
        cells=labels.select(pl.all().eq_missing(SUPPRESSED).sum()).to_numpy()[0],
        bits=np.array([_bits(labels[key], unblanked[key]) for key in keys]),
    )
    return anonymiser.with_rows_in_groups(done, table.with_rows(rows))


def _bits(labels: pl.Series, unblanked: pl.Series) -> float:
    shares = labels.to_frame().join(
        unblanked.value_counts(normalize=True, name=GROUP), on=labels.name, nulls_equal=True
    )
    return float(-np.log2(shares[GROUP].to_numpy()).sum() / len(labels))
