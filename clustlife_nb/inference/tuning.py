"""Choosing `eps` from how far apart neighbours are."""

import math
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import ground_length, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.arguments import whole_number
from clustlife_nb.datamodel.blocks import map_blocks, without_clusters
from clustlife_nb.datamodel.checks import positioned
from clustlife_nb.datamodel.holes import with_every_tick
from clustlife_nb.datamodel.storage import Block, storage_of
from clustlife_nb.tables.columns import as_table

_SAMPLED_TICKS, _SAMPLED_POSITIONS = 1000, 300_000
_FEWEST_CONTACTS = 100  # With fewer, the share that lasts is too rough to act on.


def neighbour_distances(ds: xr.Dataset, min_cluster: int = 3) -> pd.DataFrame:
    """Find, for each position, the smallest `eps` that would make it a core point.

    Large data is sampled at evenly spaced ticks.

    Parameters
    ----------
    min_cluster
        As in `detect`.

    Returns
    -------
    pandas.DataFrame
        A row for each `time` and `trajectory`. `distance` is the radius that holds its nearest
        `min_cluster` - 1 neighbours. `distance_before` is the radius that held the same neighbours
        a tick earlier, and is NaN if one of them had no position.

    See Also
    --------
    suggest_eps : One number from this table.
    plot.neighbour_distances : Its histogram.

    Examples
    --------
    >>> import pandas as pd
    >>> fixes = cl.read(pd.DataFrame({"id": [1, 2, 3], "time": 0, "x": [0, 1, 5], "y": 0}))
    >>> cl.resample(fixes, 1).clusters.neighbour_distances(2)["distance"].tolist()
    [1.0, 1.0, 4.0]
    """
    ds = with_every_tick(without_clusters(positioned(ds)))
    needed = max(whole_number("min_cluster", min_cluster, 1), 2)
    n_ticks = ds.sizes["time"]
    n_positions = storage_of(ds).n_rows
    stride = math.ceil(max(n_ticks / _SAMPLED_TICKS, n_positions / _SAMPLED_POSITIONS))
    work = partial(_sampled, needed=needed, stride=min(stride, n_ticks))
    rows = [row for part in map_blocks(work, ds, "Finding neighbours") for row in part]
    tick, trajectory, now, before = np.hstack([np.empty((4, 0)), *rows])
    columns = {
        "time": ds["time"].values[tick.astype(int)],
        "trajectory": ds.indexes["trajectory"].take(trajectory.astype(int)),
        "distance": now,
        "distance_before": before,
    }
    return as_table(ds, columns)


def suggest_eps(ds: xr.Dataset, min_cluster: int = 3) -> float:
    """A value of `eps` to start from. Check it with `sweep`, and against what you know.

    It is the threshold that best divides the neighbour distances into near and far, by Otsu's
    method on their logarithms. It is at least twice the median of the near distances. If most
    contacts at that distance last only one tick, as in dense traffic, it is lowered until half of
    them last two ticks.

    Parameters
    ----------
    min_cluster
        As in `detect`.

    Returns
    -------
    float
        The distance, to two digits.

    See Also
    --------
    neighbour_distances : What it is judged from.
    sweep : Whether a finding depends on it.

    References
    ----------
    Otsu (1979). A threshold selection method from gray-level histograms. *IEEE Transactions on
    Systems, Man, and Cybernetics* 9(1).

    Examples
    --------
    >>> cl.datasets.load("figure7a").clusters.suggest_eps()
    2.2
    """
    return eps_from(neighbour_distances(ds, min_cluster))


def eps_from(neighbours: pd.DataFrame) -> float:
    """What `suggest_eps` makes of a table of neighbour distances."""
    now = np.sort(neighbours["distance"].to_numpy())
    now = now[now > 0]
    if not len(now):
        raise ValueError(
            "No eps can be suggested: too few trajectories are present at once, at distinct "
            "places. Lower min_cluster, resample with a longer max_gap, or choose eps yourself."
        )
    n_near = _otsu(np.log(now))
    cut = math.sqrt(now[n_near - 1] * now[min(n_near, len(now) - 1)])
    widest = max(cut, 2 * float(np.median(now[:n_near])))

    candidates = widest * 0.9 ** np.arange(40)
    known = neighbours[["distance", "distance_before"]].dropna()
    contacts, lasting = (
        np.sort(distances).searchsorted(candidates, "right")
        for distances in (known["distance"], known.max(axis=1))
    )
    steady = (contacts >= _FEWEST_CONTACTS) & (2 * lasting >= contacts)
    return float(f"{candidates[steady.argmax()]:.2g}")  # The widest, if none is steady.


def _otsu(ordered: Array) -> int:
    """How many of the sorted values lie below the cut with most variance between its sides."""
    below = np.arange(1, len(ordered))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * (len(ordered) - below))
    return int(between.argmax()) + 1 if len(between) else 1


def _sampled(frames: Frames, block: Block, needed: int, stride: int) -> list[Array]:
    """For each sampled tick, four rows: the tick, the trajectories, and their two distances."""
    from scipy.spatial import KDTree

    found = []
    for tick in range(block.start + (stride // 2 - block.start) % stride, block.stop, stride):
        at = tick - block.first
        now, before = frames.window(at, at + 1), frames.window(max(at - 1, 0), at)
        if len(now.points) < needed:
            continue
        xyz = to_cartesian(now.points, frames.geographic)
        earlier = np.full_like(xyz, np.nan)
        _, here, there = np.intersect1d(now.trajectory, before.trajectory, return_indices=True)
        earlier[here] = to_cartesian(before.points[there], frames.geographic)
        nearest = KDTree(xyz).query(xyz, needed)[1].T
        distances = [
            np.max([ground_length(points[k] - points, frames.geographic) for k in nearest], axis=0)
            for points in (xyz, earlier)
        ]
        found.append(np.vstack([np.full(len(xyz), tick), now.trajectory, *distances]))
    return found
