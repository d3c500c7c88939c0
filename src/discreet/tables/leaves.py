"""Sort rows into the leaves of a decision tree."""

from collections.abc import Sequence
from typing import NamedTuple

import narwhals.stable.v2 as nw
import polars as pl

from discreet.model.recodings import Recoding
from discreet.tables.recode import coded
from discreet.tables.table import Table

Attribute = tuple[str, Recoding | None]
"""A column, as a tree sees it."""


class Fork(NamedTuple):
    """A branch is another fork, or the number of a leaf."""

    attribute: int
    test: float | tuple[str, ...]
    """Met by a number above it, or by one of these labels. Missing is no number, and is the empty label."""
    met: "Fork | int"
    unmet: "Fork | int"


def attribute_values(sample: Table, attributes: Sequence[Attribute]) -> pl.DataFrame:
    """What a fork would test. The sample is in memory."""
    values = _values(sample, attributes)
    return sample.reduce(sample.frame.with_columns(**values).select(*values))


def with_leaves(table: Table, name: str, attributes: Sequence[Attribute], tree: Fork | int) -> Table:
    values = _values(table, attributes)
    names, used = list(values), {}

    def leaf(branch: Fork | int) -> nw.Expr:
        if isinstance(branch, int):
            return nw.lit(branch, nw.Int16)
        used[names[branch.attribute]] = values[names[branch.attribute]]
        value = nw.col(names[branch.attribute])
        is_met = value.is_in(branch.test) if isinstance(branch.test, tuple) else value > branch.test
        return nw.when(is_met).then(leaf(branch.met)).otherwise(leaf(branch.unmet))

    leaves = leaf(tree).alias(name)
    frame = table.frame.with_columns(**used) if used else table.frame
    return table.with_same_rows(frame.with_columns(leaves).drop(*used))


def _values(table: Table, attributes: Sequence[Attribute]) -> dict[str, nw.Expr]:
    values = {f"__attribute{i}": coded(table, *attribute).value for i, attribute in enumerate(attributes)}
    types = table.frame.with_columns(**values).collect_schema()
    return {
        name: value.cast(nw.Float64) if types[name].is_numeric() else value.cast(nw.String).fill_null("")
        for name, value in values.items()
    }
