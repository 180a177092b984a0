"""Survival curves."""

from collections.abc import Hashable

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr
from holoviews.plotting.plot import GenericElementPlot

from clustlife_nb.lives.survival import survival
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import SERIES_COLOURS, as_numbers, dots, line
from clustlife_nb.viz.plots.parts import areas, box_tooltips
from clustlife_nb.viz.shapes.scales import round_ticks, with_units
from clustlife_nb.words import counted

_DIMS = ["duration", "survival"]


def survival_curves(
    ds: xr.Dataset,
    lives: pd.DataFrame | None = None,
    *,
    by: Hashable | pd.Series = None,
    confidence: float = 0.95,
) -> hv.Overlay:
    """Draw the curves of `survival`, with their confidence bands.

    Durations are on a logarithmic axis if nine lives in ten last under a twentieth of the longest.

    Parameters
    ----------
    lives : pandas.DataFrame, optional
        Lifetimes, jams, stays or episodes. The default is the clusters' lifetimes.
    by : str or pandas.Series, optional
        What to group them by. Each group has a curve.
    confidence : float, default 0.95
        The level of the bands.

    Returns
    -------
    holoviews.Overlay
        The plot.

    See Also
    --------
    life : One cluster.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50)
    >>> plot = ds.clusters.plot.survival(by="birth")
    >>> print(plot.opts["title"])
    How long they last
    385 whose start was seen. Bands: 95%. Dots: censored.
    """
    return draw_survival(survival(ds, lives, by=by, confidence=confidence), confidence)


def draw_survival(table: pd.DataFrame, confidence: float = 0.95) -> hv.Overlay:
    """Draw a table of `survival`."""
    is_grouped = table.index.nlevels > 1
    title = "How long they last"
    if table.empty:
        return theme.nothing("No life has a start that was seen.", title)
    table["length"], unit = as_numbers(table.index.get_level_values("duration"))
    table["n"] = table["deaths"] + table["censored"]
    groups: list[tuple[Hashable, pd.DataFrame]] = [("", table)]
    if is_grouped:
        groups = [(name, curve) for name, curve in table.groupby(level=0, sort=False)]
    note = f"{table['n'].sum():,} whose start was seen. Bands: {confidence:.0%}. Dots: censored."
    if len(groups) > len(SERIES_COLOURS):
        note += f" The {len(SERIES_COLOURS)} largest of {counted(len(groups), 'group')}."
        groups = sorted(groups, key=lambda group: -group[1]["n"].sum())
    # Where nearly all lives are brief and a few are long, a plain axis would show only the few.
    longest = table["length"].max()
    is_skewed = np.average(table["length"] < longest / 20, weights=table["n"]) > 0.9
    start = table["length"].min() / 2 if is_skewed else 0
    layers = []
    for (name, curve), colour in zip(groups, SERIES_COLOURS, strict=False):
        band, steps, marks = _curve(curve, colour, start)
        tips = _tooltips(curve, name, unit, 1.03 * longest)
        if is_grouped:
            name = f"{table.index.names[0]}: {name} ({curve['n'].sum():,})"
        layers += [band, steps.relabel(theme.plain(name, "bokeh")), marks, tips]
    return theme.framed(
        hv.Overlay(layers),
        title,
        note=note,
        xlabel=with_units("duration", unit),
        ylabel="share that last longer",
        xlim=(start, 1.03 * longest),
        logx=bool(is_skewed),
        xticks=round_ticks(start, longest) if is_skewed else None,
        ylim=(-0.02, 1.02),
        show_grid=True,
        legend_position="right",
        matplotlib={"hooks": [_plain_legend]},
    )


def _curve(curve: pd.DataFrame, colour: str, start: float) -> tuple[hv.Area, hv.Curve, hv.Points]:
    x = np.append(start, curve["length"]).repeat(2)[1:]
    edges = (curve[name].fillna(curve["survival"]) for name in ("survival", "lower", "upper"))
    estimate, lower, upper = (np.append(1, edge).repeat(2)[:-1] for edge in edges)
    band = theme.styled(
        areas([(x, lower, upper)], _DIMS, colour), {"line_width": 0}, {"linewidth": 0}, alpha=0.16
    )
    cut_off = curve.loc[curve["censored"] > 0, ["length", "survival", "censored"]]
    marks = hv.Points(cut_off.to_numpy(float), _DIMS, ["censored"])
    return band, line(x, estimate, _DIMS, colour), dots(marks, colour, 6)


def _tooltips(curve: pd.DataFrame, name: Hashable, unit: str, longest: float) -> hv.Rectangles:
    """Give each tread of the curve a box, in which the pointer shows its duration and share."""
    left, height = curve["length"].to_numpy(), curve["survival"].to_numpy()
    columns = {
        "left": left,
        "bottom": height - 0.03,
        "right": np.append(left[1:], min(left[-1] + longest / 30, longest)),
        "top": height + 0.03,
        **({} if name == "" else {"group": str(name)}),
        "after": [f"{length:.4g} {unit}".strip() for length in left],
        "lasting": [f"{share:.1%}" for share in height],
        "at_risk": curve["at_risk"].to_numpy(),
        "censored": curve["censored"].to_numpy(),
    }
    return box_tooltips(pd.DataFrame(columns), _DIMS)


def _plain_legend(plot: GenericElementPlot, _element: object) -> None:
    """Keep a matplotlib legend's text, which is the user's, from being read as formulas."""
    legend = plot.handles["axis"].get_legend()
    for text in legend.get_texts() if legend else ():
        text.set_parse_math(False)
