"""Each step of each vehicle: where it was, which way it headed, and how fast it went."""

import math
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.kernel import Array, kernel


class VehicleSteps(NamedTuple):
    """A row for each step, in order of time."""

    tick: Array  # at its start
    trajectory: Array
    middle: Array  # x, y, z
    heading: Array  # a vector of length 1
    speed: Array  # in lengths a step
    leg: Array  # a number that the steps of one leg share
    is_stopping: Array  # the step is a leg by itself, and the next is too short to be one

    def take(self, rows: Array) -> "VehicleSteps":
        """Give the steps with these row numbers."""
        return VehicleSteps._make(column.take(rows, axis=0) for column in self)


def vehicle_steps(
    xyz: Array, tick: Array, trajectory: Array, reach: float, longest: int
) -> VehicleSteps:
    """List the steps between positions at consecutive ticks. The positions are in order of tick.

    The error of its positions gives a standing vehicle a speed, and spins it round. So speed and
    heading are measured over legs. A step of `reach` or more is a leg by itself, and shorter steps
    are joined until they have covered that much. A leg that ends sooner is a stand, in which the
    vehicle keeps the heading with which it came; if that was not seen, it takes the one with which
    it leaves. A vehicle is left out as parked if it never moves, and in a leg of more than
    `longest` ticks.

    >>> x = np.array([0, 300, 304, 298, 306, 600.0])
    >>> steps = vehicle_steps(np.outer(x, [1, 0, 0]), np.arange(6), np.zeros(6, int), 50, 9)
    >>> steps.speed.tolist(), steps.is_stopping.tolist()
    ([300.0, 2.0, 2.0, 2.0, 294.0], [True, False, False, False, False])
    >>> steps.heading[:, 0].tolist()
    [1.0, 1.0, 1.0, 1.0, 1.0]
    """
    tick, trajectory = tick.astype(np.int64), trajectory.astype(np.int64)
    legs = _legs(xyz, tick, trajectory, float(reach))
    return VehicleSteps(*_measure(xyz, tick, trajectory, *legs, float(reach), longest))


@kernel
def _legs(
    xyz: Array, tick: Array, trajectory: Array, reach: float
) -> tuple[Array, Array, Array, Array]:
    """Cut the tracks into legs. A leg is known by the row of its first position.

    Give for each row the row at the next tick or -1, and the leg of that step; and for each leg,
    its last row and its heading.
    """
    following, leg, leg_end = np.full(len(xyz), -1), np.arange(len(xyz)), np.arange(len(xyz))
    heading = np.full((len(xyz), 3), np.nan)
    latest = np.full(trajectory.max() + 1 if len(xyz) else 0, -1)
    for row in range(len(xyz)):
        before, latest[trajectory[row]] = latest[trajectory[row]], row
        if before < 0:
            continue
        is_step = tick[row] == tick[before] + 1
        if is_step:
            following[before] = row
        stand = leg[before]
        if is_step and _apart(xyz, before, row) >= reach:
            leg[before] = before
        first = leg[before]
        covered = _apart(xyz, first, row)
        if covered < reach:  # The leg goes on, even through a gap in the track.
            leg[row], leg_end[first] = first, row
        elif is_step:
            leg_end[first] = row
            for axis in range(3):
                heading[first, axis] = (xyz[row, axis] - xyz[first, axis]) / covered
                heading[row, axis] = heading[first, axis]
                if math.isnan(heading[stand, axis]):
                    heading[stand, axis] = heading[first, axis]
    return following, leg, leg_end, heading


@kernel
def _measure(
    xyz: Array,
    tick: Array,
    trajectory: Array,
    following: Array,
    leg: Array,
    leg_end: Array,
    heading: Array,
    reach: float,
    longest: int,
) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
    """Give the columns of `VehicleSteps`."""
    start, n_steps = np.empty(len(xyz), np.int64), 0
    for row in range(len(xyz)):
        is_parked = tick[leg_end[leg[row]]] - tick[leg[row]] > longest
        start[n_steps] = row
        n_steps += following[row] >= 0 and not is_parked and not math.isnan(heading[leg[row], 0])
    start = start[:n_steps]
    middle, headed = np.empty((n_steps, 3)), np.empty((n_steps, 3))
    speed, is_stopping = np.empty(n_steps), np.zeros(n_steps, np.bool_)
    for step in range(n_steps):
        row = int(start[step])
        end, first, last = following[row], leg[row], leg_end[leg[row]]
        for axis in range(3):
            middle[step, axis] = (xyz[row, axis] + xyz[end, axis]) / 2
            headed[step, axis] = heading[first, axis]
        speed[step] = _apart(xyz, first, last) / (tick[last] - tick[first])
        if speed[step] >= reach and following[end] >= 0:
            is_stopping[step] = _apart(xyz, end, following[end]) < reach
    return tick[start], trajectory[start], middle, headed, speed, leg[start], is_stopping


@kernel
def _apart(xyz: Array, a: int, b: int) -> float:
    x, y, z = xyz[a, 0] - xyz[b, 0], xyz[a, 1] - xyz[b, 1], xyz[a, 2] - xyz[b, 2]
    return math.sqrt(x * x + y * y + z * z)
