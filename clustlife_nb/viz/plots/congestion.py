"""Jams and episodes of congestion, in time and on the map."""

from collections.abc import Sequence

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.blocks import between
from clustlife_nb.datamodel.checks import checked
from clustlife_nb.datamodel.settings import by_names
from clustlife_nb.datamodel.time_axis import step_of
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import dots, table_with
from clustlife_nb.viz.plots.hotspots import discs_on_map
from clustlife_nb.viz.plots.parts import breaks, breaks_note, patches, time_axis
from clustlife_nb.viz.shapes.backdrop import Backdrop
from clustlife_nb.viz.shapes.breaks import clock_for
from clustlife_nb.viz.shapes.scales import WIDTH, Clock
from clustlife_nb.words import counted

_FATE_COLOURS = {
    **{fate: theme.MARKS[fate].colour for fate in ("DISPERSE", "JOIN", "SPLIT")},
    "shrank": "#0072B2",
    "moved on": "#009E73",
    "cleared": "#009E73",
    "broke up": "#D55E00",
    "censored": theme.NOISE_COLOUR,
}
_NEEDED = "start", "end", "duration", "mean_members", "max_members", "fate", "sizes"
_MOST_ROWS, _TALLEST_ROW = 12, 150  # Episodes, and pixels.


def congestion_timeline(ds: xr.Dataset, episodes: pd.DataFrame) -> hv.Overlay:
    """Draw how the main jams, or episodes of congestion, grew and shrank, and how they ended.

    Each of the 12 largest has a row. Size here is members times ticks.

    Parameters
    ----------
    episodes : pandas.DataFrame
        Rows of `jams` or of `congestion`.

    Returns
    -------
    holoviews.Overlay
        The plot.

    See Also
    --------
    congestion_map : Where they were.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50)
    >>> jams = ds.clusters.congestion(min_members=8, max_speed=1)
    >>> plot = ds.clusters.plot.congestion(jams)
    >>> print(plot.opts["title"])
    Congestion: 77 episodes
    A row's height is its members, on one scale. Its colour is its fate....
    """
    noun = _noun(episodes)
    if episodes.empty:
        return theme.nothing(f"There are no {noun}s.", "Congestion")
    ds, main = checked(ds), _by_load(ds, episodes)[:_MOST_ROWS]
    # Only the breaks within the time that is shown are closed up, and mentioned.
    start, stop = map(int, ds.indexes["time"].slice_locs(main["start"].min(), main["end"].max()))
    clock = clock_for(between(ds, start, stop) if stop - start > 1 else ds)
    main = main.sort_values("start", kind="stable")[::-1]
    # All rows share one scale, and each is as tall as its peak needs.
    peaks = main["max_members"].to_numpy()
    member_height = min(_TALLEST_ROW / peaks.max(), 300 / peaks.sum())
    floors = np.append(0, np.maximum(peaks * member_height + 6, 18).cumsum())
    fate = main["fate"].astype(str).mask(main["right_censored"], "censored")
    shapes = main.rename_axis(noun).reset_index()
    shapes = shapes.assign(
        xs=pd.Series([_corners(clock, episode) for _, episode in main.iterrows()]),
        ys=pd.Series(
            [
                floor + member_height * np.pad(np.repeat(sizes, 2), 1)
                for floor, sizes in zip(floors, main["sizes"], strict=False)
            ]
        ),
        colour=fate.map(_FATE_COLOURS).fillna(theme.NOISE_COLOUR).to_numpy(),
        fate=fate.to_numpy(),
        start=clock.tooltips(main["start"]),
        end=clock.tooltips(main["end"]),
        largest=peaks,
    )
    dims = ["time", "episodes"]
    height = int(max(floors[-1], 130))
    layers = [
        time_axis(clock, dims),
        *breaks(clock, dims, (-8, height)),
        *patches(shapes, clock, dims[1], [noun, "start", "end", "largest", "fate"]),
    ]
    for name in (name for name in _FATE_COLOURS if name in set(fate)):
        key = hv.Points((clock.times([0]), [np.nan]), dims, label=name)
        layers.append(dots(key, _FATE_COLOURS[name], 10))

    note = "A row's height is its members, on one scale. Its colour is its fate."
    if len(main) < len(episodes):
        note += f" The {len(main)} with most members times ticks."
    names = [f"{id} (up to {peak:,})" for id, peak in zip(main.index, peaks, strict=True)]
    first, last = clock.steps(main["start"]).min(), clock.steps(main["end"]).max() + 1
    margin = 0.02 * (last - first)
    return theme.framed(
        hv.Overlay(layers),
        f"Congestion: {counted(len(episodes), noun)}",
        note=note + breaks_note(clock),
        width=WIDTH - 50,
        height=height + 8,
        ylabel=f"{noun} (members)",
        ylim=(-8, height),
        yticks=list(zip(floors.tolist(), names, strict=False)),
        show_grid=True,
        legend_position="right",
        **clock.axis(first - margin, last + margin),
    )


