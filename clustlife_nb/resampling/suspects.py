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
    geographic = "lon" in fleet.axes
    across = distance(boxes[:, 0].min(axis=0)[None], boxes[:, 1].max(axis=0)[None], geographic)
    radius = min(_SCATTER, across[0] / 50)  # In an arena or a pen, everything is near.
    least = _DAY if fleet.datetimes else np.ptp(fleet.span) / 4
    still = fleet.each(partial(_rests, radius, least, geographic))
    moves = fleet.each(partial(_sample_of_moves, _COMPARED_FIXES / fleet.n_fixes))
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
    bits = read_only(tracks.times.view(np.uint64)), read_only(tracks.points.view(np.uint64))
    highest = np.uint64(share * 2**64 if share < 0.5 else 2**64 - 1)
    fix, track, marks = _draw_moves(*bits, tracks.offsets, highest)
    columns = {"id": tracks.trajectory[track], "time": tracks.times[fix], "mark": marks}
    return pd.DataFrame(columns, copy=False)


@kernel
def _draw_moves(
    times: Array, points: Array, offsets: Array, highest: np.uint64
) -> tuple[Array, Array, Array]:
    """Each drawn fix, its track, and a mark that only the same time and place would give."""
    fixes, tracks = np.empty(len(times), np.int64), np.empty(len(times), np.int32)
    marks, n_drawn = np.empty(len(times), np.uint64), 0
    for track in range(len(offsets) - 1):
        for fix in range(offsets[track], offsets[track + 1]):
            mark = _mixed(_mixed(times[fix]))
            if mark > highest:
                continue
            has_moved = fix == offsets[track]
            for axis in range(points.shape[1]):
                has_moved |= axis < 2 and points[fix, axis] != points[fix - 1, axis]
                mark = _mixed(mark ^ points[fix, axis])
            fixes[n_drawn], tracks[n_drawn], marks[n_drawn] = fix, track, mark
            n_drawn += has_moved
    return fixes[:n_drawn], tracks[:n_drawn], marks[:n_drawn]


@kernel
def _mixed(bits: np.uint64) -> np.uint64:
    return (bits ^ bits >> np.uint64(32)) * np.uint64(_MIXER)


def _twins(moves: pd.DataFrame) -> list[tuple[int, int, float, float]]:
    """The shorter track and the longer, where most fixes of the first are the other's too."""
    marks = np.sort(moves["mark"].to_numpy())
    repeated = marks[1:][marks[1:] == marks[:-1]]
    if len(repeated) < _FEWEST:
        return []
    shared = moves[moves["mark"].isin(repeated)]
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
