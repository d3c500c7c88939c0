import os
import re
import subprocess
import sys
import zipfile
from fractions import Fraction
from pathlib import Path

import polars as pl
import pytest
from postgres_server import PASSWORD, USERS
from specs import contents, recipient, record_in, write_spec

import discreet
from discreet.history.earlier import entered_releases
from discreet.history.footprint import kept_arrays
from discreet.register.budget import Account, Bill
from discreet.register.budget_ledger import BudgetLedger
from discreet.register.register import Register
from discreet.register.releases import ReleaseLedger

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[1]
GRANTS = re.search(r"```sql\n(.*?)```", (TESTS.parent / "docs/guides/team.md").read_text("utf-8"), re.DOTALL)[1]


@pytest.fixture
def database(postgres, monkeypatch):
    """A register that its owner has started, and that the first user works in."""
    name = postgres.new_database()
    discreet.start_register(home=postgres.address(name))
    postgres.sql(name, GRANTS)
    monkeypatch.setenv("DISCREET_HOME", postgres.address(name, USERS[0]))
    return name


def test_one_user_runs_and_another_signs_and_no_password_shows(postgres, database, command, tmp_path, monkeypatch):
    spec = write_spec(tmp_path, recipient("pricing"), recipient("vendor"), recipient("university"))
    outcomes = [command("run", spec, "-o", tmp_path / "out")]
    assert record_in(tmp_path / "out/vendor")["register_folder"] == postgres.address(database, USERS[0], None)
    monkeypatch.setenv("DISCREET_HOME", postgres.address(database, USERS[1]))
    outcomes += [
        command("sign", tmp_path / "out/pricing", "--approve", "--name", "Privacy lead"),
        command("verify", tmp_path / "out/pricing"),
        command("register", "--json"),
        command("register", "backup", "--to", tmp_path / "backup"),
    ]
    assert [each.status for each in outcomes] == [0] * 5
    assert discreet.verify(tmp_path / "out/pricing", home=tmp_path / "backup").signed
    for bad in (postgres.address("none"), postgres.address(database, password=f"{PASSWORD}/@%")):
        outcomes.append(refused := command("register", "--home", bad))
        assert refused.status == 2
    assert not any(PASSWORD in each.out + each.err for each in outcomes)
    assert not any(PASSWORD.encode() in content for content in contents(tmp_path).values())


def test_a_spec_names_the_register_and_the_password_comes_from_elsewhere(postgres, database, tmp_path, monkeypatch):
    monkeypatch.setenv("DISCREET_HOME", str(tmp_path / "unused"))
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    top = f"register = '{postgres.address(database, USERS[0], None)}'"
    discreet.run(write_spec(tmp_path, recipient("pricing"), top=top), output=tmp_path / "out")
    assert discreet.sign(tmp_path / "out/pricing", approve=True, name="Privacy lead").counts_as_sent
    assert not (tmp_path / "unused").exists()


def test_an_ordinary_user_cannot_rewrite_a_ledger_and_an_owner_is_found_out(postgres, database):
    Register().budgets.charge(Account("motor"), Bill("question", Fraction(1), Fraction(0), "", ""))
    edit = "UPDATE discreet.charges SET epsilon = '0'"
    for statement in (edit, "DELETE FROM discreet.chain", "TRUNCATE discreet.steps", "DROP SCHEMA discreet CASCADE"):
        with pytest.raises(Exception, match=r"permission denied|must be owner"):
            postgres.sql(database, statement, USERS[0])
    assert discreet.verify_register().problems == ()
    postgres.sql(database, edit)
    assert discreet.verify_register().problems == ("In the register's charges, 1 entry was edited.",)


def test_an_erasure_by_an_ordinary_user_counts_and_the_owner_clears_its_amounts(postgres, database, tmp_path):
    rows = pl.DataFrame({"id": range(60), "town": ["Hull", "York"] * 30, "cost": [1234.5678, *range(1001, 1060)]})
    discreet.tabulate(rows, "town", sum="cost", person="id", population="motor", output=tmp_path / "table.csv")
    (digest,) = entered_releases(Register())[0].footprint.tables
    with pytest.raises(discreet.InputError, match="erasure is recorded"):
        discreet.erase_person("motor", 0, name="Officer")
    assert discreet.find_person("motor", 0).left_out
    assert 1234.5678 in kept_arrays(Register(), digest)["amount"]
    discreet.erase_person("motor", 0, name="Officer", home=postgres.address(database))
    assert 1234.5678 not in kept_arrays(Register(), digest)["amount"]
    assert discreet.verify_register().problems == ()


