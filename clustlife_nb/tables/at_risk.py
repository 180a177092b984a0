"""The table of steps at risk, on which rates, survival and forecasts rest."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.movers import Parting, find_movers
from clustlife_nb.core.relations.flows import BACK, FORWARD
from clustlife_nb.core.seen.risk import find_risk
from clustlife_nb.core.seen.steps import Steps
from clustlife_nb.datamodel.blocks import Columns
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import axes_of, kept_names
from clustlife_nb.datamodel.steps import collect_steps
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.tables.attributes import member_values, with_attributes
from clustlife_nb.tables.columns import as_table, snapshot_rows, sorted_by
from clustlife_nb.tables.features import feature_columns
from clustlife_nb.tables.formation import places_in_group
from clustlife_nb.tables.trajectory_steps import trajectory_steps, trajectory_table

OUTCOMES = ("ends", "divides", "fuses")
MEMBER_OUTCOMES = ("leaves", "moves_off")
OUTCOMES_PER = {
    "cluster": OUTCOMES,
    "member": MEMBER_OUTCOMES,
    "trajectory": ("in_cluster", "joins"),
}


def at_risk(
    ds: xr.Dataset, per: Literal["cluster", "member", "trajectory"] = "cluster"
) -> pd.DataFrame:
    """List the steps in which a change could have been seen, and what happened in each.

    A cluster's step to the next tick is at risk if all its members have a position at both ends,
    or at least twice `min_cluster` of them have. Steps at the data's edges, and those that
    smoothing cannot judge, are not. What happened in the step plays no part. So you can choose rows
    by the columns that describe them, and the mean of an outcome in those rows is a fair rate.

    Parameters
    ----------
    per
        "cluster" gives a row for each cluster and step, and "member" a row for each of its members
        that has a position at both ends. "trajectory" gives a row for each trajectory that has a
        position at both ends, in a cluster or not, unless at the start `where` leaves it out
        or it has no value of `by`.

    Returns
    -------
    pandas.DataFrame
        The rows are sorted by `time`, which is the start of the step. These columns describe it:

        - `age`: the cluster's ticks so far, this one included. NaN if its birth is censored.
        - `n_members`, `extent`, `speed` and the centre, as in `snapshots`.
        - `longest_link`: the least `eps` that would chain all its members.
        - `spread`: the root mean square difference of its members' velocities from their mean,
          over the step before.
        - `hour`: on the local clock if that is known, and otherwise as the file wrote it.
        - `daylight`: "day" while the sun is up at that place, and else "night". It needs degrees
          and a known time zone.
        - `time_to_fix`: the longest time from any of its positions, at either end, to a real fix.
          It is in seconds if times are datetimes.
        - For a cluster, its value of `by`. For a member, its `trajectory`, `ahead` and
          `off_centre` as in `memberships`, and each attribute that was kept. A kept attribute
          that has the name of another column, such as "age", becomes "kept_age".

        A trajectory's row has its `cluster` (or -1), its own `speed`, `hour`, `daylight`,
        `time_to_fix` and position, and each attribute that was kept.

        The last columns say what happened in the step, among those that were seen. A parting or
        meeting does not count if it comes only from the loss or return of a linking member.

        - `ends`: this is the cluster's last tick.
        - `divides`: its members are then in two or more parties, in a fission or a shuffle.
        - `fuses`: some are then in a party with a trajectory from outside it.
        - `leaves`, of a member: the cluster divides, and it is not in the largest party. If
          parties tie, as when a pair parts, none is the largest.
        - `moves_off`, of a member: it is in the party whose members travel farthest, over this
          step and the next, as the `mover` of `fission_fusion` is.
        - `in_cluster`, of a trajectory: it is in a cluster at the start.
        - `joins`, of a trajectory: it is free at the start and in a cluster at the end, and not
          merely because a companion's lost signal came back.

    See Also
    --------
    survival : The product, over ages, of one less the rate of ending.
    fission_fusion : The divisions and fusions as events.

    Examples
    --------
    >>> import pandas as pd
    >>> labels = pd.DataFrame([[-1, 0, 0, 0, 0]] * 2 + [[-1, 0, 0, -1, -1]], index=list("abc"))
    >>> cl.from_labels(labels, min_cluster=2).clusters.at_risk()
       time  cluster  age  n_members   ends  divides  fuses
    0     1        0  1.0          3  False    False  False
    1     2        0  2.0          3  False     True  False
    2     3        0  3.0          2  False    False  False
    """
    if not isinstance(per, str) or per not in OUTCOMES_PER:
        raise ValueError(f'per must be "cluster", "member" or "trajectory", but is {per!r}.')
    ds = tracked(ds)
    if per == "trajectory":
        return trajectory_table(ds, trajectory_steps(ds))
    return step_table(ds, per)


def step_table(
    ds: xr.Dataset, per: str, shared: Sequence[str] = (), *, longest_link: bool = True
) -> pd.DataFrame:
    """Make the table of `at_risk` for clusters or members.

    A cluster's row also has the commonest value among its members of each attribute in `shared`.
    """
    steps = cluster_steps(ds)
    features, found = feature_columns(ds, shared, longest_link)
    members = member_steps(ds, kept_names(ds)) if per == "member" else None
    rows = np.flatnonzero(steps["at_risk"]) if members is None else snapshot_rows(steps, members)
    columns: dict[str, object] = {"time": ds["time"].values[steps["tick"][rows]]}
    columns["cluster"] = steps["cluster"][rows]
    if members is not None:
        columns["trajectory"] = ds.indexes["trajectory"].take(members["trajectory"])
    columns["age"] = steps["age"][rows]
    columns |= {name: column[rows] for name, column in features.items()}
    outcomes = {name: steps[name][rows] for name in OUTCOMES}
    if members is not None:
        outcomes |= {name: members[name] for name in MEMBER_OUTCOMES}
        if axes_of(ds):
            columns |= places_in_group(ds, members["points"], found, rows)
    attributes = members or {name: column[rows] for name, column in found.items()}
    return as_table(ds, with_attributes(columns, attributes, outcomes))


def cluster_steps(ds: xr.Dataset) -> Columns:
    """A row for every snapshot, by `tick` and `cluster`, with its `age` and its step forward.

    That has the fields of `Risk`, and `in_doubt`: it is the cluster's last, and that is censored.
    """
    found = collect_steps(_of_clusters, ds, Job("Finding steps at risk", after=1))
    born = np.full(found["cluster"].max(initial=0) + 1, np.nan)
    births = np.flatnonzero(found.pop("is_seen_birth"))
    born[found["cluster"][births]] = found["tick"][births]
    return found | {"age": found["tick"] - born[found["cluster"]] + 1}


def member_steps(ds: xr.Dataset, attributes: Sequence[str] = ()) -> Columns:
    """A row for each member's step at risk, by `tick`, `cluster` and `trajectory`."""
    job = Job("Finding members at risk", after=2, variables=attributes)
    return collect_steps(partial(_of_members, attributes=attributes), ds, job)


