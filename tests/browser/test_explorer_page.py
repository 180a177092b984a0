"""`clustlife explore`, driven as a user would."""

import sys
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from tests.apps.test_explorer import NAMES, fixes
from tests.browser.explorer import drive_figure_7, last_member, wait_for_title
from tests.browser.servers import running


@pytest.fixture(scope="module")
def address(browser, tmp_path_factory):
    command = [Path(sys.executable).with_name("clustlife"), "explore", "--no-browser"]
    with running(command, tmp_path_factory.mktemp("explorer"), r"http://\S+") as address:
        yield address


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


def test_closing_in_on_an_event_draws_fewer_shapes_without_an_error(page, address):
    page.goto(address)
    page.locator(".tabulator-row").first.click()
    expect(page.get_by_text("Ringed on the map")).to_be_visible()
    wait_for_title(page, "off the map")


def test_an_upload_is_guided_by_errors_and_its_ids_stay_text(page, address):
    page.goto(address)
    page.get_by_role("combobox").first.select_option("Upload a file…")
    expect(page.get_by_text("up to 200 MB")).to_be_visible()
    content = fixes().to_csv(index=False).encode()
    page.locator("input[type=file]").set_input_files(
        {"name": "walk.csv", "mimeType": "text/csv", "buffer": content}
    )
    for asked, name, value in ("trajectory=", "trajectory", "who"), ("Try step=", "step", "1min"):
        expect(page.get_by_text(asked)).to_be_visible()
        page.get_by_label(name, exact=True).fill(value)
        page.keyboard.press("Enter")
    page.locator(".tabulator-row", has_text="GROUP").click()
    expect(page.get_by_text("Ringed on the map")).to_contain_text(NAMES[1])

    page.locator(".eps input").fill("0")
    page.keyboard.press("Enter")
    expect(page.get_by_text("eps must be a number above 0")).to_be_visible()
