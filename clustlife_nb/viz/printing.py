"""Lay plots out on a page of a given width. Lengths are inches, and text keeps its size."""

import math
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import holoviews as hv
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PathCollection
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from clustlife_nb.core.kernel import Array
from clustlife_nb.viz import theme
from clustlife_nb.viz.composing import PIXELS_PER_INCH
from clustlife_nb.viz.matplotlib_backend import NOTE
from clustlife_nb.viz.shapes.labels import uncrowded

_SMALLEST_TEXT, _TITLE_TEXT = 7, 8  # Points.
_SMALLEST_SCALE = 0.42  # Of a panel that shares its row, against its size on screen.
_NARROWEST_PANEL = 1.6  # In less, axes and notes leave no room for the picture.
_TALLEST_MAP, _GAP, _EDGE = 6.0, 0.14, 0.03
_WIDE_ENOUGH_FOR_LEGEND = 5.0


class _Panel(NamedTuple):
    axes: Axes
    colour_bars: list[Axes]
    size: Array  # of its frame on screen
    keeps_shape: bool
    title: str
    note: str


def page_of(plot: hv.core.Dimensioned, width: float) -> Figure:
    """Draw a plot, or a Layout's plots as lettered panels, on a figure of exactly this width."""
    if plot.traverse(specs=[hv.HoloMap]):
        raise ValueError("A plot with a slider cannot be printed. Give a time, as in map(time).")
    if plot.traverse(specs=[hv.Tiles]):
        raise ValueError("Map tiles cannot be printed. Leave out tiles=, and give a backdrop=.")
    several = isinstance(plot, hv.Layout | hv.NdLayout)
    plots = plot.values() if several else [plot]
    figure = Figure((width, width), facecolor="white")
    FigureCanvasAgg(figure)
    letters = [f"({_letter(k)}) " for k in range(len(plots))] if len(plots) > 1 else [""]
    panels = [_drawn(figure, *each) for each in zip(plots, letters, strict=True)]

    on_screen = np.mean([panel.size[0] for panel in panels]) + 0.9
    # Many rows would not fit a page, whatever the Layout has on screen.
    most = plot.shape[1] if 1 < len(panels) < 10 else 4
    n_columns = int(np.clip(width / max(_SMALLEST_SCALE * on_screen, _NARROWEST_PANEL), 1, most))
    n_columns = math.ceil(len(panels) / math.ceil(len(panels) / n_columns))  # Even rows.
    cell = (width - 2 * _EDGE - _GAP * (n_columns - 1)) / n_columns
    for panel in panels:
        _place_legend(panel.axes, cell)
    # The frames' size decides the ticks, whose labels decide the frames' size.
    for last in False, False, False, True:
        _arrange(figure, panels, n_columns, cell, thin=not last)
    for panel in panels:
        _shrink_marks(panel)
        for label in _crowded_labels(panel.axes):
            label.set_visible(False)
    return figure


def _letter(k: int) -> str:
    return chr(ord("a") + k % 26) * (k // 26 + 1)


def _drawn(figure: Figure, plot: hv.core.Dimensioned, letter: str) -> _Panel:
    before = len(figure.axes)
    axes = figure.add_axes((0.2, 0.2, 0.6, 0.6))
    hv.renderer("matplotlib").get_plot(_as_on_screen(plot), fig=figure, axis=axes)
    axes.set_aspect("auto")
    options = plot.opts.get("plot", backend="bokeh").kwargs
    size = np.array([options.get("frame_width") or 400, options.get("frame_height") or 300])
    across, up = abs(np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1)) / size
    is_map = axes.get_gid() == theme.MAP or math.isclose(across, up, rel_tol=0.02)

    for layer in list(axes.collections):
        if np.all(layer.get_alpha() == 0):  # It is there for tooltips.
            layer.remove()
    for each in figure.axes[before:]:
        each.tick_params(labelsize=_SMALLEST_TEXT, length=2.5, width=0.6, pad=2)
        for text in each.xaxis.label, each.yaxis.label, *each.texts:
            text.set_fontsize(_SMALLEST_TEXT)
    note = " ".join(text.get_text() for text in axes.texts if text.get_gid() == NOTE)
    inches, title = size / PIXELS_PER_INCH, letter + axes.get_title()
    return _Panel(axes, figure.axes[before + 1 :], inches, is_map, title, " ".join(note.split()))


