"""Add random error to the fixes behind a Dataset's positions, for `sweep(error=)`."""

from dataclasses import replace

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import from_cartesian, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.blocks import frames_of
from clustlife_nb.datamodel.schema import TIME_TO_FIX, axes_of
from clustlife_nb.datamodel.storage import Block, Job, Written, storage_of
from clustlife_nb.datamodel.time_axis import has_datetimes, step_of


def with_error(ds: xr.Dataset, error: float, seed: int) -> xr.Dataset:
    """Move each fix by a normal error with this standard deviation on each axis."""
    axes, step = axes_of(ds), step_of(ds)
    frames = frames_of(ds, [TIME_TO_FIX] if TIME_TO_FIX in ds else [])
    time_to_fix = np.asarray(frames.values.get(TIME_TO_FIX, np.zeros(len(frames.points))))
    has_fix = time_to_fix <= (step.total_seconds() if has_datetimes(ds) else step) / 2
    errors = error * _unit_errors(frames, has_fix, np.random.default_rng(seed))
    xyz = to_cartesian(frames.points, frames.geographic) + errors
    points = from_cartesian(xyz, frames.geographic)[:, : len(axes)]
    moved = replace(frames, values=dict(zip(axes, points.T, strict=True)))

    def of_block(_: Frames, block: Block) -> Written:
        return Written(moved.window(block.start, block.stop))

    written = storage_of(ds).write(of_block, Job("Adding error", 0))
    return ds.assign({axis: written[axis].assign_attrs(ds[axis].attrs).variable for axis in axes})


def _unit_errors(frames: Frames, has_fix: Array, random: np.random.Generator) -> Array:
    """Draw an error for each tick that has a fix of its own, and interpolate between those.

    A position between two fixes has a blend of their errors. An error of its own would make a
    track wobble more, the finer the step.
    """
    order = np.argsort(frames.trajectory, kind="stable")  # One trajectory after another.
    is_first = np.diff(frames.trajectory[order], prepend=-1) != 0
    is_drawn = has_fix[order] | is_first | np.roll(is_first, -1)  # So no blend has two owners.
    drawn, errors = np.flatnonzero(is_drawn), np.zeros((len(order), 3))
    for axis in range(3 if len(order) else 0):
        errors[order, axis] = np.interp(
            np.arange(len(order)), drawn, random.normal(size=len(drawn))
        )
    return errors
