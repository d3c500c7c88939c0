"""Find a key that is largely blank for the sake of a sensitive column, and not for want of k people."""

from dataclasses import dataclass, replace

from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.options import PrivacyModel

_LARGE_LOSS = 0.25


@dataclass(frozen=True)
class SensitiveCost:
    column: str
    """The sensitive column that costs the key most by itself."""
    key: str
    share: float
    """Of the key's cells that are suppressed."""
    share_for_k: float
    """The same, if no value were guarded."""
    is_avoided: bool = False
    """Whether the file was recoded locally instead."""


def sensitive_cost(anonymiser: Anonymiser) -> SensitiveCost | None:
    """None unless some key loses over a quarter of its cells, and k alone would take under half as many."""
    model, roles, rows = anonymiser.model, anonymiser.roles, anonymiser.table.row_count
    cells = anonymiser.grouping.cells
    if not model.guards_values or cells.max() <= _LARGE_LOSS * rows:
        return None
    for_k = replace(anonymiser, model=PrivacyModel(model.k, importance=model.importance), ties=()).grouping.cells
    costly = cells * (cells > 2 * for_k)
    if costly[key := int(costly.argmax())] <= _LARGE_LOSS * rows:
        return None

    def lost_to(column: str) -> int:
        ties = [tie for tie in anonymiser.ties if tie.column == column]
        return int(replace(anonymiser, roles=replace(roles, sensitive=[column]), ties=ties).grouping.cells[key])

    column = max(roles.sensitive, key=lost_to) if len(roles.sensitive) > 1 else roles.sensitive[0]
    return SensitiveCost(column, list(anonymiser.keys)[key], float(cells[key] / rows), float(for_k[key] / rows))
