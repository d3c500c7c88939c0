"""A small sample in which a person's rows can still be seen together, however long the table."""

from collections.abc import Sequence

import narwhals.stable.v2 as nw
import polars as pl

from discreet.tables.engines.base import Frame
from discreet.tables.table import Table

_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 10_000, 200_000, 2_000
_STRETCHES, _SCATTERED_STRETCHES = 4, 20
_CELLS_READ_WHOLE = 3_000_000
"""Up to here, reading a file once costs less than opening it for each stretch."""
_ROWS_COUNTED_WHOLE = 2_000_000
_VALUES_FOLLOWED, _MOST_CROWDS = 2_000, 50
_CONVINCING = 4
"""A row counts once for each other row that shares its value, up to this many, since chance mostly makes pairs."""
_VALUE, _ROWS, _WEIGHT, _PLACE, _STRETCH = "__value", "__rows", "__weight", "__place", "__stretch"


def _sample_size(width: int) -> int:
    return max(_FEWEST_ROWS, min(_MOST_ROWS, _MOST_CELLS // max(width, 1)))


def _stretches(count: int, width: int) -> list[tuple[int, int]]:
    """Offsets and lengths, from the first row to the last. A person's rows are often neighbours."""
    if count <= (size := _sample_size(width)):
        return [(0, count)]
    length = size // _STRETCHES
    return [((count - length) * index // (_STRETCHES - 1), length) for index in range(_STRETCHES)]


def spread_rows(rows: pl.DataFrame) -> pl.DataFrame:
    return pl.concat((rows.slice(*each) for each in _stretches(*rows.shape)), rechunk=True)


def spread_sample(table: Table) -> pl.DataFrame:
    """A few stretches of rows, from all over the table."""
    width = len(table.columns)
    if not table.engine.ordered:
        return _scattered_stretches(table, _sample_size(width))
    if table.row_count * width <= _CELLS_READ_WHOLE:
        return spread_rows(table.collect())
    native = table.engine.to_polars(table.frame)
    parts = (table.reduce(nw.from_native(native.slice(*each))) for each in _stretches(table.row_count, width))
    return pl.concat(parts, rechunk=True)


def _scattered_stretches(table: Table, size: int) -> pl.DataFrame:
    """A cluster cannot seek to a row, so its rows are cut into stretches, and those with the lowest hashes are kept."""
    placed = table.engine.with_position(table.frame, _PLACE)
    cut = placed.with_columns((nw.col(_PLACE) // max(1, size // _SCATTERED_STRETCHES)).alias(_STRETCH))
    kept = table.engine.with_hash(cut, [_STRETCH], _STRETCH).sort(_STRETCH, _PLACE).head(size)
    return table.reduce(kept).sort(_PLACE).drop(_STRETCH, _PLACE)


def with_repeats(table: Table, sample: pl.DataFrame, column: str, *, however_rare: bool = False) -> pl.DataFrame:
    """The sample, and some of the rows from anywhere in the table whose value in `column` comes more than once.

    Only that column is read, unless a value does repeat. Repeats that are common show among a few values, so in a long
    table only a narrow range of the sample's is followed, and Parquet's statistics rule out most of a sorted file.
    """
    value, room, marked = nw.col(_VALUE), len(sample) // 10, _with_value(table, column)
    seen = sample[column].cast(pl.String) if table.types[column] == "text" else sample[column]
    values = marked.select(_VALUE).drop_nulls()
    if table.row_count > _ROWS_COUNTED_WHOLE and not however_rare:
        followed = seen.drop_nulls().unique().sort().head(_VALUES_FOLLOWED).to_list()
        values = values.filter(value <= nw.lit(followed[-1])).filter(value.is_in(followed))
    counts = values.group_by(_VALUE).agg(nw.len().alias(_ROWS)).filter(nw.col(_ROWS) > 1)
    # First the sizes of group that hold most rows. The very largest groups are often strangers who happen to agree.
    size = nw.col(_ROWS).cast(nw.Int64)
    weighed = counts.with_columns((nw.len().over(_ROWS) * size * (size - 1).clip(1, _CONVINCING)).alias(_WEIGHT))
    repeats = table.reduce(weighed.sort(_WEIGHT, _ROWS, _VALUE, descending=True).head(room))
    if repeats.is_empty():
        return sample
    # The commonest value may be a placeholder that fills the table, so no value may take more than the room.
    modest = repeats.filter(pl.col(_ROWS) <= room)
    chosen = (modest.filter(pl.col(_ROWS).cum_sum() <= room) if len(modest) else repeats.sort(_ROWS).head(1))[
        _VALUE
    ].to_list()
    found = table.reduce(marked.filter(value.is_in(chosen)).drop(_VALUE).head(room))
    return pl.concat([sample.filter(~seen.is_in(chosen).fill_null(False)), found], how="vertical_relaxed")


def crowded_rows(table: Table, column: str, least: int, sex: pl.Series | None) -> pl.DataFrame:
    """The rows of a few values that `least` rows or more hold: those most of one sex, or else the commonest.

    `sex` is that column of a sample.
    """
    marked, size = _with_value(table, column), nw.col(_ROWS)
    excess = nw.lit(1.0)
    if sex is not None:
        first = sex.drop_nulls()[0]
        excess = (nw.col(sex.name) == first).fill_null(False).cast(nw.Float64) - (sex == first).sum() / len(sex)
    groups = marked.with_columns(excess.alias(_WEIGHT)).drop_nulls(_VALUE).group_by(_VALUE)
    counts = groups.agg(nw.len().alias(_ROWS), nw.col(_WEIGHT).sum()).filter(size.is_between(least, _MOST_ROWS))
    scored = counts.with_columns((nw.col(_WEIGHT) ** 2 / size).alias(_WEIGHT)).sort(_WEIGHT, _VALUE, descending=True)
    chosen = table.reduce(scored.head(_MOST_CROWDS)).filter(pl.col(_ROWS).cum_sum() <= 2 * _MOST_ROWS)[_VALUE]
    if chosen.is_empty():
        return pl.DataFrame()
    return table.reduce(marked.filter(nw.col(_VALUE).is_in(chosen.to_list())).drop(_VALUE))


def _with_value(table: Table, column: str) -> Frame:
    value = nw.col(column).cast(nw.String) if table.types[column] == "text" else nw.col(column)
    return table.frame.with_columns(value.alias(_VALUE))


def sizes_of_groups(table: Table, column: str, shares: Sequence[float]) -> list[int]:
    """Quantiles of the number of rows that hold one value."""
    sizes = table.frame.select(column).drop_nulls().group_by(column).agg(nw.len().alias(_ROWS))
    counts = table.reduce(sizes.group_by(_ROWS).agg(nw.len().alias(_VALUE))).sort(_ROWS)
    below = counts[_VALUE].cum_sum() / counts[_VALUE].sum()
    return [int(counts[_ROWS].filter(below >= share)[0]) for share in shares]
