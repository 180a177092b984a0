"""Pairs of trajectories that are within reach, for the rules that must look at each pair."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from clustlife_nb.core.frames import ABSENT, Frames
from clustlife_nb.core.kernel import Array, kernel, n_threads
from clustlife_nb.core.memory import most_rows
from clustlife_nb.core.neighbours.cells import find_cells

_PAIR_BYTES = 40  # At the peak, in each of the blocks that threads work on at once.
_FEW = 32  # Among so few points, comparing every pair is quicker than sorting them into cells.
BEYOND = -1  # In place of a row, at a tick that the frames do not hold.


@dataclass(frozen=True)
class Pairs:
    """Pairs of rows at one tick each, sorted by `a`, which is the lower."""

    a: Array
    b: Array
    # For each row of the frames:
    xyz: Array
    trajectory: Array
    tick: Array  # counted from the Dataset's first
    earlier: Array  # its trajectory's row at the tick before; or BEYOND, or ABSENT
    later: Array
    is_unknown: Array  # whether a missing value hides who its neighbours are
    is_doubtful: Array  # that, or a lost fix may have cost it a neighbour

    def where(self, keep: Array, doubted: Array) -> Pairs:
        """The pairs to keep. A lost fix may be why the `doubted` ones were not kept."""
        is_doubtful = self.is_doubtful.copy()
        is_doubtful[self.a[doubted]] = is_doubtful[self.b[doubted]] = True
        return replace(self, a=self.a[keep], b=self.b[keep], is_doubtful=is_doubtful)

    def between(self, start: int, stop: int) -> slice:
        """The pairs from one tick up to another."""
        rows = self.tick.searchsorted([start, stop]).astype(np.int32)
        return slice(*self.a.searchsorted(rows).tolist())

    def previous(self) -> Array:
        """For each pair, the same two trajectories' pair at the tick before, or -1."""
        return _previous(self.a, self.b, self.earlier)

    def is_lost(self, beside: Array) -> Array:
        """Whether either of each pair is `Doubt.LOST` at the `earlier` tick, or at the `later`."""
        if_absent, if_beyond = True, False  # As -2 and -1, those two pick the appended values.
        unseen = np.append(self.is_unknown, [if_absent, if_beyond])[beside]
        return np.asarray(unseen[self.a] | unseen[self.b])


def refuse_beyond(n_pairs: int, most: int) -> None:
    if n_pairs > most:
        raise ValueError(
            f"More than {most:,} pairs are near each other, which is too many for the free "
            "memory. Use a smaller eps or outer_eps. Or leave out the crowds that stand still, "
            "with ds.clusters.motion(error_radius) and where='moving'."
        )


def pairs_within(xyz: Array, ticks: Array, reach: float) -> Array:
    """The pairs of rows of one tick that are at most `reach` apart, each once, as two arrays.

    >>> pairs_within(np.array([[0.0, 0, 0], [9, 0, 0], [1, 0, 0]]), np.array([0, 3]), 1).tolist()
    [[0], [2]]
    """
    if not len(xyz):
        return np.empty((2, 0), np.int32)
    if is_sorted := np.diff(ticks).max() > _FEW:
        order, points, cells, _, touching = find_cells(xyz, ticks, reach)
    else:  # Each tick serves as one cell.
        order, points, cells = np.arange(len(xyz), dtype=np.int32), xyz, ticks.astype(np.int32)
        touching = np.empty((0, 2), np.int32)
    sizes, most = np.diff(cells).astype(np.int64), most_rows(_PAIR_BYTES * n_threads())
    in_cells = int(sizes @ (sizes - 1)) // 2
    if is_sorted:  # Then all points of a cell are within reach.
        refuse_beyond(in_cells, most)
    possible = in_cells + int(sizes[touching[:, 0]] @ sizes[touching[:, 1]])
    pairs = np.empty((2, min(possible, most) + 1), np.int32)
    n_pairs = _list_pairs(points, order, cells, touching, float(reach) ** 2, pairs)
    refuse_beyond(n_pairs, most)
    return pairs[:, :n_pairs]


