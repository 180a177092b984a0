"""The lessons on a projector: in JupyterLab, and as the page that needs no Python."""

import re
import subprocess
import sys
from pathlib import Path

import holoviews as hv
import nbformat
import numpy as np
import pandas as pd
import pytest
from bokeh.embed import components
from bokeh.resources import Resources
from playwright.sync_api import expect

import clustlife_nb as cl
from clustlife_nb.apps.classroom.content import ANSWERS, FIGURE_7, FIGURE_8
from clustlife_nb.apps.classroom.page import THRESHOLDS
from clustlife_nb.viz.plots.transition import transition
from tests.browser.jupyterlab import jupyterlab

PROJECTOR, PHONE = {"width": 1024, "height": 768}, {"width": 360, "height": 740}
LESSONS = "figure7", "figure8", "tour", "quiz"
SPILLS = (
    "[document.documentElement.scrollWidth > innerWidth, document.body.scrollHeight > innerHeight]"
)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    path = tmp_path_factory.mktemp("lessons") / "lessons.html"
    cl.classroom.write_lessons(path)
    return path


@pytest.fixture
def lessons(page, written):
    page.set_viewport_size(PROJECTOR)
    page.goto(written.as_uri())
    expect(page.locator("#waiting")).to_have_count(0)
    return page


def lines(findings):
    return [
        [title, *(each.text for each in conditions), end] for title, conditions, end in findings
    ]


def lines_in(place):
    return place.locator(".finding").evaluate_all(
        "all => all.map(finding => [...finding.children].map(line => line.textContent))"
    )


def test_the_page_can_be_mailed_and_its_script_knows_no_relation(written):
    assert written.stat().st_size < 5e6
    [script] = re.findall(r'<script type="module">(.*?)</script>', written.read_text("utf-8"), re.S)
    assert not any(word in script for word in (*cl.RELATIONS, *THRESHOLDS))


@pytest.mark.parametrize(("name", "example"), [("figure7", FIGURE_7), ("figure8", FIGURE_8)])
def test_the_sliders_give_the_working_of_explain(lessons, name, example):
    lessons.click(f"nav [value={name}]")
    section, n = lessons.locator(f"#{name}"), example.n_members
    choices = [range(most + 1) for most in example.most(n)] + list(THRESHOLDS.values())
    for places in np.random.default_rng(0).integers(list(map(len, choices)), size=(6, 5)).tolist():
        for slider, place in zip(section.get_by_role("slider").all(), places, strict=False):
            slider.fill(str(place))
        section.get_by_role("checkbox").set_checked(bool(places[-1]))
        x, y, *thresholds = (values[place] for values, place in zip(choices, places, strict=True))
        scene = cl.datasets.transition(example.flows(n, x, y))
        ds = scene.clusters.detect(
            scene.suggested_eps, **dict(zip(THRESHOLDS, thresholds, strict=True))
        )
        explained = ds.clusters.explain(1)
        assert lines_in(section.locator(".identity")) == lines(explained.identity)
        assert lines_in(section.locator(".relations")) == lines(explained.relations)
        sizes = section.locator(".scene text[font-weight=bold]").all_text_contents()[1:]
        assert sorted(map(int, sizes)) == sorted(ds.clusters.snapshots()["n_members"])


def test_the_page_works_with_the_keyboard_alone(lessons):
    def tab_to(name, key="Tab"):
        for _ in range(40):
            lessons.keyboard.press(key)
            if name == lessons.evaluate(
                "document.activeElement.ariaLabel ?? document.activeElement.value"
            ):
                return
        pytest.fail(f"{name} cannot be reached")

    tab_to("upper group")
    lessons.keyboard.press("ArrowRight")
    expect(lessons.locator("#figure7 .deciding")).to_contain_text("SPLIT of cluster 0")
    tab_to("tour", "Shift+Tab")
    lessons.keyboard.press("Enter")
    tab_to("MERGE")
    lessons.keyboard.press("Space")
    expect(lessons.locator("#tour .findings")).to_contain_text("2 large flows")

    tab_to("quiz", "Shift+Tab")
    lessons.keyboard.press("Enter")
    answers = []
    for _ in ANSWERS:
        tab_to("GROUP")
        lessons.keyboard.press("Enter")
        answers.append(lessons.locator(".right").text_content())
        assert ("GROUP requires" in lessons.text_content("#quiz")) == (answers[-1] != "GROUP")
        lessons.keyboard.press("Enter")  # The focus is on "Next scene".
    assert sorted(answers) == sorted(ANSWERS)
    expect(lessons.locator("#score")).to_have_text("Score: 1 of 12")


