"""Every plot is whole in a JupyterLab cell, however wide the window is."""

from pathlib import Path

from tests.browser.jupyterlab import jupyterlab
from tests.viz.every_plot import NAMES

SET_UP = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from tests.viz.every_plot import afternoon, plot
ds = afternoon()
"""
# For each figure in a cell: what sticks out of its canvas, and how its frame has been sized.
FIGURES = """cell => {
    const within = node => node && (node === cell || within(node.parentNode ?? node.host))
    const views = [...Bokeh.index.query(view => view.model.type == "Figure")]
    return views.filter(view => within(view.el)).map(view => {
        const canvas = view.canvas_view.el.getBoundingClientRect()
        const {above, below, left, right, frame_width, frame_height} = view.model
        const around = [...above, ...below, ...left, ...right].filter(model => model.visible)
        const parts = [view.frame, ...around.map(model => view.views.get_one(model))]
        const outside = ({bbox}) => bbox.left < -1 || bbox.top < -1
            || bbox.right > canvas.width + 1 || bbox.bottom > canvas.height + 1
        return {
            drawn: view.has_finished(),
            cut_off: parts.filter(outside).map(part => part.model.type),
            frame: [view.frame.bbox.width, view.frame.bbox.height],
            wanted: [frame_width, frame_height],
            in_cell: canvas.right <= cell.getBoundingClientRect().right,
        }
    })
}"""
DRAWN = f"cell => window.Bokeh && ({FIGURES})(cell).some(figure => figure.drawn)"
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def test_frame_axes_legend_and_colour_bar_lie_inside_the_canvas(page, tmp_path):
    with jupyterlab(tmp_path) as run:
        run(page, [SET_UP, *(f"plot(ds, {name!r})" for name in NAMES)])
        cells = {name: page.locator(".jp-Cell").nth(k) for k, name in enumerate(NAMES, 1)}
        for cell in cells.values():
            cell.locator("canvas").first.scroll_into_view_if_needed()
            page.wait_for_function(DRAWN, arg=cell.element_handle(), polling=200)
        faults = []
        for width in 1024, 1280, 1920:
            page.set_viewport_size({"width": width, "height": 900})
            for name, cell in cells.items():
                cell.scroll_into_view_if_needed()
                page.evaluate(TWO_FRAMES)
                faults += [
                    (name, width, figure)
                    for figure in cell.evaluate(FIGURES)
                    if figure["cut_off"]
                    or figure["frame"] != figure["wanted"]
                    or not figure["in_cell"]
                ]
        page.goto("about:blank")  # Or it would complain that the server has gone.
    assert not faults, "\n".join(map(str, faults))
