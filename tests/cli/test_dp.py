import subprocess
import sys

import polars as pl
import pytest

from discreet.register.register import Register

PLAN = """
values = { "Make [a.b]" = ["<b>x</b>", "y"] }
band = { Age = [40] }
bounds = { Age = [18, 100] }

[[tables]]
name = "makes"
by = ["Make [a.b]"]
count = true
mean = "Age"

[[tables]]
histogram = "Age"
"""


@pytest.fixture
def arguments(tmp_path):
    pl.DataFrame({"Make [a.b]": ["<b>x</b>", "y"] * 617, "Age": [30, 50] * 617}).write_csv(tmp_path / "rows.csv")
    return ["dp", tmp_path / "rows.csv", "--population", "motor", "--one-row-per-person"]


def test_it_writes_the_groups_then_the_estimate_and_its_interval(command, arguments, tmp_path):
    flags = ["--count", "--by", "Make [a.b]=y,z", "--band", "age=40", "--recipient", "vendor"]
    outcome = command(*arguments, "--epsilon", 1e6, "--budget", 1e6, *flags, "-o", tmp_path / "out.csv")
    written = pl.read_csv(tmp_path / "out.csv")
    assert (outcome.status, written.columns[:5]) == (0, ["Make [a.b]", "age", "estimate", "low", "high"])
    assert [row[1:3] for row in written.rows()] == [("up to 40", 0), ("over 40", 617), ("up to 40", 0), ("over 40", 0)]
    assert "not usable" in outcome.out
    assert [(each.recipient, each.what) for each in Register().budgets.charges()] == [
        ("vendor", "count by Make [a.b], age")
    ]


def test_a_plan_is_one_charge_and_its_report_keeps_labels_as_text(command, arguments, tmp_path):
    (tmp_path / "plan.toml").write_text(PLAN)
    flags = ["--epsilon", 1, "--plan", tmp_path / "plan.toml", "--report", tmp_path / "report.html", "--json"]
    first, again = command(*arguments, *flags).json, command(*arguments, *flags).json
    assert [table["name"] for table in first["tables"]] == ["makes", "count by Age"]
    assert (first["charged"], again["charged"], again["tables"]) == (1, 0, first["tables"])
    assert "<b>x" not in (tmp_path / "report.html").read_text("utf-8")


def test_a_refused_budget_exits_3_and_writes_nothing(command, arguments, tmp_path):
    outcome = command(*arguments, "--epsilon", 2, "--count", "-o", tmp_path / "out.csv")
    assert (outcome.status, outcome.out, (tmp_path / "out.csv").exists()) == (3, "", False)


@pytest.mark.parametrize(
    "flags",
    [
        ["--mean", "Aeg"],
        ["--mean", "Age", "--bounds", "Age=1"],
        ["--ratio", "Age"],
        ["--count", "--report", "a/b.html"],
    ],
)
def test_a_bad_flag_exits_2_and_costs_nothing(command, arguments, flags):
    assert (command(*arguments, "--epsilon", 1, *flags).status, Register().budgets.balances()) == (2, [])


def test_a_preview_writes_and_spends_nothing(command, arguments, tmp_path):
    outcome = command(*arguments, "--epsilon", 5, "--count", "--preview", "-o", tmp_path / "out.csv")
    assert "Epsilon needed" in outcome.out
    assert (outcome.status, Register().budgets.balances(), (tmp_path / "out.csv").exists()) == (0, [], False)


def test_the_command_loads_no_slow_library(arguments):
    script = "import sys, discreet.cli.main as m; m.main(); print({'numba', 'scipy', 'sklearn'} & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", script, *arguments, "--epsilon", "1", "--count"], capture_output=True)
    assert (run.stdout.split()[-1], Register().budgets.balances()[0].spent) == (b"set()", 1)


@pytest.mark.slow
def test_of_twenty_commands_racing_for_a_budget_that_fits_five_exactly_five_write(arguments, tmp_path):
    def start(number):
        flags = ["--epsilon", "0.2", "--count", "--where", f"Age > {number}", "-o", tmp_path / f"out{number}.csv"]
        return subprocess.Popen([sys.executable, "-m", "discreet", *arguments, *flags], stdout=subprocess.DEVNULL)

    racers = [start(number) for number in range(20)]
    assert sorted(racer.wait() for racer in racers) == [0] * 5 + [3] * 15
    assert len(list(tmp_path.glob("out*.csv"))) == len(Register().budgets.charges()) == 5


@pytest.mark.slow
@pytest.mark.parametrize(("step", "charged"), [("charge", 1), ("add_noise", 0), ("keep_answer", 0), ("write_table", 0)])
def test_after_a_command_dies_asking_again_answers_and_has_paid_once(command, arguments, tmp_path, step, charged):
    script = (
        "import os, discreet.cli.main as m, discreet.dp.statistics as s; "
        "from discreet.register.budget_ledger import BudgetLedger; "
        f"s.{step} = BudgetLedger.{step} = lambda *_: os._exit(9); m.main()"
    )
    flags = ["--epsilon", "1", "--count", "--json", "-o", tmp_path / "out.csv"]
    died = subprocess.run([sys.executable, "-c", script, *arguments, *flags], capture_output=True)
    assert (died.returncode, died.stdout, (tmp_path / "out.csv").exists()) == (9, b"", False)
    again = command(*arguments, *flags).json
    assert (again["charged"], again["spent"]) == (charged, 1)


def test_a_quoted_group_may_hold_a_comma_and_a_quoted_column_an_equals_sign(command, arguments, tmp_path):
    pl.DataFrame({"Job=": ["Clerk, senior", "Nurse", "Nurse"]}).write_csv(tmp_path / "rows.csv")
    flags = ["--count", "--by", '"Job="="Clerk, senior",Nurse', "--epsilon", 1e6, "--budget", 1e6]
    command(*arguments, *flags, "-o", tmp_path / "out.csv")
    assert [row[:2] for row in pl.read_csv(tmp_path / "out.csv").rows()] == [("Clerk, senior", 1), ("Nurse", 2)]
