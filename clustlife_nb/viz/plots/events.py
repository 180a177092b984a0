"""Events by relation, over time and over space."""

from collections.abc import Iterable
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.analysis.events import relate
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations import RELATIONS
from clustlife_nb.model.dataset import axes_of, checked, step_of
from clustlife_nb.model.parameters import duration_text
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots import parts
from clustlife_nb.viz.plots.view import NO_POSITIONS, SIDE, View, bulk, on_map, view_of

_DIMS = ["time", "relation_row"]
_NO_EVENTS = "There are no events."
_ROW_HEIGHT, _MOST_BARS = 34, 120
_TICKS_PER_BAR = np.array([1, 2, 3, 5, 6, 10, 12, 15, 20, 30])
_PANEL, _CELL = 230, 13  # Pixels.


def events_over_time(
    ds: xr.Dataset,
    relations: str | Iterable[str] | None = None,
    *,
    events: pd.DataFrame | None = None,
) -> Any:
    """A row of bars for each relation: how many events there were, and when.

    `relations` are those to show; by default all that occur. Censored events are the hollow
    part of a bar. Pass `events` if you already have them, or to count only some.

    >>> ds = cl.datasets.load("city")
    >>> ds = ds.clusters.detect(ds.attrs["suggested_eps"])
    >>> plot = ds.clusters.plot.events_over_time(["MERGE", "SPLIT"])
    """
    ds, title = checked(ds), "Events over time"
    groups = _by_relation(ds, relations, events, ())
    if not groups:
        return theme.nothing(_NO_EVENTS, title)
    clock = parts.Clock(ds)
    lengths = (_TICKS_PER_BAR * 60 ** np.arange(6)[:, None]).ravel()
    per_bar = int(lengths[(clock.ticks[-1] / lengths <= _MOST_BARS).argmax()])
    # The first tick has no events, so the bars begin after it.
    edges = 0.5 + per_bar * np.arange(np.ceil((clock.ticks[-1] - 0.5) / per_bar) + 1).clip(0)
    span = edges[-1] - edges[0]
    start, stop = edges[0] - 0.035 * span, edges[-1] + 0.09 * span
    left, right = edges[:-1] + 0.1 * per_bar, edges[1:] - 0.1 * per_bar
    x = clock.times(np.column_stack([left, right]).repeat(2))
    middles = clock.times((left + right) / 2)

    layers, peaks = [], []
    for row, (relation, rows) in enumerate(reversed(groups.items())):
        steps, lost = clock.steps(rows["time"]), rows["censored"].to_numpy()
        seen, censored = (np.histogram(steps[which], edges)[0] for which in (~lost, lost))
        peak = (seen + censored).max()
        solid, whole = (
            row + np.outer(n * 0.82 / peak, [0, 1, 1, 0]).ravel() for n in (seen, seen + censored)
        )
        colour = theme.MARKS[relation].colour
        if lost.any():
            hollow = hv.Curve((x, whole), *_DIMS)
            layers.append(
                theme.styled(hollow, {"line_width": 0.8}, {"linewidth": 0.6}, color=colour)
            )
        layers.append(parts.areas([(x, np.full(len(x), float(row)), solid)], _DIMS, colour))
        key = hv.Points((clock.times([edges[0] - 0.018 * span]), [row + 0.3]), _DIMS)
        told = {"relation": [relation] * len(seen), "seen": seen, "censored": censored}
        layers.append(theme.marked(key, relation, size=10))
        layers.append(parts.tooltips(middles, np.full(len(seen), row + 0.3), _DIMS, told, 10))
        peaks.append((clock.times(edges[-1] + 0.01 * span)[()], row + 0.3, f"{peak:,}"))
    layers.append(parts.labels(pd.DataFrame(peaks, columns=["x", "y", "text"]), _DIMS, "left"))

    length = duration_text(per_bar * step_of(ds))
    note = f"Events per {length}{'' if length[-1].isalpha() else ' of time'}. "
    note += "Each row has its own scale; the number on the right is its tallest bar."
    if any(rows["censored"].any() for rows in groups.values()):
        note += " Hollow: censored."
    return theme.framed(
        hv.Overlay(layers),
        title,
        note=note,
        height=max(_ROW_HEIGHT * len(groups), 150),
        **clock.axis(start, stop),
        ylim=(-0.15, len(groups)),
        yticks=[(row + 0.3, relation) for row, relation in enumerate(reversed(groups))],
        ylabel="",
        show_frame=False,
        show_legend=False,
    )


