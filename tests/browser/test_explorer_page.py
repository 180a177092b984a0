"""`clustlife explore`, driven as a user would."""

import re
import sys
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from tests.apps.test_explorer import NAMES, fixes
from tests.browser.explorer import drive_figure_7, expect_all_in_view, last_member, wait_for_title
from tests.browser.jupyterlab import jupyterlab
from tests.browser.servers import running

COMMAND = [Path(sys.executable).with_name("clustlife"), "explore", "--no-browser"]


@pytest.fixture(scope="module")
def address(browser, tmp_path_factory):
    with running(COMMAND, tmp_path_factory.mktemp("explorer"), r"http://\S+") as address:
        yield address


def enter(field, text):
    field.fill(text)
    field.press("Enter")


def test_it_listens_to_this_machine_alone(address):
    listening = [
        connection.laddr.ip
        for child in psutil.Process().children()
        for connection in child.net_connections("tcp")
        if connection.status == "LISTEN" and connection.laddr.port == urlsplit(address).port
    ]
    assert listening == ["127.0.0.1"]


def test_the_views_are_linked_and_their_results_can_be_taken_away(page, address):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(address)
    expect(page.get_by_text("A simulated city")).to_be_visible()
    page.get_by_role("combobox").first.select_option("figure7a")
    drive_figure_7(page)

    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert pd.read_csv(download.value.path())["relation"][0] == "SPLIT"

    page.get_by_text("Python", exact=True).click()
    page.get_by_role("button", name="Copy the Python").click()
    exec(page.evaluate("navigator.clipboard.readText()"), made := {})
    assert made["events"]["relation"][0] == "SPLIT"

    page.mouse.move(*last_member(page))
    page.keyboard.down("Control")
    page.mouse.wheel(0, -1800)
    page.keyboard.up("Control")
    wait_for_title(page, "off the map")


@pytest.mark.parametrize("width", [1024, 1366])
def test_a_laptop_shows_map_events_and_working_together(page, address, width):
    page.set_viewport_size({"width": width, "height": 768})
    page.goto(address)
    enter(page.get_by_placeholder("Trajectory to follow"), "LORRY8")
    expect(page.get_by_placeholder("Trajectory to follow")).to_have_value("lorry8")
    expect(page.locator(".tabulator-row").first).to_contain_text("lorry")
    page.locator(".tabulator-row").first.click()
    wait_for_title(page, "off the map")
    expect_all_in_view(page)


def test_table_page_and_filter_agree_after_a_slider(page, address):
    page.goto(address)
    first = page.locator(".tabulator-row").first
    expect(first).to_contain_text(early := "15:01")
    page.get_by_role("button", name="Last").click()
    expect(first).not_to_contain_text(early)
    page.locator(".min_shared .noUi-handle").press("ArrowRight")
    expect(page.get_by_text("Page 1 of")).to_be_visible()
    expect(first).to_contain_text(early)


def test_an_upload_is_guided_by_errors_and_loses_nothing(page, address):
    page.goto(address)
    page.get_by_role("combobox").first.select_option("Upload a file…")
    expect(page.get_by_text("Up to 200 MB")).to_be_visible()
    files = [
        {"name": f"{k}.csv", "mimeType": "text/csv", "buffer": part.to_csv(index=False).encode()}
        for k, (_, part) in enumerate(fixes().groupby("who"))
    ]
    page.locator("input[type=file]").set_input_files(files)
    expect(page.get_by_text("Below is the last result that worked")).to_be_visible()
    expect(page.locator(".tabulator-row").first).to_be_visible()
    enter(page.get_by_label("trajectory", exact=True), "who")
    enter(page.get_by_label("step", exact=True), "1min")
    expect(page.get_by_text("0.csv and 3 more").first).to_be_visible()
    page.locator(".tabulator-row", has_text="GROUP").click()
    expect(page.get_by_text("ringed on the map")).to_contain_text(NAMES[1])
    offered = page.locator("datalist option").evaluate_all("all => all.map(each => each.value)")
    assert sorted(offered) == sorted(NAMES)
    wait_for_title(page, "Who is with whom")

    enter(page.get_by_label("step", exact=True), "30")
    error = page.get_by_text("Below is the last result that worked")
    expect(error).to_be_visible()
    page.locator(".tabulator-row").first.click()
    expect(page.get_by_text("START of cluster 0.")).to_be_visible()
    expect(error).to_be_visible()

    enter(page.locator(".eps input"), "0")
    expect(page.get_by_text("eps must be a number above 0")).to_be_visible()


def test_files_past_the_limit_are_refused_before_they_are_sent(page, address, tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(201 * 10**6)
    page.goto(address)
    page.get_by_role("combobox").first.select_option("Upload a file…")
    page.locator("input[type=file]").set_input_files(tmp_path / "large.csv")
    expect(page.get_by_text("That is 201 MB; the limit is 200 MB")).to_be_visible()


def test_a_stopped_server_is_noticed(browser, tmp_path):
    with browser.new_page() as page:  # Not the fixture: this page is right to log errors.
        with running(COMMAND, tmp_path, r"http://\S+") as address:
            page.goto(address)
            expect(page.locator(".tabulator-row").first).to_be_visible()
            expect(page.get_by_role("alert")).to_be_hidden()
        page.locator(".min_shared .noUi-handle").press("ArrowRight")
        expect(page.get_by_role("alert")).to_contain_text("The connection is lost")


def test_in_a_dark_notebook_on_a_laptop(page, tmp_path):
    """It is readable, fits, takes a file of 30 MB, and notices a silent kernel."""
    rows = np.arange(30_000)
    table = pd.DataFrame({"id": rows % 4, "t": rows // 4, "x": rows % 4, "y": 0})
    table = table.assign(x=table["x"] + 99 * (rows % 4000 == 2003), remark="-" * 1000)
    table.to_csv(tmp_path / "large.csv", index=False)
    page.set_viewport_size({"width": 1024, "height": 768})
    with jupyterlab(tmp_path) as run:
        pid = "import os, pathlib; _ = pathlib.Path('pid').write_text(str(os.getpid()))"
        run(page, [pid, "import clustlife_nb as cl\ncl.datasets.load('split').clusters.explore()"])
        page.locator(".tabulator-row").first.click()
        page.evaluate(
            "jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})"
        )
        expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
        page.locator(".explorer").evaluate("part => part.scrollIntoView()")
        expect_all_in_view(page)
        for text in "To cluster 1", "min_cluster:", "count_strays", "Summary", "Zoom out", "others":
            ink = page.get_by_text(text).first.evaluate("part => getComputedStyle(part).color")
            assert max(map(int, re.findall(r"\d+", ink)[:3])) < 120, text

        page.get_by_role("combobox").filter(has_text="city").select_option("Upload a file…")
        page.locator(".explorer input[type=file]").set_input_files(tmp_path / "large.csv")
        expect(page.get_by_text("4 trajectories, 7,500 ticks")).to_be_visible()

        notice = page.locator(".explorer").get_by_role("alert")
        expect(notice).to_be_hidden()
        kernel = psutil.Process(int((tmp_path / "pid").read_text()))
        kernel.suspend()
        try:
            page.locator(".min_shared .noUi-handle").press("ArrowRight")
            expect(notice).to_contain_text("from before your last change")
        finally:
            kernel.resume()
        expect(notice).to_be_hidden()
        page.goto("about:blank")  # Or it would complain that the server has gone.
