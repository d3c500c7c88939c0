"""One charge, whatever is asked again and wherever the run stops."""

import json

import polars as pl
import pytest
from private_tables import COLUMNS, policies

import discreet
from discreet.private_synthesis import synthesise as engine

PLAIN = {name: COLUMNS[name] for name in ("Region", "Age")}
TABLE = policies(3000).drop("Client")


def test_more_rows_other_rules_and_another_order_cost_nothing(synthesise):
    first = synthesise(TABLE, columns=PLAIN)
    again = synthesise(TABLE.reverse().drop("Cost"), columns=dict(reversed(PLAIN.items())))
    more = synthesise(TABLE, columns=PLAIN, rows=7001, rules="Age >= 30", seed=3, copies=2)
    assert (first.charged, again.charged, more.charged, more.spent) == (1, 0, 0, 1)
    assert again.table.equals(first.table)
    assert [len(table) for table in more.tables] == [7001, 7001]
    assert not more.tables[0].equals(more.tables[1])


@pytest.mark.parametrize(
    "other",
    [{"epsilon": 2}, {"delta": 1e-7}, {"edition": "May"}, {"target": "Age"}, {"columns": {**PLAIN, "Age": {}}}],
)
def test_whatever_changes_a_measurement_is_another_question(synthesise, monkeypatch, other):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(engine, "add_noise", stop)
    for keywords in ({}, {}, other):
        with pytest.raises(KeyboardInterrupt):
            synthesise(TABLE, **{"columns": PLAIN, **keywords})
    assert [charge.repeat for charge in discreet.show_register().charges].count(False) == 2


def test_the_charge_records_its_mechanism_and_shares_one_budget_with_statistics():
    asked = {"population": "motor", "one_row_per_person": True}
    discreet.private_statistics(TABLE, count=True, epsilon=0.5, **asked)
    with pytest.raises(discreet.BudgetError):
        discreet.synthesise(TABLE, columns=PLAIN, epsilon=0.6, **asked)
    made = discreet.synthesise(TABLE, columns=PLAIN, epsilon=0.5, **asked)
    statistics, synthesis = discreet.show_register().charges
    assert (statistics.mechanism, synthesis.mechanism, made.left) == ("noisy-statistics", "private-synthetic", 0)
    assert (synthesis.parameters["epsilon"], synthesis.parameters["delta"]) == ("1/2", "1/1000000")
    assert synthesis.parameters["columns"] == ["Age", "Region"]


def test_a_run_that_dies_is_charged_whole_and_completes_without_drawing_any_answer_twice(synthesise, monkeypatch):
    sampler, draws = engine.add_noise, []

    def dying(exact, noise):
        if len(draws) == 5 and not died:
            raise KeyboardInterrupt
        draws.append(sampler(exact, noise))
        return draws[-1]

    died = False
    monkeypatch.setattr(engine, "add_noise", dying)
    with pytest.raises(KeyboardInterrupt):
        synthesise(TABLE, columns=PLAIN)
    assert discreet.show_register().budgets[0].spent == 1
    died = True
    monkeypatch.setattr(engine, "choose_seed", lambda: 8)
    made = synthesise(TABLE, columns=PLAIN)
    assert (made.charged, made.spent, made.model.seed) == (0, 1, 7)
    # Only the count of rows, and the gap of the one column of numbers, have a single number.
    assert [draw.size for draw in draws].count(1) == 2
    assert draws[4].tolist() in [each.counts.ravel().tolist() for each in made.model.measured]


def test_a_preview_spends_nothing_and_warns_of_a_small_table(synthesise, home):
    assert not synthesise(TABLE, columns=PLAIN, preview=True).warnings
    assert "too small for this epsilon" in synthesise(TABLE.head(100), 0.2, columns=PLAIN, preview=True).warnings[0]
    assert not list(home.iterdir())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"population": ""}, "population has no name"),
        ({"delta": 0}, "needs a delta"),
        ({"columns": {}}, "lists no columns"),
        ({"epsilon": 1000}, "epsilon from"),
        ({"min_leaf": 50}, "would ignore"),
        ({"where": "Age > 80"}, "would ignore"),
        ({"max_rows": 2}, "needs a person"),
        ({"claims": "Claims"}, "not among the columns"),
        ({"claims": "Region"}, "must hold numbers"),
        ({"exposure": "Age"}, "only for prices"),
        ({"rules": "Height > 3"}, "not among the columns"),
        ({"rules": "Region > 3"}, "to hold numbers or dates"),
        ({"rules": "Age = old"}, "neither a column"),
        ({"output": "out.docx"}, "Cannot tell the format"),
        ({"rows": 0}, "whole number"),
        ({"columns": {"Agee": {}}}, 'no column "Agee"'),
        ({"columns": {"Age": {"bound": [1, 2]}}}, "no such key"),
        ({"columns": {"Age": {"bounds": ["a", 2]}}}, "numbers or of dates"),
        ({"columns": {"Age": {"values": [1], "precision": 1}}}, "would be ignored"),
        ({"columns": {"Start": {"bounds": [0, 1]}}}, "does not hold numbers"),
        ({"columns": {"Region": {"bounds": [0, 1]}}}, "does not hold numbers"),
    ],
)
def test_a_fault_is_refused_before_any_charge(synthesise, keywords, message):
    with pytest.raises(discreet.InputError, match=message):
        synthesise(TABLE, **{"columns": PLAIN, **keywords})
    assert not discreet.show_register().charges


def test_a_setting_for_private_synthesis_needs_an_epsilon():
    with pytest.raises(discreet.InputError, match="Leave out claims=, or give epsilon="):
        discreet.synthesise(TABLE, claims="Claims")


def test_the_command_writes_the_file_and_prints_no_true_figure(command, seeded, tmp_path):
    policies(3001).with_columns(pl.col("Start").dt.strftime("%Y-%m-%d")).write_csv(tmp_path / "in.csv")
    (tmp_path / "columns.toml").write_text(
        '[columns]\nClient = { role = "identifier" }\nAge = {}\nStart = { bounds = [2020-01-01, 2024-12-31] }\n'
    )
    flags = ["--epsilon", 1, "--population", "motor", "--columns", tmp_path / "columns.toml", "--person", "Client"]
    outcome = command("synth", tmp_path / "in.csv", *flags, "--max-rows", 2, "-o", tmp_path / "out.parquet", "--json")
    made = pl.read_parquet(tmp_path / "out.parquet")
    assert made.schema == {"Age": pl.Int64, "Start": pl.Date}
    assert outcome.json["rows"] == len(made) == pytest.approx(3001, abs=100)
    assert not any(figure in json.dumps(outcome.json) + outcome.err for figure in (" 3001", "3,001", " 1501", "1,501"))
