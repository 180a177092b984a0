"""`clustlife explore`, driven as a user would. The tests share a server and a page."""

import re
from urllib.parse import urlsplit

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from tests.apps.explorer import NAMES, fixes
from tests.browser.explorer import (
    COMMAND,
    FOCUS,
    drive_figure_7,
    expect_all_in_view,
    last_member,
    storyline_place,
    wait_for_title,
)
from tests.browser.servers import running

UPLOAD = "Upload a file…"


@pytest.fixture(scope="module")
def address(browser, tmp_path_factory):
    with running(COMMAND, tmp_path_factory.mktemp("explorer"), r"http://\S+") as address:
        yield address


@pytest.fixture(scope="module")
def opened(address, shared_page):
    shared_page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    shared_page.goto(address)
    return shared_page


@pytest.fixture
def page(opened):
    opened.set_viewport_size({"width": 1366, "height": 768})
    button(opened, "Events").click()
    return opened


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, name):
    return page.get_by_label(name, exact=True).first


def enter(field, text):
    field.fill(text)
    field.press("Enter")


def turn_to(page, scene, status):
    page.locator(".data select").select_option(scene)
    expect(page.get_by_text(status).first).to_be_visible()


def upload(page, *files):
    page.locator(".data select").select_option(UPLOAD)
    files = [
        {"name": name, "mimeType": "text/csv", "buffer": text.encode()} for name, text in files
    ]
    field(page, "Files").set_input_files(files)


def tab_to(page, name, key="Tab"):
    """Press Tab until the focus is on this, and check that every stop on the way shows it."""
    for _ in range(90):
        page.keyboard.press(key)
        label, is_marked = page.evaluate(FOCUS)
        assert is_marked, label
        if label.startswith(name):
            return
    pytest.fail(f"Tab never reaches {name}.")


def saved(page, press):
    with page.expect_download() as download:
        press()
    return download.value.path()


def test_it_listens_to_this_machine_alone(address):
    listening = [
        connection.laddr.ip
        for child in psutil.Process().children()
        for connection in child.net_connections("tcp")
        if connection.status == "LISTEN" and connection.laddr.port == urlsplit(address).port
    ]
    assert listening == ["127.0.0.1"]


def test_the_views_are_linked_and_their_results_can_be_taken_away(page):
    turn_to(page, "figure7a", "40 trajectories, 2 ticks, 6 events")
    drive_figure_7(page)
    assert pd.read_csv(saved(page, button(page, "Download").click))["relation"][0] == "SPLIT"

    button(page, "Python").click()
    expect(page.locator(".details textarea")).to_have_value(re.compile("min_shared=0.85"))
    button(page, "Copy the Python").click()
    exec(page.evaluate("navigator.clipboard.readText()"), made := {})
    assert made["events"]["relation"][0] == "SPLIT"

    page.mouse.move(*last_member(page))
    page.keyboard.down("Control")
    page.mouse.wheel(0, -1800)
    page.keyboard.up("Control")
    wait_for_title(page, "off the map")


def test_the_keyboard_alone_filters_chooses_reads_and_downloads(page):
    turn_to(page, "figure7b", "Figure 7(b)")  # Its counts are those of the scene before.
    page.locator(".data select").focus()
    tab_to(page, "count_strays")
    expect(page.get_by_text("count_strays: Whether those who leave")).to_be_visible()
    tab_to(page, "All relations")
    page.keyboard.press("Enter")
    expect(page.get_by_text("DETACH: a new cluster comes out of one other").first).to_be_visible()
    tab_to(page, "DETACH:")
    page.keyboard.press("Space")
    expect(page.locator(".events tbody tr")).to_have_count(3)
    page.keyboard.press("Escape")
    expect(page.get_by_text("DETACH: a new cluster comes out of one other").first).to_be_hidden()
    tab_to(page, "with censored")
    tab_to(page, "DETACH")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_text("DETACH of cluster 2:")).to_be_visible()
    tab_to(page, "Download")
    assert len(pd.read_csv(saved(page, lambda: page.keyboard.press("Enter")))) == 3
    tab_to(page, "Life")
    page.keyboard.press("Enter")
    wait_for_title(page, "The life of cluster 2")

    tab_to(page, "Findings", "Shift+Tab")
    page.keyboard.press("Enter")
    wait_for_title(page, "Who associates with whom")
    tab_to(page, "SVG")
    assert "<svg" in saved(page, lambda: page.keyboard.press("Enter")).read_text("utf-8")


