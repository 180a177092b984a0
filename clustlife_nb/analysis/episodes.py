"""Episodes: snapshots that meet a condition, chained through time by their large flows.

A queue that splits and closes up again is several clusters, but one episode.
"""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.analysis.moves import SHIFT
from clustlife_nb.core.frames import ABSENT
from clustlife_nb.core.geometry import from_cartesian, ground_length, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import BIRTHS, DEATHS
from clustlife_nb.dataset.arguments import Duration, duration
from clustlife_nb.dataset.schema import axes_of, is_geographic
from clustlife_nb.dataset.settings import rules_of
from clustlife_nb.dataset.time_axis import has_datetimes, speed_of, step_of
from clustlife_nb.tables.columns import as_table, position_columns
from clustlife_nb.tables.flows import flows
from clustlife_nb.tables.lifetimes import lifetimes
from clustlife_nb.tables.snapshots import snapshots

# An episode's start is the mirror image of its end.
_SIDES = (
    ("onset", -1, "birth", "left_censored", "target", "source", ("grew", "slowed")),
    ("fate", 1, "death", "right_censored", "source", "target", ("shrank", "moved on")),
)


def ticks_of(ds: xr.Dataset, times: pd.Series) -> Array:
    return np.asarray(ds.indexes["time"].get_indexer(times))


def paced_snapshots(ds: xr.Dataset, moves: pd.DataFrame) -> pd.DataFrame:
    """The snapshots with their `tick`, and with the speed by which to judge them slow.

    That is the lower of the cluster's own speed and its median member's, so neither jitter nor a
    few that pass through make a queue fast. At a cluster's first tick it is the lower of its
    next speed, and the speed of the members that came from clusters.
    """
    table = snapshots(ds)
    table["tick"] = ticks_of(ds, table["time"])
    keys = pd.MultiIndex.from_frame(table[["tick", "cluster"]])

    def pace(moves: pd.DataFrame) -> Array:
        members = moves.groupby(["tick", "target"])
        shift = members[SHIFT].mean().reindex(keys).to_numpy()
        own = speed_of(ds, ground_length(shift, is_geographic(ds)), table["tick"].to_numpy())
        return np.fmin(own, members["speed"].quantile(0.5, "lower").reindex(keys).to_numpy())

    table["speed"] = pace(moves[moves["source"] == moves["target"]])
    following = table.groupby("cluster")["speed"].shift(-1)
    arriving = pace(moves[moves["source"] >= 0])
    speed = table["speed"].where(table["cluster"].duplicated(), np.fmin(following, arriving))
    # Where smoothing bridged all members, the cluster is as slow as it is on both sides.
    known = speed.groupby(table["cluster"])
    return table.assign(speed=np.fmax(known.ffill(), known.bfill()), bridged=speed.isna())


def chain(ds: xr.Dataset, chosen: pd.DataFrame, min_duration: Duration | None) -> pd.DataFrame:
    """Those of the chosen snapshots that are in a long enough `episode`, with its number."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    large = flows(ds).query("n_members >= @least", local_dict={"least": rules_of(ds).min_cluster})
    tick = ticks_of(ds, large["time"])
    keys = pd.MultiIndex.from_frame(chosen[["tick", "cluster"]])
    source = keys.get_indexer(pd.MultiIndex.from_arrays([tick - 1, large["source"]]))
    target = keys.get_indexer(pd.MultiIndex.from_arrays([tick, large["target"]]))
    both = (source >= 0) & (target >= 0)
    graph = coo_array((np.ones(both.sum()), (source[both], target[both])), (len(keys),) * 2)
    chained = chosen.assign(episode=connected_components(graph, directed=False)[1])
    if min_duration is not None:
        shortest = duration("min_duration", min_duration, has_datetimes(ds)) / step_of(ds)
        chained = chained[
            chained.groupby("episode")["tick"].transform("nunique") >= shortest - 1e-9
        ]
    return chained


def episode_table(
    ds: xr.Dataset, chained: pd.DataFrame, every: pd.DataFrame, fast: pd.DataFrame, least: int
) -> pd.DataFrame:
    """A row for each episode, numbered in order of start.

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
        **_ends(ds, chained, every, fast, least),
        "clusters": pd.Series([tuple(ids.tolist()) for _, ids in clusters], start.index, object),
    }
    table = as_table(ds, columns, start.index)
    table.attrs["min_members"] = least  # From which `survival` knows what could have been seen.
    return table


def mean_places(
    ds: xr.Dataset, table: pd.DataFrame, groups: pd.Series, weights: pd.Series
) -> dict[str, Array]:
    """The weighted mean position of each group of rows, taken on the sphere for lon/lat."""
    axes, geographic = list(axes_of(ds)), is_geographic(ds)
    xyz = pd.DataFrame(to_cartesian(table[axes].to_numpy(), geographic), table.index)
    weights = weights.where(xyz[0].notna())
    means = (
        xyz.mul(weights, axis=0).groupby(groups).sum().div(weights.groupby(groups).sum(), axis=0)
    )
    return position_columns(ds, from_cartesian(means.to_numpy(), geographic)[:, : len(axes)])


def _ends(
    ds: xr.Dataset, chained: pd.DataFrame, every: pd.DataFrame, fast: pd.DataFrame, least: int
) -> pd.DataFrame:
    """How each episode began and ended, judged by its largest cluster at that tick."""
    lives, moves = lifetimes(ds), flows(ds)
    moves["tick"] = ticks_of(ds, moves["time"])
    by_tick = every.set_index(["tick", "cluster"])
    sizes, bridged = by_tick["n_members"], by_tick["bridged"].astype(int)
    columns = {}
    for name, way, life_end, edge, own, other, (resized, moved) in _SIDES:
        order = chained.sort_values(
            ["tick", "n_members"], ascending=[way < 0, False], kind="stable"
        )
        last = order.drop_duplicates("episode").set_index("episode").sort_index()
        life = lives.loc[last["cluster"]].set_axis(last.index)
        lost = moves[moves[other] == ABSENT].set_index(["tick", own])["n_members"]
        beyond = _look_up(sizes, last["tick"] + way, last["cluster"])
        lost = _look_up(lost, last["tick"] + (way > 0), last["cluster"])
        too_small = beyond < least
        # The cluster may go on as a few who leave, while the rest stay where they were.
        final = order[order["tick"] == order["episode"].map(last["tick"])]
        n_fast = _look_up(fast.groupby(["tick", own]).size(), final["tick"] + way, final["cluster"])
        most_moved = (2 * n_fast - final["n_members"]).groupby(final["episode"]).sum() > 0
        went_on = np.where(most_moved & ~too_small, moved, resized)
        reason = life[life_end].astype(object).where(beyond == 0, went_on)
        kinds = BIRTHS if way < 0 else DEATHS
        columns[name] = reason.astype(pd.CategoricalDtype([*kinds, resized, moved]))
        unseen = _look_up(bridged, last["tick"] + way, last["cluster"]) > 0
        doubted = np.where(too_small, beyond + lost >= least, unseen)
        columns[edge] = life[edge].where(beyond == 0, doubted)
    return pd.DataFrame(columns)[["onset", "fate", "left_censored", "right_censored"]]


def _look_up(counts: pd.Series, tick: pd.Series, cluster: pd.Series) -> Array:
    return np.asarray(counts.reindex(pd.MultiIndex.from_arrays([tick, cluster]), fill_value=0))
