"""When a position could first have been known. Between two fixes, it waits for the later one."""

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of, parts_of
from clustlife_nb.datamodel.blocks import Columns, collect_blocks
from clustlife_nb.datamodel.schema import TIME_TO_FIX
from clustlife_nb.datamodel.storage import Block, Job
from clustlife_nb.datamodel.time_axis import clock_of

_ROUNDING = 1e-3  # Of a step. The time to a fix is stored in single precision.


class LookAhead:
    """How far a Dataset's positions look ahead."""

    def __init__(self, ds: xr.Dataset) -> None:
        self._cells = self._known_by = np.empty(0, np.int64)
        if TIME_TO_FIX not in ds or ds.attrs.get("method") == "previous" or ds.sizes["time"] < 2:
            return
        job = Job("Finding the fixes", 0, variables=[TIME_TO_FIX])
        rows = collect_blocks(_positions, ds, job, all_positions=True)
        order = np.argsort(rows["trajectory"], kind="stable")
        self._cells = key_of(rows["trajectory"], rows["tick"])[order]
        self._known_by = _next_fix_by(self._cells, rows[TIME_TO_FIX][order] / clock_of(ds)[1])

    def known_by(self, trajectories: Array, ticks: Array) -> Array:
        """Give the tick by which each trajectory's positions, up to its tick here, were known."""
        if not len(self._cells):
            return ticks
        last = self._cells.searchsorted(key_of(trajectories, ticks), "right") - 1
        is_own = (last >= 0) & (parts_of(self._cells[last])[0] == trajectories)
        return np.where(is_own, np.maximum(self._known_by[last], ticks), ticks)


def _positions(frames: Frames, _: Block) -> Columns:
    to_fix = np.asarray(frames.values[TIME_TO_FIX], float)
    columns = {"tick": frames.ticks, "trajectory": frames.trajectory, TIME_TO_FIX: to_fix}
    return {name: column[~np.isnan(to_fix)] for name, column in columns.items()}


def _next_fix_by(cells: Array, to_fix: Array) -> Array:
    """Find a tick by which each position's next fix has surely come. `to_fix` is in steps.

    The time to the nearest fix does not say on which side that is. So look for the first position
    whose fix, on either side, is not before our own tick. Here ticks 1 and 2 wait for tick 3. The
    fix that is near tick 5 may be just after it, so tick 4 waits for tick 6.

    >>> _next_fix_by(np.arange(7), np.array([0, 1, 1, 0, 0.2, 0.2, 0])).tolist()
    [0, 3, 3, 3, 6, 6, 6]
    """
    ticks = parts_of(cells)[1]
    # A run is a trajectory's unbroken positions. On this clock, the runs are far apart.
    run = np.cumsum(np.diff(cells, prepend=-2) > 1)
    clock = run * 2 * (ticks.max(initial=0) + to_fix.max(initial=0) + 1) + ticks
    earliest_fix = np.maximum.accumulate(clock - to_fix)
    last_of_run = run.searchsorted(run, "right") - 1
    later = earliest_fix.searchsorted(clock - _ROUNDING)
    latest_fix = np.append(np.ceil(ticks + to_fix - _ROUNDING), np.inf)[later]
    # A run's last fix comes before the next tick, or that tick would have a position too.
    after_run = ticks[last_of_run] + 1
    return np.where(later > last_of_run, after_run, np.minimum(latest_fix, after_run)).astype(
        np.int64
    )
