"""Several tables at once, and tables that were released before."""

import numpy as np
import polars as pl
import pytest
from specs import recipient, record_in, unpassed, write_spec

import discreet
from discreet.tabulation import measures
from discreet.tabulation.audit import small_sums
from discreet.tabulation.solver import pattern

GRID = {(region, kind): 30 for region in "NSEW" for kind in "abc"}
REGULATOR = {"kind": "vendor", "needs": "exact-totals"}
COLUMNS = """
[columns]
PolNum = { role = "identifier" }
region = { role = "quasi" }
kind = { role = "quasi" }
cost = { role = "other" }
"""


@pytest.fixture
def release(tmp_path):
    def write(rows, by=("region", "kind"), **options):
        path = tmp_path / f"{len(list(tmp_path.glob('*.csv')))}.csv"
        options = {"person": "id", "recipient": "regulator", "population": "motor", "output": path} | options
        return discreet.tabulate(rows, by, **options)

    return write


def tables(name, *lines):
    return "".join(f"\n[[recipients.{name}.tables]]\n{line}\n" for line in lines)


@pytest.mark.parametrize("options", [{}, {"recipient": ""}, {"person": None, "one_row_per_person": True}])
@pytest.mark.parametrize("is_leaver", [False, True])
def test_subtracting_last_year_does_not_give_one_persons_amount(people, release, figures, options, is_leaver):
    many = people({(region, kind): 15 for region in "SEW" for kind in "abc"}, first=1000)
    years = [people(GRID), pl.concat([people(GRID), many, people({("N", "a"): [77]}, first=900)])]
    if "person" in options:
        years = [each.drop("id").with_columns(year=year) for year, each in enumerate(years)]
    first, second = (release(each, sum="cost", **options) for each in years[:: -1 if is_leaver else 1])
    found = figures(second.table)
    assert (first.hidden, len(second.earlier)) == (0, 1)
    assert [found["N", kind] for kind in ("a", "b", "c", "Total")] == ["*"] * 4
    assert second.hidden < second.cells / 2


@pytest.mark.parametrize(("newcomers", "is_third_hidden"), [(3, True), (6, False)])
def test_two_small_differences_cover_each_other_only_if_their_sum_is_safe(people, release, newcomers, is_third_hidden):
    rows = people(dict.fromkeys("NSEW", 60), ["region"])
    release(rows, "region", sum="cost")
    later = pl.concat([rows, people({"N": newcomers, "S": newcomers, "E": 20, "W": 20}, ["region"], first=900)])
    assert release(later, "region", sum="cost").hidden == 2 + is_third_hidden


def test_the_pattern_does_not_show_a_newcomers_cell(people, release, figures):
    release(people(GRID), count=True)
    many = people({(region, kind): 15 for region in "SEW" for kind in "abc"}, first=1000)
    found = figures(release(pl.concat([people(GRID), many, people({("N", "a"): 1}, first=900)]), count=True).table)
    assert [found["N", kind] for kind in ("a", "b", "c", "Total")] == ["*"] * 4


@pytest.mark.parametrize("figure", [{"count": True}, {"sum": "cost"}])
def test_a_table_that_one_newcomer_sets_apart_is_refused(people, release, figure):
    release(people(GRID), **figure)
    with pytest.raises(discreet.InputError, match="too few people set this apart"):
        release(pl.concat([people(GRID), people({("N", "a"): 1}, first=900)]), **figure)


def test_a_finer_table_after_one_newcomer_is_hidden_alike_wherever_they_are(people, release):
    rows, patterns = people({cell: 30 + 3 * place for place, cell in enumerate(GRID)}), set()
    for name, cell in enumerate([("N", "a"), ("E", "c"), ("W", "b")]):
        release(rows, "region", sum="cost", recipient=f"r{name}")
        later = release(pl.concat([rows, people({cell: 1}, first=900)]), sum="cost", recipient=f"r{name}")
        patterns.add(tuple(later.table["value"] == "*"))
    assert len(patterns) == 1
    assert later.cells - later.hidden >= 10


@pytest.mark.parametrize("figure", [{"count": True}, {"sum": "cost"}])
def test_a_cell_is_shown_again_once_enough_people_have_come(people, release, figures, figure):
    rows, shown = people(GRID), []
    for year in range(1, 4):
        shown.append(figures(release(rows, "region", **figure).table)["N"] != "*")
        newcomers = {("N", "a"): 7, **{(region, "a"): 20 for region in "SEW"}}
        rows = pl.concat([rows, people(newcomers, first=1000 * year)])
    assert shown == [True, False, True]