def test_play_stops_when_the_data_changes_under_it(page):
    turn_to(page, "city", "A simulated city")
    slider = field(page, "Time")
    slider.fill("100")
    field(page, "Speed").select_option("fast")
    button(page, "Play").click()
    wait_for_title(page, "16:43")
    turn_to(page, "merge", "2 ticks")
    expect(button(page, "Play")).to_be_visible()
    expect(slider).to_have_value("1")
    button(page, "Previous tick").click()
    wait_for_title(page, "Time 0")
    expect(page.locator(".error")).to_be_hidden()


@pytest.mark.parametrize("width", [1024, 1366])
def test_a_laptop_shows_map_events_and_working_together(page, width):
    page.set_viewport_size({"width": width, "height": 768})
    turn_to(page, "city", "A simulated city")
    enter(page.get_by_placeholder("Trajectory to follow"), "LORRY8")
    expect(page.get_by_placeholder("Trajectory to follow")).to_have_value("lorry8")
    button(page, "Last").click()
    expect(page.get_by_text(re.compile(r"Page (\d+) of \1$"))).to_be_visible()
    page.locator(".events tbody tr").first.click()
    expect_all_in_view(page)
    expect(page.locator(".events td:nth-child(5)").first).to_be_in_viewport(ratio=0.98)


def test_an_upload_is_guided_by_errors_and_loses_nothing(page):
    page.set_viewport_size({"width": 1024, "height": 768})
    upload(page, *(("walk.csv", part.to_csv(index=False)) for _, part in fixes().groupby("who")))
    error = page.locator(".error")
    expect(error).to_contain_text("Below is the last result that worked")
    enter(field(page, "trajectory"), "who")
    enter(field(page, "step"), "'1min'")
    expect(page.get_by_text("4 trajectories")).to_be_visible()
    page.locator(".events tbody tr", has_text="GROUP").click()
    expect(page.get_by_text("ringed on the map")).to_contain_text(NAMES[1])
    offered = page.locator("datalist option").evaluate_all("all => all.map(each => each.value)")
    assert sorted(offered) == sorted(NAMES)

    eps = page.locator(".eps input")
    enter(eps, "")
    expect(error).to_contain_text("The field eps takes a number")
    enter(eps, "33")
    button(page, "More").click()
    enter(field(page, "max_speed"), "5 m/s")
    expect(error).to_contain_text("The field max_speed takes a number")
    assert pd.read_csv(saved(page, button(page, "Download").click))["relation"][0] == "START"
    button(page, "More").click()
    expect(field(page, "encoding")).to_be_hidden()

    upload(page, ("broken.csv", "a,b\n1,2\n"))
    expect(error).to_contain_text("broken.csv")
    turn_to(page, "split", "2 ticks")
    expect(error).to_be_hidden()
    turn_to(page, UPLOAD, "4 trajectories")
    expect(error).to_contain_text("The field max_speed takes a number")
    for part, text in (field(page, "max_speed"), "5 m/s"), (eps, "33"):
        expect(part).to_have_value(text)
    enter(field(page, "max_speed"), "")
    expect(error).to_be_hidden()


def test_a_busy_storyline_gives_the_cluster_of_the_time_clicked(page):
    """Two walk together, but for one tick in ten. That is too often for the storyline to draw."""
    rows = [
        f"{id},{t},{100 + (id == 'bo') * (900 if t % 10 == 0 else 1)},0"
        for id in ("al", "bo")
        for t in range(1000)
    ]
    upload(page, ("pair.csv", "\n".join(["id,t,x,y", *rows])))
    expect(page.get_by_text("2 trajectories, 1,000 ticks")).to_be_visible()
    enter(field(page, "eps"), "5")
    enter(page.get_by_placeholder("Trajectory to follow"), "AL")
    expect(page.get_by_placeholder("Trajectory to follow")).to_have_value("al")
    wait_for_title(page, "most typical tick")
    for time in 505, 515:
        page.mouse.click(*storyline_place(page, time, "al"))
        expect(page.get_by_text(f"In cluster {time // 10} at")).to_be_visible()
    expect(page.locator(".details").get_by_text("al, bo")).to_be_visible()


