"""The built site opens from disk. The fixture fails a page that logs an error or needs the web."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
SITE = (ROOT / "build/site").as_uri()
pytestmark = pytest.mark.built_site
SEARCHES = {
    "permutation": "chance",
    "leader": "social",
    "initiator": "social",
    "uncertainty": "parameters",
    "how sure": "parameters",
    "GPS error": "parameters",
    "jams": "places",
    "day and night": "rates",
    "How long groups last": "survival",
}
# The storyline is squeezed, and its lines still begin at least 25 pixels into its frame.
ROOM_FOR_NAMES = """() => window.Bokeh && [...Bokeh.index.query(
    view => view.model.type == "Figure" && view.model.title.text.startsWith("Who is with whom")
)].some(({model, frame}) => {
    const {xs} = model.renderers.find(each => each.glyph.type == "Patches").data_source.data
    const start = frame.x_scale.compute(Math.min(...xs.map(x => x[0])))
    return frame.bbox.width < 360 && start - frame.bbox.left >= 25
})"""


def test_the_pages_lead_to_the_pictures_the_reference_and_the_lessons(page):
    page.goto(f"{SITE}/index.html")
    menu = page.locator("header .bd-navbar-elements")
    menu.get_by_role("link", name="Gallery").click()
    page.wait_for_load_state()
    widths = page.locator("article img").evaluate_all("all => all.map(img => img.naturalWidth)")
    assert len(widths) > 20
    assert all(widths)
    page.get_by_role("link", name="ds.clusters.plot.storyline").first.click()
    expect(page.locator("article")).to_contain_text("Parameters")
    menu.get_by_role("link", name="Lessons").click()
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("SPLIT")


# A page on disk may not read another, so the results come without their excerpts.
@pytest.mark.browser_logs("Failed to")
@pytest.mark.browser_logs("blocked by CORS")
def test_a_search_leads_first_to_the_right_page(page):
    for words, name in SEARCHES.items():
        page.goto(f"{SITE}/search.html?q={words}")
        first = page.locator("#search-results li a").first
        assert first.get_attribute("href").startswith(f"docs/{name}.html"), words


def test_parameters_that_share_a_description_have_it_once(page):
    page.goto(f"{SITE}/docs/generated/cl.read.html")
    texts = page.locator("article .field-list li").all_inner_texts()
    described = [text.partition("–")[2] for text in texts]
    assert len(set(described)) == len(described) > 5


def test_a_storyline_keeps_its_names_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{SITE}/notebooks/05-herd.html")
    page.wait_for_function(ROOM_FOR_NAMES)


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_shows_its_results(page, path):
    page.goto(f"{SITE}/notebooks/{path.stem}.html")
    expect(page.locator(".cell_output").last).to_be_attached()
    assert not any("%|" in text for text in page.locator(".stream").all_inner_texts())
    for cell in page.locator("table.dataframe td").all()[:1]:
        expect(cell).not_to_have_css("padding-left", "0px")
    if ".clusters.plot." in path.read_text("utf-8"):
        expect(page.locator(".cell_output canvas").first).to_be_visible()
