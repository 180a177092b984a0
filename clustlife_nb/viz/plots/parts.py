"""Pieces that several plots are made of."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from holoviews.plotting.plot import GenericElementPlot
from numpy.typing import ArrayLike

from clustlife_nb.core.kernel import Array
from clustlife_nb.viz import theme
from clustlife_nb.viz.shapes.alluvial import SINGLES
from clustlife_nb.viz.shapes.life import CENSORED
from clustlife_nb.viz.shapes.scales import Clock

_BREAK_COLOUR = "#F1E7D3"  # Grey and white already have meanings.
_PALETTE = [theme.NOISE_COLOUR, *theme.CLUSTER_COLOURS]
BY_SHADE = {"color": "shade", "cmap": _PALETTE, "clim": (-0.5, len(_PALETTE) - 0.5)}


def labels(table: pd.DataFrame, dims: Sequence[str], align: str = "center") -> hv.Element:
    """Draw the table's `text` at its `x` and `y`, in its `ink` if it has one."""
    ink = "ink" if "ink" in table and len(table) else theme.INK
    columns = [table[name].to_numpy() for name in ("x", "y", "text", "ink") if name in table]
    return theme.styled(
        hv.Labels(tuple(columns), list(dims), ["text", "ink"][: len(columns) - 2]),
        {"text_font_size": "8pt", "text_color": ink, "text_align": align},
        {"size": 7.5, "color": ink, "horizontalalignment": align},
    )


def shades(colours: Iterable[str]) -> Array:
    """Cluster colours as numbers for `BY_SHADE`. Unlike names, these work in empty layers too."""
    # Floats, because Bokeh would take a lone integer for a colour in itself.
    return np.asarray(pd.Index(_PALETTE).get_indexer(pd.Index(list(colours))), float)


def areas(
    pieces: Iterable[tuple[Array, Array, Array]], dims: Sequence[str], colour: str
) -> hv.Element:
    """Shapes of one colour, each as x, lower edge and upper edge.

    They have no tooltips, but cost less than `patches`.
    """
    apart = [(np.append(x, x[-1]), *(np.append(y, np.nan) for y in edges)) for x, *edges in pieces]
    columns = tuple(np.concatenate(column)[:-1] for column in zip(*apart, strict=True))
    return theme.styled(
        hv.Area(columns, dims[0], [dims[1], f"{dims[1]}_top"]),
        {"line_color": colour, "line_width": 0.8},
        {"facecolor": colour, "edgecolor": colour, "linewidth": 0.6},
        color=colour,
    )


def patches(
    table: pd.DataFrame, clock: Clock, y: str, told: Sequence[str], alpha: float = 1
) -> list[hv.Polygons]:
    """Draw a polygon for each row of `xs` (times), `ys` and `colour`, with `told` as its tooltip.

    HoloViews cannot give a polygon dates for corners, so they are drawn as numbers. The plot
    needs another layer first, such as `time_axis`.
    """
    corners = zip(table["xs"], table["ys"], strict=True)
    shapes = [{"corner": clock.numbers(xs), y: ys} for xs, ys in corners]
    if not shapes:
        return []
    colours = table[["colour"]]
    for_bokeh = {"color": {"field": "colour"}, "line_color": {"field": "colour"}, "line_width": 0.6}
    for_matplotlib = {
        "linewidth": 0.4,
        "hooks": [partial(fill, colours["colour"].tolist(), "face"), *as_times(clock)["hooks"]],
    }
    layer = theme.styled(
        hv.Polygons(shapes, ["corner", y]),
        for_bokeh | shape_hover(table[list(told)], colours),
        for_matplotlib,
        alpha=alpha,
        apply_ranges=False,
    )
    return [layer]


def fill(
    faces: list[str], edges: list[str] | str, plot: GenericElementPlot, _element: object
) -> None:
    """Colour polygons in matplotlib. HoloViews 1.22 would colour them by their first column."""
    plot.handles["artist"].set(array=None, facecolor=faces, edgecolor=edges)


def shape_hover(told: pd.DataFrame, *untold: pd.DataFrame) -> dict[str, object]:
    """Give Bokeh's options for paths or polygons, with a row of `told` as the tooltip of each.

    As columns of the element these would cost more than all else, since HoloViews goes through
    each column shape by shape. For the same reason it is told not to seek their ranges. The
    `untold` columns are for styles to name as fields.
    """
    hooks = [partial(_add_columns, table) for table in (told, *untold)]
    return {"hooks": hooks, "normalize": False, **hover(*told)}


