"""One more row in a file moves a figure by no more than that row could, or the file is refused before any charge."""

import datetime
import sqlite3
import tomllib
from contextlib import closing

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import discreet
from discreet import InputError, private_statistics
from discreet.api.init import draft_spec
from discreet.register.register import Register

SUM = {"sum": "x", "bounds": {"x": (0, 400)}}
AMOUNTS = {"sum": "x", "bounds": {"x": (2_000, 9_000)}}
DAYS = ["15/03/2024", "04/03/2024"]


def figures(data, **options):
    options = {"one_row_per_person": "person" not in options} | options
    return private_statistics(data, population="motor", epsilon=1e7, budget=1e12, **options).table["estimate"].to_list()


def written(path, cells, header="k,x", encoding="utf-8"):
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["k", "x"])
            sheet.write_column(1, 0, ["a"] * len(cells))
            sheet.write_column(1, 1, cells)
    else:
        path.write_text("".join(f"{line}\n" for line in [header, *(f'a{header[1]}"{x}"' for x in cells)]), encoding)
    return path


@pytest.mark.parametrize(
    ("file", "cells", "extra", "options", "expected"),
    [
        ("a.csv", ["€100", "€300"], "n/k", SUM, 4_000),
        ("a.csv", ["2,500", "3,500"], "012", AMOUNTS | {"where": "x > 100"}, 60_000),
        ("a.csv", ["TRUE", "false"], "maybe", {"sum": "x", "bounds": {"x": (0, 1)}}, 10),
        ("a.csv", ["€500", "€1000"], "ask", {"count": True, "by": {"x": [500]}}, 10),
        ("a.csv", DAYS, "tbc", {"count": True, "where": "x < 2024-03-10"}, 10),
        ("a.csv", DAYS, "tbc", {"count": True, "by": {"x": ["2024-03-04"]}}, 10),
        ("a.csv", ["1", "1.0"], "one", {"count_people": True, "person": "x", "where": "x != one", "max_rows": 20}, 1),
        ("a.csv", ["NA", "north"], "ZA", {"count": True, "by": {"x": ["NA"]}}, 10),
        ("a.csv", ["-", "7"], "north", {"count": True, "where": "x = -"}, 10),
        ("a.xlsx", [100.125, 299.875], "n/k", SUM, 4_000),
        ("a.xlsx", [0.1 + 0.2, 1], "n/k", {"count": True, "where": "x <= 0.3"}, 10),
    ],
)
def test_a_stray_cell_changes_no_other_row(tmp_path, file, cells, extra, options, expected):
    for rows in (cells * 10, [extra, *cells * 10]):
        assert figures(written(tmp_path / file, rows), **options) == pytest.approx([expected], abs=0.1)


@pytest.mark.parametrize(
    ("cells", "extra", "header", "message", "declared"),
    [
        (["2,500", "3,500"], "12,5", "k,x", "decimal_mark", {"decimal_mark": "."}),
        (["2.500", "3.500"], "12.5", "k;x", "decimal_mark", {"decimal_mark": ","}),
        (["€2500", "€3500"], "£12", "k,x", "currency", None),
    ],
)
def test_a_cell_that_would_decide_the_others_has_the_file_refused(tmp_path, cells, extra, header, message, declared):
    path, options = written(tmp_path / "a.csv", [extra, *cells * 10], header), AMOUNTS | {"where": "x > 100"}
    with pytest.raises(InputError, match=message):
        figures(path, **options)
    assert Register().budgets.balances() == []
    assert not declared or figures(path, **options, **declared) == pytest.approx([60_000], abs=0.1)


@pytest.mark.parametrize("stray", [[], ["unknown"]])
def test_one_row_in_a_stray_partition_changes_no_other_row(tmp_path, stray):
    folder, early = tmp_path / "book", {"count": True, "where": ["year < 2024", "day < 2024-03-10"]}
    years, days = ["2023", "2024"] * 100 + stray, ["2024-03-04"] * 200 + stray
    pl.DataFrame({"year": years, "day": days, "x": 1}).write_parquet(folder, partition_by=["year", "day"])
    assert figures(folder, **early) == figures(folder, count=True, by={"year": [2023]}) == [100]
    assert figures(folder, sum="year", bounds={"year": (2000, 2030)}) == pytest.approx([404_700], abs=1)
    asked = {"population": "other", "epsilon": 100, "budget": 100, "one_row_per_person": True}
    assert discreet.synthesise(folder, **asked).table.schema == {"year": pl.Int64, "day": pl.Date, "x": pl.Int64}