def sorted_pairs(one: Array, other: Array, n_rows: int) -> tuple[Array, Array]:
    """The lower row of each pair and the higher, in order of the lower."""
    return _sorted(one.astype(np.int32, copy=False), other.astype(np.int32, copy=False), n_rows)


def rows_beside(frames: Frames) -> tuple[Array, Array]:
    """For each row, its trajectory's row at the tick before, and at the tick after."""
    return _rows_beside(frames.offsets, frames.trajectory, frames.trajectory.max(initial=0) + 1)


@kernel
def number_runs(previous: Array) -> Array:
    """A number for each unbroken run of pairs, in order of their first."""
    run, n_runs = np.empty(len(previous), np.int32), 0
    for pair, before in enumerate(previous):
        run[pair] = n_runs if before < 0 else run[before]
        n_runs += before < 0
    return run


@kernel
def _list_pairs(
    xyz: Array, order: Array, cells: Array, touching: Array, reach2: float, pairs: Array
) -> int:
    """Fill `pairs` and return their number, stopping as soon as it is full."""
    found, n_cells = 0, len(cells) - 1
    for visit in range(n_cells + len(touching)):
        one = other = visit
        if visit >= n_cells:
            one, other = touching[visit - n_cells, 0], touching[visit - n_cells, 1]
        for p in range(cells[one], cells[one + 1]):
            for q in range(max(cells[other], p + 1), cells[other + 1]):
                x, y, z = xyz[p, 0] - xyz[q, 0], xyz[p, 1] - xyz[q, 1], xyz[p, 2] - xyz[q, 2]
                pairs[0, found], pairs[1, found] = order[p], order[q]  # Kept if near: no branch.
                found += x * x + y * y + z * z <= reach2
                if found == pairs.shape[1]:
                    return int(found)
    return found


@kernel
def _sorted(one: Array, other: Array, n_rows: int) -> tuple[Array, Array]:
    starts = np.zeros(n_rows + 1, np.int32)
    for pair in range(len(one)):
        starts[min(one[pair], other[pair]) + 1] += 1
    for row in range(n_rows):
        starts[row + 1] += starts[row]
    a, b = np.empty(len(one), np.int32), np.empty(len(one), np.int32)
    for pair in range(len(one)):
        low, high = min(one[pair], other[pair]), max(one[pair], other[pair])
        a[starts[low]], b[starts[low]] = low, high
        starts[low] += 1
    return a, b


@kernel
def _rows_beside(ticks: Array, trajectory: Array, width: int) -> tuple[Array, Array]:
    earlier = np.full(len(trajectory), ABSENT, np.int32)
    later = np.full(len(trajectory), ABSENT, np.int32)
    last_row = np.full(width, -1, np.int32)
    for tick in range(len(ticks) - 1):
        for row in range(ticks[tick], ticks[tick + 1]):
            before = last_row[trajectory[row]]
            if tick == 0:
                earlier[row] = BEYOND
            elif before >= ticks[tick - 1]:
                earlier[row], later[before] = before, row
            if tick == len(ticks) - 2:
                later[row] = BEYOND
            last_row[trajectory[row]] = row
    return earlier, later


@kernel
def _previous(a: Array, b: Array, earlier: Array) -> Array:
    previous = np.full(len(a), -1, np.int32)
    first_pair = np.full(len(earlier), -1, np.int32)  # Of each row as `a`.
    pair_with = np.zeros(len(earlier), np.int32)  # Of each row as `b`, with the `a` in hand.
    for pair in range(len(a)):
        was_a, was_b = earlier[a[pair]], earlier[b[pair]]
        if first_pair[a[pair]] < 0:
            first_pair[a[pair]] = pair
            old = first_pair[was_a] if was_a >= 0 else -1
            while old >= 0 and a[old] == was_a:
                pair_with[b[old]] = old
                old += 1
        if was_b >= 0 and a[pair_with[was_b]] == was_a and b[pair_with[was_b]] == was_b:
            previous[pair] = pair_with[was_b]
    return previous
