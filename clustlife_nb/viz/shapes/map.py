"""What a map shows at one tick, as plain tables in the coordinates of a view."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import NOISE, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.datamodel.arguments import whole_number
from clustlife_nb.datamodel.blocks import between, frames_of
from clustlife_nb.datamodel.schema import TIME_TO_FIX, axes_of
from clustlife_nb.datamodel.settings import rules_of
from clustlife_nb.datamodel.time_axis import has_datetimes, local_time, step_of
from clustlife_nb.reporting.evidence import fix_variables
from clustlife_nb.society.stays import places_of
from clustlife_nb.viz.shapes.backdrop import Backdrop, Ground, ground_of
from clustlife_nb.viz.shapes.herds import Herds, find_herds
from clustlife_nb.viz.shapes.labels import LINE_HEIGHT, text_boxes, uncrowded
from clustlife_nb.viz.shapes.outlines import outlines
from clustlife_nb.viz.shapes.palette import cluster_colours
from clustlife_nb.viz.shapes.scales import time_text
from clustlife_nb.viz.shapes.view import View, bulk, view_for
from clustlife_nb.words import counted

TRAIL = 3
_MOST_TRAILS = 1000
_MOST_LABELS, _LABELS_TRIED = 20, 300
_MANY_CLUSTERS = 60  # With more, discs shrink and only the very largest are labelled.


class MapFrame(NamedTuple):
    """`xs` and `ys` hold an array in each row, as Bokeh's patches and multi_line take them."""

    points: pd.DataFrame  # x, y, trajectory, cluster, colour, diameter, bridged; members last
    clusters: pd.DataFrame  # x, y, cluster, n_members, colour, xs, ys (outline), diameter
    trails: pd.DataFrame  # xs, ys, colour: a row a colour, with NaN between trajectories
    labels: pd.DataFrame  # x, y, text
    title: str
    note: str


class Map(NamedTuple):
    """All that the map of one tick shows."""

    ground: Ground
    frame: MapFrame
    ringed: pd.Index  # the names of those who get a ring


def map_at(
    ds: xr.Dataset,
    tick: int,
    trail: int = TRAIL,
    highlight: Iterable[Hashable] = (),
    bounds: Sequence[float] | None = None,
    backdrop: Backdrop = True,
    tiles: bool = False,
    herds: Herds | None = None,
) -> Map:
    """Give the shapes of `plot.map` at one tick, in a view that suits that tick."""
    trail = whole_number("trail", trail, 0)
    frames = frames_of(between(ds, max(tick - trail, 0), tick + 1))
    wanted = frames.points[np.isin(frames.trajectory, places_of(ds, highlight))]
    view = view_for(ds, np.vstack([bulk(ds, frames.points), wanted]), bounds, tiles)
    frame = map_frame(ds, tick, view, trail, herds or find_herds(ds))
    return Map(ground_of(ds, view, backdrop), frame, names_among(ds, highlight))


def names_among(ds: xr.Dataset, trajectories: Iterable[Hashable]) -> pd.Index:
    """Give some ids as the text that a frame's points have."""
    return ds.indexes["trajectory"].take(places_of(ds, trajectories)).astype(str)


def is_bridged(ds: xr.Dataset, frames: Frames) -> Array:
    """Tell which rows have no fix of their own: the nearest fix is nearer to another tick."""
    step = step_of(ds).total_seconds() if has_datetimes(ds) else step_of(ds)
    times = np.asarray(frames.values.get(TIME_TO_FIX, np.zeros(len(frames.points))))
    return np.asarray(times > step / 2)


def map_frame(
    ds: xr.Dataset, tick: int, view: View, trail: int = TRAIL, herds: Herds | None = None
) -> MapFrame:
    """Give the shapes at a tick. Only that tick and those of the trails are read.

    A cluster whose outline is too small to see has a `diameter`, for a disc in its place.
    Colours follow the herds if they are given, and else the ids.
    """
    colours = cluster_colours if herds is None else herds.colours
    frames = frames_of(between(ds, max(tick - trail, 0), tick + 1), fix_variables(ds))
    now = frames.window(frames.n_ticks - 1, frames.n_ticks)
    rows = np.flatnonzero(np.isfinite(now.points).all(axis=1))
    rows = rows[np.argsort(now.cluster[rows], kind="stable")]
    xy, cluster = view.project(now.points[rows]), now.cluster[rows]
    seen = view.holds(xy)
    dot = float(np.clip(0.13 * view.width / np.sqrt(max(seen.sum(), 1)), 1.6, 6))
    points = pd.DataFrame(
        {
            "x": xy[:, 0],
            "y": xy[:, 1],
            "trajectory": ds.indexes["trajectory"].take(now.trajectory[rows]).astype(str),
            "cluster": cluster,
            "colour": colours(cluster),
            "diameter": np.where(cluster == NOISE, dot, dot + 1),
            "bridged": is_bridged(ds, now)[rows],
        }
    )
    member = cluster != NOISE
    clusters = outlined(ds, xy[member], cluster[member], view)
    clusters["colour"] = colours(clusters["cluster"].to_numpy())

    notes = [f"{counted(len(clusters), 'cluster')} among {counted(len(rows), 'position')}"]
    if not seen.all():
        notes[0] += f", {(~seen).sum():,} off the map"
    if len(axes_of(ds)) == 3:
        notes.append("Seen from above")
    crowded = seen.sum() > _MOST_TRAILS
    if crowded and frames.n_ticks > 1:
        notes.append("Too many for trails")
    trailing = rows[:0] if crowded else rows[seen]
    trails = trails_of(frames, now.trajectory[trailing], now.cluster[trailing], view, herds)
    note = ". ".join(notes) + "." if len(rows) else "Nobody has a position at this time."
    labels = cluster_labels(clusters, clusters["cluster"].astype(str), view)
    return MapFrame(points, clusters, trails, labels, _title(ds, tick), note)


