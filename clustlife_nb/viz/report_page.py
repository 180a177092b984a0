"""Draw the report's pictures, and fill in its page."""

from collections.abc import Callable
from importlib.resources import files
from string import Template
from typing import Any

import holoviews as hv
from bokeh.document import Document
from bokeh.embed import components
from bokeh.resources import Resources
from holoviews.core.data import disable_pipeline

from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.alluvial import draw_alluvial
from clustlife_nb.viz.plots.events import draw_event_bars, draw_event_maps
from clustlife_nb.viz.plots.life import draw_life
from clustlife_nb.viz.plots.maps import draw_map
from clustlife_nb.viz.plots.membership import draw_membership
from clustlife_nb.viz.report import Contents

_DRAW: dict[str, Callable[[Any], hv.Overlay | hv.Layout]] = {
    "alluvial": draw_alluvial,
    "events_over_time": draw_event_bars,
    "events_map": draw_event_maps,
    "map": draw_map,
    "life": draw_life,
    "membership": draw_membership,
}


def page_of(contents: Contents) -> bytes:
    """Give the report as HTML."""
    renderer = hv.renderer("bokeh").instance(webgl=False)  # WebGL would need another script.
    document, figures = Document(), {}
    # These plots are drawn once and thrown away, so HoloViews need not record how they were made.
    # Unless it is frozen, the document walks all the earlier figures again for each new one.
    with theme.on_screen_only(), disable_pipeline(), document.models.freeze():
        for name, (heading, shapes) in contents.pictures.items():
            figures[heading] = renderer.get_plot(_DRAW[name](shapes)).state
            document.add_root(figures[heading])
    script, places = components(figures)
    sections = (f"<section><h2>{heading}</h2>{places[heading]}</section>" for heading in figures)
    page = Template(files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
        contents.texts,
        plots="".join([*sections, script]),
        # Not render_js(), which would also link to the scripts of whatever Panel has loaded.
        scripts="\n".join(Resources(mode="inline", components=["bokeh"]).js_raw),
    )
    return page.encode()
