import json
import math
import shutil
import sys

import polars as pl
import pytest

from discreet import BudgetError, InputError, private_statistics
from discreet.dp import statistics
from discreet.register.register import Register

ALMOST_EXACT = {"epsilon": 1e6, "budget": 1e9}


@pytest.fixture
def ask(people, declared):
    def release(data=people, **options):
        return private_statistics(data, **{"population": "motor", "epsilon": 0.5} | declared | options)

    return release


@pytest.mark.parametrize(
    ("statistic", "expected", "tolerance"),
    [
        ({"count": True}, pl.len(), 0),
        ({"count_people": True}, pl.len(), 0),
        ({"sum": "age"}, pl.col("age").sum(), 0.01),
        ({"sum": "value"}, pl.col("value").clip(0, 30_000).sum(), 10),
        ({"mean": "age"}, pl.col("age").mean(), 1e-4),
        ({"median": "age"}, pl.col("age").quantile(0.5, "lower"), 1e-9),
        ({"quantile": {"value": 0.9}}, pl.col("value").quantile(0.9, "equiprobable"), 25),
        ({"proportion": "claims > 0"}, (pl.col("claims") > 0).mean(), 1e-5),
        ({"ratio": "claims/days", "per": 365}, 365 * pl.col("claims").clip(0, 3).sum() / pl.col("days").sum(), 1e-5),
    ],
    ids=str,
)
def test_with_almost_no_noise_each_statistic_is_the_plain_one(ask, people, statistic, expected, tolerance):
    table = ask(by=["sex", "region"], where="days > 60", **statistic, **ALMOST_EXACT).table
    plain = people.filter(pl.col("days") > 60).group_by("sex", "region").agg(plain=expected)
    both = table.join(plain, on=["sex", "region"])
    assert table.columns == ["sex", "region", "estimate", "low", "high", "statistic", "noised", "usable"]
    assert table.select("sex", "region").rows() == [(s, r) for s in "mf" for r in ("west", "east", "north")]
    assert both["estimate"].to_list() == pytest.approx(both["plain"].to_list(), abs=tolerance)
    assert table.select(pl.col("estimate").is_between("low", "high")).to_series().all()
    assert table["usable"].all() == (statistic != {"sum": "value"})  # its bound cuts off too much


def test_histograms_and_means_within_bands(ask, people):
    histogram = ask(histogram="value", **ALMOST_EXACT).table
    assert histogram.row(1)[:2] == ("over 3000 to 6000", people["value"].is_between(3000, 6000).sum())
    means = ask(mean="age", band={"age": [10, 25]}, **ALMOST_EXACT).table
    expected = people.group_by(old=pl.col("age") > 25).agg(pl.col("age").mean()).sort("old")["age"]
    assert means["estimate"].to_list() == pytest.approx([18, *expected])
    assert means["usable"].to_list() == [False, True, True]


def test_a_person_with_many_rows_counts_for_the_cap_and_rows_of_nobody_are_left_out(ask):
    rows = pl.DataFrame({"who": ["a"] * 9 + ["b", None, ""], "age": [20] * 9 + [50, 90, 90]})
    options = {"one_row_per_person": False, "person": "who", "max_rows": 3, "count": True, "count_people": True}
    estimates = ask(rows, sum="age", mean="age", **options, **ALMOST_EXACT).table["estimate"]
    assert estimates.to_list() == pytest.approx([4, 2, 110, 27.5], rel=1e-3)


def test_overlapping_tables_agree(ask):
    tables = [{"name": str(by), "by": by, "count": True} for by in ([], ["sex"], ["region"], ["region", "sex"])]
    result = ask(tables=tables)
    whole, by_sex, _, crossed = result.frames.values()
    assert [frame["estimate"].sum() for frame in result.frames.values()] == pytest.approx([whole["estimate"][0]] * 4)
    assert crossed.filter(sex="m")["estimate"].sum() == pytest.approx(by_sex["estimate"][0])
    assert result.table.columns[:3] + result.table.columns[-1:] == ["sex", "region", "estimate", "table"]
    assert (result.charged, len(Register().budgets.charges())) == (0.5, 1)


def test_rows_in_no_group_of_one_column_still_count_in_other_tables(ask, people):
    tables = [{"by": "sex", "count": True}, {"by": "region", "count": True}]
    result = ask(tables=tables, values={"sex": ["f", "m"], "region": ["east", "North"]})
    assert result.frames["count by sex"]["estimate"].sum() == pytest.approx(len(people), abs=50)
    assert result.ungrouped == {"region": pytest.approx((people["region"] != "east").sum(), abs=50)}


