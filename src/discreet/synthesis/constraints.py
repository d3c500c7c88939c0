"""Rules, turned into the cells that each row may take. Nothing is drawn and then rejected."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.errors import InputError
from discreet.synthesis.columns.numbers import Numbers
from discreet.synthesis.columns.raw import DAY, start_of_day
from discreet.synthesis.columns.variable import Encoded, Variable
from discreet.synthesis.learning.decisions import AllowedCells
from discreet.synthesis.rules import Clause, NoneOf, Rule
from discreet.synthesis.structure.dependencies import AllowedPairs

EncodedTable = Mapping[str, Encoded]
Bounds = tuple[Floats, Floats]


class Constraint(NamedTuple):
    """What a rule asks of its last column, in the rows where its other clauses do not hold."""

    clause: Clause
    unless: tuple[Clause | NoneOf, ...]
    is_declared: bool

    @classmethod
    def of(cls, rule: Rule, column: str) -> Self:
        own = [clause for clause in rule.clauses if isinstance(clause, Clause) and column in clause.columns]
        if len(own) > 1:
            raise InputError(
                f'The rule "{rule.declared}" tests "{column}" twice, and that is the last of its columns to be drawn.',
                "Split the rule, or change the order.",
            )
        unless = tuple(clause for clause in rule.clauses if clause is not own[0])
        return cls(own[0].about(column), unless, bool(rule.declared))

    @property
    def lists_values(self) -> bool:
        return self.clause.operator.endswith("in") and bool(self.clause.values)


Active = Sequence[tuple[Constraint, Flags]]
"""Constraints with the rows that they apply to. Declared ones come first, and win where two conflict."""


def find_active(constraints: Iterable[Constraint], table: EncodedTable, rows: int) -> Active:
    return [
        (constraint, ~Rule(constraint.unless).holds(table) if constraint.unless else np.ones(rows, np.bool_))
        for constraint in sorted(constraints, key=lambda constraint: not constraint.is_declared)
    ]


def presence_options(active: Active, rows: int) -> AllowedCells:
    """Cell 0 is a value and cell 1 is missing."""
    first, last = np.zeros(rows, np.int64), np.full(rows, 2, np.int64)
    for constraint, applies in active:
        if not constraint.clause.if_missing:
            last[applies & (first == 0)] = 1
        elif constraint.clause.operator == "in" and not constraint.clause.values:
            first[applies & (last == 2)] = 1
    return AllowedCells(np.arange(2, dtype=np.int64), first, last)


def cell_options(
    column: Variable, active: Active, pairs_allowed: AllowedPairs | None, table: EncodedTable, rows: int
) -> AllowedCells:
    """Rows that agree on their parent and on the constraints that apply share one list of cells."""
    size = column.encoding.size
    listed = [(d, applies) for d, applies in active if d.lists_values]
    if not listed and not pairs_allowed:
        return AllowedCells.every(size, rows)
    parent = table[pairs_allowed.parent].cells if pairs_allowed else np.zeros(rows, np.int64)
    example, state = _states(parent, [applies for _, applies in listed])
    pairs_allowed = pairs_allowed or AllowedPairs("", np.array([0, size]), np.arange(size))
    starts = pairs_allowed.starts[parent[example]]
    lengths = pairs_allowed.starts[parent[example] + 1] - starts
    owner = np.repeat(np.arange(len(example)), lengths)
    cells = pairs_allowed.cells[np.arange(len(owner)) + (starts - np.cumsum(lengths) + lengths)[owner]]
    values = np.arange(size, dtype=np.float64) if column.is_category else column.cell_values
    for constraint, applies in listed:
        suits = np.isin(start_of_day(values) if constraint.clause.by_day else values, constraint.clause.values) == (
            constraint.clause.operator == "in"
        )
        kept = suits[cells] | ~applies[example][owner]
        is_stuck = np.bincount(owner[kept], minlength=len(example)) == 0
        if (
            constraint.is_declared and suits.any() and is_stuck.any()
        ):  # the user's word outranks the pairs that were found
            stuck, suiting = np.flatnonzero(is_stuck), np.flatnonzero(suits)
            pairs = np.union1d(owner[kept] * size + cells[kept], stuck[:, None] * size + suiting)
            owner, cells = np.divmod(pairs, size)
        else:
            kept |= is_stuck[owner]
            owner, cells = owner[kept], cells[kept]
    ends = np.searchsorted(owner, np.arange(len(example) + 1))
    return AllowedCells(cells, ends[state], ends[state + 1])


def find_bounds(encoding: Numbers, active: Active, table: EncodedTable, rows: int) -> Bounds | None:
    """The least and the most that each row may hold; None if no rule bounds the column."""
    low, high, grid = np.full(rows, -np.inf), np.full(rows, np.inf), encoding.axis.grid
    bounding = [(d.clause, applies) for d, applies in active if _is_bound(d)]
    for clause, applies in bounding:
        ends = [min(clause.values), max(clause.values)] if clause.operator == "in" else [clause.limit(table)] * 2
        least, most = (np.where(applies, end, np.nan) for end in ends)
        if clause.terms:  # a sum of decimals misses the grid by a rounding error
            least, most = grid.value(np.ceil(grid.place(least) - 1e-6)), grid.value(np.floor(grid.place(most) + 1e-6))
        if clause.operator == ">":
            above = np.ceil(grid.place(least + DAY)) if clause.by_day else np.floor(grid.place(least)) + 1
            least = grid.value(above)
        if clause.operator == "<" or clause.by_day:
            most = grid.value(np.ceil(grid.place(most + DAY * (clause.operator != "<"))) - 1)
        if clause.operator[0] != "<":
            low = np.minimum(np.fmax(low, least), high)
        if clause.operator[0] != ">":
            high = np.maximum(np.fmin(high, most), low)
    if unit := encoding.unit:
        low, high = np.ceil(low / unit) * unit, np.floor(high / unit) * unit
    return (low, high) if bounding else None


def within(options: AllowedCells, encoding: Numbers, bounds: Bounds) -> AllowedCells:
    """Keep the cells that reach between the bounds; if there is none, the nearest."""
    first_cell = np.searchsorted(np.minimum.accumulate(encoding.high[::-1])[::-1], bounds[0])
    last_cell = np.searchsorted(np.maximum.accumulate(encoding.low), bounds[1], side="right")
    # Lists follow one another, so each is lifted above the one before, and one search serves them all.
    is_start = np.zeros(len(options.cells), np.int64)
    is_start[options.first] = 1
    lift = np.cumsum(is_start) * (encoding.size + 1)
    lifted = np.maximum.accumulate(options.cells + lift)
    first, last = (np.searchsorted(lifted, cell + lift[options.first]) for cell in (first_cell, last_cell))
    first = first.clip(options.first, options.last - 1)
    return AllowedCells(options.cells, first, last.clip(first + 1, options.last))


def _is_bound(constraint: Constraint) -> bool:
    if constraint.clause.operator == "in":  # the value that the user asks for may be one that no real row holds
        return constraint.is_declared and bool(constraint.clause.values)
    return constraint.clause.operator not in ("not in", "!=")


def _states(parent: Integers, flags: list[Flags]) -> tuple[Integers, Integers]:
    """A row of each distinct combination, and each row's combination."""
    state = parent
    for flag in [*flags, None]:
        if flag is None or state.max() > len(state):
            state = (np.cumsum(np.bincount(state) > 0) - 1)[state]
        if flag is not None:
            state = 2 * state + flag
    example = np.empty(state.max() + 1, np.int64)
    example[state] = np.arange(len(state))
    return example, state
