"""Draw the report's pictures, and fill in its page."""

from collections.abc import Callable, Iterable
from typing import Any

import holoviews as hv
from bokeh.embed import components
from bokeh.resources import Resources
from holoviews.core.data import disable_pipeline

from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.alluvial import draw_alluvial
from clustlife_nb.viz.plots.events import draw_event_bars, draw_event_maps
from clustlife_nb.viz.plots.life import draw_life
from clustlife_nb.viz.plots.maps import draw_map
from clustlife_nb.viz.plots.membership import draw_membership
from clustlife_nb.viz.plots.network import draw_network
from clustlife_nb.viz.plots.rates import draw_rates
from clustlife_nb.viz.plots.survival import draw_survival
from clustlife_nb.viz.report import Contents, filled

# The slowest come first, so that a pool's workers end together.
_DRAW: dict[str, Callable[[Any], hv.Overlay | hv.Layout]] = {
    "events_map": draw_event_maps,
    "network": lambda shapes: draw_network(*shapes),
    "alluvial": draw_alluvial,
    "map": draw_map,
    "life": draw_life,
    "rates": draw_rates,
    "membership": draw_membership,
    "events_over_time": draw_event_bars,
    "survival": draw_survival,
}


def page_of(contents: Contents, map_: Callable[..., Iterable[str]] = map) -> bytes:
    """Give the report as HTML. With a pool's `map`, its pictures are drawn side by side."""
    sections = contents.findings | contents.pictures
    names = [name for name in _DRAW if name in sections]
    plots = map_(_as_html, names, [sections[name].shapes for name in names])
    # Not render_js(), which would also link to the scripts of whatever Panel has loaded.
    scripts = "\n".join(Resources(mode="inline", components=["bokeh"]).js_raw)
    return filled(contents, dict(zip(names, plots, strict=True)), scripts)


def _as_html(name: str, shapes: object) -> str:
    renderer = hv.renderer("bokeh").instance(webgl=False)  # WebGL would need another script.
    # The plot is drawn once and thrown away, so HoloViews need not record how it was made.
    with theme.on_screen_only(), disable_pipeline():
        script, place = components(renderer.get_plot(_DRAW[name](shapes)).state)
    return place + script
