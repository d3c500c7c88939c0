"""A new user in Chromium, on a workbench that the test itself starts."""

import re
import tomllib
import zipfile

import polars as pl
import pytest
from served import Served, laptop_tab, settled
from specs import contents, portfolio, recipient, record_in, write_spec

import discreet

pytestmark = pytest.mark.slow

REQUESTS = {
    "governance": ("Colleagues", "True rows"),
    "k-anonymity": ("Another organisation", "True rows"),
    "differential-privacy": ("Another organisation", "Statistics"),
    "exact-tables": ("Another organisation", "Exact totals"),
    "synthetic": ("Another organisation", "Realistic rows"),
    "private-synthetic": ("The public", "Realistic rows"),
}
COLUMNS = ["PolNum", "Gender", "Age", "Occupation", "Numtppd"]
MARKUP = '<img src=x onerror="document.title=1">'


@pytest.fixture
def tab(browser):
    with laptop_tab(browser) as opened:
        yield opened


@pytest.fixture
def policies(tmp_path):
    portfolio(10_000).select(COLUMNS).write_csv(tmp_path / "policies.csv")
    return tmp_path / "policies.csv"


def spec_in(folder):
    return tomllib.loads((folder / "release.toml").read_text("utf-8"))


def follow(tab, name):
    with tab.expect_navigation():
        tab.get_by_role("link", name=name).click()
    settled(tab)


def press(tab, name):
    tab.get_by_role("button", name=name).click()
    settled(tab)


def at_risk(tab):
    return int(settled(tab).locator("#at-risk").get_attribute("data-count"))


