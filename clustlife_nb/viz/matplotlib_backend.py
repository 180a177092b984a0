"""Our plots in HoloViews' matplotlib backend, which is loaded only with this module."""

import holoviews as hv
import numpy as np
from holoviews.plotting import mpl
from holoviews.plotting.plot import GenericElementPlot
from matplotlib.dates import AutoDateFormatter, DateFormatter
from mpl_toolkits.axes_grid1.inset_locator import AnchoredSizeLocator

from clustlife_nb.core.kernel import Array
from clustlife_nb.viz.composing import PIXELS_PER_INCH, Layout, Overlay
from clustlife_nb.viz.matplotlib_dates import local_matplotlib_axis
from clustlife_nb.viz.shapes.palette import FAINT_INK, GRID_COLOUR, INK
from clustlife_nb.viz.shapes.scales import Clock
from clustlife_nb.words import printable

NOTE = "note"  # The id of the text under the title.
_SMALLEST_CELL = 120  # Pixels.


class _LayoutPlot(mpl.LayoutPlot):  # type: ignore[misc]
    v17_layout_format = False  # It would resize the figure after make_room.


hv.Store.register({Overlay: mpl.OverlayPlot, Layout: _LayoutPlot}, "matplotlib")


def tidy(clock: Clock | None, plot: GenericElementPlot) -> None:
    """Give a drawn plot our title, note, axes and legend."""
    axis = plot.handles["axis"]
    title, _, note = axis.get_title().partition("\n")
    if letter := plot.handles.get("sublabel"):  # Its place in a Layout, which would float far off.
        letter.set_visible(False)
        title = f"({letter.get_text().lower()}) {title}"
    if "note" not in plot.handles:
        style = {"size": 7.5, "color": FAINT_INK, "va": "bottom", "textcoords": "offset points"}
        plot.handles["note"] = axis.annotate("", (0, 1), (0, 4), "axes fraction", gid=NOTE, **style)
    plot.handles["note"].set_text(note)
    for label in axis.texts:
        if label.get_gid() != NOTE:  # Ids are no formulas.
            label.set(text=printable(label.get_text()), parse_math=False)
    room = 7 + 9.5 * len(note.splitlines())
    axis.set_title(title, x=0, ha="left", color=INK, size=axis.title.get_size(), pad=room)
    for each in axis.xaxis, axis.yaxis:
        each.set_zorder(-1)  # The grid goes under the first layer too.
    if plot.show_frame:
        axis.spines[:].set(visible=True, color=FAINT_INK, linewidth=0.6)
    axis.tick_params(grid_color=GRID_COLOUR)
    axis.grid(plot.show_grid)  # HoloViews leaves this out for overlays.
    if isinstance(axis.xaxis.get_major_formatter(), DateFormatter | AutoDateFormatter):
        local_matplotlib_axis(axis.xaxis, clock)
    for layer in plot.traverse(lambda layer: layer.handles):
        if "cax" in layer:  # HoloViews places a colour bar before the axes get their aspect.
            beside = AnchoredSizeLocator(
                (1.02, 0, 1, 1), 0.12, "100%", "center left", 0, axis.transAxes
            )
            layer["cax"].set_axes_locator(beside)
    if axis.get_legend():
        axis.get_legend().set_frame_on(False)
        if getattr(plot, "legend_position", None) == "right":
            axis.get_legend().set_bbox_to_anchor((1, 1))


def make_room(width: int, height: int, plot: GenericElementPlot) -> None:
    """Give a plot in a matplotlib Layout its pixels, and room for its text."""
    axis, figure = plot.handles["axis"], plot.handles["fig"]
    cell = axis.get_subplotspec()
    if cell is None or (grid := cell.get_gridspec()).get_geometry() == (1, 1):
        return

    def grown(
        sizes: Array, space: float, place: int, size: int, gap: int
    ) -> tuple[Array, float, float]:
        gap = max(gap, space * np.mean(sizes))
        sizes = np.maximum(sizes, _SMALLEST_CELL)
        sizes[place] = max(sizes[place], size)
        return sizes, gap / sizes.mean(), (sizes.sum() + gap * (len(sizes) - 1)) / PIXELS_PER_INCH

    beside = 25 + 75 * bool(plot.yaxis) + 100 * bool(axis.get_legend())
    over = 40 + 55 * bool(plot.xaxis) + 13 * len(plot.handles["note"].get_text().splitlines())
    widths, wspace, wide = grown(
        grid.get_width_ratios(), grid.wspace, cell.colspan[0], width, beside
    )
    heights, hspace, tall = grown(
        grid.get_height_ratios(), grid.hspace, cell.rowspan[0], height, over
    )
    grid.set_width_ratios(widths)
    grid.set_height_ratios(heights)
    grid.update(wspace=wspace, hspace=hspace, left=0.15, right=0.85, bottom=0.15, top=0.85)
    figure.set_size_inches(wide / 0.7, tall / 0.7)
    for each in figure.axes:
        if each.get_subplotspec():
            each.set_subplotspec(each.get_subplotspec())
