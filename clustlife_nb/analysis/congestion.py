"""Congestion: clusters that are large and slow for long enough."""

import pandas as pd
import xarray as xr

from clustlife_nb.analysis.episodes import chain, episode_table, paced_snapshots
from clustlife_nb.analysis.moves import member_moves
from clustlife_nb.dataset.arguments import Duration, positive, whole_number


def congestion(
    ds: xr.Dataset, *, min_members: int, max_speed: float, min_duration: Duration | None = None
) -> pd.DataFrame:
    """A row for each episode in which clusters were large and slow, in order of start.

    An episode goes on through merges and splits while a large flow links congested clusters;
    `clusters` lists them. Its place is the mean of its members' positions, and its sizes count
    all its clusters. `onset` is a birth's relation, "grew" or "slowed", and `fate` a death's
    relation, "shrank" or "moved on". Both are missing at the data's edge. An end is censored
    there, and where lost signals could explain it.

    Parameters
    ----------
    min_members
        The fewest members of a congested cluster.
    max_speed
        A cluster is slow if it, or half of its members, go at most this fast: m/s for lon/lat
        and datetimes.
    min_duration
        Shorter episodes are left out.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50)
    >>> jams = ds.clusters.congestion(min_members=8, max_speed=1, min_duration="2h")
    >>> jams[["max_members", "onset", "fate"]]  # The stadium's car park.
             max_members onset    fate
    episode
    0                ...  grew  shrank
    """
    least = whole_number("min_members", min_members, 1)
    limit, moves = positive("max_speed", max_speed), member_moves(ds)
    every = paced_snapshots(ds, moves)
    chained = chain(
        ds, every[(every["speed"] <= limit) & (every["n_members"] >= least)], min_duration
    )
    return episode_table(ds, chained, every, moves[moves["speed"] > limit], least)
