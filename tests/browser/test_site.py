"""The built site opens from disk. The fixture fails a page that logs an error or needs the web."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
SITE = (ROOT / "build/site").as_uri()
pytestmark = pytest.mark.built_site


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


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_shows_its_results(page, path):
    page.goto(f"{SITE}/notebooks/{path.stem}.html")
    expect(page.locator(".cell_output").last).to_be_attached()
    if ".clusters.plot." in path.read_text("utf-8"):
        expect(page.locator(".cell_output canvas").first).to_be_visible()
