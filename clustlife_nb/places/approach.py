"""What is closing in: trajectories on clusters, and clusters on a place."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import ground_length, run_means, to_cartesian, to_chord
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.pairs import rows_beside
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.datamodel.arguments import positive
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.checks import positioned, tracked
from clustlife_nb.datamodel.schema import axes_of, is_geographic
from clustlife_nb.datamodel.time_axis import speed_of
from clustlife_nb.places.areas import checked_point
from clustlife_nb.tables.columns import as_table, position_columns, sorted_by
from clustlife_nb.tables.snapshots import snapshot_columns

TREND = pd.CategoricalDtype(["approaching", "steady", "receding"])
_ROUNDING = 1e-6  # A change of less than this share of a distance is none.


def near(ds: xr.Dataset, neighborhood_radius: float, *, min_speed: float = 0) -> pd.DataFrame:
    """Find the trajectories that are near a cluster without being members.

    Parameters
    ----------
    neighborhood_radius
        How far from its nearest member a trajectory is still near, in the units of `eps`.
    min_speed
        A distance that changes no faster than this is steady.

    Returns
    -------
    pandas.DataFrame
        A row for each `time`, `cluster` and `trajectory`. `distance` is to the nearest member,
        and `closing_speed` is how fast the distance to those same members fell since the tick
        before. `trend` is "approaching", "steady" or "receding", or missing without an earlier
        position.

    See Also
    --------
    approaching : The clusters that close in on a place.

    Examples
    --------
    >>> import pandas as pd
    >>> x = [0, 0, 1, 1, 9, 5]
    >>> fixes = cl.read(pd.DataFrame({"id": list("aabbcc"), "time": [0, 1] * 3, "x": x, "y": 0}))
    >>> cl.resample(fixes).clusters.detect(1, min_cluster=2).clusters.near(5)
       time  cluster trajectory  distance  closing_speed        trend
    0     1        0          c       4.0            4.0  approaching
    """
    ds = tracked(positioned(ds))
    reach = float(to_chord(positive("neighborhood_radius", neighborhood_radius), is_geographic(ds)))
    least = min_speed and positive("min_speed", min_speed)
    found = collect(partial(_near, reach=reach), ds, "Looking around")
    closing = _closing_speed(ds, found["before"], found["distance"], found["tick"])
    trend = np.select([closing > least, closing < -least, np.isnan(closing)], [0, 2, -1], 1)
    columns = {
        "time": ds["time"].values[found["tick"]],
        "cluster": found["cluster"],
        "trajectory": ds.indexes["trajectory"].take(found["trajectory"]),
        "distance": found["distance"],
        "closing_speed": closing,
        "trend": pd.Categorical.from_codes(trend, dtype=TREND),
    }
    return as_table(ds, columns)


def approaching(
    ds: xr.Dataset, place: Sequence[float], *, within: float | None = None, min_speed: float = 0
) -> pd.DataFrame:
    """Find the clusters that come closer to a place.

    A cluster is judged by the members that it also had at the tick before, so a queue that grows
    towards the place is not approaching it.

    Parameters
    ----------
    place
        (lon, lat) or (x, y).
    within
        Clusters farther from the place are left out.
    min_speed
        Clusters that close in no faster than this are left out.

    Returns
    -------
    pandas.DataFrame
        A row for each `time` and `cluster`: its `n_members` and centre, the centre's `distance`
        and `closing_speed`, and `time_to_go`, which is the distance divided by that speed. That is
        in seconds where times are datetimes.

    See Also
    --------
    occupancy : The single trajectories that approach a place.
    near : The trajectories that close in on a cluster.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> ds = ds.clusters.detect(ds.attrs["suggested_eps"])
    >>> ds.clusters.approaching((100, 0))[["time", "cluster", "n_members"]]
       time  cluster  n_members
    0     1        0         32
    """
    ds = tracked(positioned(ds))
    geographic = is_geographic(ds)
    target = to_cartesian(checked_point(ds, "place", place, len(axes_of(ds)))[None], geographic)
    found = snapshot_columns(ds)
    away = to_cartesian(found["centre"], geographic) - target
    distance = ground_length(away, geographic)
    before = ground_length(away - found["shift"], geographic)
    closing = _closing_speed(ds, before, distance, found["tick"])
    keep = closing > (min_speed and positive("min_speed", min_speed))
    if within is not None:
        keep &= distance <= positive("within", within)
    columns = {
        "time": ds["time"].values[found["tick"][keep]],
        "cluster": found["cluster"][keep],
        "n_members": found["n_members"][keep],
        **position_columns(ds, found["centre"][keep]),
        "distance": distance[keep],
        "closing_speed": closing[keep],
        "time_to_go": distance[keep] / closing[keep],
    }
    return as_table(ds, columns)


def _closing_speed(ds: xr.Dataset, before: Array, now: Array, ticks: Array) -> Array:
    return speed_of(ds, np.where(np.abs(before - now) <= _ROUNDING * now, 0, before - now), ticks)


def _near(frames: Frames, reach: float) -> Columns:
    from scipy.spatial import KDTree

    frames = frames.where(~np.isnan(frames.points[:, 0]))
    found, ticks = find_snapshots(frames), frames.ticks
    xyz, owner = to_cartesian(frames.points, frames.geographic), found.of_member
    # Candidates come from a ball round each cluster, so no pairs of members are ever listed.
    centres = run_means(xyz[found.rows], found.offsets)
    extent = np.zeros(len(centres))
    np.maximum.at(extent, owner, np.linalg.norm(xyz[found.rows] - centres[owner], axis=1))
    radii = (extent + reach) * (1 + _ROUNDING)
    apart = 2 * radii.max(initial=1)
    tree = KDTree(
        np.column_stack([xyz, apart * ticks]), 64, compact_nodes=False, balanced_tree=False
    )
    balls = tree.query_ball_point(np.column_stack([centres, apart * found.tick]), radii)
    row = np.fromiter(chain.from_iterable(balls), np.int64)
    snapshot = np.repeat(np.arange(len(balls)), np.fromiter(map(len, balls), np.int64))
    outside = found.of_row[row] != snapshot
    row, snapshot = row[outside], snapshot[outside]

    gaps = _gaps(xyz[found.rows], owner, xyz[row], snapshot)
    close = np.linalg.norm(gaps, axis=1) <= reach
    row, snapshot, gaps = row[close], snapshot[close], gaps[close]
    earlier = np.vstack([xyz, np.full(3, np.nan)])[np.maximum(rows_beside(frames)[0], -1)]
    gaps_before = _gaps(earlier[found.rows], owner, earlier[row], snapshot)
    columns = {
        "tick": ticks[row],
        "cluster": found.cluster[snapshot].astype(np.int64),
        "trajectory": frames.trajectory[row],
        "distance": ground_length(gaps, frames.geographic),
        "before": ground_length(gaps_before, frames.geographic),
    }
    return sorted_by(columns, "tick", "cluster", "trajectory")


def _gaps(members: Array, owner: Array, points: Array, snapshot: Array) -> Array:
    """From each point to the nearest member of its snapshot. NaN where either is unknown."""
    # Unlike SciPy's, this tree keeps a box round each node, so it is quick from outside a crowd.
    from sklearn.neighbors import KDTree

    placed = ~np.isnan(members[:, 0])
    members, owner = members[placed], owner[placed]
    asked = ~np.isnan(points[:, 0]) & np.isin(snapshot, owner)
    gaps = np.full_like(points, np.nan)
    if asked.any():
        # A fourth coordinate sets the snapshots farther apart than any two positions.
        apart = 2 * np.ptp(np.vstack([members, points[asked]]), axis=0).sum() + 1
        tree = KDTree(np.column_stack([members, apart * owner]), leaf_size=10)
        nearest = tree.query(np.column_stack([points[asked], apart * snapshot[asked]]))[1][:, 0]
        gaps[asked] = members[nearest] - points[asked]
    return gaps
