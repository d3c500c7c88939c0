"""Both engines give the same figures for the same rows."""

import datetime

import numpy as np
import polars as pl
import pytest
from keyed import with_recodings
from linked_tables import FLEETS, fleets
from polars.testing import assert_frame_equal
from spark_tables import AGE, BANDS, COST, HOME, PERSON, TOWN, about, awkward, in_order, rows_of

import discreet
from discreet.model.conditions import Condition
from discreet.model.plain import to_plain
from discreet.model.tallies import Amount, Axis, ContributionBound, Tally
from discreet.spec.linked import open_linked, read_entries
from discreet.tables.histograms import label_weights, rows_per_person, value_weights
from discreet.tables.pseudonyms import pseudonymise
from discreet.tables.read import open_table
from discreet.tables.recode import recode
from discreet.tables.roll_up import roll_up
from discreet.tables.tallies import take_tallies

pytestmark = pytest.mark.slow

RISKS = {
    "rows": {
        "keys": [AGE, TOWN, "code", "start", "fleet", COST],
        "band": BANDS,
        "prefix": {"code": 2},
        "date": {"start": "month"},
        "top": {COST: 1000},
        "weight": "weight",
        "suda": True,
    },
    "people": {
        "keys": [TOWN, "Car"],
        "group": {"Car": {"usual": ["A", "B"]}},
        "other": {"Car": "rare"},
        "person": PERSON,
        "household": HOME,
        "sensitive": COST,
        "match": "wildcard",
        "suda": True,
        "profile": ["fleet = true", f"{AGE} > 40"],
    },
}


@pytest.fixture(scope="module")
def table(on_spark):
    return on_spark(awkward())


@pytest.mark.parametrize("options", RISKS.values(), ids=RISKS)
def test_risk_figures_and_row_scores_are_equal(table, options):
    there, here = (discreet.assess_risk(data, **options) for data in (table, awkward()))
    assert to_plain(there) == about(to_plain(here))
    scored = rows_of(there.table).sort("weight")
    assert scored.columns == awkward().columns + here.table.columns
    assert_frame_equal(scored[here.table.columns], here.table[awkward()["weight"].arg_sort()])


def test_suppression_counts_are_equal_and_only_classes_and_a_sample_reach_the_driver(table, pulled, monkeypatch):
    options = {"keys": [AGE, TOWN, "Car"], "band": BANDS, "k": 10, "keep": COST, "seed": 1}
    here = discreet.k_anonymise(awkward().drop(PERSON, HOME), **options)
    monkeypatch.setattr("discreet.anonymity.estimate.SAMPLE_ROWS", 100)
    there = discreet.k_anonymise(table.drop(PERSON, HOME), **options)
    assert max(pulled) < len(awkward()) / 3
    assert there.suppressed == here.suppressed
    assert there.suppressed_cells > 0
    assert to_plain(there.after) == about(to_plain(here.after))
    assert_frame_equal(in_order(rows_of(there.table).drop(COST)), in_order(here.table.drop(COST)))
    assert_frame_equal(in_order(rows_of(there.table)[[COST]]), in_order(here.table[[COST]]))


def test_a_lone_man_hides_among_men_on_a_cluster_too(on_spark):
    places = [(town, sex) for town in "ABC" for sex in "FM" for _ in range(1 if town + sex == "CM" else 100)]
    rows = pl.DataFrame(places, schema=["town", "sex"], orient="row")
    rows = rows.with_columns(ill=(pl.col("sex") == "M") & (pl.int_range(pl.len()) % 4 == 0))
    result = discreet.k_anonymise(on_spark(rows), ["town", "sex"], k=12, sensitive="ill", search=False)
    assert rows_of(result.table).filter(town="*")["sex"].to_list() == ["M"] * 12


@pytest.mark.parametrize("ansi", ["true", "false"])
def test_sums_before_noise_are_equal(configure, table, ansi):
    amounts = (Amount(COST, 0.0, 500.0), Amount(AGE, 18.0, 70.0))
    axes = (Axis(TOWN, ("Ayr", "NA", "Nowhere")), Axis(AGE, edges=(30.0, 50.0)), Axis("fleet", ("true",)))
    tallies = [Tally(axes=axes, amounts=amounts), Tally(axes=axes[:1], where=(Condition.parse("start < 2024-03-01"),))]
    configure({"spark.sql.ansi.enabled": ansi})
    for unit in (ContributionBound(), ContributionBound(PERSON, 2, AGE, 60.0)):
        there, here = (take_tallies(open_table(data), tallies, unit) for data in (table, awkward()))
        assert all(map(np.array_equal, there, here))
        assert all(sums.any() for sums in there)