def test_the_route_is_named_and_its_rule_goes_with_its_column(page):
    table = fixes().rename(columns={"who": "id"}).assign(route="801 SOUTH")
    upload(page, ("buses.csv", table.to_csv(index=False)))
    expect(page.locator(".error")).to_contain_text("buses.csv")
    enter(field(page, "step"), "1min")
    expect(page.get_by_text("4 trajectories")).to_be_visible()
    enter(field(page, "keep"), "route")
    enter(field(page, "eps"), "30")
    button(page, "Neighbour rules").click()
    field(page, "route").check()
    page.locator(".events tbody tr", has_text="801 SOUTH").first.click()
    expect(page.get_by_text("of cluster 0, route 801 SOUTH:")).to_be_visible()
    enter(field(page, "keep"), "")
    expect(field(page, "route")).to_have_count(0)
    expect(page.locator(".events")).not_to_contain_text("801 SOUTH")
    expect(page.locator(".error")).to_be_hidden()


def test_a_long_test_shows_progress_leaves_the_page_live_and_stops(page):
    turn_to(page, "herd", "12 trajectories")
    button(page, "Findings").click()
    button(page, "Against chance").click()
    page.locator(".draws select").select_option("9,999")
    button(page, "Run the test").click()
    expect(page.locator(".progress")).to_contain_text("of 9,999")
    button(page, "Who is with whom").click()
    page.locator(".rows tbody tr").first.click()
    expect(page.locator(".evidence")).to_contain_text("longest time together")
    button(page, "Stop").click()
    button(page, "Against chance").click()
    expect(page.get_by_text("You stopped this.")).to_be_visible()
    asks = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    assert page.evaluate(asks)


def test_a_value_typed_while_the_answer_is_on_its_way_is_not_lost(page):
    """The page is kept busy, so it sends 7 before it takes in the new scene's own eps."""
    turn_to(page, "join", "2 ticks")  # So that later it comes back with no work.
    turn_to(page, "city", "A simulated city")
    scene, eps = (page.locator(part).element_handle() for part in (".data select", ".eps input"))
    page.evaluate(
        """async ([scene, eps]) => {
            const enter = (part, value) =>
                Object.assign(part, {value}).dispatchEvent(new Event("change"))
            enter(scene, "join")
            await new Promise(resolve => setTimeout(resolve))
            for (const start = Date.now(); Date.now() - start < 1500;);
            enter(eps, "7")
        }""",
        [scene, eps],
    )
    button(page, "Python").click()
    expect(page.locator(".details textarea")).to_have_value(re.compile(r"'join'.*eps=7\b", re.S))
    expect(page.locator(".eps input")).to_have_value("7")


def test_files_past_the_limit_are_refused_before_they_are_sent(page, tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(201 * 10**6)
    page.locator(".data select").select_option(UPLOAD)
    expect(field(page, "Files")).to_be_visible()
    field(page, "Files").set_input_files(tmp_path / "large.csv")
    expect(page.get_by_text("That is 201 MB; the limit is 200 MB")).to_be_visible()


def test_a_stopped_server_is_noticed(browser, tmp_path):
    with browser.new_page() as page:  # Not the fixture: this page is right to log errors.
        with running(COMMAND, tmp_path, r"http://\S+") as address:
            page.goto(address)
            expect(page.locator(".events tbody tr").first).to_be_visible()
            expect(page.get_by_role("alert")).to_be_hidden()
        page.locator(".min_shared .noUi-handle").press("ArrowRight")
        expect(page.get_by_role("alert")).to_contain_text("The connection is lost")