def events_map(
    ds: xr.Dataset,
    relations: str | Iterable[str] | None = None,
    *,
    events: pd.DataFrame | None = None,
    tiles: bool = False,
) -> Any:
    """Where events happened: a small map for each relation, or a large one for a single relation.

    Nearby events share a mark, whose area grows with their number. Censored events are hollow.
    The default is every relation that occurs but START and END, which repeat births and deaths.
    Pass `events` if you already have them, or to show only some. `tiles` is as in `map`.

    >>> ds = cl.datasets.load("city")
    >>> plot = ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.plot.events_map("MERGE")
    """
    ds, title = checked(ds), "Where events happened"
    axes = list(axes_of(ds))
    if not axes:
        return theme.nothing(NO_POSITIONS, title)
    events = relate(ds) if events is None else events
    groups = _by_relation(ds, relations, events, parts.REPEATS)
    if not groups:
        return theme.nothing(_NO_EVENTS, title)
    alone = len(groups) == 1
    points = np.vstack([rows[axes].to_numpy() for rows in groups.values()])
    view = view_of(ds, bulk(ds, points), tiles=tiles, side=SIDE if alone else _PANEL)
    anywhere = _cells(view.project(events[axes].to_numpy()), view, 2)[view.dims]
    backdrop = theme.styled(
        hv.Points(anywhere, view.dims),
        {"size": 2.5, "line_color": None},
        {"s": 3.5},
        color="#D4D4D4",
    )
    panels = [_panel(backdrop, name, rows, axes, view, alone) for name, rows in groups.items()]
    return panels[0] if alone else theme.side_by_side(panels, 4 if view.width < 200 else 3)


def _by_relation(
    ds: xr.Dataset, relations: Any, events: pd.DataFrame | None, unless_asked: tuple[str, ...]
) -> dict[str, pd.DataFrame]:
    """The events of each wanted relation that has some, in the order of a story."""
    if relations is None:
        relations = set(RELATIONS) - set(unless_asked)
    wanted = [relations] if isinstance(relations, str) else list(relations)
    for name in wanted:
        if name not in RELATIONS:
            raise ValueError(f"{name!r} is not a relation. Choose from {', '.join(RELATIONS)}.")
    events = relate(ds) if events is None else events
    events = events[events["relation"].isin(wanted) & events["time"].isin(ds["time"].values[1:])]
    return dict(iter(events.groupby("relation")))


def _cells(xy: Array, view: View, side: float) -> pd.DataFrame:
    """The mean place and number of the points in each square of so many pixels."""
    table = pd.DataFrame(xy[view.holds(xy)], columns=view.dims)
    by_cell = table.groupby(list(((table.to_numpy() - view.low) // (side * view.pixel)).T))
    cells = by_cell.mean().assign(events=by_cell.size())
    return cells.sort_values("events").reset_index(drop=True)


def _panel(
    backdrop: Any, relation: str, rows: pd.DataFrame, axes: list[str], view: View, alone: bool
) -> Any:
    xy, lost = view.project(rows[axes].to_numpy()), rows["censored"].to_numpy()
    cell = _CELL if alone else 0.7 * _CELL
    seen, censored = (_cells(xy[which], view, cell) for which in (~lost, lost))
    most = max(np.max(cells["events"].to_numpy(), initial=1) for cells in (seen, censored))
    widest = min(cell * 0.8 * np.sqrt(most), 1.7 * cell)
    layers = [backdrop]
    for cells, hollow in (censored, True), (seen, False):
        if len(cells):
            size = (hv.dim("events") / most) ** 0.5 * widest
            points = hv.Points(cells, view.dims, ["events"])
            layers.append(theme.marked(points, relation, hollow, size, **parts.hover("events")))
    title = f"{relation}: {(~lost).sum():,}" + (f" + {lost.sum():,} censored" if lost.any() else "")
    note = f"Largest mark: {most:,}."
    if outside := (~view.holds(xy)).sum():
        note += f" Off the map: {outside:,}."
    if alone:
        note += " Grey: any event." + " Hollow: censored." * bool(lost.any())
        return on_map(layers, view, title, note)
    return on_map(layers, view, title, note, xaxis=None, yaxis=None)
