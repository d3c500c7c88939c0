import numpy as np
import openpyxl
import polars as pl
import pytest

import discreet
from discreet.tabulation import measures
from discreet.tabulation.solver import pattern

BY = ["region", "kind"]
GRID = {(region, kind): 30 for region in "NSEW" for kind in "abc"}


def tabulate(data, by=BY, **options):
    return discreet.tabulate(data, by, person="id", **{"public_labels": by} | options)


def random_people(seed, rows=260):
    draws = np.random.default_rng(seed)
    labels = {
        name: draws.choice(list("pqrs")[:n], rows, p=draws.dirichlet([2] * n))
        for name, n in (("a", 4), ("b", 3), ("c", 3))
    }
    return pl.DataFrame({"id": range(rows), **labels, "cost": draws.lognormal(5, 1.6, rows).round(2)})


def test_a_safe_table_holds_every_true_figure(people, figures):
    rows = people(GRID).with_columns(days=pl.col("id") % 5 + 1, cost=pl.col("cost") - 102.5)
    result = tabulate(rows, count=True, sum="cost", mean="cost", ratio="cost/days", per=365)
    found, north = figures(result.table), rows.filter(region="N")
    assert (result.hidden, result.cells) == (0, 4 * 5 * 4)
    assert found["Total", "Total", "count"] == "360"
    assert float(found["N", "Total", "sum of cost"]) == north["cost"].sum()
    assert float(found["N", "Total", "mean of cost"]) == pytest.approx(north["cost"].mean())
    assert float(found["N", "Total", "cost per 365 days"]) == pytest.approx(
        365 * north["cost"].sum() / north["days"].sum()
    )


def test_weights_conditions_and_missing_values(people, figures):
    rows = people({**GRID, (None, "a"): 30}).with_columns(w=2.5, cost=pl.when(pl.col("id") % 2 > 0).then(4.0))
    found = figures(tabulate(rows, "region", count=True, mean="cost", weight="w", where="kind = a").table)
    assert (found["(missing)", "count"], found["Total", "count"], found["N", "mean of cost"]) == ("75", "375", "4")


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))])
@pytest.mark.parametrize("figure", ["count", "sum"])
def test_no_unsafe_cell_can_be_bounded_even_by_somebody_alone(seed, figure, reader):
    rows, by = random_people(seed, 120), ["a", "b", "c"]
    result = tabulate(rows, by, k=3, **{figure: figure == "count" or "cost"})
    amount = pl.len() if figure == "count" else pl.col("cost").sum()
    cells = rows.group_by(by).agg(value=amount, n=pl.len()).sort("n", *by).to_dicts()
    loners = [cell for cell in cells if cell["n"] == 1][:3]
    assert loners
    for cell in [cell for cell in cells if cell["n"] < 3][:4]:
        for known in [[], *([each] for each in loners if each != cell)]:
            low, high = reader([result.table], cell, known, least=figure == "count")
            if figure == "count":
                assert high - low > 0.999
            else:
                assert (low < 0.9001 * cell["value"], high > 1.0999 * cell["value"]) == (True, True)
    for *labels, _, ends in result.ranges.head(3).iter_rows():
        low, high = reader([result.table], dict(zip(by, labels, strict=True)))
        assert low - 0.005 <= ends["low"] < ends["high"] <= high + 0.005


@pytest.mark.parametrize(
    ("amounts", "options", "is_hidden"),
    [
        ([1000, 500] + [9.9] * 10, {}, True),
        ([1000, 500] + [10] * 10, {}, False),
        ([-1000, 500] + [9.9] * 10, {}, True),
        ([1000, 500] + [10, -10] * 5, {}, False),
        ([1000, 500] + [26] * 10, {"dominance": (2, 85)}, True),
        ([1000, 500] + [27] * 10, {"dominance": (2, 85)}, False),
        ([0] * 11, {}, True),
        ([0] * 40 + [700], {}, True),
        ([5] * 40, {"sensitive": "cost"}, True),
        ([1] * 14 + [0], {"sensitive": "cost"}, True),
        ([1] * 13 + [0, 0], {"sensitive": "cost"}, False),
    ],
)
def test_the_rules_at_their_edges(people, figures, amounts, options, is_hidden):
    found = figures(tabulate(people({**GRID, ("N", "a"): amounts}), sum="cost", **options).table)
    assert (found["N", "a"] == "*") == is_hidden