def _as_on_screen(plot: hv.core.Dimensioned) -> hv.core.Dimensioned:
    """Carry over the texts and limits that `.opts` has set for Bokeh alone."""
    if hv.Store.current_backend != "bokeh":
        return plot
    options = plot.opts.get("plot", backend="bokeh").kwargs
    own = {name: options[name] for name in options.keys() & {"xlim", "ylim"}}
    for name in options.keys() & {"title", "xlabel", "ylabel"}:
        text = str(options[name]).replace("\N{ZERO WIDTH SPACE}", "")
        own[name] = theme.plain(text, "matplotlib")
    return plot.options(backend="matplotlib", **own)


def _place_legend(axes: Axes, cell: float) -> None:
    """Put the legend beside a wide panel, or in rows under a narrow one."""
    old = axes.get_legend()
    if old is None or not old.get_visible():
        return
    names = [text.get_text() for text in old.get_texts()]
    handles = [handle for handle in old.legend_handles if handle is not None]
    look = {"fontsize": _SMALLEST_TEXT, "frameon": False, "handlelength": 1.3, "borderpad": 0}
    look |= {"handletextpad": 0.4, "columnspacing": 1, "borderaxespad": 0.6}
    if cell >= _WIDE_ENOUGH_FOR_LEGEND:
        new = axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1), **look)
    else:
        entry = (0.62 * max(map(len, names)) + 2.7) * _SMALLEST_TEXT / 72
        columns = max(int((cell - 0.4) / entry), 1)
        new = axes.legend(handles, names, loc="upper right", ncols=columns, **look)
        new.set_gid("below")
    for text, was in zip(new.get_texts(), old.get_texts(), strict=True):
        text.set_parse_math(was.get_parse_math())


def _arrange(figure: Figure, panels: list[_Panel], n_columns: int, cell: float, thin: bool) -> None:
    """Give each frame the room that its axes, legend and heading leave in its cell."""
    margins = np.array([_margins(panel) for panel in panels])
    places, top = [], _EDGE
    for start in range(0, len(panels), n_columns):
        row = range(start, min(start + n_columns, len(panels)))
        frames = {}
        for k in row:
            left, right = margins[k % n_columns :: n_columns, 0].max(), margins[k, 2]
            if panels[k].keeps_shape:
                left = margins[k, 0] if n_columns == 1 else left
            wide, tall = _frame(panels[k], max(cell - left - right, 0.5))
            x = _EDGE + (k - start) * (cell + _GAP) + left
            x += (cell - left - right - wide) / 2 if len(panels) == 1 else 0
            frames[k] = (
                x,
                wide,
                tall,
                _head(panels[k], cell - left if len(row) > 1 else wide + right),
            )
        top += max(head for *_, head in frames.values())
        tallest = max(tall for _, _, tall, _ in frames.values())
        for k, (x, wide, tall, _) in frames.items():
            places.append((x, top, wide, tall if panels[k].keeps_shape else tallest))
        top += tallest + margins[row, 1].max() + _GAP
    width, height = figure.get_figwidth(), top - _GAP + _EDGE
    figure.set_size_inches(width, height)
    for panel, (x, y, wide, tall) in zip(panels, places, strict=True):
        panel.axes.set_position((x / width, 1 - (y + tall) / height, wide / width, tall / height))
        if thin:
            _thin_ticks(panel.axes.xaxis, 5)
            _thin_ticks(panel.axes.yaxis, 0)
        _margins(panel)  # Which puts a legend under its axis.


def _margins(panel: _Panel) -> Array:
    """Measure what sticks out of the frame: to the left, below and to the right."""
    axes = panel.axes
    frame = axes.get_window_extent()
    around = [frame, *(part.get_tightbbox() for part in (axes.xaxis, axes.yaxis))]
    around += [bar.get_tightbbox() for bar in panel.colour_bars]
    around += [label.get_window_extent() for label in _labels(axes)]
    whole = Bbox.union([box for box in around if box is not None])
    if (legend := axes.get_legend()) and legend.get_visible():
        if legend.get_gid() == "below":
            legend.set_bbox_to_anchor((1, (whole.y0 - frame.y0) / frame.height))
        whole = Bbox.union([whole, legend.get_window_extent()])
    sticking_out = [frame.x0 - whole.x0, frame.y0 - whole.y0, whole.x1 - frame.x1]
    return np.asarray(np.array(sticking_out) / axes.figure.dpi)


