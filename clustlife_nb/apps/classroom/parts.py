"""What the notebook's lessons share. Each fits a cell that is 600 pixels wide and high."""

from base64 import b64encode
from collections.abc import Iterable

import ipywidgets as widgets

from clustlife_nb.apps.classroom.content import WIDTH
from clustlife_nb.apps.classroom.svg import elements, image
from clustlife_nb.reporting.explain import as_html
from clustlife_nb.reporting.findings import Finding
from clustlife_nb.viz.shapes.diagram import Diagram


class Lesson:
    """Shows its `view` when it is the last thing in a cell."""

    view: widgets.Box

    def __repr__(self) -> str:
        """Say where a lesson belongs."""
        return "A lesson with controls. Make it the last line of a notebook cell."

    def _repr_mimebundle_(self, **_options: object) -> dict[str, object]:
        # An export, or a viewer without a kernel, takes the HTML: the lesson as it begins.
        still = {"text/plain": repr(self), "text/html": _still(self.view)}
        # As in the widgets' protocol. ipywidgets 7 has no method that gives it.
        live = {"version_major": 2, "version_minor": 0, "model_id": self.view.model_id}
        return {"application/vnd.jupyter.widget-view+json": live, **still}


def _still(widget: widgets.Widget) -> str:
    """Give a widget's pictures and texts, without its controls."""
    if isinstance(widget, widgets.Image):
        source = f"data:image/svg+xml;base64,{b64encode(widget.value).decode()}"
        return f'<img src="{source}" alt="A picture of the lesson" width="{WIDTH}">'
    if isinstance(widget, widgets.HTML):
        return str(widget.value)
    return "".join(map(_still, getattr(widget, "children", ())))


def frame() -> widgets.Image:
    """Make a place for a picture, which shrinks with the window."""
    layout = {"width": "100%", "max_width": f"{WIDTH}px", "margin": "0"}
    return widgets.Image(format="svg+xml", layout=layout)


def drawn(diagram: Diagram) -> bytes:
    """Draw a diagram for a `frame`."""
    return image(*elements(diagram))


def halves(*children: widgets.Widget, least: int = 0) -> widgets.GridBox:
    """Put widgets in two equal columns, or in one if each would have fewer pixels than `least`."""
    column = f"minmax(max({least}px, 40%), 1fr)"
    layout = {"grid_template_columns": f"repeat(auto-fit, {column})", "grid_gap": "0 12px"}
    return widgets.GridBox(
        children, layout=layout | {"max_width": "900px", "align_items": "flex-start"}
    )


def row(*children: widgets.Widget) -> widgets.HBox:
    """Put widgets side by side, on as many lines as they need."""
    return widgets.HBox(children, layout={"flex_flow": "row wrap", "max_width": "900px"})


def columns(*lists: Iterable[Finding]) -> str:
    """Give lists of findings as HTML, side by side."""
    cells = "".join(f'<div style="flex:1 1 0">{as_html(each)}</div>' for each in lists)
    return f'<div style="display:flex;gap:12px;line-height:1.3;max-width:900px">{cells}</div>'
