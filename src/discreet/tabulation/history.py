"""The earlier tables that a recipient may hold, from the register."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.history.beside_tables import tables_beside_records
from discreet.history.earlier import Audience, Entered, entered_releases, named
from discreet.history.footprint import keep_arrays, kept_arrays
from discreet.history.people import InputHistory
from discreet.model.arrays import Flags
from discreet.model.checks import Check
from discreet.model.conditions import Condition
from discreet.model.errors import InputError
from discreet.tables.contributions import MOST_LISTED
from discreet.tables.rosters import leading_rows
from discreet.tabulation.earlier import Extract, Published, from_arrays, is_renamed, stored_measure
from discreet.tabulation.options import CellRules, TabulationOptions
from discreet.tabulation.rescaling import rescaled

IF_UNSENT = "If an earlier table was never sent, say so with discreet register unsent, and run again."
_SAMPLED_ROWS = 200_000


def counted_columns(dataset: Dataset, options: TabulationOptions) -> tuple[str, ...]:
    """In lower case, those that a file of records could match exactly. It bands amounts that few people share."""
    names = [*options.by, *(Condition.parse(each).column for table in options.tables for each in table.where)]
    if summed := [name for name in options.columns if name not in names]:
        for amounts in leading_rows(dataset.table.select(summed), _SAMPLED_ROWS).cast(pl.Float64):
            rows = amounts.filter(amounts != 0).unique_counts()
            names += [amounts.name] * (2 * rows.filter(rows >= options.rules.k).sum() > rows.sum())
    return tuple(dict.fromkeys(name.casefold() for name in names))


@dataclass(frozen=True, repr=False, eq=False)
class TableHistory:
    people: InputHistory
    audience: Audience
    request: str
    """The identity of what is asked."""

    @cached_property
    def within_reach(self) -> list[Entered]:
        """Tables of these people to this recipient, to the public, or to nobody in particular."""
        return [
            each
            for each in entered_releases(self.people.register)
            if (
                self.audience.reach(each.audience) in ("same hands", "unknown hands")
                or each.audience.relationship == "public"
            )
            and each.footprint.tables
            and self.people.holds_these_people(each)
        ]

    @cached_property
    def _sent(self) -> list[Entered]:
        return [each for each in self.within_reach if each.release.may_have_left]

    @cached_property
    def held(self) -> list[Entered]:
        """A request met before sees only what came before it, so it is met alike."""
        before = takewhile(lambda each: each.footprint.request != self.request, self._sent)
        return list({each.footprint.request: each for each in before}.values())

    @property
    def requests(self) -> tuple[str, ...]:
        return tuple(each.footprint.request for each in self.held)

    @cached_property
    def summed(self) -> dict[str, list[Published | None]]:
        """For each thing that earlier tables add up, its cells in each release. None if too many rows to keep."""
        digests = (digest for each in self.held for digest in each.footprint.tables)
        found: dict[str, list[Published | None]] = {}
        for arrays in (kept_arrays(self.people.register, each) for each in digests):
            found.setdefault(stored_measure(arrays), []).append(from_arrays(arrays))
        return found

    def hidden_before(self, measure: str, cells: int) -> Flags | None:
        """What was hidden when this request was last met. Another pattern, as rounding elsewhere could give, leaks."""
        same = [each for each in self._sent if each.footprint.request == self.request]
        stored = (kept_arrays(self.people.register, digest) for each in same[-1:] for digest in each.footprint.tables)
        shown = (arrays["shown"] for arrays in stored if stored_measure(arrays) == measure)
        return next((~each for each in shown if len(each) == cells), None)

    def of_measure(self, today: Extract, rules: CellRules) -> dict[str, list[Published]]:
        """By release, the earlier cells that add up the same thing."""
        found: dict[str, list[Published]] = {}
        for each in self.held:
            for digest in each.footprint.tables:
                arrays = kept_arrays(self.people.register, digest)
                published, is_same = from_arrays(arrays), stored_measure(arrays) == today.measure
                if is_same and not (published and len(today.entries.row)):
                    raise InputError(
                        f"Past {MOST_LISTED:,} rows, a table cannot be protected against an earlier one: "
                        f"{named([each])}.",
                        f"Ask for all the tables in one spec. {IF_UNSENT}",
                    )
                if published and (is_same or is_renamed(today, published)):
                    found.setdefault(named([each]), []).append(published)
                for scaled in rescaled(today, published, rules) if published else ():
                    found.setdefault(named([each]), []).append(scaled)
        return found

    def beside_records(self, counted: Collection[str]) -> list[Check]:
        return tables_beside_records(self.people, self.audience, counted=counted)

    def keep(self, published: Iterable[Published]) -> tuple[str, ...]:
        """Store them, and return the names that a footprint lists."""
        return tuple(keep_arrays(self.people.register, each.as_arrays()) for each in published)
