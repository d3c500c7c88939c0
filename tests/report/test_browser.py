"""Pages as a reader's browser lays them out."""

from contextlib import contextmanager

import pytest
from specs import fix_seeds

from discreet.cli.main import main
from discreet.report.html import render_fragment, render_page

pytestmark = pytest.mark.slow

MARKUP = '<blink class="mine">Claims</blink> & $costs$ </style>'
NAMES = [MARKUP, "Third-party property damage claims paid in the year " * 3, "unbroken_" * 15]
PAPER = 665
"""The width of A4 between the margins, in pixels."""
PAPER_HEIGHT = 982

OVERFLOWING = """() => [...document.querySelectorAll("main *:not(svg *), main svg text")].filter(element => {
    const box = element.getBoundingClientRect(), spills = element.scrollWidth > element.clientWidth + 1;
    const outside = box.left < -1 || box.right > document.documentElement.clientWidth + 1;
    return box.width && (outside || (element instanceof HTMLElement && element.clientWidth && spills));
}).map(element => element.outerHTML.slice(0, 200))"""

COLLIDING = """() => [...document.querySelectorAll(".panels svg")].flatMap(svg => {
    const texts = [...svg.querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
    const shared = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
    return texts.flatMap(([one, a], index) => texts.slice(index + 1)
        .filter(([, b]) => shared(a, b, "left", "right") > 0.5 && shared(a, b, "top", "bottom") > a.height / 3)
        .map(([other]) => [one, other]));
})"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages") / "demo"
    with pytest.MonkeyPatch.context() as patch:
        fix_seeds(patch)
        assert main(["demo", "-o", str(folder)]) == 0
    return folder


@contextmanager
def opened(browser, path):
    """Fails on any error, and on any request for something but a local page."""
    tab, troubles = browser.new_page(offline=True), []
    tab.on("console", lambda message: troubles.append(message.text))
    tab.on("pageerror", troubles.append)
    tab.on("request", lambda r: (r.is_navigation_request() and r.url.startswith("file:")) or troubles.append(r.url))
    tab.goto(path.as_uri())
    yield tab
    tab.close()
    assert troubles == []


def assert_it_fits(tab):
    tab.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    for media, width in (("screen", 360), ("screen", 660), ("screen", 1080), ("screen", 1440), ("print", PAPER)):
        tab.emulate_media(media=media)
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate(OVERFLOWING) == [], f"{media} at {width}"
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.evaluate(COLLIDING) == []


@pytest.mark.parametrize("page", ["index", "reinsurer/record", "pricing/record", "vendor/record"])
def test_the_demos_pages_load_offline_and_fit(browser, demo, page):
    with opened(browser, demo / f"{page}.html") as tab:
        assert_it_fits(tab)


@pytest.mark.parametrize("recipient", ["reinsurer", "pricing", "vendor"])
def test_one_printed_page_is_enough_for_a_decision_and_the_evidence_is_folded_away(browser, demo, recipient):
    with opened(browser, demo / recipient / "record.html") as tab:
        tab.emulate_media(media="print")
        tab.set_viewport_size({"width": PAPER, "height": 800})
        first = tab.locator("main > section").first
        headings = ["What leaves", "What could still be learnt", "Good for", "Not good for", "What is open"]
        assert first.locator("h4").all_inner_texts() == headings
        assert first.bounding_box()["y"] + first.bounding_box()["height"] < PAPER_HEIGHT
        assert "AUC" not in first.inner_text()
        assert not tab.locator(".checks").first.is_visible()
        tab.get_by_text("Checks:").click()
        assert tab.locator(".checks").first.is_visible()


def test_recipients_stand_side_by_side_and_lead_to_their_records(browser, demo):
    with opened(browser, demo / "index.html") as tab:
        tops = [card.bounding_box()["y"] for card in tab.locator("article").all()]
        assert tops == tops[:1] * 3
        tab.locator("article", has=tab.get_by_role("heading", name="vendor")).get_by_role("link").click()
        tab.wait_for_url((demo / "vendor" / "record.html").as_uri())
        for first_screen in (tab.locator("h1"), tab.locator(".lead"), tab.get_by_text("Not approved").first):
            assert first_screen.bounding_box()["y"] < 300
        tab.locator("nav").get_by_role("link", name="Approval").click()
        assert "Approval" in tab.locator("section:target h2").inner_text()


@pytest.mark.parametrize("name", NAMES, ids=["markup", "long", "unbroken"])
def test_any_name_stays_text_and_fits(browser, page_of, tmp_path, name):
    (tmp_path / "page.html").write_text(render_page(page_of(name)), "utf-8")
    with opened(browser, tmp_path / "page.html") as tab:
        assert tab.locator("h1").text_content() == name
        assert tab.locator("blink, .mine, script").count() == 0
        assert_it_fits(tab)


def test_a_fragment_takes_a_dark_themes_colour_and_leaves_its_neighbours_alone(browser, page_of, tmp_path):
    host = '<meta charset="utf-8"><body style="color: #eee; background: #111"><h1 id="host">Notebook</h1>'
    (tmp_path / "notebook.html").write_text(host + render_fragment(page_of("Age")), "utf-8")
    with opened(browser, tmp_path / "notebook.html") as tab:
        style = "(element, name) => getComputedStyle(element)[name]"
        assert tab.locator(".discreet td").first.evaluate(style, "color") == "rgb(238, 238, 238)"
        assert tab.locator(".discreet text").first.evaluate(style, "fill") == "rgb(238, 238, 238)"
        assert tab.locator("#host").evaluate(style, "fontSize") == "32px"
