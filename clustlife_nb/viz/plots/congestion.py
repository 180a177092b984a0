"""Episodes of congestion, in time and on the map."""

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.dataset.checks import checked
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import dots, segments, table_with
from clustlife_nb.viz.plots.hotspots import discs_on_map
from clustlife_nb.viz.plots.parts import hover, labels
from clustlife_nb.viz.shapes.labels import text_boxes, uncrowded
from clustlife_nb.viz.shapes.scales import Clock
from clustlife_nb.words import counted

_FATE_COLOURS = {
    **{fate: theme.MARKS[fate].colour for fate in ("DISPERSE", "JOIN", "SPLIT")},
    "shrank": "#0072B2",
    "moved on": "#009E73",
    "censored": theme.NOISE_COLOUR,
}
_NONE = "There are no episodes."
_MOST_LINES = 60


def congestion_timeline(ds: xr.Dataset, episodes: pd.DataFrame) -> hv.Overlay:
    """Draw when each episode of congestion lasted, how large it grew, and how it ended.

    Parameters
    ----------
    episodes : pandas.DataFrame
        Rows of `congestion`.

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
    A line runs from an episode's start to its end, in the colour of its fate. Only the 60...
    """
    episodes = table_with(episodes, "congestion", "start", "end", "max_members", "fate")
    if episodes.empty:
        return theme.nothing(_NONE, "Congestion")
    title = f"Congestion: {counted(len(episodes), 'episode')}"
    note = "A line runs from an episode's start to its end, in the colour of its fate."
    clock, dims = Clock(checked(ds)), ["time", "members"]
    if len(episodes) > _MOST_LINES:
        n_ticks = clock.steps(episodes["end"]) - clock.steps(episodes["start"]) + 1
        load = episodes["max_members"].to_numpy() * n_ticks
        episodes = episodes.iloc[np.argsort(-load, kind="stable")[:_MOST_LINES]]
        note += f" Only the {_MOST_LINES} largest, by peak times duration."
    first, last = clock.steps(episodes["start"]), clock.steps(episodes["end"]) + 1
    peak = episodes["max_members"].to_numpy()
    fate = episodes["fate"].astype(str).mask(episodes["right_censored"], "censored")
    told = {"episode": episodes.index, "start": episodes["start"].astype(str), "fate": fate}
    ends = pd.DataFrame({"time": clock.times(last), "members": peak, **told})
    layers = []
    for name, colour in _FATE_COLOURS.items():
        if (own := (fate == name).to_numpy()).any():
            spans = clock.times(first[own]), clock.times(last[own])
            points = hv.Points(ends[own], dims, list(told), label=name)
            layers.append(segments(spans, (peak[own], peak[own]), dims, colour, 3))
            layers.append(dots(points, colour, 9, **hover(*told, "members")))

    top, span = 1.12 * peak.max(), 1.02 * (clock.ticks[-1] + 1)
    middle, above = (first + last) / 2, peak + 9 * top / theme.HEIGHT
    texts = pd.DataFrame({"x": clock.times(middle), "y": above, "text": episodes.index.astype(str)})
    pixels = np.column_stack([middle / span * theme.WIDTH, above / top * theme.HEIGHT])
    boxes = text_boxes(texts["text"])
    lines = np.column_stack([pixels[:, 0], peak / top * theme.HEIGHT])
    extents = np.column_stack([(last - first) / span * theme.WIDTH + 9, np.full(len(peak), 3)])
    order = np.argsort(-peak, kind="stable")
    shown = order[uncrowded(pixels[order[:12]], boxes[order[:12]], (lines[order], extents[order]))]
    return theme.framed(
        hv.Overlay([*layers, labels(texts.iloc[shown], dims)]),
        title,
        note=note,
        ylabel="members at the peak",
        ylim=(0, top),
        show_grid=True,
        legend_position="right",
        **clock.axis(0, span),
    )


def congestion_map(ds: xr.Dataset, episodes: pd.DataFrame, *, tiles: bool = False) -> hv.Overlay:
    """Draw where the episodes of congestion were.

    Parameters
    ----------
    episodes : pandas.DataFrame
        Rows of `congestion`.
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
    A disc's area is its max_members, up to 67. Grey: some positions.
    """
    episodes = table_with(episodes, "congestion", "start", "duration", "max_members", "fate")
    if episodes.empty:
        return theme.nothing(_NONE, "Congestion")
    return discs_on_map(
        ds, episodes, ["max_members", "start", "duration", "fate"], "episode", tiles
    )
