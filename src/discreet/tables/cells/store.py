"""The cells below a header, in bounded memory. Columns are held as they are, or compressed, or else read again."""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat

import polars as pl

from discreet.model.progress import tick
from discreet.tables.cells import numbers
from discreet.tables.cells.layout import LEADING_ROWS
from discreet.tables.cells.parts import Block, BlockReader, Part, Spelt, Wanted, as_part, compressed, expanded, size_of

HELD_BYTES = COMPRESSED_BYTES = 400_000_000

_END_ROWS = LEADING_ROWS + 1


class CellStore:
    """Columns go by position. Making one reads the source once, and so finds every fault in its rows.

    Args:
        source: Gives a reader for each block of rows, as often as it is called.
        width: The number of columns.
        as_text: The columns that may not be held as numbers.
        missing: Declared codes for missing, which are no evidence of a column's kind.
        sizes: How many rows to take from each block, if not all.
    """

    def __init__(
        self,
        source: Callable[[], Iterable[BlockReader]],
        width: int,
        as_text: Collection[int],
        missing: Sequence[str],
        sizes: Sequence[int] | None = None,
    ) -> None:
        self._source, self._limits = source, sizes
        self.sizes: list[int] = []
        self.plain: dict[int, numbers.Plain] = {}
        """The columns in which every cell is a plain number, NA or empty, with their kinds."""
        self.gappy: set[int] = set()
        """Those of them that have a cell that is no number."""
        self.held: dict[int, list[Part]] = {column: [] for column in range(width)}
        self._bytes, self._total = Counter[int](), 0
        self._compressed: dict[int, list[list[bytes]]] = {}
        self._compressed_bytes = Counter[int]()
        self.first = self.last = pl.DataFrame(schema={str(column): pl.String for column in range(width)})
        """About a hundred rows from each end, as text."""
        self._read_all(as_text, missing)

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    def _read_all(self, as_text: Collection[int], missing: Sequence[str]) -> None:
        everything: Wanted = dict.fromkeys(range(self.first.width))
        jobs = self._jobs()
        for reader, taken in jobs:
            block = reader(everything, taken)
            self.first = pl.concat([self.first, _text(block, 0)]).head(_END_ROWS)
            self.last = pl.concat([self.last, _text(block, -_END_ROWS)]).tail(_END_ROWS)
            if not self.sizes:
                kinds = {n: _guess(part, missing) for n, part in block.parts.items() if n not in as_text}
                self.plain = {column: kind for column, kind in kinds.items() if kind}
            guessed = {n: as_part(_spelt(part), self.plain.get(n)) for n, part in block.parts.items()}
            self._add(Block(block.rows, guessed))
            if len(self.first) == _END_ROWS:
                break
        ending = deque[tuple[BlockReader, int]]()
        for reader, block in _ahead(jobs, lambda: {**dict.fromkeys([*self.held, *self._compressed]), **self.plain}):
            self._add(block)
            ending += [(reader, block.rows)] if block.rows else []
            while sum(rows for _, rows in list(ending)[1:]) >= _END_ROWS:
                ending.popleft()
        ends = (_text(reader(everything, slice(max(rows - _END_ROWS, 0), rows)), 0) for reader, rows in ending)
        self.last = pl.concat([self.last, *ends]).tail(_END_ROWS)
        self.hold_as_text([column for column, parts in self.held.items() if len(parts) < len(self.sizes)])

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
        self._bytes[column] += (size := size_of(part))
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
        return (block for _, block in _ahead(self._jobs(), lambda: wanted))

    def spelt(self, columns: Collection[int]) -> Iterator[dict[int, Spelt]]:
        """These columns as text, block by block."""
        held = {column: self.held[column] for column in columns if column in self.held and column not in self.plain}
        others = dict.fromkeys(column for column in columns if column not in held)
        blocks = self.read_again(others) if others else (Block(rows, {}) for rows in self.sizes)
        for index, block in enumerate(blocks):
            yield {column: _spelt(held[column][index] if column in held else block.parts[column]) for column in columns}

    def _jobs(self) -> Iterator[tuple[BlockReader, slice]]:
        return zip(self._source(), map(slice, repeat(None) if self._limits is None else self._limits), strict=False)


def _ahead(
    jobs: Iterable[tuple[BlockReader, slice]], wanted: Callable[[], Wanted]
) -> Iterator[tuple[BlockReader, Block]]:
    """Blocks in order, read on every core but never far ahead."""
    threads, pending = pl.thread_pool_size(), deque[tuple[BlockReader, Future[Block]]]()
    pool = ThreadPoolExecutor(threads)
    try:
        for reader, taken in jobs:
            tick()
            pending.append((reader, pool.submit(reader, wanted(), taken)))
            if len(pending) > threads:
                reader, done = pending.popleft()
                yield reader, done.result()
        yield from ((reader, done.result()) for reader, done in pending)
    finally:
        # A query that stops early leaves this to the garbage collector, which may run on one of these very threads.
        pool.shutdown(wait=False, cancel_futures=True)


def _spelt(part: Part) -> Spelt:
    assert isinstance(part, Spelt)
    return part


def _guess(part: Part, missing: Sequence[str]) -> numbers.Plain | None:
    spellings = _spelt(part).spellings
    return numbers.plain_kind(spellings.filter(~spellings.is_in([numbers.PLAIN_MISSING, *missing])))


def _text(block: Block, offset: int) -> pl.DataFrame:
    parts = {str(column): _spelt(part) for column, part in block.parts.items()}
    ends = {name: codes[offset:].head(_END_ROWS) for name, (_, codes) in parts.items()}
    return pl.DataFrame({name: parts[name].spellings.gather(codes) for name, codes in ends.items()})
