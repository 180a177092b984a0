"""Make a notebook ready to draw, from our own copy of the scripts rather than the web's."""

import functools

import holoviews as hv
import panel as pn
from bokeh.models import UIElement
from IPython import get_ipython
from panel.io.notebook import load_notebook, patch_inline_stylesheets


@functools.cache
def load_extensions(*panel_extensions: str) -> None:
    """Put the scripts into the running cell's output, once."""
    chosen, was_loaded = hv.Store.current_backend, pn.extension._loaded
    pn.extension(*panel_extensions, inline=True)
    hv.extension("bokeh", inline=True, logo=False)
    hv.Store.set_current_backend(chosen)
    shell = get_ipython()
    if not hasattr(shell, "kernel"):
        return
    if was_loaded:  # Panel then leaves the scripts out, though the page may have none.
        load_notebook(inline=True)
    if _inline_styles not in pn.viewable.Viewable._preprocessing_hooks:
        pn.viewable.Viewable._preprocessing_hooks.append(_inline_styles)
    # Running the cell again wipes its output, and a saved notebook would then open blank.
    if cell := shell.parent_header.get("metadata", {}).get("cellId"):
        forget = load_extensions.cache_clear
        shell.events.register("pre_run_cell", lambda run: run.cell_id == cell and forget())


def _inline_styles(viewable: object, root: UIElement, changed: object, _old_models: object) -> None:
    """Panel does this for its own objects, but HoloViews' would ask the web for their styles."""
    if changed is viewable:
        for model in root.select({"type": UIElement}):
            patch_inline_stylesheets(model)
