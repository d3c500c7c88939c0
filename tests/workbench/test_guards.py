"""The workbench holds personal data. Every request here goes to Flask's test client, and to no socket."""

import io
import re
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from bench import Shown
from specs import portfolio, recipient, write_spec

import discreet

COUNTS = "\n[[recipients.vendor.tables]]\nby = ['Gender']\ncount = true\n"
MARKUP = '<img src=x onerror="alert(1)">{{7*7}}'


@pytest.fixture
def bench(tmp_path, open_bench):
    vendor = recipient("vendor", epsilon=0.25) + COUNTS
    return open_bench(write_spec(tmp_path, recipient("pricing"), vendor, data=portfolio(2000)))


def spending():
    return [float(each.epsilon) for each in discreet.show_register().charges]


def every_address(bench):
    rules = bench.client.application.url_map.iter_rules()
    return [re.sub(r"<.*?>", "page.js", each.rule) for each in rules]


@pytest.mark.parametrize("token", ["", "/wrong", "/é", "/{short}", "/{token}x", "/x/{token}"])
def test_nothing_is_served_without_the_token(bench, token):
    secret = bench.guard.address.split("/")[-2]
    start = bench.guard.origin + token.format(token=secret, short=secret[:-1])
    for address in every_address(bench):
        for method in ("GET", "POST"):
            answer = bench.request(start + address, method)
            assert answer.status_code == 403
            assert secret not in f"{answer.headers}{answer.text}"


def test_each_start_has_a_token_of_its_own(bench, open_bench):
    assert bench.request("register").status_code == 200
    assert open_bench().request(f"{bench.guard.address}register").status_code == 403


def test_the_address_given_to_the_browser_works_once(bench):
    first, second = (bench.client.get(bench.guard.single_use_address) for _ in range(2))
    assert (first.status_code, first.location, second.status_code) == (303, bench.guard.address, 403)


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:8123", 200), ("other.example:8123", 403), ("127.0.0.1:8124", 403), ("localhost.example:8123", 403)],
)
def test_only_this_computers_names_are_answered(bench, host, status):
    assert bench.request("register", environ_overrides={"HTTP_HOST": host}).status_code == status


@pytest.mark.parametrize("origin", [None, "null", "http://other.example", "http://127.0.0.1:8124", "http://127.0.0.1"])
def test_another_sites_form_changes_nothing(bench, origin):
    form = bench.get("data").form("set", "data", "population") | {"value": "others"}
    assert bench.request("data", "POST", data=form, headers={"Origin": origin} if origin else {}).status_code == 403
    assert bench.spec["data"]["population"] == "motor"
    assert bench.request("data", "POST", data=form).status_code == 200
    assert bench.spec["data"]["population"] == "others"


def test_pages_load_nothing_from_outside_and_are_not_kept(bench):
    for address in ("?choose=1", "data", "columns", "register", "absent"):
        answer = bench.request(address)
        assert answer.headers["Cache-Control"] == "no-store"
        assert re.match("default-src 'none'; script-src 'self';", answer.headers["Content-Security-Policy"])
        targets = [each for name in ("href", "src", "action") for each in Shown(answer).attribute(name)]
        assert targets
        assert [each for each in targets if re.match(r"\w+:|//", each)] == []


def test_only_the_folders_own_files_can_be_opened(tmp_path, open_bench):
    (folder := tmp_path / "project").mkdir()
    for path in (tmp_path / "outside.csv", folder / "inside.csv", folder / ".hidden.csv"):
        path.write_text("a,b\n1,2\n")
    (folder / "link.csv").symlink_to(tmp_path / "outside.csv")
    (folder / "above").symlink_to(tmp_path)
    bench = open_bench(folder=folder)
    page = bench.get("")
    assert [each["value"] for _, each in page.tags if each.get("name") == "file"] == ["inside.csv"]
    for name in ("../outside.csv", str(tmp_path / "outside.csv"), "link.csv", "above/outside.csv", ".hidden.csv"):
        assert bench.send(page, "open", file=name).status == 422
    for address in ("inside.csv", "static/..%2Fguard.py", "static/%2E%2E/guard.py"):
        assert bench.request(address).status_code == 404
    assert bench.project.spec is None


