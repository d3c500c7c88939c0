"""Exact tables by town, of which half have one odd client and half have many."""

import numpy as np
import polars as pl
from recipients import tables
from recipients.scoring import assert_learns_little
from recipients.sender import QUASI, SENSITIVE, outsider

TOWNS = tables.names(40)
LONE, BUSY = TOWNS[:20], TOWNS[20:]


def town_clients(rng):
    """Of 100 in each town, one is `odd` in the first 20 towns, and 40 are in the others."""
    place = np.arange(4000)
    is_odd = (place < 20) | ((place % 40 >= 20) & (place < 1600))
    return pl.DataFrame({"id": rng.permutation(4000) + 10**9, "town": TOWNS * 100, "odd": is_odd, "cost": costs(rng)})


def costs(rng, count=4000):
    return rng.lognormal(6, 0.4, count).round(2)


def send(sender, rows, *asked, sensitive=("cost",)):
    columns = {name: SENSITIVE if name in sensitive else QUASI for name in rows.columns if name not in ("id", "odd")}
    package = sender.send(rows.select("id", *columns), columns, outsider("exact-totals", tables=list(asked)))
    files = sorted(package.folder.glob("[0-9]*.csv"))
    return [pl.read_csv(each, infer_schema=False).cast({"value": float}, strict=False) for each in files]


def by_town(figures, towns=LONE, **labels):
    """NaN where it is hidden, or the town was merged with another."""
    values = dict(figures.filter(True, **labels).select("town", "value").rows())
    return np.array([values.get(town) for town in towns], float)


def assert_keeps(guesses, clients, column="cost"):
    truth = dict(clients.filter("odd").select("town", column).rows())
    assert_learns_little(np.isclose(guesses, [truth[town] for town in LONE], rtol=0.05), [True] * 20, 0.05)