def test_the_groups_that_could_be_discovered_are_equal(table):
    there, here = (label_weights(open_table(data), TOWN, PERSON, 10) for data in (table, awkward()))
    assert there == here
    assert len(there) == 4


def test_the_counts_that_bounds_and_caps_are_found_from_are_equal(table):
    for count in (lambda rows: value_weights(rows, COST, PERSON, ()), lambda rows: rows_per_person(rows, PERSON)):
        there, here = (sorted(zip(*count(open_table(data)), strict=True)) for data in (table, awkward()))
        assert there == here != []


def test_pseudonyms_are_equal_and_their_key_is_in_no_query_plan(table, capsys):
    names, key = [PERSON, TOWN, "code"], 0xFEEDFACECAFE
    there, here = (pseudonymise(open_table(data).select(names), names, key) for data in (table, awkward()))
    assert_frame_equal(in_order(there.collect()), in_order(here.collect()))
    there.hand_back().explain(extended=True)
    plan = capsys.readouterr().out
    assert "sha2" in plan
    assert f"{key:x}" not in plan


def test_claims_roll_up_alike(on_spark):
    policies = pl.DataFrame({PERSON: [1, 2, 3, None], "since": [datetime.date(2020, 1, 1)] * 4})
    claims = pl.DataFrame({PERSON: [1.0, 1.0, 3.0, 9.0, None], COST: [0.1, 0.2, None, 4.0, 5.0]})
    there, here = (
        roll_up(open_table(send(policies)), open_table(send(claims)), on=PERSON, count="n.claims", totals={"a.b": COST})
        for send in (on_spark, pl.DataFrame)
    )
    assert there.orphans == here.orphans == 2
    assert_frame_equal(in_order(there.table.collect()), in_order(here.table.collect()))


def test_reading_options_apply_alike(on_spark):
    rows = pl.DataFrame({"a.b": ["1", "2.5", "n/k", "3"], "code": [1e7, -9.0, 2.5, None]})
    options = {"numeric": ["a.b"], "missing": ["-9"], "as_text": ["code"]}
    for data in (on_spark(rows), rows):
        assert open_table(data, **options).collect().rows() == [(1, "10000000"), (2.5, None), (None, "2.5"), (3, None)]


def test_recodings_of_text_and_of_numbers_are_equal(on_spark):
    rows = pl.DataFrame(
        {
            "postcode": [f"É{number}" for number in range(0, 6000, 1000)],
            "age": ["17", "over 50", "*", "1e2", "", None],
            "day": ["2024-02-29", "2024 M03", "*", None, "", "1999-12-31"],
            "kind": pl.Series([1, 2, 3, None, 1, 2], dtype=pl.Int8),
            "size": pl.Series([0.5, 2.0, -0.0, None, 1e7, 2.0], dtype=pl.Float32),
        }
    )
    options = {
        "band": {"age": [30, 50]},
        "date": {"day": "month"},
        "group": {
            "postcode": {f"D{district}": [f"É{district * 10 + n}" for n in range(10)] for district in range(600)},
            "kind": {"low": [1, 2], "huge": [2**40]},
            "size": {"small": [0, 0.5], "large": [2, 1e7]},
        },
        "other": {"kind": "rest"},
    }
    there, here = (with_recodings(data, rows.columns, **options) for data in (on_spark(rows), rows))
    assert_frame_equal(*(in_order(recode(*each).collect()) for each in (there, here)))


def test_a_collation_does_not_merge_classes(spark):
    rows = spark.sql("SELECT town COLLATE UTF8_LCASE AS town FROM VALUES ('Ayr'), ('ayr'), ('ayr') AS t(town)")
    assert discreet.assess_risk(rows, "town", proxies=False).uniques == 1


def test_linked_tables_are_joined_alike(on_spark):
    there, here = (
        open_linked(*read_entries(FLEETS), {name: send(rows) for name, rows in fleets(30).items()})
        for send in (on_spark, pl.DataFrame)
    )
    assert_frame_equal(in_order(there.flattened().collect()), in_order(here.flattened().collect()))
    assert_frame_equal(in_order(there.joined("losses").collect()), in_order(here.joined("losses").collect()))
