"""Which steps are held up by slow traffic, and which of those are in the same jam."""

import numpy as np
import pandas as pd

from clustlife_nb.core.graphs import components
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.neighbours.pairs import pairs_within
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.core.traffic.detectors import SAME_WAY, Readings
from clustlife_nb.core.traffic.overtaking import count_overtakers
from clustlife_nb.core.traffic.steps import VehicleSteps

# A place is no road, but a yard or a forecourt, if it is never even this share as fast as most.
_ROAD = 0.5
# A vehicle has pulled over, for all of a stand, if so many overtake it. One could be a motorcycle,
# or a step that cuts a corner.
_OVERTAKERS = 2


def held_up(
    steps: VehicleSteps, read: Readings, reach: float, slowdown: float, min_members: int
) -> tuple[Array, Array]:
    """List the steps that are held up, and tell which of them are dense enough to make a jam.

    The others only belong to a jam that they touch. So it stays whole through a moment in which
    few of its vehicles are tracked.
    """
    slow_speed = read.usual / slowdown
    is_slow = steps.speed <= slow_speed
    # Each place counts once, or one busy motorway would make all the streets seem slow.
    fleet_speed = np.median(read.usual[read.is_detector > 0]) if len(is_slow) else 0
    is_held = (
        is_slow
        & (read.traffic <= slow_speed)
        & (read.usual > _ROAD * fleet_speed)
        & (read.n_slow >= min(2, min_members))  # One slow vehicle is not yet traffic.
    )

    is_in_held_leg = np.isin(steps.leg, steps.leg[is_held], kind="table")
    standing = np.flatnonzero(is_in_held_leg & (steps.speed < reach))
    overtakers = count_overtakers(steps.take(standing), slow_speed[standing], steps, reach)
    stand = np.unique(steps.leg[standing], return_inverse=True)[1]
    is_held[standing[np.bincount(stand, overtakers)[stand] >= _OVERTAKERS]] = False
    held = np.flatnonzero(is_held)

    # When a flow of traffic slows, it gets denser by as much. So a jam has that many times the slow
    # vehicles that its place has anyway, as at a rank or a traffic light.
    return held, read.n_slow[held] >= np.maximum(min_members, slowdown * read.usual_n_slow[held])


def label_jams(steps: VehicleSteps, radius: float, patience: int) -> tuple[Array, Array]:
    """Number the jams of some steps that are held up, and the parts that these have at each tick.

    Steps are linked if they are near and head the same way, at one tick or at consecutive ticks.
    That makes stretches of road, and those between which a vehicle crawls are one jam.
    """
    n_steps = len(steps.tick)
    # Each step is listed at its own tick and at the next, so that pairs span two ticks.
    listed_at = np.concatenate([steps.tick, steps.tick + 1])
    order = np.argsort(listed_at, kind="stable")
    step = order % max(n_steps, 1)
    a, b = step[pairs_within(steps.middle[step], offsets_of(np.bincount(listed_at)), radius)]
    same_way = np.einsum("ij,ij->i", steps.heading[a], steps.heading[b]) >= SAME_WAY
    at_once = same_way & (steps.tick[a] == steps.tick[b])

    stretch = components([(a[same_way], b[same_way])], n_steps)
    earlier, later = _round_corners(steps, stretch, radius, patience)
    jam = components([(stretch[earlier], stretch[later])], n_steps)[stretch]
    return jam, components([(a[at_once], b[at_once])], n_steps)


def _round_corners(
    steps: VehicleSteps, stretch: Array, radius: float, patience: int
) -> tuple[Array, Array]:
    """List the pairs of steps by which one vehicle crawls from a stretch into another.

    On the corner itself it heads neither way, and may not count as held up for `patience` steps.
    """
    by_vehicle = np.argsort(steps.trajectory, kind="stable")
    earlier, later = steps.take(by_vehicle[:-1]), steps.take(by_vehicle[1:])
    ticks = pd.Series(steps.tick).groupby(stretch)
    first, last = (ticks.transform(end).to_numpy() for end in ("min", "max"))
    crawls_on = (
        (earlier.trajectory == later.trajectory)
        & (later.tick - earlier.tick <= patience + 1)
        & (np.linalg.norm(later.middle - earlier.middle, axis=1) <= 2 * radius)
        & (np.einsum("ij,ij->i", earlier.heading, later.heading) > -SAME_WAY)  # No U-turn.
        & (first[by_vehicle[1:]] <= last[by_vehicle[:-1]] + 1)  # The jam has no gap in time.
    )
    return by_vehicle[:-1][crawls_on], by_vehicle[1:][crawls_on]


def step_beside(steps: VehicleSteps, rows: Array, way: int) -> Array:
    """Give the same vehicle's next step for some rows, or with a `way` of -1 its last; or -1."""
    keys = key_of(steps.tick, steps.trajectory)  # They rise with the rows.
    wanted = key_of(steps.tick[rows] + way, steps.trajectory[rows])
    found = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    return np.where(keys[found] == wanted, found, -1)
