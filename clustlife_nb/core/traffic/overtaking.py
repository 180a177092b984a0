"""Who stands by choice. Nobody drives past a vehicle in a jam, but they do past one at a rank."""

import numpy as np

from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.traffic.detectors import SAME_WAY
from clustlife_nb.core.traffic.steps import VehicleSteps


def count_overtakers(
    standing: VehicleSteps, slow: Array, others: VehicleSteps, reach: float
) -> Array:
    """Count the `others` that drive past in each `standing` step, faster than `slow` is there.

    An overtaker heads the same way, passes within `reach`, and is clearly behind at the start of
    the step and clearly ahead at its end. So one that joins a queue or leaves it does not count.
    """
    counts = np.zeros(len(slow), np.int64)
    if len(slow):
        axis = int(np.ptp(standing.middle, axis=0).argmax())
        order = np.lexsort([standing.middle[:, axis], standing.tick])
        offsets = np.searchsorted(standing.tick[order], np.arange(others.tick.max() + 2))
        ours = standing.middle[order], standing.heading[order], slow[order]
        theirs = others.tick, others.middle, others.heading, others.speed
        counts[order] = _count(offsets, *ours, *theirs, axis, reach)
    return counts


@kernel
def _count(
    offsets: Array,
    place: Array,
    facing: Array,
    slow: Array,
    tick: Array,
    middle: Array,
    heading: Array,
    speed: Array,
    axis: int,
    reach: float,
) -> Array:
    """The standing steps are sorted by tick and along an axis, so that each other tries few."""
    counts, along_axis = np.zeros(len(place), np.int64), place[:, axis].copy()
    for other in range(len(tick)):
        half = (speed[other] - reach) / 2  # of the stretch on which it clearly passes
        first, stop = offsets[tick[other]], offsets[tick[other] + 1]
        if half <= 0 or first == stop:
            continue
        spread = half * abs(heading[other, axis]) + reach
        first += np.searchsorted(along_axis[first:stop], middle[other, axis] - spread)
        for own in range(first, stop):
            if along_axis[own] > middle[other, axis] + spread:
                break
            ahead = apart2 = cosine = 0.0
            for k in range(3):
                offset = place[own, k] - middle[other, k]
                ahead += offset * heading[other, k]
                apart2 += offset * offset
                cosine += facing[own, k] * heading[other, k]
            is_beside = abs(ahead) < half and apart2 - ahead * ahead <= reach * reach
            counts[own] += is_beside and cosine >= SAME_WAY and speed[other] > slow[own]
    return counts
