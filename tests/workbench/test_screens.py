"""What each screen shows and saves, set against the documented functions and the spec on disk."""

import itertools
import threading

import polars as pl
import pytest
from bench import Shown
from specs import portfolio, recipient, write_spec

import discreet
from discreet.dataset.opening import open_dataset
from discreet.dataset.unit import PrivacyUnit
from discreet.model.progress import announce, tick
from discreet.risk.explorer import RiskExplorer
from discreet.tables.read import open_table


@pytest.fixture
def bench(tmp_path, open_bench):
    return open_bench(write_spec(tmp_path, recipient("university"), data=portfolio(2000), top="# Mine."))


def test_a_changed_band_shows_the_risk_that_a_recount_finds(bench):
    page = bench.send(bench.get("columns"), "bands", "columns", "Age", edges="20, 30.5; 70")
    rows = portfolio(2000).with_columns(
        Age=sum(pl.col("Age") > edge for edge in (20, 30.5, 70)),
        Value=sum(pl.col("Value") > edge for edge in (5000, 15000, 30000)),
    )
    keys = ["Gender", "Age", "Value"]
    funnel = [rows.filter(pl.col("PolNum").n_unique().over(keys[:n]) < 12)["PolNum"].n_unique() for n in (1, 2, 3)]
    assert funnel[-1] > 0
    assert list(map(int, page.attribute("data-count"))) == [funnel[-1], *funnel]
    assert bench.spec["columns"]["Age"]["bands"] == [20, 30.5, 70]
    assert bench.project.spec.read_text("utf-8").startswith("# Mine.")


def test_the_funnel_goes_on_once_everybody_is_alone():
    rows = pl.DataFrame({"a": [1, 1, 2, 2], "b": [1, 2, 1, 2], "c": [0, 0, 0, 0]})
    explorer = RiskExplorer(open_dataset(open_table(rows), PrivacyUnit(one_row_per_person=True), {}))
    found = [(each.typical, each.at_risk, each.alone) for each in explorer.funnel(dict.fromkeys("abc"), 2)]
    assert found == [(2, 0, 0), (1, 4, 4), (1, 4, 4)]


def test_proxies_follow_bands_groups_and_roles(tmp_path, open_bench):
    rows = portfolio(2000).with_columns(Born=2030 - pl.col("Age"))
    columns = "[columns]\nAge = { role = 'quasi' }\nBorn = { role = 'other' }\nCategory = { role = 'quasi' }\n"
    bench = open_bench(write_spec(tmp_path, data=rows, columns=columns))
    steps = [
        ("bands", "Born", {"edges": "1990"}, False),
        ("bands", "Age", {"edges": "39"}, True),
        ("merge", "Category", {"chosen": ["Small", "Medium"], "label": "Not large"}, True),
        ("role", "Age", {"role": "other"}, False),
    ]
    page = bench.get("columns")
    assert "Born gives away Age" in page.text
    for action, column, fields, is_proxy in steps:
        page = bench.send(page, action, "columns", column, **fields)
        assert ("Born gives away Age" in page.text) == is_proxy, (action, column)
    assert sorted(bench.spec["columns"]["Category"]["groups"]["Not large"]) == ["Medium", "Small"]


@pytest.mark.parametrize(
    ("address", "action", "fields", "invalid"),
    [
        ("columns", ("bands", "columns", "Age"), {"edges": "40, 30"}, "edges"),
        ("data", ("set", "data", "header_row"), {"value": "first"}, "value"),
        ("recipients?new=1", ("add",), {"name": "../up", "relationship": "public", "needs": "aggregates"}, "name"),
    ],
)
def test_a_fault_stands_beside_its_field_and_is_not_saved(bench, address, action, fields, invalid):
    before, page = bench.spec, bench.send(bench.get(address), *action, **fields)
    assert (page.status, page.invalid, bench.spec) == (422, [invalid], before)


def test_a_stale_tab_keeps_other_changes_and_overwrites_none(bench):
    stale = bench.get("columns")
    bench.send(stale, "bands", "columns", "Age", edges="40")
    assert bench.send(stale, "bands", "columns", "Age", edges="50").status == 409
    assert bench.send(stale, "bands", "columns", "Value", edges="9000").status == 200
    assert [bench.spec["columns"][each]["bands"] for each in ("Age", "Value")] == [[40], [9000]]


@pytest.mark.slow
def test_a_release_shows_its_progress_and_can_be_cancelled(tmp_path, open_bench, monkeypatch):
    begun = threading.Event()

    def endless(*_):
        announce("Counting for ever")
        begun.set()
        for _ in itertools.count():
            tick()
            threading.Event().wait(0.01)

    monkeypatch.setattr("discreet.workbench.spec_jobs.execute", endless)
    bench = open_bench(write_spec(tmp_path, recipient("pricing"), data=portfolio(600)))
    address = bench.request("decide/pricing", "POST", data=bench.get("decide/pricing").form("make")).request.url
    begun.wait(60)
    page = Shown(bench.request(address))
    assert "Counting for ever" in page.text
    assert "Cancelled. No file was left." in bench.send(page, "cancel").text
    assert not discreet.show_register().exists


@pytest.mark.slow
def test_the_register_finds_a_person_and_leads_to_a_withdrawal(tmp_path, open_bench):
    bench = open_bench(write_spec(tmp_path, recipient("pricing"), data=portfolio(600)))
    bench.approve(bench.make("pricing"))
    person = str(portfolio(600)["PolNum"][0])
    found = bench.send(bench.get("register"), "find", population="motor", person=person)
    assert person not in found.html
    (link,) = [each for each in found.attribute("href") if "withdraw=1" in each]
    page = bench.send(bench.get(link), "withdraw", name="Lead", reason="They asked")
    assert "Download the notice" in page.text
    assert not list(tmp_path.rglob("package/*"))
