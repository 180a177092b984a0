"""Congestion: clusters that are large and slow for long enough."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.arguments import Duration, positive, whole_number
from clustlife_nb.datamodel.checks import positioned, tracked
from clustlife_nb.places.episodes import find_episodes


def congestion(
    ds: xr.Dataset, *, min_members: int, max_speed: float, min_duration: Duration | None = None
) -> pd.DataFrame:
    """Find the queues and crowds: the episodes in which clusters were large and slow.

    Ranks, car parks and anchorages are such episodes too. For traffic jams on roads, use `jams`.
    An episode goes on through merges and splits while a large flow links congested clusters.

    Parameters
    ----------
    min_members
        The fewest members of a congested cluster.
    max_speed
        A cluster is slow if it, or half of its members, go at most this fast: m/s for lon/lat
        and datetimes.
    min_duration
        Shorter episodes are left out.

    Returns
    -------
    pandas.DataFrame
        A row for each `episode`, in order of start, with these columns.

        - `start`, `end`, `duration`: its first and last tick, and their difference plus a step.
        - `lon`, `lat` or `x`, `y`: the mean of its members' positions.
        - `mean_members`, `max_members`, `peak_time`: its size, over all its clusters.
        - `n_trajectories`: how many were ever in it.
        - `median_wait`, `median_advance`: how long a member stays in it without a break, and how
          far it gets meanwhile. Members advance in a queue, and not in a car park. A wait that a
          lost signal cut short counts as at least that long, and the median is missing if there
          are too many such waits to tell it. A wait that the start or end of the data cut short
          counts only as long as it was seen.
        - `onset`, `fate`: how most of its members came and went. It "grew" or "shrank" if they did
          so a few at a time, and "slowed" or "moved on" if they drove in company. Otherwise this is
          its cluster's birth or death. Both are missing at the data's edge.
        - `left_censored`, `right_censored`: that end is at the data's edge, or lost signals
          could explain it.
        - `clusters`: the ids of its clusters.
        - `sizes`: its members at each tick.
        - `local_start`: `start` on the wall clock, if the zone is known.

    See Also
    --------
    jams : Where road traffic is far slower than usual.
    survival : How long the episodes last.
    hotspots : The places where stopped clusters recur.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50)
    >>> crowds = ds.clusters.congestion(min_members=8, max_speed=1, min_duration="2h")
    >>> crowds[["max_members", "onset", "fate"]]  # The stadium's car park.
             max_members onset    fate
    episode
    0                 67  grew  shrank
    """
    ds = tracked(positioned(ds))
    limit = np.full(ds.sizes["time"], positive("max_speed", max_speed))
    return find_episodes(ds, limit, whole_number("min_members", min_members, 1), min_duration)[0]
