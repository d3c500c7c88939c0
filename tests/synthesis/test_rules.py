import numpy as np
import polars as pl
import pytest

from discreet import GuaranteeError, InputError, synthesise

RANDOM = np.random.default_rng(0)
REAL = pl.DataFrame(
    {
        "Sum insured": RANDOM.lognormal(7, 1, 2_000).round(2),
        "Cost": RANDOM.lognormal(6, 1, 2_000).round(2) * (RANDOM.random(2_000) < 0.5),
        "Claims": RANDOM.poisson(1, 2_000),
        "Age": RANDOM.integers(17, 70, 2_000),
        "Type": RANDOM.choice(["A", "B", "C"], 2_000),
        "Open and shut": RANDOM.random(2_000) < 0.5,
        "Start": pl.Series(RANDOM.integers(18_000, 19_000, 2_000), dtype=pl.Int32).cast(pl.Date),
        "Bonus": pl.Series(
            np.where(RANDOM.random(2_000) < 0.3, np.nan, RANDOM.integers(5, size=2_000)), nan_to_null=True
        ),
    }
)
C = pl.col
BREACHES = {
    "Cost <= Sum insured": C("Cost") > C("Sum insured"),
    "Cost = Sum insured if Type = C": (C("Type") == "C") & (C("Cost") != C("Sum insured")),
    "Cost = 0 if Claims = 0": (C("Claims") == 0) & (C("Cost") != 0),
    "Cost > 0 if Claims > 0": (C("Claims") > 0) & (C("Cost") <= 0),
    "Cost = 12.5 if Type = B": (C("Type") == "B") & (C("Cost") != 12.5),
    "Claims != 0 if Cost > 0": (C("Cost") > 0) & (C("Claims") == 0),
    "Age >= 75.5 if Type = A": (C("Type") == "A") & (C("Age") < 75.5),
    "Age >= 21": C("Age") < 21,
    "Type in A,B if Age > 20 and Age < 30": C("Age").is_between(21, 29) & (C("Type") == "C"),
    'Bonus is missing if "Open and shut" = true': C("Open and shut") & C("Bonus").is_not_null(),
    "Bonus is not missing if Type != A": (C("Type") != "A") & C("Bonus").is_null(),
    "Type = A if Bonus is missing": C("Bonus").is_null() & (C("Type") != "A"),
    "Start < 2021-01-01 if Bonus >= 2": (C("Bonus") >= 2) & (C("Start") >= pl.date(2021, 1, 1)),
}


@pytest.mark.parametrize("rule", BREACHES)
def test_a_declared_rule_holds_in_every_row_even_where_real_rows_break_it(rule, caplog):
    assert synthesise(REAL, seed=0, rules=rule, rows=10_000).table.filter(BREACHES[rule]).is_empty()
    assert f"broken by {len(REAL.filter(BREACHES[rule])):,} real rows" in caplog.text


def test_rules_may_point_both_ways():
    synthetic = synthesise(REAL, seed=0, rules=["Cost = 0 if Claims = 0", "Claims = 0 if Cost = 0"]).table
    assert ((synthetic["Cost"] == 0) == (synthetic["Claims"] == 0)).all()


def test_rules_that_conflict_stop_the_run_and_leave_no_file(tmp_path):
    with pytest.raises(GuaranteeError, match="cannot hold in every synthetic row"):
        synthesise(REAL, rules=["Age > 40", "Age < 30"], output=tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("__import__('os').getcwd()", "Cannot read"),
        ("Cots = 0", 'Did you mean "Cost"'),
        ("Cost <= Sum insure", 'Did you mean "Sum insured"'),
        ("Type = Z", "never holds"),
        ("Type > 3", "numbers or dates"),
        ("Start > Age", "only if both hold"),
        ("Age = old", "neither a column nor a number"),
        ("Age > 30 if Age < 20", "twice"),
    ],
)
def test_a_rule_that_cannot_be_used_says_why(rule, message):
    with pytest.raises(InputError, match=message):
        synthesise(REAL, rules=rule)


def test_the_declared_order_comes_first():
    assert synthesise(REAL, order=["Cost", "Age"]).visit_order[:2] == ["Cost", "Age"]


@pytest.mark.parametrize("method", ["protected", "donor"])
def test_a_column_depends_only_on_its_declared_predictors(method):
    real = REAL.select("Age", "Claims", twin=C("Age") + 3 * C("Claims"))
    synthetic = synthesise(real, seed=0, predictors={"twin": "Claims"}, order=["Age"], method=method).table
    assert abs(synthetic.select(pl.corr("twin", "Age")).item()) < 0.08
    assert synthetic.select(pl.corr("twin", "Claims")).item() > 0.1


def test_a_predictor_that_comes_later_is_refused():
    with pytest.raises(InputError, match="not drawn before"):
        synthesise(REAL, order=["Cost"], predictors={"Cost": ["Age"]})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rules", [(), "start >= 2019-01-01", "end < 2026-01-01"])
def test_working_days_with_a_bound_on_one_side_are_all_drawn(rules):
    random = np.random.default_rng(0)
    start, other = (np.busday_offset("2018-01-01", random.integers(days, size=3000)) for days in (1500, 2500))
    real = pl.DataFrame({"start": start, "end": np.busday_offset(np.maximum(start, other), 1)})
    made = synthesise(real, rules=rules, seed=1).table
    assert made.null_count().row(0) == (0, 0)
    assert (made["end"] > made["start"]).all()
    assert (made["end"].dt.weekday() <= 5).all()
