import numpy as np
import polars as pl
import pytest
from scipy.optimize import linprog


@pytest.fixture
def people():
    """One row for each person, from a count or a list of amounts for each cell."""

    def make(cells, columns=("region", "kind"), first=0):
        rows = [
            (*([labels] if isinstance(labels, str) else labels), float(amount))
            for labels, held in cells.items()
            for amount in ([100 + each % 7 for each in range(held)] if isinstance(held, int) else held)
        ]
        frame = pl.DataFrame(rows, schema=[*columns, "cost"], orient="row")
        return frame.with_row_index("id", first).cast({"id": pl.Int64})

    return make


@pytest.fixture
def reader():
    """The least and the most that a cell can be, by a programme over every combination of labels.

    The reader knows the `known` cells, that each of `own` is at least its value, and any hidden one at least `least`.
    """

    def bounds(tables, cell, known=(), least=0, own=()):
        tables = [each.to_dicts() for each in tables]
        labels = {}
        for name, label in (pair for rows in tables for row in rows for pair in row.items()):
            if name != "value" and label != "Total":
                labels.setdefault(name, {})[label] = None
        grid = dict(zip(labels, np.meshgrid(*map(list, labels.values())), strict=True))

        def line(row):
            meets = [grid[name].ravel() == row[name] for name in labels if row.get(name, "Total") != "Total"]
            return np.all([np.ones(next(iter(grid.values())).size), *meets], axis=0) * 1.0

        shown = [row for rows in tables for row in rows if row["value"] != "*"] + list(known)
        hidden = [-line(row) for rows in tables for row in rows if row["value"] == "*"]
        floors = [*hidden, *(-line(row) for row in own)], [-least] * len(hidden) + [-row["value"] for row in own]
        given = *floors, [line(row) for row in shown], [float(row["value"]) for row in shown]
        low, high = (linprog(sign * line(cell), *given) for sign in (1, -1))
        assert low.success
        return low.fun, -high.fun if high.success else np.inf

    return bounds


@pytest.fixture
def figures():
    return lambda table: {row[:-1] if len(row) > 2 else row[0]: row[-1] for row in table.iter_rows()}
