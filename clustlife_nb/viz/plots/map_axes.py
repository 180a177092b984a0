"""The frame of a map: its axes, its scale bar and its tiles."""

from functools import partial
from typing import Any

import holoviews as hv
import pandas as pd
from bokeh.models import BoxZoomTool, CustomJSTickFormatter, WheelZoomTool
from holoviews.plotting.plot import GenericElementPlot
from matplotlib.ticker import MaxNLocator

from clustlife_nb.viz import narrow, theme
from clustlife_nb.viz.plots.charts import line
from clustlife_nb.viz.plots.parts import labels
from clustlife_nb.viz.shapes.scales import round_below
from clustlife_nb.viz.shapes.view import View


def on_map(
    layers: list[hv.Element],
    view: View,
    title: str,
    note: str = "",
    scale_bar: bool = True,
    **options: Any,
) -> hv.Overlay:
    """Draw the layers as a finished map, with a scale bar where the axes are not lengths."""
    if view.projection == "tiles":
        layers = [hv.element.tiles.OSM().opts(alpha=0.55, backend="bokeh"), *layers]
    if scale_bar and view.projection in ("degrees", "tiles"):
        layers = [*layers, *_scale_bar(view)]
    xlabel, ylabel = view.axis_labels
    xlim, ylim = zip(view.low.tolist(), view.high.tolist(), strict=True)
    options |= {"xlabel": xlabel, "ylabel": ylabel, "xlim": xlim, "ylim": ylim}
    return theme.framed(
        hv.Overlay(layers),
        title,
        note=note,
        width=view.width,
        height=view.height,
        bokeh={"hooks": [partial(_bokeh_axes, view)]},
        matplotlib={"hooks": [partial(_matplotlib_axes, view)]},
        legend_position="right",
        show_frame=True,
        **options,
    )


def _n_ticks(view: View) -> tuple[int, int]:
    return max(view.width // 110, 2), max(view.height // 80, 3)


def _bokeh_axes(view: View, plot: GenericElementPlot, _element: object) -> None:
    """Zooming keeps the aspect. Ticks are written in full: Bokeh would round 0.3505 to 0.351."""
    narrow.keep_scale(plot.state)
    for tool in plot.state.tools:
        if isinstance(tool, BoxZoomTool):
            tool.match_aspect = True
        if isinstance(tool, WheelZoomTool):
            tool.zoom_on_axis = False
    if view.projection == "tiles" or isinstance(
        plot.state.xaxis[0].formatter, CustomJSTickFormatter
    ):
        return
    wrapped = (
        "tick - 360 * Math.round(tick / 360.000001)" if view.projection == "degrees" else "tick"
    )
    for axis, n_ticks in zip(
        (plot.state.xaxis[0], plot.state.yaxis[0]), _n_ticks(view), strict=True
    ):
        axis.ticker.desired_num_ticks = n_ticks
        code = f"return String(+({wrapped}).toPrecision(11)).replace('-', '−')"
        axis.formatter = CustomJSTickFormatter(code=code)


def _matplotlib_axes(view: View, plot: GenericElementPlot, _element: object) -> None:
    def text(tick: float, _place: int) -> str:
        turns = round(tick / 360) if view.projection == "degrees" else 0
        return f"{tick - 360 * turns:.11g}".replace("-", "−")

    axes = plot.handles["axis"]
    axes.set_gid(theme.MAP)
    for axis, n_ticks in zip((axes.xaxis, axes.yaxis), _n_ticks(view), strict=True):
        axis.set_major_locator(MaxNLocator(n_ticks + 1, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(text)


def _scale_bar(view: View) -> list[hv.Element]:
    length = round_below((view.high - view.low)[0] * view.ground[0] / 4)
    in_km = view.units == "m" and length >= 1000
    text = f"{length / 1000:g} km" if in_km else f"{length:g} {view.units}".strip()
    left, bottom = view.low + 8 * view.pixel
    right = left + length / view.ground[0]
    label = pd.DataFrame({"x": [left], "y": bottom + 8 * view.pixel[1], "text": text})
    return [
        line([left, right], [bottom, bottom], view.dims, theme.INK),
        labels(label, view.dims, "left"),
    ]
