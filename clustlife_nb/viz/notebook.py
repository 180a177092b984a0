"""Make a notebook ready to draw, from our own copy of the scripts rather than the web's.

The scripts are several MB, so only one cell's output holds them. They are sent again whenever
that output may be gone. If a notebook was saved without them, each plot says so.
"""

import json
import re
import time
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

import holoviews as hv
import panel as pn
from bokeh.core.json_encoder import serialize_json
from holoviews.core.dimension import LabelledData
from IPython import get_ipython
from IPython.utils.capture import capture_output
from panel.io.notebook import load_notebook
from panel.io.resources import CDN_DIST, DIST_DIR

if TYPE_CHECKING:
    from ipywidgets import Widget

# It follows each plot, and shows if that is still blank after three seconds.
_IF_BLANK = """<style>
@keyframes clustlife-wait { from, to { visibility: hidden } }
.clustlife-blank { animation: clustlife-wait 3s }
div:has([data-root-id] > *) ~ .clustlife-blank { display: none }
</style><p class="clustlife-blank"><i>This plot is not drawn, because the scripts for it are
missing. They are kept in the output of a notebook's first plot. Run all cells again, and save.
</i></p>"""


@dataclass
class _Scripts:
    """Where the scripts went."""

    page: str = ""  # The client's session, which is new after a reload.
    cell: str | None = None
    extensions: set[str] = field(default_factory=set)

    def forget_if_wiped(self, _run: object) -> None:
        metadata = get_ipython().parent_header.get("metadata", {})
        if self.cell and self.cell in (metadata.get("cellId"), *metadata.get("deletedCells", ())):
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
        sent.page, sent.cell = page, request.get("metadata", {}).get("cellId")
        sent.extensions.update(panel_extensions)
        if pn.config.comms == "vscode":  # Its widgets fail if the scripts have not yet run.
            time.sleep(2)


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
    scripts, renderer = _Scripts(), hv.renderer("bokeh")
    get_ipython().events.register("pre_run_cell", scripts.forget_if_wiped)
    # Panel inlines its styles in what it shows itself, but not for HoloViews or for VS Code.
    hv.Store.set_display_hook("html+js", LabelledData, _show_plot)
    if pn.config.comms == "vscode":
        from ipywidgets import Widget

        Widget.on_widget_constructed(_restyle_widget)
    # Beside a map, a slider would not fit a narrow window.
    renderer.widget_location = renderer.widget_location or "bottom"
    return scripts


def _show_plot(plot: LabelledData) -> object:
    from holoviews.ipython.display_hooks import pprint_display

    shown = pprint_display(plot)
    if shown and "text/html" in shown[0]:
        shown[0]["text/html"] = _with_own_styles(shown[0]["text/html"]) + _IF_BLANK
    return shown


def _restyle_widget(widget: "Widget") -> None:
    def restyle(_change: object = None) -> None:
        widget.render_bundle = json.loads(_with_own_styles(serialize_json(widget.render_bundle)))

    if widget.has_trait("render_bundle"):  # It is jupyter_bokeh's.
        restyle()
        widget.observe(restyle, "render_bundle")  # Panel makes another when it is shown again.


def _with_own_styles(text: str) -> str:
    """Put Panel's styles themselves in the place of their addresses on the web."""

    def embedded(address: re.Match[str]) -> str:
        return f"data:text/css;base64,{b64encode((DIST_DIR / address[1]).read_bytes()).decode()}"

    return re.sub(rf"{re.escape(CDN_DIST)}([\w/.@-]+\.css)[?=\w.]*", embedded, text)