@pytest.mark.parametrize("most_listed", [10**6, 10])
def test_people_are_counted_and_not_rows(people, figures, monkeypatch, most_listed):
    monkeypatch.setattr(measures, "MOST_LISTED", most_listed)
    fleet = people({("N", kind): [3000] * 9 for kind in "abc"}).with_columns(id=pl.lit(-1, pl.Int64))
    few = people({("X", kind): 20 for kind in "abc"}).with_columns(id=1000 + pl.col("id") % 5)
    rows = pl.concat([people(GRID | {("N", kind): 12 for kind in "abc"}), fleet, few])
    found = figures(tabulate(rows, sum="cost").table)
    assert (found["N", "a"], found["N", "Total"], found["X", "Total"]) == ("*", "*", "*")
    assert float(found["Total", "Total"]) == rows["cost"].sum()


def test_a_large_input_is_reduced_by_the_engine_to_the_same_table(monkeypatch):
    rows = random_people(7).with_columns(pl.col("id") % 230, cost=(pl.col("cost") / 100).round() - 1)
    options = {"sum": "cost", "k": 4, "dominance": (3, 80)}
    listed = tabulate(rows, ["a", "b"], **options)
    monkeypatch.setattr(measures, "MOST_LISTED", 10)
    reduced = tabulate(rows.lazy(), ["a", "b"], **options)
    assert listed.unsafe == reduced.unsafe > 0
    assert listed.table.equals(reduced.table.collect())


def test_two_cells_of_one_are_not_told_by_their_total(people, reader):
    table = tabulate(people({**GRID, ("N", "a"): 1, ("N", "b"): 1, ("S", "a"): 1, ("S", "b"): 1}), count=True).table
    assert reader([table], {"region": "N", "kind": "a"}, least=1)[1] >= 2


@pytest.mark.parametrize(
    ("one", "other", "k", "hidden"), [(2, 2, 12, 3), (6, 6, 12, 2), ([9000, 5, 5], [70, 1, 1], 1, 3)]
)
def test_unsafe_cells_cover_each_other_only_if_their_sum_is_safe(people, one, other, k, hidden):
    rows = people({"N": 400, "S": 300, "E": 200, "X": one, "Y": other}, ["region"])
    assert tabulate(rows, "region", sum="cost", k=k).hidden == hidden


def test_a_mean_is_hidden_wherever_its_count_or_its_sum_is(people, figures):
    rows = people({**GRID, ("N", "a"): 3, ("W", "c"): [9000] + [1] * 29})
    found = figures(tabulate(rows, count=True, sum="cost", mean="cost").table)
    for cell in GRID:
        assert (found[*cell, "mean of cost"] == "*") == ("*" in (found[*cell, "count"], found[*cell, "sum of cost"]))


@pytest.mark.parametrize("group", [{"c": 30}, {"c": 30, "a": 1}, {"c": 3}])
def test_a_group_does_not_give_away_the_sensitive_value_that_it_shares(people, figures, reader, group):
    rows = people({cell: 40 for cell in GRID if cell[0] != "N"} | {("N", kind): n for kind, n in group.items()})
    table = tabulate(rows, count=True, sensitive="kind").table
    assert [figures(table)["N", kind] for kind in "abc"] == ["*"] * 3
    assert reader([table], {"region": "N", "kind": "b"})[1] >= 1
    assert reader([table], {"region": "N", "kind": "c"})[0] <= 2


def test_a_condition_that_a_whole_group_meets_is_a_shared_value(people, figures):
    rows = people({cell: 30 for cell in GRID if cell[0] != "N"} | {("N", "c"): 30})
    assert figures(tabulate(rows, "region", count=True, where="kind = c", sensitive="kind").table)["N"] == "*"


def test_subtotals_of_a_hierarchy_are_protected_too(people, figures):
    rows = people({("N", "n1"): 3, ("N", "n2"): 40, ("N", "n3"): 20, ("S", "s1"): 15, ("S", "s2"): 16})
    found = figures(tabulate(rows, count=True, within={"kind": "region"}).table)
    assert list(found.values()) == ["*", "40", "*", "63", "15", "16", "31", "94"]


def test_merging_bands_spares_cells(people):
    rows = people({"N": [*[10] * 20, 25, *[35] * 15, *[50] * 20]}, ["region"])
    options = {"count": True, "band": {"cost": [20, 30, 40]}}
    merged = tabulate(rows, "cost", merge_bands="cost", **options)
    assert (tabulate(rows, "cost", **options).hidden, merged.hidden, len(merged.bands["cost"])) == (2, 0, 2)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "dta", "sav"])
def test_the_command_writes_a_row_for_every_cell(command, people, tmp_path, suffix):
    people({**GRID, ("=N", "NA"): [-2.5] * 3}).write_parquet(tmp_path / "in.parquet")
    out = tmp_path / f"out.{suffix}"
    outcome = command(
        "tabulate", tmp_path / "in.parquet", "--by", "region,kind", "--sum", "cost", "--person", "id", "-o", out
    )
    assert outcome.status == 0, outcome.err
    assert discreet.read(out, as_text="value").shape == (6 * 5, 3)


