"""What all pictures share: colours, marks, labels, and options for Bokeh and matplotlib."""

import functools
import re
import textwrap
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any, TypeVar

import holoviews as hv
from bokeh.models import CustomJSHover, DatetimeTickFormatter, HoverTool, Title
from holoviews.plotting.plot import GenericElementPlot

from clustlife_nb.viz import narrow
from clustlife_nb.viz.composing import PIXELS_PER_INCH, Layout, Overlay
from clustlife_nb.viz.notebook import load_extensions
from clustlife_nb.viz.shapes.palette import (
    CLUSTER_COLOURS,
    FAINT_INK,
    GRID_COLOUR,
    INK,
    MARKS,
    NOISE_COLOUR,
    cluster_colours,
)
from clustlife_nb.viz.shapes.scales import HEIGHT, WIDTH, Clock
from clustlife_nb.viz.time_axes import local_bokeh_axis
from clustlife_nb.words import printable

__all__ = [
    "CLUSTER_COLOURS", "FAINT_INK", "GRID_COLOUR", "HEIGHT", "INK", "MARKS",
    "NOISE_COLOUR", "WIDTH", "cluster_colours", "framed", "marked", "note_lines",
    "nothing", "plain", "side_by_side", "styled",
]  # fmt: skip

Plot = TypeVar("Plot", bound=hv.core.Dimensioned)
MAP = "map"  # The id of a map's axes in matplotlib.
_PLAIN_NUMBER = """if (typeof value != "number" || Number.isInteger(value)) return `${value}`
const digits = Math.abs(value) < 100 ? {maximumSignificantDigits: 3} : {maximumFractionDigits: 0}
return value.toLocaleString("en", digits)"""
_ON_SCREEN_ONLY = ContextVar("on_screen_only", default=False)
# HoloViews numbers each set of options, and two threads at once would be given the same number.
_STYLING = threading.RLock()


@contextmanager
def on_screen_only() -> Iterator[None]:
    """Make plots for Bokeh alone, which saves loading and styling for matplotlib."""
    token = _ON_SCREEN_ONLY.set(True)
    try:
        yield
    finally:
        _ON_SCREEN_ONLY.reset(token)


def styled(
    element: Plot,
    bokeh: Mapping[str, object] | None = None,
    matplotlib: Mapping[str, object] | None = None,
    **both: object,
) -> Plot:
    """Set options for each backend, and for both. Titles and labels stay plain text.

    >>> curve = styled(hv.Curve([1, 2]), {"line_width": 2}, {"linewidth": 2}, color=INK)
    >>> curve.opts.get(backend="matplotlib").kwargs["linewidth"]
    2
    """
    if isinstance(element, hv.Element):  # Seeking a layer's extent is a quarter of its cost.
        bokeh = {"apply_ranges": False, **(bokeh or {})}
    backends = {"bokeh": bokeh}
    if not _ON_SCREEN_ONLY.get():
        import_module("clustlife_nb.viz.matplotlib_backend")
        backends["matplotlib"] = matplotlib
    for backend, own in backends.items():
        options: dict[str, Any] = {**both, **(own or {})}
        for name in options.keys() & {"title", "xlabel", "ylabel"}:
            options[name] = plain(options[name], backend)
        if "title" in options:  # HoloViews takes it for a format string.
            options["title"] = options["title"].replace("{", "{{").replace("}", "}}")
        for name in options.keys() & {"xticks", "yticks"}:
            if isinstance(options[name], list):
                options[name] = [(at, plain(text, backend)) for at, text in options[name]]
        if options:
            with _STYLING:
                element = element.opts(backend=backend, **options)
    return element


def plain(text: object, backend: str) -> str:
    r"""Text that the backend will not take for a formula.

    >>> print(plain("$a$", "matplotlib"))
    \$a\$
    """
    if backend == "matplotlib":
        return printable(str(text)).replace("$", r"\$")
    return re.sub(r"(\$(?=\$)|\\(?=[\[(]))", "\\1\N{ZERO WIDTH SPACE}", printable(str(text)))


def framed(
    plot: hv.Element | hv.Overlay,
    title: str = "",
    *,
    note: str = "",
    width: int = WIDTH,
    height: int = HEIGHT,
    clock: Clock | None = None,
    bokeh: Mapping[str, Any] | None = None,
    matplotlib: Mapping[str, Any] | None = None,
    **both: object,
) -> hv.Overlay:
    """Finish a plot with its frame's size in pixels, its title, and our fonts and axes.

    The note stands in small type under the title. It is the place to say what was left out.
    Give `xlim` and `ylim` too. With a clock, which `Clock.axis` passes, dates read in local time.
    """
    if not _ON_SCREEN_ONLY.get():
        load_extensions()
    for_bokeh = {
        "frame_width": width,
        "frame_height": height,
        "fontsize": {"title": "10.5pt", "labels": "10pt", "ticks": "9pt", "legend": "8pt"},
        "active_tools": [],
        "normalize": False,  # The limits are given, so no range need be sought.
        "shared_axes": False,  # A neighbour's ranges would cut a plot off, or distort a map.
        **(bokeh or {}),
    }
    for_matplotlib = {
        # The axes take up this share of a square figure, whose blank part is cut off.
        "fig_inches": max(width, height) / PIXELS_PER_INCH / 0.7,
        "aspect": width / height,
        "fontsize": {"title": 10, "labels": 9, "ticks": 8, "legend": 8},
        **(matplotlib or {}),
    }
    for_bokeh["hooks"] = [functools.partial(_tidy_bokeh, clock), *for_bokeh.get("hooks", ())]
    own = functools.partial(_tidy_matplotlib, clock, width, height)
    for_matplotlib["hooks"] = [own, *for_matplotlib.get("hooks", ())]
    if isinstance(plot, hv.Overlay):
        plot = Overlay(plot.values(), id=plot.id)
        both.setdefault("legend_limit", 100)  # Or many layers would lose their legend.
    lines = [title, *note_lines(note, width)]
    return styled(plot, for_bokeh, for_matplotlib, title="\n".join(lines), **both)


