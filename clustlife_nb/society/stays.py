"""Where trajectories were: their stays in clusters, and a set of them followed tick by tick."""

from collections.abc import Hashable, Iterable
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import ABSENT, NOISE, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.relations.flows import BACK, FORWARD, is_large, other_ids
from clustlife_nb.core.seen.steps import Steps
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.datamodel.arguments import as_list
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import names_of
from clustlife_nb.datamodel.settings import rules_of
from clustlife_nb.datamodel.steps import collect_steps
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.datamodel.time_axis import step_of
from clustlife_nb.tables.columns import as_table, as_tuples, local_columns, span_columns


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
        for no position or the data's edge. An end is `left_censored` or `right_censored` at that
        edge, or if a lost fix could explain it. If `chained`, `cluster` is the first one, and
        `clusters` lists them all. `local_start` is on the wall clock, if the zone is known.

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
    found = collect_steps(_ends_of_stays, ds, Job("Finding stays", after=1))
    order = np.argsort(found["trajectory"], kind="stable")
    first, last = (
        order[(found[beside] != found["cluster"])[order]] for beside in ("came_from", "went_to")
    )
    columns = {
        "trajectory": ds.indexes["trajectory"].take(found["trajectory"][first]),
        "cluster": found["cluster"][first],
        **span_columns(ds, found["tick"][first], found["tick"][last]),
        "came_from": found["came_from"][first],
        "went_to": found["went_to"][last],
        "left_censored": found["left_censored"][first],
        "right_censored": found["right_censored"][last],
        **local_columns(ds, "start", found["tick"][first]),
    }
    table = as_table(ds, columns)
    return _chained(ds, table) if chained else table


def _ends_of_stays(steps: Steps) -> Columns:
    """List the members whose stay begins or ends at a tick."""
    snapshots, own = steps.snapshots, steps.snapshots.of_member
    columns = {
        "tick": snapshots.tick[own].astype(np.int64),
        "trajectory": steps.frames.trajectory[snapshots.rows],
        "cluster": snapshots.cluster[own].astype(np.int64),
    }
    for way, beside, end in (BACK, "came_from", "left"), (FORWARD, "went_to", "right"):
        flows = steps.flows[way]
        columns[beside] = np.append(other_ids(snapshots, flows.other), ABSENT)[flows.of_member]
        columns[f"{end}_censored"] = steps.doubt[way] > 0
        if steps.left_out is not None:  # They count as lost, but have a position.
            cells = key_of(columns["tick"] + way, columns["trajectory"])
            columns[beside][np.isin(cells, steps.left_out.cells)] = NOISE
    ids = columns["cluster"]
    rows = np.flatnonzero((columns["came_from"] != ids) | (columns["went_to"] != ids))
    return {name: column[rows] for name, column in columns.items()}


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
