"""Plots for choosing the settings."""

from collections.abc import Sequence
from itertools import cycle, pairwise

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.relations.definitions import RELATIONS
from clustlife_nb.datamodel.schema import length_units
from clustlife_nb.datamodel.settings import LENGTHS
from clustlife_nb.inference.sweep import SETTINGS
from clustlife_nb.inference.tuning import eps_from, neighbour_distances
from clustlife_nb.viz import theme
from clustlife_nb.viz.composing import Layout
from clustlife_nb.viz.plots.charts import SERIES_COLOURS, as_numbers, dots, line, padded, table_with
from clustlife_nb.viz.plots.parts import areas, box_tooltips, hover
from clustlife_nb.viz.shapes.scales import length_label, round_ticks, with_units
from clustlife_nb.words import counted

_TITLES = {
    "clustered": "Share of positions in clusters",
    "in_largest": "Share in the largest cluster",
    "median_duration": "Median life",
    **{relation: f"{relation} events" for relation in RELATIONS},
}


def neighbour_histogram(ds: xr.Dataset, min_cluster: int = 3) -> hv.Overlay:
    """Draw how far each position's neighbours are, with the `eps` that `suggest_eps` gives.

    A valley between two humps is a natural `eps`. With one hump there is none: use `sweep`.

    Parameters
    ----------
    min_cluster : int, default 3
        The smallest cluster. The plot shows the radius around each position that holds this many
        trajectories, its own included.

    Returns
    -------
    holoviews.Overlay
        The plot.

    See Also
    --------
    sweep : What other settings find.

    Examples
    --------
    >>> ds = cl.datasets.load("city")
    >>> plot = ds.clusters.plot.neighbour_distances()
    >>> print(plot.opts["title"])
    Distances to neighbours
    Dashed: the suggested eps, 99 m, which makes 35% of the positions core points.
    """
    table, title = neighbour_distances(ds, min_cluster), "Distances to neighbours"
    apart = table.loc[table["distance"] > 0, "distance"]
    if apart.empty:
        return theme.nothing("Too few trajectories are present at once, at distinct places.", title)
    eps, dims = eps_from(table), ["distance", "positions"]
    low, high = np.quantile(apart, [0.002, 0.998])
    # The logarithms are taken here: on a log axis, HoloViews gives matplotlib no aspect.
    ends, cut = (min(low, eps) / 1.5, max(high, eps) * 1.5), np.log10(eps)
    counts, edges = np.histogram(np.log10(apart), 60, tuple(np.log10(ends)))
    shares = (100 * counts / len(table)).repeat(2)
    humps = areas([(edges.repeat(2)[1:-1], 0 * shares, shares)], dims, SERIES_COLOURS[5])
    bars = pd.DataFrame(
        {"left": edges[:-1], "bottom": 0.0, "right": edges[1:], "top": shares.max()}
    )
    bars["distance"] = [
        f"{10**a:.3g} to {10**b:.3g} {length_units(ds)}" for a, b in pairwise(edges)
    ]
    bars["positions"] = [f"{share:.2g}%" for share in shares[::2]]
    top, neighbours = 1.08 * shares.max(), counted(max(min_cluster - 1, 1), "neighbour")
    return theme.framed(
        humps
        * line([cut, cut], [0, top], dims, SERIES_COLOURS[1], dashed=True)
        * box_tooltips(bars, ["left", "bottom"]),
        title,
        note=f"Dashed: the suggested eps, {f'{eps:g} {length_units(ds)}'.strip()}, "
        f"which makes {(table['distance'] <= eps).mean():.0%} of the positions core points.",
        xlabel=length_label(ds, f"distance that takes in {neighbours}"),
        ylabel="positions (%)",
        xlim=(edges[0], edges[-1]),
        ylim=(0, top),
        xticks=[(np.log10(tick), text) for tick, text in round_ticks(*ends)],
    )


def sweep_panels(
    ds: xr.Dataset,
    table: pd.DataFrame,
    columns: Sequence[str] = ("clustered", "in_largest", "median_duration", "SPLIT"),
) -> hv.Layout:
    """Draw how findings change with the settings. A finding survives where its lines are flat.

    The added error, or else the first setting that varies, is on the x axis. Each combination of
    the other settings has a line.

    Parameters
    ----------
    table : pandas.DataFrame
        The result of `sweep`.
    columns : list of str, optional
        The findings to draw.

    Returns
    -------
    holoviews.Layout
        A panel for each column.

    See Also
    --------
    neighbour_distances : A first guess at `eps`.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> plot = ds.clusters.plot.sweep(ds.clusters.sweep([2, 3, 4]), ["clustered", "SPLIT"])
    >>> print(plot[1].opts["title"])
    SPLIT events
    """
    table = table_with(table, "sweep", *SETTINGS)
    columns = [columns] if isinstance(columns, str) else list(columns)
    if not columns or not set(columns) <= set(table):
        raise ValueError(
            f"columns must be among {', '.join(table.columns[len(SETTINGS) :])}, but is {columns}."
        )
    if table.empty:
        return theme.nothing("The sweep has no rows.")
    settings = [
        name for name in ("error", SETTINGS[0], "outer_eps", *SETTINGS[1:]) if name in table
    ]
    along, *others = [name for name in settings if table[name].nunique() > 1] or ["eps"]
    table = table.sort_values([*others, along])
    names = [", ".join(f"{name} {row[name]:g}" for name in others) for _, row in table.iterrows()]
    xlabel = "added error" if along == "error" else along
    xlabel = length_label(ds, xlabel) if along in ("error", *LENGTHS) else xlabel
    # One legend serves all, beside the first row.
    panels = [
        _panel(table[along], table[column], names, xlabel, legend=column == columns[:2][-1])
        for column in columns
    ]
    return theme.styled(
        Layout(panels).cols(2),
        matplotlib={"sublabel_format": "", "fig_inches": 4, "hspace": 0.25, "vspace": 0.5},
        shared_axes=False,
    )


def _panel(
    x: pd.Series, finding: pd.Series, names: list[str], xlabel: str, legend: bool
) -> hv.Overlay:
    (y, unit), dims = as_numbers(finding), [str(x.name), "finding"]
    layers = []
    for order, (name, colour) in enumerate(zip(dict.fromkeys(names), cycle(SERIES_COLOURS))):
        own = np.equal(names, name)
        dashed = order >= len(SERIES_COLOURS)
        means = pd.Series(y[own]).groupby(x[own].to_numpy()).mean()  # An error may be repeated.
        layers.append(line(means.index, means, dims, colour, dashed=dashed).relabel(name))
        layers.append(dots(hv.Points((x[own].to_numpy(), y[own]), dims), colour, **hover(*dims)))
    return theme.framed(
        hv.Overlay(layers),
        with_units(_TITLES.get(str(finding.name), str(finding.name)), unit),
        width=290,
        height=190,
        xlabel=xlabel,
        ylabel="",
        ylim=(1.08 * np.nanmin(y, initial=0), 1.08 * np.nanmax(y, initial=0) or 1),
        xlim=padded(x, 0.05),
        show_grid=True,
        show_legend=legend,
        legend_position="right",
    )