def _add_columns(table: pd.DataFrame, plot: GenericElementPlot, _element: object) -> None:
    plot.handles["source"].data.update(table.to_dict("list"))


def as_times(clock: Clock) -> dict[str, list[object]]:
    """Give matplotlib's options for paths or polygons whose x is `clock.numbers`."""
    return {"hooks": [_as_dates] if clock.has_dates else []}


def _as_dates(plot: GenericElementPlot, _element: object) -> None:
    from matplotlib.transforms import Affine2D

    from clustlife_nb.viz.matplotlib_dates import in_days

    start, stop = in_days([0, 1e12])
    to_days = Affine2D().scale((stop - start) / 1e12, 1).translate(start, 0)
    plot.handles["artist"].set_transform(to_days + plot.handles["axis"].transData)


def time_axis(clock: Clock, dims: Sequence[str]) -> hv.Scatter:
    """Give an unseen first layer, from which HoloViews learns that the x axis is of times."""
    nowhere = hv.Scatter((clock.times([0]), [np.nan]), *dims)
    return theme.styled(nowhere, matplotlib={"hooks": [_keep_range]})


def breaks(clock: Clock, dims: Sequence[str], ylim: tuple[float, float]) -> list[hv.Element]:
    """Draw a bar at each break that the clock has closed up."""
    lower, upper = np.full(2, ylim[0]), np.full(2, ylim[1])
    bars = [(ends, lower, upper) for ends in clock.breaks]
    return [theme.styled(areas(bars, dims, _BREAK_COLOUR), {"line_width": 0})] if bars else []


def breaks_note(clock: Clock) -> str:
    """Explain the bars of `breaks`, after another sentence."""
    return " Beige bars: long breaks in the data, closed up." if len(clock.breaks) else ""


def _keep_range(plot: GenericElementPlot, _element: object) -> None:
    plot.handles["axis"].set_autoscalex_on(False)  # Read as days, milliseconds would overflow.


def tooltips(
    x: ArrayLike, y: ArrayLike, dims: Sequence[str], told: Mapping[str, ArrayLike], size: float
) -> hv.Points:
    """Give unseen squares, so many pixels wide, that show `told` under the pointer."""
    points = hv.Points((x, y, *map(np.asarray, told.values())), list(dims), list(told))
    return theme.styled(points, {"marker": "square", "size": size, **hover(*told)}, alpha=0)


def box_tooltips(table: pd.DataFrame, dims: Sequence[str]) -> hv.Rectangles:
    """Give unseen rectangles, from left, bottom, right and top, that tell the other columns."""
    corners, told = [*dims, "right", "top"], list(table.columns[4:])
    boxes = hv.Rectangles(table.set_axis([*corners, *told], axis=1), corners, told)
    return theme.styled(boxes, hover(*told), alpha=0, apply_ranges=False)


def hover(*columns: str) -> dict[str, Any]:
    """Bokeh's options for a tooltip that shows these columns."""
    return {"hover_tooltips": [(name, f"@{{{name}}}") for name in columns]}


def event_marks(
    events: pd.DataFrame, clock: Clock, dims: Sequence[str], size: float = 9
) -> list[hv.Element]:
    """Draw a layer for each relation, with a legend. The events have gained an `x` and a `y`."""
    table = pd.DataFrame(
        {
            dims[0]: events["x"],
            dims[1]: events["y"],
            "event": events["relation"].astype(str) + events["censored"].map(CENSORED).astype(str),
            "when": clock.tooltips(events["time"]),
            "cluster": events["cluster"],
            "n_members": events["n_members"],
        }
    )
    told = list(table.columns[2:])
    table["hollow"] = events["censored"].astype(float)
    # A point that is nowhere comes first, and gives the legend a solid mark.
    nowhere = table[:1].assign(**{dims[1]: np.nan, "hollow": 0.0})
    layers = []
    for name, rows in events.groupby("relation", observed=True).indices.items():
        points = hv.Points(pd.concat([nowhere, table.iloc[rows]]), list(dims), label=str(name))
        small = size * (0.75 if name in SINGLES else 1)
        layers.append(theme.marked(points, str(name), small, **hover(*told)))
    if events["censored"].any():
        hollow = hv.Points(nowhere, list(dims), [], label="censored")
        for_bokeh = {"size": 7, "fill_color": "white", "line_color": theme.FAINT_INK}
        for_matplotlib = {"s": 25, "color": "white", "edgecolors": theme.FAINT_INK, "linewidth": 1}
        layers.append(theme.styled(hollow, for_bokeh, for_matplotlib))
    return layers
