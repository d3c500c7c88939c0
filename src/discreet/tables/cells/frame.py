"""Cells as a lazy table. Held columns stay compact, and take their full size only within a query."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import polars as pl

from discreet.tables.cells.column import Reader
from discreet.tables.cells.parts import Part, Spelt, narrowed, places_in
from discreet.tables.cells.store import CellStore
from discreet.tables.engines.streams import streamed

_SPELLINGS_AT_ONCE = 250_000
_SMALL_CELLS = 5_000_000


def lazy_rows(cells: CellStore, columns: Mapping[str, int], readers: Mapping[int, Reader]) -> pl.LazyFrame:
    """`columns` gives each name its position. Those with no reader are plain numbers."""
    kinds = {position: None if position in readers else cells.plain[position] for position in columns.values()}

    def compact_column(name: str) -> tuple[pl.Series, pl.Expr]:
        """With what gives it its full size."""
        if kind := kinds[position := columns[name]]:
            numbers = [part for part in cells.held[position] if isinstance(part, pl.Series)]
            return _joined(numbers).alias(name), pl.col(name).cast(_plain_type(kind))
        values, codes = _coded([parts[position] for parts in cells.spelt([position])], readers[position])
        return codes.alias(name), pl.col(name).map_batches(values.gather, values.dtype, is_elementwise=True)

    def stored_type(name: str) -> pl.DataType:
        if name in held:
            return compact[name].dtype
        kind = kinds[columns[name]]
        return _plain_type(kind) if kind else readers[columns[name]](pl.Series(dtype=pl.String)).dtype

    held = dict.fromkeys(name for name, position in columns.items() if position in cells.held)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        made = list(pool.map(compact_column, held))
    compact, widened = pl.DataFrame([column for column, _ in made]), [widening for _, widening in made]
    # To count the rows polars asks for the first column, so a held one stands there.
    schema = pl.Schema({name: stored_type(name) for name in (*held, *columns)})

    def chunks(names: Sequence[str]) -> Iterator[pl.DataFrame]:
        at_hand = compact.select(name for name in names if name in held)
        if not (others := {name: columns[name] for name in names if name not in held}):
            yield from at_hand.iter_slices(_SPELLINGS_AT_ONCE)
            return
        blocks = cells.read_again({position: kinds[position] for position in others.values()})
        for block, start in zip(blocks, accumulate([0, *cells.sizes]), strict=False):
            read = (
                _values(block.parts[n], readers.get(n)).cast(schema[name]).alias(name) for name, n in others.items()
            )
            yield pl.DataFrame([*at_hand.slice(start, block.rows), *read])

    if len(held) < len(columns):
        return streamed(chunks, schema).with_columns(widened).select(list(columns))
    rows = compact.lazy().with_columns(widened)
    return rows.collect().lazy() if cells.rows * len(columns) <= _SMALL_CELLS else rows


def _plain_type(kind: str) -> pl.DataType:
    return pl.Int64() if kind == "whole" else pl.Float64()


def _values(part: Part, read: Reader | None) -> pl.Series:
    if isinstance(part, pl.Series):
        return part
    assert read is not None
    return read(part.spellings).gather(part.codes)


def _joined(parts: Sequence[pl.Series]) -> pl.Series:
    """Each block's integers are as narrow as its own values allow."""
    widest = pl.concat((pl.DataFrame(schema={"": each}) for each in {p.dtype for p in parts}), how="vertical_relaxed")
    return pl.concat((part.cast(widest.dtypes[0]) for part in parts), rechunk=False)


def _coded(parts: Sequence[Spelt], read: Reader) -> tuple[pl.Series, pl.Series]:
    """The column's values, and each row's index among them."""
    if len(parts) == 1:
        return read(parts[0].spellings), parts[0].codes
    spellings = pl.concat(part.spellings for part in parts)
    if 2 * len(spellings) < sum(len(part.codes) for part in parts):
        distinct = spellings.unique(maintain_order=True)
        places = narrowed(places_in(distinct, spellings))
    else:
        distinct, places = spellings, pl.int_range(len(spellings), dtype=pl.Int32, eager=True)
    starts = range(0, max(len(distinct), 1), _SPELLINGS_AT_ONCE)
    values = pl.concat((read(distinct.slice(start, _SPELLINGS_AT_ONCE)) for start in starts), rechunk=True)
    ends = list(accumulate(len(part.spellings) for part in parts))
    codes = (places[end - len(own) : end].gather(codes) for end, (own, codes) in zip(ends, parts, strict=True))
    return values, pl.concat(codes, rechunk=False)