def _of_clusters(steps: Steps) -> Columns:
    snapshots, risk = steps.snapshots, find_risk(steps)
    columns = {
        "tick": snapshots.tick.astype(np.int64),
        "cluster": snapshots.cluster.astype(np.int64),
        "n_members": snapshots.n_members,
        "is_seen_birth": (snapshots.before < 0) & (steps.of_fates(BACK) == 0),
        "in_doubt": (snapshots.after < 0) & (steps.of_fates(FORWARD) > 0),
        **{name: getattr(risk, name) for name in ("at_risk", "n_seen", *OUTCOMES)},
    }
    return sorted_by(columns, "tick", "cluster")


def _of_members(steps: Steps, attributes: Sequence[str]) -> Columns:
    frames, snapshots, risk = steps.frames, steps.snapshots, find_risk(steps)
    own, out = snapshots.of_member, steps.flows[FORWARD]
    parted = np.flatnonzero((risk.divides & risk.at_risk)[own] & (out.other_row >= 0))
    flow = out.of_member[parted]
    party = np.where(out.other[flow] >= 0, flow, len(out.own) + parted)
    parting = Parting(snapshots.rows[parted], np.full(len(parted), FORWARD), own[parted], party)
    moves_off = np.zeros(len(own), bool)
    moves_off[parted] = find_movers(frames, parting, 1)[0]

    chosen = np.flatnonzero(risk.member_at_risk)
    rows = snapshots.rows[chosen]
    columns = {
        "tick": snapshots.tick[own[chosen]].astype(np.int64),
        "cluster": snapshots.cluster[own[chosen]].astype(np.int64),
        "trajectory": frames.trajectory[rows],
        "points": frames.points[rows],
        "changes": risk.changes[chosen],
        "in_doubt": steps.doubt[FORWARD][chosen] > 0,
        "leaves": risk.leaves[chosen],
        "moves_off": moves_off[chosen],
        **member_values(replace(frames, values={k: frames.values[k][rows] for k in attributes})),
    }
    return sorted_by(columns, "tick", "cluster")
