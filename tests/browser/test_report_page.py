"""The report and the plots in a real browser, without a network."""

from playwright.sync_api import expect

import clustlife_nb as cl
from clustlife_nb.viz.report import write_report
from tests.browser.jupyterlab import jupyterlab

# For each canvas in a section, the share of its pixels that have a colour rather than a grey.
COLOURED = """canvases => canvases.map(canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height)
    let n = 0
    for (let i = 0; i < data.length; i += 4) n += Math.abs(data[i] - data[i + 2]) > 20
    return 4 * n / data.length
})"""


def test_the_report_draws_every_plot(page, tmp_path):
    ds = cl.datasets.load("city")
    write_report(ds.clusters.detect(ds.attrs["suggested_eps"]), tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    page.wait_for_function("Bokeh.documents.length == 6 && Bokeh.documents.every(d => d.is_idle)")
    expect(page.locator("h1")).to_have_text(ds.attrs["title"])
    sections = page.locator("section:has(canvas)")
    expect(sections).to_have_count(6)
    for section in sections.all():
        assert max(section.locator("canvas").evaluate_all(COLOURED)) > 0.0005
        assert section.evaluate("section => section.scrollWidth <= section.clientWidth")


def test_a_notebook_keeps_its_scripts_when_the_first_plot_is_drawn_again(page, tmp_path):
    cell = "import clustlife_nb as cl\ncl.datasets.load('merge').clusters.plot.map(0)"
    with jupyterlab(tmp_path) as run:
        run(page, [cell])
        expect(page.locator(".jp-Cell canvas").first).to_be_visible()
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(page.locator(".jp-InputPrompt").first).to_have_text("[2]:")
        expect(page.locator(".jp-Cell canvas").first).to_be_visible()
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.reload()
        expect(page.locator(".jp-Cell canvas").first).to_be_visible()
        page.goto("about:blank")  # Or it would complain that the server has gone.