def test_bands_are_merged_until_enough_people_have_come_to_each(people, release):
    ages = [10, 25, 35, 50]
    rows = people({"N": ages * 30}, ["region"]).with_columns(age="cost")
    options = {"sum": "cost", "band": {"age": [20, 30, 40]}, "merge_bands": "age"}
    assert len(release(rows, "age", **options).bands["age"]) == 3
    later = pl.concat([rows, people({"N": ages * 7}, ["region"], first=900).with_columns(age="cost")])
    result = release(later, "age", **options)
    assert (result.hidden, list(result.bands["age"])) == (0, [30])


def test_a_run_merges_bands_rather_than_withhold_the_second_year(people, tmp_path):
    ages = [10, 25, 35, 50]
    rows = people({"N": ages * 30}, ["region"]).with_columns(age="cost").rename({"id": "PolNum"})
    columns = COLUMNS.replace('kind = { role = "quasi" }', 'age = { role = "quasi", bands = [20, 30, 40] }')
    asked = recipient("regulator", **REGULATOR) + tables("regulator", 'by = "age"\nsum = "cost"')
    later = pl.concat([rows, rows.head(28).with_columns(pl.col("PolNum") + 900)])
    for year, data in enumerate([rows, later]):
        spec = write_spec(tmp_path, asked, data=data, columns=columns)
        assert discreet.run(spec, output=tmp_path / f"{year}").exit_status == 0
    [table] = (tmp_path / "1/regulator").glob("*/0*.csv")
    assert pl.read_csv(table).rows() == [("up to 30", 37 * 35), ("over 30", 37 * 85), ("Total", 37 * 120)]


