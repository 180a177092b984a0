"""The null model: each trajectory keeps its path, and is shifted in time by its own amount."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.datamodel.arguments import Duration, duration, duration_text
from clustlife_nb.datamodel.blocks import frames_of, without_clusters
from clustlife_nb.datamodel.schema import GRID, RAGGED, kept_names
from clustlife_nb.datamodel.storage import storage_of
from clustlife_nb.datamodel.time_axis import has_datetimes, step_of

Period = Duration | Literal[False] | None
_DAY = pd.Timedelta("1D")


@dataclass(frozen=True)
class Shifts:
    """The ways in which a Dataset's trajectories can be shifted."""

    template: xr.Dataset  # Its axes and attributes, with no ids.
    frames: Frames  # Its positions.
    rows: Array  # Those of the frames, by trajectory and tick,
    ticks: Array  # their ticks,
    offsets: Array  # and where each trajectory's begin.
    period: int  # In ticks.
    n_periods: Array  # The whole ones from each trajectory's first position to its last.
    n_shifts: Array  # The distinct ones of each trajectory, among them no shift at all.

    def draw(self, random: np.random.Generator | None) -> xr.Dataset:
        """Shift each trajectory at random, or without a generator by nothing."""
        frames = self.frames
        if random is not None:
            periods = random.integers(self.n_shifts) - self.n_shifts // 2
            lengths = self.n_periods * self.period
            shifts = periods * self.period % np.maximum(lengths, 1)
            source, who = np.empty_like(self.rows), np.empty_like(frames.trajectory)
            offsets = np.zeros_like(frames.offsets)
            _shift(self.rows, self.ticks, self.offsets, shifts, lengths, source, who, offsets)
            values = {name: column.take(source) for name, column in frames.values.items()}
            points = frames.points.take(source, axis=0)
            frames = replace(frames, offsets=offsets, trajectory=who, points=points, values=values)
        return storage_of(self.template).holding(frames)


def shifts_of(ds: xr.Dataset, period: Period, max_shift: Duration | None) -> Shifts:
    """Work out how the trajectories can be shifted, or refuse if none can."""
    ds = without_clusters(ds)
    own = [*kept_names(ds), "error_radius"]  # A fix's error goes with it.
    frames = frames_of(ds, [k for k in own if k in ds and set(ds[k].dims) in (set(GRID), {RAGGED})])
    rows = np.argsort(frames.trajectory, kind="stable")
    ticks = frames.ticks[rows].astype(np.int32)
    counts = np.bincount(frames.trajectory, minlength=ds.sizes["trajectory"])
    offsets, spans = offsets_of(counts), np.zeros_like(counts)
    spans[counts > 0] = ticks[offsets[1:][counts > 0] - 1] - ticks[offsets[:-1][counts > 0]] + 1

    in_ticks = _period_in_ticks(ds, period)
    n_periods = spans // in_ticks
    n_shifts, length = np.maximum(n_periods, 1), in_ticks * step_of(ds)
    if max_shift is not None:
        most = int(duration("max_shift", max_shift, has_datetimes(ds)) / length + 1e-9)
        if not most:
            raise ValueError(
                f"max_shift must be at least the period of the shifts, {duration_text(length)}, "
                f"but is {max_shift!r}."
            )
        n_shifts = np.minimum(n_shifts, min(2 * most + 1, ds.sizes["time"]))
    if n_shifts.max() < 2:
        advice = "Give a shorter period=, or period=False if nothing in the data is periodic."
        raise ValueError(
            f"No trajectory lasts for two periods of {duration_text(length)}, so none can be "
            f"shifted. {advice if in_ticks > 1 else 'Use data with more ticks.'}"
        )
    return Shifts(ds, frames, rows, ticks, offsets, in_ticks, n_periods, n_shifts)


def _period_in_ticks(ds: xr.Dataset, period: Period) -> int:
    """Give the fewest ticks that make whole periods."""
    step = step_of(ds)
    if period is None:
        period = _DAY if has_datetimes(ds) and ds.sizes["time"] * step >= 2 * _DAY else False
    if period is False:
        return 1
    steps = Fraction(duration("period", period, has_datetimes(ds)) / step)
    return max(steps.limit_denominator(10_000).numerator, 1)


@kernel
def _shift(
    rows: Array,
    ticks: Array,
    offsets: Array,
    shifts: Array,
    lengths: Array,
    source: Array,
    trajectory: Array,
    tick_offsets: Array,
) -> None:
    """Fill in the rows of the shifted frames, by a counting sort.

    Each trajectory wraps within `lengths` of its first tick. What is left over, less than a
    period, stays where it is.
    """
    moved = ticks.copy()
    for who in range(len(shifts)):
        for row in range(offsets[who], offsets[who + 1]):
            end = ticks[offsets[who]] + lengths[who]
            if ticks[row] < end:
                moved[row] += shifts[who] - lengths[who] * (ticks[row] + shifts[who] >= end)
            tick_offsets[moved[row] + 1] += 1
    tick_offsets[:] = tick_offsets.cumsum()
    free = tick_offsets.copy()
    for who in range(len(shifts)):
        for row in range(offsets[who], offsets[who + 1]):
            source[free[moved[row]]], trajectory[free[moved[row]]] = rows[row], who
            free[moved[row]] += 1
