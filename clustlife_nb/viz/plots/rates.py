"""Rates with their intervals, and how well a forecast came true."""

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.inference.rate_words import OUTCOME_WORDS
from clustlife_nb.inference.skill import skill_of
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import SERIES_COLOURS, dots, line, segments, table_with
from clustlife_nb.viz.plots.parts import hover

_MOST_LEVELS, _LONGEST_NAME, _N_BINS = 30, 30, 10
_FACTORS = {"n_members": "members", "age": "age in steps", "time_to_fix": "time to a fix"}


def rates_plot(ds: xr.Dataset, table: pd.DataFrame) -> hv.Overlay:
    """Draw each level's rate as a point, with its interval.

    Of more than 30 levels, those with the most steps are shown.

    Parameters
    ----------
    table
        Some rows of `rates`, in the order in which to draw them.

    Returns
    -------
    holoviews.Overlay
        The picture, with the first row on top.

    See Also
    --------
    survival : The rates of ending, multiplied over the ages.

    Examples
    --------
    >>> ds = cl.datasets.load("herd").clusters.detect(50, min_cluster=2)
    >>> plot = ds.clusters.plot.rates(ds.clusters.rates("moves_off", "sex"))
    >>> plot.Scatter.I["level"].tolist()
    ['female', 'male']
    """
    return draw_rates(table)


def draw_rates(table: pd.DataFrame) -> hv.Overlay:
    """Draw a table of `rates`."""
    told = ["events", "steps", "rate", "lower", "upper", "ratio"]
    table = table_with(table, "rates", *told)
    words, note = OUTCOME_WORDS.get(table.attrs.get("outcome", "")), table.attrs.get("note", "")
    title = f"How often {words}" if words else "Rates"
    if table.empty:
        return theme.nothing("No step was at risk.", title)
    if len(table) > _MOST_LEVELS:
        note += f" Shown: the {_MOST_LEVELS} of {len(table):,} levels with the most steps."
        table = table[table["steps"].rank(method="first", ascending=False) <= _MOST_LEVELS]
    names = _level_names(table.index)
    factors = ", ".join(_FACTORS.get(str(n), str(n)) for n in table.index.names if n is not None)
    y = np.arange(len(table))[::-1]
    rows = table[told].reset_index(drop=True).assign(level=names, level_row=y)
    ends = rows["lower"].to_numpy(), rows["upper"].to_numpy()
    layers = [
        segments(ends, (y, y), ["rate", "level_row"], SERIES_COLOURS[0], 2),
        _points(rows, "rate", "level_row", ["level", *told], SERIES_COLOURS[0]),
    ]
    top = float(rows[["rate", "upper"]].max().max()) or 1
    short = (n if len(n) <= _LONGEST_NAME else f"{n[: _LONGEST_NAME - 1]}…" for n in names)
    return theme.framed(
        hv.Overlay(layers),
        title,
        note=note,
        width=460,
        height=max(16 * len(rows), 120),
        xlabel="share of the steps at risk",
        ylabel=factors,
        yticks=sorted(zip(y.tolist(), short, strict=True)),
        xlim=(-0.02 * top, 1.05 * top),
        ylim=(-0.7, len(rows) - 0.3),
    )


def _level_names(levels: pd.Index) -> list[str]:
    """Name the levels. Those of a true-or-false factor "night" are "night" and "not night"."""

    def name_of(factor: object, value: object) -> str:
        if isinstance(value, bool) and factor not in (None, "hour"):
            return f"{factor}" if value else f"not {factor}"
        return str(value)

    rows = (row if isinstance(levels, pd.MultiIndex) else (row,) for row in levels.tolist())
    return [", ".join(map(name_of, levels.names, row)) for row in rows]


def forecast_plot(ds: xr.Dataset, table: pd.DataFrame) -> hv.Overlay:
    """Draw how often the outcome happened against its forecast probability, and state the skill.

    Each point is a tenth of the cases. An honest forecast lies on the diagonal, and a useful one
    reaches far along it.

    Parameters
    ----------
    table
        Some rows of `forecast`. The skill is that of these rows.

    Returns
    -------
    holoviews.Overlay
        The picture, with the baseline from age alone beside the forecast.

    See Also
    --------
    rates : How often the outcome happens, by one factor.

    Examples
    --------
    >>> ds = cl.datasets.load("city").isel(time=slice(100)).clusters.detect(50, min_cluster=2)
    >>> [layer.label for layer in ds.clusters.plot.forecast(ds.clusters.forecast(3))][2::2]
    ['age alone', 'forecast']
    """
    needed = ["cluster", "probability", "baseline", "happened"]
    cases = table_with(table, "forecast", *needed)[needed].dropna().astype({"happened": float})
    what, dims = table.columns.name, ["probability", "happened"]
    title = f"Forecast that a cluster {what}" if what else "Did the forecast come true?"
    if cases.empty:
        return theme.nothing("Too few outcomes were known to learn from and to score.", title)
    layers = [line([0, 1], [0, 1], dims, theme.NOISE_COLOUR, 1, dashed=True)]
    series = (
        ("baseline", "age alone", SERIES_COLOURS[4]),
        ("probability", "forecast", SERIES_COLOURS[0]),
    )
    for name, label, colour in series:
        tenths = cases.groupby(np.ceil(cases[name].rank(pct=True) * _N_BINS))
        rows = tenths.agg(
            probability=(name, "mean"), happened=("happened", "mean"), cases=(name, "size")
        ).reset_index(drop=True)
        layers.append(line(rows["probability"], rows["happened"], dims, colour, 1.5))
        layers.append(_points(rows, dims[0], dims[1], list(rows.columns), colour).relabel(label))
    return theme.framed(
        hv.Overlay(layers),
        title,
        note=skill_of(cases).note,
        width=360,
        height=360,
        xlabel="forecast probability",
        ylabel="share that happened",
        xlim=(-0.02, 1.02),
        ylim=(-0.02, 1.02),
        legend_position="top_left",
    )


def _points(rows: pd.DataFrame, x: str, y: str, told: list[str], colour: str) -> hv.Element:
    points = hv.Scatter(rows, x, [y, *(name for name in told if name not in (x, y))])
    return dots(points, colour, 9, 1, **hover(*told))
