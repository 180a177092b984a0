"""Every plot is whole in a JupyterLab cell, however wide the window is."""

from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

from clustlife_nb.viz.shapes.storyline import HALO_COLOUR
from tests.browser.jupyterlab import jupyterlab
from tests.viz.every_plot import NAMES

SET_UP = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from tests.viz.every_plot import afternoon, plot
import param
param.parameterized.warnings_as_exceptions = True  # HoloViews only warns of a hook that fails.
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
        const note = above.find(model => model.type == "Title" && model.visible)
        const words = note && view.views.get_one(note).get_size().width
        return {
            drawn: view.has_finished(),
            cut_off: parts.filter(outside).map(part => part.model.type),
            frame: [view.frame.bbox.width, view.frame.bbox.height],
            wanted: [frame_width, frame_height],
            note_fits: !note || view.frame.bbox.left + words <= canvas.width,
            in_cell: canvas.right <= cell.getBoundingClientRect().right,
        }
    })
}"""
DRAWN = f"cell => window.Bokeh && ({FIGURES})(cell).some(figure => figure.drawn)"
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


# Where in the window a point is that lies in a shape, but well away from its middle.
PLACE = """(cell, [layer, row]) => {
    const within = node => node && (node === cell || within(node.parentNode ?? node.host))
    const view = [...Bokeh.index.query(view => view.model.type == "Figure" && within(view.el))][0]
    const {data} = view.model.renderers.findLast(each => each.glyph.type == layer).data_source
    const column = name => data instanceof Map ? data.get(name) : data[name]
    const sides = [["left", "right"], ["bottom", "top"]]
    const ends = layer == "Quad"
        ? sides.map(names => names.map(name => column(name)[row]))
        : ["xs", "ys"].map(name => [Math.min, Math.max].map(end => end(...column(name)[row][0][0])))
    const [x, y] = ends.map(([low, high]) => 0.65 * low + 0.35 * high)
    const {left, top} = view.canvas_view.el.getBoundingClientRect()
    return [left + view.frame.x_scale.compute(x), top + view.frame.y_scale.compute(y)]
}"""
TOOLTIPS = {
    "alluvial": ("MultiPolygons", 0, "cluster:"),
    "follow": ("MultiPolygons", 0, "together:"),
    "neighbour_distances": ("Quad", 20, "positions:"),
    "association": ("Quad", 5, "other:"),
}
MAPS = "map", "path", "events_map", "congestion_map", "hotspots"
# The colours half way between neighbouring lines, where a storyline ends as one cluster.
BETWEEN_LINES = """cell => {
    const within = node => node && (node === cell || within(node.parentNode ?? node.host))
    const view = [...Bokeh.index.query(view => view.model.type == "Figure" && within(view.el))][0]
    const shading = view.model.renderers.find(each => each.glyph.type == "Patches")
    const {xs, ys} = shading.data_source.data
    const end = Math.max(...xs.flatMap(x => [...x]))
    const floors = xs.flatMap((x, k) => x.includes(end) ? [ys[k][x.indexOf(end)]] : [])
    const canvas = view.export().ctx
    return floors.sort((a, b) => a - b).slice(1).map(floor => {
        const x = view.frame.x_scale.compute(end) - 20
        const y = view.frame.y_scale.compute(floor + 0.25)
        const [red, green, blue] = canvas.getImageData(x, y, 1, 1).data
        return "#" + (red << 16 | green << 8 | blue).toString(16).toUpperCase()
    })
}"""
X_LABELS = """cell => {
    const within = node => node && (node === cell || within(node.parentNode ?? node.host))
    const is_ours = view => view.model.type == "DatetimeAxis" && within(view.plot_view.el)
    const [axis] = Bokeh.index.query(is_ours)
    const [ticks] = axis.tick_coords.major
    return [ticks, axis.model.formatter.doFormat(ticks, axis)]
}"""


def test_every_plot_lies_inside_its_canvas_and_names_its_shapes_and_local_times(page, tmp_path):
    with jupyterlab(tmp_path) as run:
        plots = [f"plot(ds, {name!r})" for name in NAMES]
        run(page, [SET_UP, *plots, "import clustlife_nb as cl; cl.figures.figure8()"])
        cells = {name: page.locator(".jp-Cell").nth(k) for k, name in enumerate(NAMES, 1)}
        for cell in cells.values():
            cell.locator("canvas").first.scroll_into_view_if_needed()
            page.wait_for_function(DRAWN, arg=cell.element_handle(), polling=200)
        faults = []
        page.set_viewport_size({"width": 1024, "height": 900})
        shapes = {}
        for side_bar in "expandLeft", "collapseLeft":
            page.evaluate(f"jupyterapp.shell.{side_bar}()")
            page.evaluate(TWO_FRAMES)
            for name, cell in cells.items():
                cell.scroll_into_view_if_needed()
                page.evaluate(TWO_FRAMES)
                for figure in cell.evaluate(FIGURES):
                    width, height = figure["frame"]
                    stretch = width / height / shapes.setdefault(name, width / height)
                    if (
                        figure["cut_off"]
                        or not (figure["in_cell"] and figure["note_fits"])
                        or (side_bar == "collapseLeft" and figure["frame"] != figure["wanted"])
                        or (name in MAPS and abs(stretch - 1) > 0.01)
                    ):
                        faults.append((name, side_bar, figure))
            figure8 = page.locator(".jp-OutputArea-output").last
            assert figure8.locator("img").bounding_box()["width"] <= figure8.bounding_box()["width"]

        cells["storyline"].scroll_into_view_if_needed()
        assert set(cells["storyline"].evaluate(BETWEEN_LINES)) == {HALO_COLOUR}

        for name, (layer, row, said) in TOOLTIPS.items():
            cells[name].evaluate("cell => cell.scrollIntoView({block: 'center'})")
            page.evaluate(TWO_FRAMES)
            page.mouse.move(*cells[name].evaluate(PLACE, [layer, row]), steps=3)
            expect(page.locator(".bk-Tooltip", has_text=said).first).to_be_visible()

        ticks, labels = cells["alluvial"].evaluate(X_LABELS)
        local = pd.to_datetime(ticks, unit="ms", utc=True).tz_convert("Europe/London")
        assert len(ticks) > 2
        assert [label[:5] for label in labels] == list(local.strftime("%H:%M"))
        page.goto("about:blank")  # Or it would complain that the server has gone.
    assert not faults, "\n".join(map(str, faults))