@pytest.mark.parametrize(
    ("newcomers", "within", "labels"),
    [(56, "", ["a | b", "c | d", "e | f", "g | h"]), (56, 'within = { kind = "region" }', None), (16, "", ["(any)"])],
)
def test_a_run_merges_labels_rather_than_withhold_the_second_year(people, tmp_path, newcomers, within, labels):
    rows = people({("NS"[kind > "d"], kind): 30 for kind in "abcdefgh"}).rename({"id": "PolNum"})
    asked = recipient("regulator", **REGULATOR) + within
    asked += tables("regulator", f"by = {['region', 'kind'][not within :]}\ncount = true")
    later = pl.concat([rows, rows.filter(pl.col("PolNum") % 30 < newcomers / 8).with_columns(pl.col("PolNum") + 900)])
    for year, data in enumerate([rows, later]):
        spec = write_spec(tmp_path, asked, data=data, columns=COLUMNS)
        assert discreet.run(spec, output=tmp_path / f"{year}").exit_status == 0
    [path] = (tmp_path / "1/regulator").glob("*/0*.csv")
    found = pl.read_csv(path).filter(pl.col("kind") != "Total")
    assert found["kind"].to_list() == (labels or ["a | b", "c | d", "e | f", "g | h"])
    assert found["value"].to_list() == [len(later) // len(found)] * len(found)
    assert "Labels of kind are merged" in (tmp_path / "1/regulator/record.html").read_text("utf-8")


def test_a_merged_label_that_names_missing_values_holds_them(people, tmp_path):
    rows = people({("N", kind): 30 for kind in [*"abc", None]}).rename({"id": "PolNum"})
    asked = recipient("regulator", **REGULATOR) + tables("regulator", 'by = "kind"\ncount = true')
    later = pl.concat([rows, rows.filter(pl.col("PolNum") % 30 < 7).with_columns(pl.col("PolNum") + 900)])
    for year, data in enumerate([rows, later]):
        discreet.run(write_spec(tmp_path, asked, data=data, columns=COLUMNS), output=tmp_path / f"{year}")
    [path] = (tmp_path / "1/regulator").glob("*/0*.csv")
    assert pl.read_csv(path).rows() == [("a | b", 74), ("c | (missing)", 74), ("Total", 148)]


def test_staff_are_not_shown_a_label_that_one_person_holds(people, tmp_path):
    rows = people({**GRID, ("Zzyzx", "a"): 1}).rename({"id": "PolNum"})
    asked = recipient("pricing", needs="aggregates") + tables("pricing", 'by = "region"\ncount = true')
    discreet.run(write_spec(tmp_path, asked, data=rows, columns=COLUMNS), output=tmp_path / "out")
    [path] = (tmp_path / "out/pricing").glob("*/0*.csv")
    assert set(pl.read_csv(path)["region"]) == {*"NSEW", "(other)", "Total"}


def test_a_request_keeps_its_pattern_whatever_the_solver_would_now_choose(people, release, monkeypatch):
    rows = people({**GRID, ("N", "a"): 3})
    first = release(rows, count=True)
    monkeypatch.setattr(pattern, "_order", lambda problem, *_: problem.size.argsort())
    assert release(rows, count=True).table.equals(first.table)
    assert not release(rows, count=True, recipient="auditor").table.equals(first.table)


def test_a_year_of_new_amounts_and_another_recipient_lose_nothing(people, release):
    release(people(GRID), sum="cost")
    later = pl.concat([people(GRID), people({("N", "a"): 1}, first=900)])
    assert release(later, sum="cost", recipient="auditor").hidden == 0
    assert release(later.with_columns(cost=pl.col("cost") * (pl.col("id") % 11 + 2) / 3 + 9), sum="cost").hidden == 0


def test_a_margin_that_two_tables_share_hides_no_sensitive_cell(people, release):
    rows = people(GRID)
    release(rows, "region", count=True)
    assert release(rows, count=True, sensitive="kind").hidden == 0


def test_newcomers_who_all_share_a_sensitive_value_are_not_shown(people, release, figures):
    rows = people(GRID)
    release(rows, count=True, sensitive="kind")
    later = pl.concat([rows, people({("N", "a"): 15, **{("S", kind): 15 for kind in "abc"}}, first=1000)])
    shown = figures(release(later, count=True, sensitive="kind").table)
    assert [shown["N", kind] for kind in "abc"] == ["*"] * 3


def test_a_renamed_column_starts_no_new_history(people, release):
    release(people(GRID).with_columns(cost=pl.col("cost") + pl.col("id")), sum="cost")
    later = pl.concat([people(GRID), people({("N", "a"): 1}, first=900)]).with_columns(
        paid=pl.col("cost") + pl.col("id")
    )
    with pytest.raises(discreet.InputError, match="too few people set this apart"):
        release(later.drop("cost"), sum="paid")


def test_a_band_edge_that_moves_does_not_expose_those_between(people, release, figures):
    rows = people({"N": [10] * 30 + [31] + [45] * 30 + [70] * 30}, ["region"])
    release(rows, "cost", count=True, band={"cost": [30, 60]})
    found = figures(release(rows, "cost", count=True, band={"cost": [31, 60]}).table)
    assert (found["up to 31"], found["over 31 to 60"]) == ("*", "*")


def test_a_later_table_does_not_undo_an_earlier_one_and_a_request_is_met_alike(people, release, reader):
    rows = people({("N", "a"): 3, ("N", "b"): 2, ("S", "a"): 40, ("S", "b"): 50, ("E", "a"): 60, ("E", "b"): 70})
    first = release(rows, count=True)
    second = release(rows, "region", count=True, k=2)
    low, high = reader([first.table, second.table], {"region": "N"}, least=1)
    assert high - low >= 1
    assert release(rows.reverse(), count=True).table.equals(first.table)


def test_a_column_that_exact_tables_count_is_in_no_file_of_records_for_their_holder(people, release):
    release(rows := people(GRID), count=True)
    with pytest.raises(discreet.InputError, match="kind both in exact tables and in records"):
        discreet.k_anonymise(rows, "region", k=12, sensitive="kind", recipient="regulator")
    assert discreet.k_anonymise(rows, "region", k=12, sensitive="kind", recipient="vendor").rows == len(rows)


@pytest.mark.parametrize("whose", [{"person": "id", "recipient": "regulator"}, {}], ids=["named", "bare"])
def test_a_column_that_a_file_of_records_shows_is_not_counted_for_its_holder(people, release, tmp_path, whose):
    discreet.k_anonymise(rows := people(GRID), "region", k=12, sensitive="kind", output=tmp_path / "a.csv", **whose)
    with pytest.raises(discreet.InputError, match="kind both in exact tables and in records"):
        release(rows, "region", count=True, where="kind = a")
    assert release(rows, "region", count=True).hidden == 0


@pytest.mark.slow
def test_the_search_for_small_sums_ends_in_a_second_year_with_many_empty_atoms(tmp_path, monkeypatch):
    monkeypatch.setattr(small_sums, "_LAST_BRANCHES", 100)
    draws, sizes = np.random.default_rng(0), {"region": 6, "kind": 6, "sex": 2, "ill": 6}
    labels = {name: draws.choice(list("abcdef")[:n], 3240, p=draws.dirichlet([1] * n)) for name, n in sizes.items()}
    rows = pl.DataFrame({"PolNum": range(3240), **labels, "cost": 1})
    columns = COLUMNS + 'sex = { role = "quasi" }\nill = { role = "sensitive" }\n'
    lines = (f"by = {by}\ncount = true" for by in (["region", "kind", "sex"], ["region", "ill"]))
    asked = recipient("regulator", **REGULATOR) + tables("regulator", *lines)
    for year, data in enumerate([rows.head(3000), rows.tail(3000)]):
        spec = write_spec(tmp_path, asked, data=data, columns=columns)
        assert discreet.run(spec, output=tmp_path / f"{year}").exit_status == 0


def test_a_table_that_was_never_sent_does_not_count(people, release):
    release(people(GRID), sum="cost")
    discreet.declare_unsent(discreet.show_register().releases[0].id, name="Privacy lead")
    assert release(pl.concat([people(GRID), people({("N", "a"): 1}, first=900)]), sum="cost").hidden == 0


def test_an_earlier_table_that_cannot_be_compared_stops_a_new_one(people, release, monkeypatch):
    monkeypatch.setattr(measures, "MOST_LISTED", 10)
    release(people(GRID), count=True)
    assert release(people(GRID), count=True).hidden == 0
    with pytest.raises(discreet.InputError, match="cannot be protected against an earlier"):
        release(people(GRID), "region", count=True)


def test_a_specs_tables_are_protected_together_and_the_publics_count_for_all(people, tmp_path, figures):
    rows = people({**GRID, ("N", "c"): 2}).rename({"id": "PolNum"})
    narrower = 'by = "region"\ncount = true\nwhere = "kind in a,b"'
    asked = (
        recipient("regulator", **REGULATOR) + tables("regulator", 'by = "region"\ncount = true', narrower),
        recipient("web", **REGULATOR, relationship="public") + tables("web", 'by = "region"\nsum = "cost"'),
        recipient("staff", "pricing", needs="aggregates")
        + tables("staff", narrower.replace("count = true", 'sum = "cost"')),
    )
    discreet.run(write_spec(tmp_path, *asked, data=rows, columns=COLUMNS), output=tmp_path / "out")

    def north(name):
        paths = sorted((tmp_path / "out" / name).glob("*/0*.csv"))
        return [figures(pl.read_csv(path, infer_schema=False))["N"] for path in paths]

    assert "*" in north("regulator")
    assert (north("web") != ["*"], north("staff")) == (True, ["*"])


@pytest.mark.parametrize("format", ["csv", pytest.param("xlsx", marks=pytest.mark.slow)])
def test_staff_who_need_aggregates_get_tables_and_no_record(tmp_path, format):
    spec = write_spec(tmp_path, recipient("pricing", needs="aggregates", format=format))
    assert "3 tables" in discreet.run(spec, preview=True).recipients["pricing"].outlook.gets
    assert discreet.run(spec, output=tmp_path / "out").exit_status == 0
    folder = tmp_path / "out/pricing"
    assert (record_in(folder)["technique"], unpassed(folder)) == ("exact-tables", [])
    assert not list(folder.glob("package/data.*"))
    page = (folder / "record.html").read_text("utf-8")
    assert ("not a proof" in page, "Beside differential privacy" in page) == (True, True)
    assert discreet.sign(folder, approve=True, name="Privacy lead").approval.decision == "approved"


@pytest.mark.parametrize(
    ("settings", "table", "message"),
    [
        ({}, 'median = "Age"', "Remove median"),
        ({"k": 3}, "count = true", "at least 12"),
        ({"epsilon": 1}, "count = true", "ignore"),
    ],
)
def test_a_spec_cannot_ask_for_what_would_be_ignored(tmp_path, settings, table, message):
    spec = write_spec(tmp_path, recipient("regulator", **REGULATOR, **settings) + tables("regulator", table))
    with pytest.raises(discreet.InputError, match=message):
        discreet.run(spec, preview=True)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [3, 7, 9])
