"""Convoys: the sets of trajectories that stay together, whichever cluster they are in."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.convoys import Convoys, ends_in_doubt, find_convoys, path_lengths
from clustlife_nb.core.geometry import EARTH_RADIUS, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.flows import BACK, FORWARD
from clustlife_nb.core.runs import offsets_of, ranges
from clustlife_nb.core.seen.doubt import supposed_ids
from clustlife_nb.core.seen.steps import Steps
from clustlife_nb.datamodel.arguments import Duration, whole_number
from clustlife_nb.datamodel.blocks import Columns
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import axes_of, is_geographic, names_of
from clustlife_nb.datamodel.steps import collect_steps
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.datamodel.time_axis import ticks_lasting
from clustlife_nb.tables.columns import as_table, as_tuples, local_columns, span_columns

MOST_MEMBERS = 100_000_000  # in all the rows together, which take about 2.5 GB to list


def convoys(ds: xr.Dataset, min_members: int, min_duration: Duration) -> pd.DataFrame:
    """Find every set of trajectories that stays within one cluster for some time.

    The cluster may change, so a convoy is followed while it joins and leaves others. Only maximal
    convoys are listed: no member and no tick can be added to one. They can overlap.

    Parameters
    ----------
    ds
        A Dataset with clusters.
    min_members
        The fewest trajectories in a convoy.
    min_duration
        The shortest time, such as "5min", or a number where times are numbers. Each tick counts as
        one step.

    Returns
    -------
    pandas.DataFrame
        A row for each convoy, sorted by start, end and members.

        - `members`, `n_members`: the sorted tuple of ids, and their number.
        - `start`, `end`, `duration`: the first and last tick, and their difference plus a step.
        - `distance`: how far the members' centre travelled, if the Dataset has positions.
        - `left_censored`, `right_censored`: whether it may have begun earlier or gone on longer,
          because the data ends there or lost signals could explain that end.
        - `local_start`: `start` on the wall clock, if the zone is known.

    See Also
    --------
    lifetimes : A row for each cluster, whose members may change.

    References
    ----------
    Portugal, Alencar and Cowan, "Cluster Lifecycle Analysis: Challenges, Techniques, and
    Framework", which asks how to follow a small cluster through larger ones.

    Examples
    --------
    Three stay together throughout, and a fourth is with them for the middle two ticks.

    >>> import pandas as pd
    >>> labels = pd.DataFrame([[0, 0, 0, 0]] * 3 + [[-1, 0, 0, -1]], index=list("abcd"))
    >>> cl.from_labels(labels).clusters.convoys(3, 2)[["members", "start", "end"]]
            members  start  end
    0     (a, b, c)      0    3
    1  (a, b, c, d)      1    2
    """
    ds = tracked(ds)
    min_members = whole_number("min_members", min_members, 1)
    min_ticks = ticks_lasting(ds, "min_duration", min_duration)
    members = collect_steps(_members, ds, Job("Following members", after=1))
    ticks = offsets_of(np.bincount(members["tick"], minlength=ds.sizes["time"]))
    snapshot = members["is_first"].cumsum() - 1
    found = find_convoys(ticks, members["trajectory"], snapshot, min_members, min_ticks)
    n_members = found.stop - found.first
    if n_members.sum() > MOST_MEMBERS:
        raise ValueError(
            f"The {len(n_members):,} convoys have {n_members.sum():,} members in all, and the "
            f"limit is {MOST_MEMBERS:,}. A crowd that trajectories keep entering and leaving has "
            "a great many convoys. Raise min_duration, or leave the crowd out with "
            "detect(where=...)."
        )

    # Sorted by trajectory, a member's earlier ticks are the rows just before its last.
    by_trajectory = np.argsort(members["trajectory"], kind="stable")
    rows = np.empty_like(by_trajectory)
    rows[by_trajectory] = np.arange(len(rows))
    rows = rows[found.order]

    last = members["tick"][found.first]
    first = last - found.n_ticks + 1
    tuples, leaders = _member_tuples(members["trajectory"][found.order], found, names_of(ds))
    columns: dict[str, object] = {
        "members": pd.Series(tuples, dtype=object, copy=False),
        "n_members": n_members,
        **span_columns(ds, first, last),
    }
    if axes_of(ds):
        moves = members["move"].take(by_trajectory, axis=0)
        radius = EARTH_RADIUS if is_geographic(ds) else 0.0
        columns["distance"] = path_lengths(found, rows, moves, radius)
    before, after = members["id_before"][by_trajectory], members["id_after"][by_trajectory]
    columns["left_censored"] = ends_in_doubt(found, rows, before, found.n_ticks - 1)
    columns["right_censored"] = ends_in_doubt(found, rows, after, np.zeros_like(found.n_ticks))
    columns |= local_columns(ds, "start", first)
    # Convoys over the same ticks share no member, so their first members settle the order.
    return as_table(ds, columns).take(np.lexsort([leaders, last, first])).reset_index(drop=True)


def _members(steps: Steps) -> Columns:
    """A row for each member of each snapshot."""
    frames, snapshots, back = steps.frames, steps.snapshots, steps.flows[BACK].other_row
    is_first = np.zeros(len(snapshots.rows), bool)
    is_first[snapshots.offsets[:-1]] = True
    here, there = (
        to_cartesian(frames.points.take(rows, axis=0), frames.geographic)
        for rows in (snapshots.rows, back)
    )
    return {
        "tick": np.repeat(snapshots.tick, snapshots.n_members),
        "trajectory": frames.trajectory[snapshots.rows],
        "is_first": is_first,
        "move": here - there,  # Meaningless after an absence, but no convoy spans one.
        "id_before": supposed_ids(snapshots, steps.flows[BACK], steps.doubt[BACK]),
        "id_after": supposed_ids(snapshots, steps.flows[FORWARD], steps.doubt[FORWARD]),
    }


def _member_tuples(whose: Array, found: Convoys, names: Array) -> tuple[Array, Array]:
    """Each convoy's sorted tuple of ids, and the place of the first on the trajectory axis."""
    sizes = found.stop - found.first
    convoy, rows = ranges(found.first, found.stop)
    places = np.sort(convoy * len(names) + whose[rows]) % len(names)  # Within each convoy.
    return as_tuples(names[places], sizes), places[offsets_of(sizes)[:-1]]