def test_gaussian_noise_is_chosen_and_delta_charged_only_where_it_pays(ask):
    few = ask(count=True, delta=1e-6)
    many = ask(tables=[{"count": True, "where": f"age > {age}"} for age in range(20, 40)], delta=1e-6)
    assert (few.mechanism, few.delta_spent, many.mechanism, many.delta_spent) == ("Laplace", 0, "Gaussian", 1e-6)


def test_a_guess_at_a_ratio_moves_the_budget_to_its_numerator(ask):
    shares = [each.share for each in ask(ratio="claims/days", per=365, guess=0.15).measured]
    assert shares == pytest.approx([0.88, 0.12], abs=0.015)


def test_empty_groups_are_present_each_with_its_own_noise_and_unusable(ask):
    table = ask(count=True, mean="age", median="age", ratio="claims/days", by={"region": list("abcdefgh")}).table
    assert len(table) == 32
    assert table.filter(statistic="count")["estimate"].n_unique() > 4
    assert table.filter(statistic="mean of age")["estimate"].is_between(18, 100).all()
    assert not table["usable"].any()


@pytest.mark.parametrize("odd", [None, math.nan, math.inf, -math.inf])
def test_one_missing_or_infinite_value_changes_neither_the_noise_nor_the_outcome(ask, people, odd):
    rows = people.with_columns(people["value"].clone().scatter(0, odd))
    plain, changed = (ask(each, sum="value", mean="value", median="value") for each in (people, rows))
    assert changed.table.select(pl.col("estimate", "low", "high").is_finite()).to_numpy().all()
    assert changed.measured == plain.measured


def test_one_stray_word_in_a_text_file_is_missing_and_no_error(ask, people, tmp_path):
    rows = people.head(500).with_columns(pl.col("value").round(2))
    rows.with_columns(rows["value"].cast(str).scatter(7, "unknown")).write_csv(tmp_path / "rows.csv")
    estimate = ask(tmp_path / "rows.csv", mean="value", **ALMOST_EXACT).table["estimate"][0]
    assert estimate == pytest.approx(rows["value"].clone().scatter(7, None).clip(0, 30_000).mean(), abs=0.01)


def test_an_extra_row_at_the_top_changes_neither_groups_nor_order(ask, people):
    extra = pl.concat([people.head(1).with_columns(region=pl.lit("aardvark")), people])
    plain, changed = (ask(each, count=True, by=["region", "sex"]) for each in (people, extra))
    assert plain.table.select("region", "sex").equals(changed.table.select("region", "sex"))
    assert "aardvark" not in changed.to_json()


def test_the_median_of_mostly_equal_values(ask):
    rows = pl.DataFrame({"age": [40] * 80_000 + list(range(20, 100)) * 250})
    assert ask(rows, median="age").table.row(0)[:3] == pytest.approx((40, 39.95, 40.05))


def test_a_finer_step_finds_the_median_of_a_long_tail(ask, people):
    options = {"median": "value", "bounds": {"value": (0, 5_000_000)}}
    (_, low, high, *_), (_, fine_low, fine_high, *_) = (ask(**options, step=s).table.row(0) for s in (None, 100))
    assert low < fine_low < people["value"].median() < fine_high < high
    assert fine_high - fine_low < 500


def test_the_same_question_in_other_words_gets_the_stored_answer(ask, people, tmp_path):
    people.write_parquet(tmp_path / "rows.parquet")
    first = ask(count=True, by=["sex", "region"], where=["age>30", "days > 9"], epsilon=1, recipient="vendor")
    groups = {"region": ["east", "north", "west"], "sex": ["f", "m"]}
    again = ask(tmp_path / "rows.parquet", count=True, by=groups, where=["days>9", "age > 30.0"], epsilon=1.0)
    assert (first.charged, again.charged, again.spent) == (1, 0, 1)
    assert again.table.select(first.table.columns).sort("sex", "region").equals(first.table.sort("sex", "region"))


@pytest.mark.parametrize(
    "change",
    [
        {"epsilon": 0.25},
        {"where": "age > 30"},
        {"bounds": {"age": (18, 99)}},
        {"by": "sex"},
        {"population": "home"},
        {"edition": "May"},
    ],
)
def test_another_question_is_charged(ask, change):
    ask(mean="age")
    assert ask(mean="age", **change).charged > 0


def test_neither_the_order_of_rows_nor_other_columns_nor_the_format_make_a_new_question(ask, people, tmp_path):
    people.reverse().drop("value").write_csv(tmp_path / "rows.csv")
    first, again = (ask(each, mean="age", by="sex", edition="May") for each in (people, tmp_path / "rows.csv"))
    assert (again.charged, again.drawn_on, again.table.rows()) == (0, first.drawn_on, first.table.rows())
    assert f"stored on {first.drawn_on}" in again._repr_html_()


