"""Search for a change to the atoms that the shown cells allow, and that moves a sum far enough.

The simplex method runs in a window: some of the null space's columns, and the rows that those move. The window grows
until the sum has moved, or no column outside it could help. So the work follows the change, and not the table.
"""

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.errors import GuaranteeError
from discreet.model.progress import tick
from discreet.tabulation.audit.null_space import null_space
from discreet.tabulation.audit.pivots import ZERO, climb

_FIRST_COLUMNS = 24
_SLACK = 1e-10


class ChangeSearch:
    """Its rows are the atoms, and then the `floored` sums of them. Each search starts where the last one stopped."""

    def __init__(self, shown: csr_array, is_open: Flags, floored: csr_array, most_fall: Floats) -> None:
        self.columns, self._own = null_space(shown, is_open, most_fall[: len(is_open)] + ZERO)
        self._sums = vstack([eye_array(len(is_open)), floored], format="csr")
        self._by_row = self._sums @ self.columns
        self._by_column = csr_array(self._by_row.T)
        self._limits = np.stack([most_fall, np.full(len(most_fall), np.inf)])
        self.start_again()

    def start_again(self) -> None:
        self._inside, self._place = np.zeros(len(self._own), np.bool_), np.full(self._by_row.shape[0], -1)
        self._rows, self._active = np.zeros((2, 0), np.int64)
        self._tableau, self._value = np.zeros((0, 0)), np.zeros(0)

    def furthest(self, aim: csr_array, wanted: float, within: Floats) -> csr_array:
        """A change `within` these falls and rises that raises the one row of `aim` by `wanted`, or most nearly."""
        tick()
        reach = self._by_column[(aim @ self.columns).indices[:_FIRST_COLUMNS]].indices
        if 2 * (self._place[reach] >= 0).sum() <= len(reach):  # the window is about another part of the table
            self.start_again()
        limits, slack = self._limits.copy(), _SLACK * wanted
        limits[:, : aim.shape[1]] = np.minimum(limits[:, : aim.shape[1]], within)
        self._bring_back(limits, slack)
        while not self._climb(aim.indices, aim.data, wanted, limits, slack):
            prices = (self._unexplained(aim) @ self.columns).toarray()[0]
            can_go = limits[(prices > 0).astype(np.int64), self._own] > 0
            helpful = np.flatnonzero((np.abs(prices) > ZERO) & can_go & ~self._inside)
            if not len(helpful):
                break
            appeal = np.abs(prices[helpful]) * (self._limits[0, self._own[helpful]] + slack)
            self._take_in(helpful[np.argsort(-appeal, kind="stable")[: max(_FIRST_COLUMNS, len(self._active))]])
        kept = (self._rows < aim.shape[1]) & (np.abs(self._value) > slack)
        return csr_array((self._value[kept], self._rows[kept], [0, kept.sum()]), aim.shape)

    def known_sum(self, aim: csr_array) -> csr_array:
        """After a search that fell short: its `aim`, less the rows that held it back, is a sum that cannot change."""
        known = self._unexplained(aim).toarray()[0]
        known[self._own] -= known @ self.columns
        return csr_array(np.where(np.abs(known) > ZERO, known, 0)[None])

    def _unexplained(self, aim: csr_array) -> csr_array:
        gains = self._gains(aim.indices, aim.data)
        return aim - csr_array(gains[None]) @ self._sums[self._rows[self._active]]

    def _gains(self, rows: Integers, weights: Floats) -> Floats:
        at = self._place[rows]
        return np.asarray(self._tableau[:, at[at >= 0]] @ weights[at >= 0])

    def _climb(self, rows: Integers, weights: Floats, wanted: float, limits: Floats, slack: float) -> bool:
        """Whether the window is enough to bring the sum of these `rows` to `wanted`."""
        at = self._place[rows]
        lacking = wanted - float(self._value[at[at >= 0]] @ weights[at >= 0])
        state = self._tableau, self._active, self._value
        lacking = climb(*state, limits.take(self._rows, 1), self._gains(rows, weights), lacking, slack)
        if np.isnan(lacking):
            raise GuaranteeError("The audit could not work out a cell's range, so nothing was written.")
        return lacking <= slack

    def _bring_back(self, limits: Floats, slack: float) -> None:
        """Undo what earlier searches did to rows that are now past a limit. Each may come back, but not go past 0."""
        sides = (self._value > 0).astype(np.int64)
        is_away = np.abs(self._value) > limits[sides, self._rows] + slack
        if is_away.any():
            limits, away, sides = limits.copy(), self._rows[is_away], sides[is_away]
            limits[sides, away], limits[1 - sides, away] = np.inf, 0
            self._climb(away, np.where(sides, -1.0, 1.0), 0, limits, slack)

    def _take_in(self, columns: Integers) -> None:
        entries = self._by_column[columns].tocoo()
        rows = np.unique(entries.col[self._place[entries.col] < 0])
        lines, width = self._tableau.shape
        self._place[rows], self._inside[columns] = width + np.arange(len(rows)), True
        tableau = np.zeros((lines + len(columns), width + len(rows)))
        tableau[:lines, :width], tableau[lines + entries.row, self._place[entries.col]] = self._tableau, entries.data
        tableau[lines:, :width] -= tableau[lines:, self._active] @ self._tableau
        self._tableau, self._active = tableau, np.r_[self._active, self._place[self._own[columns]]]
        self._rows, self._value = np.r_[self._rows, rows], np.r_[self._value, np.zeros(len(rows))]