def note_lines(note: str, width: int) -> list[str]:
    """Give a note, wrapped to a frame of so many pixels."""
    letters = int(width / narrow.NOTE_LETTER_WIDTH)
    return [line for part in note.splitlines() for line in textwrap.wrap(part, letters) or [" "]]


def side_by_side(plots: Sequence[hv.Overlay], columns: int, *, linked: bool = True) -> hv.Layout:
    """Framed plots as a Layout that is one picture: not lettered, and if `linked` zoomed as one."""
    layout = Layout([styled(plot, {"shared_axes": linked}) for plot in plots]).cols(columns)
    return styled(layout, {"toolbar": "above", "normalize": False}, {"sublabel_format": ""})


def _tidy_bokeh(clock: Clock | None, plot: GenericElementPlot, _element: object) -> None:
    figure = plot.state
    figure.toolbar.update(logo=None, autohide=True)
    # To line a frame up with its neighbour's, Bokeh would push its axis off the canvas.
    figure.frame_align = False
    figure.stylesheets = [narrow.STYLE]
    # Bokeh warns of "fixed" where only the frame has a size. With no mode and no policy, though,
    # the frame would stretch to the width of a notebook's cell, past the edge of its canvas.
    if figure.sizing_mode == "fixed":
        figure.update(sizing_mode=None, width_policy="min", height_policy="min")
    if "note" not in plot.handles:
        style = {"text_font_size": "8.5pt", "text_font_style": "normal", "text_color": FAINT_INK}
        plot.handles["note"] = Title(**style, visible=False)
        figure.add_layout(plot.handles["note"], "above")
    # HoloViews may run a hook twice over one title, and the note is then already in its place.
    title, _, note = figure.title.text.partition("\n")
    figure.title.update(text=title, text_font_style="normal", text_color=INK)
    if note:
        plot.handles["note"].update(text=note, tags=[note], visible=True)
        narrow.rewrap(figure, plot.handles["note"])
    figure.axis.axis_label_text_font_style = "normal"
    figure.axis.minor_tick_line_color = None
    figure.grid.grid_line_color = GRID_COLOUR if plot.show_grid else None
    for axis in figure.xaxis:
        if isinstance(axis.formatter, DatetimeTickFormatter):
            local_bokeh_axis(axis, clock, figure.frame_width)
    for tool in figure.tools:
        if isinstance(tool, HoverTool) and isinstance(tool.tooltips, list) and not tool.formatters:
            _write_numbers_plainly(tool)
    for legend in figure.legend:
        legend.update(border_line_color=None, spacing=0, glyph_width=26, glyph_height=22)
        if legend in figure.right:
            legend.update(location="top_left", padding=0, margin=10)


def _write_numbers_plainly(tool: HoverTool) -> None:
    """Make a tooltip say 0.099 and 1,235, where Bokeh would say 9.901e-2 and 1.235e+3."""
    fields = [field for _, field in tool.tooltips if re.fullmatch(r"@\{[^}]*\}", field)]
    tool.update(
        tooltips=[(name, field + "{custom}" * (field in fields)) for name, field in tool.tooltips],
        formatters=dict.fromkeys(fields, CustomJSHover(code=_PLAIN_NUMBER)),
    )


def _tidy_matplotlib(
    clock: Clock | None, width: int, height: int, plot: GenericElementPlot, _element: object
) -> None:
    from clustlife_nb.viz.matplotlib_backend import make_room, tidy

    tidy(clock, plot)
    make_room(width, height, plot)


def marked(points: hv.Points, relation: str, size: float | hv.dim, **bokeh: object) -> hv.Points:
    """Draw points in a relation's mark, `size` pixels wide, and hollow where `hollow` is 1."""
    mark = MARKS[relation]
    fill = hv.dim("hollow").categorize({0: mark.colour, 1: "#FFFFFF"})
    edge = hv.dim("hollow").categorize({0: "#FFFFFF", 1: mark.colour})
    if not points["hollow"].any():
        fill, edge = mark.colour, "#FFFFFF"
    # Bokeh draws these two smaller than its other markers.
    wide = size * 1.35 if mark.bokeh in ("diamond", "star") else size
    area = (size * (1.0 if mark.bokeh == "star" else 0.72)) ** 2
    return styled(
        points,
        {"marker": mark.bokeh, "size": wide, "fill_color": fill, "line_color": edge}
        | {"line_width": 0.9, **bokeh},
        {"marker": mark.matplotlib, "s": area, "color": fill, "edgecolors": edge, "linewidth": 0.6},
    )


def nothing(message: str, title: str = "", *, width: int = WIDTH, height: int = 120) -> hv.Overlay:
    """Give a plot that says why there is nothing to show. Like all the others, it is an Overlay."""
    text = styled(
        hv.Text(0, 0, message, fontsize=10).redim(x="nothing_x", y="nothing_y"),
        {"text_color": FAINT_INK},
        {"color": FAINT_INK},
    )
    limits: dict[str, Any] = {"xlim": (-1, 1), "ylim": (-1, 1), "xaxis": None, "yaxis": None}
    return framed(hv.Overlay([text]), title, width=width, height=height, **limits)