def test_another_file_of_the_same_people_shares_their_budget(ask, people, tmp_path):
    ask(count=True, epsilon=0.75)
    with pytest.raises(BudgetError):
        ask(people.head(-1), count=True, epsilon=0.75, output=tmp_path / "out.csv")
    assert (Register().budgets.balances()[0].spent, list(tmp_path.iterdir())) == (0.75, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": False}, "ask for a statistic"),
        ({"median": "age", "step": 1, "bounds": {}}, "needs bounds"),
        ({"mean": "age", "bounds": {"age": (5, 5)}}, "low number"),
        ({"mean": "age", "bounds": {"age": (0, math.inf)}}, "finite"),
        ({"mean": "sex", "bounds": {"sex": (0, 1)}}, "does not hold numbers"),
        ({"median": "sex", "bounds": {"sex": (0, 1)}}, "does not hold numbers"),
        ({"band": {"sex": [1]}}, "does not hold numbers"),
        ({"quantile": {"age": 50}}, "less than 1"),
        ({"where": "aeg > 3"}, 'Did you mean "age"'),
        ({"by": "days", "delta": 0}, "not declared"),
        ({"by": {"sex": []}}, "is empty"),
        ({"by": {"sex": ["f", "f"]}}, "twice"),
        ({"by": {"age": [30]}, "band": {"age": [40]}}, "both listed groups and bands"),
        ({"by": {"low": ["f"]}}, "Cannot group"),
        ({"by": {"age": range(2_000), "days": range(2_000)}}, "limit is"),
        ({"median": "age", "step": 1e-9}, "must fit"),
        ({"per": 365}, "there is none"),
        ({"mean": "age", "public_n": 5, "by": "sex"}, "no groups"),
        ({"one_row_per_person": False}, "whose rows"),
        ({"person": "days"}, "two ways"),
        ({"max_rows": 2}, "needs a person"),
        ({"epsilon": 0}, "above zero"),
        ({"epsilon": math.nan}, "above zero"),
        ({"delta": 1}, "below 1"),
        ({"population": ""}, "population"),
        ({"output": "nowhere/out.csv"}, "does not exist"),
        ({"plan": "nothing.toml"}, "Cannot read"),
        ({"tables": [{"count": True}]}, "Two tables"),
        ({"tables": {"count": True}}, "list"),
        ({"bounds": (0, 1)}, "bounds"),
        ({"by": 3}, "by"),
        ({"size": 100}, "preview=True"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_request_is_refused_before_anything_is_charged(ask, options, message):
    with pytest.raises(InputError, match=message):
        ask(**{"count": True} | options)
    assert Register().budgets.balances() == []


def test_a_result_is_the_same_whatever_the_data_once_the_noisy_numbers_are(ask, people, monkeypatch):
    """So it can hold no true figure."""
    monkeypatch.setattr(statistics, "add_noise", lambda exact, noise: 0 * exact + round(100 * noise.scale))
    options = {"count": True, "mean": "age", "median": "value", "by": "sex", "population": "motor"}
    one, other = ask(**options), ask(people.head(3), **options)
    assert one.to_dict() | {"spent": 1, "left": 0} == other.to_dict()
    assert one.page().sections[1:] == other.page().sections[1:]
    assert json.loads(one.to_json())["tables"][0]["figures"][0]["noised"]


def test_the_table_is_of_the_kind_given(ask, people):
    assert type(ask(people.to_pandas(), count=True).table) is type(people.to_pandas())


def test_stopping_at_any_line_leaves_no_answer_without_its_charge(ask, people, home, tmp_path):
    """What is on disk before each line is what a process killed there would leave."""
    output, states = home / "out.csv", {}

    def look(frame, event, argument):
        if not frame.f_code.co_filename.endswith(("statistics.py", "budget.py", "store.py", "files.py")):
            return None
        state = tuple(sorted((path.name, path.read_bytes()) for path in home.iterdir() if path.is_file()))
        if state not in states:
            states[state] = shutil.copytree(home, tmp_path / str(len(states)))
        return look

    previous = sys.gettrace()
    sys.settrace(look)
    try:
        shown = ask(people.head(50), mean="age", output=output).table
    finally:
        sys.settrace(previous)
    outcomes = set()
    for left in states.values():
        written, charged = (left / "out.csv").exists(), bool(Register(left).budgets.charges())
        retry = ask(people.head(50), mean="age", home=left)
        outcomes.add((charged, retry.table.equals(shown), written))
        assert retry.spent == 0.5
    assert outcomes == {(False, False, False), (True, False, False), (True, True, False), (True, True, True)}