def test_no_register_is_started_unasked_on_a_server(postgres):
    with pytest.raises(discreet.InputError, match="register new"):
        Register(postgres.address(postgres.new_database())).secrets.get("key")


@pytest.mark.parametrize("archive", ["version-1.zip", "version-1-techniques.zip"])
def test_a_version_1_register_moves_whole(postgres, tmp_path, archive):
    def held(register):
        with register.read_only(), register.transaction() as connection:
            budgets, releases = register.budgets, register.releases.all()
            names = {
                (each.entry.population, each.entry.recipient)
                for each in releases
                if each.entry.technique == "governance"
            }
            return (
                (budgets.balances(), budgets.charges(), budgets.grants(), releases),
                {each.population: budgets.paid(each.population) for each in budgets.balances()},
                {name: register.secrets.pseudonym_key(*name) for name in names},
                list(map(tuple, connection.execute("SELECT * FROM secrets ORDER BY rowid"))),
            )

    with zipfile.ZipFile(TESTS / "stored" / archive) as files:
        files.extractall(tmp_path)
    before, address = held(Register(tmp_path / "register")), postgres.address(postgres.new_database())
    discreet.copy_register(address, home=tmp_path / "register")
    assert all(before)
    assert held(Register(address)) == before


RACER = """
import itertools, sys
from fractions import Fraction
from discreet.model.errors import BudgetError
from discreet.register.budget import Account, Bill
from discreet.register.register import Register

budgets = Register().budgets
budgets.balances()
print("ready", flush=True)
sys.stdin.readline()
for question in (f"{sys.argv[1]}-{number}" for number in itertools.count()):
    try:
        receipt = budgets.charge(Account("motor"), Bill(question, Fraction(1, 100), Fraction(0), "", ""))
    except BudgetError:
        break
    print(question, flush=True)
    budgets.keep_answer(receipt, question)
"""


def test_twenty_processes_of_two_users_that_race_and_are_killed_neither_overspend_nor_lose_a_charge(postgres, database):
    def start(number):
        environment = os.environ | {"DISCREET_HOME": postgres.address(database, USERS[number % 2])}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", RACER, str(number)], env=environment, **pipes)

    racers, told = [start(number) for number in range(20)], set()
    assert [each.stdout.readline() for each in racers] == ["ready\n"] * 20
    for each in racers:
        print(file=each.stdin, flush=True)
    for each in racers[::3]:
        told.update(each.stdout.readline().split())
        each.kill()
    for each in racers:
        with each:
            told.update(each.stdout.read().split())
    paid = Register().budgets.paid("motor")
    assert (len(paid), Register().budgets.balance("motor").spent) == (100, 1)
    assert told <= paid.keys()
    assert len(told) >= 100 - len(racers[::3])
    assert {each.returncode for number, each in enumerate(racers) if number % 3} == {0}
    assert discreet.verify_register().problems == ()


@pytest.mark.parametrize(
    ("ledger", "step", "spent"),
    [(BudgetLedger, "charge", False), (BudgetLedger, "keep_answer", True), (ReleaseLedger, "add_event", True)],
)
def test_a_server_that_stops_leaves_no_uncharged_answer_and_no_half_release(
    postgres, database, tmp_path, monkeypatch, ledger, step, spent
):
    usual = getattr(ledger, step)

    def after_a_crash(*arguments):
        postgres.crash()
        return usual(*arguments)

    spec = write_spec(tmp_path, recipient("vendor"))
    with monkeypatch.context() as patch:
        patch.setattr(ledger, step, after_a_crash)
        with pytest.raises(discreet.InputError, match="Cannot use the register"):
            discreet.run(spec, output=tmp_path / "out")
    postgres.start()
    listing = discreet.show_register()
    assert (contents(tmp_path / "out"), listing.releases, len(listing.charges)) == ({}, (), spent)
    discreet.run(spec, output=tmp_path / "out")
    assert discreet.verify(tmp_path / "out/vendor").intact
    assert sum(not each.repeat for each in discreet.show_register().charges) == 1
