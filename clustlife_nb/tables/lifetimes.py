"""The table of lifetimes."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import ground_length
from clustlife_nb.core.relations.definitions import BIRTHS, DEATHS, RELATIONS
from clustlife_nb.core.relations.events import find_events
from clustlife_nb.core.relations.flows import BACK, count_flows
from clustlife_nb.core.relations.identity import Rules
from clustlife_nb.core.runs import owners
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.dataset.blocks import Columns, censoring_job, collect
from clustlife_nb.dataset.checks import tracked
from clustlife_nb.dataset.schema import axes_of, is_geographic
from clustlife_nb.dataset.settings import rules_of
from clustlife_nb.dataset.time_axis import step_of
from clustlife_nb.tables.attributes import with_attributes
from clustlife_nb.tables.columns import RELATION, as_table
from clustlife_nb.tables.snapshots import snapshot_columns


def lifetimes(ds: xr.Dataset) -> pd.DataFrame:
    """A row for each cluster, indexed by id.

    `start` and `end` are its first and last tick, and `duration` their difference plus a step.
    `birth` and `death` name the relations, or are missing at the data's edge. An end is censored
    there, and where lost signals could explain it. `n_trajectories` counts all that were ever
    members. `turnover` is how many times over they were replaced: half the arrivals and
    departures during its life, over its mean size. `distance` is how far it travelled.

    >>> ds = cl.datasets.load("figure7b")
    >>> lives = ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.lifetimes()
    >>> lives.loc[0, ["death", "left_censored", "max_members"]].tolist()
    ['SPLIT', np.True_, np.int64(40)]
    """
    ds = tracked(ds)
    found = snapshot_columns(ds)
    travelled = ground_length(found["shift"], is_geographic(ds))
    by_cluster = pd.DataFrame(
        {"tick": found["tick"], "n": found["n_members"], "travelled": travelled}
    ).groupby(found["cluster"])
    first, last, sizes = by_cluster["tick"].first(), by_cluster["tick"].last(), by_cluster["n"]
    index = first.index.rename("cluster")
    start, end = ds["time"].values[first], ds["time"].values[last]
    columns = {"start": start, "end": end, "duration": pd.Index(end - start) + step_of(ds)}

    job = censoring_job(ds, "Finding fates")
    ends = pd.DataFrame(collect(partial(_fates, rules=rules_of(ds)), ds, job))
    ends["relation"] = pd.Categorical.from_codes(ends["relation"], dtype=RELATION)
    births, deaths = (
        ends[ends["relation"].isin(kinds)].set_index("cluster") for kinds in (BIRTHS, DEATHS)
    )
    columns["birth"] = births["relation"].reindex(index)
    columns["death"] = deaths["relation"].reindex(index)
    columns["left_censored"] = births["censored"].reindex(index, fill_value=True)
    columns["right_censored"] = deaths["censored"].reindex(index, fill_value=True)

    arrivals = pd.DataFrame(collect(_arrivals, ds, "Counting members")).groupby("cluster")
    # All who ever came, bar the founders, arrived; all bar those there at the end, left.
    changes = 2 * arrivals.size() - sizes.first() - sizes.last()
    columns["min_members"], columns["mean_members"] = sizes.min(), sizes.mean()
    columns["max_members"] = sizes.max()
    columns["n_trajectories"] = arrivals["trajectory"].nunique()
    columns["turnover"] = changes / 2 / sizes.mean()
    if axes_of(ds):
        columns["distance"] = by_cluster["travelled"].sum()
    first_rows = np.unique(found["cluster"], return_index=True)[1]
    at_birth = {name: column[first_rows] for name, column in found.items()}
    return as_table(ds, with_attributes(columns, at_birth), index)


def _fates(frames: Frames, rules: Rules) -> Columns:
    snapshots = find_snapshots(frames)
    events = find_events(frames, snapshots, rules)
    fates = np.flatnonzero(np.isin(RELATIONS, BIRTHS + DEATHS)[events.relation])
    fates = fates[np.argsort(events.tick[fates])]
    return {
        "tick": events.tick[fates],
        "cluster": snapshots.cluster[events.snapshot[fates]],
        "relation": events.relation[fates],
        "censored": events.censored[fates],
    }


def _arrivals(frames: Frames) -> Columns:
    """The members that their cluster did not have at the tick before."""
    snapshots = find_snapshots(frames)
    row_before = count_flows(frames, snapshots, BACK).other_row
    snapshot = owners(snapshots.offsets)
    new = (row_before < 0) | (frames.cluster[row_before] != snapshots.cluster[snapshot])
    return {
        "tick": snapshots.tick[snapshot[new]],
        "cluster": snapshots.cluster[snapshot[new]].astype(np.int64),
        "trajectory": frames.trajectory[snapshots.rows[new]],
    }