def test_indexed_years_that_were_partly_sent_before_are_protected_and_not_refused(tmp_path, seed):
    rng, people = np.random.default_rng(seed), 1200
    town, cost = rng.choice(12, people, p=rng.dirichlet(np.full(12, 1.5))), rng.lognormal(6, 1.5, people)
    came = np.where(rng.random(people) < 0.1, rng.integers(1, 3, people), 0)
    rows = pl.DataFrame({"id": np.arange(people), "town": town.astype(str)})
    years = [rows.with_columns(year=at, cost=(cost * 1.04**at).round(2)).filter(came <= at) for at in range(3)]
    for count in (2, 3):
        options = {"sum": "cost", "person": "id", "output": tmp_path / f"{count}.csv"}
        result = discreet.tabulate(pl.concat(years[:count]), ["town", "year"], **options)
        assert 0 < result.hidden < result.cells


def test_a_table_that_is_mostly_hidden_is_named_though_the_rest_are_enough(people, tmp_path):
    rows = people(GRID).rename({"id": "PolNum"})
    few = 'name = "Few"\nby = "region"\ncount = true\nwhere = ["cost > 105", "kind = a"]'
    asked = recipient("regulator", **REGULATOR) + tables("regulator", 'by = ["region", "kind"]\ncount = true', few)
    discreet.run(write_spec(tmp_path, asked, data=rows, columns=COLUMNS), output=tmp_path / "out")
    (check,) = (each for each in record_in(tmp_path / "out/regulator")["checks"] if each["name"] == "Enough is shown")
    assert check["status"] == "pass"
    assert 'Of "Few" alone' in check["finding"]
