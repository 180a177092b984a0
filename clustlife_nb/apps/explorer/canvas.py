"""What the explorer's two plots share. They are Bokeh's own, so a redraw only sends new data."""

import json
import textwrap
from abc import ABC, abstractmethod
from base64 import b64encode

import numpy as np
import pandas as pd
import panel as pn
from bokeh.models import (
    ColumnDataSource,
    CustomJS,
    CustomJSTransform,
    GlyphRenderer,
    HoverTool,
    LabelSet,
    Range1d,
    Title,
    WheelZoomTool,
)
from bokeh.plotting import figure
from bokeh.transform import transform

from clustlife_nb.apps.explorer.look import FILL, share
from clustlife_nb.apps.explorer.state import State
from clustlife_nb.apps.explorer.store import Action, Store
from clustlife_nb.core.kernel import Array
from clustlife_nb.viz import theme

CLICK_RADIUS = 8  # How near a click must be, in pixels.
PLAIN_AXIS = {
    "axis_label_text_font_style": "normal",
    "axis_label_text_font_size": "11px",
    "axis_label_standoff": 1,
    "major_label_standoff": 2,
    "major_tick_out": 3,
    "minor_tick_line_color": None,
}
# A zoom is many small moves. Only the last is passed on, through the figure's tags.
_WHEN_AT_REST = """
clearTimeout(plot._resting)
const {x0, y0, x1, y1} = cb_obj
plot._resting = setTimeout(() => plot.tags = [[x0, y0], [x1, y1]], 200)
"""
_UNPACK = """
return xs.map(text => {
  const letters = atob(text), bytes = new Uint8Array(letters.length)
  for (let k = 0; k < bytes.length; k++) bytes[k] = letters.charCodeAt(k)
  return new Float64Array(bytes.buffer)
})
"""
_MEASURE = """
clearTimeout(source._measuring)
source._measuring = setTimeout(() => {
  const size = [source.inner_width, source.inner_height]
  if (Math.min(...size) > 0) ruler.value = JSON.stringify(size)
}, 100)
"""


class Canvas(ABC):
    """A figure with a title, a note, and layers that are filled from tables."""

    def __init__(self, moves: str, size: tuple[int, int], **options: object) -> None:
        # With Ctrl only, so that the wheel still scrolls the page.
        zoom = WheelZoomTool(dimensions=moves, zoom_on_axis=False, modifiers={"ctrl": True})
        tools = ["pan" if moves == "both" else "xpan", zoom]
        options |= {"x_range": Range1d(), "y_range": Range1d(), "sizing_mode": "stretch_both"}
        self.figure = figure(title="", tools=tools, toolbar_location=None, **options)
        self.figure.toolbar.active_scroll = zoom
        for axis in self.figure.axis:
            axis.update(**PLAIN_AXIS)
        self.figure.grid.grid_line_color = theme.GRID_COLOUR
        self.figure.title.update(text_color=theme.INK, text_font_size="10pt", standoff=0)
        self.note = Title(text_font_size="11px", text_font_style="normal", standoff=2)
        self.note.text_color = theme.FAINT_INK
        self.figure.above.insert(0, self.note)
        self.pane = pn.pane.Bokeh(self.figure, **FILL)
        self.ruler = pn.widgets.TextInput(visible=False)
        self.layout = pn.Column(self.pane, self.ruler, styles=share(1), **FILL)
        self.size = size  # Of the frame, in pixels, until the browser says what it is.
        self.sources: dict[str, ColumnDataSource] = {}
        unpack = CustomJSTransform(v_func=_UNPACK)
        self.paths = transform("xs", unpack), transform("ys", unpack)  # For lines and polygons.
        self.is_stale = False  # The view has moved, so what is in it must be laid out again.
        self._unsent: dict[str, pd.DataFrame | None] = {}

    def listen(self, store: Store, tapped: Action) -> None:
        """Pass on a click, the corners of the view when the user has moved it, and a new size."""
        # Not by Bokeh's own callbacks: of several in one message, a notebook runs only the first.
        self.pane.jscallback({"ruler": self.ruler}, inner_width=_MEASURE, inner_height=_MEASURE)
        self.ruler.param.watch(
            lambda size: store.change(self._resized, size.new, is_unasked=True), "value"
        )
        self.figure.on_event("tap", lambda tap: store.change(tapped, tap.x, tap.y))
        at_rest = CustomJS(args={"plot": self.figure}, code=_WHEN_AT_REST)
        self.figure.js_on_event("rangesupdate", at_rest)
        self.figure.on_change("tags", lambda attr, old, new: store.change(self._moved, new))

    @abstractmethod
    def follow(self, corners: Array) -> None:
        """Take note that the user has moved the view."""

    def fit(self, size: tuple[int, int]) -> bool:
        """Take note of the frame's size, if it differs enough for labels to need spacing again."""
        differs = abs(np.divide(size, self.size) - 1).max() > 0.15
        self.size = size if differs else self.size
        return bool(differs)

    def pixel(self) -> Array:
        """Give the width and height of a pixel, in the units of the axes."""
        ranges = self.figure.x_range, self.figure.y_range
        return np.asarray(np.divide([each.end - each.start for each in ranges], self.size))

    def tell(self, title: str, note: str, lines: int) -> None:
        """Set the title, and a note of just so many lines, so that the frame keeps its size."""
        parts = textwrap.wrap(note, max(self.size[0] // 5, 20), max_lines=lines, placeholder=" …")
        self.figure.title.text = theme.plain(title, "bokeh")
        self.note.text = theme.plain("\n".join([*parts, *[" "] * lines][:lines]), "bokeh")

    def layer(self, name: str, columns: str) -> ColumnDataSource:
        """Add an empty source with these columns."""
        self.sources[name] = ColumnDataSource({column: [] for column in columns.split()})
        return self.sources[name]

    def labels(self, name: str, **look: object) -> None:
        """Add a layer of texts. As a glyph of several colours, it would throw on losing rows."""
        look = {"text_font_size": "11px", "text_baseline": "middle"} | look
        source = self.layer(name, "x y text ink align")
        self.figure.add_layout(
            LabelSet(
                x="x",
                y="y",
                text="text",
                text_color="ink",
                text_align="align",
                source=source,
                **look,
            )
        )

    def tooltip(self, renderer: GlyphRenderer, *columns: str) -> None:
        """Show these columns under the pointer."""
        told = [(column.removeprefix("n_").replace("_", " "), f"@{column}") for column in columns]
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

    def _moved(self, state: State, corners: list[list[float]]) -> State:
        self.follow(np.array(corners, float))
        self.is_stale = True
        return state

    def _resized(self, state: State, size: str) -> State:
        self.is_stale |= self.fit(tuple(json.loads(size)))
        return state


def span(axis: Range1d, start: float, end: float) -> None:
    """Set the ends of an axis."""
    axis.update(start=float(start), end=float(end))


def _plain(column: pd.Series) -> Array | list[object]:
    if column.name in ("xs", "ys"):
        # As text, since Bokeh would send each row's array as a message of its own.
        return [b64encode(np.asarray(row, "<f8").tobytes()).decode() for row in column]
    values = np.asarray(column)
    return values.tolist() if values.dtype.kind == "O" else values
