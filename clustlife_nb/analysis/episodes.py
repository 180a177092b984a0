"""Episodes: snapshots that meet a condition, chained through time by their large flows.

A queue that splits and closes up again is several clusters, but one episode.
"""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.analysis.moves import SHIFT
from clustlife_nb.core.geometry import distance, from_cartesian, ground_length, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.censoring import is_lost
from clustlife_nb.core.relations.definitions import BIRTHS, DEATHS
from clustlife_nb.core.relations.flows import is_large
from clustlife_nb.dataset.arguments import Duration
from clustlife_nb.dataset.blocks import censoring_job
from clustlife_nb.dataset.schema import axes_of, is_geographic
from clustlife_nb.dataset.settings import rules_of
from clustlife_nb.dataset.time_axis import speed_of, step_of, ticks_lasting
from clustlife_nb.tables.columns import as_table, position_columns
from clustlife_nb.tables.flows import flows
from clustlife_nb.tables.lifetimes import lifetimes
from clustlife_nb.tables.memberships import memberships
from clustlife_nb.tables.snapshots import snapshots
from clustlife_nb.tables.stays import spells

ONSETS, FATES = (*BIRTHS, "grew", "slowed"), (*DEATHS, "shrank", "moved on")
# An episode's start is the mirror image of its end.
_SIDES = (
    ("onset", -1, "birth", "left_censored", "target", ONSETS),
    ("fate", 1, "death", "right_censored", "source", FATES),
)


def ticks_of(ds: xr.Dataset, times: pd.Series) -> Array:
    """Give the places of some times on the axis."""
    return ds.indexes["time"].get_indexer(pd.Index(times))


def keys(tick: pd.Series | Array, cluster: pd.Series) -> pd.Index:
    """Give the index under which `paced_snapshots` lists these snapshots."""
    return pd.Index(np.asarray(tick) * 2**32 + np.asarray(cluster), np.int64)


def paced_snapshots(ds: xr.Dataset, moves: pd.DataFrame) -> pd.DataFrame:
    """List the snapshots with their `tick`, and with the speed by which to judge them slow.

    That is the lower of the cluster's own speed and its median member's, so neither jitter nor a
    few that pass through make a queue fast. At a cluster's first tick it is the lower of its
    next speed, and the speed of the members that came from clusters.
    """
    table = snapshots(ds)
    table["tick"] = ticks_of(ds, table["time"])
    table.index = keys(table["tick"], table["cluster"])

    def pace(moves: pd.DataFrame) -> Array:
        members = moves.groupby(keys(moves["tick"], moves["target"]))
        shift = members[SHIFT].mean().reindex(table.index).to_numpy()
        own = speed_of(ds, ground_length(shift, is_geographic(ds)), table["tick"].to_numpy())
        return np.fmin(own, members["speed"].quantile(0.5, "lower").reindex(table.index).to_numpy())

    table["speed"] = pace(moves[moves["source"] == moves["target"]])
    following = table.groupby("cluster")["speed"].shift(-1)
    arriving = pace(moves[moves["source"] >= 0])
    speed = table["speed"].where(table["cluster"].duplicated(), np.fmin(following, arriving))
    # Where smoothing bridged all members, the cluster is as slow as it is on both sides.
    known = speed.groupby(table["cluster"])
    return table.assign(speed=np.fmax(known.ffill(), known.bfill()), bridged=speed.isna())


