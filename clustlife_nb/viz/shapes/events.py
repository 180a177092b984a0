"""The shapes of events by relation, over time and over space."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import RELATIONS
from clustlife_nb.datamodel.arguments import duration_text
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.time_axis import has_datetimes, step_of
from clustlife_nb.tables.events import relate
from clustlife_nb.viz.shapes.alluvial import REPEATS
from clustlife_nb.viz.shapes.backdrop import Backdrop, Ground, ground_of
from clustlife_nb.viz.shapes.palette import MARKS
from clustlife_nb.viz.shapes.scales import Clock
from clustlife_nb.viz.shapes.view import SIDE, View, bulk, view_of
from clustlife_nb.words import counted

_MOST_BARS = 120
_TICKS_PER_BAR = np.array([1, 2, 3, 5, 6, 10, 12, 15, 20, 30])
_PANEL, _CELL = 200, 13  # Pixels.


class EventBars(NamedTuple):
    """A row of bars for each relation. The rows are 1 apart, from the bottom up."""

    relations: list[str]
    bars: pd.DataFrame  # left, bottom, right, top, relation, from, seen, censored, fill, edge
    peaks: pd.DataFrame  # x, y, text
    steps: tuple[float, float]  # the ends of the time axis
    note: str
    clock: Clock


class EventMaps(NamedTuple):
    """A map for each relation, all of one ground."""

    ground: Ground
    marks: dict[str, pd.DataFrame]  # the view's coordinates, seen, censored, diameter, hollow
    notes: dict[str, str]


def event_bars(
    ds: xr.Dataset,
    clock: Clock,
    relations: str | Iterable[str] | None = None,
    events: pd.DataFrame | None = None,
) -> EventBars | None:
    """Give the shapes of `plot.events_over_time`, or None if there are no events."""
    groups = _by_relation(ds, relations, events)
    if not groups:
        return None
    lengths = (_TICKS_PER_BAR * 60 ** np.arange(6)[:, None]).ravel()
    per_bar = int(lengths[(clock.ticks[-1] / lengths <= _MOST_BARS).argmax()])
    # The first tick has no events, so the bars begin after it.
    edges = 0.5 + per_bar * np.arange(np.ceil((clock.ticks[-1] - 0.5) / per_bar) + 1).clip(0)
    span = edges[-1] - edges[0]
    start, stop = edges[0] - 0.01 * span, edges[-1] + 0.09 * span
    # Few bars would be slabs, so they keep to a width.
    middle, half = edges[:-1] + per_bar / 2, min(0.4 * per_bar, 0.03 * span)
    names = list(reversed(groups))
    seen, censored = np.stack([_counts(groups[name], clock, edges) for name in names], axis=1)
    peaks = (seen + censored).max(axis=1)
    one_scale = peaks.max() <= 12
    row, bar = np.nonzero(seen + censored)
    unit = 0.82 / (peaks.max() if one_scale else peaks[row])
    bars = pd.DataFrame(
        {
            "left": clock.numbers(clock.times(middle[bar] - half)),
            "bottom": row.astype(float),
            "right": clock.numbers(clock.times(middle[bar] + half)),
            "top": row + (seen + censored)[row, bar] * unit,
            "relation": np.array(names)[row],
            "from": clock.tooltips(clock.time_at(edges[bar])),
            "seen": seen[row, bar],
            "censored": censored[row, bar],
        }
    )
    bars["fill"] = bars["edge"] = [MARKS[name].colour for name in bars["relation"]]
    # A solid bar for those seen lies on a hollow one for all.
    hollow = bars[bars["censored"] > 0].assign(fill="#FFFFFF")
    bars = pd.concat([hollow, bars.assign(top=row + seen[row, bar] * unit)[bars["seen"] > 0]])
    x = clock.times(edges[-1] + 0.01 * span)
    texts = {"x": x[()], "y": np.arange(len(peaks)) + 0.3, "text": [f"{n:,}" for n in peaks]}

    ticks = "tick" if per_bar == 1 else f"{per_bar} ticks"
    note = f"Events per {duration_text(per_bar * step_of(ds)) if has_datetimes(ds) else ticks}. "
    note += "" if one_scale else "Each row has its own scale. "
    note += "The number on the right is the row's tallest bar."
    if any(rows["censored"].any() for rows in groups.values()):
        note += " Hollow: censored."
    return EventBars(names, bars, pd.DataFrame(texts), (start, stop), note, clock)


def event_maps(
    ds: xr.Dataset,
    relations: str | Iterable[str] | None = None,
    events: pd.DataFrame | None = None,
    backdrop: Backdrop = True,
    tiles: bool = False,
) -> EventMaps | None:
    """Give the shapes of `plot.events_map`, or None if there are no events."""
    groups, axes = _by_relation(ds, relations, events), list(axes_of(ds))
    if not groups:
        return None
    alone = len(groups) == 1
    points = np.vstack([rows[axes].to_numpy() for rows in groups.values()])
    view = view_of(ds, bulk(ds, points), tiles=tiles, side=SIDE if alone else _PANEL)
    maps = EventMaps(ground_of(ds, view, backdrop), {}, {})
    for relation, rows in groups.items():
        maps.marks[relation], maps.notes[relation] = _marks(rows, axes, view, alone)
    # Notes of one length keep the maps of a row level.
    n_lines = max(note.count("\n") for note in maps.notes.values())
    notes = {name: " \n" * (n_lines - note.count("\n")) + note for name, note in maps.notes.items()}
    return maps._replace(notes=notes)


def _by_relation(
    ds: xr.Dataset, relations: str | Iterable[str] | None, events: pd.DataFrame | None
) -> dict[str, pd.DataFrame]:
    """Give the events of each wanted relation that has some, in the order of a story."""
    if relations is None:
        relations = set(RELATIONS) - set(REPEATS)
    wanted = [relations] if isinstance(relations, str) else list(relations)
    for name in wanted:
        if name not in RELATIONS:
            raise ValueError(f"{name!r} is not a relation. Choose from {', '.join(RELATIONS)}.")
    events = relate(ds) if events is None else events
    events = events[events["relation"].isin(wanted) & events["time"].isin(ds["time"].values[1:])]
    return {str(relation): rows for relation, rows in events.groupby("relation", observed=True)}


def _counts(events: pd.DataFrame, clock: Clock, edges: Array) -> Array:
    """Count the events between the edges that were seen, and under that the censored."""
    steps, lost = clock.steps(events["time"]), events["censored"].to_numpy()
    return np.array([np.histogram(steps[which], edges)[0] for which in (~lost, lost)])


def _marks(
    events: pd.DataFrame, axes: list[str], view: View, alone: bool
) -> tuple[pd.DataFrame, str]:
    """Give the events in each square of the map one mark at their mean place, and a note."""
    side = _CELL if alone else 0.7 * _CELL
    xy, lost = view.project(events[axes].to_numpy()), events["censored"].to_numpy()
    inside = view.holds(xy)
    column, row = ((xy[inside] - view.low) // (side * view.pixel)).T
    cell = pd.factorize(column * view.height + row, sort=True)[0]
    n_all, n_lost = np.bincount(cell), np.bincount(cell, lost[inside]).astype(int)
    x, y = (np.bincount(cell, along) / n_all for along in xy[inside].T)
    most, n_seen = n_all.max(initial=1), n_all - n_lost
    # A solid mark for those seen lies on a hollow one for all, like the bars, and large on small.
    order = np.argsort(n_all, kind="stable")
    hollow, solid = order[n_lost[order] > 0], order[n_seen[order] > 0]
    shown, area = np.append(hollow, solid), np.append(n_all[hollow], n_seen[solid]) / most
    widest = np.clip(side * 0.8 * np.sqrt(most), 11, 1.6 * side)
    marks = {
        view.dims[0]: x[shown],
        view.dims[1]: y[shown],
        "seen": n_seen[shown],
        "censored": n_lost[shown],
        "diameter": np.maximum(np.sqrt(area) * widest, 3.5),
        "hollow": np.repeat([1.0, 0.0], [len(hollow), len(solid)]),
    }
    notes = [
        f"{(~lost).sum():,} seen" + (f", {lost.sum():,} censored." if lost.any() else "."),
        f"Largest mark: {counted(most, 'event')}.",
    ]
    if alone and lost.any():
        notes.append("Hollow: censored.")
    if not inside.all():
        notes.append(f"Off the map: {(~inside).sum():,}.")
    return pd.DataFrame(marks), (" " if alone else "\n").join(notes)
