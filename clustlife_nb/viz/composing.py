"""Plots that keep their title, axes and size under `*` and `+`, which HoloViews' own lose.

The classes have HoloViews' names because it looks options up by those.
"""

import holoviews as hv
import numpy as np
from holoviews.plotting import bokeh, mpl
from holoviews.plotting.plot import GenericElementPlot

from clustlife_nb.core.kernel import Array

PIXELS_PER_INCH = 100
_SMALLEST_CELL = 120  # Pixels.


class Layout(hv.Layout):  # type: ignore[misc]
    """A Layout that stays one of ours under `+`."""

    def __add__(self, other: hv.core.Dimensioned) -> hv.Layout:
        """Put another plot beside these."""
        return Layout(super().__add__(other).values())


class Overlay(hv.Overlay):  # type: ignore[misc]
    """An Overlay that keeps its options under `*`."""

    def __mul__(self, other: hv.core.Dimensioned, reverse: bool = False) -> hv.Overlay:
        """Lay another element over this plot."""
        product = super().__mul__(other, reverse)
        return Overlay(product.values(), id=self.id) if isinstance(product, hv.Overlay) else product

    def __add__(self, other: hv.core.Dimensioned) -> hv.Layout:
        """Put another plot beside this one."""
        return Layout(super().__add__(other).values())


class _LayoutPlot(mpl.LayoutPlot):  # type: ignore[misc]
    v17_layout_format = False  # It would resize the figure after make_room.


hv.Store.register({Overlay: bokeh.OverlayPlot, Layout: bokeh.LayoutPlot}, "bokeh")
hv.Store.register({Overlay: mpl.OverlayPlot, Layout: _LayoutPlot}, "matplotlib")


def make_room(width: int, height: int, plot: GenericElementPlot, _element: object) -> None:
    """Give a plot in a matplotlib Layout its pixels, and room for its text. This is a hook."""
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
