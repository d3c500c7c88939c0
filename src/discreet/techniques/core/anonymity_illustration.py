"""What k would do to the quasi-identifiers alone, as the spec generalises them: the case for another technique."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from discreet.anonymity.allocation import Grouping
from discreet.anonymity.anonymise import as_declared
from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.options import AnonymityOptions, ColumnRoles, PrivacyModel
from discreet.anonymity.tradeoff import curve_over_k
from discreet.anonymity.view import curve_chart, suppression_chart
from discreet.model.errors import DiscreetError
from discreet.model.wording import percent
from discreet.report.blocks import Block, Section, Text
from discreet.techniques.core.anonymity_wording import blanks
from discreet.techniques.core.context import ReleaseContext

_MOST_CLASSES = 2000
"""With more, solving would take longer than an illustration is worth."""


def illustration_of(context: ReleaseContext) -> "Illustration":
    return context.once(Illustration, lambda: Illustration(context))


class Illustration:
    """The classes are counted once for all recipients, and each k is solved once. No row is drawn or released."""

    def __init__(self, context: ReleaseContext) -> None:
        self.context = context

    def cost(self, k: int) -> str:
        if (risk := self.context.risk) is None:
            return "The spec names no quasi-identifier for it to protect."
        if (cells := self._cells(k)) is None:
            return f"For k = {risk.k}, {percent(risk.rows_below_k / risk.rows)} of the rows would have to be blurred."
        return blanks(k, cells)

    def sections(self, k: int) -> list[Section]:
        if (cells := self._cells(k)) is None:
            return []
        by_key = [suppression_chart(cells, self._anonymiser.table.row_count)] * any(cells.values())
        curve = self.context.once((Illustration, "curve", k), lambda: curve_over_k(self._anonymiser, k, self._solve))
        blocks: list[Block] = [Text(self.cost(k)), *by_key, curve_chart(curve, k)]
        return [Section("What k-anonymity would have cost", blocks, nested=True)]

    def _cells(self, k: int) -> dict[str, int] | None:
        """Those blanked in each key; None where that would take long to find, or k cannot be met."""
        if self.context.risk and self.context.risk.classes <= _MOST_CLASSES:
            with suppress(DiscreetError):
                return dict(zip(self._anonymiser.keys, self._solve(k).cells.tolist(), strict=True))
        return None

    def _solve(self, k: int) -> Grouping:
        return self.context.once((Illustration, k), lambda: self._anonymiser.solve(k))

    @cached_property
    def _anonymiser(self) -> Anonymiser:
        dataset = self.context.dataset
        keys, unit = dataset.with_role("quasi"), replace(dataset.unit, weight=None, household=None)
        options = AnonymityOptions(PrivacyModel(2), ColumnRoles(keys), 0)
        return as_declared(replace(dataset, unit=unit).select(keys), options)
