import datetime
import hashlib
import random

import polars as pl
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from discreet.tables.fingerprint import fingerprint, with_row_hash
from discreet.tables.read import open_table

ROWS = pl.DataFrame(
    {
        "n": [1, None, 3],
        "x": [0.0, 1.25, None],
        "word": ["ab", "a text of more than twenty-four bytes, é", None],
        "flag": [True, False, None],
        "day": [datetime.date(2024, 1, day) for day in (1, 2, 3)],
    }
)


def identity(data):
    return fingerprint(open_table(data))


def test_it_never_changes_between_versions():
    assert identity(ROWS) == "dabbe67a00441a04d08dedfcecb57888027ef2483f23840087b5063e63eb6f19"


def test_the_same_rows_have_one_identity_in_any_form_and_order(tmp_path):
    ROWS.write_parquet(tmp_path / "rows.parquet")
    ROWS.write_csv(tmp_path / "rows.csv")
    narrow = ROWS.cast({"n": pl.Int8, "x": pl.Float32, "word": pl.Categorical, "day": pl.Datetime("ns")})
    forms = [ROWS.to_pandas(), narrow, tmp_path / "rows.parquet", tmp_path / "rows.csv", ROWS.reverse()]
    forms += [ROWS[ROWS.columns[::-1]], ROWS.rename(str.upper), ROWS.with_columns(x=pl.Series([-0.0, 1.25, None]))]
    assert {identity(form) for form in forms} == {identity(ROWS)}


def test_every_small_table_has_its_own():
    pairs = [(a, b) for a in (None, 0, 1, -1, 2**53, 2**53 + 1) for b in (None, "", "\0", "x" * 12, "x" * 13)]
    draw = random.Random(1)
    tables = {tuple(sorted(draw.choices(pairs, k=draw.randint(1, 3)), key=str)) for _ in range(150)}
    tables |= {((0, "a"), (1, "b")), ((1, "a"), (0, "b"))}
    schema = {"a": pl.Int64, "b": pl.String}
    assert len({identity(pl.DataFrame(rows, schema, orient="row")) for rows in tables}) == len(tables)


def test_a_cell_counts_alike_whatever_shares_its_batch(tmp_path):
    rows = pl.DataFrame({"n": [*range(500), 2**60, None], "word": [*map(str, range(500)), "long " * 9, None]})
    rows.reverse().write_parquet(tmp_path / "rows.parquet", row_group_size=100)
    assert identity(tmp_path / "rows.parquet") == identity(rows)
    assert identity(rows.slice(7)) == identity(pl.DataFrame(rows.to_dicts()[7:]))
    assert identity(rows.with_columns(pl.col("word").str.replace("g $", "g!"))) != identity(rows)


def test_columns_that_nothing_can_use_do_not_stop_it():
    odd = ROWS.with_columns(lists=pl.Series([[1], [], [2]]), raw=pl.lit(b"\xff"), span=pl.duration(days=1))
    assert len({identity(odd), identity(odd[["lists"]]), identity(ROWS)}) == 3


@pytest.mark.parametrize("litter", [".DS_Store", "_SUCCESS", "._part.parquet", "Thumbs.db", "desktop.ini"])
def test_litter_in_a_folder_changes_nothing(tmp_path, litter):
    ROWS.write_parquet(tmp_path / "part.parquet")
    (tmp_path / litter).write_text("litter")
    assert identity(tmp_path) == identity(ROWS)


def hashes(key=5, **columns):
    return with_row_hash(open_table(pl.DataFrame(columns)), list(columns), key, "hash").collect()["hash"].to_list()


def test_a_row_hash_is_the_enciphered_xxhash_of_the_identifier_however_it_is_stored():
    cipher = Cipher(algorithms.AES(hashlib.sha256(b"5 rows").digest()[:16]), modes.ECB()).encryptor()
    xxhashes = (0x1AA867F7EA35AB15, 0x98B1582B0977E704)  # of "17" and of no text, with seed 42
    expected = [int.from_bytes(cipher.update(each.to_bytes(8) + b"\x08" * 8)[:8], signed=True) for each in xxhashes]
    assert hashes(id=[17, None]) == hashes(id=[17.0, None]) == hashes(id=["17", ""]) == expected
    assert set(hashes(key=6, id=[17, None])).isdisjoint(expected)
    assert hashes(day=[datetime.date(2024, 1, 2)]) == hashes(day=[datetime.datetime(2024, 1, 2)])


def test_a_row_hash_keeps_its_columns_apart():
    assert len(set(hashes(a=["a:b", "a", None, "a", None], b=["c", "b:c", "a", None, None]))) == 5