def test_a_dropped_file_stays_in_the_folder_replaces_none_and_is_private(tmp_path, open_bench):
    (folder := tmp_path / "project").mkdir()
    (folder / "people.csv").write_text("kept")
    bench = open_bench(folder=folder)
    bench.send(bench.get(""), "upload", upload=(io.BytesIO(b"a,b\n1,2\n"), "../people.csv"))
    assert [each.name for each in tmp_path.iterdir()] == ["project"]
    assert (folder / "people.csv").read_text() == "kept"
    assert stat.S_IMODE((folder / "people-2.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize("place", ['["data", "path"]', '["register"]', '["policy"]', '["data", "claims", "path"]'])
def test_no_form_points_the_spec_at_another_file(bench, place):
    before, page = bench.spec, bench.get("data")
    answer = bench.send(page, "set", "data", "edition", place=place, value="../other.csv")
    assert (answer.status, bench.spec) == (422, before)


def test_only_this_projects_record_and_approved_package_are_served(bench, tmp_path_factory, open_bench):
    page = bench.make("pricing")
    assert bench.request(f"{page.address}/record.html").status_code == 200
    assert bench.request(f"{page.address}/package.zip").status_code == 422
    for part in ("record.json", "spec.toml", "package", "package/data.csv", "..%2F..%2Fpolicies.parquet"):
        assert bench.request(f"{page.address}/{part}").status_code == 404
    assert "Verified." in bench.approve(page).text
    with bench.request(f"{page.address}/package.zip") as answer:
        assert zipfile.ZipFile(io.BytesIO(answer.data)).namelist() == ["README.txt", "data.csv", "dictionary.csv"]

    elsewhere = tmp_path_factory.mktemp("elsewhere")
    other = open_bench(write_spec(elsewhere, recipient("pricing"), data=portfolio(600)), folder=elsewhere)
    for part in ("", "/record.html", "/package.zip"):
        assert other.request(f"releases/{page.address.split('/')[-1]}{part}").status_code == 404

    next(bench.project.folder.rglob("package/data.csv")).write_text("changed")
    assert "does not verify" in bench.get(page.address).text
    assert bench.request(f"{page.address}/package.zip").status_code == 422


def test_names_and_cells_stay_text_and_no_row_is_shown(tmp_path, open_bench):
    rare = {"Id": "P-000123", "Town": "Lonelyville", "Cost": "987654", "Note": "a private remark 77"}
    pl.DataFrame(
        {
            "Id": [f"P-{each:06}" for each in range(300)],
            MARKUP: [MARKUP, "plain"] * 150,
            "Town": ["Lonelyville"] * 19 + ["Leeds"] * 140 + ["York"] * 141,
            "Cost": [987654, *range(1000, 1299)],
            "Note": [f"a private remark {each}" for each in range(300)],
        }
    ).write_csv(tmp_path / "<img src=x>.csv")
    bench = open_bench(tmp_path / "<img src=x>.csv")
    page = bench.get("")
    bench.send(page, "set", "data", "population", value=MARKUP)
    bench.send(bench.add("team", "internal", "true-records"), "set", "recipients", "team", "purpose", value=MARKUP)
    signed = bench.approve(bench.make("team"), name=MARKUP)
    addresses = ["?choose=1", "data", "columns", "recipients", "trade-offs", "decide", "register", signed.address]
    pages = [bench.get(each) for each in (*addresses, f"{signed.address}/record.html")]
    assert f"Approved by {MARKUP}" in signed.text
    assert pages[2].text.count(MARKUP) > 2
    assert "Leeds" in pages[2].text
    for page in pages:
        assert page.status == 200
        assert not page.attribute("onerror")
        assert "x" not in page.attribute("src")
        assert [value for value in (*rare.values(), "987,654") if value in page.html] == []


def test_a_librarys_error_quotes_no_cell(bench, monkeypatch, caplog):
    def fail(_):
        raise ValueError("could not parse " + "Lonelyville")

    monkeypatch.setattr("discreet.workbench.spec_jobs.ColumnReview.of", fail)
    page = bench.get("columns")
    assert "ValueError" in page.text
    assert "parse Lonelyville" not in page.html + caplog.text


def test_two_tabs_and_a_double_click_spend_once(bench, open_bench):
    trade_offs, decide = bench.get("trade-offs/vendor"), bench.get("decide/vendor")
    assert "Spend epsilon 0.25" in decide.text
    assert (spending(), list(bench.project.folder.glob("release-*"))) == ([], [])

    with ThreadPoolExecutor(3) as tabs:
        answers = list(tabs.map(lambda _: bench.send(decide, "make"), range(3)))
    answers.append(bench.send(decide, "make"))
    assert len({each.address for each in answers}) == 1
    assert (spending(), len(discreet.show_register().releases)) == ([0.25], 1)

    restarted = open_bench(bench.project.spec)
    assert restarted.request("decide/vendor", "POST", data=decide.form("make")).status_code == 422
    assert "Spend epsilon" not in restarted.get("decide/vendor").text

    bench.send(trade_offs, "set", "recipients", "vendor", "epsilon", value="0.3")
    shown = bench.get("decide/vendor")
    bench.send(bench.get("trade-offs/vendor"), "set", "recipients", "vendor", "epsilon", value="0.7")
    assert "Nothing was spent" in bench.send(shown, "make").text
    assert spending() == [0.25]


@pytest.mark.slow
def test_a_double_click_grants_once_and_a_second_tab_cannot_sign_again(bench):
    page = bench.make("vendor")
    assert ["Approved by Lead" in bench.approve(page).text for _ in range(2)] == [True, True]
    assert bench.send(page, "sign", decision="refuse", name="Other", reason="Late").status == 422
    assert [each.state for each in discreet.show_register().releases] == ["approved"]

    page, grant = bench.get("register"), {"population": "motor", "epsilon": "1", "name": "Lead", "reason": "New year"}
    assert [bench.send(page, "grant", **grant).status for _ in range(2)] == [200, 409]
    assert len(discreet.show_register().grants) == 1
