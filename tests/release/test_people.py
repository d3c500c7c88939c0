"""Finding a person, erasing them, and withdrawing a release."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from specs import contents, portfolio, recipient, record_in, unpassed, write_spec

import discreet
from discreet.history.rosters import keep_roster, kept_roster, rosters_holding
from discreet.register.register import Register

PEOPLE = (
    portfolio(1500).unique("PolNum", keep="first", maintain_order=True).with_columns(PolNum=pl.format("P{}", "PolNum"))
)
PERSON = PEOPLE["PolNum"][7]
LEAD = ("--name", "Privacy lead")


@pytest.fixture
def run(tmp_path):
    def folder(into, *recipients, data=PEOPLE, **parts):
        discreet.run(write_spec(tmp_path, *recipients, data=data, **parts), output=tmp_path / into)
        return tmp_path / into

    return folder


def erase(person=PERSON):
    return discreet.erase_person("Motor", person, name="Privacy lead")


def test_a_withdrawal_deletes_records_drafts_a_notice_and_still_counts(command, run):
    folder = run("out", recipient("pricing")) / "pricing"
    discreet.sign(folder, approve=True, name="Privacy lead")
    asked, before = ("withdraw", folder, *LEAD, "--reason", "A claimant objected"), contents(folder)
    assert (command(*asked).status, contents(folder)) == (0, before)
    assert command(*asked, "--yes").status == 0
    notice = (folder / "withdrawal-notice.txt").read_text("utf-8")
    assert ("data.csv" in notice, "claimant" in notice, (folder / "package").exists()) == (True, False, False)
    (listed,) = discreet.show_register().releases
    assert (listed.state, listed.counts_as_sent, listed.due) == ("withdrawn", True, "")
    verified = discreet.verify(folder)
    assert (verified.intact, verified.status, "A claimant objected" in verified.summary) == (True, "withdrawn", True)
    assert command(*asked, "--yes").status == command("register", "unsent", listed.id, *LEAD).status == 2


def test_a_file_that_a_withdrawal_could_not_find_stays_due(command, run, tmp_path):
    folder = run("out", recipient("pricing")) / "pricing"
    moved = (folder / "package/data.csv").rename(tmp_path / "data.csv")
    assert discreet.withdraw(folder, name="Privacy lead", reason="Wrong file", yes=True).left == ("package/data.csv",)
    assert command("sign", folder, "--approve", *LEAD).status != 0
    assert command("run", tmp_path / "release.toml", "-o", folder.parent).status == 2
    (folder / "package").mkdir()
    moved.rename(folder / "package/data.csv")
    assert [each.left for each in discreet.purge(yes=True).packages] == [()]
    assert discreet.show_register().releases[0].state == "withdrawn"


def test_find_lists_the_releases_that_hold_a_person(command, run):
    public = recipient("everybody", "vendor", relationship="public", knows=None)
    run("first", recipient("pricing"), public)
    run("second", recipient("audit", "pricing"), data=PEOPLE.filter(pl.col("PolNum") != PERSON))
    outcome = command("register", "find", "--population", "MOTOR", "--person", PERSON, "--json")
    assert [(r["recipient"], r["technique"], r["person"], r["can_be_recalled"]) for r in outcome.json["releases"]] == [
        ("pricing", "governance", "in its rows", True),
        ("everybody", "differential-privacy", "in its input", False),
    ]
    assert [len(discreet.find_person("motor", each).releases) for each in (PEOPLE["PolNum"][8], "nobody")] == [3, 0]
    assert command("register", "find", "--population", "motr", "--person", PERSON).status == 2


def test_a_release_without_a_person_column_is_never_said_not_to_hold_somebody(run, tmp_path):
    spec = write_spec(tmp_path, recipient("pricing"), data=PEOPLE)
    discreet.run(spec, output=tmp_path / "out", one_row_per_person=True)
    assert [each.recipient for each in erase().unsearchable] == ["pricing"]
    with pytest.raises(discreet.InputError, match="no column says who is who"):
        discreet.run(spec, output=tmp_path / "later", one_row_per_person=True)


def test_an_erased_person_is_left_out_under_any_name_and_not_stored(run, tmp_path, home):
    draft = run("first", recipient("pricing")) / "pricing"
    assert len(erase().releases) == 1
    assert PERSON.encode() not in (home / "register.sqlite").read_bytes()
    with pytest.raises(discreet.GuaranteeError, match="erasure"):
        discreet.sign(draft, approve=True, name="Privacy lead")
    spec = tmp_path / "release.toml"
    spec.write_text(spec.read_text().replace("'motor'", "'cars'"))
    discreet.run(spec, output=tmp_path / "second")
    assert len(pl.read_csv(tmp_path / "second/pricing/package/data.csv")) == len(PEOPLE) - 1
    assert (len(discreet.find_person("motor", PERSON).releases), unpassed(tmp_path / "second/pricing")) == (1, [])


@pytest.mark.parametrize(
    ("before", "key", "after"),
    [("policy", 6, "client"), ("client", "c3", "policy"), ("client+car", ["c3", 0], "client")],
)
def test_an_erased_person_stays_out_when_another_column_becomes_the_person(before, key, after):
    rows = pl.DataFrame({"policy": range(40), "client": [f"c{n // 2}" for n in range(40)], "car": [0, 1] * 20})

    def count(person):
        options = {"person": person, "max_rows": 2, "population": "motor", "budget": 10**4, "shared": "client"}
        return round(discreet.private_statistics(rows, count=True, epsilon=1000, **options).table["estimate"].item())

    assert count(before) == 40
    erase(key)
    assert count(after) == 38


@pytest.mark.parametrize("erased", ["p6", "p39"], ids=["released before", "never released"])
def test_a_table_that_has_lost_the_key_of_an_erased_person_is_refused(erased):
    rows = pl.DataFrame({"policy": [f"p{n}" for n in range(40)], "client": [f"c{n}" for n in range(40)]})

    def count(table, person):
        options = {"person": person, "max_rows": 1, "population": "motor", "budget": 10**4}
        return round(discreet.private_statistics(table, count=True, epsilon=1000, **options).table["estimate"].item())

    assert count(rows.head(30), "policy") == 30
    erase(erased)
    with pytest.raises(discreet.InputError, match='knows them by "policy", which this table lacks'):
        count(rows.drop("policy"), "client")
    assert count(rows.select(renamed="policy"), "renamed") == count(rows, "client") == 39
    with pytest.raises(discreet.InputError, match="which this table lacks"):
        count(rows.drop("policy"), "client")
    assert count(rows.filter(pl.col("policy") != erased).with_columns(policy=pl.lit(None, pl.String)), "client") == 39


def test_subtracting_the_file_after_an_erasure_shows_a_crowd(run):
    asked = recipient("university", columns=["Gender", "Age", "Numtppd"])
    first = run("first", asked) / "university"
    discreet.sign(first, approve=True, name="Privacy lead", acknowledge=True)
    erase()
    second = run("second", asked) / "university"
    before, after = (
        Counter(pl.read_csv(each / "package/data.csv", infer_schema=False).rows()) for each in (first, second)
    )
    assert ((before - after).total() >= 12, unpassed(second)) == (True, [])
    assert "1 person" in record_in(second)["subject"]["notes"][0]


def test_a_single_step_holds_others_back_with_an_erased_person(tmp_path):
    def people(name):
        asked = {"k": 12, "person": "PolNum", "population": "motor", "output": tmp_path / name}
        return discreet.k_anonymise(PEOPLE.select("PolNum", "Gender"), ["Gender"], **asked).people

    before = people("first.csv")
    erase()
    assert (before, people("second.csv")) == (len(PEOPLE), len(PEOPLE) - 12)


def test_an_erasure_clears_the_amounts_that_tables_keep_and_later_tables_still_hide_them(tmp_path, home):
    amounts = [1234.5678, 8765.4321, *np.random.default_rng(0).uniform(500, 2000, 199).round(2)]
    rows = pl.DataFrame({"id": range(201), "town": ["Rye"] + ["Hull", "York", "Leeds", "Bath"] * 50, "cost": amounts})

    def hidden(name):
        asked = {"person": "id", "population": "motor", "recipient": "R", "output": tmp_path / name}
        return set(discreet.tabulate(rows, "town", sum="cost", **asked).table.filter(value="*")["town"])

    def stored():
        content = (home / "register.sqlite").read_bytes()
        return [np.float64(each).tobytes() in content for each in (*amounts[:2], 0.1 * amounts[0])]

    hidden("first.csv")
    discreet.erase_person("motor", 0, name="Privacy lead", objection=True)
    assert stored() == [True, True, True]
    erase(0), erase(1)
    assert stored() == [False, False, False]
    discreet.back_up_register(tmp_path / "backup")
    assert discreet.verify_register().problems == ()
    rows = pl.concat([rows, rows.filter(town="York").with_columns(pl.col("id") + 1000)])
    assert "Hull" in hidden("second.csv")


@pytest.mark.parametrize(("person", "key"), [("id", 3), ("id+branch", [3, "north"])])
def test_statistics_leave_an_erased_person_out_though_the_file_is_read_again(tmp_path, person, key):
    pl.DataFrame({"id": range(40), "branch": "north"}).write_csv(path := tmp_path / "people.csv")

    def count():
        options = {"person": person, "max_rows": 1, "population": "motor", "budget": 1000}
        return round(discreet.private_statistics(path, count=True, epsilon=100, **options).table["estimate"].item())

    before = count()
    assert [(each.technique, each.person) for each in erase(key).releases] == [("differential-privacy", "in its input")]
    assert (before, count()) == (40, 39)
    assert len(discreet.find_person("motor", key).releases) == 1


def test_rosters_that_differ_little_are_stored_as_differences(home):
    register, random = Register(), np.random.default_rng(1)
    pool = random.integers(0, 2**64, 30_000, np.uint64)
    sets = [np.sort(pool[200 * year : 20_000 + 200 * year]) for year in (*range(12), 3)] + [np.sort(pool[-50:])]
    names = [keep_roster(register, each) for each in sets]
    assert (home / "register.sqlite").stat().st_size < 3 * sets[0].nbytes
    assert all(np.array_equal(kept_roster(register, name), each) for name, each in zip(names, sets, strict=True))
    for person in pool[[0, 450, 10_000, 21_000, 25_000, -1]]:
        expected = {name for name, each in zip(names, sets, strict=True) if person in each}
        assert rosters_holding(register, int(person)) == expected


def test_an_erased_person_leaves_every_linked_table(tmp_path):
    clients = pl.DataFrame({"client": range(60), "region": ["North", "South"] * 30})
    claims = pl.DataFrame({"claim": range(180), "client": list(range(60)) * 3, "peril": ["Fire", "Flood"] * 90})
    clients.write_csv(tmp_path / "clients.csv")
    claims.write_parquet(tmp_path / "claims.parquet")
    (spec := tmp_path / "linked.toml").write_text(
        "[data]\npopulation = 'motor'\n[tables.clients]\npath = 'clients.csv'\nkey = 'client'\n"
        "[tables.claims]\npath = 'claims.parquet'\nkey = 'claim'\nparent = 'clients'\n"
        "[columns]\nregion = { role = 'quasi' }\nperil = { role = 'other' }\n" + recipient("pricing")
    )
    discreet.run(spec, output=tmp_path / "first")
    assert len(erase(5).releases) == 1
    discreet.run(spec, output=tmp_path / "second")
    package = tmp_path / "second/pricing/package"
    assert [len(pl.read_csv(package / f"{name}.csv")) for name in ("clients", "claims")] == [59, 177]


def test_the_officers_page_needs_no_release_folder_and_names_nobody(command, run, tmp_path):
    folder = run("out", recipient("pricing", lawful_basis=None), recipient("vendor", purpose="<b>Benchmark</b>"))
    discreet.sign(folder / "pricing", approve=True, name="Privacy lead", lawful_basis="Legitimate interests")
    discreet.withdraw(folder / "vendor", name="Officer", reason="The contract ended", yes=True)
    erase()
    folder.rename(tmp_path / "elsewhere")
    assert command("register", "--report", tmp_path / "page.html").status == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    for said in (
        "Legitimate interests",
        "Approved by Privacy lead",
        "The contract ended",
        "Budget left",
        "&lt;b&gt;Bench",
    ):
        assert said in page
    assert (PERSON in page, discreet.show_register().erasures) == (False, {"Motor": 1})
