"""Draw the report's plots."""

from collections.abc import Callable, Iterable
from typing import Any

import holoviews as hv
from bokeh.embed import components
from bokeh.resources import Resources
from holoviews.core.data import disable_pipeline

from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.alluvial import draw_alluvial
from clustlife_nb.viz.plots.events import draw_event_bars, draw_event_maps
from clustlife_nb.viz.plots.membership import draw_membership
from clustlife_nb.viz.plots.network import draw_network
from clustlife_nb.viz.plots.rates import draw_rates
from clustlife_nb.viz.plots.survival import draw_survival
from clustlife_nb.viz.report_parts import Drawn, Section

_DRAW: dict[str, Callable[[Any], hv.Overlay | hv.Layout]] = {
    "events_map": draw_event_maps,
    "network": lambda shapes: draw_network(*shapes),
    "alluvial": draw_alluvial,
    "rates": draw_rates,
    "membership": draw_membership,
    "events_over_time": draw_event_bars,
    "survival": draw_survival,
}


def draw(sections: Iterable[Section]) -> Drawn:
    """Draw each section's plot, as the sections come."""
    # Not render_js(), which would also link to the scripts of whatever Panel has loaded.
    scripts = "\n".join(Resources(mode="inline", components=["bokeh"]).js_raw)
    return Drawn({section.name: _as_html(section) for section in sections}, scripts)


def _as_html(section: Section) -> str:
    renderer = hv.renderer("bokeh").instance(webgl=False)  # WebGL would need another script.
    # The plot is drawn once and thrown away, so HoloViews need not record how it was made.
    with theme.on_screen_only(), disable_pipeline():
        plot = renderer.get_plot(_DRAW[section.name](section.shapes))
    # Nothing here can be selected, and the glyphs for that are much of what Bokeh has to write.
    for layer in plot.traverse(lambda each: each.handles.get("glyph_renderer")):
        if layer is not None:
            layer.update(selection_glyph=None, nonselection_glyph=None, muted_glyph="auto")
    script, place = components(plot.state)
    return f"{place}{script}"
