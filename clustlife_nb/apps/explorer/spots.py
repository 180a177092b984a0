"""Where and when a row of a finding is to be seen, and its evidence."""

from collections.abc import Hashable, Sequence
from html import escape
from typing import NamedTuple

import holoviews as hv
import numpy as np
import pandas as pd

from clustlife_nb.apps.explorer.code import Named, bounds_of
from clustlife_nb.apps.explorer.look import id_list
from clustlife_nb.apps.explorer.run import Run, clusters_at
from clustlife_nb.core.frames import ABSENT
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.time_axis import tick_of
from clustlife_nb.reporting.explain import as_html
from clustlife_nb.reporting.headlines import longest_life, span_text
from clustlife_nb.society.stays import places_of
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.event_distance import event_distance
from clustlife_nb.viz.shapes.storyline_lines import by_tick
from clustlife_nb.viz.shapes.view import view_of
from clustlife_nb.words import counted

_SMALLER = 0.8  # A map of its own must leave room for the words above it.


class Spot(NamedTuple):
    """A tick for the map, and evidence under it. With no tick, the evidence is itself a map."""

    html: str
    evidence: Named | None
    preview: hv.Overlay | None  # The evidence as it is on the screen.
    tick: int | None = None
    ringed: Sequence[Hashable] = ()


def low(evidence: Named) -> hv.Overlay:
    """Give a copy of a plot over time that fits under the map."""
    size: dict[str, object] = {
        "frame_width": None,
        "frame_height": 90,
        "responsive": True,
        "toolbar": None,
    }
    size["xlabel"] = ""
    plot: hv.Overlay = theme.styled(evidence.value.clone(), size)
    return plot


def of_cluster(run: Run, cluster: int, why: str = "", tick: int | None = None) -> Spot:
    """Show a cluster at a tick, or else when it was largest, and its life."""
    when = ""
    if tick is None:
        sizes = run.found.then("snapshots", "clusters.snapshots").value
        own = sizes[sizes["cluster"] == cluster]
        tick, when = tick_of(run.ds, own["time"].iloc[own["n_members"].argmax()]), " at its largest"
    ids = clusters_at(run.ds, tick)
    members = ids.index[ids == cluster]
    html = (
        f"{escape(why)} <b>Cluster {cluster}{when}, with {counted(len(members), 'member')}:</b> "
        f"{id_list(members)}"
    )
    life = run.found.then("life", "clusters.plot.life", cluster, events=run.events)
    return Spot(html, life, low(life), tick, members.tolist())


def of_kind(run: Run, by: str, value: Hashable) -> Spot:
    """Show where the clusters were whose members share this value of `by`."""
    lives = run.lives.then("own", "copy")  # Under another name, as other plots need them all.
    lives = lives.where(f"own[{by!r}] == {value!r}", lambda table: table[by] == value)
    html = f"<b>Where {escape(f'{by} {value}')} was in a cluster.</b> {longest_life(lives.value)}"
    picture = run.found.then(
        "own_map", "clusters.plot.congestion_map", lives, **_bounds(run, lives)
    )
    frame = picture.value.opts.get(backend="bokeh").kwargs
    size = {name: int(_SMALLER * frame[name]) for name in ("frame_width", "frame_height")}
    return Spot(html, picture, theme.styled(picture.value.clone(), size))


def _bounds(run: Run, lives: Named) -> dict[str, tuple[float, ...]]:
    """Give the keyword for a map of just these clusters and their surroundings."""
    if lives.value.empty:
        return {}
    view = view_of(run.ds, lives.value[list(axes_of(run.ds))].to_numpy())
    return {"bounds": bounds} if (bounds := bounds_of(view)) else {}


def of_pair(run: Run, pair: Sequence[Hashable], note: str = "") -> Spot:
    """Show two trajectories in the middle of their longest time together."""
    a, b = by_tick(run.ds, places_of(run.ds, pair), "cluster", ABSENT).T
    is_together, are_present = (a == b) & (a >= 0), (a != ABSENT) & (b != ABSENT)
    names = f"<b>{escape(' and '.join(map(str, pair)))}</b>"
    if not are_present.any():
        raise ValueError("These two never had a position at the same tick.")
    start, stop = _longest_run(is_together if is_together.any() else are_present)
    html = f"{names} were never in one cluster. The map shows a tick at which both had a position."
    if is_together.any():
        html = (
            f"{names} were in one cluster at {is_together.sum():,} of the "
            f"{counted(are_present.sum(), 'tick')} at which both had a position. The map shows "
            f"the middle of their longest time together, which had {counted(stop - start, 'tick')}."
        )
    together = run.found.then("together", "clusters.plot.follow", list(pair))
    return Spot(f"{html} {note}", together, low(together), (start + stop) // 2, pair)


def _longest_run(flags: Array) -> tuple[int, int]:
    """Give the start and the stop of the longest run of true values.

    >>> _longest_run(np.array([True, False, True, True]))
    (2, 4)
    """
    starts, stops = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).T
    longest = (stops - starts).argmax()
    return int(starts[longest]), int(stops[longest])


def of_fission(run: Run, table: Named, row: pd.DataFrame) -> Spot:
    """Show a row of `fission_fusion`, with the distances that decided it."""
    chosen = table.item("chosen", row.index[0])
    event, told = chosen.value, run.ds.clusters.explain(chosen.value)
    before, after = (" | ".join(map(id_list, event[side])) for side in ("before", "after"))
    html = f"<b>A {event['kind']} of</b> {before} <b>into</b> {after}{as_html(told.evidence)}"
    members = [id for party in event["after"] for id in party]
    if not axes_of(run.ds):
        return Spot(html, None, None, tick_of(run.ds, event["time"]), members)
    distances = theme.styled(
        event_distance(run.ds, event, 210, 80), {"toolbar": None, "xlabel": ""}
    )
    evidence = run.found.then("event", "clusters.plot.event", chosen)
    return Spot(html, evidence, distances, tick_of(run.ds, event["time"]), members)


def of_queue(run: Run, table: Named, row: pd.DataFrame) -> Spot:
    """Show a row of `congestion` when it was largest."""
    ids = clusters_at(run.ds, tick_of(run.ds, row["peak_time"].iloc[0]))
    return _of_episode(run, table, row, "Queue", ids.index[ids.isin(row["clusters"].iloc[0])])


def of_jam(run: Run, table: Named, jammed: Named, row: pd.DataFrame) -> Spot:
    """Show a row of `jams` when it was largest. `jammed` lists their vehicles at each tick."""
    tick, rows = tick_of(run.ds, row["peak_time"].iloc[0]), jammed.value
    places = rows.loc[(rows["episode"] == row.index[0]) & (rows["tick"] == tick), "trajectory"]
    return _of_episode(run, table, row, "Jam", run.ds.indexes["trajectory"].take(places))


def _of_episode(run: Run, table: Named, row: pd.DataFrame, noun: str, members: pd.Index) -> Spot:
    episode = row.iloc[0]
    at_least = "at least " if episode["left_censored"] or episode["right_censored"] else ""
    html = (
        f"<b>{noun} {row.index[0]}</b> lasted {at_least}{span_text(episode['duration'])}, and "
        f"{episode['n_trajectories']:,} were in it at some time. The map shows it at its largest, "
        f"with {counted(len(members), 'member')}: {id_list(members)}"
    )
    chosen = table.item("chosen", row.index.tolist())
    sizes = run.found.then("sizes", "clusters.plot.congestion", chosen)
    return Spot(html, sizes, low(sizes), tick_of(run.ds, episode["peak_time"]), members.tolist())
