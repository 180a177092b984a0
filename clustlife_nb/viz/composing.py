"""Plots that keep their title, axes and size under `*` and `+`, which HoloViews' own lose.

The classes have HoloViews' names because it looks options up by those.
"""

from itertools import groupby

import holoviews as hv
from bokeh.models import Column, GridPlot, LayoutDOM, Row
from holoviews.plotting import bokeh

from clustlife_nb.viz.notebook import load_extensions

PIXELS_PER_INCH = 100
_WRAPS = {"flex-wrap": "wrap", "max-width": "100%"}


class _Shown:
    """A plot that was made in one cell still brings the scripts when another shows it."""

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> object:
        load_extensions()
        return hv.Store.render(self)


class Layout(_Shown, hv.Layout):  # type: ignore[misc]
    """A Layout that stays one of ours under `+`."""

    def __add__(self, other: hv.core.Dimensioned) -> hv.Layout:
        """Put another plot beside these."""
        return Layout(super().__add__(other).values())


class Overlay(_Shown, hv.Overlay):  # type: ignore[misc]
    """An Overlay that keeps its options under `*`."""

    def __mul__(self, other: hv.core.Dimensioned, *args: bool, **kwargs: bool) -> hv.Overlay:
        """Lay another element over this plot."""
        product = super().__mul__(other, *args, **kwargs)
        if not isinstance(product, hv.Overlay):
            return product
        # Our layers do without the ranges of their data, but the other may not.
        return Overlay(product.values(), id=self.id).options(normalize=True, backend="bokeh")

    def __add__(self, other: hv.core.Dimensioned) -> hv.Layout:
        """Put another plot beside this one."""
        return Layout(super().__add__(other).values())


class _LayoutPlot(bokeh.LayoutPlot):  # type: ignore[misc]
    def initialize_plot(self, plots: object = None, ranges: object = None) -> LayoutDOM:
        """Let each row of panels wrap, where a grid would run off a narrow page."""
        drawn: LayoutDOM = super().initialize_plot(plots, ranges)
        grid = drawn.children[-1] if isinstance(drawn, Column) else drawn  # Under a title.
        if isinstance(grid, GridPlot):  # And not tabs.
            rows = groupby(grid.children, lambda child: child[1])
            grid.children = [
                (Row(children=[panel for panel, *_ in panels], styles=_WRAPS), row, 0)
                for row, panels in rows
            ]
            grid.update(styles={"max-width": "100%"}, cols="minmax(0, auto)")
        return drawn


hv.Store.register({Overlay: bokeh.OverlayPlot, Layout: _LayoutPlot}, "bokeh")
