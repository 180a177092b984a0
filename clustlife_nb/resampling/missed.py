"""Count the fixes that a device with a regular interval skipped, though no blank row shows it."""

import numpy as np

from clustlife_nb.core.kernel import Array, kernel, read_only
from clustlife_nb.io.parse.cells import spelt
from clustlife_nb.resampling.fleet import Fleet, Tracks, by_trajectory

_LONGEST = 10  # intervals. In a longer gap the device was off, or between two bursts.
_JITTER = 0.1  # of an interval
_REGULAR_SHARE = 0.9  # of the short gaps, that last a whole number of intervals
_SAMPLED_GAPS = 31  # from which the interval is told
_FEWEST_GAPS = 10


def missed_fixes(fleet: Fleet) -> dict[str, list[int]]:
    """For each id that skipped some: the number of those, and of its fixes."""

    def count(tracks: Tracks) -> tuple[Array, Array]:
        return _n_skipped(read_only(tracks.times), tracks.offsets), np.diff(tracks.offsets)

    n_missed, n_fixes = by_trajectory(fleet.parts, count)
    some = np.flatnonzero(n_missed)
    counts = np.column_stack([n_missed, n_fixes])[some].tolist()
    return dict(zip(map(spelt, fleet.names[some].astype(str).tolist()), counts, strict=True))


def _n_skipped(times: Array, offsets: Array) -> Array:
    """For each track; 0 for one that keeps no regular interval.

    >>> times = np.r_[0:10, 12, 13, 100].astype(float)  # It skips 10 and 11, and is off after 13.
    >>> _n_skipped(times, np.array([0, 13]))
    array([2])
    """
    n_gaps = np.diff(offsets) - 1
    tracks = np.flatnonzero(n_gaps >= _FEWEST_GAPS)
    # Multiples of the golden ratio are evenly spread, and keep time with no schedule.
    places = np.arange(_SAMPLED_GAPS) * 0.618034 % 1
    sampled = offsets[tracks, None] + (places * n_gaps[tracks, None]).astype(np.int64)
    usual = np.median(times[sampled + 1] - times[sampled], axis=1)
    return _count_skipped(times, offsets, tracks, usual)


@kernel
def _count_skipped(times: Array, offsets: Array, tracks: Array, usual: Array) -> Array:
    n_skipped = np.zeros(len(offsets) - 1, np.int64)
    for place, track in enumerate(tracks):
        own, per_interval = times[offsets[track] : offsets[track + 1]], 1 / usual[place]
        n_short = n_whole = skipped = 0
        for fix in range(len(own) - 1):
            intervals = (own[fix + 1] - own[fix]) * per_interval
            whole = np.rint(intervals)
            is_short = whole <= _LONGEST
            is_whole = is_short & (whole >= 1) & (abs(intervals - whole) <= _JITTER)
            n_short, n_whole = n_short + is_short, n_whole + is_whole
            skipped += is_whole * (int(min(whole, _LONGEST)) - 1)
        if n_whole >= _REGULAR_SHARE * n_short:
            n_skipped[track] = skipped
    return n_skipped