def test_a_workbook_is_a_cross_table_of_numbers(people, tmp_path):
    rows = people({**GRID, ("=1+1", "a"): 2, ("=1+1", "b"): 40, ("=1+1", "007"): [1e-10 / 3] * 53})
    tabulate(rows, mean="cost", count=True, output=tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    lines = list(sheet.values)
    assert lines[0][0] == "Count and mean of cost by region and kind"
    assert lines[2] == ("region", "statistic", "007", "a", "b", "c", "Total")
    assert (lines[3][:4], sheet["A4"].data_type) == (("=1+1", "count", 53, "*"), "s")
    assert (sheet["D5"].number_format, sheet["D11"].number_format) == ("#,##0", "#,##0.00")


@pytest.mark.parametrize(("by", "last"), [("region", ("Total", 3.6e12)), ([], (3.6e12,))])
def test_a_workbook_of_one_dimension_runs_down_and_has_room_for_its_numbers(people, tmp_path, by, last):
    tabulate(people(GRID).with_columns(cost=1e10), by, sum="cost", output=tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(sheet.values)[-1] == last
    assert sheet.column_dimensions["AB"[len(last) - 1]].width > len("3,600,000,000,000")


@pytest.mark.parametrize("wrong", [{"*": "0"}, {"*": "30", "30": "30"}, {"30": "31"}])
def test_a_file_that_differs_from_the_audited_table_is_not_kept(people, tmp_path, monkeypatch, wrong):
    def spoilt(rows, path, guard):
        write_table(rows.with_columns(pl.col("value").replace(wrong)), path, guard=guard)

    from discreet.tables.write import write_table

    monkeypatch.setattr("discreet.tabulation.tabulate.write_table", spoilt)
    with pytest.raises(discreet.GuaranteeError):
        tabulate(people({**GRID, ("N", "a"): 3}), count=True, output=tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("unsafe", [3, [500, *[1] * 12]])
def test_the_audit_catches_a_solver_that_hides_only_the_unsafe_cells(people, monkeypatch, unsafe):
    monkeypatch.setattr(pattern.Suppression, "_new_pattern", lambda _, last: last)
    monkeypatch.setattr(pattern, "_CUTS_EACH", 0)
    monkeypatch.setattr(pattern, "_RESTARTS", 0)
    rows = people({**GRID, ("N", "a"): unsafe})
    assert tabulate(rows, sum="cost").hidden == 4
    monkeypatch.setattr(pattern.Suppression, "widen", lambda *_: None)
    with pytest.raises(discreet.GuaranteeError):
        tabulate(rows, sum="cost")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "No figure"),
        ({"sum": "kind"}, "does not hold numbers"),
        ({"by": "id", "count": True}, "whose each row"),
        ({"count": True, "k": 1000}, "Every figure"),
        ({"count": True, "within": {"kind": "region"}}, "stands under several"),
        ({"count": True, "dominance": (2, 100)}, "dominance"),
        ({"count": True, "merge_bands": "region"}, "no bands"),
        ({"count": True, "per": 3}, "ratio"),
        ({"by": "note", "count": True}, "its own use"),
        ({"by": "salary", "count": True}, "one row only"),
        ({"count": True, "public_labels": "cost"}, "not by it"),
        ({"sum": "huge"}, "infinite"),
    ],
)
def test_bad_requests_are_refused(people, options, message):
    rows = people(GRID).with_columns(note=pl.lit("Total"), salary=pl.col("id") * 1.37, huge=1e308)
    with pytest.raises(discreet.InputError, match=message):
        tabulate(rows, **options)


def test_too_many_unsafe_cells_in_three_dimensions_are_refused_before_any_search(monkeypatch):
    monkeypatch.setattr("discreet.tabulation.tabulate.MOST_TANGLE", 16 * 5)
    assert tabulate(random_people(0, 120), ["a", "b"], count=True).unsafe > 5
    with pytest.raises(discreet.InputError, match="at most 5 can be protected"):
        tabulate(random_people(0, 120), ["a", "b", "c"], count=True)


def test_the_cost_of_a_real_portfolio_by_region_and_age_hides_nothing(public_data):
    options = {"band": {"Age": [25, 35, 45, 55, 65]}, "sum": "Indtppd", "person": "PolNum"}
    assert discreet.tabulate(public_data("pg15.parquet"), ["Group2", "Age"], **options).hidden == 0
