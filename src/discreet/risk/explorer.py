"""Risk measured again and again while bands and roles change. The rows are read once, and kept as small numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.dataset.dataset import Dataset
from discreet.model.holders import count_holders
from discreet.model.progress import tick
from discreet.model.recodings import Recoding, content_of
from discreet.risk.proxies import Proxy, ProxySample
from discreet.tables.classes import CLASS, Keys, count_classes, ranked, renumbered, with_class
from discreet.tables.people import person_codes

_MOST_CELLS = 50_000_000
"""Of a larger table a sample of people is kept, in which each has fewer others to hide among."""


@dataclass(frozen=True)
class Crowding:
    """How well people are hidden from somebody who knows this key and those before it."""

    key: str
    typical: int
    """The people in the median row's class."""
    at_risk: int
    """The people who have a row in a class of fewer than k."""
    alone: int
    """The people who have a class to themselves."""


class RiskExplorer:
    def __init__(self, dataset: Dataset) -> None:
        readable = dataset.select(name for name in dataset.table.columns if name not in dataset.table.read_errors)
        self.rows = readable.sample(_MOST_CELLS // len(readable.table.columns))
        self.table, self._unit = readable.table.with_rows(self.rows), dataset.sampling_unit
        self.is_sample = len(self.rows) < dataset.table.row_count
        self.person = person_codes(self.rows, dataset.repeated_person) if dataset.repeated_person else None
        self.people = len(self.rows) if self.person is None else int(self.person.max()) + 1
        self._ranks = lru_cache(None)(self._rank)
        self._tried: dict[str, tuple[Recoding | None, Keys, list[Proxy]]] = {}
        self._codes: dict[str, tuple[str, NDArray[np.int32], int]] = {}

    def funnel(self, keys: Keys, k: int) -> list[Crowding]:
        return list(self._narrowing(keys, k))

    def proxies(self, keys: Keys, candidates: Keys) -> list[Proxy]:
        """Strongest first. Only the pairs that have changed since the last call are tried again."""
        found = []
        for column, recoding in candidates.items():
            tick()
            before, tried, proxies = self._tried.get(column, (None, {}, []))
            new = {key: how for key, how in keys.items() if before != recoding or key not in tried or tried[key] != how}
            proxies = [each for each in proxies if each.key in keys and each.key not in new]
            proxies += self._sample.find(new, {column: recoding})
            self._tried[column] = recoding, dict(keys), proxies
            found += proxies
        return sorted(found, key=lambda proxy: (-proxy.strength, proxy.column, proxy.key))

    def _narrowing(self, keys: Keys, k: int) -> Iterator[Crowding]:
        """A class of one person stays so whatever else is known, so its rows are dropped from later steps."""
        rows, classes = np.arange(len(self.rows)), np.zeros(len(self.rows), np.int64)
        at_risk, alone = np.zeros((2, self.people), np.bool_)
        for key, recoding in keys.items():
            if not len(rows):
                yield Crowding(key, 1, self.people, self.people)
                continue
            codes, width = self._coded(key, recoding)
            classes = renumbered(classes * width + (codes if len(rows) == len(codes) else codes[rows]))
            lengths, whose = np.bincount(classes), rows if self.person is None else self.person[rows]
            sizes = lengths if self.person is None else count_holders(classes, whose, len(lengths))
            by_size = np.bincount(sizes, lengths, minlength=2)
            by_size[1] += len(self.rows) - len(rows)
            if by_size[:k].any():
                of_row = sizes[classes]
                at_risk[whose[of_row < k]], alone[whose[of_row == 1]] = True, True
                rows, classes = rows[of_row > 1], classes[of_row > 1]
            typical = int(np.searchsorted(by_size.cumsum(), len(self.rows) / 2))
            yield Crowding(key, typical, int(np.count_nonzero(at_risk)), int(np.count_nonzero(alone)))

    def _coded(self, column: str, recoding: Recoding | None) -> tuple[NDArray[np.int32], int]:
        """Each row's label, and how many there are. Only the distinct values are recoded."""
        content, known = content_of(recoding) if recoding else "", self._codes.get(column)
        if known is None or known[0] != content:
            ranks, distinct = self._ranks(column)
            values = self.table.with_rows(distinct.to_frame())
            classes = count_classes(values, {column: recoding})
            labels = with_class(values, classes).collect()[CLASS].to_numpy()
            known = self._codes[column] = content, labels[ranks], len(classes)
        return known[1:]

    def _rank(self, column: str) -> tuple[NDArray[np.int32], pl.Series]:
        values = self.rows[column]
        return ranked(values.cast(pl.String) if self.table.types[column] == "text" else values)

    @cached_property
    def _sample(self) -> ProxySample:
        return ProxySample(self.table, self._unit)
