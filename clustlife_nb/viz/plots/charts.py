"""Pieces that the plots of the analyses share."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from clustlife_nb.core.kernel import Array
from clustlife_nb.methods import Arguments, Result
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.parts import box_tooltips

# Okabe and Ito's colours, for series that are not clusters.
SERIES_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", theme.INK
_UNITS = {"days": "2D", "hours": "3h", "minutes": "3min", "seconds": "0s"}


def table_with(table: object, maker: str, *columns: str) -> pd.DataFrame:
    """Give the table, or an error that names the method whose result was expected."""
    if not isinstance(table, pd.DataFrame) or not set(columns) <= set(table):
        raise ValueError(f"This plot takes the table that ds.clusters.{maker}(...) gives.")
    return table


def of_table(maker: str, plot: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Give a plot that, if called without its table, names the method that makes it."""
    name = list(signature(plot).parameters)[1]

    @wraps(plot)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if len(args) < 2 and name not in kwargs:
            table_with(None, maker)
        return plot(*args, **kwargs)

    return checked


def as_numbers(values: pd.Series | pd.Index) -> tuple[Array, str]:
    """Numbers to draw, and for lengths of time the unit that they are in."""
    if values.dtype.kind != "m":
        return np.asarray(values, float), ""
    fitting = (unit for unit, least in _UNITS.items() if values.max() >= pd.Timedelta(least))
    unit = next(fitting, "seconds")
    return values.to_numpy() / pd.Timedelta(f"1 {unit}").to_timedelta64(), unit


def padded(values: ArrayLike, margin: float) -> tuple[float, float]:
    """Give the limits of an axis that shows the values, with so many times their span to spare."""
    known = np.ma.masked_invalid(np.asarray(values, float))
    low, high = (known.min(), known.max()) if known.count() else (0, 0)
    spare = margin * (high - low or abs(high) or 1)
    return low - spare, high + spare


def cell_limits(values: Array) -> dict[str, Any]:
    """Give the limits that a `heat_map` of the values fills."""
    return {"xlim": (-0.5, values.shape[1] - 0.5), "ylim": (-0.5, values.shape[0] - 0.5)}


def line(
    x: ArrayLike, y: ArrayLike, dims: list[str], colour: str, width: float = 2, dashed: bool = False
) -> hv.Element:
    """Draw a line, broken where `y` is NaN."""
    return theme.styled(
        hv.Curve((np.asarray(x), np.asarray(y, float)), *dims),
        {"line_width": width, "line_dash": "dashed" if dashed else "solid"},
        {"linewidth": 0.72 * width, **({"linestyle": "--"} if dashed else {})},
        color=colour,
    )


def segments(
    x: tuple[ArrayLike, ArrayLike],
    y: tuple[ArrayLike, ArrayLike],
    dims: list[str],
    colour: str,
    width: float,
) -> hv.Element:
    """Separate strokes, each from its first x and y to its second."""
    xs = np.column_stack([*x, x[1]]).ravel()
    ys = np.column_stack([*y, np.full(np.size(y[0]), np.nan)]).ravel()
    return line(xs, ys, dims, colour, width)


def dots(
    points: hv.Points, colour: str, size: float | hv.dim = 7, alpha: float = 1, **bokeh: object
) -> hv.Element:
    """Points as discs, `size` pixels wide."""
    return theme.styled(
        points,
        {"size": size, "line_color": "white", **bokeh},
        {"s": (size * 0.72) ** 2, "edgecolors": "white", "linewidth": 0.5},
        color=colour,
        alpha=alpha,
    )


def heat_map(
    values: Array, across: tuple[str, ArrayLike], up: tuple[str, ArrayLike], name: str, top: float
) -> list[hv.Element]:
    """Draw cells at whole-number coordinates, the first row lowest. NaN is grey.

    `across` and `up` say what the columns and rows are and name each, for the tooltips.
    """
    n_rows, n_columns = values.shape
    dims, bounds = ["column", "row"], (-0.5, -0.5, n_columns - 0.5, n_rows - 0.5)
    image = theme.styled(
        hv.Image(values[::-1], dims, [name], bounds=bounds),
        {"colorbar_opts": {"width": 12, "title_text_font_style": "normal"}},
        cmap="Blues",
        clim=(0, top),
        clabel=name,
        colorbar=True,
        clipping_colors={"NaN": theme.NOISE_COLOUR},
    )
    row, column = np.nonzero(np.isfinite(values))
    cells = pd.DataFrame(np.column_stack([column - 0.5, row - 0.5, column + 0.5, row + 0.5]))
    cells[up[0]], cells[across[0]] = np.asarray(up[1])[row], np.asarray(across[1])[column]
    cells[name.split()[-1]] = [f"{value:.3g}" for value in values[row, column]]
    return [image, box_tooltips(cells, dims)]