def test_a_reload_keeps_the_place_and_the_score(lessons):
    lessons.get_by_role("slider", name="upper group").fill("9")
    lessons.click("nav [value=quiz]")
    for button in "#quiz [value=GROUP]", "#next", "#quiz [value=C_ENTER]":
        lessons.click(button)
    before = lessons.inner_text("main")
    lessons.reload()
    expect(lessons.locator("#score")).to_contain_text("of 2")
    assert lessons.inner_text("main") == before
    lessons.click("nav [value=figure7]")
    expect(lessons.get_by_role("slider", name="upper group")).to_have_value("9")


def test_each_lesson_of_the_page_fits_a_projector_and_the_width_of_a_phone(lessons):
    for name in LESSONS:
        lessons.click(f"nav [value={name}]")
        for button in lessons.locator(f"#{name} button").all():
            button.click()
            assert lessons.evaluate(SPILLS) == [False, False]
    lessons.set_viewport_size(PHONE)
    for name in LESSONS:
        lessons.click(f"nav [value={name}]")
        assert not lessons.evaluate(SPILLS)[0]
        assert lessons.locator(f"#{name} svg").first.bounding_box()["width"] > 300
    lessons.click("#next")
    lessons.click("#quiz [value=GROUP]")
    expect(lessons.locator("#verdict")).to_be_in_viewport(ratio=1)
    expect(lessons.locator("#quiz .finding").first).to_be_in_viewport(ratio=0.9)


def test_in_jupyterlab_lessons_fit_link_to_the_manual_and_export_as_pictures(page, tmp_path):
    cells = [f"import clustlife_nb as cl; cl.classroom.{name}()" for name in LESSONS]
    # JupyterLab starts beside the notebooks, and shows nothing from outside its own folder.
    notebooks = Path(__file__).parents[2] / "notebooks"
    assert not any("](../" in path.read_text("utf-8") for path in notebooks.glob("*.ipynb"))
    (tmp_path / "manual").symlink_to(notebooks / "manual")
    link = "from IPython.display import Markdown\nMarkdown('[On](manual/convoys.md)')"
    page.set_viewport_size(PROJECTOR)
    with jupyterlab(tmp_path) as run:
        run(page, [*cells, link])
        expect(page.locator(".jp-InputPrompt").last).to_have_text("[5]:")
        outputs = page.locator(".jp-Cell .jp-OutputArea-output:has(img)")
        room = page.locator(".jp-Notebook").bounding_box()["height"]
        for output, button in zip(
            map(outputs.nth, range(4)), ("Figure 7(b)", "Figure 8(c)", "C_IN", "C_IN"), strict=True
        ):
            before = output.inner_text()
            output.get_by_text(button, exact=True).dispatch_event("click")
            expect(output).not_to_have_text(before, use_inner_text=True)
            for picture in output.locator("img").all():
                assert picture.bounding_box()["width"] > 300
            assert output.bounding_box()["height"] < room
            assert output.evaluate(
                """output => [output, ...output.querySelectorAll("button, label, .widget-box")]
                    .every(each => each.scrollWidth <= each.clientWidth + 1)"""
            )
        page.evaluate("jupyterapp.shell.expandLeft()")
        outputs.first.get_by_text("The rest of the working").click()
        outputs.first.get_by_text("Figure 7(a)").click()
        expect(outputs.first.get_by_text("C_LEAVE of cluster 0").nth(1)).to_be_visible()
        assert outputs.first.locator(".noUi-base").first.bounding_box()["width"] > 150
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.get_by_role("link", name="On", exact=True).click()
        expect(page.get_by_role("heading", name="Convoys").first).to_be_visible()
        page.goto("about:blank")  # Or it would complain that the server has gone.

    [notebook] = tmp_path.glob("*.ipynb")
    assert all(cell.outputs for cell in nbformat.read(notebook, 4).cells)
    export = [sys.executable, "-m", "nbconvert", "--to=html", "--stdout", notebook]
    html = subprocess.run(export, capture_output=True, text=True, check=True).stdout
    assert html.count('alt="A picture of the lesson"') == 2 + 2 + 1 + 1
    assert "VBox(" not in html


def test_hovering_over_a_transition_names_the_members(page, tmp_path):
    ds = cl.from_labels(pd.DataFrame([[0, 0]] * 3, index=["Ada", "Bo", "<b>Cy</b>"]))
    figure = hv.render(transition(ds, 1), backend="bokeh")
    scripts = "\n".join(Resources(mode="inline", components=["bokeh", "bokeh-gl"]).js_raw)
    html = f'<meta charset="utf-8"><script>{scripts}</script>{"".join(components(figure)[::-1])}'
    (tmp_path / "plot.html").write_text(html, "utf-8")
    page.goto((tmp_path / "plot.html").as_uri())
    page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
    box = page.locator(".bk-events").bounding_box()
    names = page.get_by_text("<b>Cy</b>, Ada, Bo")
    for y in range(int(box["y"]), int(box["y"] + box["height"]), 3):
        page.mouse.move(box["x"] + box["width"] / 2, y)
        if names.count():
            break
    expect(names.first).to_be_visible()
