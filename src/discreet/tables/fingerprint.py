"""Identities of a table and of its rows, which are the same in every process and under every version of a library."""

import hashlib
import json
from collections.abc import Sequence

import narwhals.stable.v2 as nw

from discreet.model.seeds import derived_seed
from discreet.tables.spelling import spelt
from discreet.tables.table import Table

_OPAQUE = (nw.Binary, nw.Object, nw.Unknown)
_STORED_EITHER_WAY = {"integer": "number", "decimal": "number", "datetime": "date"}
"""pandas, Excel and SPSS hold whole numbers as decimals, and days as midnights."""


def fingerprint(table: Table) -> str:
    """A SHA-256 that stands for the names and values of the table's columns. Select those that matter first.

    It ignores the order of rows and of columns, the letter case of names, and the file's format. The same rows have
    another fingerprint on Spark. Lists, records and binary values, which nothing can use, count only by their names.
    """
    names = sorted(table.columns, key=lambda name: (name.strip().casefold(), name))
    kinds = [[name.strip().casefold(), _STORED_EITHER_WAY.get(table.types[name], table.types[name])] for name in names]
    schema = table.frame.collect_schema()
    plain = [name for name in names if not (schema[name].is_nested() or schema[name] in _OPAQUE)]
    sums = table.without_notes().reduce(table.engine.sum_of_hashes(table.frame.select(plain))).row(0) if plain else ()
    return hashlib.sha256(json.dumps([kinds, table.row_count, *map(str, sums)]).encode()).hexdigest()


def with_row_hash(table: Table, columns: Sequence[str], key: int, name: str) -> Table:
    """Add the column `name`: a keyed hash of each row's values in `columns`, in that order, as a signed 64-bit integer.

    It is a hash of the values as text, enciphered under `key`, so without the key a guessed identifier cannot be
    confirmed. 17, 17.0 and "17" are one value, as are a day and its midnight, and a missing cell and an empty text.
    Times count to the second. polars and Spark agree, except on fractions under 0.001 or over ten million, which they
    spell differently.
    """
    texts = [_as_text(table, column).fill_null("") for column in columns]
    # Each text but the last follows its length, so that no two rows run together into one message.
    parts = [part for text in texts[:-1] for part in (text.str.len_chars().cast(nw.String), text)]
    message = (nw.concat_str(*parts, texts[-1], separator=":") if parts else texts[0]).alias(name)
    secret = derived_seed(key, "rows").to_bytes(16)
    return table.with_same_rows(table.engine.with_keyed_hash(table.frame.with_columns(message), name, secret))


def _as_text(table: Table, column: str) -> nw.Expr:
    if table.types[column] != "datetime":
        return spelt(table, column)
    return nw.col(column).dt.to_string("%Y-%m-%d %H:%M:%S").str.replace_all(" 00:00:00", "", literal=True)
