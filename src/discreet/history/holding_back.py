"""A k-anonymous file, less the people whom it would expose together with earlier files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

import numpy as np
import polars as pl

from discreet.anonymity.result import KAnonymity
from discreet.dataset.dataset import Dataset
from discreet.history.alignment import aligned
from discreet.history.common_labels import columns_to_pool, common_recodings
from discreet.history.contents import Contents, Hashes
from discreet.history.earlier import Audience, Entered, named
from discreet.history.lending import to_lend_again
from discreet.history.pairing import follows_people
from discreet.history.people import PERSON, InputHistory
from discreet.history.protection import first_to_hold_back, restated_rows_to_hold_back, to_hold_back
from discreet.history.resending import as_sent_before, recodings_as_before, without_rows
from discreet.history.unmatched import matching_bands
from discreet.model.checks import Check, Claim
from discreet.model.errors import InputError
from discreet.model.progress import announce
from discreet.model.wording import counted, listed, percent
from discreet.tables.suppression import without_values

_FEW_PEOPLE = 0.15
"""Up to this share held back, keeping the classes as they were asked for is worth more than the people."""
_LARGER_CLASSES: tuple[int, ...] = (3, 5, 8)
"""Times k. When a tenth of the people change in a year, a class of about 10 k needs nobody held back."""
_MOST_TURNS = 6
"""Of holding back single rows. Whatever still stands out after them costs whole people."""
_AS_BEFORE = (
    "Use the columns, bands and labels of the earlier file, or fewer and wider ones. "
    "If that file was never sent, say so with discreet register unsent."
)
_LONGER_PERIODS = "Release one period, or longer periods and fewer keys."
_FEW = Claim(
    "few people had to be left out to protect the file against comparison",
    "too many people had to be left out to protect the file against comparison",
)


@dataclass(frozen=True, repr=False)
class HeldBack:
    result: KAnonymity
    contents: Contents
    share: float
    earlier: Sequence[Entered] = ()
    """The files that it was protected against."""
    pooled: Sequence[str] = ()
    """The columns whose rare values were merged."""
    rebanded: Sequence[str] = ()
    """The columns that were given bands or pools to match an earlier file's."""
    rows: int = 0
    """Those that are held back from people who are still there."""

    @property
    def people(self) -> int:
        return self.result.held_back

    @property
    def cost(self) -> str:
        done = []
        if self.people and self.rows:
            both = f"{counted(self.people, 'person', 'people')} and {counted(self.rows, 'row')} of others"
            done.append(f"{both} are held back ({percent(self.share)})")
        elif self.people or self.rows:
            few = (
                counted(self.rows, "row is", "rows are")
                if self.rows
                else counted(self.people, "person is", "people are")
            )
            done.append(f"{few} held back ({percent(self.share)})")
        if self.pooled:
            done.append(f"the rare values of {listed(self.pooled)} are merged")
        if self.rebanded:
            done.append(f"the labels of {listed(self.rebanded)} are matched to earlier ones")
        against = "with another file" if self.earlier else "of its rows or periods"
        sentence = f"{listed(done)}, so that no comparison {against} exposes anybody."
        return sentence[0].upper() + sentence[1:] if done else ""

    def checks(self, most: float) -> list[Check]:
        if not self.share:
            return []
        finding = f"{self.cost} The policy allows {percent(most)}.{self._compared}"
        if self.share <= most:
            return [_FEW.check("Few are held back", "pass", finding)]
        return [_FEW.check("Few are held back", "fail", finding, self._remedy)]

    @property
    def explanation(self) -> str:
        return self.cost + self._compared + f" {self._remedy}" * (self.share > _FEW_PEOPLE)

    @property
    def _compared(self) -> str:
        return f" Compared: {named(self.earlier)}." if self.earlier else ""

    @property
    def _remedy(self) -> str:
        return _AS_BEFORE if self.earlier else _LONGER_PERIODS


