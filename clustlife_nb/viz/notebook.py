"""Make a notebook ready to draw, from our own copy of the scripts rather than the web's.

The scripts are several MB, so only one cell's output holds them. They are sent again whenever
that output may be gone.
"""

import time
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec

import holoviews as hv
import panel as pn
from bokeh.models import UIElement
from IPython import get_ipython
from IPython.utils.capture import capture_output
from panel.io.notebook import load_notebook, patch_inline_stylesheets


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
    pn.viewable.Viewable._preprocessing_hooks.append(_inline_styles)
    # Beside a map, a slider would not fit a narrow window.
    renderer.widget_location = renderer.widget_location or "bottom"
    return scripts


def _inline_styles(viewable: object, root: UIElement, changed: object, _old_models: object) -> None:
    """Inline the styles that plots and VS Code's widgets would otherwise ask the web for."""
    if changed is viewable:
        for model in root.select({"type": UIElement}):
            patch_inline_stylesheets(model)
