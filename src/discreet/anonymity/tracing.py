"""For the recount: the classes whose values a reader could trace to one person. It shares no logic with the solvers."""

import numpy as np

from discreet.anonymity.options import PrivacyModel
from discreet.anonymity.ties import Tie, cover_promised
from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.recodings import Recoding
from discreet.risk.certainty import ROUNDING, class_of_cells
from discreet.tables.classes import Classes, Keys, count_classes
from discreet.tables.people import SHARE, with_shares
from discreet.tables.table import Table


def too_traceable(rows: Table, keys: Keys, tie: Tie, sensitive: Keys, person: str | None, model: PrivacyModel) -> Flags:
    """By class. `rows` have the tie's leaf."""
    shared = with_shares(rows, person) if person else rows

    def cells_of(column: str, recoding: Recoding | None) -> tuple[Classes, Integers, Floats]:
        cells = count_classes(shared, {**keys, column: recoding}, person=person, totals=[SHARE] * bool(person))
        return cells, class_of_cells(cells), cells.totals.get(SHARE, cells.rows.astype(float))

    sorts, owner, mass = cells_of(tie.leaf, None)
    leaf, firsts = sorts.lookup[:, -1].to_numpy(), np.flatnonzero(np.diff(owner, prepend=-1))
    failing, wanted = np.zeros(len(firsts), np.bool_), cover_promised(model.people)
    for cover, need in zip(tie.cover.T, tie.need.T, strict=True):
        from_others = np.bincount(owner, sorts.people * cover[leaf])[owner] - need[leaf]
        failing[owner[from_others < wanted * need[leaf]]] = True
    if tie.column not in sensitive:
        return failing

    values, holder, amounts = cells_of(tie.column, sensitive[tie.column])
    bins, limit = tie.bins.of_values(values.lookup[:, -1]), model.max_certainty + 10 * ROUNDING
    for holds, odds, guarded in zip(tie.holds.T, tie.odds.T, tie.guarded_odds.T, strict=True):
        likeliest = np.maximum.reduceat(guarded[leaf], firsts)[owner]
        chances = limit * odds[leaf] / np.maximum(limit * odds[leaf] + (1 - limit) * likeliest, 1e-300)
        most = np.bincount(owner, mass * (np.where(likeliest > 0, chances, 1) + 10 * ROUNDING))
        failing |= np.bincount(holder, amounts * holds[bins]) > most
    return failing