def test_a_day_is_not_looked_for_among_numbers(tmp_path):
    with pytest.raises(InputError, match="does not hold dates"):
        figures(written(tmp_path / "a.csv", ["45300", "45400"]), count=True, where="x < 2024-07-01")


def test_one_date_cannot_put_the_month_first(tmp_path):
    path, options = written(tmp_path / "a.csv", ["03/25/2024", *["04/03/2024"] * 9]), {"count": True}
    with pytest.raises(InputError, match="date_order"):
        figures(path, where="x = 2024-04-03", **options)
    assert figures(path, where="x = 2024-04-03", date_order="mdy", **options) == [9]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("k,x\n" + "ZÃ¼rich,1\n" * 20 + "Zürich,1\n", "encoding"),
        ("Policies,,\nk,x,y\n" + "a,1,2\n" * 20, "header_row"),
        ("k,x\n" + "a,1\n" * 20 + "Total,20\n", "totals"),
        ('x,k\n1,"a\n' + "1,b\n" * 20 + '1,"c"\n1,d\n', "whole rows"),
    ],
)
def test_a_layout_that_rests_on_the_rows_is_refused(tmp_path, contents, message):
    (tmp_path / "a.csv").write_text(contents, "cp1252")
    with pytest.raises(InputError, match=message):
        figures(tmp_path / "a.csv", **SUM)
    assert Register().budgets.balances() == []


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_the_header_alone_gives_the_delimiter_and_the_decimal_mark(tmp_path, encoding):
    (tmp_path / "a.csv").write_text("k;x\n" + "ü;1,5\nü;2,125\n" * 8, encoding)
    assert figures(tmp_path / "a.csv", by={"k": ["ü"]}, **SUM) == pytest.approx([29], abs=0.01)


def test_text_in_a_typed_table_is_read_cell_by_cell_too():
    assert figures(pl.DataFrame({"x": ["1.5", "2,5", "x"]}), **SUM) == pytest.approx([4], abs=0.01)
    with pytest.raises(InputError, match="decimal_mark"):
        figures(pl.DataFrame({"x": ["1,500", "2,5"]}), **SUM)


