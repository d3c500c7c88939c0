"""A history as a set of facts, each weighed by how rare it is. What repeats or follows from last year weighs little."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import LinkedRows
from discreet.evaluation.alignment import align
from discreet.evaluation.columns import EVERY_ROW, MISSING, AlignedColumn, Array
from discreet.evaluation.copies.derived import find_derived
from discreet.model.arrays import Floats, Integers, distinct

_FEW_VALUES = 128
_COARSE_BINS = 24
"""Wide enough that a little noise leaves most values in their bin."""


class Stacked(NamedTuple):
    """One table of the real people and then of the synthetic ones."""

    columns: dict[str, AlignedColumn]
    position: Integers | None
    """Each row's place in its history; None if the rows have no order."""


class TokenSets(NamedTuple):
    """Owner i holds `tokens[starts[i]:starts[i + 1]]`, in rising order."""

    starts: Integers
    tokens: Integers
    weights: Floats
    """Of each entry of `tokens`: how unlikely it is that this owner holds it, in nats."""


def stack_tables(real: Sequence[LinkedRows], synthetic: LinkedRows) -> dict[str, Stacked]:
    tables = {}
    for name, link in synthetic.links.items():
        *reals, made = (rows.with_counts(name) for rows in (*real, synthetic))
        parts = {label: pl.concat([each[label] for each in reals], how="vertical") for label in made}
        columns = {label: align([each, each.clear(), made[label]], EVERY_ROW) for label, each in parts.items()}
        position = np.concatenate([rows.position(name) for rows in (*real, synthetic)]) if link.time else None
        tables[name] = Stacked(columns, position)
    return tables


def token_sets(tables: Sequence[tuple[Stacked, Integers]], owners: int, real: int, *, coarse: bool) -> TokenSets:
    """Each table comes with the owner of each row. The first `real` owners are real, and only they set the weights."""
    held, weights, used = [np.zeros(0, np.int64)], [np.zeros(0)], 0
    for table, owner in tables:
        for codes, slot in _facts(table, coarse=coarse):
            slots = int(slot.max(initial=0)) + 1
            facts, token = np.unique(codes * slots + slot, return_inverse=True)
            whose, which = np.divmod(distinct(owner * len(facts) + token), max(len(facts), 1))
            holders, slot_of = np.bincount(which[whose < real], minlength=len(facts)), facts % slots
            share = holders.clip(1) / np.bincount(slot_of, holders, slots).clip(1)[slot_of]
            # Whoever has many rows holds any given value the more easily.
            _, group, tries = np.unique(whose * slots + slot_of[which], return_inverse=True, return_counts=True)
            weights.append(-np.log(np.minimum(share[which] * tries[group], 1)))
            held.append(whose << 32 | (used + which))
            used += len(facts)
    order = np.argsort(pairs := np.concatenate(held), kind="stable")
    starts = np.searchsorted(pairs[order] >> 32, np.arange(owners + 1))
    return TokenSets(starts, pairs[order] & 0xFFFF_FFFF, np.concatenate(weights)[order])


def _facts(table: Stacked, *, coarse: bool) -> Iterator[tuple[Integers, Integers]]:
    """For each column, each row's code, and its slot: the rows among which that code's rarity is counted.

    In a history, a column of few values is counted among rows with the same value before. Any other gives its step or
    its value, whichever says less.
    """
    seen, columns = set(), list(table.columns.values())
    derived = [] if coarse else find_derived(columns)
    for place, column in enumerate(columns):
        is_number, values = column.kind != "category", column.values()
        for rows in (each.rows for each in derived if each.column == place):
            values[rows] = MISSING
        codes = _codes(values, coarse=coarse and is_number)
        if (mark := hash(codes.tobytes())) in seen:
            continue  # such as a year and its first day, which would count twice
        seen.add(mark)
        if table.position is None or not (is_later := table.position > 0).any():
            yield codes, np.zeros(len(codes), np.int64)
        elif (width := codes.max() + 1) <= _FEW_VALUES:
            yield codes, table.position * width + np.roll(codes, 1) * is_later
        else:
            choices = [codes[is_later], np.where(values == np.roll(values, 1), 0, codes + 1)[is_later]]
            if is_number:
                known = np.where(values == MISSING, np.nan, values)
                steps = np.nan_to_num((known - np.roll(known, 1))[is_later].round(9), nan=np.inf)
                choices.append(_codes(steps, coarse=coarse))
            codes[is_later] = max(choices, key=lambda each: (np.bincount(each).astype(np.float64) ** 2).sum())
            yield codes, table.position


def _codes(values: Array, *, coarse: bool) -> Integers:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if coarse and len(counts) > _COARSE_BINS:
        return np.asarray(((np.cumsum(counts) - counts // 2) * _COARSE_BINS // len(values))[codes])
    return codes.astype(np.int64)
