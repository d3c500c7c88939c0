"""Search for a sum of fewer than k people that the shown cells give exactly, through any number of cells and tables.

Each search returns a row for each sum. One that only sets some of today's atoms against others is of no group, and is
left out.
"""

from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array, vstack

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.progress import tick
from discreet.tabulation.audit.knowledge import Knowledge, lines_of
from discreet.tabulation.problem import SuppressionProblem
from discreet.tabulation.rules import distinct_rows

Number = TypeVar("Number", np.float64, np.int64)

_ORDERS = 12
_LARGE = 1e9
"""The weight that makes an atom a pivot before any small one."""
_ZERO = 1e-7
_MOST_PAIRED = 3000
"""So many atoms make 4.5 million pairs."""


def short_sums(problem: SuppressionProblem, knowledge: Knowledge) -> csr_array:
    """Sums of up to four atoms, by meeting in the middle: any change moves one half up as far as the other down."""
    people, count, k = problem.contributors.people.astype(np.int64), len(problem.can_rise), problem.k
    atoms = np.flatnonzero((people > 0) & (people < k))
    if not (len(atoms) and knowledge.shown.shape[0]):
        return csr_array((0, count))
    move = knowledge.random_change(seed=1)
    atoms = atoms[np.abs(move[atoms]) > _ZERO]
    atoms = atoms[np.argsort(people[atoms], kind="stable")]
    ends = np.searchsorted(people[atoms[:_MOST_PAIRED]], k - people[atoms[:_MOST_PAIRED]])
    halves = _cancelling(_with_pairs(move[atoms], ends), _with_pairs(people[atoms], ends), k)
    # From each half's place among the pairs, back to its atoms.
    starts = len(atoms) + np.r_[0, np.cumsum((ends - np.arange(len(ends)) - 1).clip(min=0))]
    first, is_pair = np.searchsorted(starts, halves, side="right") - 1, halves >= len(atoms)
    lines = np.indices(halves.shape)[1]
    members = np.r_[np.where(is_pair, first, halves).ravel(), (first + 1 + halves - starts[first])[is_pair]]
    entries = np.r_[lines.ravel(), lines[is_pair]], atoms[members]
    sums = csr_array((np.ones(len(members)), entries), shape=(halves.shape[1], count))
    sums = _of_few(problem, sums[knowledge.gives(sums)])
    return sums[distinct_rows(sums)]


def _with_pairs(values: NDArray[Number], ends: Integers) -> NDArray[Number]:
    """The `values`, and then each added to every later one before its end."""
    return np.concatenate([values, *(values[at] + values[at + 1 : end] for at, end in enumerate(ends))])


def _cancelling(moves: Floats, people: Integers, k: int) -> Integers:
    """A column for each two `moves` that cancel and have under k people. Of equal moves, only the one with fewest."""
    keys = (2 * np.rint(np.abs(moves) / _ZERO).astype(np.int64) + (moves > 0)) * k + people
    ordered = np.sort(keys)
    ordered = ordered[np.diff(ordered // k, prepend=-1) > 0]
    at = np.flatnonzero(np.diff(ordered // (2 * k)) == 0)
    matched = np.stack([ordered[at], ordered[at + 1]])
    matched = matched[:, (matched % k).sum(axis=0) < k]
    places = np.flatnonzero(pl.Series(keys).is_in(matched.ravel()).to_numpy())
    places = places[np.argsort(keys[places], kind="stable")]
    return places[np.searchsorted(keys[places], matched)]


def long_sums(problem: SuppressionProblem, knowledge: Knowledge) -> csr_array:
    """Sums of any length, and differences too, by information-set decoding (Prange, 1962). It may miss some.

    Row reduction first clears the equations of every atom that is too large to be in such a sum. What remains is
    reduced again in random orders, each of which brings other sums to light.
    """
    people, draws = problem.contributors.people, np.random.default_rng(0)
    is_small = problem.can_rise & (people < problem.k)
    found = [csr_array((0, len(people)))]
    if not people[is_small].any():
        return found[0]
    known = _reduced(knowledge.shown, problem.can_rise, np.where(is_small, people + 0.5, _LARGE))
    known = known[abs(known) @ ~is_small == 0]
    for _ in range(_ORDERS if known.shape[0] else 0):
        tick()
        found.append(_of_few(problem, known))
        known = _reduced(known, is_small, (people + 0.5) * draws.exponential(size=len(people)) ** 2)
    sums = vstack(found, format="csr")
    return sums[distinct_rows(abs(sums).sign())]


def _reduced(equations: csr_array, is_open: Flags, weight: Floats) -> csr_array:
    """Known sums that say as much as the `equations`. Each has one heavy atom that is in no other."""
    from discreet.tabulation.audit.null_space import null_space

    columns, free = null_space(equations, is_open, weight)
    atoms, pivots = eye_array(len(is_open), format="csr"), np.setdiff1d(np.flatnonzero(is_open), free)
    return csr_array(atoms[pivots] - columns[pivots] @ atoms[free])


def _of_few(problem: SuppressionProblem, sums: csr_array) -> csr_array:
    people = problem.contributors
    # Somebody may be in several atoms, so only those who are not can be added up.
    sums = sums[abs(sums).sign() @ people.only_here < problem.k]
    count = people.facts(csr_array(abs(sums).sign()), 1).people
    is_signed = np.bincount(lines_of(sums), sums.data < 0, sums.shape[0]) > 0
    parts = problem.of_today
    means = (sums @ parts.T).multiply(1 / parts.sum(axis=1).clip(min=1))
    is_todays = abs(sums - means @ parts).sum(axis=1) < _ZERO
    return sums[(count > 0) & (count < problem.k) & ~(is_signed & is_todays)]