def files_to_protect_against(history: InputHistory, audience: Audience, request: str) -> list[Entered]:
    """Those that this audience may hold. A request met before sees only what came before it, so it is met alike.

    Another file of the same input in the same hands is left to the check, which fails it.
    """
    sent = (each for each in history.earlier() if each.release.may_have_left)
    return [
        each
        for each in takewhile(lambda each: each.footprint.request != request, sent)
        if (reach := audience.reach(each.audience)) and not (reach == "same hands" and history.is_same_input(each))
    ]


@dataclass(frozen=True, repr=False)
class Protection:
    dataset: Dataset
    """Its table has the column `PERSON`."""
    solve: Callable[[Dataset, int], KAnonymity]
    """For these people and this k."""
    history: InputHistory
    earlier: Sequence[Entered]
    most_blanks: float
    pooled: Sequence[str] = ()
    rebanded: Sequence[str] = ()

    def cheapest(self, whole: KAnonymity) -> HeldBack:
        """The file that holds back few people, or else the fewest.

        `whole` is the solution for everybody. Before it comes one with the labels of a file of the same periods. Where
        those cost many people, bands are matched to earlier ones, rare labels are pooled, and larger classes are tried.
        """
        contents = self._contents(whole)
        read = ((each, each.contents(contents.sensitive)) for each in self.earlier if each.is_true_records)
        earlier = [(each, theirs) for each, theirs in read if theirs]
        entered, files = [each for each, _ in earlier], [theirs for _, theirs in earlier]
        tried: list[Callable[[float], HeldBack | None]] = []
        for protection, result, theirs, size in self._candidates(whole, contents, files):
            attempt = partial(protection._held_back, result, theirs, files, size)
            try:
                if few := attempt(_FEW_PEOPLE):
                    return replace(few, earlier=entered)
                tried.append(attempt)
            except InputError:
                if not tried:  # a fault of one alternative says nothing against the rest
                    raise
        best = None
        for again in reversed(tried):
            best = again(best.share if best else 1) or best
        if best is None:
            against = named(entered) if earlier else "a comparison of the file's periods"
            remedy = _AS_BEFORE if earlier else _LONGER_PERIODS
            raise InputError(f"Everybody would have to be held back, against {against}.", remedy)
        return replace(best, earlier=entered)

    def _candidates(
        self, whole: KAnonymity, contents: Contents, earlier: Sequence[Contents]
    ) -> Iterator[tuple["Protection", KAnonymity, Contents, int]]:
        if bands := recodings_as_before(aligned(earlier, contents), self.dataset, whole.anonymiser, self.history.key):
            protection = replace(self, dataset=self.dataset.with_recodings(bands), rebanded=list(bands))
            with suppress(InputError):
                if (result := self.solve(protection.dataset, whole.k)).shows_enough(self.most_blanks):
                    yield protection, result, self._contents(result), whole.k
        yield self, whole, contents, whole.k
        for protection, times in self._alternatives(whole, contents, earlier):
            size = times * whole.k
            try:
                result = self.solve(protection.dataset, size).promising(whole.k)
            except InputError:
                return
            if result.shows_enough(self.most_blanks):
                yield protection, result, self._contents(result), size

    def _alternatives(
        self, whole: KAnonymity, contents: Contents, earlier: Sequence[Contents]
    ) -> Iterator[tuple["Protection", int]]:
        """Each with the size of its classes, in times k."""
        protection, pairs = self, aligned(earlier, contents)
        if bands := matching_bands(pairs, whole.anonymiser):
            yield (protection := replace(self, dataset=self.dataset.with_recodings(bands), rebanded=list(bands))), 1
        dataset = protection.dataset
        if common := common_recodings(dataset, whole.anonymiser, columns_to_pool(pairs, contents, whole.k)):
            yield (protection := replace(protection, dataset=dataset.with_recodings(common), pooled=list(common))), 1
        yield from ((protection, times) for times in _LARGER_CLASSES)

    def _held_back(
        self, result: KAnonymity, contents: Contents, earlier: Sequence[Contents], size: int, most: float
    ) -> HeldBack | None:
        """None as soon as it costs more than the share `most` of the people, or all of them.

        Whoever is held back must leave no trace, so the file is solved again without the newcomers among them, who
        might decide a band or a blank; where values are averaged, without any of them. The rest are taken out of the
        file as it stands, since each new solution blanks other cells and would call for more. So are the newcomers, if
        the new solution is much worse.
        """
        dataset, whole, k, is_first = self.dataset, contents, result.k, True
        result, contents = self._amended(result, contents, earlier, size)
        first, fewest = first_to_hold_back(earlier, contents, k), max(1, whole.people - round(most * whole.people))
        while len(people := to_hold_back(earlier, contents, k, first, fewest)):
            if len(people) == contents.people:
                return None
            announce("Holding people back, against earlier files")
            newcomers = _newcomers(people, contents, earlier) if is_first else people[:0]
            averages, again = result.anonymiser.roles.microaggregate, None
            try:
                if len(unseen := people if averages else newcomers):
                    left = without_values(dataset.table, PERSON, pl.Series(unseen.astype(np.int64)))
                    again = self.solve(dataset := dataset.with_table(left), size).promising(k)
                if again and (averages or self._is_as_good(again, result)):
                    result, contents = self._amended(again, self._contents(again), earlier, size)
                else:
                    result = result.without(PERSON, pl.Series(people.astype(np.int64)))
                    contents = self._contents(result)
            except InputError:  # too few are left to make a file
                return None
            is_first = False
        held, rows = whole.people - contents.people, int(np.isin(whole.person, contents.person).sum()) - len(contents)
        if (share := held / whole.people + rows / len(whole)) > most + 0.5 / whole.people:
            return None
        return HeldBack(replace(result, held_back=held), contents, share, (), self.pooled, self.rebanded, rows)

    def _is_as_good(self, new: KAnonymity, old: KAnonymity) -> bool:
        most_blanks = max(self.most_blanks, old.suppressed_share)
        return 2 * new.information_kept >= old.information_kept and new.suppressed_share <= most_blanks

    def _amended(
        self, result: KAnonymity, contents: Contents, earlier: Sequence[Contents], size: int
    ) -> tuple[KAnonymity, Contents]:
        """With the earlier files' blanks, and without the late rows that would still stand out."""
        key = self.history.key
        if (resent := as_sent_before(result, contents, earlier, key, size)) and self._is_as_good(resent, result):
            result, contents = resent, self._contents(resent)
        elif not (moves := to_lend_again(result, contents, earlier)).is_empty():
            contents = self._contents(result := result.with_moves(moves))
        for turn in range(0 if result.anonymiser.roles.microaggregate else _MOST_TURNS):
            rows = restated_rows_to_hold_back(earlier, contents, result.k, is_first=not turn)
            if rows.all() or not rows.any():
                break
            contents = self._contents(result := without_rows(result, contents.where(rows), key))
        return result, contents

    def _contents(self, result: KAnonymity) -> Contents:
        history, ties, keys = self.history, result.anonymiser.ties, list(result.suppressed)
        home = self.dataset.unit.household
        unwritten = [home] if home and home not in result.columns else []
        rows = result.published_rows([PERSON, *unwritten, *(tie.leaf for tie in ties)])
        sensitive = [name for name, column in self.dataset.columns.items() if column.is_sensitive and name not in keys]
        source = "" if history.basis else history.dataset.fingerprint
        contents = Contents.of(
            rows,
            PERSON,
            keys=keys,
            sensitive=sensitive,
            basis=history.basis,
            key=history.key,
            source=source,
            ties=ties,
            household=home,
        )
        return replace(contents, is_local=result.recoding == "local")


def _newcomers(people: Hashes, contents: Contents, earlier: Sequence[Contents]) -> Hashes:
    """Those of `people` who are in no earlier file; all of them, where that cannot be told."""
    known = [each.person for each in earlier if follows_people(each, contents)]
    return np.setdiff1d(people, np.concatenate(known)) if known else people
