"""The table of lifetimes."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import ground_length
from clustlife_nb.core.relations.definitions import BIRTHS, DEATHS
from clustlife_nb.core.relations.flows import BACK, count_flows
from clustlife_nb.core.seen.steps import Steps
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import axes_of, is_geographic
from clustlife_nb.datamodel.steps import collect_steps
from clustlife_nb.lives.telling import tell_stories
from clustlife_nb.tables.attributes import with_attributes
from clustlife_nb.tables.columns import RELATION, as_table, local_columns, sorted_by, span_columns
from clustlife_nb.tables.means import mean_places
from clustlife_nb.tables.snapshots import snapshot_columns


def lifetimes(ds: xr.Dataset) -> pd.DataFrame:
    """List each cluster's life: when it was, how it began and ended, and who was in it.

    Returns
    -------
    pandas.DataFrame
        A row for each cluster, indexed by id, with these columns.

        - `start`, `end`, `duration`: its first and last tick, and their difference plus a step.
        - `birth`, `death`: the relations, which are missing at the data's edge.
        - `left_censored`, `right_censored`: that end is at the data's edge, or lost signals
          could explain it.
        - `min_members`, `mean_members`, `max_members`: its size over its ticks.
        - `n_trajectories`: all that were ever members.
        - `turnover`: how many times over they were replaced. That is half the arrivals and
          departures during its life, over its mean size.
        - `distance`: how far it travelled, if there are positions.
        - `lon`, `lat` or `x`, `y`: the mean of its members' positions.
        - `story`: its life in a few words, as `stories` counts them. It is missing if an end is
          censored.
        - `local_start`: `start` on the wall clock, if the zone is known.
        - After `detect(by=...)`, the value of `by` that it began with.

    See Also
    --------
    survival : How long clusters last, allowing for the censored ones.
    stories : The commonest lives.
    lifecycle : The events of one cluster.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b")
    >>> lives = ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.lifetimes()
    >>> lives[["birth", "death", "max_members"]]
              birth  death  max_members
    cluster
    0           NaN  SPLIT           40
    1        DETACH    NaN           14
    2        DETACH    NaN           13
    3        DETACH    NaN           13
    """
    ds = tracked(ds)
    found = snapshot_columns(ds)
    travelled = ground_length(found["shift"], is_geographic(ds))
    by_cluster = pd.DataFrame(
        {"tick": found["tick"], "n": found["n_members"], "travelled": travelled}
    ).groupby(found["cluster"])
    first, last, sizes = by_cluster["tick"].first(), by_cluster["tick"].last(), by_cluster["n"]
    index = first.index.rename("cluster")
    columns = span_columns(ds, first.to_numpy(), last.to_numpy())
    events = life_events(ds)
    ends = ends_of_lives(events, index)
    columns.update(ends)

    arrivals = pd.DataFrame(collect(_arrivals, ds, "Counting members")).groupby("cluster")
    # All who ever came, bar the founders, arrived; all bar those there at the end, left.
    changes = 2 * arrivals.size() - sizes.first() - sizes.last()
    columns["min_members"], columns["mean_members"] = sizes.min(), sizes.mean()
    columns["max_members"] = sizes.max()
    columns["n_trajectories"] = arrivals["trajectory"].nunique()
    columns["turnover"] = changes / 2 / sizes.mean()
    if axes_of(ds):
        columns["distance"] = by_cluster["travelled"].sum()
        columns |= mean_places(ds, found["centre"], found["cluster"], found["n_members"])
    columns["story"] = tell_stories(events, ends)
    columns |= local_columns(ds, "start", first.to_numpy())
    first_rows = np.unique(found["cluster"], return_index=True)[1]
    at_birth = {name: column[first_rows] for name, column in found.items()}
    return as_table(ds, with_attributes(columns, at_birth), index)


def life_events(ds: xr.Dataset) -> pd.DataFrame:
    """List each event's `tick`, `cluster`, `relation`, `censored` and the cluster's `n_members`."""
    events = pd.DataFrame(collect_steps(_events, ds, "Finding fates"))
    return events.assign(relation=pd.Categorical.from_codes(events["relation"], dtype=RELATION))


def ends_of_lives(events: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    """Tell how these clusters were born and died, and whether each end is censored."""
    births, deaths = (
        events[events["relation"].isin(kinds)].set_index("cluster") for kinds in (BIRTHS, DEATHS)
    )
    columns = {
        "birth": births["relation"].reindex(ids),
        "death": deaths["relation"].reindex(ids),
        "left_censored": births["censored"].reindex(ids, fill_value=True),
        "right_censored": deaths["censored"].reindex(ids, fill_value=True),
    }
    return pd.DataFrame(columns)


def _events(steps: Steps) -> Columns:
    snapshots, events = steps.snapshots, steps.events()
    columns = {
        "tick": events.tick,
        "cluster": snapshots.cluster[events.snapshot],
        "relation": events.relation,
        "censored": steps.of_events(events) > 0,
        "n_members": snapshots.n_members[events.snapshot],
    }
    return sorted_by(columns, "tick", "relation")


def _arrivals(frames: Frames) -> Columns:
    """List the members that their cluster did not have at the tick before."""
    snapshots = find_snapshots(frames)
    row_before = count_flows(frames, snapshots, BACK).other_row
    snapshot = snapshots.of_member
    new = (row_before < 0) | (frames.cluster[row_before] != snapshots.cluster[snapshot])
    return {
        "tick": snapshots.tick[snapshot[new]],
        "cluster": snapshots.cluster[snapshot[new]].astype(np.int64),
        "trajectory": frames.trajectory[snapshots.rows[new]],
    }
