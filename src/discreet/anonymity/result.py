"""The result of `k_anonymise`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.findings import AnonymityFindings
from discreet.anonymity.model_loss import model_loss
from discreet.anonymity.recount import Recount, recount
from discreet.anonymity.tradeoff import CurvePoint, curve_over_k, information_kept, key_tables
from discreet.anonymity.view import anonymity_page
from discreet.model.arguments import as_names
from discreet.model.errors import InputError
from discreet.model.files import PathLike
from discreet.model.progress import announce
from discreet.model.recodings import Recoding, as_spec, in_words
from discreet.model.toml import toml_value
from discreet.report.blocks import Page
from discreet.report.result import Result
from discreet.tables.people import count_people
from discreet.tables.sample import held_if_small
from discreet.tables.table import Table
from discreet.tables.write import write_table

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True, repr=False)
class KAnonymity(AnonymityFindings, Result):
    anonymiser: Anonymiser = field(repr=False)
    on_written: Callable[[Path], None] | None = field(default=None, repr=False)
    """Told of each file that `write` makes, so that it can be entered in the register."""

    @classmethod
    def of(cls, anonymiser: Anonymiser, path: Path | None, target: str | None) -> Self:
        roles = anonymiser.roles
        recodings = {
            name: how
            for name, how in {**anonymiser.keys, **anonymiser.others}.items()
            if how or name in anonymiser.keys
        }
        words = {name: in_words(how) for name, how in recodings.items()}
        if is_local := anonymiser.hierarchies is not None:
            for key in set(anonymiser.shown_keys).difference(roles.strata, anonymiser.household_keys):
                words[key] = f"{words[key]}, or coarser where its class needs that"
        for key, cells in zip(anonymiser.keys, anonymiser.grouping.cells, strict=True):
            if cells == anonymiser.table.row_count:
                words[key] = "blank in every row"
        noise = ", with noise, since it depends on a sensitive column" * anonymiser.blurs_weights
        loss = model_loss(anonymiser, target) if target else None
        return cls(
            **_recounted(anonymiser, path),
            k=anonymiser.model.k,
            match=anonymiser.model.match,
            importance=anonymiser.model.importance,
            people=anonymiser.people,
            columns=anonymiser.columns,
            generalisation=words
            | dict.fromkeys(roles.microaggregate, "replaced by the means of small clusters")
            | dict.fromkeys(as_names(roles.averaged_weight), f"replaced by the mean of its class{noise}"),
            spec_lines=[
                _spec_line(name, recodings[name], anonymiser) for name in anonymiser.chosen if name in recodings
            ],
            information_kept=information_kept(anonymiser),
            recoding="local" if is_local else "global",
            model_loss=loss,
            capped=anonymiser.capped + anonymiser.grouping.capped,
            max_certainty=anonymiser.model.max_certainty,
            tied_columns=list(dict.fromkeys(tie.column for tie in anonymiser.ties)),
            made_coarser=[name for name in anonymiser.made_coarser if name in recodings],
            kept=roles.keep,
            search_limit=anonymiser.aim,
            lower_bound=anonymiser.grouping.lower_bound,
            before=anonymiser.before.risk,
            household_before=anonymiser.before.household,
            household_keys=anonymiser.household_keys,
            proxies=anonymiser.tied,
            withheld=anonymiser.withheld,
            weight=roles.weight,
            weight_proxies=anonymiser.finder.beside_keys(anonymiser.keys, dict.fromkeys(as_names(roles.weight))),
            anonymiser=anonymiser,
        )

    def write(self, output: PathLike) -> Self:
        """Write the rows, without solving again, and recount the file."""
        written = replace(self, **_recounted(self.anonymiser, path := self.anonymiser.checked(output)))
        if self.on_written:
            self.on_written(path)
        return written

    def published_rows(self, beside: Sequence[str] = ()) -> Table:
        """The rows as they will be written, lazy and unshuffled, with the unwritten input columns `beside`."""
        if written := [name for name in beside if name in self.columns]:
            raise InputError(f'"{written[0]}" is written, so its input cannot stand beside the rows.')
        return self.anonymiser.owned(self.anonymiser.grouping, beside).select([*self.columns, *beside])

    def shows_enough(self, most_blanks: float) -> bool:
        """Whether some key is left, with at most this share of the cells blank."""
        return bool(self.anonymiser.shown_keys) and self.suppressed_share <= most_blanks

    def promising(self, k: int) -> Self:
        """The same solution under a smaller k, so that a class can lose people and still stand."""
        solved = self.anonymiser
        return replace(
            self, k=k, anonymiser=replace(solved, model=replace(solved.model, k=k), remaining=solved.grouping)
        )

    def without(self, column: str, values: pl.Series) -> Self:
        """The same solution, not yet written, less the rows whose input `column` is among `values`.

        Nothing is solved again. A class that then breaks a promise is dropped whole.
        """
        return self.with_solution(self.anonymiser.without(column, values))

    def with_moves(self, moves: pl.DataFrame) -> Self:
        """The same solution, not yet written, with some rows in other classes whose labels are true of them."""
        return self.with_solution(self.anonymiser.with_moves(moves))

    def with_solution(self, anonymiser: Anonymiser) -> Self:
        """Counted again, under an amended solution of the same problem."""
        people = count_people(anonymiser.owned(anonymiser.grouping), anonymiser.roles.person)
        figures, kept = _recounted(anonymiser, None), information_kept(anonymiser)
        return replace(self, **figures, people=people, information_kept=kept, anonymiser=anonymiser)

    @property
    def recodings(self) -> dict[str, Recoding | None]:
        """For the keys, and the sensitive and kept columns."""
        return {**self.anonymiser.keys, **self.anonymiser.others}

    @cached_property
    def table(self) -> Any:
        return self.anonymiser.output.hand_back()

    def with_curve(self) -> Self:
        """The result with the cost of other values of k, each of which is solved anew."""
        return self if self.curve is not None else replace(self, curve=self._curve)

    def page(self) -> Page:
        return anonymity_page(self)

    def save_report(self, path: PathLike) -> None:
        Result.save_report(self.with_curve(), path)

    def plot(self, title: str = "") -> "matplotlib.figure.Figure":
        return Result.plot(self.with_curve(), title)

    @cached_property
    def _curve(self) -> list[CurvePoint]:
        solved, own = self.anonymiser, self.anonymiser.model.k
        return curve_over_k(solved, own, lambda k: solved.grouping if k == own else solved.solve(k))


def _recounted(anonymiser: Anonymiser, path: Path | None) -> dict[str, Any]:
    """The fields that come from the output, which is written now if a file is wanted."""
    counted = _publish(anonymiser, path)
    after, cells = counted.summary, sum(counted.cells.values())
    return {
        "output": path,
        "rows": after.risk.rows,
        "k_reached": after.risk.smallest_class,
        "k_identical": counted.identical_k,
        "suppressed": counted.cells,
        "suppressed_cells": cells,
        "suppressed_share": cells / (after.risk.rows * max(1, len(anonymiser.shown_keys))),
        "rows_with_loss": counted.rows_with_loss,
        "optimal": cells <= anonymiser.grouping.lower_bound,
        "after": after.risk,
        "household_after": after.household,
        "diversity": counted.diversity,
        "singled_out": counted.singled_out,
        "unique_on_all_columns": counted.unique_on_all_columns,
        "unique_with_weight": counted.unique_with_weight,
        "key_tables": key_tables(anonymiser, after.classes) if anonymiser.hierarchies is None else [],
    }


def _publish(anonymiser: Anonymiser, path: Path | None) -> Recount:
    """With or without a file, the rows are recounted before anyone can have them."""
    done, counts = anonymiser.grouping, []
    owned = held_if_small(anonymiser.owned(done), int(done.sizes.sum())) if anonymiser.unwritten_columns else None
    if path is None and anonymiser.carries_rows:  # only a shuffle is still to come
        return recount(owned or anonymiser.owned(done), None, anonymiser.guarantees)
    if path is None:
        return recount(anonymiser.output, owned, anonymiser.guarantees)
    announce("Writing and recounting")
    rows = anonymiser.published(done, for_file=True)
    write_table(
        rows,
        path,
        compact=anonymiser.keys,
        guard=lambda file: counts.append(recount(file, owned, anonymiser.guarantees)),
    )
    return counts[0]


def _spec_line(name: str, recoding: Recoding | None, anonymiser: Anonymiser) -> str:
    role = "quasi" if name in anonymiser.keys else "sensitive"
    return f'{toml_value(name)} = {{ role = "{role}", {as_spec(recoding)} }}'
