"""What an engine must do beyond the expressions that narwhals translates."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

import narwhals.stable.v2 as nw
import polars as pl

Frame = nw.LazyFrame[Any]
Writer = Callable[[Frame, Path], AbstractContextManager[Frame]]
"""Writes a frame, and yields it as read back. It becomes the file at that path if the block ends well."""


class Engine(Protocol):
    @property
    def ordered(self) -> bool:
        """Whether rows have an order. On a cluster they have none."""

    def collect(self, frame: Frame) -> pl.DataFrame:
        """Bring a frame into this process's memory. Callers reduce it first."""

    def send(self, rows: pl.DataFrame) -> Frame:
        """The reverse of `collect`."""

    def to_polars(self, frame: Frame) -> pl.LazyFrame:
        """The rows for a writer in this process, streamed if the engine can."""

    def own_writer(self, path: Path) -> Writer | None:
        """How the engine writes this format where its rows are, if it does."""

    def pin(self, frame: Frame) -> Frame:
        """Rows that are the same in every later pass."""

    def shuffled(self, frame: Frame, seed: int, rows: int) -> Frame:
        """In a random order that the seed fixes. `rows` is about how many there are."""

    def first_row(self, frame: Frame, condition: nw.Expr) -> int | None:
        """How many rows are read before the first that meets the condition."""

    def join_small(self, frame: Frame, small: pl.DataFrame, on: Sequence[str]) -> Frame:
        """Left join, in which a missing value matches a missing value."""

    def look_up(self, frame: Frame, small: pl.DataFrame, by: str) -> Frame:
        """Add the columns of `small`, from the row whose number, from 0, stands in `by`. Missing gives missing."""

    def join_ranks(self, frame: Frame, draws: Frame, on: str, by: str, name: str) -> Frame:
        """Give each row the rank, from 1, of its `on` in `draws`, which holds a uniform draw `by` for each."""

    def stack(self, frames: Sequence[Frame]) -> Frame:
        """One below another, with missing values where one lacks a column."""

    def with_row_number(self, frame: Frame, name: str) -> Frame:
        """A number that tells each row from the others, and is the same whenever it is computed.

        On one machine it rises in the table's order. A cluster's rows have no order, so there it follows their content.
        """

    def with_position(self, frame: Frame, name: str) -> Frame:
        """A number that rises by one between neighbours in this one reading. It jumps between partitions."""

    def with_uniform(self, frame: Frame, column: str, seed: int, name: str) -> Frame:
        """A number in [0, 1) that depends only on the seed and that column, and cannot be guessed without the seed."""

    def with_hash(self, frame: Frame, columns: Sequence[str], name: str) -> Frame:
        """64 bits that stand for those columns. Grouping on them is quicker, and keeps a wide table small."""

    def with_digests(self, frame: Frame, columns: Sequence[str], prefix: str) -> Frame:
        """Replace the text in each column by the SHA-256, in hexadecimal, of `prefix` and that text."""

    def with_keyed_hash(self, frame: Frame, column: str, key: bytes) -> Frame:
        """Replace the text in a column with no missing value by a signed integer, which is the same on every engine.

        It is the first half of one block of AES: the text's xxHash64 with seed 42, big-endian, and padded by PKCS #7.
        """

    def sum_of_hashes(self, frame: Frame) -> Frame:
        """One row of exact sums, which depend on every value but not on the rows' order or partitions."""
