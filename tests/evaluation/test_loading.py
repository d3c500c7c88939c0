"""Awkward tables are evaluated, and those that cannot give a fair test are refused."""

import datetime

import numpy as np
import polars as pl
import pytest

from discreet import InputError, evaluate_synthetic
from discreet.evaluation import real_tables, released
from discreet.evaluation.alignment import align


def test_names_may_hold_spaces_brackets_quotes_and_dots(tables):
    names = {"age": "age [years]", "income": 'net "income".x', "bill": "{bill} (€)", "visits": "it's visits"}
    train, _, holdout = (rows.rename(names | {"town": "a.b"}) for rows in tables)
    options = {"knows": ["age [years]", "a.b"], "sensitive": 'net "income".x', "cost": "{bill} (€)"}
    result = evaluate_synthetic(train, train, holdout=holdout, target="it's visits", **options)
    assert result.finding('Inference of net "income".x').status == "fail"
    assert "{bill} (€)" in result.finding("Copied rare values").remedy


def test_constant_and_all_missing_columns_divide_by_nothing(tables):
    empty = {"same": 1.5, "word": pl.lit("a"), "blank": pl.lit(None, pl.Float64), "none": pl.lit(None, pl.String)}
    train, fresh, holdout = (rows.with_columns(**empty) for rows in tables)
    with np.errstate(all="raise", under="ignore"):
        result = evaluate_synthetic(train, fresh, holdout=holdout, claims="visits", sensitive=list(empty))
    assert result.verdict == "pass"
    assert "Inference of same" in result.left_out


def test_two_real_tables_at_distance_zero_leave_the_ratio_undefined(tables, evaluate):
    result = evaluate(tables.fresh, distance_columns=["region", "smoker"])
    assert (result.closeness.synthetic.ratio_undefined, result.closeness.synthetic.ratio_median) == (1, None)
    assert "undefined" in str(result.page())


@pytest.mark.parametrize("number", [pl.int_range(pl.len()), pl.format("P{}", pl.int_range(pl.len()))])
def test_an_id_column_is_left_out_of_the_scores(tables, number):
    real = pl.concat([tables.train, tables.holdout]).with_columns(id=number)
    result = evaluate_synthetic(real[:4000], tables.fresh.with_columns(id=number), holdout=real[4000:])
    assert result.verdict == "pass"
    assert "id" in result.columns_left_out
    assert "id" not in result.columns


def test_real_identifiers_in_the_release_fail(tables):
    real = pl.concat([tables.train, tables.holdout]).with_columns(mail=pl.format("u{}@x.org", pl.int_range(pl.len())))
    result = evaluate_synthetic(real[:4000], tables.fresh.with_columns(real["mail"][:4000]), holdout=real[4000:])
    assert "rare values of mail" in result.finding("Copied rare values").remedy


def test_a_column_that_the_training_table_lacks_cannot_pass(tables, evaluate):
    synthetic = tables.fresh.with_columns(renamed=tables.train["bill"], row=pl.int_range(4000)).drop("bill")
    result = evaluate(synthetic.rename({"age": "AGE"}), knows=["Age", "bill"])
    assert result.verdict == "inconclusive"
    assert [check.finding.split(",")[0] for check in result.checks if check.status != "pass"] == [
        "The training table lacks renamed"
    ]
    assert result.columns_left_out["bill"] == "the synthetic table lacks it"
    assert "Age" in result.columns


def test_a_copy_is_found_after_a_trip_through_csv(tables, evaluate, tmp_path):
    tables.train.write_csv(tmp_path / "copy.csv")
    assert evaluate(tmp_path / "copy.csv").finding("Exact matches").scores[0].value == 1


def test_the_real_files_dialect_is_not_forced_on_the_synthetic_file(tables, tmp_path):
    train, copy, holdout = (tmp_path / f"{name}.csv" for name in ("train", "copy", "holdout"))
    for path, rows in ((train, tables.train), (holdout, tables.holdout)):
        rows.write_csv(path, separator=";", decimal_comma=True)
    tables.train.drop("region").write_csv(copy)
    options = {"delimiter": ";", "decimal_mark": ",", "as_text": ["town", "region"]}
    assert evaluate_synthetic(train, copy, holdout=holdout, **options).finding("Exact matches").scores[0].value == 1


