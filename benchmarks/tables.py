"""Tables that nothing in the product was tuned to: columns of every type, tied together by a few hidden factors."""

import datetime

import numpy as np
import polars as pl

KINDS = ("label", "count", "measure", "money", "label", "day", "flag", "score")
FACTORS = 6
KEYS = ["label0", "measure2", "label4", "flag6"]
EDGES = [30, 45, 60]
"""For the bands of `measure2`."""


def make_table(rows, columns, levels, seed=0):
    """`columns` named by kind and place, such as `label0`, and an `id`. Every other label has `levels` values."""
    shape, draws = np.random.default_rng(7), np.random.default_rng(seed)
    factors = draws.normal(size=(FACTORS, rows))
    made = {"id": np.arange(rows) + seed * rows}
    for place in range(columns):
        loadings = shape.normal(size=FACTORS) * (shape.random(FACTORS) < 0.4)
        hidden = (loadings @ factors + 1.5 * draws.normal(size=rows)) / np.sqrt(loadings @ loadings + 2.25)
        kind = KINDS[place % len(KINDS)]
        made[f"{kind}{place}"] = _column(kind, hidden, draws, levels if place % len(KINDS) else 3)
    return pl.DataFrame(made)


def make_children(parents):
    """A narrow table with a row for each of the `count1` events of each parent."""
    owners = np.repeat(parents["id"], parents["count1"])
    events = make_table(len(owners), len(KINDS), 8, seed=1).rename(lambda name: f"event_{name}")
    return events.rename({"event_id": "event"}).with_columns(id=owners)


def _column(kind, hidden, draws, levels):
    share = 1 / (1 + np.exp(-1.7 * hidden))
    match kind:
        case "label":
            return pl.Series([f"L{level}" for level in range(levels)]).gather((share**2 * levels).astype(int))
        case "count":
            return draws.poisson(np.exp(hidden / 2 - 1))
        case "measure":
            return (18 + 70 * share).astype(int)
        case "money":
            return np.where(hidden > 0.8, draws.lognormal(6 + hidden / 2, 1).round(2), 0)
        case "day":
            return np.datetime64(datetime.date(2015, 1, 1)) + (3650 * share).astype("timedelta64[D]")
        case "flag":
            return hidden > 0.5
    return pl.Series(np.where(draws.random(len(hidden)) < 0.1, np.nan, hidden.round(3))).fill_nan(None)
