"""The null model for movements: each track's recorded periods are rolled within blocks of time.

We do not shuffle identities at each tick, because that would ignore that a track is continuous.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.runs import offsets_of, owners
from clustlife_nb.datamodel.arguments import Duration, duration, duration_text
from clustlife_nb.datamodel.blocks import frames_of, without_clusters
from clustlife_nb.datamodel.schema import GRID, RAGGED, axes_of
from clustlife_nb.datamodel.time_axis import has_datetimes, local_time, step_of

Period = Duration | Literal[False] | None
MANY_SHIFTS = 1_000_000  # They are counted no further.
_DAY, _WEEK = pd.Timedelta("1D"), 7


@dataclass(frozen=True)
class Shifts:
    """The ways in which a Dataset's trajectories can be shifted.

    A cell is a trajectory at a tick, as one number. A ring is the periods of one block in which one
    trajectory was recorded. A draw turns each ring by its own random amount.
    """

    template: xr.Dataset  # Its axes and attributes, with no ids.
    frames: Frames  # Its positions.
    rows: Array  # Those of the frames, by trajectory and tick,
    cells: Array  # their cells,
    places: Array  # and their periods' places in the rings.
    starts: Array  # For each place, its period's first cell.
    offsets: Array  # For each place, where its period begins among the cells.
    rings: Array  # The offsets of the rings among the places.
    period: int  # In ticks.
    block: int  # In periods.

    def draw(self, random: np.random.Generator, seam: int) -> tuple[Frames, Frames]:
        """Give the data and a shifted copy, each with only the cells that both have.

        Both also lack `seam` ticks wherever the copy jumps, so that a jump is a lost fix in both.
        """
        ring, sizes = owners(self.rings), np.diff(self.rings)
        first_place = self.rings[ring]
        place_in_ring = np.arange(len(ring)) - first_place
        turned = first_place + (place_in_ring + random.integers(sizes)[ring]) % sizes[ring]
        sources = _sources(
            self.cells, self.rows, self.places, self.starts, self.offsets, turned, seam
        )
        is_kept = sources >= 0
        data, sources = self.frames.where(is_kept), sources[is_kept]
        values = {name: column.take(sources) for name, column in self.frames.values.items()}
        return data, replace(data, points=self.frames.points.take(sources, axis=0), values=values)

    def share_movable(self) -> float:
        """Find the share of positions whose ring has another at the same point of a period."""
        phases = self.cells - self.starts[self.places]
        _, counts = np.unique(
            owners(self.rings)[self.places] * self.period + phases, return_counts=True
        )
        return float(counts[counts > 1].sum() / len(self.cells))

    def n_shifts(self) -> Array:
        """Count each trajectory's distinct shifts, no shift included; 0 if it has no position."""
        who = self.frames.trajectory[self.rows[self.offsets[self.rings[:-1]]]]
        n = self.template.sizes["trajectory"]
        logs = np.bincount(who, np.log(np.diff(self.rings)), n).clip(max=math.log(MANY_SHIFTS))
        return np.where(np.bincount(who, minlength=n), np.exp(logs).round(), 0).astype(np.int64)


@kernel
def _sources(
    cells: Array,
    rows: Array,
    places: Array,
    starts: Array,
    offsets: Array,
    turned: Array,
    seam: int,
) -> Array:
    """For each row, find the row whose position it takes; or -1 if there is none, or at a seam.

    The period at place p takes its positions from that at `turned[p]`, tick for tick.
    """
    sources = np.full(len(rows), -1, np.int64)
    source = shift = last_shift = last_cell = 0
    before_jump, is_first = -seam - 1, True
    for k, cell in enumerate(cells):
        place = places[k]
        if k == offsets[place]:
            source, shift = offsets[turned[place]], starts[turned[place]] - starts[place]
        while source < len(cells) - 1 and cells[source] < cell + shift:
            source += 1
        if cells[source] != cell + shift:
            continue
        if shift != last_shift and not is_first:
            before_jump = last_cell
        if cell - before_jump > seam:
            sources[rows[k]] = rows[source]
        last_shift, last_cell, is_first = shift, cell, False
    return sources


def shifts_of(ds: xr.Dataset, period: Period, max_shift: Duration | None) -> Shifts:
    """Work out how the trajectories can be shifted, or ask if most of the data cannot be."""
    ds = without_clusters(ds)
    # All that belongs to a position goes with it. Stops are found again.
    carried = [
        str(name)
        for name, variable in ds.variables.items()
        if set(variable.dims) in (set(GRID), {RAGGED})
        and name not in (*axes_of(ds), "moving", "trajectory_index")
    ]
    frames, in_ticks = frames_of(ds, carried), _period_in_ticks(ds, period)
    if not len(frames.trajectory):
        raise ValueError("The Dataset has no positions to shift. Select a wider range.")
    shifts = _in_rings(ds, frames, in_ticks, _block_in_periods(ds, in_ticks, period, max_shift))
    if shifts.share_movable() < 0.5:
        raise _too_little_to_shift(shifts)
    return shifts