@pytest.mark.parametrize(
    ("real", "changed"),
    [
        (["01", "02", None, ""], [1, 2, None, None]),
        (["1", "2", None], [1.0, 2.0, None]),
        ([True, False, None], ["True", "FALSE", None]),
        ([True, False, None], [1, 0, None]),
        (["Not known", "a", "A"], ["NOT_KNOWN ", "a", "A"]),
        (["true", "false"], [True, False]),
        ([1, 2, None], ["1", " 2.0", ""]),
        ([0.0, None], [-0.0, float("inf")]),
        (pl.Series([0.1, 0.7], dtype=pl.Float32), [0.1, 0.7]),
        ([datetime.date(2020, 2, 29), None], ["2020-02-29", None]),
        ([datetime.date(2020, 2, 29)], [datetime.datetime(2020, 2, 29)]),
        (["2020-02-29", "2021-03-01"], [datetime.date(2020, 2, 29), datetime.date(2021, 3, 1)]),
        ([datetime.time(9, 30)], ["09:30:00"]),
    ],
)
def test_equal_values_stay_equal_when_their_type_changes(real, changed):
    real = pl.Series("x", real)
    train, _, made = np.split(align([real, real, pl.Series("x", changed)], slice(None)).values(), 3)
    assert train.tolist() == made.tolist()


def test_rare_categories_pooled_under_one_label_lose_no_fidelity(tables):
    def with_make(rows, seed):
        rng = np.random.default_rng(seed)
        codes = np.where(rng.random(len(rows)) < 0.4, rng.integers(10, 300, len(rows)), rng.integers(0, 5, len(rows)))
        return rows.with_columns(code=codes).with_columns(make=pl.format("make {}", "code"))

    train, fresh, holdout = (with_make(rows, seed) for seed, rows in enumerate(tables))
    pooled = fresh.with_columns(make=pl.when(pl.col("code") < 10).then("make").otherwise(pl.lit("(other)")))
    assert evaluate_synthetic(train.drop("code"), pooled.drop("code"), holdout=holdout).verdict == "pass"


@pytest.mark.parametrize(
    ("module", "limit", "cells"), [(released, "MOST_CELLS", "40,000"), (real_tables, "MOST_REAL_CELLS", "50,000")]
)
def test_tables_too_large_to_search_whole_are_refused(tables, evaluate, monkeypatch, module, limit, cells):
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(InputError, match=f"{cells} cells"):
        evaluate(tables.fresh)


@pytest.mark.parametrize("held_as", [pl.Int64, pl.String])
def test_a_holdout_that_shares_people_with_the_training_table_is_refused(tables, held_as):
    train = tables.train.with_columns(client=pl.int_range(4000))
    holdout = tables.holdout.with_columns(client=(pl.int_range(1000) + 3998).cast(held_as))
    with pytest.raises(InputError, match="2 people are in both"):
        evaluate_synthetic(train, tables.fresh, holdout=holdout, person="client")


def test_a_holdout_taken_from_the_training_rows_is_refused(tables):
    with pytest.raises(InputError, match="100% of the holdout's rows are also training rows"):
        evaluate_synthetic(tables.train, tables.train, holdout=tables.train[:1000])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows, {"target": "visit"}, 'no column "visit". Did you mean "visits"'),
        (lambda rows: rows.drop("visits"), {"target": "visits"}, 'lacks "visits"'),
        (lambda rows: rows.select(other="age"), {}, "no column of the training table"),
        (lambda rows: [rows, rows.drop("age")], {}, "different columns"),
        (lambda rows: [], {}, "at least one"),
        (lambda rows: rows.clear(), {}, "no rows"),
        (lambda rows: rows.with_columns(age=pl.lit("secret")), {}, '"age" holds numbers in the training table'),
        (lambda rows: rows.with_columns(joined=1), {}, '"joined" holds dates in the training table'),
        (lambda rows: rows, {"claims": "region"}, '"region" must hold numbers'),
        (lambda rows: rows, {"exposure": "years"}, "Name the claim count or the cost"),
        (lambda rows: rows, {"seed": -1}, "0 or more"),
    ],
)
def test_bad_input_gets_one_clear_error(tables, evaluate, change, options, message):
    with pytest.raises(InputError, match=message) as error:
        evaluate(change(tables.fresh), **options)
    assert "secret" not in str(error.value)


def test_a_target_that_cannot_be_modelled_is_inconclusive(tables, evaluate):
    result = evaluate(tables.fresh.with_columns(weight=None), target="weight")
    assert result.verdicts["utility"] == "inconclusive"
    assert "undefined" in str(result.page().sections[0])
