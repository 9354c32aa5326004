"""The card in a real browser, with the system's Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.scoring.synthetic import write_study
from valcard.card.page import render

OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"


@pytest.fixture(scope="module")
def browser():
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if path is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    results = write_study(
        tmp_path_factory.mktemp("card"),
        title="<script>document.title = 'ran'</script> " + "long" * 20,
        term="a_long_name_" * 5,
        subjects=(20, 40, 80),
        effects=(0, 0.2, 0.5),
        replications=30,
        analyses={"main": 0.6, "other": 1},
        bayesian=True,
        failed=0.1,
    )
    return render(results).as_uri()


@pytest.fixture
def page(browser, card):
    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
        page.goto(card)
        yield page


def test_it_asks_for_nothing_but_itself(browser, card):
    # Without the page's own policy, which would hide a request by blocking it.
    with browser.new_page(bypass_csp=True) as page:
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(card)
        page.evaluate(OPEN_ALL)
        page.wait_for_load_state("networkidle")
        assert [url for url in requests if not url.startswith("data:")] == [card]
        assert errors == []
        assert page.title().startswith("<script>")


def test_headline_answer_and_checks_start_on_the_first_screen(page):
    for selector in (".headline", ".answer", ".checks tbody"):
        box = page.locator(selector).first.bounding_box()
        assert box["y"] + box["height"] < 800
    assert "Not validated" in page.inner_text(".headline")
    assert page.locator(".checks .failed .advice").first.is_visible()


def test_every_figure_is_drawn_described_and_explained(page):
    images = page.eval_on_selector_all("img", "all => all.map(i => [i.naturalWidth, i.alt])")
    assert len(images) > 20
    assert all(width > 200 and len(alt) > 20 for width, alt in images)
    captions = page.locator("figure > figcaption").all_text_contents()
    assert len(captions) == page.locator("figure").count()
    assert all(captions)


def test_every_link_within_the_page_leads_somewhere(page):
    targets = page.eval_on_selector_all("a[href^='#']", "all => all.map(a => a.hash)")
    assert {page.locator(target).count() for target in targets} == {1}


def test_a_folded_table_opens_and_downloads(page):
    folded = page.locator("#population details.numbers")
    assert not folded.locator("table").is_visible()
    folded.locator("summary").click()
    assert folded.locator("table").is_visible()
    with page.expect_download() as download:
        folded.get_by_text("Download CSV").click()
    assert download.value.path().read_text(encoding="utf-8-sig").startswith("subjects,trials,")


@pytest.mark.parametrize("width", [380, 720, 1280])
def test_nothing_scrolls_sideways(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert min(page.eval_on_selector_all("img", "all => all.map(i => i.width)")) >= 240


def test_print_shows_the_folded_figures(page):
    figure = page.locator("details.more figure").first
    assert not figure.evaluate("each => each.checkVisibility()")
    page.emulate_media(media="print")
    assert figure.evaluate("each => each.checkVisibility()")
