"""What a Dataset's attributes record of the fixes themselves, whatever the clock and the method."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from clustlife_nb.core.kernel import Array, n_threads
from clustlife_nb.core.resampling.tracks import every_nth
from clustlife_nb.io.zones import zone_by_longitude
from clustlife_nb.resampling.fleet import Fleet, InMemory, Tracks
from clustlife_nb.resampling.missed import missed_fixes
from clustlife_nb.resampling.suspects import find_suspects

_SAMPLED_LONGITUDES = 100_000
_MANY_FIXES = 100_000  # With fewer, two threads mostly wait for each other's Python.


def take_notes(fleet: Fleet) -> Callable[[], dict[str, object]]:
    """A function that gives the attributes. Of fixes in memory, a thread makes them meanwhile."""
    if not isinstance(fleet.parts, InMemory) or fleet.n_fixes < _MANY_FIXES or n_threads() == 1:
        return partial(_notes, fleet)
    pool = ThreadPoolExecutor(1)
    notes = pool.submit(_notes, fleet)
    pool.shutdown(wait=False)  # The thread ends with its one task.
    return notes.result


def _notes(fleet: Fleet) -> dict[str, object]:
    suspects, missed, attrs = find_suspects(fleet), missed_fixes(fleet), fleet.attrs
    return {
        "suspects": json.dumps(suspects) if suspects else None,
        "missed_fixes": json.dumps(missed) if missed else None,
        "timezone": _local_zone(fleet),
        "length_units": attrs.get("length_units"),
        "maybe_degrees_diagonal": _degrees_diagonal(fleet) if attrs.get("guessed_xy") else None,
        "read_quality": json.dumps(attrs["quality"]) if "quality" in attrs else None,
    }


def _local_zone(fleet: Fleet) -> str | None:
    """The zone that `read` found; or for UTC and degrees, the one that the longitudes suggest."""

    def longitudes(stride: int, part: Tracks) -> Array:
        return part.points[:, 0].take(every_nth(part.offsets, stride))

    zone: str | None = fleet.attrs.get("timezone")
    if zone == "UTC" and "lon" in fleet.axes:
        sample = fleet.each(partial(longitudes, fleet.n_fixes // _SAMPLED_LONGITUDES + 1))
        return zone_by_longitude(zone, np.concatenate(sample))
    return zone


def _degrees_diagonal(fleet: Fleet) -> float | None:
    """How far across the data is, if its x and y could be degrees, in either order."""
    ranges = np.array(fleet.each(lambda part: [(c.min(), c.max()) for c in part.points.T[:2]]))
    low, high = ranges.min(axis=(0, 2)), ranges.max(axis=(0, 2))
    largest = np.sort(np.maximum(-low, high))
    return float(np.hypot(*(high - low))) if largest[0] <= 90 and largest[1] <= 360 else None
