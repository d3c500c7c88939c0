"""Bands that hold about equal numbers of people, with edges that are chosen for being round."""

import re

import numpy as np
import polars as pl

from discreet.model.arrays import Floats, Integers
from discreet.model.errors import InputError
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME, Bands
from discreet.model.rounding import round_numbers
from discreet.tables.recode import labels_of
from discreet.tables.sample import sample_people
from discreet.tables.table import Table

_MOST_ROWS = 1_000_000
_LEEWAY = 0.1
"""How far an edge may move in search of a round number, as a share of one band's people."""
_EDGE = re.compile(r"(?:^over|^up to| to) (-?[0-9]+(?:\.[0-9]+)?)")


def quantile_bands(table: Table, column: str, count: int, *, person: str | None = None) -> Bands:
    """At most `count` bands: fewer where many people share a value."""
    if table.types[column] == "text" and (bands := _bands_already_there(table, column)):
        return bands
    rows = sample_people(table.select(filter(None, [column, person])), _MOST_ROWS, person=person, seed=0)
    numbers = (rows.unique() if person else rows)[column].cast(pl.Float64, strict=False)
    values, people = np.unique(numbers.filter(numbers.is_finite()).to_numpy(), return_counts=True)
    if len(values) < 2:
        raise InputError(f'"{column}" holds fewer than two different numbers, so it has no quantiles.')
    return Bands.of(column, quantile_edges(values, people, count))


def quantile_edges(values: Floats, people: Integers, count: int) -> list[float]:
    """For two or more distinct `values` in order, and the people who hold each."""
    shares = (np.arange(1, count)[:, None] + [-_LEEWAY, 0, _LEEWAY]) / count
    # A share that falls among the holders of one value goes to whichever side of them is nearer.
    middles = (people.cumsum() - people / 2) / people.sum()
    ranks = (np.searchsorted(middles, shares, side="right") - 1).clip(0, len(values) - 2)
    edges: dict[int, float] = {}
    for low, ideal, high in ranks:
        choices = round_numbers(float(values[low]), float(values[high + 1]), float(values[ideal]))
        # The window opens on a real value, which is no edge if few hold it. Inside it, a round number stands whether
        # or not somebody holds it: passing over it would show that somebody does.
        barred = values[low] if people[low] < FEWEST_PEOPLE_TO_NAME else None
        if (edge := next((choice for choice in choices if choice != barred), None)) is not None:
            edges.setdefault(int(np.searchsorted(values, edge, side="right")), edge)
    return sorted(edges.values())


def _bands_already_there(table: Table, column: str) -> Bands | None:
    """A file that was written with quantile bands holds their edges in its labels."""
    edges = {float(edge) for label in labels_of(table, column, None).values() for edge in _EDGE.findall(label)}
    return Bands(tuple(sorted(edges))) if edges else None