def outlined(ds: xr.Dataset, xy: Array, group: Array, view: View) -> pd.DataFrame:
    """Give the middle and the outline of each group of points, which come sorted by group."""
    ids, sizes = np.unique(group, return_counts=True)
    offsets = offsets_of(sizes)
    pixels = (xy - view.low) / view.pixel
    # Less than half of eps, so that an outline stays true however far one zooms in.
    margin = min(0.45 * (rules_of(ds).eps or np.inf) / (view.pixel * view.ground)[0], 9)
    rings = outlines(pixels, offsets, margin)
    across = np.ptp(rings, axis=1).max(axis=1)
    rings = rings * view.pixel + view.low
    middle = np.add.reduceat(xy, offsets[:-1]) / sizes[:, None]
    disc = np.minimum(4 + 2.4 * np.sqrt(sizes), 26) * (0.7 if len(ids) > _MANY_CLUSTERS else 1)
    return pd.DataFrame(
        {
            "x": middle[:, 0],
            "y": middle[:, 1],
            "cluster": ids,
            "n_members": sizes,
            "colour": cluster_colours(ids),
            "xs": pd.Series(list(rings[..., 0]), dtype=object),
            "ys": pd.Series(list(rings[..., 1]), dtype=object),
            "diameter": np.where(across < np.minimum(disc, 14), disc, 0),
        }
    )


def broken_line(tracks: Array, view: View) -> Array:
    """Tracks (track, tick, xy) as one line, with NaN between them and at the map's seam."""
    line = np.pad(tracks, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
    if view.projection not in ("degrees", "tiles"):
        return line
    half_way_round = np.ptp(view.project(view.centre + np.array([[-90, 0], [90, 0]]))[:, 0])
    return np.insert(line, np.flatnonzero(abs(np.diff(line[:, 0])) > half_way_round) + 1, np.nan, 0)


def trails_of(
    frames: Frames, trajectories: Array, cluster: Array, view: View, herds: Herds | None = None
) -> pd.DataFrame:
    """Give the tracks of some trajectories through the frames, in their clusters' colours."""
    place = pd.Index(trajectories).get_indexer(pd.Index(frames.trajectory))
    rows = place >= 0
    tracks = np.full((len(trajectories), frames.n_ticks, 2), np.nan)
    tracks[place[rows], frames.ticks[rows]] = view.project(frames.points[rows])
    colours = cluster_colours(cluster) if herds is None else herds.colours(cluster)
    lines = [(*broken_line(tracks[colours == one], view).T, one) for one in pd.unique(colours)]
    return pd.DataFrame(lines, columns=["xs", "ys", "colour"])


def cluster_labels(clusters: pd.DataFrame, texts: pd.Series, view: View) -> pd.DataFrame:
    """Give a text over each outline, for the largest clusters first and as far as there is room."""
    shown = clusters.assign(text=texts)[view.holds(clusters[["x", "y"]].to_numpy())]
    shown = shown.sort_values("n_members", ascending=False, kind="stable")[:_LABELS_TRIED]
    tops = [(xs[ys.argmax()], ys.max()) for xs, ys in zip(shown["xs"], shown["ys"], strict=True)]
    over_disc = shown[["x", "y"]].to_numpy() + np.outer(shown["diameter"], [0, view.pixel[1] / 2])
    top = np.where(shown[["diameter"]] > 0, over_disc, np.reshape(tops, (-1, 2)))
    boxes = text_boxes(shown["text"])
    pixels = (top - view.low) / view.pixel + [0, 0.65 * LINE_HEIGHT]
    pixels = pixels.clip(boxes / 2, [view.width, view.height] - boxes / 2)
    middles = (shown[["x", "y"]].to_numpy() - view.low) / view.pixel
    most = _MOST_LABELS if len(clusters) <= _MANY_CLUSTERS else 5
    kept = uncrowded(pixels, boxes, (middles, 0 * middles))[:most]
    x, y = (pixels[kept] * view.pixel + view.low).T
    return pd.DataFrame({"x": x, "y": y, "text": shown["text"].iloc[kept].to_numpy()})


def _title(ds: xr.Dataset, tick: int) -> str:
    time = ds["time"].values[tick]
    if not has_datetimes(ds):
        return f"Time {time_text(ds, time)}"
    utc = pd.Timestamp(time)  # As the tables have it, and as `map` takes it.
    differs = local_time(ds, pd.Index([utc]))[0] != utc
    return time_text(ds, time) + (f" ({utc:%H:%M} UTC)" if differs else "")
