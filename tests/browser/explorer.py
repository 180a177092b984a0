"""Steps that drive the explorer, whether it is served or in a notebook."""

import sys
from pathlib import Path

from playwright.sync_api import expect

COMMAND = [Path(sys.executable).with_name("clustlife"), "explore", "--no-browser"]
# What has the keyboard, and whether that shows.
FOCUS = """() => {
    let part = document.activeElement
    while (part.shadowRoot?.activeElement) part = part.shadowRoot.activeElement
    const named = part.labels?.[0] ?? (part.type == "checkbox" ? part.nextSibling : part)
    return [part.ariaLabel || named.textContent, getComputedStyle(part).outlineStyle != "none"]
}"""
_LAST_MEMBER = """() => {
    for (const view of Bokeh.index.query(view => view.model.type == "GlyphRenderer")) {
        const data = view.model.data_source.data
        const values = name => data instanceof Map ? data.get(name) : data[name]
        const ours = view.plot_view.model.toolbar_location == null
        if (ours && values("trajectory")?.length && values("cluster")) {
            const {frame, canvas_view} = view.plot_view
            canvas_view.el.scrollIntoView({block: "center"})
            const {left, top} = canvas_view.el.getBoundingClientRect()
            const [x, y] = ["x", "y"].map(name => values(name).at(-1))
            return [left + frame.x_scale.compute(x), top + frame.y_scale.compute(y)]
        }
    }
}"""


_STORYLINE_PLACE = """([time, name]) => {
    const views = [...Bokeh.index.query(view => view.model.type == "LabelSet")]
    const names = view => view.model.source.get_column("text")
    const view = views.find(view => names(view).includes(name)), {model, plot_view} = view
    const {left, top} = plot_view.canvas_view.el.getBoundingClientRect()
    const y = model.source.get_column("y")[names(view).indexOf(name)]
    return [left + plot_view.frame.x_scale.compute(time), top + plot_view.frame.y_scale.compute(y)]
}"""


def storyline_place(page, time, name):
    """Where in the window a time is in the storyline, at the height of a name on the left."""
    return page.evaluate(_STORYLINE_PLACE, [time, name])


def last_member(page):
    """Where in the window the explorer's map shows the last member of the last cluster."""
    return page.wait_for_function(_LAST_MEMBER).json_value()


def wait_for_title(page, text):
    """Titles are painted on a canvas, so ask Bokeh for them."""
    page.wait_for_function(
        """text => window.Bokeh?.documents.some(page => [...page.all_models].some(
            model => model.type == "Title" && model.text.includes?.(text)))""",
        arg=text,
    )


def drive_figure_7(page):
    """From the table, the map, the player and a slider, each to what it is linked with."""
    page.locator(".events tbody tr", has_text="C_LEAVE").first.click()
    expect(page.get_by_text("32/40 = 0.80")).to_be_visible()

    page.mouse.click(*last_member(page))
    wait_for_title(page, "The life of cluster 2")

    page.get_by_role("button", name="Previous tick").click()
    wait_for_title(page, "1 cluster among 40")

    page.locator(".min_shared .noUi-handle").press("ArrowRight")
    expect(page.locator(".events tbody tr").first).to_contain_text("SPLIT")


def expect_all_in_view(page):
    """The plots, the whole page of events and the evidence are in the window."""
    explorer = page.locator(".explorer")
    expect(explorer.get_by_text("ringed on the map")).to_be_visible()
    expect(explorer.locator(".bk-Figure:visible")).to_have_count(3)
    for part in (
        *explorer.locator(".bk-Figure:visible").all(),
        explorer.locator(".events tbody tr").last,
        explorer.get_by_role("button", name="Download"),
    ):
        expect(part).to_be_in_viewport(ratio=0.98)
