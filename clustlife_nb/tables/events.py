"""The table of events."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.relations.definitions import ARRIVING, RELATIONS
from clustlife_nb.core.relations.events import Events
from clustlife_nb.core.runs import offsets_of, select_runs
from clustlife_nb.core.seen.steps import Steps
from clustlife_nb.core.snapshots import centres
from clustlife_nb.datamodel.blocks import Columns
from clustlife_nb.datamodel.checks import around, tracked
from clustlife_nb.datamodel.schema import axes_of, names_of
from clustlife_nb.datamodel.settings import by_names
from clustlife_nb.datamodel.steps import collect_steps
from clustlife_nb.tables.attributes import shared_values, with_attributes
from clustlife_nb.tables.columns import RELATION, as_table, local_columns, position_columns
from clustlife_nb.tables.snapshots import cluster_motion, snapshot_columns


def relate(ds: xr.Dataset) -> pd.DataFrame:
    """List the events: each time that one of the 14 relations holds for a cluster.

    Returns
    -------
    pandas.DataFrame
        A row for each event. `time` is the later of the two ticks, `relation` the relation's name
        and `cluster` the id. `others` are the other clusters concerned, and `members` the
        `n_members` trajectories. `censored` marks events that lost signals could explain, and
        after `smooth` those within its window of the data's edges. The last columns are the
        cluster's centre, its state `moving` if you called `motion`, and its value of `by` if that
        was given. They are from the earlier tick where something leaves or ends, and otherwise from
        the later. Where the zone is known, `local_time` is `time` on its wall clock.

    See Also
    --------
    explain : The working behind the events of one tick.
    lifecycle : The events of one cluster.

    References
    ----------
    Portugal, Alencar and Cowan (2019). *Spatial-Temporal Cluster Relations: A Foundation for
    Trajectory Cluster Lifetime Analysis.* arXiv:1911.02105. Section III.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b")
    >>> events = ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.relate()
    >>> events[["relation", "cluster", "others", "n_members"]].head(4)
      relation  cluster     others  n_members
    0    SPLIT        0  (1, 2, 3)         40
    1      END        0         ()         40
    2    START        1         ()         14
    3   DETACH        1       (0,)         14
    """
    return events_of(tracked(ds), None)


def lifecycle(ds: xr.Dataset, id: int) -> pd.DataFrame:
    """List one cluster's events, in order.

    Parameters
    ----------
    id
        The cluster.

    Returns
    -------
    pandas.DataFrame
        Its rows of `relate`.

    See Also
    --------
    lifetimes : A row for each cluster.
    plot.life : The same as a picture.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.lifecycle(0)["relation"].tolist()
    ['SPLIT', 'END']
    """
    return events_of(around(ds, id), [id])


def events_of(ds: xr.Dataset, only: ArrayLike | None) -> pd.DataFrame:
    """List the events of some clusters of a tracked Dataset, or of all."""
    names, by = names_of(ds), by_names(ds)
    work = partial(_events, names=names, singles=_singles(names), by=by, only=only)
    found = collect_steps(work, ds, "Relating")
    columns = {
        "time": ds["time"].values[found["tick"]],
        "relation": pd.Categorical.from_codes(found["relation"], dtype=RELATION),
        "cluster": found["cluster"],
        # As a Series, or pandas would scan the tuples for a better type.
        "others": pd.Series(found["others"], dtype=object, copy=False),
        "members": pd.Series(found["members"], dtype=object, copy=False),
        "n_members": found["n_members"],
        "censored": found["censored"],
        **position_columns(ds, found["centre"]),
    }
    if "moving" in ds and axes_of(ds):
        states = snapshot_columns(ds, only)
        tick = found["tick"].astype(np.int64) - (found["relation"] >= len(ARRIVING))
        keys = key_of(states["tick"], states["cluster"])
        rows = keys.searchsorted(key_of(tick, found["cluster"]))
        columns["moving"] = cluster_motion(ds, states)[rows]
    local = local_columns(ds, "time", found["tick"])
    return as_table(ds, with_attributes(columns | local, found))


def _events(
    steps: Steps, names: Array, singles: Array, by: list[str], only: ArrayLike | None
) -> Columns:
    frames, snapshots = steps.frames, steps.snapshots
    events = steps.events()
    if only is not None:
        events = _some(events, np.flatnonzero(np.isin(snapshots.cluster[events.snapshot], only)))
    cluster = snapshots.cluster[events.snapshot].astype(np.int64)
    # Within a block, 64 bits are ample for the three.
    key = (events.tick.astype(np.int64) << 31 | cluster) * len(RELATIONS) + events.relation
    order = np.argsort(key, kind="stable")

    eventful = np.bincount(events.snapshot) > 0
    centre = centres(frames, snapshots, np.flatnonzero(eventful))
    ids, others = np.unique(events.others, return_inverse=True)
    ids = ids.astype(object)
    return {
        "tick": events.tick[order],
        "relation": events.relation[order],
        "cluster": cluster[order],
        "others": _tuples(others, events.n_others, ids, _singles(ids))[order],
        "members": _tuples(events.members, events.n_members, names, singles)[order],
        "n_members": events.n_members[order],
        "censored": steps.of_events(events)[order] > 0,
        "centre": centre.take(offsets_of(eventful)[events.snapshot[order]], axis=0),
        **shared_values(frames, snapshots, events.snapshot[order], by),
    }


def _some(events: Events, rows: Array) -> Events:
    members = events.members[select_runs(offsets_of(events.n_members), rows)[0]]
    others = events.others[select_runs(offsets_of(events.n_others), rows)[0]]
    each = (column[rows] for column in events[:5])
    return Events._make([*each, members, events.n_others[rows], others])


def _singles(names: Array) -> Array:
    return np.fromiter(zip(names.tolist()), object, len(names))


def _tuples(places: Array, lengths: Array, names: Array, singles: Array) -> Array:
    """Runs of places as tuples of names. Most hold one name or none, and those are shared."""
    offsets = offsets_of(lengths)
    tuples = np.empty(len(lengths), object)
    tuples.fill(())
    one = lengths == 1
    tuples[one] = singles[places[offsets[:-1][one]]]
    for length in np.flatnonzero(np.bincount(lengths)[2:]) + 2:
        runs = np.flatnonzero(lengths == length)
        flat = iter(names[places[offsets[runs, None] + np.arange(length)]].ravel().tolist())
        # A list for each tuple on the way would set off the garbage collector again and again.
        tuples[runs] = np.fromiter(zip(*[flat] * length, strict=True), object, len(runs))
    return tuples
