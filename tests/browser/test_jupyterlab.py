"""A widget, a plot and the explorer in JupyterLab, without a network."""

from playwright.sync_api import expect

from tests.browser.explorer import drive_figure_7, wait_for_title
from tests.browser.jupyterlab import jupyterlab

CELLS = [
    "import clustlife_nb as cl\ncl.classroom.figure7()",
    "ds = cl.datasets.load('merge').assign_coords(time=[5, 6])",
    "ds.clusters.detect(2.5).clusters.plot.map()",
    "cl.datasets.load('figure7a').clusters.explore()",
]


def test_a_lesson_a_plot_and_the_explorer_answer_to_the_user(page, tmp_path):
    # JupyterLab draws only what is in view.
    page.set_viewport_size({"width": 1300, "height": 3200})
    with jupyterlab(tmp_path) as run:
        run(page, CELLS)
        lesson, plot = (page.locator(".jp-Cell").nth(k) for k in (0, 2))
        page.locator(".events tbody tr").first.wait_for()

        lesson.locator(".noUi-handle").nth(1).press("ArrowRight")
        expect(lesson.get_by_text("SPLIT of cluster 0")).to_be_visible()
        assert lesson.locator("img").first.evaluate("image => image.decode().then(() => true)")

        wait_for_title(page, "Time 5")
        plot.locator(".noUi-handle").press("ArrowRight")
        wait_for_title(page, "Time 6")

        drive_figure_7(page)
        page.goto("about:blank")  # Or it would complain that the server has gone.