def _period_in_ticks(ds: xr.Dataset, period: Period) -> int:
    """Give the fewest ticks that make whole periods."""
    step = step_of(ds)
    if period is None:
        length = ds.sizes["time"] * step
        if not has_datetimes(ds) or length - step <= _DAY / 2:
            return 1
        if length < 2 * _DAY:
            raise ValueError(
                f"The data lasts {length / pd.Timedelta('1h'):.3g} hours. That is long enough for "
                "a daily rhythm, but too short to shift the tracks by whole days. With shorter "
                "shifts, a shared habit, such as drinking at noon, would look like company. If "
                "nothing depends on the time of day, give period=False. If habits hardly change "
                "within one hour, give period=False, max_shift='1h'."
            )
        period = _DAY
    if period is False:
        return 1
    steps = Fraction(duration("period", period, has_datetimes(ds)) / step)
    return max(steps.limit_denominator(10_000).numerator, 1)


def _block_in_periods(
    ds: xr.Dataset, in_ticks: int, period: Period, max_shift: Duration | None
) -> int:
    length = in_ticks * step_of(ds)
    if max_shift is None:
        if has_datetimes(ds):
            return max(int(_WEEK * _DAY / length), _WEEK)
        return _WEEK if period else ds.sizes["time"]
    n_periods = int(duration("max_shift", max_shift, has_datetimes(ds)) / length + 1e-9)
    if n_periods < 2:
        raise ValueError(
            f"max_shift must hold at least two periods, {duration_text(2 * length)}, "
            f"but is {max_shift!r}."
        )
    return n_periods


def _in_rings(ds: xr.Dataset, frames: Frames, period: int, block: int) -> Shifts:
    rows = np.argsort(frames.trajectory, kind="stable")
    who, ticks = frames.trajectory[rows].astype(np.int64), frames.ticks[rows]
    # Periods begin in the nightly pause, if there is one, so that a day's recording is one period.
    load = np.bincount(ticks % period, minlength=period)
    lead = -int(load.argmin()) % period if load.min() < load.mean() / 2 else 0
    # No seam reaches from one trajectory's cells into the next one's.
    stride = 2 * (frames.n_ticks // period + 2)
    cells = who * stride * period + ticks + lead
    numbers, first_row, places = np.unique(cells // period, return_index=True, return_inverse=True)

    keys = [who[first_row], _blocks(numbers % stride, block)]
    if has_datetimes(ds) and period > 1:
        # Across a change of the clocks, no shift keeps both the sun's time and the timetable's.
        times = ds.indexes["time"][ticks[first_row]]
        keys.append(np.asarray(local_time(ds, times) - times))
    ring = pd.Series(numbers).groupby(keys).ngroup().to_numpy()
    order = np.argsort(ring, kind="stable")
    starts, rings = numbers[order] * period, offsets_of(np.bincount(ring))
    places = np.argsort(order)[places]
    return Shifts(ds, frames, rows, cells, places, starts, first_row[order], rings, period, block)


def _blocks(periods: Array, longest: int) -> Array:
    """Name each period's block. Each stretch of recording is cut into blocks of equal length.

    With blocks of up to 7 days, ten days make two blocks of five. Day 30 begins a new stretch.

    >>> _blocks(np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 30]), 7).tolist()
    [0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 30]
    """
    recorded, which = np.unique(periods, return_inverse=True)
    begins_stretch = np.diff(recorded, prepend=0) >= longest
    stretch = pd.Series(recorded).groupby(np.cumsum(begins_stretch))
    first = stretch.transform("min").to_numpy()
    length = stretch.transform("max").to_numpy() - first + 1
    n_blocks = np.ceil(length / longest).astype(np.int64)
    block_in_stretch = (recorded - first) * n_blocks // length
    return np.asarray(first + block_in_stretch)[which]


def _too_little_to_shift(shifts: Shifts) -> ValueError:
    ds, period, step = shifts.template, shifts.period, step_of(shifts.template)
    remedies, all_periods = [], ds.sizes["time"] // period + 2
    if _in_rings(ds, shifts.frames, period, all_periods).share_movable() >= 0.5:
        longer = duration_text(all_periods * period * step)
        remedies.append(
            f"If ranges and habits stay the same throughout the data, give "
            f"max_shift={repr(longer) if has_datetimes(ds) else longer}."
        )
    if period > 1:
        remedies.append(
            "To shift within each recording instead, give period=False, and as max_shift= a "
            "length of time within which habits hardly change."
        )
    within = duration_text(shifts.block * period * step)
    again = f"at the same point of another period of {duration_text(period * step)}"
    return ValueError(
        f"Only {shifts.share_movable():.0%} of the positions can be shifted: for the others, the "
        f"trajectory was not recorded {again if period > 1 else 'again'} within a block of "
        f"{within}. {' '.join(remedies) or 'Use data with more ticks.'}"
    )