def _frame(panel: _Panel, room: float) -> tuple[float, float]:
    """Give a map its own shape, and a chart the least height that loses none of its labels."""
    wide, tall = panel.size
    if panel.keeps_shape:
        scale = min(room / wide, _TALLEST_MAP / tall)
        return wide * scale, tall * scale
    page = np.array(panel.axes.figure.bbox.size) / panel.axes.figure.dpi
    scales, lost = np.linspace(np.clip(room / wide, 0.6, 1), 1, 4), []
    for scale in scales:
        panel.axes.set_position((0, 0, room / page[0], tall * scale / page[1]))
        names = _tick_labels(panel.axes.yaxis)
        lost.append(len(_crowded_labels(panel.axes)) + len(names) - len(_apart(names, 0)))
    return room, tall * scales[np.argmin(lost)]


def _head(panel: _Panel, room: float) -> float:
    """Wrap the title and the note to the room, and give the height that they take."""
    title = textwrap.wrap(panel.title, int(room * 72 / _TITLE_TEXT / 0.58))
    note = textwrap.wrap(panel.note, int(room * 72 / _SMALLEST_TEXT / 0.55))
    pad = 5 + 1.25 * _SMALLEST_TEXT * len(note) + (2 if note else 0)
    panel.axes.set_title("\n".join(title), x=0, y=1, ha="left", size=_TITLE_TEXT, pad=pad)
    for text in panel.axes.texts:
        if text.get_gid() == NOTE:
            text.set_text("\n".join(note))
    return (pad + 1.2 * _TITLE_TEXT * len(title)) / 72


def _apart(texts: Sequence[Text], gap: float) -> Array:
    """Give the texts that are clear of those before them. Letters do not fill a line's height."""
    boxes = np.array([text.get_window_extent().bounds for text in texts]).reshape(-1, 4)
    shrink = np.array([[0.8, 1] if text.get_rotation() == 90 else [1, 0.8] for text in texts])
    sizes = boxes[:, 2:] * shrink.reshape(-1, 2)
    sizes[:, 0] += [0 if text.get_rotation() else gap for text in texts]
    return uncrowded(boxes[:, :2] + boxes[:, 2:] / 2, sizes)


def _labels(axes: Axes) -> list[Text]:
    """Give the texts that are placed in view."""
    texts = [text for text in axes.texts if text.get_text() and text.get_gid() != NOTE]
    return [text for text in texts if axes.viewLim.contains(*text.get_unitless_position())]


def _crowded_labels(axes: Axes) -> list[Text]:
    labels = _labels(axes)
    kept = set(_apart(labels, 0).tolist())
    return [label for k, label in enumerate(labels) if k not in kept]


def _tick_labels(axis: Axis) -> list[Text]:
    low, high = sorted(axis.get_view_interval())
    labels = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    return [label for at, label in labels if low <= at <= high and label.get_text()]


def _thin_ticks(axis: Axis, gap: float) -> None:
    """Keep every second tick, or every third, until their labels are apart."""
    labels = _tick_labels(axis)
    for every in range(1, len(labels) + 1):
        kept = labels[::every]
        if len(_apart(kept, gap)) == len(kept):
            if every > 1:
                at = [label.get_position()[axis is axis.axes.yaxis] for label in kept]
                axis.set_ticks(at, [label.get_text() for label in kept])
            return


def _shrink_marks(panel: _Panel) -> None:
    axes = panel.axes
    scale = np.clip(axes.get_window_extent().width / axes.figure.dpi / panel.size[0], 0.6, 1.3)
    for layer in axes.collections:
        if isinstance(layer, PathCollection):
            layer.set_sizes(layer.get_sizes() * (scale**2 if panel.keeps_shape else scale))
    for line in axes.lines:
        line.set_linewidth(line.get_linewidth() * max(scale, 0.7))
    if scale < 0.7 and not panel.keeps_shape:  # Labels no longer fit within their bands.
        for label in _labels(axes):
            halo = theme.INK if same_color(label.get_color(), "white") else "white"
            label.set_path_effects([withStroke(linewidth=1, foreground=halo, alpha=0.7)])
