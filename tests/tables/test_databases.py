import datetime
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from urllib.parse import quote

import polars as pl
import pytest
from postgres_server import PASSWORD
from specs import COLUMNS, contents, portfolio, recipient

import discreet

ODD = 'x"; DROP TABLE people; --'
SCRIPT = """
CREATE TABLE people (id BIGINT, "post""code" TEXT, premium DECIMAL(10, 2), born DATE, smoker BOOLEAN, size FLOAT8);
INSERT INTO people VALUES
    (9007199254740993, '0123', 10.5, '1980-02-29', true, 1), (2, 'it''s 100%', 7, NULL, false, NULL);
CREATE TABLE "x""; DROP TABLE people; --" AS SELECT id FROM people;
"""
PEOPLE = {
    "id": [9007199254740993, 2],
    'post"code': ["0123", "it's 100%"],
    "premium": [10.5, 7.0],
    "born": [datetime.date(1980, 2, 29), None],
    "smoker": [True, False],
    "size": [1.0, None],
}


@pytest.fixture(params=["sqlite", "duckdb", pytest.param("postgresql", marks=pytest.mark.slow)])
def address(request, tmp_path):
    if request.param == "postgresql":
        server = request.getfixturevalue("postgres")
        server.sql(name := server.new_database(), SCRIPT)
        return server.address(name)
    path = tmp_path / "a book.db"
    if request.param == "sqlite":
        with closing(sqlite3.connect(path)) as session:
            session.executescript(SCRIPT)
    else:
        with pytest.importorskip("duckdb").connect(path) as session:
            session.execute(SCRIPT)
    return f"{request.param}:///{path}"


def rows(address):
    return discreet.read(address).to_dict(as_series=False)


def test_a_table_and_a_query_keep_their_names_types_and_values(address):
    assert rows(f"{address}?table=people") == PEOPLE
    query = """SELECT id, id + 1 AS next FROM people WHERE "post""code" LIKE '%100%' AND 'a@b&c?' <> ''; """
    assert rows(f"{address}?query={query}") == rows(f"{address}?query={quote(query)}") == {"id": [2], "next": [3]}


def test_a_name_is_never_code_and_a_query_cannot_write(address, tmp_path):
    assert rows(f"{address}?table={quote(ODD)}") == {"id": PEOPLE["id"]}
    for asked in (
        "table=people; DELETE FROM people",
        "query=DELETE FROM people RETURNING id",
        "query=SELECT 1 AS a; DELETE FROM people",
        "query=SELECT 1) AS a; COMMIT; DELETE FROM people; SELECT * FROM (SELECT 1",
        f"query=COPY people TO '{tmp_path / 'copied.csv'}'",
    ):
        with pytest.raises(discreet.InputError, match="Cannot read from"):
            rows(f"{address}?{asked}")
    assert (rows(f"{address}?table=people"), (tmp_path / "copied.csv").exists()) == (PEOPLE, False)


def test_a_fault_is_explained_and_shows_no_cell_or_password(address, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    failing = """json_extract('{}', "post""code")""" if "sqlite:" in address else 'CAST("post""code" AS INTEGER)'
    for asked, said in (
        ("", "must name one table"),
        ("?table=persons", "persons"),
        ("?query=SELECT * FROM people WHERE id = 0", "no rows"),
        (f"?query=SELECT {failing} FROM people WHERE id = 2", "the query failed"),
    ):
        with pytest.raises(discreet.InputError, match=said) as raised:
            rows(address + asked)
        assert ("100%" in str(raised.value), PASSWORD in str(raised.value)) == (False, False)
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("kind", "cells", "values", "stray"),
    [
        ("INTEGER", "(3), (''), (4.0)", [3, None, 4], "4.5"),
        ("REAL", "(3), (0.5)", [3.0, 0.5], "'x'"),
        ("", "(3), (0.5)", [3.0, 0.5], "'x'"),
        ("BOOLEAN", "(0), ('True')", [False, True], "'x'"),
        ("DATE", "('2024-02-29')", [datetime.date(2024, 2, 29)], "20240229"),
        (
            "DATETIME",
            "('2024-02-29 10:20'), ('2024-02-29T10:20:00')",
            [datetime.datetime(2024, 2, 29, 10, 20)] * 2,
            "7",
        ),
    ],
)
def test_an_sqlite_column_is_held_to_its_type(tmp_path, kind, cells, values, stray):
    address = f"sqlite:///{tmp_path / 'book.db'}?table=t"
    with closing(sqlite3.connect(tmp_path / "book.db")) as session:
        session.executescript(f"CREATE TABLE t (a {kind}); INSERT INTO t VALUES {cells}")
        assert repr(rows(address)["a"]) == repr(values)
        session.executescript(f"INSERT INTO t VALUES ({stray})")
    with pytest.raises(discreet.InputError, match="not of its type"):
        rows(address)


@pytest.mark.slow
def test_postgresqls_own_types_are_read_and_its_functions_cannot_write(postgres):
    key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    postgres.sql(
        name := postgres.new_database(),
        "CREATE SCHEMA book; CREATE TYPE sex AS ENUM ('F', 'M'); CREATE SEQUENCE turn; CREATE TABLE book.people AS "
        f"SELECT '{key}'::uuid AS key, 'F'::sex AS sex, 9007199254740993::numeric AS long, 'NaN'::numeric AS nan",
    )
    found = rows(f"{postgres.address(name)}?sslmode=disable&table=book.people")
    assert found == {"key": [key], "sex": ["F"], "long": [9007199254740993], "nan": [None]}
    with pytest.raises(discreet.InputError, match="Cannot read"):
        rows(f"{postgres.address(name)}?query=SELECT nextval('turn')")
    assert postgres.sql(name, "SELECT is_called FROM turn") == [(False,)]
    with pytest.raises(discreet.InputError, match="password authentication failed"):
        rows(f"{postgres.address(name, password='wrong')}?table=people")


@pytest.mark.slow
def test_a_long_table_is_read_in_bounded_memory(postgres):
    script = (
        "import resource, sys; from discreet.tables.read import open_table; "
        "print(open_table(sys.argv[1]).row_count, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )

    def peak(rows):
        query = f"SELECT i, repeat('x', 300) || i AS wide FROM (SELECT generate_series(1, {rows}) AS i) AS numbers"
        address = f"{postgres.address('postgres')}?query={quote(query)}"
        read, memory = map(int, subprocess.check_output([sys.executable, "-c", script, address]).split())
        assert read == rows
        return memory

    assert peak(3_000_000) < 1.5 * peak(750_000)


def test_an_address_stands_in_a_spec_and_in_a_draft(tmp_path):
    with closing(sqlite3.connect(tmp_path / "book.db")) as session:
        portfolio(400).to_pandas().to_sql("policies", session, index=False)
    head = "[data]\npath = 'sqlite:///book.db?table=policies'\npopulation = 'motor'\nperson = 'PolNum'\n"
    (tmp_path / "release.toml").write_text(head + COLUMNS + recipient("pricing"))
    before = contents(tmp_path)["book.db"]
    discreet.run(tmp_path / "release.toml", output=tmp_path / "out")
    assert pl.read_csv(tmp_path / "out/pricing/package/data.csv")["Age"].sum() == portfolio(400)["Age"].sum()
    address = f"sqlite:///{tmp_path / 'book.db'}?table=policies"
    discreet.draft_spec(address, output=tmp_path / "draft.toml")
    assert (address in (tmp_path / "draft.toml").read_text("utf-8"), contents(tmp_path)["book.db"]) == (True, before)
