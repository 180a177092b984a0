"""The shapes and the words of one cluster's life."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import BIRTHS, DEATHS
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.checks import around
from clustlife_nb.tables.events import lifecycle
from clustlife_nb.viz.shapes.alluvial import REPEATS, SINGLES
from clustlife_nb.viz.shapes.labels import NO_ROOM, place
from clustlife_nb.viz.shapes.scales import WIDTH, Clock

HEIGHT, MARK = 260, 9  # Pixels.
CENSORED = {True: " (censored)", False: ""}
_MOST_SINGLES = 150


class Life(NamedTuple):
    """A cluster's size as a line of steps, with its events stacked over it."""

    id: int
    times: Array
    sizes: Array
    marks: pd.DataFrame  # the events, with x and y
    steps: tuple[float, float]  # the ends of the time axis
    top: float  # in members
    note: str
    clock: Clock


def life_shapes(ds: xr.Dataset, id: int, events: pd.DataFrame | None = None) -> Life:
    """Give the shapes of `plot.life`."""
    ds = around(ds, id)
    ticks, sizes = np.unique(members_of(ds, id)["tick"], return_counts=True)
    story, clock = story_of(ds, id, events), Clock(ds)
    # A size holds until the next tick, which is when a change is noticed.
    edges = np.append(clock.ticks, clock.ticks[-1] + 1)[ticks[0] : ticks[-1] + 2]
    changes = np.flatnonzero(np.diff(sizes, prepend=0, append=0))
    x, y = clock.times(edges[changes]).repeat(2)[1:-1], sizes[changes[:-1]].repeat(2)

    margin = 0.03 * (edges[-1] - edges[0])
    marks, note = merged(story), birth_and_death(story)
    single = marks["relation"].isin(SINGLES)
    if single.sum() > _MOST_SINGLES:
        marks = marks[~single]
        note += " T_ENTER and T_LEAVE are too many to mark."
    tick = ds.indexes["time"].get_indexer(pd.Index(marks["time"]))
    padded = np.pad(sizes, 1)
    level = np.maximum(padded[tick - ticks[0]], padded[tick - ticks[0] + 1])
    member_height = 0.72 * HEIGHT / sizes.max()
    across = (clock.ticks[tick] - edges[0]) / (edges[-1] - edges[0] + 2 * margin) * WIDTH
    lowest = np.column_stack([across, level * member_height + MARK])
    stacked = lowest[:, None] + [[0, k * (MARK + 1)] for k in range(4)]
    stacked[stacked[..., 1] > HEIGHT - MARK / 2] = np.nan
    height = place(stacked, np.tile([MARK - 2, MARK], (len(marks), 1)))[:, 1]
    marks = marks.assign(x=marks["time"], y=height / member_height)
    note += NO_ROOM if marks["y"].isna().any() else ""
    steps, top = (edges[0] - margin, edges[-1] + margin), HEIGHT / member_height
    return Life(id, x, y, marks.dropna(subset="y"), steps, top, note, clock)


def members_of(ds: xr.Dataset, id: int) -> Columns:
    """List the tick, trajectory and point of each of a cluster's members."""

    def own_rows(frames: Frames) -> Columns:
        own = frames.where(frames.cluster == id)
        return {"tick": own.ticks, "trajectory": own.trajectory, "points": own.points}

    return collect(own_rows, ds, "Listing members")


def story_of(ds: xr.Dataset, id: int, events: pd.DataFrame | None) -> pd.DataFrame:
    """List a cluster's events, but for those that repeat its birth and death."""
    events = lifecycle(ds, id) if events is None else events
    return events[(events["cluster"] == id) & ~events["relation"].isin(REPEATS)]


def merged(story: pd.DataFrame) -> pd.DataFrame:
    """One row for like events at a tick, the weightier relations first."""
    keys = ["time", "relation", "censored"]
    merged = story.assign(
        n_members=story.groupby(keys, observed=True)["n_members"].transform("sum")
    )
    merged = merged.drop_duplicates(keys)
    relation = merged["relation"]
    return merged.iloc[np.lexsort([relation.isin(SINGLES), ~relation.isin(BIRTHS + DEATHS)])]


def birth_and_death(story: pd.DataFrame) -> str:
    """How the cluster began and ended, in words."""
    told = []
    for relations, how, towards, edge in (
        (BIRTHS, "Born by", "from", "There from the first tick."),
        (DEATHS, "Ended by", "into", "Still there at the last tick."),
    ):
        rows = story[story["relation"].isin(relations)].itertuples()
        told += [f"{how} {event_text(row, towards)}." for row in rows] or [edge]
    return " ".join(told)


def event_text(event: Any, towards: str) -> str:
    """Tell a row of the events in a few words, such as "SPLIT into 1, 2 (censored)"."""
    others = [*map(str, event.others[:6]), "…"][: len(event.others)]
    text = f"{event.relation} {towards} {', '.join(others)}" if others else event.relation
    return f"{text}{CENSORED[event.censored]}"