def _noun(episodes: pd.DataFrame) -> str:
    """Say what a row of the table is, or else which table was expected."""
    return "jam" if "usual_speed" in table_with(episodes, "congestion", *_NEEDED) else "episode"


def _corners(clock: Clock, episode: pd.Series) -> Array:
    """Give the times of a staircase, on which a size holds until the next tick."""
    first, last = clock.steps(pd.Index([episode["start"], episode["end"]]))
    return clock.times(np.linspace(first, last + 1, len(episode["sizes"]) + 1)).repeat(2)


def _by_load(ds: xr.Dataset, episodes: pd.DataFrame) -> pd.DataFrame:
    """Sort episodes by their members times ticks, the most first."""
    load = episodes["mean_members"] * (episodes["duration"] / step_of(ds))
    return episodes.iloc[np.argsort(-load.to_numpy(), kind="stable")]


def congestion_map(
    ds: xr.Dataset,
    episodes: pd.DataFrame,
    *,
    bounds: Sequence[float] | None = None,
    backdrop: Backdrop = True,
    tiles: bool = False,
) -> hv.Overlay:
    """Draw where the jams, or the episodes of congestion, were.

    The main ones, which have a row in `congestion`, are labelled. A disc also stands for the
    lesser episodes at its spot.

    Parameters
    ----------
    episodes : pandas.DataFrame
        Rows of `jams` or of `congestion`. Rows of `lifetimes` work too, and are labelled with
        their value of `by`, such as a bus route.
    bounds : tuple of float, optional
        The part of the map to show: (left, bottom, right, top).
    backdrop : bool or geopandas.GeoDataFrame, default True
        The data's own tracks lie faintly underneath, unless this is False. A GeoDataFrame
        adds its shapes, such as a coast or roads.
    tiles : bool, default False
        Put OpenStreetMap underneath. That needs Bokeh and the web.

    Returns
    -------
    holoviews.Overlay
        The plot.

    See Also
    --------
    congestion : When they were.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50)
    >>> jams = ds.clusters.congestion(min_members=8, max_speed=1)
    >>> plot = ds.clusters.plot.congestion_map(jams)
    >>> print(plot.opts["title"])
    77 episodes
    A disc's area is its max_members, up to 67. It also stands for the lesser ones at its spot....
    """
    if isinstance(episodes, pd.DataFrame) and "birth" in episodes:
        by = by_names(ds)[:1] if "cluster" in ds else []
        noun, told = "cluster", ["duration", "start", "max_members", *episodes.filter(by)]
        label = told[3] if told[3:] else None
    else:
        noun, told, label = _noun(episodes), ["max_members", "start", "duration", "fate"], None
        told = ["delay", *told] if noun == "jam" else told
    if episodes.empty:
        return theme.nothing(f"There are no {noun}s.", "Congestion")
    table = _by_load(ds, episodes)
    table = table.assign(start=Clock(checked(ds)).tooltips(table["start"]))
    return discs_on_map(ds, table, told, noun, _MOST_ROWS, bounds, backdrop, tiles, label)
