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
from clustlife_nb.viz.report import Contents, filled

_DRAW: dict[str, Callable[[Any], hv.Overlay | hv.Layout]] = {
    "alluvial": draw_alluvial,
    "events_over_time": draw_event_bars,
    "events_map": draw_event_maps,
    "map": draw_map,
    "life": draw_life,
    "membership": draw_membership,
}


def page_of(contents: Contents, map_: Callable[..., Iterable[str]] = map) -> bytes:
    """Give the report as HTML. With a pool's `map`, its pictures are drawn side by side."""
    # The many maps of events take about as long as all the rest, so they start first.
    pictures = sorted(contents.pictures.items(), key=lambda picture: picture[0] != "events_map")
    sections = dict(zip(dict(pictures), map_(_section, pictures), strict=True))
    # Not render_js(), which would also link to the scripts of whatever Panel has loaded.
    scripts = "\n".join(Resources(mode="inline", components=["bokeh"]).js_raw)
    return filled(contents, "".join(sections[name] for name in contents.pictures), scripts)


def _section(picture: tuple[str, tuple[str, object]]) -> str:
    name, (heading, shapes) = picture
    renderer = hv.renderer("bokeh").instance(webgl=False)  # WebGL would need another script.
    # The plot is drawn once and thrown away, so HoloViews need not record how it was made.
    with theme.on_screen_only(), disable_pipeline():
        script, place = components(renderer.get_plot(_DRAW[name](shapes)).state)
    return f"<section><h2>{heading}</h2>{place}</section>{script}"
