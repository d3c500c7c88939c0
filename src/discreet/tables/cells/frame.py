"""Cells as a lazy table. Held columns stay compact, and take their full size only within a query."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import polars as pl

from discreet.tables.cells import numbers
from discreet.tables.cells.column import Reader, as_words
from discreet.tables.cells.parts import Part, Spelt, places_in
from discreet.tables.cells.store import CellStore
from discreet.tables.engines.streams import streamed

_SPELLINGS_AT_ONCE = 250_000


def lazy_rows(cells: CellStore, columns: Mapping[str, int], readers: Mapping[int, Reader]) -> pl.LazyFrame:
    """`columns` gives each name its position. Those with no reader are plain numbers."""
    kinds = {position: None if position in readers else cells.plain[position] for position in columns.values()}
    if not cells.is_packed:
        whole = (_whole(cells.held[n], readers.get(n)).alias(name) for name, n in columns.items())
        return pl.DataFrame(list(whole)).lazy()

    def compact_column(name: str) -> tuple[pl.Series, pl.Expr]:
        """With what gives it its full size."""
        if kind := kinds[position := columns[name]]:
            plain = [part for part in cells.held[position] if isinstance(part, pl.Series)]
            return _joined(plain).alias(name), pl.col(name).cast(numbers.type_of(kind))
        values, codes = _coded([parts[position] for parts in cells.spelt([position])], readers[position])
        return codes.alias(name), pl.col(name).map_batches(values.gather, values.dtype, is_elementwise=True)

    def stored_type(name: str) -> pl.DataType:
        if name in held:
            return compact[name].dtype
        kind = kinds[columns[name]]
        return numbers.type_of(kind) if kind else readers[columns[name]](pl.Series(dtype=pl.String)).dtype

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
    return compact.lazy().with_columns(widened)


def _whole(parts: Sequence[Part], read: Reader | None) -> pl.Series:
    texts = [part for part in parts if isinstance(part, Spelt)]
    if len(texts) > 1 and read and read is not as_words:
        values, codes = _coded(texts, read)
        return values.gather(codes)
    return _values(parts[0], read) if len(parts) == 1 else pl.concat((_values(p, read) for p in parts), rechunk=False)


def _values(part: Part, read: Reader | None) -> pl.Series:
    if isinstance(part, pl.Series):
        return part
    assert read is not None
    return part.spread(read(part.spellings))


def _joined(parts: Sequence[pl.Series]) -> pl.Series:
    """Each block's integers are as narrow as its own values allow."""
    widest = pl.concat((pl.DataFrame(schema={"": each}) for each in {p.dtype for p in parts}), how="vertical_relaxed")
    return pl.concat((part.cast(widest.dtypes[0]) for part in parts), rechunk=False)


def _coded(parts: Sequence[Spelt], read: Reader) -> tuple[pl.Series, pl.Series]:
    """The column's values, and each row's index among them."""
    if len(parts) == 1:
        return read(parts[0].spellings), parts[0].codes()
    spellings = pl.concat(part.spellings for part in parts)
    if 2 * len(spellings) < sum(len(part.cells) for part in parts):
        distinct = spellings.unique(maintain_order=True)
        places = places_in(distinct, spellings)
    else:
        distinct, places = spellings, pl.int_range(len(spellings), dtype=pl.Int32, eager=True)
    starts = range(0, max(len(distinct), 1), _SPELLINGS_AT_ONCE)
    values = pl.concat((read(distinct.slice(start, _SPELLINGS_AT_ONCE)) for start in starts), rechunk=True)
    ends = list(accumulate(len(part.spellings) for part in parts))
    codes = (part.spread(places[end - len(part.spellings) : end]) for end, part in zip(ends, parts, strict=True))
    return values, pl.concat(codes, rechunk=False)
