"""The report and the plots in a real browser, without a network."""

import pytest
from playwright.sync_api import expect

import clustlife_nb as cl
from tests.browser.explorer import wait_for_title
from tests.browser.jupyterlab import jupyterlab, wait_for_kernel

# For each canvas in a section, the share of its pixels that have a colour rather than a grey.
COLOURED = """canvases => canvases.map(canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height)
    let n = 0
    for (let i = 0; i < data.length; i += 4) n += Math.abs(data[i] - data[i + 2]) > 20
    return 4 * n / data.length
})"""
WHOLE = """() => [...Bokeh.index.query(view => view.model.type == "Figure")].every(view =>
    view.canvas_view.el.getBoundingClientRect().right <= innerWidth
    && view.frame.bbox.width == view.model.frame_width)"""


def test_the_report_draws_every_plot(page, tmp_path):
    ds = cl.datasets.load("city")
    ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    page.wait_for_function("Bokeh.documents.length == 5 && Bokeh.documents.every(d => d.is_idle)")
    expect(page.locator("h1")).to_have_text(ds.attrs["title"])
    sections = page.locator("section:has(canvas)")
    expect(sections).to_have_count(5)
    for section in sections.all():
        assert max(section.locator("canvas").evaluate_all(COLOURED)) > 0.0005
        assert section.evaluate("section => section.scrollWidth <= section.clientWidth")
    page.set_viewport_size({"width": 718, "height": 1000})  # A4, less its margins.
    page.emulate_media(media="print")
    page.wait_for_function(WHOLE)


# A plot that is still waiting for its scripts complains when its output is replaced.
@pytest.mark.browser_logs("Error rendering Bokeh model: could not find")
def test_a_notebook_gets_its_scripts_back_when_their_output_is_gone(page, tmp_path):
    first = "import clustlife_nb as cl\nplot = cl.datasets.load('merge').clusters.plot.map(0)\nplot"
    cells = page.locator(".jp-Cell")

    def command(name, cell=0):
        page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {cell}")
        page.evaluate(f"jupyterapp.commands.execute('{name}').then(() => {{}})")

    def with_scripts():
        notebook = page.evaluate("jupyterapp.shell.currentWidget.model.toJSON()")
        return [len(str(cell["outputs"])) > 1e6 for cell in notebook["cells"]]

    with jupyterlab(tmp_path) as run:
        run(page, [first, "plot"])
        expect(cells.nth(1).locator("canvas").first).to_be_visible()
        command("notebook:run-cell")
        expect(cells.nth(0).locator("canvas").first).to_be_visible()
        assert with_scripts() == [True, False]

        command("notebook:clear-cell-output")
        notice = cells.nth(1).locator("p", has_text="Run all cells again")
        expect(notice).to_have_css("display", "none")
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.reload()
        wait_for_kernel(page)
        expect(notice).to_be_visible()
        command("notebook:run-cell", 1)
        expect(cells.nth(1).locator("canvas").first).to_be_visible()
        expect(notice).to_have_css("display", "none")
        assert with_scripts() == [False, True]
        page.goto("about:blank")  # Or it would complain that the server has gone.


def test_a_map_and_the_explorer_answer_under_vs_code(page, tmp_path, monkeypatch):
    monkeypatch.setenv("VSCODE_PID", "1")
    cell = "import clustlife_nb as cl\ncl.datasets.load('merge').clusters.plot.map()"
    with jupyterlab(tmp_path) as run:
        page.set_viewport_size({"width": 1300, "height": 2400})
        run(page, [cell, "cl.datasets.load('figure7a').clusters.explore()"])
        expect(page.locator(".jp-InputPrompt").last).to_have_text("[2]:")
        page.locator(".noUi-handle").first.press("ArrowRight")
        wait_for_title(page, "Time 1")
        page.locator(".events tbody tr", has_text="C_LEAVE").first.click()
        expect(page.get_by_text("32/40 = 0.80")).to_be_visible()
        page.goto("about:blank")
