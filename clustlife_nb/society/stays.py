"""Where trajectories were: their stays in clusters, and a set of them followed tick by tick."""

from collections.abc import Hashable, Iterable
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import NOISE, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.censoring import is_lost
from clustlife_nb.core.relations.flows import is_large
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.datamodel.arguments import as_list
from clustlife_nb.datamodel.blocks import Columns, censoring_job, collect
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import names_of
from clustlife_nb.datamodel.settings import rules_of
from clustlife_nb.datamodel.time_axis import step_of
from clustlife_nb.datamodel.unconfirmed import is_unconfirmed
from clustlife_nb.lives.lifetimes import lifetimes
from clustlife_nb.tables.columns import as_table, as_tuples, span_columns
from clustlife_nb.tables.spells import list_spells


def stays(ds: xr.Dataset, *, chained: bool = False) -> pd.DataFrame:
    """List each unbroken stay of a trajectory in a cluster.

    Parameters
    ----------
    chained
        Whether a stay runs on through a change of id, as an episode does: as long as the
        trajectory goes from each cluster to the next in a large flow. So a wait in a queue that
        splits and closes up again is one stay.

    Returns
    -------
    pandas.DataFrame
        A row for each stay, by `trajectory` and time: its `cluster`, `start`, `end` and
        `duration`. `came_from` and `went_to` are the clusters before and after: -1 for none, -2
        for no position or the data's edge. An end is `left_censored` or `right_censored` at a
        -2, and at a censored birth or death. If `chained`, `cluster` is the first one, and
        `clusters` lists them all.

    See Also
    --------
    survival : How long the stays last.
    follow : Some trajectories, tick by tick.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b")
    >>> stays = ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.stays()
    >>> stays[["trajectory", "cluster", "start", "came_from", "went_to"]].head(2)
       trajectory  cluster  start  came_from  went_to
    0           1        0      0         -2        1
    1           1        1      1          0       -2
    """
    ds = tracked(ds)
    found = list_spells(ds, censoring_job(ds, "Finding stays"))
    found = found[found["cluster"] >= 0].reset_index(drop=True)
    first, last = found["first"].to_numpy(), found["last"].to_numpy()
    span = span_columns(ds, first, last)
    life = lifetimes(ds).loc[found["cluster"]].reset_index()
    unseen_start = is_unconfirmed(ds, first) | is_lost(found["came_from"].to_numpy())
    unseen_end = is_unconfirmed(ds, last + 1) | is_lost(found["went_to"].to_numpy())
    columns = {
        "trajectory": ds.indexes["trajectory"].take(found["trajectory"].to_numpy()),
        "cluster": found["cluster"],
        **span,
        "came_from": found["came_from"],
        "went_to": found["went_to"],
        "left_censored": unseen_start | life["left_censored"] & (life["start"] == span["start"]),
        "right_censored": unseen_end | life["right_censored"] & (life["end"] == span["end"]),
    }
    table = as_table(ds, columns)
    return _chained(ds, table) if chained else table


def _chained(ds: xr.Dataset, stays: pd.DataFrame) -> pd.DataFrame:
    """Join each stay to the next, where the trajectory went on in a large flow."""
    flow = stays.groupby(["end", "cluster", "went_to"])["end"].transform("size").to_numpy()
    goes_on = is_large(flow, rules_of(ds).min_cluster) & (stays["went_to"].to_numpy() >= 0)
    first, last = np.flatnonzero(~np.roll(goes_on, 1)), np.flatnonzero(~goes_on)
    table = stays.iloc[first].reset_index(drop=True)
    for name in "end", "went_to", "right_censored":
        table[name] = stays[name].to_numpy()[last]
    ids = stays["cluster"].tolist()
    clusters = [tuple(sorted(set(ids[i : j + 1]))) for i, j in zip(first, last, strict=True)]
    duration = table["end"] - table["start"] + step_of(ds)
    return table.assign(duration=duration, clusters=pd.Series(clusters, dtype=object))


def follow(ds: xr.Dataset, trajectories: Iterable[Hashable]) -> pd.DataFrame:
    """Tell at each tick how many of some trajectories are still together, and where.

    Parameters
    ----------
    trajectories
        Their ids.

    Returns
    -------
    pandas.DataFrame
        A row for each `time`. `cluster` is the one that holds most of them, or -1. It holds
        `together` of them, named in `members`, and has `n_members` in all. Of the rest,
        `elsewhere` are in other clusters, `alone` are in none, and `absent` have no position.

    See Also
    --------
    stays : Each trajectory's clusters, one after another.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.follow([1, 2, 40])
       time  cluster  n_members  together  elsewhere  alone  absent     members
    0     0        0         40         3          0      0       0  (1, 2, 40)
    1     1        1         14         2          1      0       0      (1, 2)
    """
    ds = tracked(ds)
    places = np.unique(places_of(ds, trajectories))
    if not len(places):
        raise ValueError("There is nothing to follow. Give a list of trajectories' ids.")
    rows = pd.DataFrame(collect(partial(_rows_of, places=places), ds, "Following"))
    rows["together"] = rows.groupby(["tick", "cluster"])["tick"].transform("size")
    grouped = rows[rows["cluster"] >= 0]
    main = grouped.sort_values(["together", "cluster"], ascending=[False, True])
    main = main.drop_duplicates("tick").set_index("tick")
    grouped = grouped[grouped["cluster"] == grouped["tick"].map(main["cluster"])]

    n_ticks = ds.sizes["time"]
    together = np.bincount(grouped["tick"], minlength=n_ticks)
    present = np.bincount(rows["tick"], minlength=n_ticks)
    alone = np.bincount(rows.loc[rows["cluster"] == NOISE, "tick"], minlength=n_ticks)
    members = as_tuples(names_of(ds)[grouped["trajectory"]], together)
    columns = {
        "time": ds["time"].values,
        "cluster": main["cluster"].reindex(range(n_ticks), fill_value=NOISE).to_numpy(np.int64),
        "n_members": main["n_members"].reindex(range(n_ticks), fill_value=0).to_numpy(),
        "together": together,
        "elsewhere": present - together - alone,
        "alone": alone,
        "absent": len(places) - present,
        "members": pd.Series(members, dtype=object),
    }
    return as_table(ds, columns)


def places_of(ds: xr.Dataset, trajectories: object) -> Array:
    """Find where one trajectory or several are on their axis."""
    ids = trajectories.values.ravel() if isinstance(trajectories, xr.DataArray) else trajectories
    wanted = pd.Index(as_list(ids))
    places: Array = ds.indexes["trajectory"].get_indexer(wanted)
    if (places < 0).any():
        raise ValueError(
            f"There is no trajectory {wanted[places < 0].tolist()[0]!r}. "
            f"The ids begin {names_of(ds)[:3].tolist()}."
        )
    return places


def _rows_of(frames: Frames, places: Array) -> Columns:
    snapshots = find_snapshots(frames)
    n_members = np.append(snapshots.n_members, 0)[snapshots.of_row]
    wanted = np.isin(frames.trajectory, places)
    own = frames.where(wanted)
    columns = {"tick": own.ticks, "trajectory": own.trajectory, "cluster": own.cluster}
    return columns | {"n_members": n_members[wanted]}
