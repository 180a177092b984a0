"""What the explorer's two plots share. They are Bokeh's own, so a redraw only sends new data."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from bokeh.events import Tap
from bokeh.models import (
    ColumnDataSource,
    CustomJS,
    GlyphRenderer,
    HoverTool,
    Range1d,
    Title,
    WheelZoomTool,
)
from bokeh.plotting import figure

from clustlife_nb.core.kernel import Array
from clustlife_nb.viz import theme

HEIGHT = 350  # Of the frames, in pixels.
REACH = 8  # How near a click must be, in pixels.
PLAIN_AXIS = {"axis_label_text_font_style": "normal", "minor_tick_line_color": None}
# A zoom is many small moves. Only the last is passed on, through the figure's tags.
_WHEN_AT_REST = """
clearTimeout(plot._resting)
const {x0, y0, x1, y1} = cb_obj
plot._resting = setTimeout(() => plot.tags = [[x0, y0], [x1, y1]], 200)
"""


class Canvas:
    """A figure with a title, a note, and layers that are filled from tables."""

    def __init__(self, moves: str, **options: object) -> None:
        # With Ctrl only, so that the wheel still scrolls the page.
        zoom = WheelZoomTool(dimensions=moves, zoom_on_axis=False, modifiers={"ctrl": True})
        tools = ["pan" if moves == "both" else "xpan", zoom]
        options |= {"x_range": Range1d(), "y_range": Range1d(), "frame_height": HEIGHT}
        self.figure = figure(title="", tools=tools, toolbar_location=None, **options)
        self.figure.toolbar.active_scroll = zoom
        for axis in self.figure.axis:
            axis.update(**PLAIN_AXIS)
        self.figure.grid.grid_line_color = theme.GRID_COLOUR
        self.figure.title.update(text_color=theme.INK, text_font_size="14px", standoff=0)
        self.note = Title(text_font_size="11px", text_font_style="normal", standoff=4)
        self.note.text_color = theme.FAINT_INK
        self.figure.above.insert(0, self.note)
        self.sources: dict[str, ColumnDataSource] = {}
        self._unsent: dict[str, pd.DataFrame | None] = {}

    def listen(self, tapped: Callable[[Tap], None], moved: Callable[[Array], None]) -> None:
        """Pass on a click, and the two corners of the view when the user has moved it."""
        self.figure.on_event("tap", tapped)
        at_rest = CustomJS(args={"plot": self.figure}, code=_WHEN_AT_REST)
        self.figure.js_on_event("rangesupdate", at_rest)
        self.figure.on_change("tags", lambda attr, old, new: moved(np.array(new, float)))

    def layer(self, name: str, columns: str) -> ColumnDataSource:
        """Add an empty source with these columns."""
        self.sources[name] = ColumnDataSource({column: [] for column in columns.split()})
        return self.sources[name]

    def labels(self) -> None:
        """Add the layer of clusters' ids."""
        look = {"text_font_size": "11px", "text_align": "center", "text_baseline": "middle"}
        self.figure.text(
            "x", "y", "text", color="ink", **look, source=self.layer("ids", "x y text ink")
        )

    def tooltip(self, renderer: GlyphRenderer, *columns: str) -> None:
        """Show these columns under the pointer."""
        told = [(column, f"@{column}") for column in columns]
        self.figure.add_tools(HoverTool(renderers=[renderer], tooltips=told, visible=False))

    def fill(self, **tables: pd.DataFrame | None) -> None:
        """Give layers new rows, once they are sent; None empties one."""
        self._unsent |= tables

    def send(self) -> None:
        """Call this after all other changes to the page.

        BokehJS takes in new rows asynchronously, and breaks if a change to any text makes it
        paint in the meantime.
        """
        while self._unsent:
            name, table = self._unsent.popitem()
            source = self.sources[name]
            if table is not None and len(table):
                source.data = {column: _plain(table[column]) for column in source.data}
            elif source.length:
                source.data = {column: [] for column in source.data}


def span(axis: Range1d, start: float, end: float) -> None:
    """Set the ends of an axis."""
    axis.update(start=float(start), end=float(end))


def _plain(column: pd.Series) -> Array | list[object]:
    values = np.asarray(column)
    return values.tolist() if values.dtype.kind == "O" else values