def test_one_word_cannot_turn_a_column_without_a_type_into_text(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as session, session:
        session.execute("CREATE TABLE a AS VALUES (1.0), (2.0), ('tbc')")
    for data in (pd.DataFrame({"column1": [1.0, 2.0, "tbc"]}), f"sqlite:///{tmp_path / 'a.db'}?table=a"):
        with pytest.raises(InputError, match=r"column1.* type"):
            figures(data, count=True, by="column1")
    assert Register().budgets.balances() == []


def test_no_row_changes_the_tables_that_are_drafted(tmp_path):
    def drafted(rows):
        draft = draft_spec(pl.DataFrame(rows), one_row_per_person=True, output=tmp_path / f"{len(rows['Age'])}.toml")
        return tomllib.loads(draft.text)["recipients"]["vendor"]["tables"]

    few = {"Age": [30, 40] * 15, "Sex": ["f"] * 30, "Cover": ["a", "b", "c"] * 10}
    many = {"Age": [*range(20, 80)] * 84, "Sex": [*"fmxfm"] * 1008, "Cover": [*map(str, range(5040))]}
    assert drafted(few) == drafted(many) == [{"by": ["Sex"], "count": True}, {"histogram": "Age"}]
    assert drafted({"Age": ["young", "old"] * 10}) == [{"by": ["Age"], "count": True}, {"count": True}]


def test_a_code_with_no_label_takes_no_label_from_the_others(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    for codes in ([1.0, 1.0, 2.0], [1.0, 1.0, 2.0, 9.0]):
        labels = {"x": {1: "north", 2: "south"}}
        pyreadstat.write_sav(pl.DataFrame({"x": codes}), tmp_path / "a.sav", variable_value_labels=labels)
        assert figures(tmp_path / "a.sav", count=True, by={"x": ["north", 2]}) == [2, 1]


def test_claims_that_are_rolled_up_are_read_cell_by_cell_too(tmp_path):
    (tmp_path / "p.csv").write_text("id,sex\n" + "".join(f"{n},{'fm'[n % 2]}\n" for n in range(40)))
    (tmp_path / "c.csv").write_text("id\tpaid\n1\t12,5\n" + "".join(f"{n}\t2,500\n" for n in range(20)))
    (tmp_path / "release.toml").write_text(
        """
        [data]
        path = "p.csv"
        population = "motor"
        person = "id"
        claims = { path = "c.csv", on = "id", totals = { Cost = "paid" } }
        [columns]
        Cost = { role = "sensitive", bounds = [0, 20] }
        [recipients.vendor]
        relationship = "external"
        needs = "aggregates"
        purpose = "Study"
        knows = []
        tables = [{ sum = "Cost" }]
        """
    )
    (warning,) = discreet.run(tmp_path / "release.toml", preview=True).recipients["vendor"].outlook.warnings
    assert "decimal_mark" in warning


@pytest.mark.parametrize("file", ["a.csv", "a.parquet"])
@pytest.mark.parametrize(
    "asked",
    [{"where": "t = 2024-12-31"}, {"where": "t in 2024-12-31,2025-06-01"}, {"by": {"t": ["2024-12-31"]}}, {"by": "t"}],
)
def test_moments_are_compared_by_their_day(tmp_path, file, asked):
    moments = [datetime.datetime(2024, 12, 31, hour % 24) for hour in range(100)] + [datetime.datetime(2025, 1, 1)]
    getattr(pl.DataFrame({"t": moments}), f"write_{file[2:]}")(tmp_path / file)
    assert figures(tmp_path / file, count=True, **asked) == [100]


@pytest.mark.parametrize("spelling", ["2024-12-{} 18:30:00", "{}/12/2024"])
def test_text_in_a_typed_table_is_compared_by_its_day_too(spelling):
    rows = pd.DataFrame({"t": [spelling.format(31)] * 100 + [spelling.format(30)] * 40})
    assert figures(rows, count=True, where="t = 2024-12-31") == [100]
    assert figures(rows, count=True, by={"t": ["2024-12-30"]}) == [40]


def linked_figures(folder, clients, form, table, **more):
    """The verdict's reasons and the figures of a private table of policies, each of which has one claim of 5."""
    folder.mkdir()
    (folder / "clients.csv").write_text("id,zone,income\n" + "".join(f"{n},{row}\n" for n, row in enumerate(clients)))
    policies = pl.DataFrame({"policy": range(100, 142), "holder": [*range(40), 0, 999], "zone": 7})
    claims = policies.select("policy", paid=5, **more)
    for name, rows in {"policies": policies, "claims": claims}.items():
        getattr(rows, f"write_{form}")(folder / f"{name}.{form}")
    (folder / "policy.toml").write_text("epsilon = 1e12")
    (folder / "release.toml").write_text(
        f"""
        data = {{ population = "motor" }}
        [tables]
        clients = {{ path = "clients.csv", key = "id" }}
        policies = {{ path = "policies.{form}", key = "policy", parent = "clients", on = "holder" }}
        claims = {{ path = "claims.{form}", parent = "policies", totals = {{ cost = "paid" }} }}
        [columns]
        "clients.zone" = {{ role = "quasi", values = [1.5] }}
        income = {{ role = "sensitive", bounds = [0, 400] }}
        cost = {{ role = "sensitive", bounds = [0, 10] }}
        [recipients.vendor]
        relationship = "external"
        needs = "aggregates"
        purpose = "Study"
        knows = []
        table = "{table}"
        epsilon = 1e7
        max_rows = 2
        tables = [{{ by = ["clients.zone"], sum = ["income", "cost"] }}]
        """
    )
    record = discreet.run(folder / "release.toml", output=folder / "out").records["vendor"]
    files = (folder / "out" / "vendor").glob("*/01-*.csv")
    return [check.finding for check in record.unpassed], [n for file in files for n in pl.read_csv(file)["estimate"]]


@pytest.mark.parametrize(("form", "table"), [("csv", "policies"), ("parquet", "claims")])
def test_a_stray_cell_in_an_ancestor_changes_no_other_row(tmp_path, form, table):
    for name, extra in {"without": [], "with": ["north,ask"]}.items():
        faults, found = linked_figures(tmp_path / name, ["1.50,€100"] * 40 + extra, form, table)
        assert (faults, sorted(found)) == ([], pytest.approx([205, 4_100], rel=0.01))


def test_one_client_cannot_choose_the_decimal_mark_of_linked_tables(tmp_path):
    (fault,), found = linked_figures(tmp_path / "a", ['1.5,"1,100"'] * 40 + ['1.5,"2,5"'], "parquet", "claims")
    assert "decimal_mark" in fault
    assert (found, Register().budgets.balances()) == ([], [])


def test_one_claim_cannot_make_two_columns_of_a_key_that_is_repeated(tmp_path):
    clients, astray = ["1.50,100"] * 40, pl.col("holder").replace(7, 8)
    assert linked_figures(tmp_path / "a", clients, "parquet", "claims", id="holder")[0] == []
    (fault,), found = linked_figures(tmp_path / "b", clients, "parquet", "policies", id=astray)
    assert ("has the name of a key above it" in fault, found) == (True, [])
