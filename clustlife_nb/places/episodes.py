"""Episodes: snapshots that meet a condition, chained through time by their large flows.

A queue that splits and closes up again is several clusters, but one episode.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.geometry import distance
from clustlife_nb.core.graphs import components
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.relations.flows import is_large
from clustlife_nb.core.seen.doubt import could_be_enough
from clustlife_nb.datamodel.arguments import Duration
from clustlife_nb.datamodel.checksums import RUN, run_of
from clustlife_nb.datamodel.schema import axes_of, is_geographic
from clustlife_nb.datamodel.settings import rules_of
from clustlife_nb.datamodel.time_axis import step_of, ticks_lasting
from clustlife_nb.lives.fates import FATES, ONSETS
from clustlife_nb.lives.kaplan_meier import median_lengths
from clustlife_nb.lives.lifetimes import ends_of_lives, life_events
from clustlife_nb.places.moves import member_moves, paced_snapshots
from clustlife_nb.tables.columns import as_table, as_tuples, local_columns, span_columns
from clustlife_nb.tables.means import mean_places

# An episode's start is the mirror image of its end.
_SIDES = (
    ("onset", -1, "birth", "left_censored", "before", ONSETS),
    ("fate", 1, "death", "right_censored", "after", FATES),
)


def find_episodes(
    ds: xr.Dataset, limit: Array, least: int, min_duration: Duration | None, stops: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Make a row for each episode in order of start, and list its snapshots with their `episode`.

    Those have `least` members or more, and a speed of at most their tick's `limit`. With `stops`,
    stopped ones count too, and an episode needs one.
    """
    moves = member_moves(ds)
    every = paced_snapshots(ds, moves)
    stopped = every["moving"] == 0 if stops else False
    chosen = ((every["speed"] <= limit[every["tick"]]) | stopped) & (every["n_members"] >= least)
    chained = every.assign(episode=_chains(ds, moves, every, chosen.to_numpy()))[chosen]
    n_ticks = chained.groupby("episode")["tick"].transform("nunique")
    min_ticks = ticks_lasting(ds, "min_duration", min_duration)
    chained = chained[n_ticks >= min_ticks]
    if stops:
        chained = chained[chained.groupby("episode")["moving"].transform("min") == 0]
    chained["episode"] = pd.factorize(chained["episode"])[0]

    clusters = chained.drop_duplicates(["episode", "cluster"]).groupby("episode")["cluster"]
    members = moves.join(chained["episode"], "snapshot", "inner")
    ends = _ends(ds, chained, every.join(_departures(moves, limit)), least)
    own_columns = {
        **_throughput(ds, members, ends),
        **_as_most_went(ds, ends, members, limit),
        "clusters": pd.Series([tuple(ids.tolist()) for _, ids in clusters], dtype=object),
    }
    table = episode_table(ds, chained, own_columns)
    # From these, `survival` and `forecast` know what could have been seen, and when.
    table.attrs |= {"min_members": least, "min_ticks": min_ticks, RUN: run_of(ds)}
    return table, chained


def episode_table(
    ds: xr.Dataset, parts: pd.DataFrame, own_columns: Mapping[str, object]
) -> pd.DataFrame:
    """Make a row for each episode or jam: its times, place and size, and columns of its own.

    `parts` has a row for each part of one at each tick, with its `episode`, counted from 0, its
    `tick`, its `n_members` and its position.
    """
    sizes = parts.groupby(["episode", "tick"])["n_members"].sum().reset_index()
    episodes = sizes.groupby("episode")
    first, last = episodes["tick"].min().to_numpy(int), episodes["tick"].max().to_numpy(int)
    peak = sizes.loc[episodes["n_members"].idxmax()]
    columns = {
        **span_columns(ds, first, last),
        **mean_places(ds, parts[list(axes_of(ds))], parts["episode"], parts["n_members"]),
        "mean_members": episodes["n_members"].mean(),
        "max_members": peak["n_members"].to_numpy(),
        "peak_time": ds["time"].values[peak["tick"]],
        **own_columns,
        "sizes": as_tuples(sizes["n_members"].to_numpy(), np.bincount(sizes["episode"])),
        **local_columns(ds, "start", first),
    }
    return as_table(ds, columns, episodes.size().index)


def _chains(ds: xr.Dataset, moves: pd.DataFrame, every: pd.DataFrame, chosen: Array) -> Array:
    """Label the snapshots, so that chosen ones share a label if large flows link them."""
    flows = moves[moves["went_to"] >= 0].groupby(["snapshot", "went_to"]).size()
    large = flows.index[is_large(flows.to_numpy(), rules_of(ds).min_cluster)]
    source, went_to = large.to_frame().to_numpy().T
    tick, cluster = every[["tick", "cluster"]].to_numpy().T
    target = key_of(tick, cluster).searchsorted(key_of(tick[source] + 1, went_to))
    both = chosen[source] & chosen[target]
    return components([(source[both], target[both])], len(chosen))


