"""A k-anonymous file, less the people whom it would expose together with earlier files."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from discreet.anonymity.result import KAnonymity
from discreet.dataset.dataset import Dataset
from discreet.history.contents import Contents, Hashes
from discreet.history.earlier import Audience, named
from discreet.history.people import PERSON, InputHistory
from discreet.history.protection import Companion, companions, to_hold_back
from discreet.model.checks import Check, Claim
from discreet.model.errors import InputError
from discreet.model.progress import announce
from discreet.model.wording import counted, percent
from discreet.tables.suppression import without_values

_FEW_PEOPLE = 0.15
"""Up to this share held back, keeping the classes as they were asked for is worth more than the people."""
_LARGER_CLASSES = (3, 8)
"""Times k. When a tenth of the people change in a year, a class of about 10 k needs nobody held back."""
_AS_BEFORE = "Use the columns and bands of the earlier file, or fewer and wider ones."
_LONGER_PERIODS = "Release one period, or longer periods and fewer keys."
_FEW = Claim(
    "few people had to be left out to protect the file against comparison",
    "too many people had to be left out to protect the file against comparison",
)


@dataclass(frozen=True, repr=False)
class HeldBack:
    result: KAnonymity
    contents: Contents
    people: int
    """How many were held back."""
    share: float
    earlier: Sequence[Companion]

    @property
    def cost(self) -> str:
        if not self.people:
            return ""
        return (
            f"{counted(self.people, 'person is', 'people are')} held back ({percent(self.share)}), "
            f"so that no comparison {'with another file' if self.earlier else 'of its periods'} exposes anybody."
        )

    def checks(self, most: float) -> list[Check]:
        if not self.people:
            return []
        finding, remedy = f"{self.cost} The policy allows {percent(most)}.", _LONGER_PERIODS
        if self.earlier:
            finding += f" Compared: {named([each.entered for each in self.earlier])}."
            remedy = f"{_AS_BEFORE} If that file was never sent, say so with discreet register unsent."
        if self.share <= most:
            return [_FEW.check("Few are held back", "pass", finding)]
        return [_FEW.check("Few are held back", "fail", finding, remedy)]


@dataclass(frozen=True, repr=False)
class Protection:
    dataset: Dataset
    """Its table has the column `PERSON`."""
    solve: Callable[[Dataset, int], KAnonymity]
    """For these people and this k."""
    history: InputHistory
    audience: Audience
    request: str
    """The identity of what was asked."""

    def cheapest(self, whole: KAnonymity, most_blanks: float) -> HeldBack:
        """`whole` is the solution for everybody. Where small classes cost many people, larger ones are tried."""
        contents = self._contents(whole)
        earlier = companions(self.history, self.audience, self.request, contents.sensitive)
        attempts = [self._held_back(whole, contents, earlier, whole.k)]
        for size in (times * whole.k for times in _LARGER_CLASSES):
            if min(each.share for each in attempts) <= _FEW_PEOPLE:
                break
            with suppress(InputError):
                coarser = self.solve(self.dataset, size).promising(whole.k)
                if coarser.suppressed_share <= most_blanks:
                    attempts.append(self._held_back(coarser, self._contents(coarser), earlier, size))
        if (best := min(attempts, key=lambda each: each.share)).share == 1:
            against = named([each.entered for each in earlier]) if earlier else "a comparison of the file's periods"
            remedy = _AS_BEFORE if earlier else _LONGER_PERIODS
            raise InputError(f"Everybody would have to be held back, against {against}.", remedy)
        return best

    def _held_back(self, result: KAnonymity, contents: Contents, earlier: Sequence[Companion], size: int) -> HeldBack:
        """Whoever is held back must leave no trace, so the file is solved again without the newcomers among them, who
        might decide a band or a blank; where values are averaged, without any of them. The rest are taken out of the
        file as it stands, since each new solution blanks other cells and would call for more.
        """
        dataset, everybody, k, is_first = self.dataset, contents.people, result.k, True
        try:
            while len(people := to_hold_back(contents, earlier, k)):
                announce("Holding people back, against earlier files")
                newcomers = _newcomers(people, contents, earlier) if is_first else people[:0]
                if len(unseen := people if _has_means(result) else newcomers):
                    left = without_values(dataset.table, PERSON, pl.Series(unseen.astype(np.int64)))
                    dataset = dataset.with_table(left)
                    result = self.solve(dataset, size).promising(k)
                else:
                    result = result.without(PERSON, pl.Series(people.astype(np.int64)))
                contents, is_first = self._contents(result), False
        except InputError:  # too few are left to make a file
            return HeldBack(result, contents, everybody, 1, earlier)
        held = everybody - contents.people
        return HeldBack(result, contents, held, held / everybody, earlier)

    def _contents(self, result: KAnonymity) -> Contents:
        """A household's number is drawn afresh for each file, and so says nothing across them."""
        rows, keys = result.published_rows([PERSON]), list(result.suppressed)
        rows = rows.select(name for name in rows.columns if name != self.dataset.unit.household)
        sensitive = [name for name, column in self.dataset.columns.items() if column.is_sensitive and name not in keys]
        return Contents.of(rows, PERSON, keys=keys, sensitive=sensitive, basis=self.history.basis, key=self.history.key)


def _newcomers(people: Hashes, contents: Contents, earlier: Sequence[Companion]) -> Hashes:
    """Those of `people` who are in no earlier file; all of them, where that cannot be told."""
    known = [each.contents.person for each in earlier if contents.basis and each.contents.basis == contents.basis]
    return np.setdiff1d(people, np.concatenate(known)) if known else people


def _has_means(result: KAnonymity) -> bool:
    return bool(result.anonymiser.roles.microaggregate)
