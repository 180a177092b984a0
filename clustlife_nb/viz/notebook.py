"""Make a notebook ready to draw, from our own copy of the scripts rather than the web's.

The scripts are several MB, so only one cell's output holds them. They are sent again whenever
that output may be gone.
"""

from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from typing import Any

import holoviews as hv
import panel as pn
from IPython import get_ipython
from IPython.utils.capture import capture_output
from panel.io.notebook import EXEC_MIME, load_notebook


@dataclass
class _Scripts:
    """Where the scripts went, and the plots in that cell's output."""

    page: str = ""  # The client's session, which is new after a reload.
    request: str = ""
    cell: str | None = None
    extensions: set[str] = field(default_factory=set)
    plots: set[str] = field(default_factory=set)

    def check_request(self, _run: object) -> None:
        metadata = get_ipython().parent_header.get("metadata", {})
        if self.cell and self.cell in (metadata.get("cellId"), *metadata.get("deletedCells", ())):
            self.page = ""

    def check_removed(self, plot: str) -> None:
        if plot in self.plots:
            self.page = ""


def load_extensions(*panel_extensions: str) -> None:
    """Put the scripts into the running cell's output, unless the page has them."""
    _set_up(*panel_extensions)
    if not hasattr(get_ipython(), "kernel"):
        return
    sent, request = _scripts(), get_ipython().parent_header
    page = request["header"]["session"]
    if page != sent.page or not sent.extensions.issuperset(panel_extensions):
        load_notebook(inline=True)
        sent.page, sent.request, sent.plots = page, request["header"]["msg_id"], set()
        sent.cell = request.get("metadata", {}).get("cellId")
        sent.extensions.update(panel_extensions)


@cache
def _set_up(*panel_extensions: str) -> None:
    chosen = hv.Store.current_backend
    # Whether these send the scripts depends on what ran before, so we send them ourselves.
    with capture_output(stdout=False, stderr=False):
        pn.extension(*panel_extensions, inline=True)
        hv.extension("bokeh", inline=True, logo=False)
    hv.Store.set_current_backend(chosen)
    if not find_spec("jupyter_bokeh"):  # VS Code needs it for sliders, but can still show plots.
        pn.config.comms = "default"


@cache
def _scripts() -> _Scripts:
    scripts = _Scripts()
    get_ipython().events.register("pre_run_cell", scripts.check_request)
    hv.extension.add_delete_action(scripts.check_removed)
    for kind in hv.Element, hv.core.CompositeOverlay, hv.Layout, hv.DynamicMap:
        hv.Store.set_display_hook("html+js", kind, _show)
    return scripts


def _show(plot: hv.core.Dimensioned) -> object:
    """Show a plot through Panel, which inlines the styles that HoloViews would ask the web for."""
    from holoviews.ipython.display_hooks import pprint_display

    load_extensions()
    maps = plot.traverse(type, [hv.HoloMap])
    if hv.Store.current_backend != "bokeh" or hv.HoloMap in maps:
        return pprint_display(plot)
    # Beside a map, a slider would not fit a narrow window.
    where = hv.renderer("bokeh").widget_location or "bottom_left"
    shown: Any = pn.pane.HoloViews(plot, widget_location=where).layout._repr_mimebundle_()
    data, metadata = shown if isinstance(shown, tuple) else (shown, {})
    if EXEC_MIME in metadata and _scripts().request == get_ipython().parent_header["msg_id"]:
        _scripts().plots.add(metadata[EXEC_MIME]["id"])
    return data, metadata