def assert_accessible(tab, schemes=("light",)):
    """The record's frame may run no script, so the record is checked as a page of its own."""
    axe = pytest.importorskip("axe_playwright_python.sync_playwright", reason="needs axe, from the dev extra").Axe()
    tab.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    for scheme in schemes:
        tab.emulate_media(color_scheme=scheme)
        only = {"runOnly": ["color-contrast"]} if scheme == "dark" else {}
        found = axe.run(tab, options={"resultTypes": ["violations"], "iframes": False, **only}).response["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in found] == [], f"{tab.url}, {scheme}"
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def approve(tab):
    tab.get_by_label("Approve", exact=True).check()
    for field in tab.locator(".if-approving > .field [type=text]").all():
        field.fill("As agreed")
    for box in tab.get_by_label("I acknowledge").all():
        box.check()
    tab.get_by_label("Your name").fill("Privacy lead")
    press(tab, "Sign. This is final")


@pytest.mark.parametrize("technique", REQUESTS)
def test_a_csv_becomes_a_signed_and_verified_release(tab, policies, tmp_path, technique):
    with Served(tmp_path) as server:
        tab.goto(server.address)
        tab.get_by_label("policies.csv").check()
        press(tab, re.compile("^Open$"))
        follow(tab, "That is right")
        follow(tab, "Continue to recipients")
        tab.get_by_label("Their name").fill("partner")
        tab.get_by_label("What is it for?").fill("A study of claims")
        for answer in REQUESTS[technique]:
            tab.get_by_role("radio", name=answer).check()
        press(tab, "Recommend a technique")
        follow(tab, "See the trade-offs")
        if tab.get_by_role("slider").count():
            chosen = tab.locator(".sweep [aria-current]")
            before = chosen.inner_text()
            tab.get_by_role("slider").press("ArrowRight")
            settled(tab)
            assert chosen.inner_text() != before
            assert chosen.locator("td").last.inner_text().strip() in tab.locator("#outlook").inner_text()
        assert (tab.locator("#likeness svg").count() > 0) == ("synthetic" in technique)
        assert_accessible(tab)
        follow(tab, "Continue to the decision")
        assert not discreet.show_register().exists
        assert sorted(each.name for each in tmp_path.glob("[!.]*")) == ["policies.csv", "release.toml"]

        tab.get_by_role("button", name="make the release").dblclick()
        approve(settled(tab))
        assert "Verified." in tab.get_by_label("Decision").inner_text()
        with tab.expect_download() as download:
            tab.get_by_role("link", name="Download the package").click()
        with zipfile.ZipFile(download.value.path()) as archive:
            sent = {name: archive.read(name) for name in archive.namelist()}

    register = discreet.show_register()
    (release,) = register.releases
    assert (release.technique, release.state) == (technique, "approved")
    assert discreet.verify(release.folder).intact
    assert sent == contents(release.folder / "package")
    assert record_in(release.folder)["approval"]["name"] == "Privacy lead"
    epsilon = spec_in(tmp_path)["recipients"]["partner"].get("epsilon", 0)
    assert sum(float(each.spent) for each in register.budgets) == pytest.approx(epsilon)


def test_a_restart_loses_nothing_and_the_command_can_take_a_turn(tab, policies, tmp_path, command):
    with Served(tmp_path, "policies.csv") as server:
        tab.goto(server.address)
        follow(settled(tab), "That is right")
        edge, before = tab.get_by_label("Edge 1 of Age"), spec_in(tmp_path)["columns"]["Age"]["bands"]
        box, (low, high) = edge.bounding_box(), (float(edge.get_attribute(end)) for end in ("min", "max"))
        x, y = box["x"] + 12 + (box["width"] - 24) * (before[0] - low) / (high - low), box["y"] + 20
        tab.mouse.move(x, y)
        tab.mouse.down()
        tab.mouse.move(x + 20, y, steps=4)
        tab.mouse.up()
        risk, dragged = at_risk(tab), spec_in(tmp_path)["columns"]["Age"]["bands"]
        assert (dragged[0] > before[0], dragged[1:]) == (True, before[1:])
        status, printed = server.interrupt()
        assert (status, "release.toml" in printed, "Traceback" in printed) == (0, True, False)
        tab.get_by_label("Role of Gender").select_option("other")
        tab.get_by_text("The workbench is not answering").wait_for()

    spec = tmp_path / "release.toml"
    spec.write_text(spec.read_text("utf-8") + "\n# Asked by phone." + recipient("pricing"), "utf-8")
    with Served(tmp_path, "policies.csv") as server:
        tab.goto(f"{server.address}columns")
        assert at_risk(tab) == risk
        assert tab.get_by_label("Bands of Age").input_value() == ", ".join(map(str, dragged))
        follow(tab, "Continue to recipients")
        tab.get_by_label("What is it for?").fill("A new tariff")
        follow(tab, "Decide")
        press(tab, "Make the release")

    with Served(tmp_path, "release.toml") as server:  # the last one was killed
        tab.goto(f"{server.address}decide")
        follow(settled(tab), "Governance only")
        approve(tab)
    (release,) = discreet.show_register().releases
    assert (release.purpose, release.state) == ("A new tariff", "approved")
    assert command("verify", release.folder).status == command("run", spec, "--preview").status == 0
    assert "# Asked by phone.\n[recipients.pricing]" in spec.read_text("utf-8")


def reach(tab, target):
    """By the Tab key alone."""
    focused = target.and_(tab.locator(":focus"))
    for _ in range(80):
        if focused.count():
            return tab.keyboard
        tab.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {target}")


def enter(tab, role, name):
    keyboard = reach(tab, tab.get_by_role(role, name=name))
    with tab.expect_navigation():
        keyboard.press("Enter")
    settled(tab)


def test_the_keyboard_is_enough(tab, policies, tmp_path):
    with Served(tmp_path) as server:
        tab.goto(server.address)
        reach(tab, tab.get_by_label("policies.csv")).press("Space")
        enter(tab, "button", re.compile("^Open$"))
        enter(tab, "link", "That is right")
        reach(tab, tab.get_by_label("Bands of Age")).press("Control+A")
        tab.keyboard.type("19, 40, 60\n")
        narrow = at_risk(tab)
        for _ in range(3):
            tab.keyboard.press("Shift+Tab")
        tab.keyboard.press("Delete")
        assert at_risk(tab) < narrow
        reach(tab, tab.get_by_label("Edge 1 of Age"))
        for _ in range(3):
            tab.keyboard.press("ArrowRight")
        settled(tab)
        assert spec_in(tmp_path)["columns"]["Age"]["bands"] == [43, 60]
        assert tab.locator(":focus").get_attribute("aria-label") == "Edge 1 of Age"
        enter(tab, "link", "Continue to recipients")
        reach(tab, tab.get_by_label("Their name")).type("team")
        reach(tab, tab.get_by_label("What is it for?")).type("A tariff")
        for key in ("Tab", "Space", "Tab", "ArrowDown", "ArrowDown", "ArrowDown"):
            tab.keyboard.press(key)
        enter(tab, "button", "Recommend a technique")
        enter(tab, "link", "See the trade-offs")
        enter(tab, "link", "Continue to the decision")
        enter(tab, "button", "Make the release")
        reach(tab, tab.get_by_label("Approve", exact=True)).press("Space")
        for field in tab.locator(".if-approving > .field [type=text]").all():
            reach(tab, field).type("As agreed")
        for box in tab.get_by_label("I acknowledge").all():
            reach(tab, box).press("Space")
        reach(tab, tab.get_by_label("Your name")).type("Privacy lead\n")
        assert "Approved by Privacy lead" in settled(tab).locator(":focus").inner_text()


def test_every_screen_is_accessible_in_light_and_dark_and_names_stay_text(browser, tab, tmp_path):
    rows = portfolio().with_columns(pl.col("Category").replace("Small", MARKUP))
    write_spec(tmp_path, recipient("vendor", purpose=MARKUP), data=rows)

    def check():
        assert_accessible(settled(tab), ("light", "dark"))
        assert tab.locator("[onerror]").count() == 0

    with Served(tmp_path, "release.toml") as server:
        for address in ("?choose=1", "absent", "data", "recipients?new=1", "recipients/vendor", "columns"):
            tab.goto(server.address + address)
            check()
        assert MARKUP in tab.locator("main").inner_text()
        tariff = tab.get_by_role("region", name="Age").get_by_label("From a tariff")
        assert tariff.is_checked()
        tab.get_by_label("Bands of Age").fill("young")
        assert not tariff.is_checked()
        tab.keyboard.press("Enter")
        check()
        assert tab.get_by_label("Bands of Age").get_attribute("aria-invalid") == "true"
        for step in ("Trade-offs", "Decide"):
            follow(tab, step)
            check()
        press(tab, "make the release")
        check()
        follow(tab, "Register")
        check()
    with browser.new_page() as record:
        record.goto(next(tmp_path.rglob("record.html")).as_uri())
        assert_accessible(record, ("light", "dark"))


def test_the_server_refuses_a_wrong_token_and_another_pages_form(browser, tmp_path):
    write_spec(tmp_path, recipient("pricing"))
    with Served(tmp_path, "release.toml") as server, browser.new_context() as context:
        tab = context.new_page()
        assert tab.goto(re.sub(r"[^/]+/$", "wrong/data", server.address)).status == 403
        assert tab.goto(f"{server.address}data").status == 200
        form = settled(tab).locator("form", has=tab.get_by_label("What do you call")).inner_html()
        # The same server under its other name is another origin.
        elsewhere = f"{server.address}data".replace("127.0.0.1", "localhost")
        tab.route(elsewhere, lambda route: route.fulfill(content_type="text/html", body="<p>Another site"))
        tab.goto(elsewhere)
        tab.set_content(f'<form method="post" action="{server.address}data">{form}</form>')
        tab.get_by_label("What do you call").fill("others")
        with tab.expect_navigation() as answer:
            tab.keyboard.press("Enter")
        assert answer.value.status == 403
        assert context.request.get(f"{server.address}data", headers={"Host": "other.example"}).status == 403
    assert spec_in(tmp_path)["data"]["population"] == "motor"