def _throughput(ds: xr.Dataset, members: pd.DataFrame, ends: pd.DataFrame) -> dict[str, pd.Series]:
    """Count who was in each episode, and measure the median one of their unbroken waits in it."""
    members = members.sort_values(["episode", "trajectory", "tick"])
    begins = (members[["episode", "trajectory", "tick"]].diff() != [0, 0, 1]).any(axis=1)
    first, last = members[begins], members[begins.shift(-1, fill_value=True)]
    episode, axes = first["episode"].to_numpy(), list(axes_of(ds))
    waits = members.groupby(begins.cumsum())
    entered, left = waits[axes].first().to_numpy(), waits[axes].last().to_numpy()
    advance = distance(entered, left, is_geographic(ds))

    # A lost signal can cut one wait short, or it can cut the episode short and all waits with it.
    is_cut_short = np.zeros(len(first), bool)
    for (_, way, _, censored, side, _), rows in zip(_SIDES, (first, last), strict=True):
        outward = way * rows["tick"]
        with_episode = outward == outward.groupby(episode).transform("max")
        is_in_doubt = (rows[f"doubt_{side}"] > 0) | (
            with_episode & ends[censored].to_numpy(bool)[episode]
        )
        is_cut_short |= (is_in_doubt & ~rows[f"at_edge_{side}"]).to_numpy(bool)
    return {
        "n_trajectories": members.groupby("episode")["trajectory"].nunique(),
        "median_wait": median_lengths(waits.size().to_numpy(), is_cut_short, episode) * step_of(ds),
        "median_advance": pd.Series(advance).groupby(episode).median(),
    }


def _departures(moves: pd.DataFrame, limit: Array) -> pd.DataFrame:
    """Count each snapshot's members that are in doubt, or too fast, in the steps to and from it."""
    flags = {
        "doubted_before": moves["doubt_before"] > 0,
        "doubted_after": moves["doubt_after"] > 0,
        "at_edge_before": moves["at_edge_before"],
        "at_edge_after": moves["at_edge_after"],
        "fast_before": moves["speed"] > limit[moves["tick"]],
        "fast_after": moves["next_speed"] > np.roll(limit, -1)[moves["tick"]],
    }
    return pd.DataFrame(flags).groupby(moves["snapshot"]).sum()


def _ends(ds: xr.Dataset, chained: pd.DataFrame, every: pd.DataFrame, least: int) -> pd.DataFrame:
    """Tell how each episode began and ended, judged by its largest cluster at that tick."""
    lives = ends_of_lives(life_events(ds), pd.Index(every["cluster"].unique()))
    by_cluster, columns = every.groupby("cluster"), {}
    # A cluster is slow at a tick if it came there slowly, so it was last fast a step earlier.
    fast = {-1: by_cluster["fast_before"].shift(fill_value=0), 1: every["fast_after"]}
    for name, way, life_end, edge, side, kinds in _SIDES:
        outward = way * chained["tick"]
        final = chained[outward == outward.groupby(chained["episode"]).transform("max")]
        rows = final.groupby("episode")["n_members"].idxmax()
        last = every.loc[rows].set_axis(rows.index)
        beyond = by_cluster[["n_members", "bridged"]].shift(-way).loc[rows].set_axis(rows.index)
        life = lives.reindex(last["cluster"]).set_axis(rows.index)
        goes_on, too_small = beyond["n_members"].notna(), beyond["n_members"] < least

        # The cluster may go on as a few who leave, while the rest stay where they were.
        excess = 2 * fast[way].loc[final.index] - final["n_members"]
        most_moved = excess.groupby(final["episode"]).sum() > 0
        changed = np.where(most_moved & ~too_small, kinds[-1], kinds[-2])
        reason = life[life_end].astype(object).mask(goes_on, changed)
        columns[name] = reason.astype(pd.CategoricalDtype(list(kinds)))
        enough = could_be_enough(beyond["n_members"], last[f"doubted_{side}"], least)
        doubted = np.where(too_small, enough, beyond["bridged"].eq(True))
        columns[edge] = life[edge].mask(goes_on, doubted) | (last[f"at_edge_{side}"] > 0)
    return pd.DataFrame(columns)[["onset", "fate", "left_censored", "right_censored"]]


def _as_most_went(
    ds: xr.Dataset, ends: pd.DataFrame, members: pd.DataFrame, limit: Array
) -> pd.DataFrame:
    """Let the many decide the fate, where under half of the peak's number were left at the end.

    A queue of 150 that drains to 6 shrank, whatever those 6 then do. But it moved on if most of
    the others drove off in company. The same goes for the onset.
    """
    episode, tick = members["episode"], members["tick"]
    sizes = members.groupby(["episode", "tick"])["tick"].transform("size")
    peak_size = sizes.groupby(episode).transform("max")
    own_keys = key_of(members["trajectory"], tick)
    motions = {
        -1: ("came_from", members["speed"] > limit[tick]),
        1: ("went_to", members["next_speed"] > np.roll(limit, -1)[tick]),
    }
    for name, way, *_, kinds in _SIDES:
        outward = way * tick
        at_end = outward == outward.groupby(episode).transform("max")
        past_peak = outward >= outward.where(sizes == peak_size).groupby(episode).transform("max")
        goes = past_peak & ~at_end & ~np.isin(own_keys + way, own_keys)
        other_cluster, is_fast = motions[way]
        company = members.groupby(["snapshot", other_cluster])["tick"].transform("size").to_numpy()
        in_company = (members[other_cluster] >= 0) & is_large(company, rules_of(ds).min_cluster)
        most_moved = (
            2 * (goes & is_fast & in_company).groupby(episode).sum() > goes.groupby(episode).sum()
        )
        few_are_left = (at_end & (2 * sizes < peak_size)).groupby(episode).any()
        is_decided = few_are_left & ends[name].notna()
        ends.loc[is_decided, name] = np.where(most_moved, kinds[-1], kinds[-2])[is_decided]
    return ends
