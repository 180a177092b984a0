"""Find the fixes that may not be their trajectory's: still tags, twins, and swapped ids.

Parked vehicles are real, so nothing is dropped here. `quality` names what was found.
"""

from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core.geometry import distance
from clustlife_nb.core.kernel import Array, kernel, read_only
from clustlife_nb.core.resampling.tracks import fingerprints
from clustlife_nb.resampling.fleet import Fleet, Tracks
from clustlife_nb.resampling.swaps import find_swaps

_DAY = pd.Timedelta("1D").value  # longer than any night's rest
_SCATTER = 50.0  # metres: nearly all fixes of a tag that lies on the ground are this close to it
_FEWEST = 10  # fixes that show a tag to be still, or two tracks to be one
_COMPARED_FIXES = 250_000
_MIXER = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio


class Suspect(NamedTuple):
    """Fixes of one trajectory, from a first to a last. Times are nanoseconds or plain numbers."""

    trajectory: str
    start: float
    end: float
    other: str | None  # the id that has the same fixes; or None, if these lie still
    swapped: bool = False  # if so, the two ids changed places between the first fix and the last


def find_suspects(fleet: Fleet) -> list[Suspect]:
    """The rests with which a track begins or ends, then the twins, and then the swaps."""
    boxes = np.array(fleet.each(_box))
    geographic, n_fixes = "lon" in fleet.axes, sum(fleet.each(lambda part: len(part.times)))
    across = distance(boxes[:, 0].min(axis=0)[None], boxes[:, 1].max(axis=0)[None], geographic)
    radius = min(_SCATTER, across[0] / 50)  # In an arena or a pen, everything is near.
    least = _DAY if fleet.datetimes else np.ptp(fleet.span) / 4
    still = fleet.each(partial(_rests, radius, least, geographic))
    moves = fleet.each(partial(_sample_of_moves, _COMPARED_FIXES / n_fixes))
    names, twins = fleet.names.astype(str), _twins(pd.concat(moves, ignore_index=True))
    swaps = find_swaps(fleet)
    return [
        *(Suspect(names[one], start, end, None) for one, start, end in sorted(chain(*still))),
        *(Suspect(names[one], start, end, names[other]) for one, other, start, end in twins),
        *(Suspect(names[one], start, end, names[other], True) for start, end, one, other in swaps),
    ]


def _box(tracks: Tracks) -> Array:
    return np.transpose([(column.min(), column.max()) for column in tracks.points.T])


def _rests(
    radius: float, least: float, geographic: bool, tracks: Tracks
) -> list[tuple[int, float, float]]:
    first, last = tracks.offsets[:-1], tracks.offsets[1:] - 1
    is_long = (last - first >= _FEWEST) & (tracks.times[last] - tracks.times[first] >= least)
    rests = set()
    for track in np.flatnonzero(is_long):
        own = slice(first[track], last[track] + 1)
        for way in 1, -1:
            times, points = tracks.times[own][::way], tracks.points[own][::way]
            n_still = _n_still(points, radius, geographic)
            start, end = sorted(times[[0, max(n_still - 1, 0)]].tolist())
            if n_still >= _FEWEST and end - start >= least:
                rests.add((int(tracks.trajectory[track]), start, end))
    return list(rests)


def _n_still(points: Array, radius: float, geographic: bool) -> int:
    """How many fixes come before the track leaves its first place. One or two wild ones do not."""
    place = np.median(points[:_FEWEST], axis=0, keepdims=True)
    for some in points[: 10 * _FEWEST], points:  # The first few usually settle it.
        away = distance(some, place, geographic) > radius
        if len(left := np.flatnonzero(away[:-2] & away[1:-1] & away[2:])):
            return int(left[0])
    return len(points)


def _sample_of_moves(share: float, tracks: Tracks) -> pd.DataFrame:
    """Fixes at a new place. The choice goes by their times, so twins give the same sample."""
    x, y = tracks.points[:, 0], tracks.points[:, 1]
    is_taken = np.ones(len(x), bool)
    if share < 0.5:
        _draw_by_time(read_only(tracks.times.view(np.uint64)), np.uint64(share * 2**64), is_taken)
    fix = np.flatnonzero(is_taken)
    track = tracks.offsets.searchsorted(fix, "right") - 1
    moved = ((x[fix] != x[fix - 1]) | (y[fix] != y[fix - 1])) | (fix == tracks.offsets[track])
    fix, track = fix[moved], track[moved]
    marks = fingerprints(tracks.times[fix], tracks.points[fix])
    return pd.DataFrame({"id": tracks.trajectory[track], "time": tracks.times[fix], "mark": marks})


@kernel
def _draw_by_time(times: Array, below: np.uint64, is_taken: Array) -> None:
    for fix in range(len(times)):
        mixed = times[fix] * np.uint64(_MIXER)
        is_taken[fix] = (mixed ^ mixed >> np.uint64(32)) * np.uint64(_MIXER) < below


def _twins(moves: pd.DataFrame) -> list[tuple[int, int, float, float]]:
    """The shorter track and the longer, where most fixes of the first are the other's too."""
    shared = moves[moves["mark"].duplicated(keep=False)]
    if shared.empty:
        return []
    shared = shared.assign(n_moves=shared["id"].map(moves["id"].value_counts()))
    shared = shared.sort_values(["n_moves", "id"], ascending=[False, True])
    shared["twin"] = shared.groupby("mark")["id"].transform("first")
    pairs = shared[shared["id"] != shared["twin"]].groupby(["id", "twin"])["time"]
    spans = pairs.agg(["min", "max", "size"]).reset_index()
    spans = spans[spans["size"] >= _FEWEST]
    times = moves[moves["id"].isin(spans["id"])].groupby("id")["time"]
    return [
        (one, other, start, end)
        for one, other, start, end, n_shared in spans.itertuples(index=False)
        if n_shared > times.get_group(one).between(start, end).sum() / 2
    ]
