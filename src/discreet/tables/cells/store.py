"""The cells below a header, in bounded memory. Columns are packed, or compressed, or else read again."""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import polars as pl

from discreet.model.progress import tick
from discreet.tables.cells import numbers
from discreet.tables.cells.layout import LEADING_ROWS
from discreet.tables.cells.parts import (
    Block,
    BlockReader,
    ParsedBlock,
    Part,
    Spelt,
    Wanted,
    cells_of,
    compressed,
    expanded,
    packed,
    size_of,
    unpacked,
)

HELD_BYTES = COMPRESSED_BYTES = 400_000_000

_END_ROWS = LEADING_ROWS + 1


class CellStore:
    """Columns go by position. Making one reads the source once, and so finds every fault in its rows.

    Args:
        source: Gives a reader for each block of rows, as often as it is called.
        width: The number of columns.
        as_text: The columns that may not be held as numbers.
        missing: Declared codes for missing, which are no evidence of a column's kind.
        is_packed: Whether to bound the memory. If not, every column is held as it was read.
        sizes: How many rows to take from each block, if not all.
    """

    def __init__(
        self,
        source: Callable[[], Iterable[BlockReader]],
        width: int,
        as_text: Collection[int],
        missing: Sequence[str],
        is_packed: bool,
        sizes: Sequence[int] | None = None,
    ) -> None:
        self._source, self._limits, self.is_packed = source, sizes, is_packed
        self._part = packed if is_packed else unpacked
        self.sizes: list[int] = []
        self.plain: dict[int, numbers.Plain] = {}
        """The columns in which every cell is a plain number, NA or empty, with their kinds."""
        self.gappy: set[int] = set()
        """Those of them that have a cell that is no number."""
        self.held: dict[int, list[Part]] = {column: [] for column in range(width)}
        self._bytes, self._total = Counter[int](), 0
        self._compressed: dict[int, list[list[bytes]]] = {}
        self._compressed_bytes = Counter[int]()
        self.first = self.last = pl.DataFrame()
        """About a hundred rows from each end, as text."""
        self._read_all(width, as_text, missing)

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    def _read_all(self, width: int, as_text: Collection[int], missing: Sequence[str]) -> None:
        everything: Wanted = dict.fromkeys(range(width))
        readers = self._readers()
        for reader in readers:
            cells = reader(everything)
            self.first = _stacked([self.first, cells.frame.head(_END_ROWS)]).head(_END_ROWS)
            self.last = _stacked([self.last, cells.frame.tail(_END_ROWS)]).tail(_END_ROWS)
            self._add(self._block(cells, self._kinds()) if self.sizes else self._first_block(cells, as_text, missing))
            if len(self.first) == _END_ROWS:
                break
        ending = deque[tuple[BlockReader, int]]()
        for reader, block in self._ahead(readers, self._kinds):
            self._add(block)
            ending += [(reader, block.rows)] if block.rows else []
            while sum(rows for _, rows in list(ending)[1:]) >= _END_ROWS:
                ending.popleft()
        ends = (reader(everything).frame.tail(_END_ROWS) for reader, _ in ending)
        self.last = _stacked([self.last, *ends]).tail(_END_ROWS)
        self.hold_as_text([column for column, parts in self.held.items() if len(parts) < len(self.sizes)])

    def _kinds(self) -> Wanted:
        return {**dict.fromkeys([*self.held, *self._compressed]), **self.plain}

    def _first_block(self, cells: ParsedBlock, as_text: Collection[int], missing: Sequence[str]) -> Block:
        """It shows which columns to read as plain numbers."""
        parts: dict[int, Part] = {}
        for column, values in enumerate(cells.frame):
            if column not in as_text and (found := numbers.find_plain(values, column in cells.cleared, missing)):
                self.plain[column], values = found
            parts[column] = self._part(values)
        return Block(len(cells.frame), parts)

    def _block(self, cells: ParsedBlock, wanted: Wanted) -> Block:
        return Block(len(cells.frame), {n: self._part(cells_of(cells, n, kind)) for n, kind in wanted.items()})

    def _add(self, block: Block) -> None:
        for column, part in block.parts.items():
            if column in self.plain and isinstance(part, Spelt):
                self._start_again(column)
            elif isinstance(part, pl.Series) and part.has_nulls():
                self.gappy.add(column)
            # Once a column has proved not to be plain, its earlier blocks must be read again.
            if column in self._compressed or len(self.held.get(column, ())) == len(self.sizes):
                self._hold(column, part)
        self.sizes.append(block.rows)

    def _hold(self, column: int, part: Part) -> None:
        """The heaviest column makes room, so keys and counts stay while names and notes go."""
        if column not in self.held:
            self._compress(column, part)
            return
        self.held[column].append(part)
        self._bytes[column] += (size := size_of(part) if self.is_packed else 0)
        self._total += size
        if self._total > HELD_BYTES:
            while self._bytes.total() > HELD_BYTES:
                heaviest, _ = self._bytes.most_common(1)[0]
                del self._bytes[heaviest]
                self._compressed[heaviest] = []
                for each in self.held.pop(heaviest):
                    self._compress(heaviest, each)
            self._total = self._bytes.total()

    def _compress(self, column: int, part: Part) -> None:
        if column in self._compressed:
            self._compressed[column].append(pieces := compressed(part))
            self._compressed_bytes[column] += sum(map(len, pieces))
            while self._compressed_bytes.total() > COMPRESSED_BYTES:
                self._let_go(self._compressed_bytes.most_common(1)[0][0])

    def _let_go(self, column: int) -> None:
        self._compressed.pop(column, None)
        del self._compressed_bytes[column]

    def _start_again(self, column: int) -> None:
        self.plain.pop(column, None)
        self._let_go(column)
        if column in self.held:
            self.held[column], self._bytes[column] = [], 0

    def hold_as_text(self, columns: Collection[int]) -> None:
        for column in columns:
            self._start_again(column)
        if wanted := dict.fromkeys(column for column in columns if column in self.held):
            for block in self.read_again(wanted):
                for column, part in block.parts.items():
                    self._hold(column, part)

    def read_again(self, wanted: Wanted) -> Iterator[Block]:
        if all(column in self._compressed and kind == self.plain.get(column) for column, kind in wanted.items()):
            kept = {column: self._compressed[column] for column in wanted}
            sizes = enumerate(self.sizes)
            return (Block(rows, {n: expanded(parts[index]) for n, parts in kept.items()}) for index, rows in sizes)
        return (block for _, block in self._ahead(self._readers(), lambda: wanted))

    def spelt(self, columns: Collection[int]) -> Iterator[dict[int, Spelt]]:
        """These columns as text, block by block."""
        held = {column: self.held[column] for column in columns if column in self.held and column not in self.plain}
        others = dict.fromkeys(column for column in columns if column not in held)
        blocks = self.read_again(others) if others else (Block(rows, {}) for rows in self.sizes)
        for index, block in enumerate(blocks):
            yield {column: _spelt(held[column][index] if column in held else block.parts[column]) for column in columns}

    def _readers(self) -> Iterator[BlockReader]:
        if self._limits is None:
            return iter(self._source())
        return (partial(_head, reader, rows) for reader, rows in zip(self._source(), self._limits, strict=False))

    def _ahead(
        self, readers: Iterable[BlockReader], wanted: Callable[[], Wanted]
    ) -> Iterator[tuple[BlockReader, Block]]:
        """Blocks in order, read on every core but never far ahead."""
        # One thread more fills the time in which the others wait for the interpreter's lock.
        threads, pending = pl.thread_pool_size() + 1, deque[tuple[BlockReader, Future[Block]]]()
        pool = ThreadPoolExecutor(threads)
        try:
            for reader in readers:
                tick()
                job = pool.submit(lambda read, kinds: self._block(read(kinds), kinds), reader, wanted())
                pending.append((reader, job))
                if len(pending) > threads:
                    reader, done = pending.popleft()
                    yield reader, done.result()
            yield from ((reader, done.result()) for reader, done in pending)
        finally:
            # A query that stops early leaves this to the garbage collector, which may run on one of these very threads.
            pool.shutdown(wait=False, cancel_futures=True)


def _head(reader: BlockReader, rows: int, wanted: Wanted) -> ParsedBlock:
    frame, cleared = reader(wanted)
    return ParsedBlock(frame.head(rows), cleared)


def _stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([each for each in frames if each.width] or frames)


def _spelt(part: Part) -> Spelt:
    assert isinstance(part, Spelt)
    return part
