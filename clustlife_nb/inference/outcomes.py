"""What happened to each cluster within a horizon, where all of that horizon could be seen."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.core.seen.steps import Steps
from clustlife_nb.datamodel.blocks import Columns
from clustlife_nb.datamodel.steps import collect_steps
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.tables.at_risk import OUTCOMES, cluster_steps
from clustlife_nb.tables.columns import sorted_by


def outcomes_within(ds: xr.Dataset, outcome: object, horizon: int) -> Array:
    """Tell whether each snapshot's next steps had the outcome: 1, 0, or NaN if they were not seen.

    Only the members' positions decide what was seen. To count an end that came before a lost fix,
    and drop a cluster that lived on to that fix, would make ends look far too common.
    """
    steps = cluster_steps(ds)
    by_life = np.argsort(steps["cluster"], kind="stable")
    life, rows = steps["cluster"][by_life], np.arange(len(by_life))
    end_of_life = life.searchsorted(life, "right")
    if isinstance(outcome, pd.DataFrame) and {"start", "end", "clusters"} <= set(outcome):
        is_event = np.roll(_in_episodes(ds, steps, outcome)[by_life], -1) & (rows + 1 < end_of_life)
    elif isinstance(outcome, str) and outcome in OUTCOMES:
        is_event = steps[outcome][by_life]
    else:
        given = repr(outcome) if isinstance(outcome, str) else f"a {type(outcome).__name__}"
        raise ValueError(
            f"outcome must be one of {', '.join(OUTCOMES)}, or rows of ds.clusters.congestion(...) "
            f"with their start, end and clusters, but is {given}."
        )
    events_before, happened = offsets_of(is_event), np.empty(len(life))
    happened[by_life] = events_before[np.minimum(rows + horizon, end_of_life)] > events_before[rows]
    job = Job("Finding what was seen", after=horizon)
    is_seen = collect_steps(partial(_seen_throughout, horizon=horizon), ds, job)["is_seen"]
    return np.where(is_seen, happened, np.nan)


def _seen_throughout(steps: Steps, horizon: int) -> Columns:
    """Apply the rule for a step at risk to the whole horizon, and to the members at its start."""
    frames, snapshots = steps.given, steps.snapshots
    cells = key_of(frames.trajectory, frames.ticks)
    with_position = np.sort(cells[~np.isnan(frames.points[:, 0])])
    first = cells[snapshots.rows]
    n_positions = with_position.searchsorted(first + horizon, "right")
    n_positions -= with_position.searchsorted(first)
    n_seen = np.add.reduceat(n_positions == horizon + 1, snapshots.offsets[:-1], dtype=np.int64)
    is_seen = (n_seen == snapshots.n_members) | (n_seen >= 2 * steps.rules.min_cluster)

    edges_so_far = np.cumsum(steps.is_edge)
    last = np.minimum(snapshots.tick.astype(np.int64) + horizon, frames.n_ticks)
    is_seen &= edges_so_far[last] == edges_so_far[snapshots.tick]
    columns = {"tick": snapshots.tick, "cluster": snapshots.cluster, "is_seen": is_seen}
    return sorted_by(columns, "tick", "cluster")


def _in_episodes(ds: xr.Dataset, steps: Columns, episodes: pd.DataFrame) -> Array:
    """Tell which snapshots are of an episode's clusters, between its start and its end."""
    listed = episodes[["start", "end", "clusters"]].explode("clusters")
    snapshots = pd.DataFrame(
        {"clusters": steps["cluster"], "time": ds["time"].values[steps["tick"]]}
    )
    pairs = snapshots.reset_index().merge(listed.astype({"clusters": np.int64}), on="clusters")
    during = pairs[pairs["time"].between(pairs["start"], pairs["end"])]
    times = ds.indexes["time"]
    within = listed[(listed["start"] >= times[0]) & (listed["end"] <= times[-1])]
    if len(within.merge(during.drop_duplicates(list(listed)), on=list(listed))) < len(within):
        raise ValueError(
            "These episodes name clusters that this Dataset does not have at their time. Find them "
            "with ds.clusters.congestion(...) on the same Dataset, smoothed or not as it is."
        )
    return np.isin(snapshots.index, during["index"])