def chain(ds: xr.Dataset, chosen: pd.DataFrame, min_duration: Duration | None) -> pd.DataFrame:
    """Give those of the chosen snapshots that are in a long enough `episode`, with its number."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    large = flows(ds).loc[
        lambda flow: is_large(flow["n_members"].to_numpy(), rules_of(ds).min_cluster)
    ]
    tick = ticks_of(ds, large["time"])
    source = chosen.index.get_indexer(keys(tick - 1, large["source"]))
    target = chosen.index.get_indexer(keys(tick, large["target"]))
    both = (source >= 0) & (target >= 0)
    graph = coo_array((np.ones(both.sum()), (source[both], target[both])), (len(chosen),) * 2)
    chained = chosen.assign(episode=connected_components(graph, directed=False)[1])
    shortest = ticks_lasting(ds, "min_duration", min_duration)
    return chained.loc[chained.groupby("episode")["tick"].transform("nunique") >= shortest]


def episode_table(
    ds: xr.Dataset, chained: pd.DataFrame, every: pd.DataFrame, fast: pd.DataFrame, least: int
) -> pd.DataFrame:
    """Make a row for each episode, numbered in order of start.

    `every` holds all the paced snapshots, `fast` the members' moves that are too fast for an
    episode, and `least` is the size that it needs.
    """
    chained = chained.assign(episode=pd.factorize(chained["episode"])[0])
    episodes = chained.groupby("episode")
    start, end = episodes["time"].min(), episodes["time"].max()
    sizes = chained.groupby(["episode", "time"])["n_members"].sum().reset_index()
    peak = sizes.loc[sizes.groupby("episode")["n_members"].idxmax()].set_index("episode")
    clusters = chained.drop_duplicates(["episode", "cluster"]).groupby("episode")["cluster"]
    columns = {
        "start": start,
        "end": end,
        "duration": end - start + step_of(ds),
        **mean_places(ds, chained, chained["episode"], chained["n_members"]),
        "mean_members": sizes.groupby("episode")["n_members"].mean(),
        "max_members": peak["n_members"],
        "peak_time": peak["time"],
        **_throughput(ds, chained),
        **_ends(ds, chained, every, fast, least),
        "clusters": pd.Series([tuple(ids.tolist()) for _, ids in clusters], start.index, object),
    }
    table = as_table(ds, columns, start.index)
    table.attrs["min_members"] = least  # From which `survival` knows what could have been seen.
    return table


def mean_places(
    ds: xr.Dataset, table: pd.DataFrame, groups: pd.Series, weights: pd.Series
) -> dict[str, Array]:
    """Take the weighted mean position of each group of rows, on the sphere for lon/lat."""
    axes, geographic = list(axes_of(ds)), is_geographic(ds)
    xyz = pd.DataFrame(to_cartesian(table[axes].to_numpy(), geographic), table.index)
    placed = weights.where(xyz[0].notna()).groupby(groups).sum()
    means = xyz.mul(weights, axis=0).groupby(groups).sum().div(placed, axis=0)
    return position_columns(ds, from_cartesian(means.to_numpy(), geographic)[:, : len(axes)])


def _throughput(ds: xr.Dataset, chained: pd.DataFrame) -> dict[str, pd.Series]:
    """Count who was in each episode, and measure the median one of their unbroken stays in it."""
    members = memberships(ds)[["time", "trajectory", "cluster", *axes_of(ds)]]
    members["tick"] = ticks_of(ds, members["time"])
    rows = chained.index.get_indexer(keys(members["tick"], members["cluster"]))
    members = members[rows >= 0].assign(episode=chained["episode"].to_numpy()[rows[rows >= 0]])
    members["trajectory"] = pd.factorize(members["trajectory"])[0]
    members = members.sort_values(["episode", "trajectory"], kind="stable")
    begins = (members[["episode", "trajectory", "tick"]].diff() != [0, 0, 1]).any(axis=1)
    stays, axes = members.groupby(begins.cumsum()), list(axes_of(ds))
    episode = stays["episode"].first()
    advance = distance(
        stays[axes].first().to_numpy(), stays[axes].last().to_numpy(), is_geographic(ds)
    )
    return {
        "n_trajectories": members.groupby("episode")["trajectory"].nunique(),
        "median_wait": stays.size().groupby(episode).median() * step_of(ds),
        "median_advance": pd.Series(advance, episode.index).groupby(episode).median(),
    }


def _ends(
    ds: xr.Dataset, chained: pd.DataFrame, every: pd.DataFrame, fast: pd.DataFrame, least: int
) -> pd.DataFrame:
    """Tell how each episode began and ended, judged by its largest cluster at that tick."""
    lives, stays, columns = lifetimes(ds), spells(ds, censoring_job(ds, "Finding stays")), {}
    for name, way, life_end, edge, own, kinds in _SIDES:
        final = chained[
            chained["tick"]
            == chained.groupby("episode")["tick"].transform("max" if way > 0 else "min")
        ]
        last = final.loc[final.groupby("episode")["n_members"].idxmax()].set_index("episode")
        life = lives.loc[last["cluster"]].set_axis(last.index)
        beyond = every.reindex(keys(last["tick"] + way, last["cluster"])).set_axis(last.index)
        tick, other = ("last", "went_to") if way > 0 else ("first", "came_from")
        lost = stays[is_lost(stays[other].to_numpy())]
        n_lost = keys(lost[tick], lost["cluster"]).value_counts()
        n_lost = n_lost.reindex(keys(last["tick"], last["cluster"]), fill_value=0)
        goes_on, too_small = beyond["n_members"].notna(), beyond["n_members"] < least

        # The cluster may go on as a few who leave, while the rest stay where they were.
        n_fast = (
            keys(fast["tick"] - way, fast[own]).value_counts().reindex(final.index, fill_value=0)
        )
        most_moved = (2 * n_fast - final["n_members"]).groupby(final["episode"]).sum() > 0
        changed = np.where(most_moved & ~too_small, kinds[-1], kinds[-2])
        reason = life[life_end].astype(object).mask(goes_on, changed)
        columns[name] = reason.astype(pd.CategoricalDtype(list(kinds)))
        enough = beyond["n_members"] + n_lost.to_numpy() >= least
        columns[edge] = life[edge].mask(
            goes_on, np.where(too_small, enough, beyond["bridged"].eq(True))
        )
    return pd.DataFrame(columns)[["onset", "fate", "left_censored", "right_censored"]]
