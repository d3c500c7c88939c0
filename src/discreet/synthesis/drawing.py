"""Synthetic rows are drawn when they are asked for, a part at a time, and are the same each time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import polars as pl

from discreet.model.kernels import in_threads, thread_count
from discreet.tables.table import Table

Part = TypeVar("Part")


def in_parts(
    draw: Callable[[int, int, np.random.Generator], Part],
    wanted: int,
    sizes: tuple[int, int],
    stream: tuple[int, int],
    at_once: int = 1,
) -> Iterator[Part]:
    """Call `draw(start, count, random)` until `wanted` are covered. `stream` is the seed and the copy.

    Counts double from the first of `sizes` to the second, whatever is wanted, and the caller cuts the last part short.
    So fewer are the first of more, on any number of threads, and asking for another size draws nothing anew.
    """
    (first, largest), (seed, copy) = sizes, stream

    def spans() -> Iterator[tuple[int, int]]:
        start = 0
        while start < wanted:
            yield start, (count := min(max(start, first), largest))
            start += count

    def part(span: tuple[int, int]) -> Part:
        return draw(*span, np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(copy, span[0]))))

    waiting = spans()
    while batch := list(islice(waiting, max(thread_count(), at_once))):
        yield from in_threads(part, batch)


class DrawnCopies(ABC):
    """A result with one or more copies of a synthetic table."""

    copies: int
    source: Table

    @abstractmethod
    def chunks(self, copy: int = 0) -> Iterator[pl.DataFrame]:
        """One copy's rows, a part at a time."""

    @cached_property
    def table(self) -> Any:
        """The first copy, as the kind of table that was given."""
        return self.collected().hand_back()

    @cached_property
    def tables(self) -> list[Any]:
        """Every copy."""
        return [self.table, *(self.collected(copy).hand_back() for copy in range(1, self.copies))]

    def collected(self, copy: int = 0) -> Table:
        return self.source.with_rows(pl.concat(self.chunks(copy), rechunk=True))
