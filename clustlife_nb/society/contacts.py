"""The table of contacts between pairs."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.neighbours.contacts import pieces_of_contacts, whole_contacts
from clustlife_nb.datamodel.arguments import Duration, positive
from clustlife_nb.datamodel.blocks import Columns, map_blocks
from clustlife_nb.datamodel.settings import Settings
from clustlife_nb.datamodel.storage import Block
from clustlife_nb.datamodel.time_axis import whole_ticks
from clustlife_nb.tables.columns import as_table, local_columns, place_columns, span_columns
from clustlife_nb.tracking.neighbours import (
    By,
    Where,
    neighbours_of,
    ready,
    refuse_degrees_as_metres,
)
from clustlife_nb.tracking.plan import pairs_job


def contacts(
    ds: xr.Dataset,
    eps: float,
    *,
    outer_eps: float | None = None,
    by: By = None,
    where: Where = None,
    min_contact: Duration = 1,
    max_relative_speed: float | None = None,
) -> pd.DataFrame:
    """List the contacts: each unbroken run of ticks at which two trajectories are together.

    It needs no `detect`. Time and memory are linear in the pairs that are within `eps`, and more
    than fit into half of the free memory are refused.

    Parameters
    ----------
    eps
        The two are at most this far apart: metres for lon/lat, else the units of x and y.
    outer_eps
        A second, larger radius. A contact is then a run of ticks within `outer_eps`, in which the
        two come within `eps` at least once.
    by, where, min_contact, max_relative_speed
        Further conditions, as in `detect`.

    Returns
    -------
    pandas.DataFrame
        A row for each contact, by `start` and pair. `a` is before `b` on the trajectory axis.
        `start` and `end` are its first and last tick, and `duration` their difference plus a
        step. `min_distance` and `mean_distance` are between the two, and `travelled` is how far
        their midpoint went. The place is that midpoint when they were first closest. An end is
        `left_censored` or `right_censored` at the data's edge, and beside a tick at which either
        has no position, lacks a value that a condition needs, or is left out by `where`.
        `local_start` is on the wall clock, if the zone is known.

    See Also
    --------
    association : The time that each pair spends in one cluster.
    convoys : Larger sets that stay together.

    Examples
    --------
    >>> import pandas as pd
    >>> x = [0, 10, 20, 30, 9, 12, 21, 50]
    >>> table = pd.DataFrame({"id": list("aaaabbbb"), "time": [0, 1, 2, 3] * 2, "x": x, "y": 0})
    >>> cl.resample(cl.read(table)).clusters.contacts(5).iloc[:, :8]
       a  b  start  end  duration  min_distance  mean_distance  travelled
    0  a  b      1    2         2           1.0            1.5        9.5
    """
    ds, names = ready(ds, by, where)
    refuse_degrees_as_metres(ds, positive("eps", eps))
    radii = Settings(eps=eps, outer_eps=outer_eps).rules
    shortest = whole_ticks(ds, "min_contact", min_contact)
    # Runs that are short, or have no meeting, are left out once they are whole. That needs no
    # wide margins, and no second pass.
    settings = Settings(eps=radii.longest_link, **names, max_relative_speed=max_relative_speed)
    neighbours = neighbours_of(ds, settings.checked(ds))

    def of_block(frames: Frames, block: Block) -> Columns:
        pairs = neighbours.pairs(frames, block.first)
        return pieces_of_contacts(frames, pairs, block.start, block.stop, neighbours.reach)

    job = pairs_job("Finding contacts", neighbours, 1, 1)._replace(lists_pairs=True)
    found = whole_contacts(map_blocks(of_block, ds, job))
    is_kept = found["last"] - found["first"] + 1 >= shortest
    if radii.outer_eps:
        is_kept &= found["closest"] <= eps
    if not is_kept.all():
        found = {name: column[is_kept] for name, column in found.items()}
    first, last = found["first"], found["last"]
    mean = found["apart"] / (last - first + 1)
    columns = {
        "a": ds.indexes["trajectory"].take(found["a"]),
        "b": ds.indexes["trajectory"].take(found["b"]),
        **span_columns(ds, first, last),
        "min_distance": found["closest"],
        "mean_distance": np.maximum(mean, found["closest"]),  # The sum is rounded.
        "travelled": found["travelled"],
        **place_columns(ds, found["place"]),
        "left_censored": found["lost_before"] | (first == 0),
        "right_censored": found["lost_after"] | (last == ds.sizes["time"] - 1),
        **local_columns(ds, "start", first),
    }
    return as_table(ds, columns)
